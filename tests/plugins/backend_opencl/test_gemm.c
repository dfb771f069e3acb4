/* Convolutions and MatMul against the reference. What becomes a build option varies
 * little, to keep the number of programs down; everything else is drawn at random. */
#include "harness.h"

typedef struct geometry {
    int64_t groups, inputs, outputs; /* channels of one group */
    int64_t kernel[2], strides[2], dilations[2];
} geometry;

static geometry any_geometry(trial *t) {
    geometry g = {.groups = 1, .inputs = pick(t, 4, 13), .outputs = pick(t, 2, 37)};
    for (int axis = 0; axis < 2; axis++) {
        g.kernel[axis] = pick(t, 1, 3);
        g.strides[axis] = pick(t, 1, 3);
        g.dilations[axis] = pick(t, 1, 2);
    }
    return g;
}

static geometry with_rows(geometry g, int64_t kernel, int64_t stride, int64_t dilation) {
    g.kernel[0] = kernel;
    g.strides[0] = stride;
    g.dilations[0] = dilation;
    return g;
}

static void add_convolution(trial *t, const char *op, geometry g, const char *method) {
    const bool transposed = strcmp(op, "Conv") != 0;
    nnc_shape shape = NNC_SHAPE(pick(t, 1, 2), g.groups * g.inputs, 0, 0);
    int64_t pads[4];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t span = (g.kernel[axis] - 1) * g.dilations[axis] + 1;
        shape.dims[2 + axis] = transposed ? pick(t, 5, 6) : span + pick(t, 0, 9);
        pads[axis] = pick(t, 0, 2);
        pads[2 + axis] = pick(t, 0, 2);
    }
    const nnc_tensor *x = trial_input(t, shape);
    const nnc_tensor *w = trial_weights(
        t,
        transposed ? NNC_SHAPE(g.groups * g.inputs, g.outputs, g.kernel[0], g.kernel[1])
                   : NNC_SHAPE(g.groups * g.outputs, g.inputs, g.kernel[0], g.kernel[1]),
        0.5F);
    const nnc_tensor *bias =
        pick(t, 0, 1) ? trial_weights(t, NNC_SHAPE(g.groups * g.outputs), 1) : NULL;
    expose(t, nnc_graph_apply(t->graph, op, NNC_INPUTS(x, w, bias),
                              NNC_ATTRS(NNC_INTS("group", g.groups),
                                        NNC_INT_ARRAY("strides", 2, g.strides),
                                        NNC_INT_ARRAY("dilations", 2, g.dilations),
                                        NNC_INT_ARRAY("pads", 4, pads))));
    char key[64];
    snprintf(key, sizeof key, "op.%s.convolution", op);
    if (method)
        REQUIRE_OK(nnc_graph_set(t->graph, key, method));
}

