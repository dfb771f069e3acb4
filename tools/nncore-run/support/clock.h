/* The clock that the library's observers use too. */
#ifndef NNCORE_RUN_SUPPORT_CLOCK_H
#define NNCORE_RUN_SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline double ms_since(uint64_t start_ns) {
    return (double)(now_ns() - start_ns) / 1e6;
}

#endif
