/* The inner loop of a GEMM tile, scheduled for the in-order core that IN_ORDER names. The file that
 * includes this defines `operand`, a vector of four steps of one row or of one step of four
 * columns, and multiply_lane(), which adds a column vector times one step of a row to a vector of
 * sums.
 *
 * These cores issue two instructions in a cycle, but a 128-bit load holds up the vector unit for
 * two cycles. So each vector is loaded in halves: one directly, and one into an integer register,
 * from which it is inserted. On the Cortex-A55 all three instructions can issue beside a
 * multiplication. On the A53 the direct load takes a cycle of its own, which the insertion of the
 * vector before can share. Every statement here is volatile, so the order stays and the compiler
 * only allots registers.
 *
 * Each round of the loop ends by loading what the next one starts with. After the last round that
 * would be beyond the operands, so it loads its own again. */
#ifndef BACKEND_NEON_IN_ORDER_H
#define BACKEND_NEON_IN_ORDER_H

enum { QUAD_BYTES = 16, HALF_QUAD = QUAD_BYTES / 2, LEAST_SCHEDULED_ROWS = 4 };

typedef uint8_t half_quad[HALF_QUAD];

INLINE operand load_low(const char *from) {
    operand x;
    __asm__ volatile("ldr %d0, %1" : "=w"(x) : "m"(*(const half_quad *)from));
    return x;
}

/* In the register of a value that is done with. */
INLINE operand reload_low(operand x, const char *from) {
    __asm__ volatile("ldr %d0, %1" : "+w"(x) : "m"(*(const half_quad *)from));
    return x;
}

INLINE uint64_t load_high(const char *from) {
    uint64_t x = 0;
    __asm__ volatile("ldr %0, %1" : "=r"(x) : "m"(*(const half_quad *)from));
    return x;
}

INLINE operand insert_high(operand x, uint64_t high) {
    __asm__ volatile("ins %0.d[1], %1" : "+w"(x) : "r"(high));
    return x;
}

INLINE operand load_whole(const char *from) {
    operand x;
    __asm__ volatile("ldr %q0, %1" : "=w"(x) : "m"(*(const half_quad(*)[2])from));
    return x;
}

/* What a round hands to the next. */
typedef struct pipeline {
    operand rows[8];
    operand column, next;
    uint64_t high; /* of `next` */
} pipeline;

/* The A55's schedule has only two columns at a time, but compilers need a register to spare. */
#define COLUMN_REGISTERS 3

#if IN_ORDER == 55

INLINE void begin_rounds(pipeline *o, const char *const *a, const char *b, const int rows) {
    o->column = load_whole(b);
    UNROLLED_FOR (int r = 0; r < rows; r++)
        o->rows[r] = load_low(a[r]);
}

/* A row's register holds two steps, and is loaded again as soon as it is done with. That column's
 * turn has no time left for the next column, whose high half has been loaded a turn earlier. */
INLINE void take_round(operand *sums, const int stride, pipeline *o, const char *const *a,
                       size_t at, size_t next_at, const char *b, const char *next_b, const int rows,
                       const int vectors) {
    size_t middle = at + HALF_QUAD;
    OPAQUE(middle);
    UNROLLED_FOR (int i = 0; i < 4 * vectors; i++) {
        const char *ahead = i + 1 < 4 * vectors ? b + (i + 1) * QUAD_BYTES : next_b;
        const bool reloads = (i + 1) % (2 * vectors) == 0;
        const bool prepares = (i + 2) % (2 * vectors) == 0;
        UNROLLED_FOR (int r = 0; r < rows; r++) {
            operand *sum = &sums[r * stride + i % vectors];
            *sum = multiply_lane(*sum, o->column, o->rows[r], i / vectors % 2);
            if (r == 0)
                o->next = load_low(ahead);
            if (r == 1 && !reloads)
                o->high = load_high(ahead + HALF_QUAD);
            if (r == 3)
                o->next = insert_high(o->next, o->high);
            if (r == rows - 1 && prepares)
                o->high =
                    load_high((i + 2 < 4 * vectors ? ahead + QUAD_BYTES : next_b) + HALF_QUAD);
            if (reloads)
                o->rows[r] =
                    reload_low(o->rows[r], a[r] + (i + 1 < 4 * vectors ? middle : next_at));
        }
        o->column = o->next;
    }
}

