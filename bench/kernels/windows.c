/* Cases for depthwise convolution, pooling, resizing and Winograd's transforms. */
#include "cases.h"

/* sizes: output width, channels, kernel, stride. */
static double run_window(const workbench *w, const int64_t *sizes, window_op op) {
    const float *rows[WINDOW_MOST_ROWS];
    const int64_t width = sizes[0] * sizes[3];
    for (int64_t y = 0; y < sizes[2]; y++)
        rows[y] = w->a + y * width * sizes[1];
    w->kernels->window[op](
        &(window_job){sizes[1], sizes[0], width, sizes[2], sizes[2], sizes[3], 1, sizes[2] / 2,
                      rows, sizes[1], w->b, sizes[2] * sizes[2] * w->kernels->lanes,
                      op == WINDOW_WEIGHTED ? w->b : NULL, w->out, sizes[1], -6, 6});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2] * sizes[2]);
}

static double expect_window(const workbench *w, const int64_t *sizes, int64_t index, window_op op) {
    const int64_t lanes = w->kernels->lanes;
    const int64_t channel = index % sizes[1];
    const int64_t width = sizes[0] * sizes[3];
    const int64_t taps = sizes[2] * sizes[2];
    const int64_t vector = channel < sizes[1] - lanes ? channel / lanes : (sizes[1] - 1) / lanes;
    const int64_t start = block_start(vector * lanes, sizes[1], lanes);
    double result = op == WINDOW_MAX ? -INFINITY : op == WINDOW_SUM ? 0 : w->b[channel];
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t x = index / sizes[1] * sizes[3] - sizes[2] / 2 + tap % sizes[2];
        if (x < 0 || x >= width)
            continue;
        const double in = w->a[(tap / sizes[2] * width + x) * sizes[1] + channel];
        const double weight =
            op == WINDOW_SUM ? 1 : w->b[(vector * taps + tap) * lanes + channel - start];
        result = op == WINDOW_MAX ? fmax(result, in) : result + in * weight;
    }
    return index < sizes[0] * sizes[1] ? fmin(fmax(result, -6), 6) : NAN;
}

static double run_depthwise(const workbench *w, const int64_t *sizes) {
    return run_window(w, sizes, WINDOW_WEIGHTED);
}

static double expect_depthwise(const workbench *w, const int64_t *sizes, int64_t index) {
    return expect_window(w, sizes, index, WINDOW_WEIGHTED);
}

static double run_sum_pool(const workbench *w, const int64_t *sizes) {
    return run_window(w, sizes, WINDOW_SUM);
}

static double expect_sum_pool(const workbench *w, const int64_t *sizes, int64_t index) {
    return expect_window(w, sizes, index, WINDOW_SUM);
}

static double run_max_pool(const workbench *w, const int64_t *sizes) {
    return run_window(w, sizes, WINDOW_MAX);
}

static double expect_max_pool(const workbench *w, const int64_t *sizes, int64_t index) {
    return expect_window(w, sizes, index, WINDOW_MAX);
}

/* All three transforms of one tile of a depthwise layer. sizes: form, channels. */
static double run_winograd(const workbench *w, const int64_t *sizes) {
    const winograd_kernels *transform = &w->kernels->winograd[sizes[0]];
    const winograd_form f = transform->form;
    const int64_t channels = sizes[1];
    const int n_x = winograd_width(f);
    const int points = winograd_height(f) * n_x;
    const float *pixels[WINOGRAD_MOST_POINTS];
    float *rows[WINOGRAD_MOST_POINTS];
    for (int i = 0; i < points; i++) {
        pixels[i] = w->a + i * channels;
        rows[i] = w->out + i * f.m_x * channels;
    }
    float *weights = w->scratch + points * channels;
    transform->input(pixels, channels, w->scratch, channels);
    for (int row = 0; row < points / n_x; row++)
        transform->weights(w->b, channels, channels, row, weights + row * n_x * channels, channels);
    const activation none = NO_ACTIVATION;
    w->kernels->binary[BINARY_MUL](&(map_job){
        1, points * channels, w->scratch, 0, {{w->scratch, 0, 1}, {weights, 0, 1}}, &none});
    transform->output(&(winograd_output){channels, w->scratch, channels, w->b, 0, f.m_y, f.m_x,
                                         rows, channels, .min = none.min, .max = none.max});
    return (double)(points * channels);
}

