/* ONNX's TensorProto, as its test data is stored. */
#include "common/protobuf.h"
#include "data/array.h"
#include "format_onnx/schema.h"
#include "support/allocate.h"
#include "support/text.h"

#include <inttypes.h>

static nnc_status fail_damaged(void) {
    return fail("it is truncated, or is not an ONNX tensor");
}

static nnc_status read_shape(span message, nnc_shape *shape) {
    pb_numbers dims = {message, TENSOR_DIMS, WIRE_VARINT};
    for (uint64_t dim = 0; pb_next_number(&dims, &dim);) {
        if (dim > INT64_MAX)
            return fail_damaged();
        if (shape->rank == NNC_MAX_RANK)
            return fail("it has more than %d dimensions", NNC_MAX_RANK);
        shape->dims[shape->rank++] = (int64_t)dim;
    }
    return dims.packed.size ? fail_damaged() : NNC_OK;
}

/* Returns the bytes that the elements take, and writes only those that fit in `room`. */
static size_t read_elements(span message, span raw, array *values, size_t room) {
    if (raw.size > 0) {
        memcpy(values->data, raw.data, raw.size < room ? raw.size : room);
        return raw.size;
    }
    const size_t size = nnc_type_size(values->type);
    pb_numbers elements = typed_elements(message, values->type);
    size_t filled = 0;
    for (uint64_t bits = 0; pb_next_number(&elements, &bits); filled += size)
        if (filled < room)
            memcpy((char *)values->data + filled, &bits, size);
    return filled;
}

nnc_status pb_parse(const void *bytes, size_t size, array *values) {
    const span message = {bytes, size};
    pb_field fields[TENSOR_FIELDS];
    if (pb_index(message, fields, TENSOR_FIELDS) || fields[TENSOR_TYPE].value == 0)
        return fail_damaged();
    const uint64_t type = fields[TENSOR_TYPE].value;
    if (type > INT32_MAX || !nnc_type_size((nnc_type)type))
        return fail("its elements are of ONNX type %" PRIu64 ", which nncore does not have", type);
    values->type = (nnc_type)type;
    const span name = fields[TENSOR_NAME].bytes;
    if (name.data)
        values->name = memcpy(allocate(name.size + 1, 1), name.data, name.size);
    NNC_TRY(read_shape(message, &values->shape));

    size_t room = 0;
    if (!nnc_checked_bytes(values->type, &values->shape, &room) ||
        (uint64_t)nnc_shape_count(&values->shape) > size)
        return fail("it is too short for %s %s", nnc_type_name(values->type),
                    shape_text(&values->shape).text);
    NNC_TRY(array_allocate(values));
    const size_t filled = read_elements(message, fields[TENSOR_RAW].bytes, values, room);
    if (filled != room)
        return fail("it holds %zu bytes of elements, but %s %s takes %zu", filled,
                    nnc_type_name(values->type), shape_text(&values->shape).text, room);
    return NNC_OK;
}
