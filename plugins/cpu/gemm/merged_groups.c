/* Takes merged groups apart again, where a NaN may have crossed from one to another. */
#include "cpu/gemm/gemm.h"

#include <math.h>

static float own_result(const filter_shape *f, int64_t width, const gemm_job *job, int64_t row,
                        int64_t column) {
    const int64_t inputs = f->inputs / f->merged;
    const int64_t first = column / (f->outputs / f->merged) * inputs;
    float sum = job->bias[column];
    for (int64_t tap = 0; tap < job->taps && !isnan(sum); tap++) {
        const float *a = job->indirection ? job->indirection[tap * job->rows + row] + job->a_offset
                                          : job->a + row * job->a_stride;
        const float *b = job->b + tap * job->depth * width + column;
        /* A narrow filter's tap is several pixels deep. */
        for (int64_t start = first; start < job->depth; start += f->inputs)
            for (int64_t k = start; k < start + inputs; k++)
                sum += a[k] * b[k * width];
    }
    if (job->addend)
        sum += job->addend[row * job->addend_stride + column];
    sum = sum < job->min ? job->min : sum;
    return sum > job->max ? job->max : sum;
}

void separate_groups(const filter_shape *f, int64_t width, const gemm_job *job) {
    for (int64_t row = 0; row < job->rows; row++) {
        float *results = job->c + row * job->c_stride;
        for (int64_t column = 0; column < job->columns; column++)
            if (isnan(results[column]))
                results[column] = own_result(f, width, job, row, column);
    }
}
