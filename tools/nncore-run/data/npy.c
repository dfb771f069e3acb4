/* NumPy's .npy files. The library reads them; this file writes them too. */
#include "data/array.h"
#include "support/files.h"

#include <nncore/npy.h>

#include <inttypes.h>

nnc_status npy_parse(const void *bytes, size_t size, array *values) {
    NNC_TRY(nnc_npy_describe(bytes, size, &values->type, &values->shape));
    NNC_TRY(array_allocate(values));
    return nnc_npy_decode(bytes, size, values->type, values->data);
}

/* Version 1, padded so that the elements start at a multiple of 64 bytes. NumPy's letter for a kind
 * of element is the first of its name. */
static void write_header(FILE *stream, nnc_type type, const nnc_shape *shape) {
    enum { START = 10 /* after the magic, the version and the length */, ALIGNMENT = 64 };
    char text[512];
    int length =
        sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                nnc_type_size(type) == 1 ? '|' : '<', nnc_type_name(type)[0], nnc_type_size(type));
    for (int64_t axis = 0; axis < shape->rank; axis++)
        length += sprintf(text + length, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
    length += sprintf(text + length, "%s), }", shape->rank == 1 ? "," : "");
    const int padded = (START + length) / ALIGNMENT * ALIGNMENT + ALIGNMENT - START;
    fprintf(stream, "\x93NUMPY\x01%c%c%c%-*s\n", 0, padded & 0xff, padded >> 8, padded - 1, text);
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
