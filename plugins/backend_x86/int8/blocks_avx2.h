/* Blocks of sixteen channels, with AVX2. */
#define ISA(name) name##_avx2
#define VECTOR_BITS 256
#define QUICK_LOOKUPS false
#include "backend_x86/int8/blocks.h"

INLINE bytes larger_bytes(bytes a, bytes b) {
    return (bytes)_mm_max_epi8((__m128i)a, (__m128i)b);
}

INLINE bytes narrow_block(sums rounded, const narrowing *how) {
    const __m256i all = narrow_to_words(rounded.part[0], rounded.part[1], how);
    return (bytes)_mm256_castsi256_si128(confine(
        _mm256_packs_epi16(all, _mm256_castsi128_si256(_mm256_extracti128_si256(all, 1))), how));
}

/* From the channels' order to that of sums, and back. */
#define into_channels into_sums
INLINE sums into_sums(sums x) {
    const __m256i a = (__m256i)x.part[0], b = (__m256i)x.part[1];
    return (sums){
        {(ivec)_mm256_permute2x128_si256(a, b, 0x20), (ivec)_mm256_permute2x128_si256(a, b, 0x31)}};
}

/* A shuffle holds sixteen entries, and gives zero for a negative index. Each shuffle here holds its
 * entries' difference from the sixteen before, so that the results up to an index's own add up. */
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

INLINE byte_vector look_up(byte_vector x, const lookup_table *table) {
    __m256i index = _mm256_and_si256(x, _mm256_set1_epi8(127));
    __m256i low = _mm256_setzero_si256(), high = low;
    UNROLLED_FOR (int i = 0; i < 8; i++) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(table->differences[i], index));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(table->differences[8 + i], index));
        index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return _mm256_blendv_epi8(low, high, x);
}
