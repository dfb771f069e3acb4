/* What decoders are made of: attention over a cache, rotary embedding and RMS normalization. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t up_to(trial *t, int64_t most) {
    return random_int(&t->random, 1, most);
}

/* Stored token by token, as projections give them. */
static const nnc_tensor *heads_of(trial *t, nnc_shape shape) {
    const int64_t *dims = shape.dims;
    return nnc_graph_apply(
        t->graph, "Transpose",
        NNC_INPUTS(trial_input(t, NNC_SHAPE(dims[0], dims[2], dims[1], dims[3]))),
        NNC_ATTRS(NNC_INTS("perm", 0, 2, 1, 3)));
}

static const nnc_tensor *rotated(trial *t, const nnc_tensor *x, nnc_shape shape) {
    const int64_t half = up_to(t, shape.dims[3] / 2);
    const nnc_shape angles = NNC_SHAPE(up_to(t, 2) == 1 ? shape.dims[0] : 1, shape.dims[2], half);
    return nnc_graph_apply(t->graph, "RotaryEmbedding",
                           NNC_INPUTS(x, trial_input(t, angles), trial_input(t, angles)),
                           NNC_ATTRS(NNC_INTS("interleaved", up_to(t, 2) - 1),
                                     NNC_INTS("rotary_embedding_dim", 2 * half)));
}

static void build_layer(trial *t) {
    const int64_t batch = up_to(t, 2), groups = up_to(t, 2), depth = 2 * up_to(t, 18);
    const int64_t tokens = up_to(t, 3) == 1 ? 1 : up_to(t, 30);
    const int64_t capacity = tokens + up_to(t, up_to(t, 4) == 1 ? 700 : 40) - 1;
    const int64_t starts[] = {up_to(t, capacity - tokens + 1) - 1, capacity - tokens};
    const nnc_shape queries = NNC_SHAPE(batch, groups * up_to(t, 3), tokens, depth);
    const nnc_tensor *inputs[6] = {[5] = trial_constant(t, NNC_INT64, NNC_SHAPE(batch), starts)};
    inputs[0] =
        nnc_graph_apply(t->graph, "RMSNormalization",
                        NNC_INPUTS(heads_of(t, queries), trial_weights(t, NNC_SHAPE(depth), 1)),
                        NNC_ATTRS(NNC_INTS("axis", -up_to(t, 2))));
    inputs[0] = rotated(t, inputs[0], queries);
    for (int i = 1; i <= 2; i++) {
        const nnc_tensor *cache = trial_input(t, NNC_SHAPE(batch, groups, capacity, depth));
        const nnc_tensor *fresh = heads_of(t, NNC_SHAPE(batch, groups, tokens, depth));
        inputs[i] = nnc_graph_apply(t->graph, "TensorScatter", NNC_INPUTS(cache, fresh, inputs[5]),
                                    NNC_NO_ATTRS);
    }
    inputs[3] = up_to(t, 3) == 1 ? trial_input(t, NNC_SHAPE(batch, 1, tokens, capacity)) : NULL;
    nnc_graph_add_output(t->graph, inputs[1], "keys");
    nnc_graph_add_output(
        t->graph,
        nnc_graph_apply(t->graph, "Attention", NNC_COUNT(inputs), inputs,
                        NNC_ATTRS(NNC_FLOATS("scale", 0.5F), NNC_FLOATS("fill", -INFINITY),
                                  NNC_INTS("is_causal", 1),
                                  NNC_INTS("window", up_to(t, 2) == 1 ? up_to(t, capacity) : 0))),
        "y");
}

TEST(a_decoder_layer_is_the_same_whole_and_decomposed) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.narrow.file=" NARROW_PLUGIN));
    for (uint64_t seed = 1; seed <= 60; seed++) {
        trial t = trial_begin(runtime, seed);
        t.least_magnitude = 1;
        build_layer(&t);
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 1e-5));
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=narrow"), 1e-5));
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

/* ---- Decoding with GroupQueryAttention ---- */

