/* What the instruction sets with sdot share: depthwise layers, and sums of bytes times codes. */
#ifndef NEON_INT8_DOTS_H
#define NEON_INT8_DOTS_H

#include "backend_neon/int8/vectors.h"

#define needs_care(...) false
#define DEPTHWISE_ROWS 4
#define DEPTHWISE_OFFSETS                                                                          \
    { 0, -SIGN_BIT }

typedef int8_t depthwise_weight;
typedef struct taps {
    int8x16_t half[2];
} taps;

/* Spelt out, since intrinsics would first clear each row's upper half. */
INLINE taps load_taps(const uint8_t *const *rows, ptrdiff_t offset, int64_t count,
                      const bool is_unsigned) {
    (void)count;
    int16x8_t pairs[2];
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        __asm__("zip1 %0.16b, %1.16b, %2.16b"
                : "=w"(pairs[i])
                : "w"(vld1_u8(rows[2 * i] + offset)), "w"(vld1_u8(rows[2 * i + 1] + offset)));
        if (is_unsigned)
            pairs[i] = (int16x8_t)veorq_s8((int8x16_t)pairs[i], vdupq_n_s8(INT8_MIN));
    }
    return (taps){
        {(int8x16_t)vzip1q_s16(pairs[0], pairs[1]), (int8x16_t)vzip2q_s16(pairs[0], pairs[1])}};
}

INLINE void add_taps(ivec *sums, taps x, taps weights) {
    UNROLLED_FOR (int i = 0; i < 2; i++)
        sums[i] = (ivec)vdotq_s32((int32x4_t)sums[i], x.half[i], weights.half[i]);
}

/* ---- Bytes times codes, for pairs of rows with smmla where there is that ---- */

#define DOT_ROWS 4
#define RUN_UNITS 16
#define WHOLE_BYTES 1
#define BYTE_OFFSET 128

typedef int32x4_t dots;

/* Turns two rows of four sums into two squares, or back. */
INLINE void exchange_halves(ivec *a, ivec *b) {
    const int64x2_t first = (int64x2_t)*a, second = (int64x2_t)*b;
    *a = (ivec)vzip1q_s64(first, second);
    *b = (ivec)vzip2q_s64(first, second);
}

#ifdef __ARM_FEATURE_MATMUL_INT8
/* A pair of rows holds, for each vector, the squares of its first two and its last two columns. */
INLINE void add_squares(dots sums[][LOWBIT_VECTORS], const int rows, const int8_t *a,
                        ivec codes[2][LOWBIT_VECTORS]) {
    UNROLLED_FOR (int r = 0; r < rows; r += 2) {
        const int8x16_t both =
            vcombine_s8(vld1_s8(a + r * LOWBIT_UNIT), vld1_s8(a + (r + 1) * LOWBIT_UNIT));
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++) {
            const int32x4_t first = (int32x4_t)codes[0][v], second = (int32x4_t)codes[1][v];
            sums[r][v] = vmmlaq_s32(sums[r][v], both, (int8x16_t)vzip1q_s32(first, second));
            sums[r + 1][v] = vmmlaq_s32(sums[r + 1][v], both, (int8x16_t)vzip2q_s32(first, second));
        }
    }
}
#define IN_SQUARES(rows) ((rows) > 1)
#else
#define add_squares(...) ((void)0)
#define IN_SQUARES(rows) false
#endif

INLINE void add_dots(dots sums[][LOWBIT_VECTORS], const int rows, const int8_t *a,
                     ivec codes[2][LOWBIT_VECTORS]) {
    if (IN_SQUARES(rows)) {
        add_squares(sums, rows, a, codes);
        return;
    }
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        const int8x8_t row = vld1_s8(a + r * LOWBIT_UNIT);
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            sums[r][v] = vdotq_lane_s32(sums[r][v], (int8x16_t)codes[0][v], row, 0);
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            sums[r][v] = vdotq_lane_s32(sums[r][v], (int8x16_t)codes[1][v], row, 1);
    }
}

INLINE void total_dots(ivec totals[][LOWBIT_VECTORS], dots sums[][LOWBIT_VECTORS], const int rows) {
    UNROLLED_FOR (int i = 0; i < rows * LOWBIT_VECTORS; i++) {
        const int r = i / LOWBIT_VECTORS, v = i % LOWBIT_VECTORS;
        totals[r][v] = (ivec)sums[r][v];
        if (IN_SQUARES(rows) && r % 2)
            exchange_halves(&totals[r - 1][v], &totals[r][v]);
    }
}

#endif
