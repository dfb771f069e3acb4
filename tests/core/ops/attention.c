/* The canonical Attention with every option: the kernels and the decomposition must agree. */
#include "support/trial.h"

#include <math.h>

static int64_t up_to(trial *t, int64_t most) {
    return random_int(&t->random, 1, most);
}

static bool by_chance(trial *t) {
    return up_to(t, 2) == 1;
}

static const nnc_tensor *broadcast_input(trial *t, nnc_shape shape) {
    for (int64_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = by_chance(t) ? shape.dims[axis] : 1;
    return trial_input(t, shape);
}

static void build_attention(trial *t) {
    static const char *const modes[] = {"replace", "before_bias", "add"};
    static const float fills[] = {-INFINITY, -3.4e38F, -2};
    const int64_t batch = up_to(t, 2), groups = up_to(t, 2), heads = groups * up_to(t, 2);
    const int64_t queries = up_to(t, 40), keys = up_to(t, 40), depth = up_to(t, 9);
    const nnc_shape scores = NNC_SHAPE(batch, heads, queries, keys);
    const nnc_tensor *inputs[5] = {0};
    inputs[0] = trial_input(t, NNC_SHAPE(batch, heads, queries, depth));
    inputs[1] = trial_input(t, NNC_SHAPE(batch, groups, keys, depth));
    inputs[2] = trial_input(t, NNC_SHAPE(batch, groups, keys, 5));
    inputs[3] = by_chance(t) ? broadcast_input(t, scores) : NULL;
    if (by_chance(t)) {
        const nnc_tensor *level = trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &(float){0.4F});
        inputs[4] = nnc_graph_apply(t->graph, "Less", NNC_INPUTS(broadcast_input(t, scores), level),
                                    NNC_NO_ATTRS);
    }
    const int64_t choice = up_to(t, 1 << 20);
    const nnc_tensor *y = nnc_graph_apply(
        t->graph, "Attention", NNC_COUNT(inputs), inputs,
        NNC_ATTRS(NNC_FLOATS("scale", 0.7F), NNC_FLOATS("softcap", choice & 1 ? 0.5F : 0),
                  NNC_INTS("is_causal", choice >> 1 & 1),
                  NNC_INTS(choice & 4 ? "nan_to_zero" : "hidden_to_zero", 1),
                  NNC_INTS("causal_offset", choice % 7 - 3), NNC_FLOATS("fill", fills[choice % 3]),
                  NNC_STRING("fill_mode", modes[choice / 3 % 3])));
    nnc_graph_add_output(t->graph, y, "y");
}

TEST(attention_is_the_same_whole_and_decomposed) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.narrow.file=" NARROW_PLUGIN));
    for (uint64_t seed = 1; seed <= 150; seed++) {
        trial t = trial_begin(runtime, seed);
        t.least_magnitude = 1;
        build_attention(&t);
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 1e-5));
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=narrow"), 1e-5));
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}
