/* Depthwise convolution and pooling. A strip of output pixels stays in registers, so that each
 * input is loaded once for all the windows that cover it. */
#include "cpu/kernels/simd.h"

enum {
    STRIP = 8,     /* output pixels at a time */
    WIDEST = 7,    /* of the windows that get code of their own */
    ANY_WIDTH = 0, /* stands for any other window, which is taken tap by tap */
};

INLINE vec combine(vec sum, vec value, vec weight, const window_op op) {
    if (op == WINDOW_WEIGHTED)
        return vec_fma(value, weight, sum);
    return op == WINDOW_SUM ? vec_add(sum, value) : vec_max_or_nan(value, sum);
}

INLINE vec neutral(const window_op op) {
    return vec_splat(op == WINDOW_MAX ? -__builtin_inff() : 0);
}

/* Bit i is set if column `first + i * step` is inside the image. */
INLINE uint32_t columns_inside(int64_t first, int64_t step, const int count, int64_t width) {
    if (step == 1) {
        const int64_t begin = clamped(-first, 0, count);
        const int64_t end = greater(lesser(width - first, count), begin);
        return (1U << end) - (1U << begin);
    }
    uint32_t inside = 0;
    for (int i = 0; i < count; i++)
        inside |= (uint32_t)((uint64_t)(first + i * step) < (uint64_t)width) << i;
    return inside;
}

/* What a strip's code is specialised for. A `ragged` strip may have any columns outside the image,
 * and too few outputs; in the others only the outer half of the first and last window can be
 * outside. */
typedef struct strip_form {
    window_op op;
    int width, stride, outputs;
    bool ragged;
} strip_form;

/* Outputs x, x + spacing, ... */
typedef struct strip {
    int64_t x, spacing, count;
    uint32_t inside;
} strip;

INLINE int span_of(const strip_form f) {
    return (f.outputs - 1) * f.stride + f.width;
}

INLINE uint32_t middle_columns(const strip_form f) {
    return (1U << (span_of(f) - f.width / 2)) - (1U << f.width / 2);
}

/* Adds the taps of one kernel row, whose columns lie `step` bytes apart from `at` on. That is a
 * number rather than a pointer because it may be outside the image. */
INLINE void add_taps(vec *sum, uintptr_t at, int64_t step, uint32_t inside, const element *weights,
                     int64_t lanes, const strip_form f) {
    const bool roomy = REGISTERS > 16;
    vec weight[WIDEST];
    vec value[(STRIP - 1) * 2 + WIDEST];
    UNROLLED_FOR (int tap = 0; tap < f.width; tap++)
        weight[tap] =
            f.op == WINDOW_WEIGHTED ? vec_keep(vec_load(weights + tap * LANES)) : vec_splat(0);
    OPAQUE(inside);
    UNROLLED_FOR (int column = 0; column < span_of(f); column++, at += step) {
        OPAQUE(at);
        value[column] = neutral(f.op);
        if ((f.ragged || !(middle_columns(f) >> column & 1)) &&
            __builtin_expect(!(inside >> column & 1), 0))
            continue;
        value[column] = vec_keep(
            vec_load_upto((const element *)at, lanes)); // NOLINT(performance-no-int-to-ptr)
        UNROLLED_FOR (int x = 0; x < (roomy ? 0 : f.outputs); x++)
            if (column >= x * f.stride && column < x * f.stride + f.width)
                sum[x] = combine(sum[x], value[column], weight[column - x * f.stride], f.op);
    }
    /* With registers for the whole row, no operation need wait for the one before it. */
    UNROLLED_FOR (int tap = 0; tap < (roomy ? f.width : 0); tap++)
        UNROLLED_FOR (int x = 0; x < f.outputs; x++)
            sum[x] = vec_keep(combine(sum[x], value[x * f.stride + tap], weight[tap], f.op));
}

INLINE void compute_vector(const window_job *job, const strip *s, int64_t channel,
                           const element *weights, const strip_form f) {
    const int64_t lanes = f.width ? LANES : job->channels;
    vec sum[STRIP];
    UNROLLED_FOR (int i = 0; i < f.outputs; i++)
        sum[i] = f.op == WINDOW_WEIGHTED ? vec_load(elements(job->bias) + channel) : neutral(f.op);

    const int64_t first = s->x * job->stride - job->pad;
    const int64_t pixel = job->in_stride * (int64_t)sizeof(element);
    for (int64_t y = 0; y < job->kernel_rows; y++) {
        for (int64_t tap = 0; tap < (f.width ? 1 : job->kernel_width); tap++) {
            const int64_t column = first + tap * job->dilation;
            const uintptr_t at =
                (uintptr_t)(elements(job->in[y]) + channel) + (uintptr_t)(column * pixel);
            if (f.width)
                add_taps(sum, at, s->spacing * pixel, s->inside, weights, lanes, f);
            else
                add_taps(sum, at, job->stride * pixel,
                         columns_inside(column, job->stride, STRIP, job->in_width), weights, lanes,
                         (strip_form){f.op, 1, 1, STRIP, true});
            if (f.op == WINDOW_WEIGHTED)
                weights += (f.width ? f.width : 1) * LANES;
        }
    }

    clamp_all(sum, f.outputs, job->min, job->max);
    const int64_t out_step = s->spacing * job->out_stride;
    element *out = elements(job->out) + s->x * job->out_stride + channel;
    UNROLLED_FOR (int i = 0; i < f.outputs; i++) {
        OPAQUE(out);
        vec_store_upto(out, sum[i], lanes);
        if (i + 1 == (f.ragged ? s->count : f.outputs))
            break;
        out += out_step;
    }
}

