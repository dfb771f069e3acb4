#include "support/proto.h"

#include <stdlib.h>
#include <string.h>

void proto_raw(proto *message, const void *bytes, size_t size) {
    if (message->size + size >= message->capacity) {
        message->capacity = 2 * (message->size + size) + 16;
        uint8_t *grown = realloc(message->bytes, message->capacity);
        if (!grown)
            abort();
        message->bytes = grown;
    }
    if (size > 0)
        memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

static void put_varint(proto *message, uint64_t value) {
    do {
        const uint8_t byte = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        proto_raw(message, &byte, 1);
    } while (value >>= 7);
}

void proto_int(proto *message, int field, int64_t value) {
    put_varint(message, (uint64_t)field << 3);
    put_varint(message, (uint64_t)value);
}

void proto_bytes(proto *message, int field, const void *bytes, size_t size) {
    put_varint(message, (uint64_t)field << 3 | 2);
    put_varint(message, size);
    proto_raw(message, bytes, size);
}

void proto_text(proto *message, int field, const char *text) {
    proto_bytes(message, field, text, strlen(text));
}

void proto_nest(proto *message, int field, proto *inner) {
    proto_bytes(message, field, inner->bytes, inner->size);
    free(inner->bytes);
    *inner = (proto){0};
}
