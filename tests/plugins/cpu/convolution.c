/* Single layers of each kind, in odd sizes. */
#include "layers.h"

#include <math.h>

static image random_image(trial *t, int64_t channels) {
    const int64_t batch = PICK_FROM(t, int64_t, 1, 1, 1, 2);
    const int64_t height = pick(t, 1, 12);
    return image_input(t, batch, channels, height, pick(t, 1, 21));
}

/* A residual, perhaps one that broadcasts and so must not be fused, then an activation. */
static const nnc_tensor *finish(trial *t, image y) {
    const int64_t kind = pick(t, 0, 3);
    if (kind < 2)
        y = combine(t, "Add", y,
                    trial_input(t, NNC_SHAPE(y.batch, y.channels, kind ? 1 : y.height, y.width)));
    return activate(t, y).tensor;
}

static const nnc_tensor *any_convolution(trial *t) {
    const int64_t groups = PICK_FROM(t, int64_t, 1, 1, 1, 2, 5, 6);
    const image x = random_image(t, groups * pick(t, 1, 20 / groups));
    window w = pick(t, 0, 3) ? random_window(t, &x, 4) : same_window(1, pick(t, 1, 2));
    w.groups = groups;
    return finish(t, convolve(t, x, groups * pick(t, 1, pick(t, 0, 3) ? 80 / groups : 3), w));
}

TEST(convolutions_match_the_reference) {
    run_rounds(&(rounds){120, any_convolution, .kernel = "conv_gemm"});
}

static const nnc_tensor *deep_convolution(trial *t) {
    const image x = image_input(t, 1, PICK_FROM(t, int64_t, 130, 256, 512), 3, pick(t, 3, 9));
    return finish(t, convolve(t, x, pick(t, 60, 200), same_window(1, 1)));
}

TEST(deep_convolutions_match_the_reference) {
    run_rounds(&(rounds){8, deep_convolution, .kernel = "gemm"});
}

/* Enough work that the kernel is given a block's panels a few at a time. */
static const nnc_tensor *sliced_convolution(trial *t) {
    const image x = image_input(t, 1, 1500, 6, 9);
    return finish(t, convolve(t, x, pick(t, 900, 940), same_window(1, 1)));
}

TEST(convolutions_in_several_slices_match_the_reference) {
    run_rounds(&(rounds){2, sliced_convolution, .kernel = "gemm"});
}

static void with_non_finite(test_random *random, const nnc_shape *shape, float *values) {
    static const float kinds[] = {NAN, INFINITY, -INFINITY};
    const int64_t count = nnc_shape_count(shape);
    for (int64_t left = 1 + count / 200; left > 0; left--) {
        const int64_t at = random_int(random, 0, count - 1);
        values[at] = kinds[random_int(random, 0, 2)];
    }
}

/* The residual is computed and then dies, so that the layer could write over it. */
static const nnc_tensor *narrow_groups(trial *t) {
    const int64_t groups = PICK_FROM(t, int64_t, 2, 3, 4, 6, 16), outputs = groups * pick(t, 1, 8);
    const image x = random_image(t, groups * pick(t, 1, 5));
    window w = pick(t, 0, 3) ? random_window(t, &x, 3) : same_window(1, 1);
    w.groups = groups;
    t->adjust = with_non_finite;
    const image residual = pick(t, 0, 1) ? convolve(t, x, outputs, w) : (image){0};
    image y = convolve(t, x, outputs, w);
    y = residual.tensor ? combine(t, "Add", y, residual.tensor) : y;
    return pool(t, activate(t, y), "AveragePool", same_window(1, 1)).tensor;
}

static const nnc_tensor *transposed_narrow_groups(trial *t) {
    const int64_t groups = pick(t, 2, 8);
    const image x = random_image(t, groups * pick(t, 1, 4));
    const nnc_tensor *weights = trial_weights(t, NNC_SHAPE(x.channels, pick(t, 1, 4), 3, 3), 0.3F);
    t->adjust = with_non_finite;
    return nnc_graph_apply(t->graph, "ConvTranspose", NNC_INPUTS(x.tensor, weights),
                           NNC_ATTRS(NNC_INTS("group", groups), NNC_INTS("strides", 2, 2)));
}

