/* Products with smmla, which multiplies two rows by two columns, eight signed bytes deep. */
#define ISA(name) name##_i8mm
#define ISA_NAME "i8mm"
#define STEP_DEPTH 8
#define RATE 48

#include "backend_neon/int8/dots.h"

INLINE void accumulate(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *care) {
    const int pairs = (rows + 1) / 2;
    (void)care;
    UNROLLED_FOR (int i = 0; i < pairs * vectors; i++) {
        const int r = i / vectors * 2, v = i % vectors;
        if (rows == 1)
            sums[1][v] = sums[0][v];
        exchange_halves(&sums[r][v], &sums[r + 1][v]);
    }
    do {
        int8x16_t both[MOST_TILE_ROWS / 2];
        UNROLLED_FOR (int p = 0; p < pairs; p++)
            both[p] = vcombine_s8(vld1_s8((const int8_t *)starts[2 * p] + offset),
                                  vld1_s8((const int8_t *)starts[2 * p + (rows > 1)] + offset));
        UNROLLED_FOR (int half = 0; half < 2 * vectors; half++) {
            const int8x16_t columns = vld1q_s8(weights + 16 * half);
            UNROLLED_FOR (int p = 0; p < pairs; p++) {
                ivec *square = &sums[2 * p + half % 2][half / 2];
                *square = (ivec)vmmlaq_s32((int32x4_t)*square, both[p], columns);
            }
        }
        weights += 32 * vectors;
        offset += STEP_DEPTH;
    } while (--steps > 0);
    UNROLLED_FOR (int i = 0; i < pairs * vectors; i++)
        exchange_halves(&sums[i / vectors * 2][i % vectors],
                        &sums[i / vectors * 2 + 1][i % vectors]);
}
