/* Products with AVX-VNNI, which sums four products of unsigned and signed bytes exactly. */
#include "backend_x86/int8/ymm.h"

#define ISA(name) name##_avxvnni
#define ISA_NAME "avxvnni"
#define WIDENS 0
#define UNSIGNED_INPUT 1
#define STEP_DEPTH 4
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define RATE 56

INLINE ivec load_weights(const int8_t *from, const ivec *zero_points) {
    (void)zero_points;
    return *(const ivec *)from;
}

INLINE ivec broadcast(int32_t word) {
    return (ivec)_mm256_set1_epi32(word);
}

INLINE ivec add_products(ivec sums, ivec row, ivec columns) {
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)row, (__m256i)columns);
}

#include "backend_x86/int8/accumulate.h"
