/* XXH3's 128-bit checksum, of bytes that come in pieces of any size. */
#ifndef CORE_BASE_CHECKSUM_H
#define CORE_BASE_CHECKSUM_H

#define XXH_INLINE_ALL /* so that there is no library to link or to ship */
#include <stdbool.h>
#include <stdint.h>
#include <xxhash.h>

typedef struct checksum {
    uint64_t low;
    uint64_t high;
} checksum;

typedef XXH3_state_t checksum_state;

void checksum_begin(checksum_state *state);
void checksum_add(checksum_state *state, const void *data, size_t size);
checksum checksum_end(const checksum_state *state);

static inline bool checksums_equal(checksum a, checksum b) {
    return a.low == b.low && a.high == b.high;
}

#endif
