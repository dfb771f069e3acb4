/* Timing calls whose data is in cache. */
#ifndef BENCH_KERNELS_TIMING_H
#define BENCH_KERNELS_TIMING_H

#include "cases.h"

#include <time.h>

static inline double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Measures this core's row for the table in plugins/cpu/costs.c, and prints it: costs.c. */
bool print_costs(const workbench *w);

#endif
