/* Winograd's transforms, derived from their evaluation points: 0, pairs +p and -p, and infinity, in
 * that order. With Q(x) the product of (x^2 - p^2) over the pairs, the inputs are combined by the
 * coefficients of x Q(x) / (x - point), and the weights are evaluated at the point. The divisors
 * of Lagrange's formula go to the output transform, which keeps the weights' cheap enough to be
 * done during a run. An axis with one point is left as it is. */
#include "cpu/kernels/simd.h"

enum { MOST = WINOGRAD_LONGEST_SIDE, MOST_PAIRS = MOST / 2 - 1 };

INLINE int pair_count(const int n) {
    return n / 2 - 1;
}

/* For six points, these lose a quarter as much precision as the usual 1 and 2. */
INLINE float pair_point(const int n, const int pair) {
    if (n == 6)
        return pair == 0 ? 0.625F : 1.5F;
    return pair == 0 ? 1 : pair == 1 ? 2 : 0.5F;
}

INLINE float power(const float x, const int exponent) {
    float product = 1;
    UNROLLED_FOR (int i = 0; i < MOST; i++)
        product *= i < exponent ? x : 1;
    return product;
}

/* Q, without the pair `skipped`, at a value of x^2. */
INLINE float q_at(const int n, const int skipped, const float square) {
    float product = 1;
    UNROLLED_FOR (int pair = 0; pair < pair_count(n); pair++)
        product *= pair == skipped ? 1 : square - power(pair_point(n, pair), 2);
    return product;
}

/* d[0], d[2], ... weighted by the coefficients of Q without the pair `skipped`. */
INLINE vec weigh_by_q(const vec *d, const int n, const int skipped) {
    float c[MOST_PAIRS + 1] = {1, 0, 0, 0}; /* highest power first */
    const int degree = pair_count(n) - (skipped >= 0);
    UNROLLED_FOR (int pair = 0; pair < pair_count(n); pair++)
        UNROLLED_FOR (int i = MOST_PAIRS; i > 0; i--)
            c[i] -= pair == skipped ? 0 : c[i - 1] * power(pair_point(n, pair), 2);
    vec sum = d[2 * degree];
    UNROLLED_FOR (int i = 1; i <= degree; i++)
        sum = vec_fma(d[2 * (degree - i)], vec_splat(c[i]), sum);
    return sum;
}

INLINE void transform_inputs(const vec *d, vec *out, const int n) {
    out[0] = n == 1 ? d[0] : weigh_by_q(d, n, -1);
    out[n - 1] = n == 1 ? d[0] : weigh_by_q(d + 1, n, -1);
    UNROLLED_FOR (int pair = 0; pair < pair_count(n); pair++) {
        const vec even = weigh_by_q(d + 2, n, pair);
        const vec odd = weigh_by_q(d + 1, n, pair);
        out[1 + 2 * pair] = vec_fma(odd, vec_splat(pair_point(n, pair)), even);
        out[2 + 2 * pair] = vec_fnma(odd, vec_splat(pair_point(n, pair)), even);
    }
}

/* g[0] + g[2] x^2 + ..., over `count` taps. */
INLINE vec every_other_at(const vec *g, const int count, const float x) {
    vec sum = g[0];
    UNROLLED_FOR (int i = 2; i < count; i += 2)
        sum = vec_fma(g[i], vec_splat(power(x, i)), sum);
    return sum;
}

INLINE void transform_weights(const vec *g, vec *out, const int n, const int r) {
    out[0] = g[0];
    out[n - 1] = g[r - 1];
    UNROLLED_FOR (int pair = 0; pair < pair_count(n); pair++) {
        const float p = pair_point(n, pair);
        const vec even = every_other_at(g, r, p);
        const vec odd = every_other_at(g + 1, r - 1, p);
        out[1 + 2 * pair] = vec_fma(odd, vec_splat(p), even);
        out[2 + 2 * pair] = vec_fnma(odd, vec_splat(p), even);
    }
}

INLINE void transform_outputs(const vec *products, vec *out, const int n, const int m) {
    if (n == 1) {
        out[0] = products[0];
        return;
    }
    UNROLLED_FOR (int pair = 0; pair < pair_count(n); pair++) {
        const float p = pair_point(n, pair);
        const float divisor = 2 * p * p * q_at(n, pair, p * p);
        const vec sum = vec_add(products[1 + 2 * pair], products[2 + 2 * pair]);
        const vec difference = vec_sub(products[1 + 2 * pair], products[2 + 2 * pair]);
        UNROLLED_FOR (int i = 0; i < m; i++) {
            const vec term = i % 2 ? difference : sum;
            const vec factor = vec_splat(power(p, i) / divisor);
            if (pair > 0)
                out[i] = vec_fma(term, factor, out[i]);
            else
                out[i] =
                    i == m - 1 ? vec_fma(term, factor, products[n - 1]) : vec_mul(term, factor);
        }
    }
    out[0] = vec_fma(products[0], vec_splat(1 / q_at(n, -1, 0)), out[0]);
}

INLINE void input_vector(const float *const *pixels, int64_t channel, int64_t lanes, float *points,
                         int64_t point_stride, const int n_y, const int n_x) {
    vec columns[MOST][MOST];
    vec line[MOST];
    vec result[MOST];
    UNROLLED_FOR (int x = 0; x < n_x; x++) {
        UNROLLED_FOR (int y = 0; y < n_y; y++)
            line[y] = vec_keep(vec_load_upto(pixels[y * n_x + x] + channel, lanes));
        transform_inputs(line, columns[x], n_y);
    }
    points += channel;
    UNROLLED_FOR (int y = 0; y < n_y; y++) {
        UNROLLED_FOR (int x = 0; x < n_x; x++)
            line[x] = columns[x][y];
        transform_inputs(line, result, n_x);
        UNROLLED_FOR (int x = 0; x < n_x; x++)
            vec_store(points + x * point_stride, result[x]);
        points += n_x * point_stride;
    }
}

