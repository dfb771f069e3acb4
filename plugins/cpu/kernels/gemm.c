/* Matrix multiplication, a panel of b at a time. */
#include "cpu/kernels/gemm_tile.h"

typedef void tiles_function(const gemm_job *job, panel *p, int64_t first_row, int64_t count);

#define DEFINE_TILES(rows, vectors)                                                                \
    static void tiles_##rows##x##vectors(const gemm_job *job, panel *p, int64_t row,               \
                                         int64_t count) {                                          \
        for (; (vectors) <= MOST_VECTORS && (rows) <= TILE_ROWS(vectors) && count > 0;             \
             count--, row += (rows))                                                               \
            if (job->indirection)                                                                  \
                multiply_tile(job, p, row, true, rows, vectors, FLOAT_WEIGHTS);                    \
            else                                                                                   \
                multiply_tile(job, p, row, false, rows, vectors, FLOAT_WEIGHTS);                   \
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

INLINE void multiply_panel(const gemm_job *job, const element *b, int64_t column,
                           const int vectors) {
    const row_split split = split_rows(job->rows, TILE_ROWS(vectors));
    panel p = begin_panel(job, b, column, vectors, split.tiles);
    if (split.taller)
        tiles[vectors - 1][split.height](job, &p, 0, split.taller);
    if (split.taller < split.tiles)
        tiles[vectors - 1][split.height - 1](job, &p, split.taller * (split.height + 1),
                                             split.tiles - split.taller);
}

void ISA(gemm)(const gemm_job *job) {
    const element *b = elements(job->b);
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
    kernels->gemm = ISA(gemm);
    kernels->panel_width = PANEL_VECTORS * LANES;
    kernels->widest_panel = MOST_VECTORS * LANES;
    kernels->gemm_rows = TILE_ROWS(PANEL_VECTORS);
}
