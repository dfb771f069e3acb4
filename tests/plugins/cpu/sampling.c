/* Operators that read an image between its pixels, volumes, and computed filters. */
#include "tensors.h"

#include <math.h>

static const nnc_tensor *scaled_input(trial *t, nnc_shape shape, float factor) {
    return APPLY(t, "Mul", strided_input(t, shape), scalar(t, factor));
}

static void with_a_nan(test_random *random, const nnc_shape *shape, float *values) {
    values[random_int(random, 0, nnc_shape_count(shape) - 1)] = NAN;
}

static const nnc_tensor *grid_sample(trial *t) {
    t->adjust = pick(t, 0, 3) ? NULL : with_a_nan;
    const int64_t batch = pick(t, 1, 2), channels = pick(t, 1, 45), height = pick(t, 1, 9);
    const nnc_tensor *x = strided_input(t, NNC_SHAPE(batch, channels, height, pick(t, 1, 9)));
    const int64_t rows = pick(t, 1, 30);
    const nnc_tensor *grid = scaled_input(t, NNC_SHAPE(batch, rows, pick(t, 1, 6), 2), 4);
    if (pick(t, 0, 1)) /* on cells and on the edges between them */
        grid = APPLY(t, "Mul", APPLY(t, "Round", grid), scalar(t, 0.5F));
    const char *mode = PICK_FROM(t, const char *, "linear", "linear", "nearest");
    const char *padding = PICK_FROM(t, const char *, "zeros", "border", "reflection");
    x = nnc_graph_apply(t->graph, "GridSample", NNC_INPUTS(x, grid),
                        NNC_ATTRS(NNC_STRING("mode", mode), NNC_STRING("padding_mode", padding),
                                  NNC_INTS("align_corners", pick(t, 0, 1))));
    return delivered(t, x, 4);
}

TEST(grid_sampling_matches_the_reference) {
    run_rounds(&(rounds){90, grid_sample, .kernel = "grid_sample"});
}

/* Boxes may be reversed, or lie outside the image. */
static const nnc_tensor *roi_align(trial *t) {
    t->adjust = pick(t, 0, 3) ? NULL : with_a_nan;
    const int64_t channels = pick(t, 1, 45), height = pick(t, 1, 20), count = pick(t, 1, 6);
    const nnc_tensor *x = strided_input(t, NNC_SHAPE(2, channels, height, pick(t, 1, 20)));
    const nnc_tensor *boxes =
        APPLY(t, "Add", scaled_input(t, NNC_SHAPE(count, 4), 24), scalar(t, 16));
    const nnc_tensor *images = integers(t, count, NNC_LIST(int64_t, 1, 0, 0, 1, 1, 0));
    const char *mode = PICK_FROM(t, const char *, "half_pixel", "output_half_pixel");
    const int64_t rows = pick(t, 1, 3), columns = pick(t, 1, 3);
    return nnc_graph_apply(
        t->graph, "RoiAlign", NNC_INPUTS(x, boxes, images),
        NNC_ATTRS(NNC_INTS("output_height", rows), NNC_INTS("output_width", columns),
                  NNC_INTS("sampling_ratio", pick(t, 0, 2)), NNC_FLOATS("spatial_scale", 0.5F),
                  NNC_STRING("coordinate_transformation_mode", mode)));
}

TEST(aligned_regions_match_the_reference) {
    run_rounds(&(rounds){60, roi_align, .kernel = "roi_align"});
}

/* A constant, or one that is computed. */
static const nnc_tensor *parameter(trial *t, nnc_shape shape) {
    return pick(t, 0, 3) ? trial_weights(t, shape, 1) : strided_input(t, shape);
}

static const nnc_tensor *deform_conv(trial *t) {
    const int64_t batch = pick(t, 1, 2), groups = pick(t, 1, 2), fields = pick(t, 1, 2);
    const int64_t channels = 2 * pick(t, 1, 12), outputs = groups * pick(t, 1, 12);
    const int64_t height = pick(t, 3, 40), width = pick(t, 3, 9), stride = pick(t, 1, 2);
    const int64_t ky = pick(t, 1, 3), kx = pick(t, 1, 3);
    const int64_t rows = (height + 2 - ky) / stride + 1, columns = (width + 2 - kx) / stride + 1;
    const nnc_tensor *inputs[5] = {strided_input(t, NNC_SHAPE(batch, channels, height, width))};
    inputs[1] = parameter(t, NNC_SHAPE(outputs, channels / groups, ky, kx));
    inputs[2] = scaled_input(t, NNC_SHAPE(batch, 2 * fields * ky * kx, rows, columns), 4);
    inputs[3] = pick(t, 0, 1) ? parameter(t, NNC_SHAPE(outputs)) : NULL;
    if (pick(t, 0, 1))
        inputs[4] = strided_input(t, NNC_SHAPE(batch, fields * ky * kx, rows, columns));
    const nnc_tensor *y =
        nnc_graph_apply(t->graph, "DeformConv", 5, inputs,
                        NNC_ATTRS(NNC_INTS("pads", 1, 1, 1, 1), NNC_INTS("strides", stride, stride),
                                  NNC_INTS("group", groups), NNC_INTS("offset_group", fields)));
    return activate(t, (image){y}).tensor;
}

