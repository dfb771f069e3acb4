/* Reads NumPy's .npy files: a magic word, a version, a Python dictionary and the elements. */
#include "base/error.h"
#include "base/files.h"

#include <nncore/npy.h>
#include <nncore/util.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_READ = 1024 /* the rest can only be padding */ };

static const char *const type_codes[] = {
    [NNC_FLOAT32] = "f4", [NNC_UINT8] = "u1",   [NNC_INT8] = "i1",   [NNC_UINT16] = "u2",
    [NNC_INT16] = "i2",   [NNC_INT32] = "i4",   [NNC_INT64] = "i8",  [NNC_BOOL] = "b1",
    [NNC_FLOAT16] = "f2", [NNC_FLOAT64] = "f8", [NNC_UINT32] = "u4", [NNC_UINT64] = "u8",
};

typedef struct npy_file {
    nnc_type type;
    nnc_shape shape;
    bool big_endian;
    bool fortran_order;
    const uint8_t *elements;
} npy_file;

/* The text after `'key':`, or "" if there is none. */
static const char *field(const char *header, const char *key) {
    const char *found = strstr(header, key);
    if (!found)
        return "";
    found += strlen(key);
    found += strspn(found, "'\" ");
    return *found == ':' ? found + 1 + strspn(found + 1, " ") : "";
}

static nnc_status parse_type(const char *text, npy_file *file) {
    if (*text != '\'' && *text != '"')
        return error_set(NNC_ERROR_MODEL, "its header names no plain element type");
    file->big_endian = text[1] == '>';
    const char *code = text + 1 + (text[1] && strchr("<>|=", text[1]));
    for (file->type = 0; (size_t)file->type < NNC_COUNT(type_codes); file->type++)
        if (type_codes[file->type] && strncmp(code, type_codes[file->type], 2) == 0 &&
            code[2] == *text)
            return NNC_OK;
    return error_set(NNC_ERROR_MODEL, "its elements are of type '%.*s', which nncore does not have",
                     (int)strspn(code, "abcfiumMOSUV0123456789"), code);
}

static nnc_status parse_shape(const char *text, nnc_shape *shape) {
    if (*text++ != '(')
        return error_set(NNC_ERROR_MODEL, "its header gives no shape");
    for (shape->rank = 0; *(text += strspn(text, ", L")) != ')'; shape->rank++) {
        char *end = NULL;
        errno = 0;
        const int64_t dim = strtoll(text, &end, 10);
        if (end == text || errno || dim < 0)
            return error_set(NNC_ERROR_MODEL, "its header's shape is damaged");
        if (shape->rank == NNC_MAX_RANK)
            return error_set(NNC_ERROR_MODEL, "it has more than %d dimensions", NNC_MAX_RANK);
        shape->dims[shape->rank] = dim;
        text = end;
    }
    return NNC_OK;
}

static nnc_status parse_header(const char *header, npy_file *file) {
    const char *order = field(header, "fortran_order");
    file->fortran_order = strncmp(order, "True", 4) == 0;
    if (!file->fortran_order && strncmp(order, "False", 5) != 0)
        return error_set(NNC_ERROR_MODEL, "its header does not give the order of its elements");
    NNC_TRY(parse_type(field(header, "descr"), file));
    return parse_shape(field(header, "shape"), &file->shape);
}

/* Where element `index` of a C-ordered array lies when the first axis is fastest. */
static size_t fortran_position(const nnc_shape *shape, size_t index) {
    size_t position = 0;
    for (int64_t axis = shape->rank; axis-- > 0;) {
        const size_t dim = (size_t)shape->dims[axis];
        position = position * dim + index % dim;
        index /= dim;
    }
    return position;
}

