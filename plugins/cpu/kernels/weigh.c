/* Products of a few rows with a matrix that is read once, where it lies. */
#include "cpu/kernels/simd.h"

enum { SUMS = REGISTERS * 3 / 4, MOST_VECTORS = 8 };

/* The largest power of two, up to `most`, of sums that each row can have. */
INLINE int sums_for(const int rows, const int most) {
    const int fitting = 1 << (31 - __builtin_clz(SUMS / rows));
    return fitting < most ? fitting : most;
}

/* For reading this many vectors of b. Into L2, which keeps more lines in flight than L1. */
INLINE void look_ahead(weigh_job *job, const int vectors) {
    UNROLLED_FOR (int at = 0; at < vectors * LANES; at += CACHE_LINE_FLOATS) {
        __builtin_prefetch(job->ahead, 0, 2);
        job->ahead += job->ahead_step;
    }
}

INLINE void store_sums(const weigh_job *job, int row, int64_t column, int64_t lanes, vec sums) {
    float *c = job->c + row * job->c_stride + column;
    const vec addend = job->adds ? vec_load_upto(c, lanes) : vec_splat(0);
    vec_store_upto(c, vec_fma(sums, vec_splat(job->factor), addend), lanes);
}

/* ---- Along b's columns ---- */

INLINE void add_dots(vec *sums, const weigh_job *job, const float *const *columns, int64_t at,
                     int64_t lanes, const int rows, const int width) {
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        const vec x = vec_load_upto(job->a + r * job->a_stride + at, lanes);
        UNROLLED_FOR (int i = 0; i < width; i++)
            sums[r * width + i] =
                vec_fma(vec_load_upto(columns[i] + at, lanes), x, sums[r * width + i]);
    }
}

INLINE void along(const weigh_job *shared, const int rows) {
    const int width = sums_for(rows, LANES);
    weigh_job job = *shared; /* a copy that stores cannot alias */
    for (int64_t first = 0; first < job.columns; first += width) {
        const float *columns[LANES];
        vec sums[WEIGH_MOST_ROWS * LANES];
        float totals[(WEIGH_MOST_ROWS + 1) * LANES];
        const int padded = (rows * width + LANES - 1) / LANES * LANES;
        UNROLLED_FOR (int i = 0; i < width; i++)
            columns[i] = job.b + lesser(first + i, job.columns - 1) * job.b_stride;
        UNROLLED_FOR (int i = 0; i < padded; i++)
            sums[i] = vec_splat(0);
        int64_t at = 0;
        for (; at + LANES <= job.depth; at += LANES) {
            look_ahead(&job, width);
            add_dots(sums, &job, columns, at, LANES, rows, width);
        }
        if (at < job.depth)
            add_dots(sums, &job, columns, at, (job.depth - at) % LANES, rows, width);
        UNROLLED_FOR (int i = 0; i < padded; i += LANES)
            vec_store(totals + i, lane_sums(sums + i));
        if (width == LANES || job.adds || job.columns - first < width) {
            UNROLLED_FOR (int r = 0; r < rows; r++)
                store_sums(&job, r, first, lesser(job.columns - first, width),
                           vec_load_upto(totals + r * width, width));
            continue;
        }
        UNROLLED_FOR (int i = 0; i < padded; i += LANES)
            vec_store(totals + i, vec_mul(vec_load(totals + i), vec_splat(job.factor)));
        UNROLLED_FOR (int r = 0; r < rows; r++)
            memcpy(job.c + r * job.c_stride + first, totals + r * width,
                   (size_t)width * sizeof(float));
    }
}

/* ---- Across them ---- */

INLINE void across_vectors(weigh_job *job, int64_t first, int64_t lanes, const int rows,
                           const int vectors) {
    vec sums[WEIGH_MOST_ROWS][MOST_VECTORS];
    UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = vec_splat(0);
    const float *b = job->b + first;
    for (int64_t k = 0; k < job->depth; k++, b += job->b_stride) {
        vec x[WEIGH_MOST_ROWS];
        look_ahead(job, vectors);
        UNROLLED_FOR (int r = 0; r < rows; r++)
            x[r] = vec_splat(job->a[r * job->a_stride + k]);
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            const vec values = vec_keep(vec_load_upto(b + v * LANES, lanes));
            UNROLLED_FOR (int r = 0; r < rows; r++)
                sums[r][v] = vec_accumulate(x[r], values, sums[r][v]);
        }
    }
    UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
        store_sums(job, i / vectors, first + i % vectors * LANES, lanes,
                   sums[i / vectors][i % vectors]);
}

INLINE void across(const weigh_job *shared, const int rows) {
    weigh_job job = *shared;
    int64_t first = 0;
    UNROLLED_FOR (int vectors = sums_for(rows, MOST_VECTORS); vectors > 1; vectors /= 2)
        for (; first + vectors * LANES <= job.columns; first += vectors * LANES)
            across_vectors(&job, first, LANES, rows, vectors);
    for (; first < job.columns; first += LANES)
        across_vectors(&job, first, job.columns - first, rows, 1);
}

static void weigh_along(const weigh_job *job) {
    UNROLLED_FOR (int rows = 1; rows <= WEIGH_MOST_ROWS; rows++)
        if (job->rows == rows)
            along(job, rows);
}

static void weigh_across(const weigh_job *job) {
    UNROLLED_FOR (int rows = 1; rows <= WEIGH_MOST_ROWS; rows++)
        if (job->rows == rows)
            across(job, rows);
}

void ISA(fill_weigh)(cpu_kernels *kernels) {
    kernels->weigh_along = weigh_along;
    kernels->weigh_across = weigh_across;
}