/* Less than a round, of rows that are loaded already. */
INLINE void multiply_columns(operand *sums, const int stride, const operand *row, const char *b,
                             const int steps, const int rows, const int vectors) {
    operand column = load_whole(b), next = column;
    uint64_t high = 0;
    UNROLLED_FOR (int i = 0; i < steps * vectors; i++, column = next)
        UNROLLED_FOR (int r = 0; r < rows; r++) {
            operand *sum = &sums[r * stride + i % vectors];
            *sum = multiply_lane(*sum, column, row[r], i / vectors);
            if (r == 0 && i + 1 < steps * vectors)
                next = load_low(b + (i + 1) * QUAD_BYTES);
            if (r == 1 && i + 1 < steps * vectors)
                high = load_high(b + (i + 1) * QUAD_BYTES + HALF_QUAD);
            if (r == 3 && i + 1 < steps * vectors)
                next = insert_high(next, high);
        }
}

#else

INLINE void begin_rounds(pipeline *o, const char *const *a, const char *b, const int rows) {
    o->column = load_whole(b);
    UNROLLED_FOR (int r = 0; r < rows; r++)
        o->rows[r] = load_whole(a[r]);
    o->next = load_low(b + QUAD_BYTES);
    o->high = load_high(b + QUAD_BYTES + HALF_QUAD);
}

/* Columns are loaded two turns ahead, and rows during the last turn. */
INLINE void take_round(operand *sums, const int stride, pipeline *o, const char *const *a,
                       size_t at, size_t next_at, const char *b, const char *next_b, const int rows,
                       const int vectors) {
    (void)at;
    size_t next_high_at = next_at + HALF_QUAD;
    OPAQUE(next_high_at);
    UNROLLED_FOR (int i = 0; i < 4 * vectors; i++) {
        const char *ahead =
            i + 2 < 4 * vectors ? b + (i + 2) * QUAD_BYTES : next_b + (i + 2) % 2 * QUAD_BYTES;
        const operand later = load_low(ahead);
        uint64_t highs[2] = {0};
        o->next = insert_high(o->next, o->high);
        UNROLLED_FOR (int r = 0; r < rows; r++) {
            operand *sum = &sums[r * stride + i % vectors];
            *sum = multiply_lane(*sum, o->column, o->rows[r], i / vectors);
            if (r == 0)
                o->high = load_high(ahead + HALF_QUAD);
            if (i + 1 < 4 * vectors)
                continue;
            highs[r % 2] = load_high(a[r] + next_high_at);
            o->rows[r] = reload_low(o->rows[r], a[r] + next_at);
            if (r > 0)
                o->rows[r - 1] = insert_high(o->rows[r - 1], highs[(r - 1) % 2]);
            if (r == rows - 1)
                o->rows[r] = insert_high(o->rows[r], highs[r % 2]);
        }
        o->column = o->next;
        o->next = later;
    }
}

#endif

/* Adds `quads` rounds of four steps, at least one, to sums[row * stride + vector]. Each round also
 * prefetches from `*ahead`, which moves on by `ahead_step`. */
INLINE void multiply_in_order(operand *sums, const int stride, const char *const *a, const char *b,
                              size_t quads, const char **ahead, ptrdiff_t ahead_step,
                              const int rows, const int vectors) {
    const size_t last = (quads - 1) * QUAD_BYTES;
    pipeline o;
    begin_rounds(&o, a, b, rows);
    for (size_t at = 0; at <= last; at += QUAD_BYTES) {
        size_t next_at = at < last ? at + QUAD_BYTES : at;
        const char *next_b = b + (next_at - at) * 4 * vectors;
        OPAQUE(next_at);
        OPAQUE(next_b);
        if (ahead) {
            __builtin_prefetch(*ahead, 0, 2);
            *ahead += ahead_step;
        }
        take_round(sums, stride, &o, a, at, next_at, b, next_b, rows, vectors);
        b = next_b;
    }
}

#endif
