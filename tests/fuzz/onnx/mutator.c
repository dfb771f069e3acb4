/* Changes one field of a protobuf message, at any depth, and keeps the lengths around it right.
 * Changing bytes at random would seldom get a longer number or another attribute past the parser.
 */
#include "common/protobuf.h"
#include "support/proto.h"

#include <nncore/util.h>

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t capacity, unsigned seed);

enum { ANY_NUMBER = 0, LARGEST_LEAF = 4096, LEAF_GROWTH = 16 };

static uint64_t below(unsigned *seed, uint64_t count) {
    return (uint64_t)rand_r(seed) % count;
}

/* Small, or next to a power of two, and now and then negative. */
static int64_t telling_number(unsigned *seed) {
    const uint64_t size =
        below(seed, 3) ? below(seed, 10) : (UINT64_C(1) << below(seed, 64)) + below(seed, 3) - 1;
    return (int64_t)(below(seed, 6) ? size : -size);
}

/* Gives the field as it is encoded, or nothing. The larger a field, the likelier. */
static span pick_field(unsigned *seed, span message, uint64_t number, pb_field *picked) {
    span encoded = {0};
    uint64_t total = 0;
    const uint8_t *start = message.data;
    for (pb_field field; pb_next(&message, &field); start = message.data) {
        const uint64_t weight = 8 + field.bytes.size;
        if (number != ANY_NUMBER && field.number != number)
            continue;
        total += weight;
        if (below(seed, total) < weight) {
            *picked = field;
            encoded = (span){start, (size_t)(message.data - start)};
        }
    }
    return encoded;
}

static bool is_message(span bytes) {
    pb_field unused;
    return bytes.size > 0 && !pb_index(bytes, &unused, 1);
}

/* Text, or a tensor's elements, which are often the int64s of a shape. */
static void put_changed_bytes(unsigned *seed, const pb_field *field, proto *out) {
    uint8_t bytes[LARGEST_LEAF + LEAF_GROWTH];
    size_t size = field->bytes.size < LARGEST_LEAF ? field->bytes.size : LARGEST_LEAF;
    memcpy(bytes, field->bytes.data, size);
    const int64_t number = telling_number(seed);
    if (size > 0 && size % sizeof number == 0 && below(seed, 4))
        memcpy(bytes + below(seed, size / sizeof number) * sizeof number, &number, sizeof number);
    else
        size = LLVMFuzzerMutate(bytes, size, size + LEAF_GROWTH);
    proto_bytes(out, (int)field->number, bytes, size);
}

static void put_changed_field(unsigned *seed, const pb_field *field, span encoded, proto *out) {
    if (field->wire == WIRE_VARINT) {
        proto_int(out, (int)field->number, telling_number(seed));
    } else if (field->wire == WIRE_BYTES) {
        put_changed_bytes(seed, field, out);
    } else {
        proto_raw(out, encoded.data, encoded.size);
        LLVMFuzzerMutate(out->bytes + out->size - sizeof(float), sizeof(float), sizeof(float));
    }
}

/* `donor` is a message of the same kind, whose fields may be borrowed. */
static void put_mutated(unsigned *seed, span message, span donor, proto *out) {
    enum { DROP, REPLACE, INSERT, REPEAT, CHANGE, ACTION_COUNT = CHANGE + 4 };
    pb_field field = {0};
    pb_field like = {0};
    pb_field other = {0};
    const span encoded = pick_field(seed, message, ANY_NUMBER, &field);
    const span borrowed_like = pick_field(seed, donor, field.number, &like);
    const span borrowed = pick_field(seed, donor, ANY_NUMBER, &other);
    const size_t before = (size_t)(encoded.data - message.data);
    proto_raw(out, message.data, before);

    const uint64_t action = below(seed, ACTION_COUNT);
    if (is_message(field.bytes) && below(seed, 12)) {
        proto inner = {0};
        put_mutated(seed, field.bytes, like.bytes, &inner);
        proto_nest(out, (int)field.number, &inner);
    } else if (action == REPLACE) {
        proto_raw(out, borrowed_like.data, borrowed_like.size);
    } else if (action == INSERT || action == REPEAT) {
        const span added = action == INSERT ? borrowed : encoded;
        proto_raw(out, encoded.data, encoded.size);
        proto_raw(out, added.data, added.size);
    } else if (action >= CHANGE) {
        put_changed_field(seed, &field, encoded, out);
    }
    proto_raw(out, encoded.data + encoded.size, message.size - before - encoded.size);
}

/* Zero if the result does not fit, or there is no message to start from. */
static size_t mutate(unsigned seed, span message, span donor, uint8_t *out, size_t capacity) {
    proto result = {0};
    if (is_message(message))
        put_mutated(&seed, message, donor, &result);
    const size_t size = result.size <= capacity ? result.size : 0;
    if (size > 0)
        memcpy(out, result.bytes, size);
    free(result.bytes);
    return size;
}

/* One change in five is libFuzzer's own, so that the parser still meets damage. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    const span message = {data, size};
    const size_t changed = seed % 5 ? mutate(seed, message, message, data, capacity) : 0;
    return changed ? changed : LLVMFuzzerMutate(data, size, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t capacity, unsigned seed) {
    return mutate(seed, (span){data, size}, (span){other, other_size}, out, capacity);
}
