/* Seeded random numbers that are the same on every machine. */
#ifndef NNCORE_RUN_SUPPORT_RANDOM_H
#define NNCORE_RUN_SUPPORT_RANDOM_H

#include <stdint.h>

/* The high half of Knuth's MMIX generator. */
static inline uint32_t random_next(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*seed >> 32);
}

static inline uint32_t random_below(uint64_t *seed, uint32_t bound) {
    return (uint32_t)((uint64_t)random_next(seed) * bound >> 32);
}

/* From [-1, 1). */
static inline float random_signed(uint64_t *seed) {
    return (float)(random_next(seed) >> 8) * 0x1p-23F - 1;
}

#endif
