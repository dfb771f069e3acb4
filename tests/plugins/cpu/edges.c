/* NaNs, infinities and the ends of the range of floats, with each result judged by its own size. */
#include "tensors.h"

#include <float.h>
#include <math.h>

static const float extremes[] = {NAN,    INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 1e20F,
                                 -1e20F, FLT_MIN,  1e-42F,    -1e-42F, 0.0F,     -0.0F};

/* A few values become one of the first `kinds` extremes. */
static void sprinkle(test_random *random, const nnc_shape *shape, float *values, int64_t kinds) {
    const int64_t count = nnc_shape_count(shape);
    for (int64_t left = 1 + count / 60; left > 0; left--) {
        const int64_t at = random_int(random, 0, count - 1);
        values[at] = extremes[random_int(random, 0, kinds - 1)];
    }
}

static void with_extremes(test_random *random, const nnc_shape *shape, float *values) {
    sprinkle(random, shape, values, NNC_COUNT(extremes));
}

static void with_non_finite(test_random *random, const nnc_shape *shape, float *values) {
    sprinkle(random, shape, values, 3);
}

/* Every exponent, and closely the stretch in which exponentials overflow and vanish. */
static void over_the_whole_range(test_random *random, const nnc_shape *shape, float *values) {
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] = i % 2 ? values[i] * 140 : ldexpf(values[i], (int)random_int(random, -149, 128));
    memcpy(values, extremes, sizeof extremes);
}

static const nnc_tensor *function(trial *t) {
    /* `least` is the magnitude below which errors count as absolute. */
    static const struct {
        const char *op;
        double least;
        float exponent;
    } functions[] = {{"Relu"},
                     {"LeakyRelu", 1e-40},
                     {"HardSigmoid", 0.02},
                     {"HardSwish", 0.02},
                     {"Sigmoid", 1e-32},
                     {"Swish", 1e-30},
                     {"Tanh", 1e-40},
                     {"Gelu", 0.05},
                     {"Erf", 1e-39},
                     {"Exp", 1e-39},
                     {"Sqrt"},
                     {"Reciprocal"},
                     {"Log"},
                     {"Sin", 0.01},
                     {"Cos", 0.01},
                     {"Softplus", 1e-39},
                     {"Softsign"},
                     {"Shrink"},
                     {"Mish", 1e-37},
                     {"Elu"},
                     {"Selu", 1e-39},
                     {"Abs"},
                     {"Sign"},
                     {"ThresholdedRelu"},
                     {"Celu", 1e-39},
                     {"Tan", 1e-39},
                     {"Asin", 1e-39},
                     {"Acos", 1e-39},
                     {"Atan", 1e-39},
                     {"Sinh", 1e-39},
                     {"Cosh", 1e-39},
                     {"Asinh", 1e-39},
                     {"Acosh", 1e-39},
                     {"Atanh", 1e-39},
                     {"Neg"},
                     {"Pow", 1e-39, 3},
                     {"Pow", 1e-39, -2},
                     {"Pow", 0, 0},
                     {"Pow", 1e-39, 0.3F},
                     {"Pow", 0, INFINITY}};
    const size_t k = t->seed % NNC_COUNT(functions);
    t->adjust = over_the_whole_range;
    t->elementwise = true;
    t->least_magnitude = functions[k].least;
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(4099));
    return strcmp(functions[k].op, "Pow") == 0
               ? APPLY(t, "Pow", x, scalar(t, functions[k].exponent))
               : APPLY(t, functions[k].op, x);
}

TEST(functions_are_right_over_the_whole_range) {
    run_rounds(&(rounds){78, function, 1e-5, .kernel = "elementwise"});
}

static const nnc_tensor *gelu_by_tanh(trial *t) {
    t->adjust = over_the_whole_range;
    t->elementwise = true;
    t->least_magnitude = 1e-30;
    return nnc_graph_apply(t->graph, "Gelu", NNC_INPUTS(trial_input(t, NNC_SHAPE(4099))),
                           NNC_ATTRS(NNC_STRING("approximate", "tanh")));
}

