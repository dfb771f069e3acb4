/* Matrix products, attention, the blocks made of them, and recurrent layers. */
#include "tensors.h"

#include <math.h>

static nnc_shape matrices(nnc_shape batch, int64_t rows, int64_t columns) {
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

static const nnc_tensor *product(trial *t) {
    const nnc_shape batch = random_shape(t, pick(t, 0, 2), 6);
    const nnc_shape sizes = random_shape(t, 3, 100000);
    const int64_t *dims = sizes.dims;
    const nnc_shape second = matrices(random_part_of(t, batch), dims[1], dims[2]);
    const nnc_tensor *a = strided_input(t, matrices(random_part_of(t, batch), dims[0], dims[1]));
    const nnc_tensor *b = pick(t, 0, 2) ? strided_input(t, second) : trial_weights(t, second, 1);
    const nnc_tensor *y = APPLY(t, "MatMul", a, b);
    y = APPLY(t, "Add", y, pick(t, 0, 1) ? scalar(t, 2) : trial_weights(t, NNC_SHAPE(dims[2]), 2));
    return APPLY(t, PICK_FROM(t, const char *, "Identity", "Relu", "Tanh"), y);
}

TEST(products_match_the_reference) {
    run_rounds(&(rounds){100, product, 1e-4, .kernel = "batched_gemm"});
}

/* Large enough for its pages to be given back while it is packed. */
static const nnc_tensor *large_weights(trial *t) {
    const int64_t depth = pick(t, 400, 500), columns = pick(t, 400, 500);
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(2, depth));
    return APPLY(t, "MatMul", x, trial_weights(t, NNC_SHAPE(depth, columns), 1));
}

TEST(a_large_matrix_is_packed_in_bands) {
    run_rounds(&(rounds){2, large_weights, .kernel = "gemm"});
}

/* Each of the near misses keeps some part of the pattern from being fused. */
static const nnc_tensor *perhaps_scaled(trial *t, const nnc_tensor *x) {
    const int64_t way = pick(t, 0, 29);
    if (way == 0)
        nnc_graph_add_output(t->graph, x, NULL);
    if (way == 1)
        return APPLY(t, "Div", scalar(t, 9), APPLY(t, "Add", APPLY(t, "Abs", x), scalar(t, 9)));
    if (way == 2)
        return APPLY(t, "Mul", x, trial_input(t, NNC_SHAPE(1)));
    if (way < 8)
        return APPLY(t, "Mul", scalar(t, -0.6F), x);
    return way < 14 ? APPLY(t, "Div", x, scalar(t, 1.5F)) : x;
}

static const nnc_tensor *perhaps_masked(trial *t, const nnc_tensor *x, nnc_shape shape) {
    if (pick(t, 0, 1)) {
        const nnc_tensor *mask = strided_input(t, random_part_of(t, shape));
        x = pick(t, 0, 1) ? APPLY(t, "Add", x, mask) : APPLY(t, "Add", mask, x);
    }
    if (pick(t, 0, 2))
        return x;
    const nnc_tensor *hidden =
        APPLY(t, "Less", strided_input(t, random_part_of(t, shape)), scalar(t, 0));
    const nnc_tensor *fill = pick(t, 0, 5) ? scalar(t, PICK_FROM(t, float, -3.4e38F, -INFINITY, 1))
                                           : trial_input(t, NNC_SHAPE(1));
    return pick(t, 0, 1) ? APPLY(t, "Where", hidden, fill, x) : APPLY(t, "Where", hidden, x, fill);
}

static const nnc_tensor *attention(trial *t) {
    const nnc_shape heads = random_shape(t, pick(t, 0, 2), 6);
    const nnc_shape shared = pick(t, 0, 3) ? heads : random_part_of(t, heads);
    const nnc_shape lengths = random_shape(t, 2, 5000);
    const int64_t queries = lengths.dims[0], keys = lengths.dims[1], depth = pick(t, 1, 20);
    const nnc_tensor *q = perhaps_scaled(t, strided_input(t, matrices(heads, queries, depth)));
    const nnc_tensor *k = perhaps_scaled(t, strided_input(t, matrices(shared, depth, keys)));
    const nnc_tensor *x = perhaps_scaled(t, APPLY(t, "MatMul", q, k));
    x = perhaps_masked(t, x, matrices(heads, queries, keys));
    x = nnc_graph_apply(t->graph, "Softmax", NNC_INPUTS(x),
                        NNC_ATTRS(NNC_INTS("axis", pick(t, 0, 11) ? -1 : -2)));
    if (pick(t, 0, 11) == 0)
        nnc_graph_add_output(t->graph, x, NULL);
    x = APPLY(t, "MatMul", x, strided_input(t, matrices(shared, keys, pick(t, 2, 36))));
    return delivered(t, x, heads.rank + 2);
}

TEST(attention_matches_the_reference) {
    run_rounds(&(rounds){140, attention, 1e-4, .kernel = "attention"});
}

static const nnc_tensor *dense(trial *t, const nnc_tensor *x, int64_t inputs, int64_t outputs) {
    x = APPLY(t, "MatMul", x,
              trial_weights(t, NNC_SHAPE(inputs, outputs), 1 / sqrtf((float)inputs)));
    return APPLY(t, "Add", x, trial_weights(t, NNC_SHAPE(outputs), 1));
}