INLINE void input_tile(const float *const *pixels, int64_t channels, float *points,
                       int64_t point_stride, const winograd_form f) {
    const int n_y = winograd_height(f);
    const int n_x = winograd_width(f);
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES)
        input_vector(pixels, channel, LANES, points, point_stride, n_y, n_x);
    if (channel < channels)
        input_vector(pixels, channel, (channels - channel) % LANES, points, point_stride, n_y, n_x);
}

INLINE void weights_row(const float *taps, int64_t tap_stride, int64_t count, float *points,
                        int64_t point_stride, const int row, const winograd_form f) {
    for (int64_t i = 0; i < count; i += LANES) {
        vec line[MOST];
        vec across[MOST];
        vec result[MOST];
        UNROLLED_FOR (int x = 0; x < f.r_x; x++) {
            UNROLLED_FOR (int y = 0; y < f.r_y; y++)
                line[y] = vec_load(taps + (y * f.r_x + x) * tap_stride + i);
            transform_weights(line, result, winograd_height(f), f.r_y);
            across[x] = result[row];
        }
        transform_weights(across, result, winograd_width(f), f.r_x);
        UNROLLED_FOR (int x = 0; x < winograd_width(f); x++)
            vec_store(points + x * point_stride + i, result[x]);
    }
}

INLINE void output_vector(const winograd_output *job, int64_t channel, int64_t lanes,
                          int64_t height, int64_t width, const winograd_form f) {
    const int n_y = winograd_height(f);
    const int n_x = winograd_width(f);
    vec rows[MOST][MOST];
    vec line[MOST];
    vec result[MOST][MOST];
    const float *points = job->points + channel;
    UNROLLED_FOR (int y = 0; y < n_y; y++, points += n_x * job->point_stride) {
        UNROLLED_FOR (int x = 0; x < n_x; x++)
            line[x] = vec_keep(vec_load(points + x * job->point_stride));
        transform_outputs(line, rows[y], n_x, f.m_x);
    }
    const vec bias = vec_load(job->bias + channel);
    UNROLLED_FOR (int x = 0; x < f.m_x; x++) {
        UNROLLED_FOR (int y = 0; y < n_y; y++)
            line[y] = rows[y][x];
        transform_outputs(line, result[x], n_y, f.m_y);
        UNROLLED_FOR (int y = 0; y < f.m_y; y++) {
            if (y >= height || x >= width)
                continue;
            vec value = vec_add(result[x][y], bias);
            if (job->addend_rows)
                value =
                    vec_add(value, vec_load_upto(job->addend_rows[y] +
                                                     (job->x + x) * job->addend_stride + channel,
                                                 lanes));
            vec_store_upto(job->rows[y] + (job->x + x) * job->stride + channel,
                           vec_clamp(value, vec_splat(job->min), vec_splat(job->max)), lanes);
        }
    }
}

INLINE void output_tile(const winograd_output *shared, const winograd_form f) {
    const winograd_output job = *shared; /* a copy that stores cannot alias */
    int64_t channel = 0;
    if (job.height == f.m_y && job.width == f.m_x)
        for (; channel + LANES <= job.channels; channel += LANES)
            output_vector(&job, channel, LANES, f.m_y, f.m_x, f);
    for (; channel < job.channels; channel += LANES)
        output_vector(&job, channel, job.channels - channel, job.height, job.width, f);
}

/* A name, then F(m, r) down and F(m, r) across. F(1, 1) leaves an axis as it is. */
// clang-format off
#define EACH_FORM(X)                \
    X(large_3x3, 4, 3,  4, 3)       \
    X(small_3x3, 2, 3,  2, 3)       \
    X(small_5x5, 2, 5,  2, 5)       \
    X(across_3,  1, 1,  4, 3)       \
    X(down_3,    4, 3,  1, 1)       \
    X(across_5,  1, 1,  4, 5)       \
    X(across_7,  1, 1,  2, 7)       \
    X(down_7,    2, 7,  1, 1)       \
    X(down_5,    4, 5,  1, 1)
// clang-format on

#define DEFINE_FORM(name, ...)                                                                     \
    static void input_##name(const float *const *pixels, int64_t channels, float *points,          \
                             int64_t point_stride) {                                               \
        input_tile(pixels, channels, points, point_stride, (winograd_form){__VA_ARGS__});          \
    }                                                                                              \
    static void weights_##name(const float *taps, int64_t tap_stride, int64_t count, int row,      \
                               float *points, int64_t point_stride) {                              \
        const winograd_form form = {__VA_ARGS__};                                                  \
        UNROLLED_FOR (int y = 0; y < winograd_height(form); y++)                                   \
            if (row == y)                                                                          \
                weights_row(taps, tap_stride, count, points, point_stride, y, form);               \
    }                                                                                              \
    static void output_##name(const winograd_output *job) {                                        \
        output_tile(job, (winograd_form){__VA_ARGS__});                                            \
    }
EACH_FORM(DEFINE_FORM)

#define FORM_ENTRY(name, ...) {{__VA_ARGS__}, input_##name, weights_##name, output_##name},

void ISA(fill_winograd)(cpu_kernels *kernels) {
    static const winograd_kernels forms[] = {EACH_FORM(FORM_ENTRY)};
    kernels->winograd = forms;
    kernels->winograd_count = NNC_COUNT(forms);
}
