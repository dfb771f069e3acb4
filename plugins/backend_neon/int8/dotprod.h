/* Products with sdot, which sums four products of signed bytes. */
#define ISA(name) SCHEDULED(name##_dotprod)
#define ISA_NAME "dotprod"
#define STEP_DEPTH 4
#define RATE 24

#include "backend_neon/int8/dots.h"

typedef ivec operand;

INLINE operand multiply_lane(operand sum, operand columns, operand row, const int lane) {
#define SDOT(index)                                                                                \
    if (lane == (index))                                                                           \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #index "]" : "+w"(sum) : "w"(columns), "w"(row))
    SDOT(0);
    SDOT(1);
    SDOT(2);
    SDOT(3);
#undef SDOT
    return sum;
}

#ifdef IN_ORDER
#include "backend_neon/in_order.h"
#endif

/* Of 1, 2 or 4 steps. */
INLINE void add_steps(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                      const char *const *in, size_t at, const int8_t *weights, const int steps) {
    operand row[MOST_TILE_ROWS];
    UNROLLED_FOR (int r = 0; r < rows; r++)
        if (steps == 4)
            __asm__("ldr %q0, %1" : "=w"(row[r]) : "m"(*(const char(*)[16])(in[r] + at)));
        else if (steps == 2)
            __asm__("ldr %d0, %1" : "=w"(row[r]) : "m"(*(const char(*)[8])(in[r] + at)));
        else
            __asm__("ldr %s0, %1" : "=w"(row[r]) : "m"(*(const char(*)[4])(in[r] + at)));
#ifdef IN_ORDER
    if (rows >= LEAST_SCHEDULED_ROWS) {
        multiply_columns(sums[0], TILE_VECTORS, row, (const char *)weights, steps, rows, vectors);
        return;
    }
#endif
    UNROLLED_FOR (int i = 0; i < steps * vectors; i++) {
        const operand columns = ((const operand *)weights)[i];
        UNROLLED_FOR (int r = 0; r < rows; r++)
            sums[r][i % vectors] =
                multiply_lane(sums[r][i % vectors], columns, row[r], i / vectors);
    }
}

INLINE void accumulate(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *care) {
    const size_t whole = (size_t)steps / 4 * sizeof(operand);
    const char *in[MOST_TILE_ROWS];
    size_t at = 0;
    (void)care;
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        in[r] = (const char *)starts[r] + offset;
        OPAQUE(in[r]);
    }
#ifdef IN_ORDER
    if (rows >= LEAST_SCHEDULED_ROWS && whole) {
        multiply_in_order(sums[0], TILE_VECTORS, in, (const char *)weights, (size_t)steps / 4, NULL,
                          0, rows, vectors);
        weights += whole * vectors * LANES;
        at = whole;
    }
    if (rows < LEAST_SCHEDULED_ROWS)
#endif
        for (; at < whole; at += sizeof(operand), weights += 4 * vectors * sizeof(operand))
            add_steps(sums, rows, vectors, in, at, weights, 4);
    if (steps & 2) {
        add_steps(sums, rows, vectors, in, at, weights, 2);
        at += 2 * STEP_DEPTH;
        weights += 2 * vectors * sizeof(operand);
    }
    if (steps & 1)
        add_steps(sums, rows, vectors, in, at, weights, 1);
}
