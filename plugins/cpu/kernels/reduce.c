/* Reductions, and the operators that are built on them: softmax and normalization. */
#include "cpu/kernels/functions.h"

enum { GROUP = 4 }; /* vectors summed side by side */

INLINE void sum_columns(const float *in, int64_t stride, int64_t rows, int64_t lanes, float scale,
                        float *out, const int vectors) {
    vec sum[GROUP];
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        sum[v] = vec_splat(0);
    for (int64_t row = 0; row < rows; row++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sum[v] = vec_add(sum[v], vec_load_upto(in + row * stride + v * LANES, lanes));
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        vec_store_upto(out + v * LANES, vec_mul(sum[v], vec_splat(scale)), lanes);
}

static void sum_rows(const float *in, int64_t stride, int64_t rows, int64_t columns, float scale,
                     float *out) {
    int64_t i = 0;
    for (; i + GROUP * LANES <= columns; i += GROUP * LANES)
        sum_columns(in + i, stride, rows, LANES, scale, out + i, GROUP);
    for (; i < columns; i += LANES)
        sum_columns(in + i, stride, rows, columns - i, scale, out + i, 1);
}

/* ---- Lines ---- */

/* A series of vectors: one line's elements, or one element after another of several lines. */
typedef struct series {
    const float *in;
    float *out;
    int64_t in_step, out_step;
    int64_t count; /* of vectors with `lanes` lanes */
    int64_t lanes;
    int64_t tail; /* lanes of one more, at the end of a line */
} series;

typedef enum fold_op {
    FOLD_SUM,
    FOLD_MAX,
    FOLD_MIN,
    FOLD_PEAK,    /* a maximum that may lose a NaN */
    FOLD_SQUARES, /* the sum of (x - centre)^2 */
    FOLD_POWERS,  /* the sum of e^(x - centre) */
    FOLD_STORED_POWERS,
    FOLD_LESSER_POWERS, /* without the centre's own */
} fold_op;

INLINE vec identity(const fold_op op) {
    return vec_splat(op == FOLD_MAX || op == FOLD_PEAK ? -INFINITY : op == FOLD_MIN ? INFINITY : 0);
}

INLINE vec combine(vec a, vec b, const fold_op op) {
    return op == FOLD_MAX    ? vec_max_or_nan(a, b)
           : op == FOLD_MIN  ? vec_min_or_nan(a, b)
           : op == FOLD_PEAK ? vec_max(a, b)
                             : vec_add(a, b);
}

INLINE vec term(const series *s, int64_t i, int64_t lanes, vec centre, const fold_op op) {
    vec x = vec_load_upto(s->in + i * s->in_step, lanes);
    if (op < FOLD_SQUARES)
        return x;
    x = vec_sub(x, centre);
    if (op == FOLD_SQUARES)
        return vec_mul(x, x);
    const vec power =
        exp2_plus(vec_max(vec_splat(-127), vec_mul(x, vec_splat(LOG2_E))), vec_splat(0));
    if (op == FOLD_STORED_POWERS)
        vec_store_upto(s->out + i * s->out_step, power, lanes);
    return op == FOLD_LESSER_POWERS ? vec_if_less(x, vec_splat(0), power, x) : power;
}

/* Each line's result: along a line, in every lane. */
INLINE vec fold(const series *s, vec centre, const fold_op op, const bool along) {
    enum { TERMS = 256 }; /* terms summed by themselves, so that long lines keep their digits */
    static const float positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vec total = identity(op);
    if (s->tail)
        total = vec_if_less(vec_load(positions), vec_splat((float)s->tail),
                            term(s, s->count, s->tail, centre, op), total);
    for (int64_t i = 0; i < s->count;) {
        const int64_t end = lesser(i + TERMS, s->count);
        vec even = identity(op);
        vec odd = even;
        for (; i + 4 <= end; i += 4) {
            vec terms[4];
            UNROLLED_FOR (int k = 0; k < 4; k++)
                terms[k] = term(s, i + k, s->lanes, centre, op);
            even = combine(even, combine(terms[0], terms[2], op), op);
            odd = combine(odd, combine(terms[1], terms[3], op), op);
        }
        for (; i < end; i++)
            even = combine(even, term(s, i, s->lanes, centre, op), op);
        total = combine(total, combine(even, odd, op), op);
    }
    if (along)
        UNROLLED_FOR (int width = 1; width < LANES; width *= 2)
            total = combine(vec_zip_low(total, total), vec_zip_high(total, total), op);
    return total;
}

INLINE vec per_element(const float *values, int64_t i, int64_t lanes, const bool along) {
    return along ? vec_load_upto(values + i * LANES, lanes) : vec_splat(values[i]);
}

INLINE void finish_vector(const line_job *job, const series *s, int64_t i, int64_t lanes,
                          vec centre, vec spread, const line_op op, const bool along) {
    float *out = s->out + i * s->out_step;
    vec x = vec_load_upto(op == LINE_SOFTMAX ? out : s->in + i * s->in_step, lanes);
    x = op == LINE_SOFTMAX ? x : vec_sub(x, centre);
    x = op == LINE_LOG_SOFTMAX ? vec_sub(x, spread) : vec_mul(x, spread);
    if (op == LINE_NORMALIZE)
        x = vec_fma(x, per_element(job->gain, i, lanes, along),
                    job->bias ? per_element(job->bias, i, lanes, along) : vec_splat(0));
    vec_store_upto(out, x, lanes);
}

INLINE void finish_series(const line_job *job, const series *s, vec centre, vec spread,
                          const line_op op, const bool along) {
    for (int64_t i = 0; i < s->count; i++)
        finish_vector(job, s, i, s->lanes, centre, spread, op, along);
    if (s->tail)
        finish_vector(job, s, s->count, s->tail, centre, spread, op, along);
}

/* In double precision, one number at a time. */
static __attribute__((noinline)) void normalize_line(const line_job *job, const float *in,
                                                     int64_t in_step, float *out,
                                                     int64_t out_step) {
    double sum = 0;
    for (int64_t i = 0; i < job->length; i++)
        sum += in[i * in_step];
    const double mean = job->keeps_mean ? 0 : sum / (double)job->length;
    double squares = 0;
    for (int64_t i = 0; i < job->length; i++)
        squares += (in[i * in_step] - mean) * (in[i * in_step] - mean);
    const double factor = 1 / sqrt(squares / (double)job->length + job->parameter);
    for (int64_t i = 0; i < job->length; i++)
        out[i * out_step] = (float)((in[i * in_step] - mean) * factor * job->gain[i] +
                                    (job->bias ? job->bias[i] : 0));
}

/* Whether squares have overflowed or vanished, or the mean's rounding shows beside the deviation.
 */
INLINE bool floats_fall_short(vec mean, vec variance, vec divisor) {
    const vec finite = vec_if_less(divisor, vec_splat(INFINITY), divisor, vec_splat(0));
    return vec_any_less(finite, vec_splat(0x1p-100F)) ||
           vec_any_less(vec_sqrt(variance), vec_mul(vec_abs(mean), vec_splat(0x1p-7F)));
}

INLINE void transform(const line_job *job, const series *s, const line_op op, const bool along) {
    const vec one = vec_splat(1);
    vec centre = op == LINE_NORMALIZE && job->keeps_mean
                     ? vec_splat(0)
                     : fold(s, one, op == LINE_NORMALIZE ? FOLD_SUM : FOLD_PEAK, along);
    vec spread;
    if (op == LINE_NORMALIZE) {
        const vec share = vec_splat(1 / (float)job->length);
        centre = vec_mul(centre, share);
        const vec variance = vec_mul(fold(s, centre, FOLD_SQUARES, along), share);
        spread = vec_add(variance, vec_splat(job->parameter));
        if (floats_fall_short(centre, variance, spread)) {
            for (int64_t i = 0; i < (along ? 1 : s->lanes); i++)
                normalize_line(job, s->in + i, along ? 1 : s->in_step, s->out + i,
                               along ? 1 : s->out_step);
            return;
        }
        spread = vec_div(one, vec_sqrt(spread));
    } else if (op == LINE_SOFTMAX) {
        spread = vec_div(one, fold(s, centre, FOLD_STORED_POWERS, along));
    } else {
        /* Where the peak all but makes up the sum, adding its 1 has rounded the rest away. */
        const vec sum = fold(s, centre, FOLD_POWERS, along);
        const vec near_one = vec_splat(1.01F);
        spread = vec_log(sum);
        if (vec_any_less(sum, near_one))
            spread = vec_if_less(
                sum, near_one, log1p_fraction(fold(s, centre, FOLD_LESSER_POWERS, along)), spread);
    }
    finish_series(job, s, centre, spread, op, along);
}

INLINE float first_lane(vec x) {
    float lanes[LANES];
    vec_store(lanes, x);
    return lanes[0];
}

INLINE void run_series(const line_job *job, const series *s, const line_op op, const bool along) {
    if (!line_op_reduces(op)) {
        transform(job, s, op, along);
        return;
    }
    const vec factor = vec_splat(job->parameter);
    const vec total = fold(s, factor,
                           op == LINE_SUM       ? FOLD_SUM
                           : op == LINE_LARGEST ? FOLD_MAX
                                                : FOLD_MIN,
                           along);
    const vec result = op == LINE_SUM ? vec_mul(total, factor) : total;
    if (along)
        *s->out = first_lane(result);
    else
        vec_store_upto(s->out, result, s->lanes);
}

INLINE series series_along(const line_job *job, int64_t line) {
    return (series){job->in + line * job->in_stride,
                    job->out + line * job->out_stride,
                    LANES,
                    LANES,
                    job->length / LANES,
                    LANES,
                    job->length % LANES};
}

INLINE void run_along(const line_job *shared, const line_op op) {
    const line_job job = *shared; /* a copy that stores cannot alias */
    for (int64_t i = 0; i < job.count; i++) {
        const series s = series_along(&job, i);
        run_series(&job, &s, op, true);
    }
}

INLINE void run_across(const line_job *shared, const line_op op) {
    const line_job job = *shared;
    series s = {job.in, job.out, job.in_stride, job.out_stride, job.length, LANES};
    for (int64_t i = 0; i < job.count / LANES; i++, s.in += LANES, s.out += LANES)
        run_series(&job, &s, op, false);
    s.lanes = job.count % LANES;
    if (s.lanes)
        run_series(&job, &s, op, false);
}

/* Each pass goes over several lines before the next, since a short line is one long dependency. */
static void softmax_piece(const line_job *shared, running_softmax *all) {
    enum { MOST_LINES = 8, MOST_FLOATS = 4096 };
    const line_job job = *shared;
    const int64_t together = clamped(MOST_FLOATS / greater(job.length, 1), 1, MOST_LINES);
    for (int64_t first = 0; first < job.count; first += together) {
        const int64_t count = lesser(together, job.count - first);
        running_softmax *lines = all + first;
        float peaks[MOST_LINES], powers[MOST_LINES];
        for (int64_t i = 0; i < count; i++) {
            const series s = series_along(&job, first + i);
            peaks[i] = first_lane(
                vec_max(vec_splat(lines[i].peak), fold(&s, vec_splat(0), FOLD_PEAK, true)));
        }
        for (int64_t i = 0; i < count; i++) {
            const series s = series_along(&job, first + i);
            /* While there is only -infinity, every power is to be zero. */
            const vec centre = vec_max(vec_splat(-FLT_MAX), vec_splat(peaks[i]));
            powers[i] = first_lane(fold(&s, centre, FOLD_STORED_POWERS, true));
        }
        for (int64_t i = 0; i < count; i++) {
            const series s = series_along(&job, first + i);
            const running_softmax old = lines[i];
            const float earlier = old.sum == 0 ? 0 : old.sum * expf(old.peak - peaks[i]);
            const float sum = earlier + powers[i];
            lines[i] = (running_softmax){peaks[i], sum, sum > 0 ? earlier / sum : 0};
            if (sum > 0)
                finish_series(&job, &s, vec_splat(0), vec_splat(1 / sum), LINE_SOFTMAX, true);
            else
                memset(s.out, 0, (size_t)job.length * sizeof *s.out);
        }
    }
}

typedef double doubles __attribute__((vector_size(2 * sizeof(vec))));

INLINE void add_up(const line_job *job, int64_t first, const int vectors) {
    doubles totals[GROUP] = {0};
    for (int64_t i = 0; i < job->length; i++)
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            const int64_t line = first + v * LANES;
            totals[v] +=
                __builtin_convertvector(vec_load(job->in + i * job->in_stride + line), doubles);
            vec_store(job->out + i * job->out_stride + line,
                      __builtin_convertvector(totals[v], vec));
        }
}