TEST(a_nan_or_an_infinity_stays_in_its_group_and_window) {
    const char *direct = "op.Conv.convolution=direct";
    run_rounds(&(rounds){100, narrow_groups, .setting = direct, .kernel = "conv_gemm"});
    run_rounds(&(rounds){20, transposed_narrow_groups, .kernel = "conv_gemm"});
}

static const nnc_tensor *last_layer(trial *t) {
    const image x = random_image(t, pick(t, 4, 70));
    const window w = pick(t, 0, 2) ? random_window(t, &x, 5) : same_window(1, 1);
    return finish(t, convolve(t, x, pick(t, 1, 4), w));
}

TEST(layers_with_few_outputs_match_the_reference) {
    run_rounds(&(rounds){60, last_layer, .kernel = "dots"});
}

static const nnc_tensor *first_layer(trial *t) {
    const image x = random_image(t, pick(t, 1, 4));
    const window w = random_window(t, &x, 7);
    return finish(t, convolve(t, x, pick(t, 1, 40), w));
}

TEST(first_layers_match_the_reference) {
    run_rounds(&(rounds){40, first_layer, .kernel = "widen"});
}

static const nnc_tensor *winograd_layer(trial *t) {
    static const int64_t kernels[][2] = {{3, 3}, {3, 3}, {5, 5}, {1, 3}, {3, 1},
                                         {1, 5}, {5, 1}, {1, 7}, {7, 1}};
    const int64_t *kernel = kernels[pick(t, 0, NNC_COUNT(kernels) - 1)];
    const bool deep = pick(t, 0, 7) == 0;
    const int64_t channels = deep ? pick(t, 70, 140) : pick(t, 1, 24);
    const int64_t height = kernel[0] + pick(t, 0, deep ? 3 : 16);
    const int64_t width = kernel[1] + pick(t, 0, deep ? 3 : 24);
    const image x = image_input(t, PICK_FROM(t, int64_t, 1, 1, 1, 2), channels, height, width);
    window w = {{kernel[0], kernel[1]}};
    for (int side = 0; side < 4; side++)
        w.pads[side] = pick(t, 0, kernel[side % 2] - 1);
    return finish(t, convolve(t, x, pick(t, 1, 70), w));
}

static const nnc_tensor *grouped_winograd_layer(trial *t) {
    window w = same_window(3, 1);
    w.groups = 4 * pick(t, 1, 3);
    const image x = random_image(t, w.groups * pick(t, 2, 9));
    return finish(t, convolve(t, x, w.groups * PICK_FROM(t, int64_t, 4, 8, 16, 48), w));
}

TEST(winograd_matches_the_reference) {
    run_rounds(
        &(rounds){12, grouped_winograd_layer, 5e-5, "op.Conv.convolution=winograd", "winograd"});
    run_rounds(&(rounds){64, winograd_layer, 5e-5, "op.Conv.convolution=winograd", "winograd"});
}

static const nnc_tensor *depthwise_layer(trial *t) {
    const image x = random_image(t, pick(t, 2, 40));
    window w = random_window(t, &x, 5);
    if (pick(t, 0, 1)) {
        const int64_t kernel = PICK_FROM(t, int64_t, 3, 5, 7);
        w = same_window(kernel, pick(t, 1, 2));
    }
    w.groups = x.channels;
    return finish(t, convolve(t, x, x.channels * PICK_FROM(t, int64_t, 1, 1, 1, 1, 2), w));
}

TEST(depthwise_convolutions_match_the_reference) {
    run_rounds(&(rounds){120, depthwise_layer, .kernel = "depthwise"});
}

static const nnc_tensor *pooling_layer(trial *t) {
    const image x = random_image(t, pick(t, 1, 40));
    const window w = random_window(t, &x, 4);
    return activate(t, pool(t, x, pick(t, 0, 1) ? "MaxPool" : "AveragePool", w)).tensor;
}

TEST(pools_match_the_reference) {
    run_rounds(&(rounds){120, pooling_layer, .kernel = "average_pool"});
}

