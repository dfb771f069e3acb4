/* Reads protobuf's wire format in place. Nothing is read outside the span given. */
#ifndef COMMON_PROTOBUF_H
#define COMMON_PROTOBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct span {
    const uint8_t *data; /* NULL for a field that is absent */
    size_t size;
} span;

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

typedef struct pb_field {
    uint64_t number;
    int wire;
    uint64_t value; /* zero for bytes */
    span bytes;     /* absent for a number */
} pb_field;

/* Takes the first field off a message. At the end or at damage, returns false and takes nothing. */
bool pb_next(span *message, pb_field *field);

/* Takes fields off a message up to the next one with this number that holds bytes. */
bool pb_next_bytes(span *message, uint64_t number, span *bytes);
size_t pb_count_bytes(span message, uint64_t number);

/* Stores the last field of each number below `count` at that index, and zeros where there is none.
 * Returns where the damage starts, or NULL if the whole message is sound. */
const uint8_t *pb_index(span message, pb_field *fields, size_t count);

/* The numbers of a repeated field, whether packed, unpacked or both. */
typedef struct pb_numbers {
    span message;
    uint64_t number;
    int wire;
    span packed; /* if anything is left here at the end, it is damaged */
} pb_numbers;

bool pb_next_number(pb_numbers *numbers, uint64_t *value);

bool span_equal(span a, span b);
bool span_is(span text, const char *expected);

/* A span as the arguments of "%.*s", cut to what suits a message. */
#define SPAN_ARGUMENTS(text)                                                                       \
    (int)((text).size < 200 ? (text).size : 200), (text).data ? (const char *)(text).data : ""

#endif
