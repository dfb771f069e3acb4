/* NaN, infinities, outliers and the ends of each type's range, against the reference. Each output
 * is judged by its own size, so that a large one hides no error in its neighbours. */
#include "harness.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const float extremes[] = {
    NAN,     INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 1e30F,     -1e30F,  0x1p64F, 0x1.8p63F,
    0x1p63F, -0x1p63F, -1e19F,    1e13F,   -1e13F,   0x1.8p32F, 0x1p31F, -3e9F,   65535,
    300.5F,  -300.5F,  128,       -129,    100,      -100,      88,      -88,     20,
    -20,     6,        -6,        0.5F,    -0.5F,    1e-30F,    -1e-30F, 0,       -0.0F};

/* An output may differ by `relative` of the sum of its own size and `floor`. */
typedef struct margin {
    double relative, floor;
} margin;

static nnc_context *run_on(trial *t, const char *target, const float *input) {
    nnc_graph_invalidate(t->graph);
    REQUIRE_OK(nnc_graph_set(t->graph, "graph.target", target));
    REQUIRE_OK(nnc_graph_set(t->graph, "graph.fallback", "off"));
    REQUIRE_OK(nnc_graph_finalize(t->graph));
    nnc_context *context = nnc_graph_context(t->graph);
    memcpy(nnc_context_input(context, 0), input, nnc_tensor_bytes(nnc_graph_input(t->graph, 0)));
    REQUIRE_OK(nnc_context_run(context));
    return context;
}

static bool floats_agree(const nnc_tensor *y, const float *wanted, const float *got, margin m) {
    for (int64_t i = 0; i < nnc_shape_count(&y->shape); i++) {
        const double a = wanted[i], b = got[i];
        if (isfinite(a) ? fabs(a - b) <= m.relative * (fabs(a) + m.floor)
                        : a == b || (isnan(a) && isnan(b)))
            continue;
        printf("\n    %s at %lld: wanted %g, got %g\n", y->name, (long long)i, a, b);
        return false;
    }
    return true;
}

/* Runs a graph of one input on both targets, and leaves it finalized for OpenCL. */
static void compare(trial *t, const float *input, margin m) {
    void *wanted[40];
    const size_t count = nnc_graph_output_count(t->graph);
    REQUIRE(count <= NNC_COUNT(wanted));
    const nnc_tensor *y = NULL;
    nnc_context *context = run_on(t, "reference", input);
    for (size_t i = 0; i < count; i++) {
        const void *data = nnc_context_output(context, i, &y);
        wanted[i] = malloc(nnc_tensor_bytes(y) + 1);
        REQUIRE(wanted[i]);
        memcpy(wanted[i], data, nnc_tensor_bytes(y));
    }
    context = run_on(t, "opencl", input);
    for (size_t i = 0; i < count; i++) {
        const void *got = nnc_context_output(context, i, &y);
        CU_ASSERT(y->type == NNC_FLOAT32 ? floats_agree(y, wanted[i], got, m)
                                         : memcmp(wanted[i], got, nnc_tensor_bytes(y)) == 0);
        free(wanted[i]);
    }
}

/* Values near one, with `odd` in a few places. They last until the next call. */
static const float *spotted(trial *t, float odd, int spots) {
    static float values[8 * 4608];
    const int64_t count = nnc_shape_count(&nnc_graph_input(t->graph, 0)->shape);
    REQUIRE(count <= (int64_t)NNC_COUNT(values));
    for (int64_t i = 0; i < count; i++)
        values[i] = random_float(&t->random, 0.5F, 1.5F);
    for (int i = 0; i < spots; i++)
        values[pick(t, 0, count - 1)] = odd;
    return values;
}

static void compare_with_spots(trial *t, int spots) {
    static const float odd[] = {NAN, INFINITY, -INFINITY, 65535, -1e30F};
    for (size_t i = 0; i < NNC_COUNT(odd); i++)
        compare(t, spotted(t, odd[i], spots), (margin){1e-4, 10});
}

TEST(winograd_keeps_an_outlier_within_its_windows) {
    for (int m = PLAIN; m <= IMAGES; m *= 2) {
        trial t = trial_begin(mode_runtime(m), (uint64_t)m);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(2, 6, 7, 9));
        expose(&t, same_conv(&t, x, 6, 5, 3));
        REQUIRE_OK(nnc_graph_set(t.graph, "op.Conv.convolution", "winograd"));
        compare_with_spots(&t, 2);
        CU_ASSERT_EQUAL(count_tasks(t.graph, "winograd_output"), 1);
        trial_end(&t);
    }
}

TEST(groups_do_not_see_each_others_inputs) {
    static const struct {
        int mode;
        int64_t groups, inputs, outputs, kernel, side;
        const char *kernel_name;
    } cases[] = {{PLAIN, 4, 4, 4, 3, 4, "gemm"},
                 {PLAIN, 2, 3, 16, 3, 4, "gemm"},
                 {PLAIN, 7, 3, 5, 3, 4, "gemm"},
                 {PLAIN, 3, 2, 3, 1, 2, "gemv"},
                 {IMAGES, 5, 1, 2, 3, 6, "direct"}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        const int64_t groups = cases[i].groups, side = cases[i].side, kernel = cases[i].kernel;
        trial t = trial_begin(mode_runtime(cases[i].mode), i);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1, groups * cases[i].inputs, side, side));
        const nnc_tensor *w = trial_weights(
            &t, NNC_SHAPE(groups * cases[i].outputs, cases[i].inputs, kernel, kernel), 1);
        const int64_t pad = kernel / 2;
        expose(&t, nnc_graph_apply(
                       t.graph, "Conv", NNC_INPUTS(x, w),
                       NNC_ATTRS(NNC_INTS("group", groups), NNC_INTS("pads", pad, pad, pad, pad))));
        if (cases[i].mode == PLAIN)
            REQUIRE_OK(nnc_graph_set(t.graph, "op.Conv.convolution", "gemm"));
        compare_with_spots(&t, 1);
        CU_ASSERT_EQUAL(count_tasks(t.graph, cases[i].kernel_name), 1);
        trial_end(&t);
    }
}

