/* The canonical Attention node. */
#include "tensors.h"

#include <float.h>
#include <math.h>

/* [B, H, L, D], perhaps seen through a Transpose of the heads and tokens, or of the last two axes.
 */
static const nnc_tensor *heads_of(trial *t, int64_t batch, int64_t heads, int64_t length,
                                  int64_t depth) {
    const int64_t way = pick(t, 0, 3);
    if (way == 0)
        return transposed(t, trial_input(t, NNC_SHAPE(batch, length, heads, depth)),
                          NNC_SHAPE(0, 2, 1, 3));
    if (way == 1)
        return transposed(t, trial_input(t, NNC_SHAPE(batch, heads, depth, length)),
                          NNC_SHAPE(0, 1, 3, 2));
    return (way == 2 ? trial_input : strided_input)(t, NNC_SHAPE(batch, heads, length, depth));
}

static const nnc_tensor *scores_part(trial *t, nnc_shape shape) {
    for (int64_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = pick(t, 0, 2) ? shape.dims[axis] : 1;
    return strided_input(t, shape);
}

static const nnc_tensor *attention_of(trial *t, int64_t queries, int64_t keys, int64_t depth,
                                      int64_t width) {
    const int64_t batch = PICK_FROM(t, int64_t, 1, 1, 2), key_heads = pick(t, 1, 2);
    const int64_t heads = key_heads * PICK_FROM(t, int64_t, 1, 1, 3);
    const nnc_shape scores = NNC_SHAPE(batch, heads, queries, keys);
    const nnc_tensor *inputs[5] = {heads_of(t, batch, heads, queries, depth)};
    inputs[1] = heads_of(t, batch, key_heads, keys, depth);
    inputs[2] = heads_of(t, batch, key_heads, keys, width);
    if (pick(t, 0, 1))
        inputs[3] = scores_part(t, scores);
    if (inputs[3] && pick(t, 0, 2) == 0) /* half of it is -infinity */
        inputs[3] = APPLY(t, "Log", APPLY(t, "Relu", inputs[3]));
    if (pick(t, 0, 2) == 0)
        inputs[4] = APPLY(t, "Less", scores_part(t, scores), scalar(t, 0.3F));
    nnc_attr attrs[7] = {0};
    attrs[0] = NNC_FLOATS("scale", PICK_FROM(t, float, 1, 0.125F, -2));
    attrs[1] = NNC_FLOATS("softcap", PICK_FROM(t, float, 0, 0, 1.5F));
    attrs[2] = NNC_FLOATS("fill", PICK_FROM(t, float, -INFINITY, -INFINITY, -FLT_MAX, -1e4F, -1));
    attrs[3] = NNC_INTS("is_causal", pick(t, 0, 1));
    attrs[4] = NNC_INTS("causal_offset", pick(t, 0, 1) ? keys - queries : pick(t, -9, keys));
    attrs[5] = NNC_INTS("nan_to_zero", pick(t, 0, 2) == 0);
    attrs[6] = NNC_INTS("hidden_to_zero", pick(t, 0, 2) == 0);
    t->least_magnitude = 0.1;
    return delivered(t, nnc_graph_apply(t->graph, "Attention", 5, inputs, NNC_COUNT(attrs), attrs),
                     4);
}

static const nnc_tensor *short_attention(trial *t) {
    const int64_t queries = pick(t, 0, 2) ? pick(t, 1, 50) : 1, keys = pick(t, 1, 60);
    const int64_t depth = pick(t, 1, 20);
    return attention_of(t, queries, keys, depth, pick(t, 0, 4) ? pick(t, 1, 30) : pick(t, 60, 140));
}

/* Wide values make the blocks of keys short. */
static const nnc_tensor *many_keys(trial *t) {
    const int64_t queries = PICK_FROM(t, int64_t, 1, 2, 7, 20), keys = pick(t, 300, 420);
    return attention_of(t, queries, keys, 8, 1000);
}

static const nnc_tensor *many_queries(trial *t) {
    return attention_of(t, pick(t, 1100, 1200), 20, 4, 4);
}

TEST(canonical_attention_matches_the_reference) {
    run_rounds(&(rounds){160, short_attention, .kernel = "attention"});
    run_rounds(&(rounds){10, many_keys, .kernel = "attention"});
    run_rounds(&(rounds){4, many_queries, .kernel = "attention"});
}

static void with_a_nan(test_random *random, const nnc_shape *shape, float *values) {
    if (shape->dims[3] == 5) /* queries and keys, but not values, which may be skipped */
        values[random_int(random, 0, nnc_shape_count(shape) - 1)] = NAN;
}

static const nnc_tensor *spoilt_attention(trial *t) {
    t->adjust = with_a_nan;
    return attention_of(t, PICK_FROM(t, int64_t, 1, 3, 26), 31, 5, 9);
}

TEST(a_nan_score_spoils_only_the_queries_that_see_it) {
    run_rounds(&(rounds){40, spoilt_attention, .kernel = "attention"});
}

/* With equal scores, each query's result is the mean of the values that it sees. */
TEST(causal_attention_gives_running_means) {
    enum { TOKENS = 40 };
    float zeros[TOKENS] = {0}, counts[TOKENS];
    for (int i = 0; i < TOKENS; i++)
        counts[i] = (float)i;
    const nnc_shape shape = NNC_SHAPE(1, 1, TOKENS, 1);
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 0);
    const nnc_tensor *q = trial_input(&t, shape);
    const nnc_tensor *k = trial_constant(&t, NNC_FLOAT32, shape, zeros);
    const nnc_tensor *v = trial_constant(&t, NNC_FLOAT32, shape, counts);
    nnc_graph_add_output(
        t.graph,
        nnc_graph_apply(t.graph, "Attention", NNC_INPUTS(q, k, v),
                        NNC_ATTRS(NNC_FLOATS("scale", 1), NNC_FLOATS("fill", -INFINITY),
                                  NNC_INTS("is_causal", 1), NNC_INTS("causal_offset", -1))),
        NULL);
    nnc_context *context = trial_run_reference(&t);
    REQUIRE(context);
    const float *y = nnc_context_output(context, 0, NULL);
    CU_ASSERT(isnan(y[0]));
    for (int i = 1; i < TOKENS; i++)
        CU_ASSERT_DOUBLE_EQUAL(y[i], (i - 1) / 2.0, 1e-5);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
