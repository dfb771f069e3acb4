/* One tile of a matrix product: its sums stay in registers while a panel of b streams past. */
#ifndef CPU_KERNELS_GEMM_TILE_H
#define CPU_KERNELS_GEMM_TILE_H

#include "cpu/kernels/simd.h"

enum {
    SUMS = REGISTERS * 3 / 4, /* registers that hold the tile */
    PANEL_VECTORS = REGISTERS / 8,
    MOST_VECTORS = REGISTERS == 16 ? 3 : 4,
    MOST_ROWS = 8, /* each takes a pointer register */
    QUAD = 4,      /* steps of depth in one round of the inner loop */
};

/* With multipliers in lanes, each row also takes a register, and b takes some. */
#ifndef COLUMN_REGISTERS
#define COLUMN_REGISTERS 2
#endif
#define FITTING_ROWS(vectors)                                                                      \
    (FMA_BY_LANE ? (REGISTERS - COLUMN_REGISTERS) / ((vectors) + 1) : SUMS / (vectors))
#define TILE_ROWS(vectors) (FITTING_ROWS(vectors) < MOST_ROWS ? FITTING_ROWS(vectors) : MOST_ROWS)

/* A format of b, besides those of narrow_format; and a flag that can be added to those. */
enum { FLOAT_WEIGHTS = NARROW_COUNT, KEEP_WIDENED = 4 };

/* A place in a panel of b, and with KEEP_WIDENED the same place in a copy that is made of floats.
 */
typedef struct cursor {
    const char *b;
    float *copy;
} cursor;

INLINE int vector_bytes(const int format) {
    return LANES * (format == FLOAT_WEIGHTS ? sizeof(element) : sizeof(uint16_t));
}

INLINE cursor skip(cursor at, int64_t vectors, const int format) {
    return (cursor){at.b + vectors * vector_bytes(format),
                    format & KEEP_WIDENED ? at.copy + vectors * LANES : NULL};
}

INLINE vec load_b(cursor at, int64_t vector, const int format) {
    at = skip(at, vector, format);
#ifdef HALVES
    return vec_load(at.b);
#else
    const int stored = format & ~KEEP_WIDENED;
    const vec value = stored == NARROW_HALF     ? vec_load_halves(at.b)
                      : stored == NARROW_BFLOAT ? vec_load_bfloats(at.b)
                                                : vec_load((const float *)at.b);
    if (format & KEEP_WIDENED)
        vec_store(at.copy, value);
    return value;
#endif
}

typedef struct panel {
    const char *b;
    int64_t column;
    int64_t last_lanes; /* columns in its last vector */
    const char *ahead;  /* the next line to prefetch */
    int64_t ahead_step;
} panel;

/* A small tile keeps several sets of sums, to hide the latency of the additions. Not on Arm, where
 * each kind of core has its own tiles, and all must round alike. */
INLINE int sets_for(const int sums) {
    if (FMA_BY_LANE)
        return 1;
    return sums * 4 <= SUMS / 3 * 2 ? 4 : sums * 2 <= SUMS / 3 * 2 ? 2 : 1;
}

INLINE vec *set_for(vec *sum, const int step, const int size) {
    return sum + step % sets_for(size) * size;
}

