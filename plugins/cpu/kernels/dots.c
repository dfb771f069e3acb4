/* Matrix multiplication with so few columns that a GEMM would leave most lanes idle. Vectors run
 * along the depth instead, and each result is the sum of one vector's lanes. */
#include "cpu/kernels/simd.h"

enum { MOST_ROWS = 8, MOST_SUMS = 16 };

/* Enough sums to hide the latency of the additions, with registers to spare for a and b. */
INLINE int tile_rows(const int columns) {
    return columns == 1 ? MOST_ROWS : columns == 4 && REGISTERS == 16 ? 2 : 4;
}

/* Adds `count` products, at most a vector of them, to each of the sums, which are [row][column]. */
INLINE void add_step(vec *sum, const float *const *a, int64_t k, int64_t count, const float *b,
                     const int rows, const int columns) {
    vec from_b[DOTS_MOST_COLUMNS];
    UNROLLED_FOR (int column = 0; column < columns; column++)
        from_b[column] = vec_load(b + column * LANES);
    UNROLLED_FOR (int row = 0; row < rows; row++, sum += columns) {
        const vec from_a = vec_load_upto(a[row] + k, count);
        UNROLLED_FOR (int column = 0; column < columns; column++)
            sum[column] = vec_fma(from_a, from_b[column], sum[column]);
    }
}

/* Lane i of the result is the sum of the lanes of v[i]. */
INLINE vec sum_each(vec *v) {
    UNROLLED_FOR (int half = LANES / 2; half > 0; half /= 2)
        UNROLLED_FOR (int i = 0; i < half; i++)
            v[i] = vec_add(vec_zip_low(v[i], v[i + half]), vec_zip_high(v[i], v[i + half]));
    return v[0];
}

/* Computes `rows` rows from `first` on, and stores all but the first `skipped` of them. */
INLINE void multiply_tile(const gemm_job *job, const float *biases, int64_t first, int64_t skipped,
                          const int rows, const int columns) {
    vec sum[MOST_SUMS];
    UNROLLED_FOR (int i = 0; i < MOST_SUMS; i++)
        sum[i] = vec_splat(0);
    const float *b = job->b;
    for (int64_t tap = 0; tap < job->taps; tap++) {
        const float *a[MOST_ROWS];
        UNROLLED_FOR (int row = 0; row < rows; row++)
            a[row] = job->indirection
                         ? job->indirection[tap * job->rows + first + row] + job->a_offset
                         : job->a + (first + row) * job->a_stride;
        int64_t k = 0;
        for (; k + LANES <= job->depth; k += LANES, b += columns * LANES)
            add_step(sum, a, k, LANES, b, rows, columns);
        if (k < job->depth) {
            add_step(sum, a, k, job->depth % LANES, b, rows, columns);
            b += columns * LANES;
        }
    }

    const size_t row_bytes = columns * sizeof(float);
    float results[MOST_SUMS] = {0};
    for (int64_t row = skipped; job->addend && row < rows; row++)
        memcpy(results + row * columns, job->addend + (first + row) * job->addend_stride,
               row_bytes);
    UNROLLED_FOR (int i = 0; i < rows * columns; i += LANES) {
        vec total = vec_add(sum_each(sum + i), vec_load(biases + i));
        if (job->addend)
            total = vec_add(total, vec_load(results + i));
        vec_store(results + i, vec_clamp(total, vec_splat(job->min), vec_splat(job->max)));
    }
    UNROLLED_FOR (int row = 0; row < rows; row++)
        if (row >= skipped)
            memcpy(job->c + (first + row) * job->c_stride, results + row * columns, row_bytes);
}

INLINE void multiply(const gemm_job *shared, const int columns) {
    const gemm_job job = *shared; /* a copy that stores cannot alias */
    const int rows = tile_rows(columns);
    float biases[MOST_SUMS];
    UNROLLED_FOR (int i = 0; i < MOST_SUMS; i++)
        biases[i] = job.bias ? job.bias[i % columns] : 0;
    if (job.rows < rows) {
        for (int64_t row = 0; row < job.rows; row++)
            multiply_tile(&job, biases, row, 0, 1, columns);
        return;
    }
    /* The last tile overlaps the one before it. */
    for (int64_t done = 0; done < job.rows; done += rows) {
        const int64_t first = lesser(done, job.rows - rows);
        multiply_tile(&job, biases, first, done - first, rows, columns);
    }
}

static void dots(const gemm_job *job) {
    if (job->columns == 1)
        multiply(job, 1);
    else if (job->columns == 2)
        multiply(job, 2);
    else if (job->columns == 3)
        multiply(job, 3);
    else
        multiply(job, DOTS_MOST_COLUMNS);
}

void ISA(fill_dots)(cpu_kernels *kernels) {
    kernels->dots = dots;
}
