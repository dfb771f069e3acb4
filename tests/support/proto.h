/* Writes protobuf messages. */
#ifndef TESTS_SUPPORT_PROTO_H
#define TESTS_SUPPORT_PROTO_H

#include <stddef.h>
#include <stdint.h>

/* A protobuf message. All zeros is an empty one; free `bytes` afterwards. */
typedef struct proto {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
} proto;

void proto_raw(proto *message, const void *bytes, size_t size);
void proto_int(proto *message, int field, int64_t value);
void proto_bytes(proto *message, int field, const void *bytes, size_t size);
void proto_text(proto *message, int field, const char *text);
/* Empties `inner`. */
void proto_nest(proto *message, int field, proto *inner);

#endif
