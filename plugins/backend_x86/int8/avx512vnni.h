/* Products with AVX-512 VNNI. */
#define ISA(name) name##_avx512vnni
#define ISA_NAME "avx512vnni"
#define VECTOR_BITS 512
#define VNNI_DOT _mm512_dpbusd_epi32
#define VNNI_MNEMONIC "vpdpbusd"
#define TILE_VECTORS 4
#define RATE 100
#define DEPTHWISE_VECTORS 2
#include "backend_x86/int8/vnni.h"

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip, int64_t count) {
    const __m512i bytes = count < STAGE_BLOCK ? load_part(from, count) : _mm512_loadu_si512(from);
    _mm512_storeu_si512(to, bytes ^ _mm512_set1_epi8((char)flip));
}

typedef struct taps {
    ivec half[2];
} taps;

/* Each 128 bits get four channels of each row, and are then transposed. */
INLINE taps load_taps(const uint8_t *const *rows, ptrdiff_t offset, int64_t count,
                      bool is_unsigned) {
    const ivec quads = {0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27};
    const __m512i transposed = _mm512_set4_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400);
    const __mmask32 mask = (__mmask32)first_bytes(count);
    __m512i pairs[2];
    taps x;
    UNROLLED_FOR (int i = 0; i < 2; i++)
        pairs[i] = _mm512_inserti64x4(
                       _mm512_castsi256_si512(_mm256_maskz_loadu_epi8(mask, rows[2 * i] + offset)),
                       _mm256_maskz_loadu_epi8(mask, rows[2 * i + 1] + offset), 1) ^
                   _mm512_set1_epi8(is_unsigned ? 0 : INT8_MIN);
    UNROLLED_FOR (int i = 0; i < 2; i++)
        x.half[i] = (ivec)_mm512_shuffle_epi8(
            _mm512_permutex2var_epi32(pairs[0], (__m512i)(quads + 4 * i), pairs[1]), transposed);
    return x;
}

INLINE void add_taps(ivec *sums, taps x, taps weights) {
    UNROLLED_FOR (int i = 0; i < 2; i++)
        sums[i] = add_products(sums[i], x.half[i], weights.half[i]);
}
