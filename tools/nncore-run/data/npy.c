/* NumPy's .npy files, versions 1 to 3. */
#include "data/array.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_ALIGNMENT = 64 };

static const char *const type_codes[] = {
    [NNC_FLOAT32] = "f4", [NNC_UINT8] = "u1",   [NNC_INT8] = "i1",   [NNC_UINT16] = "u2",
    [NNC_INT16] = "i2",   [NNC_INT32] = "i4",   [NNC_INT64] = "i8",  [NNC_BOOL] = "b1",
    [NNC_FLOAT16] = "f2", [NNC_FLOAT64] = "f8", [NNC_UINT32] = "u4", [NNC_UINT64] = "u8",
};

typedef struct storage {
    bool big_endian;
    bool fortran_order;
} storage;

/* The text after `'key':`, or "" if there is none. */
static const char *field(const char *header, const char *key) {
    const char *found = strstr(header, key);
    if (!found)
        return "";
    found += strlen(key);
    found += strspn(found, "'\" ");
    return *found == ':' ? found + 1 + strspn(found + 1, " ") : "";
}

static nnc_status parse_type(const char *text, nnc_type *type, storage *stored) {
    if (*text != '\'' && *text != '"')
        return fail("its header names no plain element type");
    stored->big_endian = text[1] == '>';
    const char *code = text + 1 + (text[1] && strchr("<>|=", text[1]));
    for (*type = 0; (size_t)*type < NNC_COUNT(type_codes); (*type)++)
        if (type_codes[*type] && strncmp(code, type_codes[*type], 2) == 0 && code[2] == *text)
            return NNC_OK;
    return fail("its elements are of type '%.*s', which nncore does not have",
                (int)strspn(code, "abcfiumMOSUV0123456789"), code);
}

static nnc_status parse_shape(const char *text, nnc_shape *shape) {
    if (*text++ != '(')
        return fail("its header gives no shape");
    for (shape->rank = 0; *(text += strspn(text, ", L")) != ')'; shape->rank++) {
        char *end = NULL;
        errno = 0;
        const int64_t dim = strtoll(text, &end, 10);
        if (end == text || errno || dim < 0)
            return fail("its header's shape is damaged");
        if (shape->rank == NNC_MAX_RANK)
            return fail("it has more than %d dimensions", NNC_MAX_RANK);
        shape->dims[shape->rank] = dim;
        text = end;
    }
    return NNC_OK;
}

static nnc_status parse_header(const char *header, array *values, storage *stored) {
    const char *order = field(header, "fortran_order");
    stored->fortran_order = strncmp(order, "True", 4) == 0;
    if (!stored->fortran_order && strncmp(order, "False", 5) != 0)
        return fail("its header does not give the order of its elements");
    NNC_TRY(parse_type(field(header, "descr"), &values->type, stored));
    return parse_shape(field(header, "shape"), &values->shape);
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

static void copy_elements(const uint8_t *from, storage stored, array *values) {
    const size_t size = nnc_type_size(values->type);
    const size_t count = (size_t)nnc_shape_count(&values->shape);
    uint8_t *to = values->data;
    if (!stored.big_endian && !stored.fortran_order) {
        memcpy(to, from, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t position = stored.fortran_order ? fortran_position(&values->shape, i) : i;
        for (size_t byte = 0; byte < size; byte++)
            *to++ = from[position * size + (stored.big_endian ? size - 1 - byte : byte)];
    }
}

nnc_status npy_parse(const void *bytes, size_t size, array *values) {
    const uint8_t *file = bytes;
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return fail("it is a .npz archive; save each array with numpy.save");
    if (size < MAGIC_SIZE + 6 || memcmp(file, magic, MAGIC_SIZE) != 0)
        return fail("it is not a .npy file");
    const size_t length_size = file[MAGIC_SIZE] == 1 ? 2 : 4;
    const size_t start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    memcpy(&length, file + MAGIC_SIZE + 2, length_size);
    if (length > size - start)
        return fail("it is truncated, within its header");

    storage stored = {0};
    char *header = memcpy(allocate((size_t)length + 1, 1), file + start, length);
    const nnc_status status = parse_header(header, values, &stored);
    free(header);
    NNC_TRY(status);

    const size_t held = size - start - length;
    size_t needed = 0;
    if (!nnc_checked_bytes(values->type, &values->shape, &needed) || needed > held)
        return fail("it is truncated: %zu bytes are too few for %s %s", held,
                    nnc_type_name(values->type), shape_text(&values->shape).text);
    NNC_TRY(array_allocate(values));
    copy_elements(file + start + length, stored, values);
    return NNC_OK;
}

static void write_header(FILE *stream, nnc_type type, const nnc_shape *shape) {
    char text[512];
    int length = sprintf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                         nnc_type_size(type) == 1 ? '|' : '<', type_codes[type]);
    for (int64_t axis = 0; axis < shape->rank; axis++)
        length += sprintf(text + length, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
    length += sprintf(text + length, "%s), }", shape->rank == 1 ? "," : "");
    const int start = MAGIC_SIZE + 4;
    const int padded =
        (start + length) / HEADER_ALIGNMENT * HEADER_ALIGNMENT + HEADER_ALIGNMENT - start;
    fprintf(stream, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
}

nnc_status npy_write(const char *path, const nnc_tensor *tensor, const void *data) {
    FILE *stream = NULL;
    NNC_TRY(create_file(path, &stream));
    const bool widens = tensor->type == NNC_BFLOAT16;
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    write_header(stream, widens ? NNC_FLOAT32 : tensor->type, &tensor->shape);
    for (size_t i = 0; widens && i < count; i++) {
        const float value = (float)element_get(tensor->type, data, i);
        fwrite(&value, sizeof value, 1, stream);
    }
    if (!widens && count)
        fwrite(data, nnc_type_size(tensor->type), count, stream);
    return close_file(path, stream);
}