/* One step of depth. Its vectors of b stay in registers while elements of a are broadcast. */
INLINE void add_step(vec *sum, const element *const *a, int64_t k, cursor b, const int rows,
                     const int vectors, const int format) {
    vec from_b[MOST_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        from_b[v] = vec_keep(load_b(b, v, format));
    UNROLLED_FOR (int row = 0; row < rows; row++, sum += vectors) {
#ifdef HAS_ACCUMULATE_THREE
        if (vectors == 3) {
            vec_accumulate_three(sum, from_b, a[row] + k);
            continue;
        }
#endif
        const vec from_a = vec_splat(a[row][k]);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sum[v] = vec_accumulate(from_b[v], from_a, sum[v]);
    }
}

INLINE void add_quad(vec *sum, const element *const *a, int64_t k, cursor b, const int rows,
                     const int vectors, const int format) {
#if FMA_BY_LANE
    /* The rows of a stay in registers instead. Each vector of b is loaded one turn early, so that
     * an in-order core does not wait for it. */
    vec next = vec_keep(load_b(b, 0, format));
    vec from_a[MOST_ROWS];
    UNROLLED_FOR (int row = 0; row < rows; row++)
        from_a[row] = vec_load_quad(a[row] + k);
    UNROLLED_FOR (int i = 0; i < QUAD * vectors; i++) {
        vec *set = set_for(sum, i / vectors, rows * vectors) + i % vectors;
        const vec from_b = next;
        if (i + 1 < QUAD * vectors)
            next = vec_keep(load_b(b, i + 1, format));
        UNROLLED_FOR (int row = 0; row < rows; row++)
            set[row * vectors] = vec_fma_lane(from_b, from_a[row], i / vectors, set[row * vectors]);
    }
#else
    UNROLLED_FOR (int step = 0; step < QUAD; step++)
        add_step(set_for(sum, step, rows * vectors), a, k + step, skip(b, step * vectors, format),
                 rows, vectors, format);
#endif
}

#ifdef HALVES
#include "cpu/halves/kernels/deep_sums.h"
#else
#define DECLARE_DEEP_SUMS(name) ((void)0)
#define count_steps(...) ((void)0)
#define end_deep_sums(...) ((void)0)
#endif

INLINE void store_tile(const gemm_job *job, const panel *p, int64_t first_row, vec *sum,
                       const int rows, const int vectors) {
    const int64_t last_lanes = p->last_lanes;
    if (job->addend) {
        const element *addend = elements(job->addend) + first_row * job->addend_stride + p->column;
        UNROLLED_FOR (int row = 0; row < rows; row++, addend += job->addend_stride)
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                sum[row * vectors + v] = vec_add(
                    sum[row * vectors + v],
                    vec_load_upto(addend + v * LANES, v == vectors - 1 ? last_lanes : LANES));
    }
    clamp_all(sum, rows * vectors, job->min, job->max);
    const int64_t stride = job->c_stride;
    element *c = elements(job->c) + first_row * stride + p->column;
    UNROLLED_FOR (int row = 0; row < rows; row++, c += stride)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            vec_store_upto(c + v * LANES, sum[row * vectors + v],
                           v == vectors - 1 ? last_lanes : LANES);
}

INLINE void multiply_tile(const gemm_job *job, panel *p, int64_t first_row, const bool indirect,
                          const int rows, const int vectors, const int format) {
    const int size = rows * vectors;
    vec sum[SUMS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const vec bias =
            job->bias ? vec_load(elements(job->bias) + p->column + v * LANES) : vec_splat(0);
        UNROLLED_FOR (int i = v; i < size * sets_for(size); i += vectors)
            sum[i] = i < size ? bias : vec_splat(0);
    }

    DECLARE_DEEP_SUMS(deep);
    cursor b = {p->b, job->room};
    const char *ahead = p->ahead;
    const int64_t ahead_step = p->ahead_step;
    const int64_t depth = job->depth;
    const float *const *indirection = indirect ? job->indirection + first_row : NULL;
    for (int64_t taps = indirect ? job->taps : 1; taps > 0; taps--) {
        const element *a[MOST_ROWS];
        UNROLLED_FOR (int row = 0; row < rows; row++) {
            if (indirect)
                a[row] = elements(indirection[row]) + job->a_offset;
            else
                a[row] =
                    row ? a[row - 1] + job->a_stride : elements(job->a) + first_row * job->a_stride;
            OPAQUE(a[row]);
        }
        indirection = indirect ? indirection + job->rows : NULL;
        int64_t k = 0;
        bool scheduled = false;
#ifdef IN_ORDER
        scheduled = rows >= LEAST_SCHEDULED_ROWS;
        if (scheduled && depth >= QUAD) {
            multiply_in_order(sum, vectors, (const char *const *)a, b.b, (size_t)depth / QUAD,
                              &ahead, ahead_step, rows, vectors);
            k = depth & -QUAD;
            b = skip(b, k * vectors, format);
        }
#endif
        for (; !scheduled && k < (depth & -QUAD);
             k += QUAD, b = skip(b, QUAD * vectors, format), ahead += ahead_step) {
            OPAQUE(b.b);
            OPAQUE(ahead);
            if (format < FLOAT_WEIGHTS)
                UNROLLED_FOR (int at = 0; at < QUAD * vectors * vector_bytes(format);
                              at += CACHE_LINE_BYTES)
                    __builtin_prefetch(b.b + STREAM_AHEAD_BYTES + at);
            else
                __builtin_prefetch(ahead, 0, 2);
            add_quad(sum, a, k, b, rows, vectors, format);
            count_steps(&deep, sum, size, QUAD);
        }
        for (; k < depth; k++, b = skip(b, vectors, format)) {
            OPAQUE(b.b);
            add_step(sum, a, k, b, rows, vectors, format);
            count_steps(&deep, sum, size, 1);
        }
    }
    end_deep_sums(&deep, sum, size);
    p->ahead = ahead;

    UNROLLED_FOR (int i = size; i < size * sets_for(size); i++)
        sum[i % size] = vec_add(sum[i % size], sum[i]);
    store_tile(job, p, first_row, sum, rows, vectors);
}

/* The panel at `column`, whose prefetches are spread evenly over the work of so many tiles, at one
 * with each quad. */
INLINE panel begin_panel(const gemm_job *job, const void *b, int64_t column, int64_t vectors,
                         int64_t tiles) {
    panel p = {b, column, job->columns - column - (vectors - 1) * LANES, b, 0};
    const int64_t quads = tiles * job->taps * (job->depth / QUAD);
    if (job->ahead && quads > 0) {
        p.ahead = (const char *)job->ahead +
                  column / (PANEL_VECTORS * LANES) * job->ahead_floats * sizeof(element);
        p.ahead_step =
            (int64_t)((float)(job->ahead_floats * sizeof(element)) / (float)quads + 0.99F);
    }
    return p;
}

void ISA(gemm)(const gemm_job *job);

#endif
