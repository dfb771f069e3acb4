/* Vectors of sixteen floats, on AVX-512. cpu/kernels/simd.h gives the contract. */
#ifndef BACKEND_X86_AVX512_H
#define BACKEND_X86_AVX512_H

#include "backend_x86/intrinsics.h"

#define ISA(name) name##_avx512
#define FMA_BY_LANE 0
#define ISA_NAME "avx512"

enum { LANES = 16, REGISTERS = 32 };

typedef __m512 vec;

#define vec_splat _mm512_set1_ps
#define vec_add _mm512_add_ps
#define vec_sub _mm512_sub_ps
#define vec_mul _mm512_mul_ps
#define vec_div _mm512_div_ps
#define vec_sqrt _mm512_sqrt_ps
#define vec_abs _mm512_abs_ps
#define vec_max _mm512_max_ps
#define vec_min _mm512_min_ps
#define vec_fma _mm512_fmadd_ps
#define vec_fnma _mm512_fnmadd_ps
#ifndef EMULATE_AVX512
#define vec_scale _mm512_scalef_ps
#define vec_fms _mm512_fmsub_ps
#endif
#define vec_load _mm512_loadu_ps
#define vec_store _mm512_storeu_ps

INLINE vec vec_load_halves(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE vec vec_load_bfloats(const void *from) {
    return _mm512_castsi512_ps(
        _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16));
}

INLINE __mmask16 first_lanes(int count) {
    return (__mmask16)((1U << count) - 1);
}

INLINE vec vec_load_part(const float *from, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void vec_store_part(float *to, vec value, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

/* Holds a value in a register, where the compiler would load it again for each use. */
INLINE vec vec_keep(vec value) {
#ifndef EMULATE_AVX512
    __asm__("" : "+v"(value));
#endif
    return value;
}

INLINE vec vec_accumulate(vec a, vec b, vec sum) {
#ifdef EMULATE_AVX512
    return vec_fma(a, b, sum);
#else
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#endif
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), otherwise, then);
}

INLINE vec vec_max_or_nan(vec a, vec b) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

INLINE vec vec_min_or_nan(vec a, vec b) {
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

INLINE vec vec_low_bits_as_exponent(vec x) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23));
}

INLINE vec vec_zip_low(vec a, vec b) {
    const __m512i order = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    return _mm512_permutex2var_ps(a, order, b);
}

INLINE vec vec_zip_high(vec a, vec b) {
    const __m512i order =
        _mm512_set_epi32(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8);
    return _mm512_permutex2var_ps(a, order, b);
}

INLINE bool vec_any_less(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ) != 0;
}

INLINE vec vec_biased_exponent(vec x) {
    /* The bits become the low ones of 2^23. */
    const __m512i bits = _mm512_srli_epi32(_mm512_castps_si512(x), 23);
    const vec base = vec_splat(0x1p23F);
    return vec_sub(_mm512_castsi512_ps(_mm512_or_si512(bits, _mm512_castps_si512(base))), base);
}

INLINE vec vec_load_alternate(const float *from) {
    const __m512i order =
        _mm512_set_epi32(31, 29, 27, 25, 23, 21, 19, 17, 14, 12, 10, 8, 6, 4, 2, 0);
    return _mm512_permutex2var_ps(vec_load(from), order, vec_load(from + LANES - 1));
}

INLINE void vec_store_triples(void *to, vec a, vec b, vec c) {
    static const int32_t orders[3][LANES] = {
        {0, 16, 0, 1, 17, 1, 2, 18, 2, 3, 19, 3, 4, 20, 4, 5},
        {21, 5, 6, 22, 6, 7, 23, 7, 8, 24, 8, 9, 25, 9, 10, 26},
        {10, 11, 27, 11, 12, 28, 12, 13, 29, 13, 14, 30, 14, 15, 31, 15}};
    static const __mmask16 lanes_of_c[3] = {0x4924, 0x2492, 0x9249};
    UNROLLED_FOR (int i = 0; i < 3; i++) {
        const __m512i order = _mm512_loadu_si512(orders[i]);
        vec_store((void *)((char *)to + i * sizeof a),
                  _mm512_mask_permutexvar_ps(_mm512_permutex2var_ps(a, order, b), lanes_of_c[i],
                                             order, c));
    }
}

#endif
