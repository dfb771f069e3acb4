/* Cases for the 8-bit product and its staging. */
#include "cases.h"

/* sizes: pixels, channels, and the strides between pixels and between channels. */
static double run_stage(const workbench *w, const int64_t *sizes) {
    const product_kernels *k = &w->kernels->int8.product;
    k->stage(&(stage_job){(uint8_t *)w->scratch, w->bytes, sizes[0], sizes[1], sizes[2], sizes[3],
                          SIGN_BIT});
    /* Staging may write beyond its end. */
    memcpy(w->out, w->scratch, (size_t)(sizes[0] * sizes[1] * (k->widens ? 2 : 1)));
    return (double)(sizes[0] * sizes[1]);
}

static double expect_stage(const workbench *w, const int64_t *sizes, int64_t index) {
    const bool widens = w->kernels->int8.product.widens;
    const int64_t i = widens ? index / 2 : index;
    const uint8_t byte = w->bytes[i / sizes[1] * sizes[2] + i % sizes[1] * sizes[3]] ^ SIGN_BIT;
    if (i >= sizes[0] * sizes[1])
        return NAN;
    return widens && index % 2 ? (byte & SIGN_BIT ? UINT8_MAX : 0) : byte;
}

/* sizes: rows, columns, a depth of two runs of whole steps, and one of these. */
enum { PLAIN, OFFSET_WEIGHTS, LARGE_FACTORS, FLOAT_RESULTS };

enum { MOST_ROWS = 128, RUNS = 2 };

typedef struct packed_product {
    uint8_t panels[1 << 17], ones[1 << 14], staged[1 << 17];
    const uint8_t *starts[MOST_ROWS];
    int32_t row_sums[MOST_ROWS], zero_points[MOST_ROWS];
} packed_product;

static int32_t weight_zero_point(const int64_t *sizes, int64_t column) {
    return sizes[3] == OFFSET_WEIGHTS ? (int32_t)(column * 37 % 31) - 15 : 0;
}

static int32_t start_of(int64_t column) {
    return (int32_t)(column * 7919 % 20001) - 10000;
}

static float factor_of(const workbench *w, const int64_t *sizes, int64_t column) {
    return w->positive[column] * (sizes[3] == LARGE_FACTORS && column % 2 ? 0x1p20F : 0x1p-11F);
}

static void pack_column(const workbench *w, const int64_t *sizes, int64_t column, int64_t i,
                        int64_t width, uint8_t *panel) {
    const int64_t step = w->kernels->int8.product.step_depth;
    int64_t lowest = 0;
    for (int64_t k = 0; k < sizes[2]; k++)
        lowest += w->key[column * sizes[2] + k] == SIGN_BIT;
    ((int32_t *)panel)[PANEL_START * width + i] = start_of(column);
    ((float *)panel)[PANEL_FACTOR * width + i] = factor_of(w, sizes, column);
    ((uint32_t *)panel)[PANEL_ZERO_POINT * width + i] = panel_zero_point(
        w->kernels->int8.product.widens, weight_zero_point(sizes, column), lowest > 1);
    ((float *)panel)[PANEL_BIAS * width + i] = w->b[column];
    for (int64_t k = 0; k < sizes[2]; k++)
        panel[COLUMN_HEADER_BYTES * width + (k / step * width + i) * step + k % step] =
            w->key[column * sizes[2] + k];
}

static void pack_product(const workbench *w, const int64_t *sizes) {
    const product_kernels *k = &w->kernels->int8.product;
    packed_product *p = (packed_product *)w->scratch;
    for (int64_t first = 0, width = 0; first < sizes[1]; first += width) {
        width = next_panel_width(k->lanes, k->panel_width, sizes[1] - first);
        for (int64_t i = 0; i < width; i++)
            pack_column(w, sizes, first + i, i, width,
                        p->panels + first * (COLUMN_HEADER_BYTES + sizes[2]));
    }
    memset(p->ones, 1, sizeof p->ones);
    k->stage(&(stage_job){p->staged, w->bytes, sizes[0], sizes[2], sizes[2], 1});
    for (int64_t row = 0; row < sizes[0]; row++) {
        p->starts[row] = p->staged + row * sizes[2] * (k->widens ? 2 : 1);
        p->zero_points[row] = (int32_t)row % 5;
    }
}