/* The reciprocal shows a zero's sign. */
static const nnc_tensor *rounding(trial *t) {
    static const char *const ops[] = {"Floor", "Ceil", "Round"};
    t->adjust = over_the_whole_range;
    t->elementwise = true;
    return APPLY(t, "Reciprocal", APPLY(t, ops[t->seed % 3], trial_input(t, NNC_SHAPE(1001))));
}

TEST(tails_and_zeros_are_right) {
    run_rounds(&(rounds){2, gelu_by_tanh, 3e-5, .kernel = "elementwise"});
    run_rounds(&(rounds){3, rounding, .kernel = "elementwise"});
}

static const nnc_tensor *choice(trial *t) {
    t->adjust = with_extremes;
    t->elementwise = true;
    const int64_t rank = pick(t, 1, 4);
    const nnc_shape shape = random_shape(t, rank, 3000);
    const nnc_tensor *x = trial_input(t, shape);
    const int64_t axis = pick(t, 0, rank - 1);
    const char *op = PICK_FROM(t, const char *, "Max", "Min", "ReduceMax", "ReduceMin", "ArgMax",
                               "ArgMin", "Clip");
    if (op[0] == 'A')
        return nnc_graph_apply(t->graph, op, NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", axis)));
    if (op[0] == 'C')
        return APPLY(t, op, x, scalar(t, -0.5F), scalar(t, 0.5F));
    return APPLY(t, op, x,
                 op[0] == 'R' ? integers(t, 1, &axis) : trial_input(t, random_part_of(t, shape)));
}

static const nnc_tensor *power(trial *t) {
    t->adjust = with_extremes;
    t->elementwise = true;
    t->least_magnitude = 1e-39;
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(7, 130));
    nnc_graph_add_output(t->graph, APPLY(t, t->seed % 2 ? "IsNaN" : "IsInf", x), NULL);
    x = pick(t, 0, 1) ? APPLY(t, "Abs", x) : x;
    return APPLY(t, "Pow", x, trial_input(t, NNC_SHAPE(7, pick(t, 0, 1) ? 130 : 1)));
}

TEST(computed_powers_take_any_values) {
    run_rounds(&(rounds){12, power, 1e-5, .kernel = "elementwise"});
}

static const nnc_tensor *pooling(trial *t) {
    t->adjust = with_non_finite;
    const int64_t channels = pick(t, 1, 40);
    const image x = image_input(t, 1, channels, 7, pick(t, 3, 24));
    if (pick(t, 0, 7) == 0)
        return APPLY(t, "GlobalMaxPool", x.tensor);
    const int64_t kernel = pick(t, 2, 3);
    const window w = pick(t, 0, 1) ? random_window(t, &x, 4) : same_window(kernel, pick(t, 1, 2));
    return activate(t, pool(t, x, pick(t, 0, 2) ? "MaxPool" : "AveragePool", w)).tensor;
}

static const nnc_tensor *clamped_layer(trial *t) {
    t->adjust = with_non_finite;
    const image x = image_input(t, 1, pick(t, 2, 20), 6, 9);
    window w = same_window(PICK_FROM(t, int64_t, 1, 3), 1);
    w.groups = pick(t, 0, 1) ? 1 : x.channels;
    return activate(t, convolve(t, x, w.groups > 1 ? x.channels : pick(t, 1, 20), w)).tensor;
}

TEST(a_nan_survives_every_maximum_and_minimum) {
    run_rounds(&(rounds){70, choice, .kernel = "reduce", .allows_reference = true});
    run_rounds(&(rounds){60, pooling, .kernel = "max_pool"});
    run_rounds(&(rounds){30, clamped_layer, .setting = "op.Conv.convolution=gemm"});
}

