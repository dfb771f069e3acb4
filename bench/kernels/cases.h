/* One call of a microkernel, with the plain C that it must agree with. */
#ifndef BENCH_KERNELS_CASES_H
#define BENCH_KERNELS_CASES_H

#include "cpu/kernels.h"

#include <math.h>
#include <stddef.h>

enum { ARRAY_FLOATS = 1 << 18 };

typedef struct workbench {
    const cpu_kernels *kernels;
    int op;                     /* the place in an array of kernels */
    const float *a, *b;         /* seeded, in [-1, 1] */
    const float *positive;      /* seeded, in [0.5, 1.5] */
    const uint8_t *bytes, *key; /* seeded */
    float *out, *scratch;
} workbench;

typedef struct kernel_case {
    const char *name; /* NULL ends a list */
    /* Fills the start of `out`, and returns the arithmetic operations or the elements done. */
    double (*run)(const workbench *w, const int64_t *sizes);
    /* The right value of out[index]; NaN past the last, where `out` must be untouched. */
    double (*expect)(const workbench *w, const int64_t *sizes, int64_t index);
    size_t slot; /* the offset of its kernel in cpu_kernels */
    int64_t sizes[4];
    /* Optional, as is all that follows. The kernels of an array, from `slot` on, get a run each. */
    int ops;
    void (*prepare)(const workbench *w, const int64_t *sizes); /* may fill the scratch */
    double tolerance;                                          /* zero: exact */
    bool gives_bytes;
} kernel_case;

#define SLOT(member) offsetof(cpu_kernels, member)
// clang-format off
#define CASE(kind, text, member, ...) {#kind " " text, run_##kind, expect_##kind, SLOT(member), __VA_ARGS__}
// clang-format on

extern const kernel_case product_cases[], window_cases[], map_cases[], line_cases[];
extern const kernel_case byte_product_cases[], byte_window_cases[], byte_map_cases[],
    lowbit_cases[];

/* ---- For the cases of 8-bit kernels ---- */

/* Results are unsigned, and clamped short of both ends. */
#define TEST_RANGE ((byte_range){3, -120, 125, SIGN_BIT})

static inline double rounded_byte(int64_t sum, float factor) {
    return requantize_sum((int32_t)sum, factor, (stored_range){3 + 128, -120 + 128, 125 + 128});
}

#endif
