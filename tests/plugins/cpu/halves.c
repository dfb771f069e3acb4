/* graph.precision = fp16. Where the processor has no halves, the results are those of floats. */
#include "layers.h"

#include <nncore/inventory.h>
#include <nncore/report.h>

#define APPLY(op, ...) nnc_graph_apply(t->graph, op, __VA_ARGS__)
#define IN_HALVES "graph.precision=fp16"

static bool has_halves(void) {
    nnc_runtime *runtime = test_runtime(NULL);
    const nnc_target_info *info = NULL;
    const bool found = nnc_runtime_probe_target(runtime, "neon", &info) == NNC_OK &&
                       strstr(info->description, "halves");
    nnc_runtime_destroy(runtime);
    return found;
}

static image any_layer(trial *t, image x) {
    const int64_t kind = pick(t, 0, 8);
    window w = random_window(t, &x, 5);
    if (kind == 0)
        return pool(t, x, pick(t, 0, 1) ? "MaxPool" : "AveragePool", same_window(3, pick(t, 1, 2)));
    if (kind == 1) {
        const nnc_tensor *mean =
            APPLY("ReduceMean", NNC_INPUTS(x.tensor), NNC_ATTRS(NNC_INTS("axes", 2, 3)));
        return combine(t, "Mul", x, APPLY("Sigmoid", NNC_INPUTS(mean), NNC_NO_ATTRS));
    }
    if (kind == 2)
        return combine(t, PICK_FROM(t, const char *, "Add", "Sub", "Mul", "Max", "PRelu"), x,
                       trial_weights(t, NNC_SHAPE(x.channels, 1, 1), 1));
    if (kind == 3) {
        const image y = convolve(t, x, pick(t, 1, 20), same_window(1, 1));
        x.tensor = APPLY("Concat", NNC_INPUTS(y.tensor, x.tensor), NNC_ATTRS(NNC_INTS("axis", 1)));
        x.channels += y.channels;
        return x;
    }
    if (kind == 4) {
        const int64_t sizes[] = {x.batch, x.channels, x.height = pick(t, 1, 12),
                                 x.width = pick(t, 1, 12)};
        x.tensor = APPLY(
            "Resize",
            NNC_INPUTS(x.tensor, NULL, NULL, trial_constant(t, NNC_INT64, NNC_SHAPE(4), sizes)),
            NNC_ATTRS(NNC_STRING("mode", "linear")));
        return x;
    }
    if (kind == 5)
        return combine(t, "Add", convolve(t, x, x.channels, same_window(3, 1)), x.tensor);
    w.groups = kind == 6 ? x.channels : 1;
    return activate(t, convolve(t, x, kind == 6 ? x.channels : pick(t, 1, 40), w));
}

static const nnc_tensor *network(trial *t) {
    t->least_magnitude = 1;
    image x = image_input(t, pick(t, 0, 4) ? 1 : 2, pick(t, 1, 12), pick(t, 4, 14), pick(t, 4, 14));
    x = convolve(t, x, pick(t, 1, 40), same_window(3, 1));
    for (int64_t left = pick(t, 1, 4); left > 0; left--)
        x = any_layer(t, x);
    if (pick(t, 0, 2))
        return x.tensor;
    const nnc_tensor *weights = trial_weights(t, NNC_SHAPE(x.width, pick(t, 1, 40)), 0.3F);
    return APPLY("Softmax",
                 NNC_INPUTS(APPLY("MatMul", NNC_INPUTS(x.tensor, weights), NNC_NO_ATTRS)),
                 NNC_NO_ATTRS);
}

TEST(networks_in_halves_are_near_the_reference) {
    const bool halves = has_halves();
    run_rounds(&(rounds){80, network, halves ? 8e-3 : 1e-4, IN_HALVES, halves ? "fp16_" : "gemm"});
}

static void set_to_one(test_random *random, const nnc_shape *shape, float *values) {
    (void)random;
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] = 1;
}

/* In halves alone, a sum of ones stops at 2,048. */
static const nnc_tensor *deep_sum(trial *t) {
    enum { DEPTH = 4608, COLUMNS = 9 };
    static float ones[DEPTH * COLUMNS];
    set_to_one(NULL, &NNC_SHAPE(DEPTH, COLUMNS), ones);
    t->adjust = set_to_one;
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(pick(t, 1, 9), DEPTH));
    return APPLY("MatMul",
                 NNC_INPUTS(x, trial_constant(t, NNC_FLOAT32, NNC_SHAPE(DEPTH, COLUMNS), ones)),
                 NNC_NO_ATTRS);
}

TEST(deep_sums_of_halves_keep_their_digits) {
    run_rounds(&(rounds){4, deep_sum, 1e-6, IN_HALVES});
}

static const nnc_report *report_of_layers(trial *t, const char *key, const char *value) {
    image x = image_input(t, 1, 32, 20, 20);
    for (int i = 0; i < 3; i++)
        x = convolve(t, x, 64, same_window(1, 1));
    x = pool(t, x, "MaxPool", same_window(3, 2));
    const nnc_report *report = NULL;
    nnc_graph_add_output(t->graph, x.tensor, NULL);
    REQUIRE_OK(nnc_graph_set(t->graph, key, value));
    REQUIRE_OK(nnc_report_create(t->graph, &report));
    return report;
}

TEST(halves_take_half_the_weights_or_the_report_says_why_not) {
    nnc_runtime *runtime = test_runtime(SETTINGS(IN_HALVES));
    trial held = trial_begin(runtime, 0), halved = trial_begin(runtime, 0);
    const nnc_report *in_floats = report_of_layers(&held, "op.Conv.precision", "fp32");
    const nnc_report *in_halves = report_of_layers(&halved, "graph.target", "cpu");
    const bool halves = has_halves();
    CU_ASSERT(in_halves->weight_bytes == in_floats->weight_bytes / (halves ? 2 : 1));
    CU_ASSERT(!strstr(in_floats->nodes[0]->reason, "fp16"));
    CU_ASSERT(!strstr(in_halves->nodes[0]->reason, "fp16 is not followed") == halves);
    CU_ASSERT(trial_matches_reference(&held, SETTINGS("graph.target=cpu"), 2e-5));
    nnc_report_destroy(in_floats);
    nnc_report_destroy(in_halves);
    trial_end(&held);
    trial_end(&halved);
    nnc_runtime_destroy(runtime);
}