/* Runs an operator on a row of floats. */
static void run_row(const char *target, const char *op, int64_t count, const float *x,
                    const nnc_attr *attrs, uint32_t attr_count, void *result) {
    nnc_runtime *runtime = test_runtime(SETTINGS(target, "graph.fallback=off"));
    trial t = trial_begin(runtime, 0);
    const nnc_tensor *in = trial_input(&t, NNC_SHAPE(count));
    nnc_graph_add_output(t.graph, nnc_graph_apply(t.graph, op, NNC_INPUTS(in), attr_count, attrs),
                         NULL);
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    memcpy(nnc_context_input(context, 0), x, (size_t)count * sizeof *x);
    REQUIRE_OK(nnc_context_run(context));
    const nnc_tensor *out = NULL;
    const void *data = nnc_context_output(context, 0, &out);
    memcpy(result, data, nnc_tensor_bytes(out));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static const char *const targets[] = {"graph.target=cpu", "graph.target=reference"};

TEST(known_extremes_give_known_results) {
    for (size_t i = 0; i < NNC_COUNT(targets); i++) {
        float y[3] = {1, 1, 1};
        run_row(targets[i], "Swish", 1, &(float){-FLT_MAX}, NULL, 0, y);
        CU_ASSERT(y[0] == 0);
        run_row(targets[i], "Gelu", 1, &(float){-FLT_MAX}, NULL, 0, y);
        CU_ASSERT(y[0] == 0);
        run_row(targets[i], "Softmax", 3, NNC_LIST(float, 1, INFINITY, 2), NULL, 0, y);
        CU_ASSERT(isnan(y[0]) && isnan(y[1]) && isnan(y[2]));
        int64_t index = 0;
        run_row(targets[i], "ArgMin", 3, NNC_LIST(float, 1, NAN, -2), NULL, 0, &index);
        CU_ASSERT_EQUAL(index, 1);
    }
}

static const nnc_tensor *softmax(trial *t) {
    t->adjust = with_extremes;
    t->elementwise = true;
    t->least_magnitude = 1e-30;
    const nnc_tensor *x = trial_input(t, random_shape(t, 2, 2000));
    const char *op = pick(t, 0, 1) ? "Softmax" : "LogSoftmax";
    return nnc_graph_apply(t->graph, op, NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", pick(t, 0, 1))));
}

/* Huge, tiny, far from zero, all alike, or with extremes. */
static void at_any_scale(test_random *random, const nnc_shape *shape, float *values) {
    const int exponent = (int)random_int(random, -120, 110);
    const int64_t way = random_int(random, 0, 3);
    for (int64_t i = 0; way < 3 && i < nnc_shape_count(shape); i++)
        values[i] = ldexpf(way == 0   ? values[i]
                           : way == 1 ? values[i] + 1e4F
                                      : 1234.567F,
                           exponent);
    if (way == 3)
        with_extremes(random, shape, values);
}

static const nnc_tensor *normalization(trial *t) {
    t->adjust = at_any_scale;
    const nnc_shape shape = random_shape(t, 2, 2000);
    const bool across = pick(t, 0, 1);
    const nnc_tensor *x = trial_input(t, shape);
    const nnc_tensor *gain = trial_weights(t, NNC_SHAPE(shape.dims[!across]), 1);
    return nnc_graph_apply(t->graph, "LayerNormalization",
                           NNC_INPUTS(across ? transposed(t, x, NNC_SHAPE(1, 0)) : x, gain),
                           NNC_ATTRS(NNC_FLOATS("epsilon", pick(t, 0, 1) ? 1e-5F : 0)));
}

TEST(softmax_and_normalization_take_any_values) {
    run_rounds(&(rounds){40, softmax, .kernel = "softmax"});
    run_rounds(&(rounds){60, normalization, 5e-5, .kernel = "layer_norm"});
}

static const nnc_tensor *resized(trial *t, const nnc_tensor *x, nnc_shape sizes, const char *mode,
                                 const char *transform, const char *rounding) {
    return nnc_graph_apply(t->graph, "Resize",
                           NNC_INPUTS(x, NULL, NULL, integers(t, sizes.rank, sizes.dims)),
                           NNC_ATTRS(NNC_STRING("mode", mode), NNC_STRING("nearest_mode", rounding),
                                     NNC_STRING("coordinate_transformation_mode", transform)));
}

/* Many outputs fall exactly on an input, so that their other taps have no weight. */
static const nnc_tensor *interpolation(trial *t) {
    t->adjust = with_non_finite;
    image x = image_input(t, 1, PICK_FROM(t, int64_t, 1, 3, 12), 12, 6);
    const bool chained = pick(t, 0, 1);
    x = chained ? pool(t, x, "MaxPool", same_window(1, 1)) : x;
    const int64_t height = PICK_FROM(t, int64_t, 4, 8, 24, 36);
    const char *mode = pick(t, 0, 1) ? "linear" : "cubic";
    x.tensor = resized(t, x.tensor, NNC_SHAPE(1, x.channels, height, 18), mode,
                       pick(t, 0, 1) ? "asymmetric" : "half_pixel", "floor");
    return chained ? pool(t, x, "MaxPool", same_window(3, 1)).tensor : x.tensor;
}

TEST(resizing_reads_no_cell_in_vain) {
    run_rounds(&(rounds){48, interpolation, .kernel = "resize"});
}

static const nnc_tensor *picture(trial *t) {
    const bool planar = pick(t, 0, 1);
    const int64_t height = pick(t, 1, 20), width = pick(t, 1, 20);
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = NNC_UINT8,
                                  .shape =
                                      planar ? NNC_SHAPE(2, 3, 9, 12) : NNC_SHAPE(2, 9, 12, 3)};
    return resized(t, nnc_graph_add_input(t->graph, &spec),
                   planar ? NNC_SHAPE(2, 3, height, width) : NNC_SHAPE(2, height, width, 3),
                   pick(t, 0, 2) ? "linear" : "cubic", "half_pixel", "floor");
}

TEST(pictures_of_bytes_are_resized_exactly) {
    run_rounds(&(rounds){30, picture, .kernel = "resize"});
}

static void count_up(test_random *random, const nnc_shape *shape, float *values) {
    (void)random;
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] = (float)i;
}

