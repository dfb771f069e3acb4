/* What language models and detectors need: attention, caches, matrices in blocks, and sampling. */
#include "harness.h"

#include <math.h>

static const nnc_tensor *typed_input(trial *t, nnc_type type, nnc_shape shape) {
    const nnc_tensor_spec spec = {sizeof spec, .type = type, .shape = shape};
    return nnc_graph_add_input(t->graph, &spec);
}

static void attend(trial *t) {
    static const char *const modes[] = {"replace", "add", "before_bias"};
    const int64_t batch = pick(t, 1, 2), heads = pick(t, 1, 2), group = pick(t, 1, 3),
                  keys = pick(t, 8, 70);
    const bool cached = t->seed % 2;
    const int64_t queries = pick(t, 1, cached ? 6 : 4), depth = pick(t, 1, 20),
                  width = t->seed % 3 ? 8 : 7;
    const nnc_tensor *inputs[6] = {trial_input(t, NNC_SHAPE(batch, heads * group, queries, depth))};
    inputs[1] = trial_input(t, NNC_SHAPE(batch, heads, keys, depth));
    inputs[2] = trial_input(t, NNC_SHAPE(batch, heads, keys, width));
    inputs[3] = pick(t, 0, 1) ? trial_input(t, NNC_SHAPE(1, heads * group, 1, keys)) : NULL;
    inputs[4] = pick(t, 0, 1) ? typed_input(t, NNC_BOOL, NNC_SHAPE(batch, 1, queries, keys)) : NULL;
    if (cached) {
        inputs[5] = APPLY(t, "Add", typed_input(t, NNC_INT64, NNC_SHAPE(batch)),
                          INT64S(t, pick(t, 0, keys - queries - 1)));
        inputs[1] = APPLY(t, "TensorScatter", inputs[1],
                          trial_input(t, NNC_SHAPE(batch, heads, queries, depth)), inputs[5]);
    }
    const int64_t causal = cached || pick(t, 0, 1), window = cached ? pick(t, 0, 9) : 0;
    const float fill = cached || pick(t, 0, 1) ? -INFINITY : -3, softcap = (float)pick(t, 0, 1);
    expose(t, nnc_graph_apply(t->graph, "Attention", NNC_COUNT(inputs), inputs,
                              NNC_ATTRS(NNC_FLOATS("fill", fill), NNC_FLOATS("scale", 0.5F),
                                        NNC_FLOATS("softcap", softcap),
                                        NNC_INTS("is_causal", causal), NNC_INTS("window", window),
                                        NNC_INTS("hidden_to_zero", (int64_t)t->seed / 2 % 2),
                                        NNC_STRING("fill_mode", modes[t->seed % 3]))));
}

static void is_fused(trial *t) {
    CU_ASSERT(count_tasks(t->graph, "attention") == 1 && count_tasks(t->graph, "softmax") == 0);
}

TEST(attention_is_one_kernel) {
    compare_rounds(PLAIN | HALVES, 24, attend, is_fused);
}

static void multiply_blocks(trial *t) {
    const int64_t rows = t->seed % 2 ? pick(t, 1, 4) : pick(t, 5, 20), depth = pick(t, 16, 200);
    expose(t, block_product(t, rows, depth, pick(t, 1, 70)));
}

static void stays_packed(trial *t) {
    CU_ASSERT_EQUAL(count_tasks(t->graph, t->seed % 2 ? "block_gemv" : "block_columns"), 1);
}

TEST(matrices_in_blocks_stay_packed) {
    compare_rounds(PLAIN | HALVES, 16, multiply_blocks, stays_packed);
}

static void widen(test_random *random, const nnc_shape *shape, float *values) {
    (void)random;
    for (int64_t i = 0; shape->dims[shape->rank - 1] == 2 && i < nnc_shape_count(shape); i++)
        values[i] *= 1.7F;
}

static void sample(trial *t) {
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    const int64_t channels = pick(t, 1, 9), height = pick(t, 1, 12), width = pick(t, 3, 12);
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(2, channels, height, width));
    t->adjust = widen;
    expose(t, nnc_graph_apply(t->graph, "GridSample",
                              NNC_INPUTS(x, trial_input(t, NNC_SHAPE(2, 5, 3, 2))),
                              NNC_ATTRS(NNC_STRING("mode", t->seed % 4 ? "linear" : "nearest"),
                                        NNC_STRING("padding_mode", paddings[t->seed % 3]),
                                        NNC_INTS("align_corners", (int64_t)t->seed % 2))));
    float boxes[5 * 4];
    for (size_t i = 0; i < NNC_COUNT(boxes); i++)
        boxes[i] = random_float(&t->random, i % 4 < 2 ? -4 : 6, i % 4 < 2 ? 10 : 30);
    expose(t, nnc_graph_apply(
                  t->graph, "RoiAlign",
                  NNC_INPUTS(x, trial_constant(t, NNC_FLOAT32, NNC_SHAPE(5, 4), boxes),
                             typed_input(t, NNC_INT64, NNC_SHAPE(5))),
                  NNC_ATTRS(NNC_INTS("output_height", 3), NNC_INTS("output_width", 2),
                            NNC_FLOATS("spatial_scale", 0.5F),
                            NNC_INTS("sampling_ratio", (int64_t)t->seed % 3),
                            NNC_STRING("coordinate_transformation_mode",
                                       t->seed % 2 ? "half_pixel" : "output_half_pixel"))));
}

TEST(images_are_sampled) {
    compare_rounds(EVERY_MODE, 12, sample, NULL);
}

TEST(a_start_past_the_cache_fails_the_run) {
    trial t = trial_begin(mode_runtime(PLAIN), 0);
    const nnc_tensor *start = typed_input(&t, NNC_INT64, NNC_SHAPE(1));
    expose(&t, APPLY(&t, "TensorScatter", trial_input(&t, NNC_SHAPE(1, 1, 4, 2)),
                     trial_input(&t, NNC_SHAPE(1, 1, 2, 2)), start));
    REQUIRE(trial_matches_reference(&t, ALL_ON_OPENCL, 0));
    *(int64_t *)nnc_context_input(nnc_graph_context(t.graph), 0) = 3;
    CHECK_FAILS(nnc_context_run(nnc_graph_context(t.graph)), NNC_ERROR_ARGUMENT,
                "2 entries from index 3 on are out of range");
    trial_end(&t);
}
