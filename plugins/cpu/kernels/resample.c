/* Resizing: each output pixel is a weighted sum of a few input pixels. */
#include "cpu/kernels/simd.h"

enum { MOST_SOURCES = RESAMPLE_MOST_TAPS * RESAMPLE_MOST_TAPS };

INLINE void blend_vector(const float *const *from, const float *weights, int64_t count, int64_t i,
                         int64_t lanes, float *out) {
    vec sum = vec_load_upto(from[0] + i, lanes);
    if (count > 1)
        sum = vec_mul(sum, vec_splat(weights[0]));
    PARTLY_UNROLLED_FOR (int64_t k = 1; k < count; k++)
        sum = vec_fma(vec_load_upto(from[k] + i, lanes), vec_splat(weights[k]), sum);
    vec_store_upto(out + i, sum, lanes);
}

/* `from` and `weights` have room for rows * taps entries. */
INLINE void blend_row(const resample_job *shared, int64_t rows, int64_t taps, const float **from,
                      float *weights) {
    const resample_job job = *shared; /* a copy that stores cannot alias */
    for (int64_t x = 0; x < job.width; x++) {
        PARTLY_UNROLLED_FOR (int64_t k = 0; k < rows * taps; k++) {
            from[k] = job.rows[k / taps] + job.x.indices[x * taps + k % taps] * job.in_stride;
            weights[k] = job.row_weights[k / taps] * job.x.weights[x * taps + k % taps];
        }
        float *out = job.out + x * job.out_stride;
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
    const float *from[4];
    float weights[4];
    blend_row(job, rows, taps, from, weights);
}

static void resample(const resample_job *job) {
    const float *from[MOST_SOURCES];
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

void ISA(fill_resample)(cpu_kernels *kernels) {
    kernels->resample = resample;
}