static double run_int8_gemm(const workbench *w, const int64_t *sizes) {
    const product_kernels *k = &w->kernels->int8.product;
    packed_product *p = (packed_product *)w->scratch;
    const bool floats = sizes[3] == FLOAT_RESULTS;
    const wide_result wide = {p->zero_points, w->positive, -200, 200};
    const int64_t offsets[RUNS] = {0, sizes[2] / RUNS * (k->widens ? 2 : 1)};
    k->multiply(&(product_job){sizes[0], sizes[1], p->starts, RUNS, sizes[2] / RUNS / k->step_depth,
                               offsets, p->panels, sizes[3] == OFFSET_WEIGHTS,
                               sizes[3] == LARGE_FACTORS, p->ones, p->row_sums, (uint8_t *)w->out,
                               sizes[1] * (floats ? 4 : 1), TEST_RANGE, floats ? &wide : NULL});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double expect_int8_gemm(const workbench *w, const int64_t *sizes, int64_t index) {
    const nnc_type type = w->kernels->int8.product.unsigned_input ? NNC_UINT8 : NNC_INT8;
    const int64_t row = index / sizes[1], column = index % sizes[1];
    if (row >= sizes[0])
        return NAN;
    int64_t sum = 0;
    for (int64_t k = 0; k < sizes[2]; k++)
        sum += byte_value(type, w->bytes[row * sizes[2] + k]) *
               (byte_value(NNC_INT8, w->key[column * sizes[2] + k]) -
                weight_zero_point(sizes, column));
    const float factor = factor_of(w, sizes, column);
    if (sizes[3] != FLOAT_RESULTS)
        return rounded_byte(sum + start_of(column), factor);
    /* Each step is rounded to a float, and none is fused. */
    const volatile float real =
        (float)(sum - start_of(column) * (row % 5)) * (factor * w->positive[row]);
    return fminf(fmaxf(real + w->b[column], -200), 200);
}

#define PRODUCT(text, ...)                                                                         \
    CASE(int8_gemm, text, int8.product.multiply, __VA_ARGS__, .prepare = pack_product)

const kernel_case byte_product_cases[] = {
    CASE(stage, "dense, 56x35", int8.product.stage, {56, 35, 35, 1}, .gives_bytes = true),
    CASE(stage, "strided, 56x35", int8.product.stage, {56, 35, 70, 1}, .gives_bytes = true),
    CASE(stage, "planar, 261x3", int8.product.stage, {261, 3, 1, 999}, .gives_bytes = true),
    CASE(stage, "planar, 24x5", int8.product.stage, {24, 5, 1, 999}, .gives_bytes = true),
    PRODUCT("96x128, depth 256", {96, 128, 256, PLAIN}, .gives_bytes = true),
    PRODUCT("56x96, depth 16", {56, 96, 16, PLAIN}, .gives_bytes = true),
    PRODUCT("127x16, depth 144", {127, 16, 144, PLAIN}, .gives_bytes = true),
    PRODUCT("1x256, depth 256", {1, 256, 256, PLAIN}, .gives_bytes = true),
    PRODUCT("47x123, depth 80", {47, 123, 80, PLAIN}, .gives_bytes = true),
    PRODUCT("47x123, offset weights", {47, 123, 80, OFFSET_WEIGHTS}, .gives_bytes = true),
    PRODUCT("47x123, large factors", {47, 123, 80, LARGE_FACTORS}, .gives_bytes = true),
    PRODUCT("47x123, float results", {47, 123, 80, FLOAT_RESULTS}),
    {0},
};
