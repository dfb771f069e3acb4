/* The one copy of XXH3's code. */
#include "base/checksum.h"

void checksum_begin(checksum_state *state) {
    XXH3_128bits_reset(state);
}

void checksum_add(checksum_state *state, const void *data, size_t size) {
    XXH3_128bits_update(state, data, size);
}

checksum checksum_end(const checksum_state *state) {
    const XXH128_hash_t sum = XXH3_128bits_digest(state);
    return (checksum){sum.low64, sum.high64};
}
