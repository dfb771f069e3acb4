/* ONNX's TensorProto, as its test data is stored. */
#include "data/array.h"
#include "support/allocate.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

enum {
    FIELD_DIMS = 1,
    FIELD_DATA_TYPE = 2,
    FIELD_FLOAT_DATA = 4,
    FIELD_INT32_DATA = 5,
    FIELD_INT64_DATA = 7,
    FIELD_NAME = 8,
    FIELD_RAW_DATA = 9,
    FIELD_DOUBLE_DATA = 10,
    FIELD_UINT64_DATA = 11,
};

typedef struct span {
    const uint8_t *start;
    const uint8_t *end;
} span;

/* A packed list and a single number both come out as the bytes of their values. */
typedef struct field {
    uint64_t number;
    span value;
} field;

static size_t length_of(span bytes) {
    return (size_t)(bytes.end - bytes.start);
}

static bool take_varint(span *bytes, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && bytes->start < bytes->end; shift += 7) {
        const uint8_t byte = *bytes->start++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_field(span *message, field *next) {
    uint64_t tag = 0;
    uint64_t length = 0;
    if (!take_varint(message, &tag))
        return false;
    const uint64_t wire = tag & 7;
    const uint8_t *start = message->start;
    if (wire == WIRE_FIXED32 || wire == WIRE_FIXED64)
        length = wire == WIRE_FIXED32 ? 4 : 8;
    else if ((wire != WIRE_VARINT && wire != WIRE_BYTES) || !take_varint(message, &length))
        return false;
    if (wire != WIRE_VARINT) {
        if (length > length_of(*message))
            return false;
        start = message->start;
        message->start += length;
    }
    *next = (field){tag >> 3, {start, message->start}};
    return true;
}

static nnc_status fail_damaged(void) {
    return fail("it is truncated, or is not an ONNX tensor");
}

static nnc_status read_dims(span dims, nnc_shape *shape) {
    while (length_of(dims)) {
        uint64_t dim = 0;
        if (!take_varint(&dims, &dim) || dim > INT64_MAX)
            return fail_damaged();
        if (shape->rank == NNC_MAX_RANK)
            return fail("it has more than %d dimensions", NNC_MAX_RANK);
        shape->dims[shape->rank++] = (int64_t)dim;
    }
    return NNC_OK;
}

static nnc_status read_description(span message, array *values) {
    uint64_t type = 0;
    for (field next; length_of(message);) {
        if (!take_field(&message, &next) ||
            (next.number == FIELD_DATA_TYPE && !take_varint(&next.value, &type)))
            return fail_damaged();
        if (next.number == FIELD_DIMS)
            NNC_TRY(read_dims(next.value, &values->shape));
        if (next.number == FIELD_NAME && !values->name)
            values->name = memcpy(allocate(length_of(next.value) + 1, 1), next.value.start,
                                  length_of(next.value));
    }
    if (type == 0)
        return fail_damaged();
    if (type > INT32_MAX || !nnc_type_size((nnc_type)type))
        return fail("its elements are of ONNX type %" PRIu64 ", which nncore does not have", type);
    values->type = (nnc_type)type;
    return NNC_OK;
}

/* Counts past `room` without writing there. */
static void append(array *values, size_t room, size_t *filled, const void *bytes, size_t size) {
    if (*filled <= room && size <= room - *filled)
        memcpy((char *)values->data + *filled, bytes, size);
    *filled += size;
}

static nnc_status read_elements(span message, array *values, size_t room) {
    size_t filled = 0;
    for (field next; take_field(&message, &next);) {
        if (next.number == FIELD_RAW_DATA || next.number == FIELD_FLOAT_DATA ||
            next.number == FIELD_DOUBLE_DATA)
            append(values, room, &filled, next.value.start, length_of(next.value));
        if (next.number == FIELD_INT32_DATA || next.number == FIELD_INT64_DATA ||
            next.number == FIELD_UINT64_DATA)
            for (uint64_t bits = 0; take_varint(&next.value, &bits);)
                append(values, room, &filled, &bits, nnc_type_size(values->type));
    }
    if (filled != room)
        return fail("it holds %zu bytes of elements, but %s %s takes %zu", filled,
                    nnc_type_name(values->type), shape_text(&values->shape).text, room);
    return NNC_OK;
}

nnc_status pb_parse(const void *bytes, size_t size, array *values) {
    const span message = {bytes, (const uint8_t *)bytes + size};
    NNC_TRY(read_description(message, values));
    size_t room = 0;
    if (!nnc_checked_bytes(values->type, &values->shape, &room) ||
        (uint64_t)nnc_shape_count(&values->shape) > size)
        return fail("it is too short for %s %s", nnc_type_name(values->type),
                    shape_text(&values->shape).text);
    NNC_TRY(array_allocate(values));
    return read_elements(message, values, room);
}