static double expect_winograd(const workbench *w, const int64_t *sizes, int64_t index) {
    const winograd_form f = w->kernels->winograd[sizes[0]].form;
    const int64_t channel = index % sizes[1];
    const int64_t y = index / sizes[1] / f.m_x;
    const int64_t x = index / sizes[1] % f.m_x;
    double sum = w->b[channel];
    for (int tap = 0; tap < f.r_y * f.r_x; tap++) {
        const int64_t pixel = (y + tap / f.r_x) * winograd_width(f) + x + tap % f.r_x;
        sum += (double)w->a[pixel * sizes[1] + channel] * w->b[tap * sizes[1] + channel];
    }
    return y < f.m_y ? sum : NAN;
}

/* A filter's weights, transformed and then recovered. */
static double run_recover(const workbench *w, const int64_t *sizes) {
    const winograd_kernels *transform = &w->kernels->winograd[sizes[0]];
    const int64_t channels = sizes[1], row_floats = winograd_width(transform->form) * channels;
    for (int row = 0; row < winograd_height(transform->form); row++)
        transform->weights(w->b, channels, channels, row, w->scratch + row * row_floats, channels);
    transform->recover(w->scratch, channels, channels, w->out, channels);
    return (double)(winograd_height(transform->form) * row_floats);
}

static double expect_recover(const workbench *w, const int64_t *sizes, int64_t index) {
    const winograd_form f = w->kernels->winograd[sizes[0]].form;
    return index < f.r_y * f.r_x * sizes[1] ? w->b[index] : NAN;
}

/* Tiles of energies with one hot pixel, at each place in turn, and then one with none. */
static double run_is_even(const workbench *w, const int64_t *sizes) {
    const winograd_kernels *transform = &w->kernels->winograd[sizes[0]];
    const winograd_form f = transform->form;
    const int points = winograd_height(f) * winograd_width(f);
    for (int hot = 0; hot <= points; hot++) {
        memcpy(w->scratch, w->positive, (size_t)points * sizeof(float));
        w->scratch[hot] = 1e6F;
        w->out[hot] = transform->is_even(w->scratch, winograd_width(f), f.m_y, f.m_x, 100);
    }
    return points * (points + 1);
}

static double expect_is_even(const workbench *w, const int64_t *sizes, int64_t index) {
    const winograd_form f = w->kernels->winograd[sizes[0]].form;
    const int points = winograd_height(f) * winograd_width(f);
    return index <= points ? (double)(index == points) : NAN;
}

/* Fails unless the list below has every form. */
static double run_forms(const workbench *w, const int64_t *sizes) {
    (void)sizes;
    _Static_assert(sizeof(winograd_kernels) == sizeof(winograd_form) + 5 * sizeof(void (*)(void)),
                   "a new kernel needs a case");
    w->out[0] = (float)w->kernels->winograd_count;
    return 1;
}

static double expect_forms(const workbench *w, const int64_t *sizes, int64_t index) {
    (void)w;
    return index == 0 ? (double)sizes[0] : NAN;
}

static int64_t source_cell(int64_t cell, int64_t tap) {
    return cell / 2 + tap;
}

/* sizes: output width, channels, rows, taps. */
static void list_taps(const workbench *w, const int64_t *sizes) {
    for (int64_t i = 0; i < sizes[0] * sizes[3]; i++)
        ((int64_t *)w->scratch)[i] = source_cell(i / sizes[3], i % sizes[3]);
}