INLINE void compute_strip(const window_job *job, const strip *s, const strip_form f) {
    const element *weights = elements(job->weights);
    for (int64_t channel = 0; channel < job->channels; channel += LANES) {
        compute_vector(job, s, block_start(channel, job->channels, LANES), weights, f);
        if (f.op == WINDOW_WEIGHTED)
            weights += job->weights_stride;
    }
}

/* Covers `count` outputs with whole strips, the last overlapping the one before. False if the
 * padding is too wide for that. */
INLINE bool compute_whole_strips(const window_job *job, int64_t phase, int64_t count,
                                 const strip_form f) {
    for (int64_t done = 0; done < count; done += f.outputs) {
        strip s = {phase + lesser(done, count - f.outputs) * job->dilation, job->dilation};
        s.inside = columns_inside(s.x * f.stride - job->pad, s.spacing, span_of(f), job->in_width);
        if (~s.inside & middle_columns(f))
            return false;
        compute_strip(job, &s, f);
    }
    return true;
}

/* A dilated window of stride one is a plain one over every `dilation`-th pixel. */
INLINE void compute_row(const window_job *shared, const window_op op, const int width,
                        const int stride) {
    const window_job job = *shared; /* a copy that stores cannot alias */
    const strip_form ragged = {op, width, stride, STRIP, true};
    const int64_t spacing = width ? job.dilation : 1;
    for (int64_t phase = 0; phase < lesser(spacing, job.out_width); phase++) {
        const int64_t count =
            spacing == 1 ? job.out_width : divide_up(job.out_width - phase, spacing);
        /* Images are often a multiple of seven wide, which strips of eight would cover wastefully.
         */
        const bool shorter = round_up(count, STRIP - 1) < round_up(count, STRIP) || count < STRIP;
        if (width && count >= STRIP - 1 &&
            (shorter ? compute_whole_strips(&job, phase, count,
                                            (strip_form){op, width, stride, STRIP - 1})
                     : compute_whole_strips(&job, phase, count,
                                            (strip_form){op, width, stride, STRIP})))
            continue;
        for (int64_t done = 0; done < count; done += STRIP) {
            strip s = {phase + done * spacing, spacing, lesser(count - done, STRIP)};
            s.inside =
                columns_inside(s.x * stride - job.pad, spacing, span_of(ragged), job.in_width);
            compute_strip(&job, &s, ragged);
        }
    }
}

/* The windows that get code of their own. */
// clang-format off
#define EACH_WINDOW(X)          \
    /* op, width, stride */     \
    X(WINDOW_WEIGHTED, 3, 1)    \
    X(WINDOW_WEIGHTED, 3, 2)    \
    X(WINDOW_WEIGHTED, 5, 1)    \
    X(WINDOW_WEIGHTED, 5, 2)    \
    X(WINDOW_WEIGHTED, 7, 1)    \
    X(WINDOW_SUM,      2, 2)    \
    X(WINDOW_SUM,      3, 1)    \
    X(WINDOW_SUM,      3, 2)    \
    X(WINDOW_MAX,      2, 2)    \
    X(WINDOW_MAX,      3, 1)    \
    X(WINDOW_MAX,      3, 2)
// clang-format on

#define DEFINE_ROW(op, width, stride)                                                              \
    __attribute__((noinline)) static void row_##op##_##width##_##stride(const window_job *job) {   \
        compute_row(job, op, width, stride);                                                       \
    }
EACH_WINDOW(DEFINE_ROW)

#define LIST_ROW(op, width, stride) {op, width, stride, row_##op##_##width##_##stride},
static const struct {
    window_op op;
    int width, stride;
    void (*compute)(const window_job *job);
} special_rows[] = {EACH_WINDOW(LIST_ROW)};

INLINE void choose_row(const window_job *job, const window_op op) {
    const bool regular = job->channels >= LANES && (job->dilation == 1 || job->stride == 1);
    UNROLLED_FOR (size_t i = 0; i < NNC_COUNT(special_rows); i++) {
        if (regular && special_rows[i].op == op && special_rows[i].width == job->kernel_width &&
            special_rows[i].stride == job->stride) {
            special_rows[i].compute(job);
            return;
        }
    }
    compute_row(job, op, ANY_WIDTH, 1);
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
