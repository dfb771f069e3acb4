/* Products with AVX-512 VNNI. */
#ifdef EMULATE_AVX512
#include "avx512_emulation.h"
#else
#include <immintrin.h>
#endif

#define ISA(name) name##_avx512vnni
#define ISA_NAME "avx512vnni"
#define WIDENS 0
#define UNSIGNED_INPUT 1
#define STEP_DEPTH 4
#define LANES 16
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define RATE 100

typedef int32_t ivec __attribute__((vector_size(64), may_alias));
typedef float fvec __attribute__((vector_size(64), may_alias));
typedef __m512i byte_vector;

typedef struct narrowing {
    __m512i zero_point, low, high, flip;
} narrowing;

INLINE narrowing narrowing_for(byte_range range) {
    return (narrowing){_mm512_set1_epi16(range.zero_point), _mm512_set1_epi8(range.low),
                       _mm512_set1_epi8(range.high), _mm512_set1_epi8((char)range.flip)};
}

INLINE ivec round_ivec(fvec x) {
    return (ivec)_mm512_cvtps_epi32((__m512)x);
}

INLINE fvec limit_fvec(fvec x, float low, float high) {
    return (fvec)_mm512_min_ps(_mm512_set1_ps(high), _mm512_max_ps(_mm512_set1_ps(low), (__m512)x));
}

INLINE byte_vector narrow(const ivec rounded[4], const narrowing *how) {
    __m512i words[2];
    UNROLLED_FOR (int i = 0; i < 2; i++)
        words[i] = _mm512_adds_epi16(
            _mm512_packs_epi32((__m512i)rounded[2 * i], (__m512i)rounded[2 * i + 1]),
            how->zero_point);
    const __m512i clamped = _mm512_min_epi8(
        _mm512_max_epi8(_mm512_packs_epi16(words[0], words[1]), how->low), how->high);
    const ivec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32((__m512i)order, _mm512_xor_si512(clamped, how->flip));
}

INLINE void store_quarters(uint8_t *to, byte_vector bytes, const int first, const int count) {
    const __m256i half =
        first < 2 ? _mm512_castsi512_si256(bytes) : _mm512_extracti64x4_epi64(bytes, 1);
    if (count == 4)
        _mm512_storeu_si512(to, bytes);
    else if (count == 2)
        _mm256_storeu_si256((__m256i *)to, half);
    else
        _mm_storeu_si128((__m128i *)to, first % 2 ? _mm256_extracti128_si256(half, 1)
                                                  : _mm256_castsi256_si128(half));
}

INLINE ivec load_weights(const int8_t *from, const ivec *zero_points) {
    (void)zero_points;
    return *(const ivec *)from;
}

INLINE ivec broadcast(int32_t word) {
    return (ivec)_mm512_set1_epi32(word);
}

INLINE ivec add_products(ivec sums, ivec row, ivec columns) {
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)row, (__m512i)columns);
}

#include "backend_x86/int8/accumulate.h"
