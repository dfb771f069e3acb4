/* Products with plain NEON. Two products of bytes are added in 16 bits, and then to the sums, which
 * takes three instructions for sixteen products. Only -128 * -128, twice, would overflow: a panel
 * whose weights allow that takes one product at a time. */
#define ISA(name) SCHEDULED(name##_neon)
#define ISA_NAME "neon"
#define STEP_DEPTH 2
#define RATE 5

#include "backend_neon/int8/vectors.h"

INLINE bool needs_care(const product_job *job, const ivec *zero_points, const int vectors) {
    (void)job;
    ivec flags = {0};
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        flags |= zero_points[v] & TWICE_LOWEST;
    return fold_lanes(flags, true) != 0;
}

/* One step's weights, for two vectors of sums in each register. */
INLINE void load_step(int8x16_t columns[2], const int8_t *from, const int vectors) {
    UNROLLED_FOR (int i = 0; i < (vectors + 1) / 2; i++)
        columns[i] =
            vectors == 1 ? vcombine_s8(vld1_s8(from), vdup_n_s8(0)) : vld1q_s8(from + 16 * i);
}

INLINE int8x16_t spread_pair(const uint8_t **from) {
    int8x16_t pair;
#ifdef __aarch64__
    __asm__ volatile("ld1r {%0.8h}, [%1], #2"
                     : "=w"(pair), "+r"(*from)
                     : "m"(*(const uint8_t(*)[2]) * from));
#else
    int16_t both = 0;
    memcpy(&both, *from, sizeof both);
    pair = vreinterpretq_s8_s16(vdupq_n_s16(both));
    *from += 2;
#endif
    return pair;
}

/* Each kind of instruction is given for all of a row's vectors, so that none waits for another. */
INLINE void add_steps(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                      const uint8_t **in, const int8_t *weights, const int steps) {
    int8x16_t columns[2][2], pairs[2][2];
    UNROLLED_FOR (int step = 0; step < steps; step++) {
        pairs[0][step] = spread_pair(&in[0]);
        load_step(columns[step], weights + step * vectors * LANES * STEP_DEPTH, vectors);
    }
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        int16x8_t products[TILE_VECTORS];
        UNROLLED_FOR (int i = 0; i < steps * vectors; i++) {
            const int step = i / vectors, v = i % vectors;
            const int8x16_t a = pairs[r % 2][step], b = columns[step][v / 2];
            if (step == 0)
                products[v] =
                    v % 2 ? vmull_high_s8(a, b) : vmull_s8(vget_low_s8(a), vget_low_s8(b));
            else
                products[v] = v % 2 ? vmlal_high_s8(products[v], a, b)
                                    : vmlal_s8(products[v], vget_low_s8(a), vget_low_s8(b));
            KEEP(products[v]);
        }
        UNROLLED_FOR (int step = 0; step < steps; step++)
            if (r + 1 < rows)
                pairs[(r + 1) % 2][step] = spread_pair(&in[r + 1]);
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            sums[r][v] = (ivec)vpadalq_s16((int32x4_t)sums[r][v], products[v]);
            KEEP(sums[r][v]);
        }
    }
}

INLINE void accumulate(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *care) {
    const int step_bytes = vectors * LANES * STEP_DEPTH;
    const uint8_t *in[MOST_TILE_ROWS];
    size_t left = (size_t)steps;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        in[r] = starts[r] + offset;
    for (; !care && left >= 2; left -= 2, weights += 2 * step_bytes)
        add_steps(sums, rows, vectors, in, weights, 2);
    for (; left > 0; left--, weights += step_bytes)
        add_steps(sums, rows, vectors, in, weights, 1);
}

/* ---- Depthwise layers, in 16 bits ---- */

#define DEPTHWISE_ROWS 1
#define DEPTHWISE_OFFSETS                                                                          \
    { 0, 0 }

typedef int16_t depthwise_weight;
typedef int16x8_t taps;

INLINE taps load_taps(const uint8_t *const *rows, ptrdiff_t offset, int64_t count,
                      const bool is_unsigned) {
    (void)count;
    const uint8x8_t x = vld1_u8(rows[0] + offset);
    return is_unsigned ? vreinterpretq_s16_u16(vmovl_u8(x)) : vmovl_s8(vreinterpret_s8_u8(x));
}

INLINE void add_taps(ivec *sums, taps x, taps weights) {
    sums[0] = (ivec)vmlal_s16((int32x4_t)sums[0], vget_low_s16(x), vget_low_s16(weights));
    sums[1] = (ivec)vmlal_high_s16((int32x4_t)sums[1], x, weights);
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