static nnc_status parse(const uint8_t *bytes, size_t size, npy_file *file) {
    if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return error_set(NNC_ERROR_MODEL, "it is a .npz archive; save each array with numpy.save");
    if (size < MAGIC_SIZE + 2 + sizeof(uint32_t) || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return error_set(NNC_ERROR_MODEL, "it is not a .npy file");
    /* Two bytes of version follow, then the header's length, which version 2 widened. */
    const size_t length_size = bytes[MAGIC_SIZE] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    const size_t start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    memcpy(&length, bytes + MAGIC_SIZE + 2, length_size);
    if (length > size - start)
        return error_set(NNC_ERROR_MODEL, "it is truncated, within its header");

    char header[HEADER_READ + 1] = "";
    memcpy(header, bytes + start, length < HEADER_READ ? length : HEADER_READ);
    NNC_TRY(parse_header(header, file));

    const size_t held = size - start - length;
    size_t needed = 0;
    if (!nnc_checked_bytes(file->type, &file->shape, &needed) || needed > held)
        return error_set(NNC_ERROR_MODEL, "it is truncated: %zu bytes are too few for %s %s", held,
                         nnc_type_name(file->type), format_shape(&file->shape).text);
    file->elements = bytes + start + length;
    return NNC_OK;
}

nnc_status nnc_npy_describe(const void *bytes, size_t size, nnc_type *type, nnc_shape *shape) {
    if (!type || !shape)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the type and the shape",
                         __func__);
    npy_file file = {0};
    NNC_TRY(parse(bytes, size, &file));
    *type = file.type;
    *shape = file.shape;
    return NNC_OK;
}

static void read_element(const npy_file *file, size_t index, uint8_t *element) {
    const size_t size = nnc_type_size(file->type);
    const size_t position = file->fortran_order ? fortran_position(&file->shape, index) : index;
    for (size_t byte = 0; byte < size; byte++)
        element[byte] =
            file->elements[position * size + (file->big_endian ? size - 1 - byte : byte)];
}

nnc_status nnc_npy_decode(const void *bytes, size_t size, nnc_type type, void *data) {
    npy_file file = {.elements = bytes};
    NNC_TRY(parse(bytes, size, &file));
    const bool narrows = file.type == NNC_FLOAT64 && type == NNC_FLOAT32;
    if (file.type != type && !narrows)
        return error_set(NNC_ERROR_ARGUMENT, "it holds %s, not %s", nnc_type_name(file.type),
                         nnc_type_name(type));
    const size_t count = (size_t)nnc_shape_count(&file.shape);
    if (count && !data)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the elements", __func__);
    if (count && !narrows && type != NNC_BOOL && !file.big_endian && !file.fortran_order) {
        memcpy(data, file.elements, count * nnc_type_size(type));
        return NNC_OK;
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t *element = (uint8_t *)data + i * nnc_type_size(type);
        double wide = 0;
        read_element(&file, i, narrows ? (uint8_t *)&wide : element);
        if (narrows)
            ((float *)data)[i] = (float)wide;
        else if (type == NNC_BOOL) /* NumPy takes any byte but zero as true */
            *element = *element != 0;
    }
    return NNC_OK;
}

static nnc_shape squeezed(const nnc_shape *shape) {
    nnc_shape result = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            result.dims[result.rank++] = shape->dims[axis];
    return result;
}

static nnc_status fill_tensor(const void *bytes, size_t size, const nnc_tensor *tensor,
                              void *data) {
    npy_file file = {0};
    NNC_TRY(parse(bytes, size, &file));
    const nnc_shape held = squeezed(&file.shape);
    const nnc_shape wanted = squeezed(&tensor->shape);
    if (!nnc_shape_equal(&held, &wanted))
        return error_set(NNC_ERROR_ARGUMENT, "its shape is %s, but '%s' is %s",
                         format_shape(&file.shape).text, tensor->name,
                         format_shape(&tensor->shape).text);
    return nnc_npy_decode(bytes, size, tensor->type, data);
}

static nnc_status fill_from(int descriptor, const char *path, const nnc_tensor *tensor,
                            void *data) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return file_error(path, "read");
    if (!S_ISREG(facts.st_mode))
        return error_set(NNC_ERROR_IO, "%s: it is not a regular file", path);
    size_t size;
    if (__builtin_add_overflow(facts.st_size, 0, &size))
        return error_set(NNC_ERROR_LIMIT, "%s: it is too large for this machine's addresses", path);
    void *bytes = mmap(NULL, size ? size : 1, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return file_error(path, "map");
    const nnc_status status = fill_tensor(bytes, size, tensor, data);
    munmap(bytes, size ? size : 1);
    return error_explain(status, "%s", path);
}

int32_t nnc_npy_accessor(void *path, const nnc_tensor *tensor, void *data) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        file_error(path, "open");
        return 0;
    }
    const nnc_status status = fill_from(descriptor, path, tensor, data);
    close(descriptor);
    return status == NNC_OK;
}
