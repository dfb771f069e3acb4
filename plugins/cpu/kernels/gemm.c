/* Matrix multiplication: a tile of c stays in registers while a panel of b streams past. */
#include "cpu/kernels/simd.h"

enum {
    SUMS = REGISTERS * 3 / 4, /* registers that hold the tile */
    PANEL_VECTORS = REGISTERS / 8,
    MOST_VECTORS = REGISTERS == 16 ? 3 : 4,
    MOST_ROWS = 8, /* each takes a pointer register */
    QUAD = 4,      /* steps of depth in one round of the inner loop */
};

/* With multipliers in lanes, each row also takes a register, and b takes two. */
#define FITTING_ROWS(vectors) (FMA_BY_LANE ? (REGISTERS - 2) / ((vectors) + 1) : SUMS / (vectors))
#define TILE_ROWS(vectors) (FITTING_ROWS(vectors) < MOST_ROWS ? FITTING_ROWS(vectors) : MOST_ROWS)

typedef struct panel {
    const float *b;
    int64_t column;
    int64_t last_lanes; /* columns in its last vector */
    const char *ahead;  /* the next line to prefetch */
    int64_t ahead_step;
} panel;

/* A small tile keeps several sets of sums, to hide the latency of the additions. */
INLINE int sets_for(const int sums) {
    return sums * 4 <= SUMS / 3 * 2 ? 4 : sums * 2 <= SUMS / 3 * 2 ? 2 : 1;
}

INLINE vec *set_for(vec *sum, const int step, const int size) {
    return sum + step % sets_for(size) * size;
}

/* One step of depth. Its vectors of b stay in registers while elements of a are broadcast. */
INLINE void add_step(vec *sum, const float *const *a, int64_t k, const float *b, const int rows,
                     const int vectors) {
    vec from_b[MOST_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        from_b[v] = vec_keep(vec_load(b + v * LANES));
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

INLINE void add_quad(vec *sum, const float *const *a, int64_t k, const float *b, const int rows,
                     const int vectors) {
#if FMA_BY_LANE
    /* The rows of a stay in registers instead. Each vector of b is loaded one turn early, so that
     * an in-order core does not wait for it. */
    vec next = vec_keep(vec_load(b));
    vec from_a[MOST_ROWS];
    UNROLLED_FOR (int row = 0; row < rows; row++)
        from_a[row] = vec_keep(vec_load(a[row] + k));
    UNROLLED_FOR (int i = 0; i < QUAD * vectors; i++) {
        vec *set = set_for(sum, i / vectors, rows * vectors) + i % vectors;
        const vec from_b = next;
        if (i + 1 < QUAD * vectors)
            next = vec_keep(vec_load(b + (i + 1) * LANES));
        UNROLLED_FOR (int row = 0; row < rows; row++)
            set[row * vectors] = vec_fma_lane(from_b, from_a[row], i / vectors, set[row * vectors]);
    }
#else
    UNROLLED_FOR (int step = 0; step < QUAD; step++)
        add_step(set_for(sum, step, rows * vectors), a, k + step, b + step * vectors * LANES, rows,
                 vectors);
#endif
}

INLINE void store_tile(const gemm_job *job, const panel *p, int64_t first_row, vec *sum,
                       const int rows, const int vectors) {
    const int64_t last_lanes = p->last_lanes;
    if (job->addend) {
        const float *addend = job->addend + first_row * job->addend_stride + p->column;
        UNROLLED_FOR (int row = 0; row < rows; row++, addend += job->addend_stride)
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                sum[row * vectors + v] = vec_add(
                    sum[row * vectors + v],
                    vec_load_upto(addend + v * LANES, v == vectors - 1 ? last_lanes : LANES));
    }
    clamp_all(sum, rows * vectors, job->min, job->max);
    const int64_t stride = job->c_stride;
    float *c = job->c + first_row * stride + p->column;
    UNROLLED_FOR (int row = 0; row < rows; row++, c += stride)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            vec_store_upto(c + v * LANES, sum[row * vectors + v],
                           v == vectors - 1 ? last_lanes : LANES);
}

INLINE void multiply_tile(const gemm_job *job, panel *p, int64_t first_row, const bool indirect,
                          const int rows, const int vectors) {
    const int size = rows * vectors;
    vec sum[SUMS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const vec bias = job->bias ? vec_load(job->bias + p->column + v * LANES) : vec_splat(0);
        UNROLLED_FOR (int i = v; i < size * sets_for(size); i += vectors)
            sum[i] = i < size ? bias : vec_splat(0);
    }

    const float *b = p->b;
    const char *ahead = p->ahead;
    const int64_t ahead_step = p->ahead_step;
    const int64_t depth = job->depth;
    const float *const *indirection = indirect ? job->indirection + first_row : NULL;
    for (int64_t taps = indirect ? job->taps : 1; taps > 0; taps--) {
        const float *a[MOST_ROWS];
        UNROLLED_FOR (int row = 0; row < rows; row++) {
            if (indirect)
                a[row] = indirection[row] + job->a_offset;
            else
                a[row] = row ? a[row - 1] + job->a_stride : job->a + first_row * job->a_stride;
            OPAQUE(a[row]);
        }
        indirection = indirect ? indirection + job->rows : NULL;
        int64_t k = 0;
        for (; k < (depth & -QUAD); k += QUAD, b += QUAD * vectors * LANES, ahead += ahead_step) {
            OPAQUE(b);
            OPAQUE(ahead);
            __builtin_prefetch(ahead, 0, 2);
            add_quad(sum, a, k, b, rows, vectors);
        }
        for (; k < depth; k++, b += vectors * LANES) {
            OPAQUE(b);
            add_step(sum, a, k, b, rows, vectors);
        }
    }
    p->ahead = ahead;

    UNROLLED_FOR (int i = size; i < size * sets_for(size); i++)
        sum[i % size] = vec_add(sum[i % size], sum[i]);
    store_tile(job, p, first_row, sum, rows, vectors);
}

typedef void tiles_function(const gemm_job *job, panel *p, int64_t first_row, int64_t count);

#define DEFINE_TILES(rows, vectors)                                                                \
    static void tiles_##rows##x##vectors(const gemm_job *job, panel *p, int64_t row,               \
                                         int64_t count) {                                          \
        for (; (vectors) <= MOST_VECTORS && (rows) <= TILE_ROWS(vectors) && count > 0;             \
             count--, row += (rows))                                                               \
            if (job->indirection)                                                                  \
                multiply_tile(job, p, row, true, rows, vectors);                                   \
            else                                                                                   \
                multiply_tile(job, p, row, false, rows, vectors);                                  \
    }
#define TILES_ENTRY(rows, vectors) [(vectors)-1][(rows)-1] = tiles_##rows##x##vectors,
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define EACH_TILE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)

