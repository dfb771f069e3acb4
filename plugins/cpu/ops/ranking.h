/* Finds the largest elements of a line, in order. */
#ifndef CPU_OPS_RANKING_H
#define CPU_OPS_RANKING_H

#include "common/integers.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A number that is ordered as the floats are. Zeros are equal, and so are NaNs, above all else. */
static inline int32_t rank_of(float x) {
    int32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    const int32_t size = bits & INT32_MAX;
    return isnan(x) ? INT32_MAX - 1 : bits < 0 ? -size : size;
}

/* An element's rank, then its position backwards: of equal elements the first has the highest key.
 */
typedef int64_t rank_key;

static inline rank_key key_of(int32_t rank, int64_t position) {
    return (int64_t)rank * ((int64_t)1 << 32) + (UINT32_MAX - position);
}

static inline int64_t position_of(rank_key key) {
    return UINT32_MAX - (uint32_t)key;
}

typedef struct ranking {
    const float *line;
    int64_t count;         /* at most INT32_MAX */
    bool smallest;         /* ranks are negated */
    rank_key above, below; /* only keys between these count */
} ranking;

/* The keys that it takes to find the best `wanted`. */
static inline int64_t ranking_room(int64_t wanted) {
    return 4 * wanted + 64;
}

/* Leaves up to `wanted` keys at the start of `room`, highest first, and returns how many. */
int64_t find_best(const ranking *r, int64_t wanted, rank_key *room);

#endif
