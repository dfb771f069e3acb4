/* The calls that are checked and timed, and what each must give. */
#include "cases.h"

#include <math.h>

/* sizes: rows, columns, depth. */
static double run_product(const workbench *w, const int64_t *sizes,
                          void (*multiply)(const gemm_job *job)) {
    multiply(&(gemm_job){sizes[0], sizes[1], 1, sizes[2], w->a, sizes[2], .b = w->b, .bias = w->a,
                         .c = w->out, .c_stride = sizes[1], .min = -6, .max = 6});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double run_gemm(const workbench *w, const int64_t *sizes) {
    return run_product(w, sizes, w->kernels->gemm);
}

static double expect_gemm(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t row = index / sizes[1];
    const int64_t column = index % sizes[1];
    const int64_t panel =
        lesser(column / w->kernels->panel_width, gemm_panel_count(w->kernels, sizes[1]) - 1);
    const int64_t start = gemm_panel_start(w->kernels, sizes[1], panel);
    const int64_t width = gemm_panel_width(w->kernels, sizes[1] - start);
    double sum = w->a[column];
    for (int64_t k = 0; k < sizes[2]; k++)
        sum +=
            (double)w->a[row * sizes[2] + k] * w->b[start * sizes[2] + k * width + column - start];
    return row < sizes[0] ? fmin(fmax(sum, -6), 6) : NAN;
}

static double run_dots(const workbench *w, const int64_t *sizes) {
    return run_product(w, sizes, w->kernels->dots);
}

static double expect_dots(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t lanes = w->kernels->lanes;
    const int64_t row = index / sizes[1];
    const int64_t column = index % sizes[1];
    double sum = w->a[column];
    for (int64_t k = 0; k < sizes[2]; k++)
        sum += (double)w->a[row * sizes[2] + k] *
               w->b[(k / lanes * sizes[1] + column) * lanes + k % lanes];
    return row < sizes[0] ? fmin(fmax(sum, -6), 6) : NAN;
}

/* sizes: output width, channels, kernel, stride. */
static double run_window(const workbench *w, const int64_t *sizes, window_op op) {
    const float *rows[WINDOW_MOST_ROWS];
    const int64_t width = sizes[0] * sizes[3];
    for (int64_t y = 0; y < sizes[2]; y++)
        rows[y] = w->a + y * width * sizes[1];
    w->kernels->window[op](&(window_job){
        sizes[1], sizes[0], width, sizes[2], sizes[2], sizes[3], 1, sizes[2] / 2, rows, sizes[1],
        w->b, sizes[2] * sizes[2] * w->kernels->lanes, w->b, w->out, sizes[1], -6, 6});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2] * sizes[2]);
}

static double expect_window(const workbench *w, const int64_t *sizes, int64_t index, window_op op) {
    const int64_t lanes = w->kernels->lanes;
    const int64_t channel = index % sizes[1];
    const int64_t width = sizes[0] * sizes[3];
    const int64_t taps = sizes[2] * sizes[2];
    const int64_t vector = channel < sizes[1] - lanes ? channel / lanes : (sizes[1] - 1) / lanes;
    const int64_t start = window_vector_start(vector * lanes, sizes[1], lanes);
    double result = op == WINDOW_MAX ? -INFINITY : w->b[channel];
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t x = index / sizes[1] * sizes[3] - sizes[2] / 2 + tap % sizes[2];
        if (x < 0 || x >= width)
            continue;
        const double in = w->a[(tap / sizes[2] * width + x) * sizes[1] + channel];
        const double weight = w->b[(vector * taps + tap) * lanes + channel - start];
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

/* sizes: elements, function. */
static double run_unary(const workbench *w, const int64_t *sizes) {
    const activation then = {.op = (unary_op)sizes[1], .alpha = 1};
    w->kernels->unary[then.op](&(map_job){1, sizes[0], w->out, 0, {{w->a, 0, 1}}, &then});
    return (double)sizes[0];
}

static double expect_unary(const workbench *w, const int64_t *sizes, int64_t index) {
    const double x = w->a[index];
    const double values[UNARY_COUNT] = {[UNARY_HARD_SWISH] = x * (x / 6 + 0.5),
                                        [UNARY_SWISH] = x / (1 + exp(-x)),
                                        [UNARY_TANH] = tanh(x),
                                        [UNARY_GELU] = x * erfc(-x / sqrt(2)) / 2,
                                        [UNARY_EXP] = exp(x)};
    return index < sizes[0] ? values[sizes[1]] : NAN;
}

/* sizes: rows, columns. */
static double run_transpose(const workbench *w, const int64_t *sizes) {
    w->kernels->transpose(w->a, sizes[1], sizes[0], sizes[1], w->out, sizes[0]);
    return (double)(sizes[0] * sizes[1]);
}

static double expect_transpose(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] * sizes[1] ? w->a[index % sizes[0] * sizes[1] + index / sizes[0]] : NAN;
}

