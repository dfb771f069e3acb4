/* Blocks of channels with AVX2. Sums lie in the order that unpacking words leaves, and that packing
 * undoes. */
#define VECTOR_BITS 256
#include "backend_x86/int8/vectors.h"

#define ISA(name) name##_avx2
#define INTERLEAVES_TAPS true
#define PLACES                                                                                     \
    { 0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15 }

typedef int8_t bytes __attribute__((vector_size(BLOCK)));
typedef __m256i words;
typedef struct sums {
    ivec part[BLOCK / LANES];
} sums;

INLINE bytes larger_bytes(bytes a, bytes b) {
    return (bytes)_mm_max_epi8((__m128i)a, (__m128i)b);
}

INLINE words widen(bytes x, const bool is_unsigned) {
    return is_unsigned ? _mm256_cvtepu8_epi16((__m128i)x) : _mm256_cvtepi8_epi16((__m128i)x);
}

INLINE words words_less(words x, int32_t number) {
    return _mm256_sub_epi16(x, _mm256_set1_epi16((int16_t)number));
}

INLINE sums add_halves(sums total, words a, words b, words low_weights, words high_weights) {
    const __m256i low = _mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), low_weights);
    const __m256i high = _mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), high_weights);
    return (sums){{(ivec)_mm256_add_epi32((__m256i)total.part[0], low),
                   (ivec)_mm256_add_epi32((__m256i)total.part[1], high)}};
}

INLINE sums add_pair(sums total, words a, words b, const int16_t *weights) {
    return add_halves(total, a, b, ((const words *)weights)[0], ((const words *)weights)[1]);
}

INLINE sums add_single(sums total, words a, const int16_t *weights) {
    return add_pair(total, a, a, weights);
}

INLINE sums add_weighted(sums total, words a, words b, int32_t a_weight, int32_t b_weight) {
    const words weights =
        _mm256_set1_epi32((int32_t)((uint32_t)b_weight << 16 | (uint16_t)a_weight));
    return add_halves(total, a, b, weights, weights);
}

INLINE sums multiply_words(words a, words b) {
    const words low = _mm256_mullo_epi16(a, b), high = _mm256_mulhi_epi16(a, b);
    return (sums){{(ivec)_mm256_unpacklo_epi16(low, high), (ivec)_mm256_unpackhi_epi16(low, high)}};
}

INLINE bytes narrow_block(sums rounded, const narrowing *how) {
    const __m256i all = narrow_to_words(rounded.part[0], rounded.part[1], how);
    return (bytes)_mm256_castsi256_si128(
        narrow_to_bytes(all, _mm256_castsi128_si256(_mm256_extracti128_si256(all, 1)), how));
}

/* Between the channels' order and that of sums, either way. */
INLINE sums reorder(sums x) {
    const __m256i a = (__m256i)x.part[0], b = (__m256i)x.part[1];
    return (sums){
        {(ivec)_mm256_permute2x128_si256(a, b, 0x20), (ivec)_mm256_permute2x128_si256(a, b, 0x31)}};
}

/* The second if the first is no number. */
INLINE fvec larger_fvec(fvec a, fvec b) {
    return (fvec)_mm256_max_ps((__m256)a, (__m256)b);
}

INLINE fvec smaller_fvec(fvec a, fvec b) {
    return (fvec)_mm256_min_ps((__m256)a, (__m256)b);
}

/* A shuffle holds sixteen entries, and gives zero for a negative index. Each shuffle here holds its
 * entries' difference from the sixteen before, so that the results up to an index's own add up. */
#define LOOKUP_WIDTH 32

typedef struct lookup_table {
    __m256i differences[16];
} lookup_table;

INLINE void prepare_lookup(lookup_table *table, const uint8_t *entries) {
    UNROLLED_FOR (int i = 0; i < 16; i++) {
        const __m128i *own = (const __m128i *)entries + i;
        const __m128i before = i % 8 ? _mm_loadu_si128(own - 1) : _mm_setzero_si128();
        table->differences[i] =
            _mm256_broadcastsi128_si256(_mm_xor_si128(_mm_loadu_si128(own), before));
    }
}

INLINE void look_up(uint8_t *to, const uint8_t *from, const lookup_table *table) {
    const __m256i x = _mm256_loadu_si256((const __m256i *)from);
    __m256i index = _mm256_and_si256(x, _mm256_set1_epi8(127));
    __m256i low = _mm256_setzero_si256(), high = low;
    UNROLLED_FOR (int i = 0; i < 8; i++) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(table->differences[i], index));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(table->differences[8 + i], index));
        index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256((__m256i *)to, _mm256_blendv_epi8(low, high, x));
}
