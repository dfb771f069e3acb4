/* Bounds-checked reading of protobuf's fields and numbers. */
#include "common/protobuf.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's numbers are used in place");

static bool take(span *from, uint64_t size, span *taken) {
    if (size > from->size)
        return false;
    *taken = (span){from->data, (size_t)size};
    from->data += size;
    from->size -= (size_t)size;
    return true;
}

static bool take_number(span *from, int wire, uint64_t *value) {
    enum { LONGEST_VARINT = 10 };
    span bytes;
    *value = 0;
    if (wire == WIRE_FIXED32 || wire == WIRE_FIXED64) {
        if (!take(from, wire == WIRE_FIXED32 ? 4 : 8, &bytes))
            return false;
        memcpy(value, bytes.data, bytes.size);
        return true;
    }
    for (size_t i = 0; wire == WIRE_VARINT && i < from->size && i < LONGEST_VARINT; i++) {
        *value |= (uint64_t)(from->data[i] & 0x7f) << (7 * i);
        if (from->data[i] < 0x80)
            return take(from, i + 1, &bytes);
    }
    return false;
}

bool pb_next(span *message, pb_field *field) {
    span rest = *message;
    uint64_t tag = 0;
    uint64_t size = 0;
    if (!take_number(&rest, WIRE_VARINT, &tag) || tag >> 3 == 0)
        return false;
    *field = (pb_field){.number = tag >> 3, .wire = (int)(tag & 7)};
    const bool whole = field->wire == WIRE_BYTES ? take_number(&rest, WIRE_VARINT, &size) &&
                                                       take(&rest, size, &field->bytes)
                                                 : take_number(&rest, field->wire, &field->value);
    if (whole)
        *message = rest;
    return whole;
}

bool pb_next_bytes(span *message, uint64_t number, span *bytes) {
    pb_field field;
    while (pb_next(message, &field)) {
        if (field.number == number && field.wire == WIRE_BYTES) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}

size_t pb_count_bytes(span message, uint64_t number) {
    size_t count = 0;
    for (span bytes; pb_next_bytes(&message, number, &bytes);)
        count++;
    return count;
}

const uint8_t *pb_index(span message, pb_field *fields, size_t count) {
    memset(fields, 0, count * sizeof *fields);
    for (pb_field field; pb_next(&message, &field);)
        if (field.number < count)
            fields[field.number] = field;
    return message.size > 0 ? message.data : NULL;
}

bool pb_next_number(pb_numbers *numbers, uint64_t *value) {
    while (numbers->packed.size == 0) {
        pb_field field;
        if (!pb_next(&numbers->message, &field))
            return false;
        if (field.number != numbers->number)
            continue;
        *value = field.value;
        if (field.wire == numbers->wire)
            return true;
        numbers->packed = field.bytes;
    }
    return take_number(&numbers->packed, numbers->wire, value);
}

bool span_equal(span a, span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool span_is(span text, const char *expected) {
    return span_equal(text, (span){(const uint8_t *)expected, strlen(expected)});
}
