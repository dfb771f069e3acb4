/* Cases for the float kernels that work on elements, or move them. */
#include "cases.h"

#define ALPHA 0.3F
#define BETA 0.6F

static const float *unary_input(const workbench *w) {
    const unary_op op = w->op + 1;
    if (op == UNARY_TAN || op == UNARY_ASIN || op == UNARY_ACOS || op == UNARY_ATANH)
        return w->a;
    if (op == UNARY_ACOSH || op == UNARY_LOG1P)
        return w->scratch + ARRAY_FLOATS / 2;
    const bool any_sign =
        op != UNARY_SQRT && op != UNARY_RECIPROCAL && op != UNARY_LOG && op != UNARY_POWER;
    return any_sign ? w->scratch : w->positive;
}

static void widen_range(const workbench *w, const int64_t *sizes) {
    for (int64_t i = 0; i < sizes[0]; i++) {
        w->scratch[i] = 3.5F * w->a[i];
        w->scratch[ARRAY_FLOATS / 2 + i] = 2 * w->positive[i];
    }
}

/* sizes: elements. UNARY_NONE has no kernel. */
static double run_unary(const workbench *w, const int64_t *sizes) {
    const activation then = {.op = w->op + 1, .alpha = ALPHA, .beta = BETA};
    w->kernels->unary[then.op](&(map_job){1, sizes[0], w->out, 0, {{unary_input(w), 0, 1}}, &then});
    return (double)sizes[0];
}

static double expect_unary(const workbench *w, const int64_t *sizes, int64_t index) {
    const double x = unary_input(w)[index];
    const double values[UNARY_COUNT] = {
        [UNARY_LEAKY_RELU] = x < 0 ? ALPHA * x : x,
        [UNARY_HARD_SIGMOID] = fmin(fmax(ALPHA * x + BETA, 0), 1),
        [UNARY_HARD_SWISH] = x * fmin(fmax(x / 6 + 0.5, 0), 1),
        [UNARY_SIGMOID] = 1 / (1 + exp(-x)),
        [UNARY_SWISH] = x / (1 + exp(-ALPHA * x)),
        [UNARY_TANH] = tanh(x),
        [UNARY_GELU] = x * erfc(-x / sqrt(2)) / 2,
        [UNARY_GELU_TANH] = x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2,
        [UNARY_ERF] = erf(x),
        [UNARY_EXP] = exp(x),
        [UNARY_SQRT] = sqrt(x),
        [UNARY_RECIPROCAL] = 1 / x,
        [UNARY_NEG] = -x,
        [UNARY_ABS] = fabs(x),
        [UNARY_LOG] = log(x),
        [UNARY_SIN] = sin(x),
        [UNARY_COS] = cos(x),
        [UNARY_SOFTPLUS] = log1p(exp(x)),
        [UNARY_SOFTSIGN] = x / (1 + fabs(x)),
        [UNARY_MISH] = x * tanh(log1p(exp(x))),
        [UNARY_ELU] = BETA * (x < 0 ? ALPHA * expm1(x) : x),
        [UNARY_FLOOR] = floor(x),
        [UNARY_CEIL] = ceil(x),
        [UNARY_ROUND] = nearbyint(x),
        [UNARY_SIGN] = (x > 0) - (x < 0),
        [UNARY_TAN] = tan(x),
        [UNARY_ASIN] = asin(x),
        [UNARY_ACOS] = acos(x),
        [UNARY_ATAN] = atan(x),
        [UNARY_SINH] = sinh(x),
        [UNARY_COSH] = cosh(x),
        [UNARY_ASINH] = asinh(x),
        [UNARY_ACOSH] = acosh(x),
        [UNARY_ATANH] = atanh(x),
        [UNARY_EXPM1] = expm1(x),
        [UNARY_LOG1P] = log1p(x),
        [UNARY_CELU] = x > 0 ? x : ALPHA * expm1(x / ALPHA),
        [UNARY_SHRINK] = x < -BETA  ? x + ALPHA
                         : x > BETA ? x - ALPHA
                                    : 0,
        [UNARY_THRESHOLD] = x > ALPHA ? x : 0,
        [UNARY_CUBE] = x * x * x,
        [UNARY_POWER] = pow(x, ALPHA),
    };
    return index < sizes[0] ? values[w->op + 1] : NAN;
}

static const float *first_input(const workbench *w) {
    return w->op == BINARY_POW ? w->positive + 1 : w->a;
}

/* sizes: rows, columns, and the second input's step. */
static double run_binary(const workbench *w, const int64_t *sizes) {
    const int64_t n = sizes[1];
    w->kernels->binary[w->op](
        &(map_job){sizes[0],
                   n,
                   w->out,
                   n,
                   {{first_input(w), n, 1}, {w->positive, n, sizes[2]}, {w->b, 0, 1}},
                   &(activation){-0.9F, 1.4F}});
    return (double)(sizes[0] * n);
}

