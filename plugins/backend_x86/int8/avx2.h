/* Products with AVX2. Its multiplication of bytes saturates, so both factors are widened. */
#define VECTOR_BITS 256
#include "backend_x86/int8/vectors.h"

#define ISA(name) name##_avx2
#define ISA_NAME "avx2"
#define WIDENS 1
#define UNSIGNED_INPUT 0
#define STEP_DEPTH 2
#define TILE_SUMS 12
#define TILE_VECTORS 2
#define RATE 26
#define DOT_ROWS 4
#define RUN_UNITS 2
#define WHOLE_BYTES 0
#define STAGE_BLOCK 16

#define needs_care(job, zero_points, vectors) ((job)->offset_weights)

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip, int64_t count) {
    (void)count;
    const __m128i bytes =
        _mm_xor_si128(_mm_loadu_si128((const __m128i *)from), _mm_set1_epi8((char)flip));
    _mm256_storeu_si256((__m256i *)to, _mm256_cvtepi8_epi16(bytes));
}

INLINE ivec load_weights(const int8_t *from, const ivec *zero_points) {
    const __m256i words = _mm256_cvtepi8_epi16(_mm_load_si128((const __m128i *)from));
    return (ivec)(zero_points ? _mm256_sub_epi16(words, (__m256i)*zero_points) : words);
}

/* Compilers would hoist the multiplications, and run out of registers. */
INLINE ivec add_products(ivec sums, ivec row, ivec columns) {
    ivec products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sums), "=&x"(products)
                     : "x"(row), "xm"(columns));
    return sums;
}

/* Codes of four bits do not saturate: 16 of their products with bytes fit an int16. */
INLINE ivec add_codes(ivec sums, ivec codes, ivec row) {
    const __m256i products = _mm256_maddubs_epi16((__m256i)codes, (__m256i)row);
    __m256i total = _mm256_add_epi16((__m256i)sums, products);
    __asm__ volatile("" : "+x"(total));
    return (ivec)total;
}

INLINE ivec widen_sums(ivec sums) {
    return (ivec)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

#define DEPTHWISE_VECTORS 1
#define DEPTHWISE_STRIP 8
#define DEPTHWISE_ROWS 2
#define DEPTHWISE_OFFSETS                                                                          \
    { 0, 0 }
#define LOOPS_BY_SIGN 1

typedef int16_t depthwise_weight;
typedef ivec taps;

INLINE taps load_taps(const uint8_t *const *rows, ptrdiff_t offset, int64_t count,
                      const bool is_unsigned) {
    (void)count;
    const __m128i pairs = _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)(rows[0] + offset)),
                                            _mm_loadl_epi64((const void *)(rows[1] + offset)));
    return (taps)(is_unsigned ? _mm256_cvtepu8_epi16(pairs) : _mm256_cvtepi8_epi16(pairs));
}

INLINE void add_taps(ivec *sums, taps x, taps weights) {
    *sums = add_products(*sums, x, weights);
}

#include "backend_x86/int8/accumulate.h"
#include "backend_x86/int8/dots.h"
