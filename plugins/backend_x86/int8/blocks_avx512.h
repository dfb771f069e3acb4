/* Blocks of 32 channels, with AVX-512 and its permutations of bytes, VBMI. */
#define ISA(name) name##_avx512
#define VECTOR_BITS 512
#define QUICK_LOOKUPS true
#include "backend_x86/int8/blocks.h"

INLINE bytes larger_bytes(bytes a, bytes b) {
    return (bytes)_mm256_max_epi8((__m256i)a, (__m256i)b);
}

INLINE bytes narrow_block(sums rounded, const narrowing *how) {
    const __m256i all =
        _mm512_cvtsepi16_epi8(narrow_to_words(rounded.part[0], rounded.part[1], how));
    return (bytes)(_mm256_min_epi8(_mm256_max_epi8(all, _mm512_castsi512_si256(how->low)),
                                   _mm512_castsi512_si256(how->high)) ^
                   _mm512_castsi512_si256(how->flip));
}

/* From the channels' order to that of sums. */
INLINE sums into_sums(sums x) {
    const __m512i a = (__m512i)x.part[0], b = (__m512i)x.part[1];
    return (sums){{(ivec)_mm512_shuffle_i32x4(a, b, 0x88), (ivec)_mm512_shuffle_i32x4(a, b, 0xdd)}};
}

INLINE sums into_channels(sums x) {
    const ivec order = {0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23};
    const __m512i a = (__m512i)x.part[0], b = (__m512i)x.part[1];
    return (sums){{(ivec)_mm512_permutex2var_epi32(a, (__m512i)order, b),
                   (ivec)_mm512_permutex2var_epi32(a, (__m512i)(order + 8), b)}};
}

typedef struct lookup_table {
    __m512i quarters[4];
} lookup_table;

INLINE void prepare_lookup(lookup_table *table, const uint8_t *entries) {
    UNROLLED_FOR (int i = 0; i < 4; i++)
        table->quarters[i] = _mm512_loadu_si512(entries + 64 * i);
}

INLINE byte_vector look_up(byte_vector x, const lookup_table *table) {
    const __m512i *q = table->quarters;
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(x), _mm512_permutex2var_epi8(q[0], x, q[1]),
                                  _mm512_permutex2var_epi8(q[2], x, q[3]));
}