static void running_sums(const line_job *shared) {
    const line_job job = *shared;
    int64_t first = 0;
    for (; first + GROUP * LANES <= job.count; first += GROUP * LANES)
        add_up(&job, first, GROUP);
    for (; first < job.count; first += LANES)
        add_up(&job, first, 1);
}

/* ---- Energies ---- */

INLINE void add_energies(vec *sum, const float *const *in, const float *gain, int64_t at,
                         int64_t lanes) {
    const vec factor = vec_load_upto(gain + at, lanes);
    UNROLLED_FOR (int line = 0; line < LANES; line++) {
        const vec weighted = vec_mul(vec_load_upto(in[line] + at, lanes), factor);
        sum[line] = vec_fma(weighted, weighted, sum[line]);
    }
}

/* A vector of lines at a time. */
static void energies(const line_job *shared) {
    const line_job job = *shared;
    for (int64_t first = 0; first < job.count; first += LANES) {
        const float *in[LANES];
        vec sum[LANES];
        UNROLLED_FOR (int line = 0; line < LANES; line++) {
            in[line] = job.in + lesser(first + line, job.count - 1) * job.in_stride;
            sum[line] = vec_splat(0);
        }
        int64_t i = 0;
        for (; i + LANES <= job.length; i += LANES)
            add_energies(sum, in, job.gain, i, LANES);
        if (i < job.length)
            add_energies(sum, in, job.gain, i, (job.length - i) % LANES);
        vec_store_upto(job.out + first, lane_sums(sum), job.count - first);
    }
}

// clang-format off
#define EACH_LINE_OP(X)     \
    X(LINE_SUM)             \
    X(LINE_LARGEST)         \
    X(LINE_SMALLEST)        \
    X(LINE_SOFTMAX)         \
    X(LINE_LOG_SOFTMAX)     \
    X(LINE_NORMALIZE)
// clang-format on

#define DEFINE_LINES(op)                                                                           \
    static void along_##op(const line_job *job) {                                                  \
        run_along(job, op);                                                                        \
    }                                                                                              \
    static void across_##op(const line_job *job) {                                                 \
        run_across(job, op);                                                                       \
    }
#define FILL_LINES(op)                                                                             \
    kernels->along[op] = along_##op;                                                               \
    kernels->across[op] = across_##op;

EACH_LINE_OP(DEFINE_LINES)

void ISA(fill_reduce)(cpu_kernels *kernels) {
    EACH_LINE_OP(FILL_LINES)
    kernels->sum_rows = sum_rows;
    kernels->softmax_piece = softmax_piece;
    kernels->running_sums = running_sums;
    kernels->energies = energies;
}
