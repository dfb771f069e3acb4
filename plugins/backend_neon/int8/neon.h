/* Products with plain NEON: widening multiplications by one lane of a row. */
#define ISA(name) name##_neon
#define ISA_NAME "neon"
#define WIDENS 1
#define STEP_DEPTH 1
#define RATE 6

#include "backend_neon/int8/vectors.h"

/* The weights of one step. A panel of one vector has only four. */
INLINE void load_weights(int16x8_t columns[2], const int vectors, const int8_t *from,
                         const int16x8_t *zero_points, const bool offset) {
    UNROLLED_FOR (int i = 0; i < (vectors + 1) / 2; i++) {
        int32_t four = 0;
        memcpy(&four, from, sizeof four);
        const int8x8_t eight =
            vectors == 1 ? vreinterpret_s8_s32(vdup_n_s32(four)) : vld1_s8(from + 8 * i);
        columns[i] = offset ? vsubl_s8(eight, vmovn_s16(zero_points[i])) : vmovl_s8(eight);
    }
}

#define ADD_LANE(lane)                                                                             \
    do {                                                                                           \
        int16x8_t columns[2];                                                                      \
        load_weights(columns, vectors, weights, zeros, zero_points);                               \
        weights += vectors * LANES;                                                                \
        UNROLLED_FOR (int i = 0; i < rows * vectors; i++) {                                        \
            const int r = i / vectors, v = i % vectors;                                            \
            const int32x4_t sum = (int32x4_t)sums[r][v];                                           \
            sums[r][v] =                                                                           \
                (ivec)(v % 2 ? vmlal_high_lane_s16(sum, columns[v / 2], row[r], lane)              \
                             : vmlal_lane_s16(sum, vget_low_s16(columns[v / 2]), row[r], lane));   \
        }                                                                                          \
    } while (0)

INLINE void accumulate(ivec sums[TILE_ROWS][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *zero_points) {
    int16x4_t row[TILE_ROWS];
    int16x8_t zeros[2] = {0};
    UNROLLED_FOR (int i = 0; i < (vectors + 1) / 2; i++)
        if (zero_points)
            zeros[i] = vuzp1q_s16((int16x8_t)zero_points[2 * i],
                                  (int16x8_t)zero_points[2 * i + (vectors > 1)]);
    for (; steps >= 4; steps -= 4, offset += 8) {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            row[r] = vld1_s16((const int16_t *)(starts[r] + offset));
        ADD_LANE(0);
        ADD_LANE(1);
        ADD_LANE(2);
        ADD_LANE(3);
    }
    for (; steps > 0; steps--, offset += 2) {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            row[r] = vld1_s16((const int16_t *)(starts[r] + offset));
        ADD_LANE(0);
    }
}

/* ---- Bytes times codes ---- */

#define DOT_ROWS 2
#define RUN_UNITS 4 /* 16 products of a byte and a code of four bits fit an int16 */
#define WHOLE_BYTES 0
#define BYTE_OFFSET 0

/* Four sums for each column: of the first two columns, and of the last two. */
typedef struct dots {
    int16x8_t low, high;
} dots;

INLINE void add_dots(dots sums[][LOWBIT_VECTORS], const int rows, const int8_t *a,
                     ivec codes[2][LOWBIT_VECTORS]) {
    UNROLLED_FOR (int i = 0; i < 2 * rows; i++) {
        const int quad = i / rows, r = i % rows;
        int32_t word = 0;
        memcpy(&word, a + r * LOWBIT_UNIT + 4 * quad, sizeof word);
        const int8x16_t row = vreinterpretq_s8_s32(vdupq_n_s32(word));
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++) {
            const int8x16_t columns = (int8x16_t)codes[quad][v];
            sums[r][v].low = vmlal_s8(sums[r][v].low, vget_low_s8(columns), vget_low_s8(row));
            sums[r][v].high = vmlal_high_s8(sums[r][v].high, columns, row);
        }
    }
}

INLINE void total_dots(ivec totals[][LOWBIT_VECTORS], dots sums[][LOWBIT_VECTORS], const int rows) {
    UNROLLED_FOR (int i = 0; i < rows * LOWBIT_VECTORS; i++) {
        const int r = i / LOWBIT_VECTORS, v = i % LOWBIT_VECTORS;
        totals[r][v] = (ivec)vpaddq_s32(vpaddlq_s16(sums[r][v].low), vpaddlq_s16(sums[r][v].high));
    }
}
