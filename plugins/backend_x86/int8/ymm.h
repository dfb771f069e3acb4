/* Rounding and storing sums in 256-bit vectors. */
#ifndef X86_INT8_YMM_H
#define X86_INT8_YMM_H

#ifdef EMULATE_AVX512
#include "avx512_emulation.h"
#else
#include <immintrin.h>
#endif

#define LANES 8

typedef int32_t ivec __attribute__((vector_size(32), may_alias));
typedef float fvec __attribute__((vector_size(32), may_alias));
typedef __m256i byte_vector;

typedef struct narrowing {
    __m256i zero_point, low, high, flip;
} narrowing;

INLINE narrowing narrowing_for(byte_range range) {
    return (narrowing){_mm256_set1_epi16(range.zero_point), _mm256_set1_epi8(range.low),
                       _mm256_set1_epi8(range.high), _mm256_set1_epi8((char)range.flip)};
}

INLINE ivec round_ivec(fvec x) {
    return (ivec)_mm256_cvtps_epi32((__m256)x);
}

INLINE fvec limit_fvec(fvec x, float low, float high) {
    return (fvec)_mm256_min_ps(_mm256_set1_ps(high), _mm256_max_ps(_mm256_set1_ps(low), (__m256)x));
}

INLINE __m256i narrow_to_words(ivec a, ivec b, const narrowing *how) {
    return _mm256_adds_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b), how->zero_point);
}

INLINE __m256i narrow_to_bytes(__m256i a, __m256i b, const narrowing *how) {
    const __m256i clamped =
        _mm256_min_epi8(_mm256_max_epi8(_mm256_packs_epi16(a, b), how->low), how->high);
    return _mm256_xor_si256(clamped, how->flip);
}

INLINE byte_vector narrow(const ivec rounded[4], const narrowing *how) {
    const __m256i bytes = narrow_to_bytes(narrow_to_words(rounded[0], rounded[1], how),
                                          narrow_to_words(rounded[2], rounded[3], how), how);
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE void store_quarters(uint8_t *to, byte_vector bytes, const int first, const int count) {
    const __m128i half =
        first < 2 ? _mm256_castsi256_si128(bytes) : _mm256_extracti128_si256(bytes, 1);
    if (count == 4)
        _mm256_storeu_si256((__m256i *)to, bytes);
    else if (count == 2)
        _mm_storeu_si128((__m128i *)to, half);
    else
        _mm_storel_epi64((__m128i *)to, first % 2 ? _mm_unpackhi_epi64(half, half) : half);
}

#endif