// clang-format off
#define CASE(kind, text, ...) {#kind " " text, run_##kind, expect_##kind, {__VA_ARGS__}}
// clang-format on

const kernel_case kernel_cases[] = {
    CASE(gemm, "96x128, depth 256", 96, 128, 256),
    CASE(gemm, "49x64, depth 1024", 49, 64, 1024),
    CASE(gemm, "56x96, depth 16", 56, 96, 16),
    CASE(gemm, "56x144, depth 24", 56, 144, 24),
    CASE(gemm, "56x24, depth 144", 56, 24, 144),
    CASE(gemm, "112x32, depth 27", 112, 32, 27),
    CASE(gemm, "16x16, depth 64", 16, 16, 64),
    CASE(gemm, "4x16, depth 64", 4, 16, 64),
    CASE(gemm, "56x58, depth 58", 56, 58, 58),
    CASE(gemm, "1x256, depth 256", 1, 256, 256),
    CASE(dots, "61x1, depth 96", 61, 1, 96),
    CASE(dots, "61x2, depth 99", 61, 2, 99),
    CASE(depthwise, "3x3, 112x32", 112, 32, 3, 1),
    CASE(depthwise, "3x3, 56x144", 56, 144, 3, 1),
    CASE(depthwise, "3x3, 14x384", 14, 384, 3, 1),
    CASE(depthwise, "3x3, 28x58", 28, 58, 3, 1),
    CASE(depthwise, "3x3 stride 2, 56x96", 56, 96, 3, 2),
    CASE(depthwise, "5x5, 14x672", 14, 672, 5, 1),
    CASE(depthwise, "5x5, 7x960", 7, 960, 5, 1),
    CASE(depthwise, "5x5 stride 2, 28x72", 28, 72, 5, 2),
    CASE(depthwise, "7x7, 28x192", 28, 192, 7, 1),
    CASE(max_pool, "3x3 stride 2, 56x64", 56, 64, 3, 2),
    CASE(winograd, "F(4,3)", 0, 48),
    CASE(winograd, "F(2,3)", 1, 48),
    CASE(winograd, "F(2,5)", 2, 48),
    CASE(winograd, "F(2,7) across", 6, 48),
    CASE(unary, "hard swish", 2051, UNARY_HARD_SWISH),
    CASE(unary, "swish", 2051, UNARY_SWISH),
    CASE(unary, "tanh", 2051, UNARY_TANH),
    CASE(unary, "gelu", 2051, UNARY_GELU),
    CASE(unary, "exp", 2051, UNARY_EXP),
    CASE(transpose, "61x67", 61, 67),
    CASE(transpose, "3x224", 3, 224),
};
_Static_assert(NNC_COUNT(kernel_cases) <= MOST_CASES, "raise MOST_CASES");
const size_t kernel_case_count = NNC_COUNT(kernel_cases);