TEST(nan_and_infinities_survive_pools_reductions_and_resizing) {
    trial t = trial_begin(mode_runtime(PLAIN), 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1, 5, 4, 6));
    const nnc_attr window = NNC_INTS("kernel_shape", 2, 3);
    const nnc_tensor *pooled = nnc_graph_apply(t.graph, "MaxPool", NNC_INPUTS(x), 1, &window);
    expose(&t, pooled);
    expose(&t, nnc_graph_apply(t.graph, "AveragePool", NNC_INPUTS(x), 1, &window));
    expose(&t, APPLY(&t, "GlobalMaxPool", pooled));
    expose(&t, APPLY(&t, "Relu", same_conv(&t, x, 5, 3, 1)));
    for (const char *const *op = SETTINGS("ReduceMax", "ReduceMin", "ReduceSum"); *op; op++)
        expose(&t, APPLY(&t, *op, x, INT64S(&t, 3)));
    /* Runtimes disagree on the softmax of plus infinity. */
    const nnc_tensor *cap = trial_constant(&t, NNC_FLOAT32, (nnc_shape){0}, (float[]){FLT_MAX});
    expose(&t, APPLY(&t, "Softmax", APPLY(&t, "Min", x, cap)));
    expose(&t,
           nnc_graph_apply(t.graph, "Resize", NNC_INPUTS(x, NULL, NULL, INT64S(&t, 1, 5, 8, 12)),
                           NNC_ATTRS(NNC_STRING("mode", "linear"),
                                     NNC_STRING("coordinate_transformation_mode", "asymmetric"))));
    compare_with_spots(&t, 3);
    trial_end(&t);
}

TEST(activations_over_the_whole_range) {
    static const char *const ops[] = {
        "Abs",   "Ceil",       "Celu",        "Cos",       "Elu",       "Erf",     "Exp",
        "Floor", "Gelu",       "HardSigmoid", "HardSwish", "LeakyRelu", "Log",     "Mish",
        "Neg",   "Reciprocal", "Relu",        "Round",     "Selu",      "Sigmoid", "Sign",
        "Sin",   "Softplus",   "Softsign",    "Sqrt",      "Swish",     "Tanh"};
    trial t = trial_begin(mode_runtime(PLAIN), 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(NNC_COUNT(extremes)));
    const nnc_tensor *one = trial_constant(&t, NNC_FLOAT32, (nnc_shape){0}, (float[]){1});
    for (size_t i = 0; i < NNC_COUNT(ops); i++)
        expose(&t, APPLY(&t, ops[i], x));
    expose(&t, nnc_graph_apply(t.graph, "Gelu", NNC_INPUTS(x),
                               NNC_ATTRS(NNC_STRING("approximate", "tanh"))));
    expose(&t, APPLY(&t, "Mul", x, APPLY(&t, "Sigmoid", x)));
    expose(&t, APPLY(&t, "Reciprocal", APPLY(&t, "Abs", x)));
    expose(&t, APPLY(&t, "Clip", x, APPLY(&t, "Neg", one), one));
    for (const char *const *op = SETTINGS("Max", "Min"); *op; op++) {
        expose(&t, APPLY(&t, *op, x, one));
        expose(&t, APPLY(&t, *op, one, x));
    }
    compare(&t, extremes, (margin){1e-4, 1e-10});
    trial_end(&t);
}

TEST(casts_out_of_range_give_the_cpus_values) {
    static const nnc_type types[] = {NNC_INT64, NNC_INT32, NNC_INT8, NNC_UINT8, NNC_BOOL};
    trial t = trial_begin(mode_runtime(PLAIN), 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(NNC_COUNT(extremes)));
    for (size_t i = 0; i < NNC_COUNT(types); i++)
        expose(&t, nnc_graph_apply(t.graph, "Cast", NNC_INPUTS(x),
                                   NNC_ATTRS(NNC_INTS("to", types[i]))));
    compare(&t, extremes, (margin){0});
    trial_end(&t);
}

/* Positive terms, so that a sum kept in halves would stop growing. */
TEST(long_sums_of_halves_are_kept_in_floats) {
    enum { DEPTH = 4608 };
    static float weights[DEPTH * 4];
    for (size_t i = 0; i < NNC_COUNT(weights); i++)
        weights[i] = 0.5F + (float)(i % 7) / 8;
    for (int64_t rows = 1; rows <= 5; rows += 4) {
        trial t = trial_begin(mode_runtime(HALVES), 1);
        expose(&t, APPLY(&t, "MatMul", trial_input(&t, NNC_SHAPE(rows, DEPTH)),
                         trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(DEPTH, 4), weights)));
        compare(&t, spotted(&t, 0, 0), (margin){1e-3, 0});
        trial_end(&t);
    }
}

TEST(half_images_round_to_nearest) {
    nnc_runtime *runtime =
        opencl_runtime(SETTINGS(OPTION("precision=fp16"), OPTION("storage=image")));
    trial t = trial_begin(runtime, 1);
    expose(&t, nc4hw4_input(&t, NNC_SHAPE(1, 4, 5, 5)));
    compare(&t, spotted(&t, 0, 0), (margin){0x1p-11, 0});
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
