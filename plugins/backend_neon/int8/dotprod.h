/* Products with sdot, which sums four products of signed bytes. */
#define ISA(name) name##_dotprod
#define ISA_NAME "dotprod"
#define WIDENS 0
#define STEP_DEPTH 4
#define RATE 24

#include "backend_neon/int8/dots.h"

#define ADD_LANE(lane)                                                                             \
    UNROLLED_FOR (int v = 0; v < vectors; v++) {                                                   \
        const int8x16_t columns = vld1q_s8(weights + ((lane)*vectors + v) * 16);                   \
        UNROLLED_FOR (int r = 0; r < rows; r++)                                                    \
            sums[r][v] = (ivec)vdotq_laneq_s32((int32x4_t)sums[r][v], columns, row[r], lane);      \
    }

/* The last loads reach into the staged input's slack. */
INLINE void accumulate(ivec sums[TILE_ROWS][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *zero_points) {
    int8x16_t row[TILE_ROWS];
    (void)zero_points;
    for (; steps >= 4; steps -= 4, offset += 16, weights += 4 * vectors * 16) {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            row[r] = vld1q_s8((const int8_t *)starts[r] + offset);
        ADD_LANE(0)
        ADD_LANE(1)
        ADD_LANE(2)
        ADD_LANE(3)
    }
    for (; steps > 0; steps--, offset += 4, weights += vectors * 16) {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            row[r] = vld1q_s8((const int8_t *)starts[r] + offset);
        ADD_LANE(0)
    }
}
