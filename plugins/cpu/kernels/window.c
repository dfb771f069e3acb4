/* Depthwise convolution and pooling. A strip of output pixels stays in registers, so that each
 * input is loaded once for all the windows that cover it. */
#include "cpu/kernels/simd.h"

enum { STRIP = 8, WIDEST = 7 };

INLINE vec combine(vec sum, vec value, vec weight, const window_op op) {
    if (op == WINDOW_WEIGHTED)
        return vec_fma(value, weight, sum);
    return op == WINDOW_SUM ? vec_add(sum, value) : vec_max(value, sum);
}

/* Bit i is set if column `first + i * step` is inside the image. */
INLINE uint32_t columns_inside(int64_t first, int64_t step, int count, int64_t width) {
    uint32_t inside = 0;
    for (int i = 0; i < count; i++)
        inside |= (uint32_t)((uint64_t)(first + i * step) < (uint64_t)width) << i;
    return inside;
}

/* Adds `width` taps of one kernel row, whose columns lie `step` floats apart from `at` on. */
INLINE void add_taps(vec *sum, const float *row, int64_t at, int64_t step, uint32_t inside,
                     const float *weights, int64_t lanes, const window_op op, const int width,
                     const int stride) {
    vec weight[WIDEST];
    UNROLL for (int tap = 0; tap < width; tap++) weight[tap] =
        op == WINDOW_WEIGHTED ? vec_load(weights + tap * LANES) : vec_splat(0);
    UNROLL for (int column = 0; column < (STRIP - 1) * stride + width; column++, at += step) {
        if (inside >> column & 1) {
            const vec value = vec_keep(vec_load_upto(row + at, lanes));
            UNROLL for (int x = 0; x < STRIP;
                        x++) if (column >= x * stride && column < x * stride + width) sum[x] =
                combine(sum[x], value, weight[column - x * stride], op);
        }
    }
}

/* Outputs x, x + spacing, ... of one vector of channels. A `width` of zero stands for any window,
 * taken tap by tap. */
INLINE void compute_strip(const window_job *job, int64_t x, int64_t spacing, int64_t count,
                          uint32_t inside, int64_t channel, int64_t lanes, const window_op op,
                          const int width, const int stride) {
    const vec start = op == WINDOW_WEIGHTED ? vec_load(job->bias + channel)
                                            : vec_splat(op == WINDOW_MAX ? -__builtin_inff() : 0);
    vec sum[STRIP];
    UNROLL for (int i = 0; i < STRIP; i++) sum[i] = start;

    const int64_t first = x * job->stride - job->pad;
    const int64_t pixel = job->in_stride;
    int64_t tap_at = channel / LANES * job->weights_stride;
    for (int64_t y = 0; y < job->kernel_rows; y++) {
        for (int64_t tap = 0; tap < (width ? 1 : job->kernel_width); tap++) {
            const float *weights = op == WINDOW_WEIGHTED ? job->weights + tap_at : NULL;
            const int64_t column = first + tap * job->dilation;
            if (width)
                add_taps(sum, job->in[y], column * pixel + channel, spacing * pixel, inside,
                         weights, lanes, op, width, stride);
            else
                add_taps(sum, job->in[y], column * pixel + channel, job->stride * pixel,
                         columns_inside(column, job->stride, STRIP, job->in_width), weights, lanes,
                         op, 1, 1);
            tap_at += (width ? width : 1) * LANES;
        }
    }

    const vec low = vec_splat(job->min);
    const vec high = vec_splat(job->max);
    const int64_t out_step = spacing * job->out_stride;
    float *out = job->out + x * job->out_stride + channel;
    UNROLL for (int i = 0; i < STRIP; i++) if (i < count)
        vec_store_upto(out + i * out_step, vec_clamp(sum[i], low, high), lanes);
}

/* A dilated window of stride one is a plain one over every `dilation`-th pixel. */
INLINE void compute_row(const window_job *shared, const window_op op, const int width,
                        const int stride) {
    const window_job job = *shared; /* a copy that stores cannot alias */
    const int span = (STRIP - 1) * stride + width;
    const uint32_t all = (1U << span) - 1;
    const int64_t spacing = width ? job.dilation : 1;
    for (int64_t phase = 0; phase < lesser(spacing, job.out_width); phase++) {
        for (int64_t x = phase; x < job.out_width; x += STRIP * spacing) {
            const int64_t first = x * stride - job.pad;
            const bool full = x + (STRIP - 1) * spacing < job.out_width;
            int64_t channel = 0;
            if (width && full && first >= 0 && first + (span - 1) * spacing < job.in_width)
                for (; channel + LANES <= job.channels; channel += LANES)
                    compute_strip(&job, x, spacing, STRIP, all, channel, LANES, op, width, stride);
            if (channel == job.channels)
                continue;
            const int64_t count = full ? STRIP : divide_up(job.out_width - x, spacing);
            const uint32_t inside = columns_inside(first, spacing, span, job.in_width);
            for (; channel + LANES <= job.channels; channel += LANES)
                compute_strip(&job, x, spacing, count, inside, channel, LANES, op, width, stride);
            if (channel < job.channels)
                compute_strip(&job, x, spacing, count, inside, channel, job.channels - channel, op,
                              width, stride);
        }
    }
}

/* The windows that get code of their own: X(op, width, stride). */
#define EACH_WINDOW(X)                                                                             \
    X(WINDOW_WEIGHTED, 3, 1)                                                                       \
    X(WINDOW_WEIGHTED, 3, 2)                                                                       \
    X(WINDOW_WEIGHTED, 5, 1)                                                                       \
    X(WINDOW_WEIGHTED, 5, 2)                                                                       \
    X(WINDOW_WEIGHTED, 7, 1)                                                                       \
    X(WINDOW_SUM, 2, 2)                                                                            \
    X(WINDOW_SUM, 3, 1) X(WINDOW_MAX, 2, 2) X(WINDOW_MAX, 3, 1) X(WINDOW_MAX, 3, 2)

#define DEFINE_ROW(op, width, stride)                                                              \
    __attribute__((noinline)) static void row_##op##_##width##_##stride(const window_job *job) {   \
        compute_row(job, op, width, stride);                                                       \
    }
EACH_WINDOW(DEFINE_ROW)

INLINE void choose_row(const window_job *job, const window_op wanted) {
#define TRY_ROW(op, width, step)                                                                   \
    if (wanted == (op) && job->kernel_width == (width) && job->stride == (step) &&                 \
        (job->dilation == 1 || (step) == 1)) {                                                     \
        row_##op##_##width##_##step(job);                                                          \
        return;                                                                                    \
    }
    EACH_WINDOW(TRY_ROW)
    compute_row(job, wanted, 0, 1);
}

static void weighted_row(const window_job *job) {
    choose_row(job, WINDOW_WEIGHTED);
}

static void sum_row(const window_job *job) {
    choose_row(job, WINDOW_SUM);
}

static void max_row(const window_job *job) {
    choose_row(job, WINDOW_MAX);
}

void ISA(fill_window)(cpu_kernels *kernels) {
    kernels->window[WINDOW_WEIGHTED] = weighted_row;
    kernels->window[WINDOW_SUM] = sum_row;
    kernels->window[WINDOW_MAX] = max_row;
}