static const nnc_tensor *feed_forward(trial *t, const nnc_tensor *x, int64_t width) {
    x = APPLY(t, "LayerNormalization", x, trial_weights(t, NNC_SHAPE(width), 1));
    return dense(t, APPLY(t, "Gelu", dense(t, x, width, 3 * width)), 3 * width, width);
}

/* A residual that is added after a Transpose, as in ConvNeXt, or a Reshape, as in transformers. */
static const nnc_tensor *residual_blocks(trial *t) {
    const int64_t batch = PICK_FROM(t, int64_t, 1, 1, 2), channels = pick(t, 8, 26);
    const int64_t height = pick(t, 2, 30), width = pick(t, 2, 9);
    const bool tokens = pick(t, 0, 1);
    const nnc_shape shape = tokens ? NNC_SHAPE(batch, height * width, channels)
                                   : NNC_SHAPE(batch, channels, height, width);
    const nnc_tensor *x = strided_input(t, shape);
    for (int block = 0; block < 2; block++) {
        const nnc_tensor *y = tokens ? reshaped(t, x, NNC_SHAPE(-1, channels))
                                     : transposed(t, x, NNC_SHAPE(0, 2, 3, 1));
        y = feed_forward(t, y, channels);
        y = tokens ? reshaped(t, y, shape) : transposed(t, y, NNC_SHAPE(0, 3, 1, 2));
        if (pick(t, 0, 7) == 0)
            nnc_graph_add_output(t->graph, y, NULL);
        x = APPLY(t, "Add", y, pick(t, 0, 5) ? x : strided_input(t, random_part_of(t, shape)));
        x = activate(t, (image){x}).tensor;
    }
    return x;
}

TEST(residual_blocks_match_the_reference) {
    run_rounds(&(rounds){32, residual_blocks, 1e-4, .kernel = "layer_norm+gemm+gemm"});
}

static const nnc_tensor *recurrence(trial *t) {
    const int64_t gates = PICK_FROM(t, int64_t, 1, 3, 3, 4, 4);
    const char *direction = PICK_FROM(t, const char *, "forward", "reverse", "bidirectional");
    const int64_t ways = direction[0] == 'b' ? 2 : 1, size = pick(t, 1, 36), width = pick(t, 1, 20);
    const int64_t steps = pick(t, 1, 6), batch = PICK_FROM(t, int64_t, 1, 1, 2, 3, 14);
    int32_t lengths[14];
    for (int64_t i = 0; i < batch; i++)
        lengths[i] = (int32_t)(pick(t, 0, 1) ? steps : pick(t, 0, steps));
    const nnc_tensor *inputs[7] = {strided_input(t, NNC_SHAPE(steps, batch, width))};
    inputs[1] = trial_weights(t, NNC_SHAPE(ways, gates * size, width), 0.5F);
    inputs[2] = trial_weights(t, NNC_SHAPE(ways, gates * size, size), 0.3F);
    inputs[3] = pick(t, 0, 3) ? trial_weights(t, NNC_SHAPE(ways, 2 * gates * size), 1) : NULL;
    inputs[4] = pick(t, 0, 2) ? NULL : trial_constant(t, NNC_INT32, NNC_SHAPE(batch), lengths);
    for (int i = 5; i < 7; i++)
        inputs[i] = pick(t, 0, 2) ? strided_input(t, NNC_SHAPE(ways, batch, size)) : NULL;
    const nnc_attr rectify = {"activations", NNC_ATTR_STRINGS, (uint32_t)ways,
                              .strings = NNC_LIST(const char *, "Relu", "Relu")};
    const nnc_attr attrs[] = {NNC_INTS("hidden_size", size), NNC_STRING("direction", direction),
                              gates == 1 ? rectify : NNC_INTS("linear_before_reset", 1)};
    const nnc_tensor *outputs[3] = {0};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .op = gates == 1   ? "RNN"
                                      : gates == 3 ? "GRU"
                                                   : "LSTM",
                                .input_count = gates == 4 ? 7 : 6,
                                .inputs = inputs,
                                .output_count = gates == 4 ? 3 : 2,
                                .attr_count = gates == 4 ? 2 : (uint32_t)pick(t, 2, 3),
                                .attrs = attrs};
    REQUIRE_OK(nnc_graph_add_node(t->graph, &spec, outputs));
    for (uint32_t i = 1; i < spec.output_count; i++)
        nnc_graph_add_output(t->graph, outputs[i], NULL);
    return delivered(t, outputs[0], 4);
}

TEST(recurrent_layers_match_the_reference) {
    run_rounds(&(rounds){80, recurrence, .kernel = "recurrent"});
}

TEST(a_sequence_longer_than_its_input_is_refused) {
    nnc_runtime *runtime = test_runtime(SETTINGS("graph.target=cpu", "graph.fallback=off"));
    trial t = trial_begin(runtime, 0);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(3, 1, 4));
    const nnc_tensor *weights = trial_weights(&t, NNC_SHAPE(1, 4, 4), 1);
    const nnc_tensor *length = trial_constant(&t, NNC_INT32, NNC_SHAPE(1), &(int32_t){4});
    nnc_graph_add_output(t.graph,
                         nnc_graph_apply(t.graph, "RNN",
                                         NNC_INPUTS(x, weights, weights, NULL, length),
                                         NNC_ATTRS(NNC_INTS("hidden_size", 4))),
                         NULL);
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    CHECK_FAILS(nnc_context_run(nnc_graph_context(t.graph)), NNC_ERROR_ARGUMENT,
                "cannot have 4 of 3 steps");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