EACH_TILE(DEFINE_TILES)
static tiles_function *const tiles[4][MOST_ROWS] = {EACH_TILE(TILES_ENTRY)};

/* Rows dealt evenly among tiles, so that none is left with too few to keep the FMA units busy. */
typedef struct row_split {
    int64_t tiles, height, taller; /* the first `taller` tiles have one row more */
} row_split;

INLINE row_split split_rows(int64_t rows, const int most) {
    const int64_t count = divide_up(rows, most);
    if (count * (most - 1) <= rows)
        return (row_split){count, most - 1, rows - count * (most - 1)};
    return (row_split){count, (int)rows / (int)count, (int)rows % (int)count};
}

INLINE void multiply_panel(const gemm_job *job, const float *b, int64_t column, const int vectors) {
    const row_split split = split_rows(job->rows, TILE_ROWS(vectors));
    panel p = {b, column, job->columns - column - (vectors - 1) * LANES, (const char *)b, 0};
    const int64_t quads = split.tiles * job->taps * (job->depth / QUAD);
    if (job->ahead && quads > 0) {
        /* Spread evenly over the panel's work, at one prefetch with each quad. */
        p.ahead = (const char *)job->ahead +
                  column / (PANEL_VECTORS * LANES) * job->ahead_floats * sizeof(float);
        p.ahead_step = (int64_t)((float)(job->ahead_floats * sizeof(float)) / (float)quads + 0.99F);
    }
    if (split.taller)
        tiles[vectors - 1][split.height](job, &p, 0, split.taller);
    if (split.taller < split.tiles)
        tiles[vectors - 1][split.height - 1](job, &p, split.taller * (split.height + 1),
                                             split.tiles - split.taller);
}

static void gemm(const gemm_job *job) {
    const float *b = job->b;
    int64_t column = 0;
    for (; job->columns - column > MOST_VECTORS * LANES; column += PANEL_VECTORS * LANES) {
        multiply_panel(job, b, column, PANEL_VECTORS);
        b += job->taps * job->depth * PANEL_VECTORS * LANES;
    }
    UNROLLED_FOR (int vectors = 1; vectors <= MOST_VECTORS; vectors++)
        if (divide_up(job->columns - column, LANES) == vectors)
            multiply_panel(job, b, column, vectors);
}

void ISA(fill_gemm)(cpu_kernels *kernels) {
    kernels->gemm = gemm;
    kernels->panel_width = PANEL_VECTORS * LANES;
    kernels->widest_panel = MOST_VECTORS * LANES;
    kernels->gemm_rows = TILE_ROWS(PANEL_VECTORS);
}
