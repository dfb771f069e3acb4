/* Products with AVX-VNNI. */
#define ISA(name) name##_avxvnni
#define ISA_NAME "avxvnni"
#define VECTOR_BITS 256
#define VNNI_DOT _mm256_dpbusd_avx_epi32
#define VNNI_MNEMONIC "%{vex%} vpdpbusd"
#define TILE_VECTORS 2
#define RATE 56
#define DEPTHWISE_VECTORS 1
#include "backend_x86/int8/vnni.h"

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip, int64_t count) {
    (void)count;
    _mm_storeu_si128((void *)to, _mm_loadu_si128((const void *)from) ^ _mm_set1_epi8((char)flip));
}

typedef ivec taps;

INLINE taps load_taps(const uint8_t *const *rows, ptrdiff_t offset, int64_t count,
                      bool is_unsigned) {
    (void)count;
    __m256i x[DEPTHWISE_ROWS];
    UNROLLED_FOR (int r = 0; r < DEPTHWISE_ROWS; r++)
        x[r] = _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(rows[r] + offset)));
    const __m256i a = _mm256_unpacklo_epi8(x[0], x[1]), b = _mm256_unpacklo_epi8(x[2], x[3]);
    return (
        taps)(_mm256_blend_epi32(_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b), 0xf0) ^
              _mm256_set1_epi8(is_unsigned ? 0 : INT8_MIN));
}

INLINE void add_taps(ivec *sums, taps x, taps weights) {
    *sums = add_products(*sums, x, weights);
}
