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

/* Replaces a polynomial's values, at the squares of the first `count` pairs' points, by its
 * coefficients: Newton's divided differences, multiplied out. */
INLINE void interpolate(vec *c, const int count, const int n) {
    UNROLLED_FOR (int j = 1; j < count; j++)
        UNROLLED_FOR (int i = count - 1; i >= j; i--)
            c[i] = vec_div(vec_sub(c[i], c[i - 1]),
                           vec_splat(power(pair_point(n, i), 2) - power(pair_point(n, i - j), 2)));
    UNROLLED_FOR (int j = count - 2; j >= 0; j--)
        UNROLLED_FOR (int i = j; i < count - 1; i++)
            c[i] = vec_fnma(c[i + 1], vec_splat(power(pair_point(n, j), 2)), c[i]);
}

/* The inverse of transform_weights(). A pair's difference holds the odd taps, and its sum the
 * even ones, of which the outer two are known. */
INLINE void recover_weights(const vec *u, vec *g, const int n, const int r) {
    vec odd[MOST_PAIRS];
    vec even[MOST_PAIRS];
    g[0] = u[0];
    g[r - 1] = u[n - 1];
    if (r == 1)
        return;
    UNROLLED_FOR (int pair = 0; pair < r / 2; pair++) {
        const float p = pair_point(n, pair);
        odd[pair] = vec_mul(vec_sub(u[1 + 2 * pair], u[2 + 2 * pair]), vec_splat(0.5F / p));
        const vec outer = vec_fma(g[r - 1], vec_splat(power(p, r - 1)), g[0]);
        even[pair] =
            vec_mul(vec_add(vec_sub(u[1 + 2 * pair], outer), vec_sub(u[2 + 2 * pair], outer)),
                    vec_splat(0.5F / (p * p)));
    }
    interpolate(odd, r / 2, n);
    interpolate(even, r / 2 - 1, n);
    UNROLLED_FOR (int i = 1; i < r - 1; i++)
        g[i] = i % 2 ? odd[i / 2] : even[i / 2 - 1];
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

/* A weight that is no larger than its rounding error was most likely zero, and must be so again:
 * it may meet a huge input. */
INLINE void recover_filters(const float *points, int64_t point_stride, int64_t count, float *taps,
                            int64_t tap_stride, const winograd_form f) {
    const int n_x = winograd_width(f);
    for (int64_t i = 0; i < count; i += LANES) {
        vec line[MOST];
        vec columns[MOST][MOST];
        vec filter[MOST][MOST];
        UNROLLED_FOR (int x = 0; x < n_x; x++) {
            UNROLLED_FOR (int y = 0; y < winograd_height(f); y++)
                line[y] = vec_load(points + (y * n_x + x) * point_stride + i);
            recover_weights(line, columns[x], winograd_height(f), f.r_y);
        }
        vec noise = vec_splat(0);
        UNROLLED_FOR (int y = 0; y < f.r_y; y++) {
            UNROLLED_FOR (int x = 0; x < n_x; x++)
                line[x] = columns[x][y];
            recover_weights(line, filter[y], n_x, f.r_x);
            UNROLLED_FOR (int x = 0; x < f.r_x; x++)
                noise = vec_max(noise, vec_abs(filter[y][x]));
        }
        noise = vec_mul(noise, vec_splat(f.r_y > 3 || f.r_x > 3 ? 0x1p-18F : 0x1p-20F));
        UNROLLED_FOR (int tap = 0; tap < f.r_y * f.r_x; tap++) {
            const vec weight = filter[tap / f.r_x][tap % f.r_x];
            vec_store(taps + tap * tap_stride + i,
                      vec_if_less(vec_abs(weight), noise, vec_splat(0), weight));
        }
    }
}

INLINE float sum_of(const float *terms, int64_t stride, const int count) {
    float sum = terms[0];
    UNROLLED_FOR (int i = 1; i < count; i++)
        sum += terms[i * stride];
    return sum;
}

INLINE bool tile_is_even(const float *energies, int64_t stride, int64_t height, int64_t width,
                         float contrast, const winograd_form f) {
    float columns[MOST];
    UNROLLED_FOR (int x = 0; x < winograd_width(f); x++)
        columns[x] = sum_of(energies + x, stride, winograd_height(f));
    const float total = sum_of(columns, 1, winograd_width(f));
    const float least = total / contrast;
    bool even = total < __builtin_inff();
    /* Only these pixels are in every window. */
    for (int64_t y = height - 1; y < f.r_y; y++)
        for (int64_t x = lesser(width, f.m_x) - 1; x < f.r_x; x++)
            even &= total - energies[y * stride + x] >= least;
    for (int64_t y = 0; y < height; y++, energies += stride) {
        UNROLLED_FOR (int x = 0; x < winograd_width(f); x++)
            columns[x] = sum_of(energies + x, stride, f.r_y);
        UNROLLED_FOR (int x = 0; x < f.m_x; x++)
            if (sum_of(columns + x, 1, f.r_x) < least && x < width)
                even = false;
    }
    return even;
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
    static void recover_##name(const float *points, int64_t point_stride, int64_t count,           \
                               float *taps, int64_t tap_stride) {                                  \
        recover_filters(points, point_stride, count, taps, tap_stride,                             \
                        (winograd_form){__VA_ARGS__});                                             \
    }                                                                                              \
    static bool is_even_##name(const float *energies, int64_t stride, int64_t height,              \
                               int64_t width, float contrast) {                                    \
        return tile_is_even(energies, stride, height, width, contrast,                             \
                            (winograd_form){__VA_ARGS__});                                         \
    }                                                                                              \
    static void output_##name(const winograd_output *job) {                                        \
        output_tile(job, (winograd_form){__VA_ARGS__});                                            \
    }
EACH_FORM(DEFINE_FORM)

#define FORM_ENTRY(name, ...)                                                                      \
    {{__VA_ARGS__}, input_##name, weights_##name, recover_##name, output_##name, is_even_##name},

void ISA(fill_winograd)(cpu_kernels *kernels) {
    static const winograd_kernels forms[] = {EACH_FORM(FORM_ENTRY)};
    kernels->winograd = forms;
    kernels->winograd_count = NNC_COUNT(forms);
}
