/* Arithmetic on sizes. */
#ifndef CORE_BASE_NUMBERS_H
#define CORE_BASE_NUMBERS_H

#include <stdint.h>

static inline uint64_t round_up_to(uint64_t value, uint64_t power_of_two) {
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t larger_of(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t smaller_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t saturated_sum(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

#endif
