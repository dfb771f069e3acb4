/* Matrix multiplication whose b holds 16-bit floats. A few rows are bound by the bytes of b, so
 * they widen it as they load it. Many rows would do that again and again, beside the multiply-adds,
 * so they widen each panel once, as does a last panel of another width. Either way the sums are the
 * float kernel's, in the same order. */
#include "cpu/kernels/gemm_tile.h"

enum { DIRECT_ROWS = 4 };

INLINE void multiply_directly(const gemm_job *job, const char *b, int64_t column,
                              const int format) {
    panel p = {b, column, job->columns - column - (PANEL_VECTORS - 1) * LANES, b, 0};
    UNROLLED_FOR (int rows = 1; rows <= DIRECT_ROWS; rows++)
        if (job->rows == rows)
            multiply_tile(job, &p, 0, false, rows, PANEL_VECTORS, format);
}

/* The first tile can widen the panel as it goes, which hides the stores, if the rest are still too
 * tall for several sets of sums. Returns the rows that are done. */
INLINE int64_t widen_panel(const gemm_job *job, const char *b, int64_t column, int64_t vectors,
                           const int format) {
    enum { ROWS = TILE_ROWS(PANEL_VECTORS) };
    if (vectors == PANEL_VECTORS && job->rows >= 2 * ROWS) {
        panel p = {b, column, job->columns - column - (vectors - 1) * LANES, b, 0};
        multiply_tile(job, &p, 0, false, ROWS, PANEL_VECTORS, format | KEEP_WIDENED);
        return ROWS;
    }
    const cursor start = {b, job->room};
    PARTLY_UNROLLED_FOR (int64_t i = 0, count = job->depth * vectors; i < count; i++)
        load_b(start, i, format | KEEP_WIDENED);
    return 0;
}

INLINE void multiply_widened(const gemm_job *job, const char *b, int64_t column, int64_t vectors,
                             const int format) {
    const int64_t done = widen_panel(job, b, column, vectors, format);
    gemm_job rest = *job;
    rest.rows -= done;
    rest.columns = lesser(vectors * LANES, job->columns - column);
    rest.a += done * job->a_stride;
    rest.b = job->room;
    rest.bias = job->bias ? job->bias + column : NULL;
    rest.addend = job->addend ? job->addend + done * job->addend_stride + column : NULL;
    rest.c += done * job->c_stride + column;
    rest.ahead =
        job->ahead ? (const float *)(b + job->depth * vectors * vector_bytes(format)) : NULL;
    ISA(gemm)(&rest);
}

INLINE void multiply(const gemm_job *job, const int format) {
    const char *b = (const char *)job->b;
    for (int64_t column = 0, vectors = 0; column < job->columns; column += vectors * LANES) {
        const int64_t left = divide_up(job->columns - column, LANES);
        vectors = left > MOST_VECTORS ? PANEL_VECTORS : left;
        if (job->rows <= DIRECT_ROWS && vectors == PANEL_VECTORS)
            multiply_directly(job, b, column, format);
        else
            multiply_widened(job, b, column, vectors, format);
        b += job->depth * vectors * vector_bytes(format);
    }
}

static void half_gemm(const gemm_job *job) {
    multiply(job, NARROW_HALF);
}

static void bfloat_gemm(const gemm_job *job) {
    multiply(job, NARROW_BFLOAT);
}

void ISA(fill_narrow_gemm)(cpu_kernels *kernels) {
    kernels->narrow_gemm[NARROW_HALF] = half_gemm;
    kernels->narrow_gemm[NARROW_BFLOAT] = bfloat_gemm;
}
