/* Cases for the float matrix products. */
#include "cases.h"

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

static double panel_sum(const workbench *w, const int64_t *sizes, int64_t row, int64_t column) {
    const int64_t panel =
        lesser(column / w->kernels->panel_width, gemm_panel_count(w->kernels, sizes[1]) - 1);
    const int64_t start = gemm_panel_start(w->kernels, sizes[1], panel);
    const int64_t width = gemm_panel_width(w->kernels, sizes[1] - start);
    double sum = w->a[column];
    for (int64_t k = 0; k < sizes[2]; k++)
        sum +=
            (double)w->a[row * sizes[2] + k] * w->b[start * sizes[2] + k * width + column - start];
    return sum;
}

static double expect_gemm(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t row = index / sizes[1];
    return row < sizes[0] ? fmin(fmax(panel_sum(w, sizes, row, index % sizes[1]), -6), 6) : NAN;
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

/* Three taps of a third of the depth, listed backwards, and an addend. */
static double run_indirect_gemm(const workbench *w, const int64_t *sizes) {
    const int64_t rows = sizes[0], depth = sizes[2] / 3;
    const float **indirection = (const float **)w->scratch;
    for (int64_t i = 0; i < 3 * rows; i++)
        indirection[i] = w->a + (rows - 1 - i % rows) * sizes[2] + i / rows * depth;
    w->kernels->gemm(&(gemm_job){rows, sizes[1], 3, depth, .indirection = indirection, .b = w->b,
                                 .bias = w->a, .addend = w->positive, .addend_stride = sizes[1],
                                 .c = w->out, .c_stride = sizes[1], .min = -INFINITY,
                                 .max = INFINITY});
    return 2.0 * (double)(rows * sizes[1] * sizes[2]);
}

static double expect_indirect_gemm(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t row = sizes[0] - 1 - index / sizes[1];
    return row >= 0 ? panel_sum(w, sizes, row, index % sizes[1]) + w->positive[index] : NAN;
}

/* The scratch holds b as 16-bit floats, the same as floats, the float kernel's results, and room.
 */
enum { QUARTER = ARRAY_FLOATS / 4 };

static gemm_job narrow_job(const workbench *w, const int64_t *sizes, const float *b, float *c) {
    return (gemm_job){sizes[0],
                      sizes[1],
                      1,
                      sizes[2],
                      w->a,
                      sizes[2],
                      .b = b,
                      .bias = w->a,
                      .addend = w->positive,
                      .addend_stride = sizes[1],
                      .c = c,
                      .c_stride = sizes[1],
                      .min = -6,
                      .max = 6,
                      .room = w->scratch + 3 * QUARTER};
}

static void narrow_weights(const workbench *w, const int64_t *sizes) {
    const bool half = w->op == NARROW_HALF;
    float *widened = w->scratch + QUARTER;
    for (int64_t i = 0; i < QUARTER; i++) {
        const float weight = w->b[i] * (i % 7 ? 1 : 1e-5F); /* a subnormal half */
        const uint16_t bits = half ? nnc_float_to_half(weight) : nnc_float_to_bfloat(weight);
        ((uint16_t *)w->scratch)[i] = bits;
        widened[i] = half ? nnc_half_to_float(bits) : nnc_bfloat_to_float(bits);
    }
    const gemm_job job = narrow_job(w, sizes, widened, w->scratch + 2 * QUARTER);
    w->kernels->gemm(&job);
}

static double run_narrow_gemm(const workbench *w, const int64_t *sizes) {
    const gemm_job job = narrow_job(w, sizes, w->scratch, w->out);
    w->kernels->narrow_gemm[w->op](&job);
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double expect_narrow_gemm(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] * sizes[1] ? w->scratch[2 * QUARTER + index] : NAN;
}

/* sizes: rows, columns, depth; and bits for a b whose rows are contiguous, and for adding. */
enum { ACROSS = 1, ADDS = 2 };

static double run_weigh(const workbench *w, const int64_t *sizes) {
    if (sizes[3] & ADDS)
        memcpy(w->out, w->positive, (size_t)(sizes[0] * sizes[1]) * sizeof(float));
    (sizes[3] & ACROSS ? w->kernels->weigh_across : w->kernels->weigh_along)(&(weigh_job){
        sizes[0], sizes[1], sizes[2], w->a, sizes[2], w->b, sizes[sizes[3] & ACROSS ? 1 : 2],
        w->out, sizes[1], 0.5F, sizes[3] & ADDS, (const char *)w->b});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double expect_weigh(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t row = index / sizes[1], column = index % sizes[1];
    double sum = 0;
    for (int64_t k = 0; k < sizes[2]; k++)
        sum += (double)w->a[row * sizes[2] + k] *
               w->b[sizes[3] & ACROSS ? k * sizes[1] + column : column * sizes[2] + k];
    return row < sizes[0] ? sum / 2 + (sizes[3] & ADDS ? w->positive[index] : 0) : NAN;
}

#define WEIGH(text, rows, columns, depth, adds)                                                    \
    CASE(weigh, "along, " text, weigh_along, {rows, columns, depth, adds}, .tolerance = 1e-5),     \
        CASE(weigh, "across, " text, weigh_across, {rows, columns, depth, (adds) | ACROSS},        \
             .tolerance = 1e-5)

#define NARROW(text, ...)                                                                          \
    CASE(narrow_gemm, text, narrow_gemm, {__VA_ARGS__}, NARROW_COUNT, narrow_weights)

const kernel_case product_cases[] = {
    CASE(gemm, "96x128, depth 256", gemm, {96, 128, 256}, .tolerance = 1e-4),
    CASE(gemm, "49x64, depth 1024", gemm, {49, 64, 1024}, .tolerance = 1e-4),
    CASE(gemm, "56x96, depth 16", gemm, {56, 96, 16}, .tolerance = 1e-4),
    CASE(gemm, "56x144, depth 24", gemm, {56, 144, 24}, .tolerance = 1e-4),
    CASE(gemm, "56x24, depth 144", gemm, {56, 24, 144}, .tolerance = 1e-4),
    CASE(gemm, "112x32, depth 27", gemm, {112, 32, 27}, .tolerance = 1e-4),
    CASE(gemm, "16x16, depth 64", gemm, {16, 16, 64}, .tolerance = 1e-4),
    CASE(gemm, "4x16, depth 64", gemm, {4, 16, 64}, .tolerance = 1e-4),
    CASE(gemm, "56x58, depth 58", gemm, {56, 58, 58}, .tolerance = 1e-4),
    CASE(gemm, "1x256, depth 256", gemm, {1, 256, 256}, .tolerance = 1e-4),
    CASE(indirect_gemm, "47x70, depth 99", gemm, {47, 70, 99}, .tolerance = 1e-4),
    CASE(dots, "61x1, depth 96", dots, {61, 1, 96}, .tolerance = 1e-4),
    CASE(dots, "61x2, depth 99", dots, {61, 2, 99}, .tolerance = 1e-4),
    CASE(dots, "61x3, depth 5", dots, {61, 3, 5}, .tolerance = 1e-4),
    CASE(dots, "3x4, depth 40", dots, {3, 4, 40}, .tolerance = 1e-4),
    WEIGH("1x251, depth 67", 1, 251, 67, ADDS),
    WEIGH("2x59, depth 5", 2, 59, 5, 0),
    WEIGH("3x64, depth 64", 3, 64, 64, 0),
    WEIGH("4x123, depth 67", 4, 123, 67, ADDS),
    NARROW("1x256, depth 256", 1, 256, 256),
    NARROW("2x37, depth 99", 2, 37, 99),
    NARROW("3x67, depth 6", 3, 67, 6),
    NARROW("4x123, depth 99", 4, 123, 99),
    NARROW("5x85, depth 99", 5, 85, 99),
    NARROW("13x77, depth 99", 13, 77, 99),
    NARROW("96x128, depth 256", 96, 128, 256),
    {0},
};
