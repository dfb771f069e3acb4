/* Sums of bytes times codes with sdot, and for pairs of rows with smmla where there is that. */
#ifndef NEON_INT8_DOTS_H
#define NEON_INT8_DOTS_H

#include "backend_neon/int8/vectors.h"

#define DOT_ROWS 4
#define RUN_UNITS 16
#define WHOLE_BYTES 1
#define BYTE_OFFSET 128

typedef int32x4_t dots;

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
