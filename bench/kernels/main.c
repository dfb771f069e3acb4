/* Checks the main float microkernels against plain C, at each instruction level that this processor
 * has, and times the same calls with their data in cache.
 *
 * Usage: nncore-kernels [--check | TEXT]   --check: no timing; TEXT: only cases that contain it */
#include "cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { UNTOUCHED = 12345, GUARD_FLOATS = 64, TIMING_ROUNDS = 25 };

typedef void fill_function(cpu_kernels *kernels);
fill_function fill_kernels_avx2, fill_kernels_avx512, fill_kernels_neon;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool check(const workbench *w, const kernel_case *k) {
    for (int64_t i = 0; i < ARRAY_FLOATS / 16; i++)
        w->out[i] = UNTOUCHED;
    k->run(w, k->sizes);
    for (int64_t i = 0, guards = 0; guards < GUARD_FLOATS; i++) {
        const double expected = k->expect(w, k->sizes, i);
        guards += isnan(expected) != 0;
        if (!(fabs(w->out[i] - (isnan(expected) ? UNTOUCHED : expected)) < 1e-4))
            return false;
    }
    return true;
}

/* Operations a second, in the best of some short bursts. */
static double best_rate(const workbench *w, const kernel_case *k) {
    double best = 0;
    for (const double end = seconds() + 0.002; seconds() < end;) {
        const double start = seconds();
        double done = 0;
        for (int i = 0; i < 8; i++)
            done += k->run(w, k->sizes);
        best = fmax(best, done / (seconds() - start));
    }
    return best;
}

/* Returns how many cases failed. */
static int try_level(workbench w, fill_function *fill, const char *argument) {
    const bool timed = strcmp(argument, "--check") != 0;
    cpu_kernels kernels = {0};
    fill(&kernels);
    w.kernels = &kernels;
    /* Cases take turns, so that a disturbance does not fall on one of them. */
    double rates[MOST_CASES] = {0};
    for (int round = 0; timed && round < TIMING_ROUNDS; round++)
        for (size_t i = 0; i < kernel_case_count; i++)
            if (strstr(kernel_cases[i].name, argument))
                rates[i] = fmax(rates[i], best_rate(&w, &kernel_cases[i]));
    int failures = 0;
    for (size_t i = 0; i < kernel_case_count; i++) {
        if (timed && rates[i] == 0)
            continue;
        const bool right = check(&w, &kernel_cases[i]);
        failures += !right;
        printf("%-7s %-34s %-6s", kernels.name, kernel_cases[i].name, right ? "right" : "WRONG");
        if (timed)
            printf("%7.1f G/s", rates[i] * 1e-9);
        printf("\n");
    }
    return failures;
}

int main(int argc, char **argv) {
    const char *argument = argc > 1 ? argv[1] : "";
    float *memory = aligned_alloc(64, sizeof(float) * 4 * ARRAY_FLOATS);
    if (!memory)
        return 1;
    uint32_t state = 1;
    for (int64_t i = 0; i < 2 * ARRAY_FLOATS; i++) {
        state = state * 1664525 + 1013904223;
        memory[i] = (float)(state >> 8) / (1 << 23) - 1;
    }
    const workbench w = {NULL, memory, memory + ARRAY_FLOATS, memory + 2 * ARRAY_FLOATS,
                         memory + 3 * ARRAY_FLOATS};
    int failures = 0;
#ifdef __aarch64__
    failures += try_level(w, fill_kernels_neon, argument);
#else
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        printf("skipped: this processor lacks AVX2\n");
    else
        failures += try_level(w, fill_kernels_avx2, argument);
    if (!__builtin_cpu_supports("avx512f"))
        printf("skipped: this processor lacks AVX-512\n");
    else
        failures += try_level(w, fill_kernels_avx512, argument);
#endif
    free(memory);
    return failures > 0;
}