static double expect_binary(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t column = index % sizes[1];
    const double a = first_input(w)[index], b = w->positive[sizes[2] ? index : index - column];
    const double values[BINARY_COUNT] = {
        [BINARY_ADD] = a + b,
        [BINARY_SUB] = a - b,
        [BINARY_MUL] = a * b,
        [BINARY_DIV] = a / b,
        [BINARY_MAX] = fmax(a, b),
        [BINARY_MIN] = fmin(a, b),
        [BINARY_POW] = pow(a, b),
        [BINARY_PRELU] = a < 0 ? a * b : a,
        [BINARY_MUL_ADD] = a * b + w->b[column],
        [BINARY_FIRST] = a,
    };
    return index < sizes[0] * sizes[1] ? fmin(fmax(values[w->op], -0.9), 1.4) : NAN;
}

/* sizes: rows, columns. */
static double run_transpose(const workbench *w, const int64_t *sizes) {
    w->kernels->transpose(w->a, sizes[1], sizes[0], sizes[1], w->out, sizes[0]);
    return (double)(sizes[0] * sizes[1]);
}

static double expect_transpose(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] * sizes[1] ? w->a[index % sizes[0] * sizes[1] + index / sizes[0]] : NAN;
}

static double run_zip(const workbench *w, const int64_t *sizes) {
    const int64_t n = sizes[1];
    w->kernels->zip(&(map_job){sizes[0], n, w->out, 2 * n, {{w->a, n, 1}, {w->b, n, 1}}});
    return (double)(2 * sizes[0] * n);
}

static double expect_zip(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < 2 * sizes[0] * sizes[1] ? (index % 2 ? w->b : w->a)[index / 2] : NAN;
}

static double run_unzip(const workbench *w, const int64_t *sizes) {
    w->kernels->unzip(&(map_job){sizes[0], sizes[1], w->out, sizes[1], {{w->a, 2 * sizes[1], 1}}});
    return (double)(sizes[0] * sizes[1]);
}

static double expect_unzip(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] * sizes[1] ? w->a[2 * index] : NAN;
}

static void make_flags(const workbench *w, const int64_t *sizes) {
    for (int64_t i = 0; i < sizes[0]; i++)
        ((uint8_t *)w->scratch)[i] = w->bytes[i] % 3;
    memcpy(w->out, w->a, (size_t)sizes[0] * sizeof(float));
}

static double run_mask(const workbench *w, const int64_t *sizes) {
    w->kernels->mask(w->out, (const uint8_t *)w->scratch, sizes[0], -9);
    return (double)sizes[0];
}

static double expect_mask(const workbench *w, const int64_t *sizes, int64_t index) {
    return index >= sizes[0] ? NAN : w->bytes[index] % 3 ? w->a[index] : -9;
}

/* sizes: runs, their length. */
static double run_blend(const workbench *w, const int64_t *sizes) {
    const float *from[16];
    for (int64_t k = 0; k < sizes[0]; k++)
        from[k] = w->a + k * sizes[1];
    w->kernels->blend(from, w->b, sizes[0], sizes[1], w->out);
    return (double)(2 * sizes[0] * sizes[1]);
}

static double expect_blend(const workbench *w, const int64_t *sizes, int64_t index) {
    double sum = 0;
    for (int64_t k = 0; k < sizes[0]; k++)
        sum += (double)w->b[k] * w->a[k * sizes[1] + index];
    return index < sizes[1] ? sum : NAN;
}

/* sizes: unit squares, which lie in a row with gaps of one between them. */
static void make_squares(const workbench *w, const int64_t *sizes) {
    for (int64_t i = 0; i < sizes[0]; i++) {
        const float square[BOX_FIELDS] = {(float)(2 * i), 0, (float)(2 * i + 1), 1, 1};
        for (int field = 0; field < BOX_FIELDS; field++)
            w->scratch[field * sizes[0] + i] = square[field];
    }
}

/* Other squares slide along the row, and a little past its end. */
static double run_overlaps(const workbench *w, const int64_t *sizes) {
    const int64_t count = 8 * sizes[0] + 8;
    for (int64_t i = 0; i < count; i++) {
        const float box[BOX_FIELDS] = {(float)i / 4, 0, (float)i / 4 + 1, 1, 1};
        w->out[i] = w->kernels->overlaps(box, w->scratch, sizes[0], sizes[0], 0.5F);
    }
    return (double)(count * sizes[0]);
}

static double expect_overlaps(const workbench *w, const int64_t *sizes, int64_t index) {
    (void)w;
    const bool near = (index + 1) % 8 < 3 && (index + 1) / 8 < sizes[0];
    return index < 8 * sizes[0] + 8 ? (double)near : NAN;
}

const kernel_case map_cases[] = {
    CASE(unary, "2051", unary[UNARY_NONE + 1], {2051}, UNARY_COUNT - 1, widen_range, 2e-5),
    CASE(binary, "12x171", binary, {12, 171, 1}, BINARY_COUNT, .tolerance = 1e-6),
    CASE(binary, "12x171, repeating", binary, {12, 171, 0}, BINARY_COUNT, .tolerance = 1e-6),
    CASE(transpose, "61x67", transpose, {61, 67}),
    CASE(transpose, "3x224", transpose, {3, 224}),
    CASE(zip, "14x58", zip, {14, 58}),
    CASE(unzip, "14x58", unzip, {14, 58}),
    CASE(mask, "2051", mask, {2051}, .prepare = make_flags),
    CASE(blend, "16x259", blend, {16, 259}, .tolerance = 1e-5),
    CASE(overlaps, "51", overlaps, {51}, .prepare = make_squares),
    {0},
};