#define RUNS(kernel)                                                                               \
    static void runs_##kernel(trial *t) {                                                          \
        CU_ASSERT_EQUAL(count_tasks(t->graph, #kernel), 1);                                        \
    }
RUNS(direct)
RUNS(depthwise)
RUNS(winograd_output)
RUNS(gemv)

static void build_gemm(trial *t) {
    add_convolution(t, "Conv", any_geometry(t), "gemm");
}

TEST(gemm_convolution) {
    compare_rounds(EVERY_MODE, 12, build_gemm, NULL);
}

static void build_grouped(trial *t) {
    geometry g = any_geometry(t);
    g.groups = pick(t, 2, 7);
    g.inputs = pick(t, 1, 6);
    g.outputs = pick(t, 1, 9);
    add_convolution(t, "Conv", g, "gemm");
}

TEST(grouped_convolution) {
    compare_rounds(PLAIN | IMAGES, 12, build_grouped, NULL);
}

static void build_direct(trial *t) {
    geometry g = with_rows(any_geometry(t), 3, 2, 1);
    g.groups = pick(t, 1, 2);
    g.inputs = g.groups == 1 ? 3 : g.inputs;
    add_convolution(t, "Conv", g, "direct");
}

TEST(direct_convolution) {
    compare_rounds(EVERY_MODE, 6, build_direct, runs_direct);
}

static void build_depthwise(trial *t) {
    geometry g =
        t->seed % 2 ? with_rows(any_geometry(t), 3, 1, 2) : with_rows(any_geometry(t), 5, 2, 1);
    g.groups = pick(t, 2, 14);
    g.inputs = g.outputs = 1;
    add_convolution(t, "Conv", g, NULL);
}

TEST(depthwise_convolution) {
    compare_rounds(EVERY_MODE, 6, build_depthwise, runs_depthwise);
}

static void build_winograd(trial *t) {
    const geometry g = {1, pick(t, 1, 9), pick(t, 2, 19), {3, 3}, {1, 1}, {1, 1}};
    add_convolution(t, "Conv", g, "winograd");
}

TEST(winograd_convolution) {
    compare_rounds(EVERY_MODE, 4, build_winograd, runs_winograd_output);
}

static void build_winograd_near_miss(trial *t) {
    geometry g = {1, 5, 7, {3, 3}, {1, 1}, {1, 1}};
    int64_t *const changes[] = {&g.groups, &g.kernel[1], &g.strides[0], &g.dilations[1]};
    *changes[t->seed % NNC_COUNT(changes)] = 2;
    add_convolution(t, "Conv", g, "winograd");
}

TEST(the_winograd_hint_gives_way_where_it_cannot_apply) {
    compare_rounds(PLAIN, 4, build_winograd_near_miss, NULL);
}

static void build_transposed(trial *t) {
    geometry g = any_geometry(t);
    g.groups = pick(t, 1, 2);
    g.outputs = pick(t, 1, 9);
    add_convolution(t, "ConvTranspose", g, "gemm");
}

static void build_transposed_depthwise(trial *t) {
    geometry g = with_rows(any_geometry(t), 4, 2, 1);
    g.groups = pick(t, 2, 9);
    g.inputs = g.outputs = 1;
    add_convolution(t, "ConvTranspose", g, NULL);
}

TEST(transposed_convolution) {
    compare_rounds(PLAIN | IMAGES, 10, build_transposed, NULL);
    compare_rounds(PLAIN, 3, build_transposed_depthwise, NULL);
}

static void build_one_dimensional(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(pick(t, 1, 2), 6, pick(t, 9, 30)));
    x = nnc_graph_apply(t->graph, "Conv", NNC_INPUTS(x, trial_weights(t, NNC_SHAPE(9, 6, 3), 0.5F)),
                        NNC_ATTRS(NNC_INTS("dilations", 2), NNC_INTS("pads", 1, 2)));
    x = nnc_graph_apply(t->graph, "ConvTranspose",
                        NNC_INPUTS(x, trial_weights(t, NNC_SHAPE(9, 5, 4), 0.5F)),
                        NNC_ATTRS(NNC_INTS("strides", 3), NNC_INTS("output_padding", 2)));
    expose(t, x);
}

TEST(one_spatial_axis) {
    compare_rounds(PLAIN, 3, build_one_dimensional, NULL);
}

static void build_fused(trial *t) {
    const int64_t channels = pick(t, 5, 18);
    const nnc_tensor *x = nc4hw4_input(t, NNC_SHAPE(pick(t, 1, 2), channels, 5, pick(t, 2, 7)));
    const nnc_tensor *sum = APPLY(t, "Add", x, same_conv(t, x, channels, channels, 1));
    static const char *const activations[] = {"Relu", "HardSwish", "LeakyRelu", "Sigmoid"};
    const nnc_tensor *y = APPLY(t, activations[t->seed % NNC_COUNT(activations)], sum);
    /* A second GEMM shows up anything but zeros in the lanes after the last channel. */
    expose(t, same_conv(t, y, channels, 6, 1));
}

