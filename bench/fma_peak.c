/* Multiply-adds in registers alone, on the widest vectors that the compiler's target has: the
 * rate that no direct convolution can pass. Built with -march=native by the benchmark. */
#include <stdint.h>

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__x86_64__)
enum { LANES = 4, CHAINS = 12 };
#else
enum { LANES = 4, CHAINS = 24 };
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

uint64_t fma_loop(uint64_t rounds);

/* Returns the number of floating-point operations done. */
uint64_t fma_loop(uint64_t rounds) {
    volatile float opaque = 1e-12f; /* keeps the compiler from folding or dropping the loop */
    const vector factor = (vector){0} + opaque;
    vector sums[CHAINS];
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = (vector){0} + opaque + 1.0f;
    for (uint64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] += sums[chain] * factor;
    }
    vector total = {0};
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    for (int lane = 0; lane < LANES; lane++)
        opaque += total[lane];
    return rounds * CHAINS * LANES * 2;
}