static double run_resample(const workbench *w, const int64_t *sizes) {
    const float *rows[RESAMPLE_MOST_TAPS];
    for (int64_t y = 0; y < sizes[2]; y++)
        rows[y] = w->a + y * sizes[0] * sizes[1];
    w->kernels->resample(&(resample_job){sizes[1],
                                         sizes[0],
                                         sizes[2],
                                         rows,
                                         w->positive,
                                         {sizes[3], (const int64_t *)w->scratch, w->b},
                                         sizes[1],
                                         w->out,
                                         sizes[1]});
    return (double)(sizes[0] * sizes[1]);
}

static double expect_resample(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t x = index / sizes[1], count = sizes[2] * sizes[3];
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t y = i / sizes[3], tap = i % sizes[3];
        sum += (count > 1 ? (double)w->positive[y] * w->b[x * sizes[3] + tap] : 1) *
               w->a[(y * sizes[0] + source_cell(x, tap)) * sizes[1] + index % sizes[1]];
    }
    return x < sizes[0] ? sum : NAN;
}

#define FORM(text, index)                                                                          \
    CASE(winograd, text, winograd, {index, 48}, .tolerance = 1e-4),                                \
        CASE(recover, text, winograd, {index, 48}, .tolerance = 1e-5),                             \
        CASE(is_even, text, winograd, {index})

const kernel_case window_cases[] = {
    CASE(depthwise, "3x3, 112x32", window[WINDOW_WEIGHTED], {112, 32, 3, 1}, .tolerance = 1e-5),
    CASE(depthwise, "3x3, 56x144", window[WINDOW_WEIGHTED], {56, 144, 3, 1}, .tolerance = 1e-5),
    CASE(depthwise, "3x3, 14x384", window[WINDOW_WEIGHTED], {14, 384, 3, 1}, .tolerance = 1e-5),
    CASE(depthwise, "3x3, 28x58", window[WINDOW_WEIGHTED], {28, 58, 3, 1}, .tolerance = 1e-5),
    CASE(depthwise, "3x3 stride 2, 56x96", window[WINDOW_WEIGHTED], {56, 96, 3, 2},
         .tolerance = 1e-5),
    CASE(depthwise, "5x5, 14x672", window[WINDOW_WEIGHTED], {14, 672, 5, 1}, .tolerance = 1e-5),
    CASE(depthwise, "5x5, 7x960", window[WINDOW_WEIGHTED], {7, 960, 5, 1}, .tolerance = 1e-5),
    CASE(depthwise, "5x5 stride 2, 28x72", window[WINDOW_WEIGHTED], {28, 72, 5, 2},
         .tolerance = 1e-5),
    CASE(depthwise, "7x7, 28x192", window[WINDOW_WEIGHTED], {28, 192, 7, 1}, .tolerance = 1e-5),
    CASE(max_pool, "3x3 stride 2, 56x64", window[WINDOW_MAX], {56, 64, 3, 2}),
    CASE(sum_pool, "3x3, 28x58", window[WINDOW_SUM], {28, 58, 3, 1}, .tolerance = 1e-5),
    CASE(resample, "nearest, 56x35", resample, {56, 35, 1, 1}, .prepare = list_taps),
    CASE(resample, "linear, 56x35", resample, {56, 35, 2, 2}, 0, list_taps, 1e-5),
    CASE(resample, "cubic, 56x3", resample, {56, 3, 4, 4}, 0, list_taps, 1e-5),
    FORM("F(4x4, 3x3)", 0),
    FORM("F(2x2, 3x3)", 1),
    FORM("F(2x2, 5x5)", 2),
    FORM("F(1x4, 1x3)", 3),
    FORM("F(4x1, 3x1)", 4),
    FORM("F(1x4, 1x5)", 5),
    FORM("F(1x2, 1x7)", 6),
    FORM("F(2x1, 7x1)", 7),
    FORM("F(4x1, 5x1)", 8),
    CASE(forms, "of Winograd", winograd, {9}),
    {0},
};