static void has_no_elementwise_task(trial *t) {
    CU_ASSERT_EQUAL(count_tasks(t->graph, "quad_map") + count_tasks(t->graph, "map"), 0);
}

TEST(residual_and_activation_are_fused) {
    compare_rounds(PLAIN, 4, build_fused, has_no_elementwise_task);
    compare_rounds(IMAGES | HALVES, 3, build_fused, has_no_elementwise_task);
}

static void build_unfusable(trial *t) {
    const nnc_tensor *small = same_conv(t, trial_input(t, NNC_SHAPE(1, 6, 1, 5)), 6, 7, 1);
    expose(t, APPLY(t, "Add", small, trial_input(t, NNC_SHAPE(2, 7, 3, 5))));

    const nnc_tensor *x = trial_input(t, NNC_SHAPE(1, 6, 3, 5));
    const nnc_tensor *read_twice = same_conv(t, x, 6, 6, 1);
    expose(t, APPLY(t, "Relu", read_twice));
    expose(t, read_twice);
    expose(t, APPLY(t, "Sub", x, same_conv(t, x, 6, 6, 1)));
    expose(t, APPLY(t, "Add", APPLY(t, "Relu", same_conv(t, x, 6, 6, 1)), x));
    const nnc_tensor *doubled = same_conv(t, x, 6, 6, 1);
    expose(t, APPLY(t, "Add", doubled, doubled));
}

TEST(near_misses_are_not_fused) {
    compare_rounds(PLAIN, 1, build_unfusable, NULL);
}

static void build_matmul(trial *t) {
    const bool whole_vectors = pick(t, 0, 1);
    const int64_t m = pick(t, 5, 21), k = whole_vectors ? 8 : pick(t, 1, 19);
    const int64_t n = whole_vectors ? 16 : pick(t, 1, 35),
                  batches[] = {pick(t, 1, 2), pick(t, 1, 3)};
    const nnc_shape left = NNC_SHAPE(batches[0], pick(t, 0, 1) ? batches[1] : 1, m, k);
    const nnc_shape right = pick(t, 0, 1) ? NNC_SHAPE(batches[1], k, n) : NNC_SHAPE(k, n);
    const nnc_tensor *a = APPLY(t, "Neg", trial_input(t, left));
    const nnc_tensor *b =
        pick(t, 0, 1) ? APPLY(t, "Abs", trial_input(t, right)) : trial_weights(t, right, 1);
    expose(t, APPLY(t, "MatMul", a, b));
}

TEST(batched_matmul) {
    compare_rounds(PLAIN | HALVES, 16, build_matmul, NULL);
}

static void build_general_gemm(trial *t) {
    const int64_t m = pick(t, 5, 9), k = pick(t, 1, 12), n = pick(t, 1, 20);
    const int64_t turn_a = pick(t, 0, 1), turn_b = pick(t, 0, 1);
    const nnc_shape right = turn_b ? NNC_SHAPE(n, k) : NNC_SHAPE(k, n);
    const nnc_tensor *a = trial_input(t, turn_a ? NNC_SHAPE(k, m) : NNC_SHAPE(m, k));
    const nnc_tensor *b = pick(t, 0, 1) ? trial_input(t, right) : trial_weights(t, right, 1);
    const nnc_tensor *c =
        pick(t, 0, 1) ? trial_input(t, NNC_SHAPE(n)) : trial_weights(t, NNC_SHAPE(n), 1);
    const nnc_tensor *y =
        nnc_graph_apply(t->graph, "Gemm", NNC_INPUTS(a, b, c),
                        NNC_ATTRS(NNC_INTS("transA", turn_a), NNC_INTS("transB", turn_b)));
    expose(t, APPLY(t, "Relu", APPLY(t, "Add", y, trial_input(t, NNC_SHAPE(m, n)))));
}

TEST(transposed_operands_and_computed_biases) {
    compare_rounds(PLAIN, 12, build_general_gemm, NULL);
}