TEST(deformable_convolutions_match_the_reference) {
    run_rounds(&(rounds){40, deform_conv, 5e-5, .kernel = "deform+"});
}

/* A window over one to three axes, which fits the shape that comes with it. */
typedef struct any_window {
    nnc_shape shape, filter;
    int64_t strides[3], dilations[3], pads[6];
} any_window;

static any_window pick_window(trial *t, int64_t axes, bool transposed) {
    any_window w = {{axes + 2}, {axes + 2}};
    w.shape.dims[0] = pick(t, 1, 2);
    for (int64_t i = 0; i < axes; i++) {
        const int64_t kernel = w.filter.dims[2 + i] = PICK_FROM(t, int64_t, 1, 2, 3, 3);
        w.strides[i] = pick(t, 0, 1) ? 1 : pick(t, 1, transposed ? kernel : 3);
        w.dilations[i] = transposed || pick(t, 0, 3) ? 1 : 2;
        w.pads[i] = pick(t, 0, kernel - 1);
        w.pads[axes + i] = pick(t, 0, kernel - 1);
        w.shape.dims[2 + i] = kernel * w.dilations[i] + pick(t, 0, 5);
    }
    return w;
}

#define ANY_WINDOW_ATTRS(w, axes)                                                                  \
    NNC_INT_ARRAY("kernel_shape", axes, (w).filter.dims + 2),                                      \
        NNC_INT_ARRAY("strides", axes, (w).strides), NNC_INT_ARRAY("pads", 2 * (axes), (w).pads),  \
        NNC_INT_ARRAY("dilations", axes, (w).dilations)

static const nnc_tensor *convolution(trial *t, uint32_t axes) {
    const bool transposed = pick(t, 0, 2) == 0;
    any_window w = pick_window(t, axes, transposed);
    const int64_t groups = PICK_FROM(t, int64_t, 1, 1, 1, 2, 9);
    const int64_t inputs = groups == 9 ? 1 : pick(t, 1, 12),
                  outputs = groups == 9 ? 1 : pick(t, 1, 20);
    w.shape.dims[1] = groups * inputs;
    w.filter.dims[0] = groups * (transposed ? inputs : outputs);
    w.filter.dims[1] = transposed ? outputs : inputs;
    const nnc_tensor *x = strided_input(t, w.shape);
    const nnc_tensor *filter = axes == 3 ? parameter(t, w.filter) : strided_input(t, w.filter);
    const nnc_tensor *bias = pick(t, 0, 1) ? parameter(t, NNC_SHAPE(groups * outputs)) : NULL;
    const nnc_tensor *y = NULL;
    for (int64_t layers = PICK_FROM(t, int64_t, 1, 1, 2); layers > 0; layers--) {
        const nnc_tensor *next =
            nnc_graph_apply(t->graph, transposed ? "ConvTranspose" : "Conv",
                            NNC_INPUTS(y ? APPLY(t, "Abs", x) : x, filter, bias),
                            NNC_ATTRS(ANY_WINDOW_ATTRS(w, axes), NNC_INTS("group", groups)));
        y = y ? APPLY(t, "Add", next, y) : next;
        y = activate(t, (image){y}).tensor;
    }
    return y;
}

static const nnc_tensor *volume_convolution(trial *t) {
    return convolution(t, 3);
}

static const nnc_tensor *volume_pool(trial *t) {
    t->adjust = pick(t, 0, 3) ? NULL : with_a_nan;
    any_window w = pick_window(t, 3, false);
    w.shape.dims[1] = pick(t, 1, 20);
    const bool averages = pick(t, 0, 1);
    const int64_t ceils = pick(t, 0, 1), counts = pick(t, 0, 1);
    const nnc_attr attrs[] = {ANY_WINDOW_ATTRS(w, 3), NNC_INTS("ceil_mode", ceils),
                              NNC_INTS("count_include_pad", counts)};
    const nnc_tensor *y =
        nnc_graph_apply(t->graph, averages ? "AveragePool" : "MaxPool",
                        NNC_INPUTS(strided_input(t, w.shape)), 5 + averages, attrs);
    return activate(t, (image){y}).tensor;
}

TEST(volumes_match_the_reference) {
    run_rounds(&(rounds){70, volume_convolution, 5e-5, .kernel = "conv_gemm"});
    run_rounds(&(rounds){30, volume_convolution, 1e-4, "op.Conv.convolution=winograd", "winograd"});
    run_rounds(&(rounds){50, volume_pool, .kernel = "max_pool"});
}

static const nnc_tensor *computed_filter(trial *t) {
    return convolution(t, (uint32_t)pick(t, 1, 2));
}

TEST(computed_filters_match_the_reference) {
    run_rounds(&(rounds){60, computed_filter, 5e-5, .kernel = "pack"});
}