static const char *const transforms[] = {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "asymmetric", "tf_half_pixel_for_nn", "align_corners"};
static const char *const roundings[] = {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"};

/* In whole numbers: the coordinate is above / below, and `below` is even. */
static int64_t nearest_cell(int64_t cell, int64_t in, int64_t out, size_t transform,
                            size_t rounding) {
    const int64_t below = 2 * (transform == 5 ? out - 1 : out);
    const int64_t above = transform == 5   ? 2 * cell * (in - 1)
                          : transform == 3 ? 2 * cell * in
                                           : (2 * cell + 1) * in - (transform < 3 ? out : 0);
    const int64_t shifts[] = {0, below - 1, below / 2 - 1, below / 2};
    const int64_t index = (above + shifts[rounding]) / below;
    return index < in ? index : in - 1;
}

TEST(nearest_resizing_finds_exact_ties) {
    enum { SIZES = 40 };
    nnc_runtime *runtime = test_runtime(NULL);
    int64_t wrong = 0;
    for (size_t k = 0; k < NNC_COUNT(transforms) * NNC_COUNT(roundings) * 2; k++) {
        const size_t transform = k / 2 / NNC_COUNT(roundings),
                     rounding = k / 2 % NNC_COUNT(roundings);
        const int64_t in = k % 2 ? 14 : 52;
        trial t = trial_begin(runtime, 0);
        t.adjust = count_up;
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(in));
        for (int64_t i = 0; i < SIZES; i++)
            nnc_graph_add_output(t.graph,
                                 resized(&t, x, NNC_SHAPE(i + 2), "nearest", transforms[transform],
                                         roundings[rounding]),
                                 NULL);
        nnc_context *context = trial_run_reference(&t);
        REQUIRE(context);
        for (int64_t i = 0; i < SIZES; i++) {
            const float *y = nnc_context_output(context, (size_t)i, NULL);
            for (int64_t cell = 0; cell < i + 2 && i + 2 != in; cell++)
                wrong += y[cell] != (float)nearest_cell(cell, in, i + 2, transform, rounding);
        }
        trial_end(&t);
    }
    CU_ASSERT_EQUAL(wrong, 0);
    nnc_runtime_destroy(runtime);
}