enum { WIDTH = 16, RESULT = 8, STEPS = 1000 };

static long allocations;

static void *allocate(void *user, size_t size, size_t alignment) {
    (void)user;
    void *memory = NULL;
    allocations++;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

/* Two query heads and one key head of four elements, packed, with a window of 50. */
static nnc_graph *decoder(nnc_runtime *runtime, int capacity, bool sliding) {
    char text[512];
    snprintf(text, sizeof text,
             "in x:float32:1,t,16 last:int32:1 k:float32:1,1,%d,4 v:float32:1,1,%d,4;"
             "y k2 v2 = com.microsoft.GroupQueryAttention x _ _ k v last #%d <%d,2> <%d,2> "
             "num_heads=2 kv_num_heads=1 do_rotary=1 local_window_size=50 sliding_window_cache=%d;"
             "out y k2 v2;",
             capacity, capacity, STEPS, STEPS, STEPS, sliding);
    nnc_graph *graph = load_text(runtime, text);
    REQUIRE_OK(nnc_graph_set(graph, "graph.state", "k=k2, v=v2"));
    REQUIRE_OK(nnc_graph_finalize(graph));
    return graph;
}

static nnc_status feed(nnc_context *context, const float *tokens, int32_t first, int32_t count) {
    NNC_TRY(nnc_context_set_input_shapes(context,
                                         NNC_LIST(nnc_shape, {3, {1, count, WIDTH}}, {1, {1}})));
    memcpy(nnc_context_input(context, 0), tokens + (size_t)first * WIDTH,
           sizeof(float) * WIDTH * (size_t)count);
    *(int32_t *)nnc_context_input(context, 1) = first + count - 1;
    return nnc_context_run(context);
}

static void check_steps(nnc_context *context, const float *tokens, const float *wanted,
                        int32_t size) {
    int wrong = 0;
    for (int32_t first = 0; first < STEPS; first += size) {
        REQUIRE_OK(feed(context, tokens, first, size));
        const float *y = nnc_context_output(context, 0, NULL);
        for (int32_t i = 0; i < size * RESULT; i++)
            wrong += !(fabsf(y[i] - wanted[first * RESULT + i]) < 1e-5F);
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

TEST(decoding_step_by_step_matches_one_pass_and_copies_nothing) {
    static float tokens[STEPS * WIDTH];
    test_random random = {1};
    for (size_t i = 0; i < NNC_COUNT(tokens); i++)
        tokens[i] = random_float(&random, -1, 1);
    nnc_runtime *runtime = NULL;
    const nnc_runtime_options options = {sizeof options, .allocator = {allocate, release}};
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    nnc_graph *whole = decoder(runtime, STEPS, false);
    REQUIRE_OK(feed(nnc_graph_context(whole), tokens, 0, STEPS));
    const float *wanted = nnc_context_output(nnc_graph_context(whole), 0, NULL);

    nnc_context *context = NULL;
    const void *before = NULL, *after = NULL;
    REQUIRE_OK(nnc_context_create(whole, &context));
    REQUIRE_OK(nnc_context_read_state(context, 0, NULL, &before));
    const long allocated = allocations;
    check_steps(context, tokens, wanted, 1);
    CU_ASSERT_EQUAL(allocations, allocated);
    REQUIRE_OK(feed(context, tokens, 0, 1));
    REQUIRE_OK(nnc_context_read_state(context, 0, NULL, &after));
    CU_ASSERT_PTR_EQUAL(before, after);
    *(int32_t *)nnc_context_input(context, 1) = STEPS;
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "out of range");
    nnc_context_destroy(context);

    for (int32_t size = 1; size <= 125; size *= 5) {
        nnc_graph *sliding = decoder(runtime, 57, true);
        check_steps(nnc_graph_context(sliding), tokens, wanted, size);
        nnc_graph_destroy(sliding);
    }
    nnc_graph_destroy(whole);
    nnc_runtime_destroy(runtime);
}
