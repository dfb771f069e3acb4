/* Vectors of eight floats, on AVX2 with FMA and F16C. cpu/kernels/simd.h gives the contract. */
#ifndef BACKEND_X86_AVX2_H
#define BACKEND_X86_AVX2_H

#include <immintrin.h>

#define ISA(name) name##_avx2
#define FMA_BY_LANE 0
#define ISA_NAME "avx2"

enum { LANES = 8, REGISTERS = 16 };

typedef __m256 vec;

#define vec_splat _mm256_set1_ps
#define vec_add _mm256_add_ps
#define vec_sub _mm256_sub_ps
#define vec_mul _mm256_mul_ps
#define vec_div _mm256_div_ps
#define vec_sqrt _mm256_sqrt_ps
#define vec_max _mm256_max_ps
#define vec_min _mm256_min_ps
#define vec_fma _mm256_fmadd_ps
#define vec_fnma _mm256_fnmadd_ps

typedef float unaligned_vec __attribute__((vector_size(32), aligned(1), may_alias));

INLINE vec vec_load(const void *from) {
    return *(const unaligned_vec *)from;
}

INLINE void vec_store(void *to, vec value) {
    *(unaligned_vec *)to = value;
}

INLINE vec vec_load_halves(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE vec vec_load_bfloats(const void *from) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16));
}

/* From a table, since a constant to compare with would take a register from the inner loops. */
INLINE __m256i first_lanes(int count) {
    static const int32_t masks[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_loadu_si256((const void *)(masks + LANES - count));
}

INLINE vec vec_load_part(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* In pieces, since a masked store takes AMD's processors dozens of operations. */
INLINE void vec_store_part(float *to, vec value, int count) {
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(value, 1);
    }
    if (count & 2) {
        _mm_storel_epi64((__m128i *)(to + (count & 4)), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + count - 1, rest);
}

/* Holds a value in a register, where the compiler would load it again for each use. */
INLINE vec vec_keep(vec value) {
    __asm__("" : "+x"(value));
    return value;
}

/* Spelt out, since GCC otherwise moves sums from register to register until they spill. */
INLINE vec vec_accumulate(vec a, vec b, vec sum) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

/* sum[i] += b[i] * *a, for three vectors. A tile three vectors wide needs every register, which GCC
 * manages only when it sees these as one. */
#define HAS_ACCUMULATE_THREE
INLINE void vec_accumulate_three(vec *sum, const vec *b, const float *a) {
    vec spread;
    __asm__ volatile("vbroadcastss %7, %3\n\t"
                     "vfmadd231ps %3, %4, %0\n\t"
                     "vfmadd231ps %3, %5, %1\n\t"
                     "vfmadd231ps %3, %6, %2"
                     : "+x"(sum[0]), "+x"(sum[1]), "+x"(sum[2]), "=&x"(spread)
                     : "x"(b[0]), "x"(b[1]), "x"(b[2]), "m"(*a));
}

INLINE vec vec_abs(vec x) {
    return _mm256_andnot_ps(vec_splat(-0.0F), x);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}

/* A comparison that holds sets every bit, which is a NaN. */
INLINE vec vec_max_or_nan(vec a, vec b) {
    return _mm256_or_ps(vec_max(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

INLINE vec vec_min_or_nan(vec a, vec b) {
    return _mm256_or_ps(vec_min(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

INLINE vec vec_low_bits_as_exponent(vec x) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23));
}

INLINE vec vec_zip_low(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

INLINE vec vec_zip_high(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

INLINE bool vec_any_less(vec a, vec b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)) != 0;
}

INLINE vec vec_biased_exponent(vec x) {
    return _mm256_cvtepi32_ps(_mm256_srli_epi32(_mm256_castps_si256(x), 23));
}

INLINE vec vec_load_alternate(const float *from) {
    const vec mixed = _mm256_shuffle_ps(vec_load(from), vec_load(from + LANES - 1), 0xd8);
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(mixed), 0xd8));
}

INLINE void vec_store_triples(void *to, vec a, vec b, vec c) {
    a = _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
    b = _mm256_permutevar8x32_ps(b, _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2));
    c = _mm256_permutevar8x32_ps(c, _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
    char *out = to;
    vec_store(out, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24));
    vec_store(out + sizeof a, _mm256_blend_ps(_mm256_blend_ps(c, a, 0x92), b, 0x24));
    vec_store(out + 2 * sizeof a, _mm256_blend_ps(_mm256_blend_ps(b, c, 0x92), a, 0x24));
}

#endif
