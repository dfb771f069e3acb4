/* One call of a microkernel, with the plain C that it must agree with. */
#ifndef BENCH_KERNELS_CASES_H
#define BENCH_KERNELS_CASES_H

#include "cpu/kernels.h"

enum { ARRAY_FLOATS = 1 << 20, MOST_CASES = 128 };

typedef struct workbench {
    const cpu_kernels *kernels;
    float *a, *b; /* seeded, in [-1, 1] */
    float *out, *scratch;
} workbench;

typedef struct kernel_case kernel_case;
struct kernel_case {
    const char *name;
    /* Fills the start of `out`, and returns the floating-point operations or elements done. */
    double (*run)(const workbench *w, const int64_t *sizes);
    /* The right value of out[index]; NaN past the last, where `out` must be untouched. */
    double (*expect)(const workbench *w, const int64_t *sizes, int64_t index);
    int64_t sizes[4];
};

extern const kernel_case kernel_cases[];
extern const size_t kernel_case_count;

#endif
