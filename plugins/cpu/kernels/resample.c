/* Resizing and sampling: each output pixel is a weighted sum of a few input pixels. */
#include "cpu/kernels/simd.h"

enum { MOST_SOURCES = RESAMPLE_MOST_TAPS * RESAMPLE_MOST_TAPS, GROUP = 4 };

INLINE void blend_vector(const element *const *from, const float *weights, int64_t count, int64_t i,
                         int64_t lanes, element *out) {
    vec sum = vec_load_upto(from[0] + i, lanes);
    if (count > 1)
        sum = vec_mul(sum, vec_splat(weights[0]));
    PARTLY_UNROLLED_FOR (int64_t k = 1; k < count; k++)
        sum = vec_fma(vec_load_upto(from[k] + i, lanes), vec_splat(weights[k]), sum);
    vec_store_upto(out + i, sum, lanes);
}

/* `from` and `weights` have room for rows * taps entries. */
INLINE void blend_row(const resample_job *shared, int64_t rows, int64_t taps, const element **from,
                      float *weights) {
    const resample_job job = *shared; /* a copy that stores cannot alias */
    for (int64_t x = 0; x < job.width; x++) {
        PARTLY_UNROLLED_FOR (int64_t k = 0; k < rows * taps; k++) {
            from[k] =
                elements(job.rows[k / taps]) + job.x.indices[x * taps + k % taps] * job.in_stride;
            weights[k] = job.row_weights[k / taps] * job.x.weights[x * taps + k % taps];
        }
        element *out = elements(job.out) + x * job.out_stride;
        if (job.channels < LANES) {
            blend_vector(from, weights, rows * taps, 0, job.channels, out);
            continue;
        }
        /* The last vector overlaps the one before it. */
        for (int64_t i = 0; i < job.channels - LANES; i += LANES)
            blend_vector(from, weights, rows * taps, i, LANES, out);
        blend_vector(from, weights, rows * taps, job.channels - LANES, LANES, out);
    }
}

INLINE void blend_few(const resample_job *job, const int rows, const int taps) {
    const element *from[4];
    float weights[4];
    blend_row(job, rows, taps, from, weights);
}

static void resample(const resample_job *job) {
    const element *from[MOST_SOURCES];
    float weights[MOST_SOURCES];
    if (job->row_count == 1 && job->x.taps == 1)
        blend_few(job, 1, 1);
    else if (job->row_count == 2 && job->x.taps == 1)
        blend_few(job, 2, 1);
    else if (job->row_count == 2 && job->x.taps == 2)
        blend_few(job, 2, 2);
    else if (job->row_count * job->x.taps > 0)
        blend_row(job, job->row_count, job->x.taps, from, weights);
}

INLINE void blend_vectors(const float *const *from, const float *weights, int64_t count, int64_t i,
                          int64_t lanes, float *out, const int vectors) {
    vec sum[GROUP];
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        sum[v] = vec_splat(0);
    for (int64_t k = 0; k < count; k++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sum[v] = vec_fma(vec_load_upto(elements(from[k]) + i + v * LANES, lanes),
                             vec_splat(weights[k]), sum[v]);
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        vec_store_upto(elements(out) + i + v * LANES, sum[v], lanes);
}

static void blend(const float *const *from, const float *weights, int64_t count, int64_t length,
                  float *out) {
    int64_t i = 0;
    for (; i + GROUP * LANES <= length; i += GROUP * LANES)
        blend_vectors(from, weights, count, i, LANES, out, GROUP);
    for (; i < length; i += LANES)
        blend_vectors(from, weights, count, i, length - i, out, 1);
}

void ISA(fill_resample)(cpu_kernels *kernels) {
    kernels->blend = blend;
    kernels->resample = resample;
}