/* The window's two taps fall on either side of the only column. */
static const nnc_tensor *average_of_nothing(trial *t) {
    const window w = {{1, 2}, .dilations = {1, 2}, .pads = {0, 1, 0, 1}};
    return pool(t, image_input(t, 1, 9, 3, 1), "AveragePool", w).tensor;
}

TEST(an_average_of_padding_alone_is_zero) {
    run_rounds(&(rounds){8, average_of_nothing, .kernel = "average_pool"});
}

static const nnc_tensor *pool_of_padding(trial *t) {
    const int64_t pad = INT32_MAX / 2;
    return nnc_graph_apply(
        t->graph, pick(t, 0, 1) ? "MaxPool" : "AveragePool", NNC_INPUTS(random_image(t, 40).tensor),
        NNC_ATTRS(NNC_INTS("kernel_shape", 1, 2 * pad + 1), NNC_INTS("pads", 0, pad, 0, pad)));
}

/* Stepping through all these taps would take many minutes. */
TEST(a_pool_takes_no_time_over_its_padding) {
    run_rounds(&(rounds){8, pool_of_padding, .allows_reference = true});
}

/* In one or two dimensions. Strides beyond the kernel are left to the reference backend. */
static const nnc_tensor *transposed_layer(trial *t) {
    const int64_t axes = pick(t, 1, 2);
    const int64_t groups = PICK_FROM(t, int64_t, 1, 1, 2, 9);
    const int64_t inputs = groups == 9 ? 1 : pick(t, 1, 12);
    const int64_t outputs = groups == 9 ? 1 : pick(t, 1, 20);
    nnc_shape x = {2 + axes, {pick(t, 1, 2), groups * inputs}};
    nnc_shape filter = {2 + axes, {groups * inputs, outputs}};
    int64_t strides[2], dilations[2], pads[4], extra[2];
    for (int64_t axis = 0; axis < axes; axis++) {
        x.dims[2 + axis] = pick(t, 3, 9);
        filter.dims[2 + axis] = pick(t, 1, 5);
        strides[axis] = pick(t, 1, 3);
        dilations[axis] = PICK_FROM(t, int64_t, 1, 1, 1, 2);
        pads[axis] = pick(t, 0, 1);
        pads[axes + axis] = pick(t, 0, 1);
        extra[axis] = pick(t, 0, strides[axis] - 1);
    }
    const nnc_tensor *in = trial_input(t, x);
    const nnc_tensor *weights = trial_weights(t, filter, 0.3F);
    const nnc_tensor *bias = trial_weights(t, NNC_SHAPE(groups * outputs), 0.5F);
    const image y = {nnc_graph_apply(t->graph, "ConvTranspose", NNC_INPUTS(in, weights, bias),
                                     NNC_ATTRS(NNC_INTS("group", groups),
                                               NNC_INT_ARRAY("strides", axes, strides),
                                               NNC_INT_ARRAY("dilations", axes, dilations),
                                               NNC_INT_ARRAY("pads", 2 * axes, pads),
                                               NNC_INT_ARRAY("output_padding", axes, extra)))};
    return activate(t, y).tensor;
}

/* As in a decoder: each phase of the stride adds its own part of a skip connection. */
static const nnc_tensor *upsampling_layer(trial *t) {
    image x = random_image(t, pick(t, 1, 20));
    const int64_t outputs = pick(t, 1, 20), kernel = PICK_FROM(t, int64_t, 2, 4);
    const int64_t pad = kernel / 2 - 1;
    const nnc_tensor *weights =
        trial_weights(t, NNC_SHAPE(x.channels, outputs, kernel, kernel), 0.3F);
    x.tensor =
        nnc_graph_apply(t->graph, "ConvTranspose", NNC_INPUTS(x.tensor, weights),
                        NNC_ATTRS(NNC_INTS("strides", 2, 2), NNC_INTS("pads", pad, pad, pad, pad)));
    return finish(t, (image){x.tensor, x.batch, outputs, 2 * x.height, 2 * x.width});
}

TEST(transposed_convolutions_match_the_reference) {
    run_rounds(&(rounds){24, upsampling_layer, .kernel = "gemm"});
    run_rounds(&(rounds){80, transposed_layer, .kernel = "gemm", .allows_reference = true});
}
