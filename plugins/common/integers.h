/* Small helpers for counts and sizes. */
#ifndef COMMON_INTEGERS_H
#define COMMON_INTEGERS_H

#include <stdint.h>

static inline int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* The nearest number from `low` to `high`. */
static inline int64_t clamped(int64_t value, int64_t low, int64_t high) {
    return lesser(greater(value, low), high);
}

/* For a value that is not negative, and a positive unit. */
static inline int64_t divide_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit;
}

static inline int64_t round_up(int64_t value, int64_t unit) {
    return divide_up(value, unit) * unit;
}

/* Where the block that covers `next` starts, among `count` elements. The last block overlaps the
 * one before it, if there is one, rather than being partial. */
static inline int64_t block_start(int64_t next, int64_t count, int64_t block) {
    return next + block <= count || count < block ? next : count - block;
}

#endif