static void build_few_rows(trial *t) {
    const int64_t k = pick(t, 1, 150);
    const nnc_tensor *a = trial_input(t, NNC_SHAPE(pick(t, 1, 4), k));
    expose(t, APPLY(t, "MatMul", a, trial_weights(t, NNC_SHAPE(k, pick(t, 1, 40)), 1)));
}

TEST(gemm_of_few_rows) {
    compare_rounds(PLAIN | HALVES, 4, build_few_rows, runs_gemv);
}

static const nnc_tensor *split_heads(trial *t, const nnc_tensor *x, int64_t length, int64_t last) {
    x = APPLY(t, "MatMul", x, trial_weights(t, NNC_SHAPE(32, 32), 0.3F));
    x = APPLY(t, "Reshape", x, INT64S(t, 1, length, 2, 16));
    return nnc_graph_apply(t->graph, "Transpose", NNC_INPUTS(x),
                           NNC_ATTRS(NNC_INTS("perm", 0, 2, 4 - last, last)));
}

static void build_encoder_layer(trial *t) {
    const int64_t length = t->seed % 2 ? 16 : 7;
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(1, length, 32));
    const nnc_tensor *scores =
        APPLY(t, "MatMul", split_heads(t, x, length, 3), split_heads(t, x, length, 1));
    scores = APPLY(t, "Add", scores, trial_input(t, NNC_SHAPE(1, 1, 1, length)));
    const nnc_tensor *y =
        APPLY(t, "MatMul", APPLY(t, "Softmax", scores), split_heads(t, x, length, 3));
    y = nnc_graph_apply(t->graph, "Transpose", NNC_INPUTS(y),
                        NNC_ATTRS(NNC_INTS("perm", 0, 2, 1, 3)));
    y = APPLY(t, "Add", APPLY(t, "Reshape", y, INT64S(t, 1, length, 32)), x);
    y = APPLY(t, "LayerNormalization", y, trial_weights(t, NNC_SHAPE(32), 1));
    expose(t, APPLY(t, "Gelu", APPLY(t, "MatMul", y, trial_weights(t, NNC_SHAPE(32, 20), 0.3F))));
}

TEST(a_transformer_encoder_layer) {
    compare_rounds(PLAIN, 2, build_encoder_layer, NULL);
}

/* As in a TensorFlow Lite model with dynamic-range weights. */
static const nnc_tensor *eight_bit_weights(trial *t, nnc_shape shape, int64_t axis) {
    uint8_t bytes[512];
    float scales[16];
    int32_t zero_points[16];
    const bool is_signed = pick(t, 0, 1);
    for (size_t i = 0; i < NNC_COUNT(bytes); i++)
        bytes[i] = (uint8_t)pick(t, 0, 255);
    for (size_t i = 0; i < NNC_COUNT(scales); i++) {
        scales[i] = random_float(&t->random, 0.002F, 0.01F);
        zero_points[i] = is_signed ? 0 : (int32_t)pick(t, 100, 150);
    }
    const nnc_tensor_spec spec = {
        .struct_size = sizeof spec,
        .type = is_signed ? NNC_INT8 : NNC_UINT8,
        .shape = shape,
        .quantization = {pick(t, 0, 1) ? 1 : (size_t)shape.dims[axis], axis, scales, zero_points},
        .data = bytes,
        .data_size = (size_t)nnc_shape_count(&shape)};
    return nnc_graph_add_constant(t->graph, &spec);
}

static void build_eight_bit_weights(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(1, 5, 6, 9));
    x = APPLY(t, "Conv", x, eight_bit_weights(t, NNC_SHAPE(7, 5, 2, 3), 0));
    expose(t, APPLY(t, "MatMul", x, eight_bit_weights(t, NNC_SHAPE(7, 11), 1)));
}

TEST(eight_bit_weights_are_computed_in_float) {
    compare_rounds(PLAIN, 4, build_eight_bit_weights, NULL);
}
