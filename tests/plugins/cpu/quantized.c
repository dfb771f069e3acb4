/* The 8-bit kernels give the reference's bits, on any number of threads. */
#include "support/quantized.h"
#include "rounds.h"

#include <math.h>

#define APPLY(op, ...) nnc_graph_apply(t->graph, op, __VA_ARGS__)
#define EXACT_ROUNDS(...) run_rounds(&(rounds){__VA_ARGS__, .tolerance = 1e-300})

static const float input_scale = 1.0F / 128;

/* In either axis order in memory, or a part of a larger tensor, perhaps backwards. */
static const nnc_tensor *image(trial *t, nnc_shape shape) {
    const test_encoding e = trial_encoding(t, input_scale);
    const int64_t *d = shape.dims, kind = shape.rank == 4 ? pick(t, 0, 4) : 0;
    if (kind == 0)
        return trial_quantized_input(t, shape, e);
    const int64_t extra = kind == 1 ? pick(t, 1, 9) : 0;
    const nnc_tensor *x = trial_quantized_input(t, NNC_SHAPE(d[0], d[2], d[3], d[1] + extra), e);
    x = APPLY("Transpose", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("perm", 0, 3, 1, 2)));
    if (kind > 1)
        return x;
    return APPLY("Slice", NNC_INPUTS(x),
                 NNC_ATTRS(NNC_INTS("starts", extra, -1), NNC_INTS("ends", 9999, -9999),
                           NNC_INTS("axes", 1, 3), NNC_INTS("steps", 1, -1)));
}

/* Mostly at a scale that uses the range; sometimes at one so fine that nearly all results clamp. */
static const nnc_tensor *finish(trial *t, const nnc_tensor *y, double spread) {
    if (pick(t, 0, 3) == 0)
        y = APPLY("Clip", NNC_INPUTS(y),
                  NNC_ATTRS(NNC_FLOATS("min", -0.3F * spread), NNC_FLOATS("max", 0.6F * spread)));
    return trial_quantize(t, y, trial_encoding(t, (float)spread / (pick(t, 0, 11) ? 100 : 1e10F)));
}

static int64_t some_channels(trial *t) {
    return pick(t, 0, 1) ? PICK_FROM(t, int64_t, 1, 3, 8, 16, 24, 32, 64) : pick(t, 1, 70);
}

static const nnc_tensor *some_bias(trial *t, int64_t count) {
    return pick(t, 0, 3) ? trial_weights(t, NNC_SHAPE(count), 1) : NULL;
}

typedef struct window {
    int64_t kernel[2], strides[2], dilations[2], pads[4];
    nnc_shape input;
} window;

static window some_window(trial *t, int64_t channels) {
    window w = {.input = NNC_SHAPE(pick(t, 0, 4) ? 1 : 2, channels, 0, 0)};
    const int64_t square = PICK_FROM(t, int64_t, 0, 0, 1, 3, 3, 5);
    for (int i = 0; i < 2; i++) {
        w.kernel[i] = square ? square : pick(t, 1, 5);
        w.strides[i] = PICK_FROM(t, int64_t, 1, 1, 2, 3);
        w.dilations[i] = pick(t, 0, 4) ? 1 : 2;
        w.pads[i] = pick(t, 0, w.kernel[i] - 1);
        w.pads[2 + i] = pick(t, 0, w.kernel[i] - 1);
        w.input.dims[2 + i] = (w.kernel[i] - 1) * w.dilations[i] + pick(t, 1, i ? 22 : 8);
    }
    return w;
}

/* Sometimes followed by what a layer takes as its epilogue. `shape` is y's, or of rank zero. */
static const nnc_tensor *follow(trial *t, const nnc_tensor *y, nnc_shape shape, double spread) {
    const int64_t kind = pick(t, 0, shape.rank ? 5 : 3), swapped = pick(t, 0, 1);
    if (kind == 2)
        return finish(t, y, spread);
    if (kind == 3) {
        const nnc_tensor *gate = finish(t, APPLY("Sigmoid", NNC_INPUTS(y), NNC_NO_ATTRS), 1);
        return finish(t, APPLY("Mul", NNC_INPUTS(y, gate), NNC_NO_ATTRS), spread);
    }
    if (kind < 4)
        return y;
    const nnc_tensor *other = image(t, shape);
    return finish(t,
                  APPLY(kind == 4 ? "Add" : "Sub",
                        NNC_INPUTS(swapped ? other : y, swapped ? y : other), NNC_NO_ATTRS),
                  spread);
}

static const nnc_tensor *convolve(trial *t, const nnc_tensor *x, const window *w, int64_t groups,
                                  int64_t outputs) {
    const int64_t inputs = w->input.dims[1] / groups;
    const nnc_tensor *filter = trial_quantized_weights(
        t, NNC_SHAPE(groups * outputs, inputs, w->kernel[0], w->kernel[1]), 0);
    const nnc_tensor *y = APPLY("Conv", NNC_INPUTS(x, filter, some_bias(t, groups * outputs)),
                                NNC_ATTRS(WINDOW_ATTRS(*w), NNC_INTS("group", groups)));
    const double spread = sqrt((double)(inputs * w->kernel[0] * w->kernel[1]));
    nnc_shape shape = w->input;
    shape.dims[1] = groups * outputs;
    for (int i = 0; i < 2; i++) {
        const int64_t reach = (w->kernel[i] - 1) * w->dilations[i] + 1;
        shape.dims[2 + i] += w->pads[i] + w->pads[2 + i] - reach;
        shape.dims[2 + i] = shape.dims[2 + i] / w->strides[i] + 1;
    }
    return follow(t, finish(t, y, spread), shape, spread);
}

static const nnc_tensor *convolution(trial *t) {
    const int64_t groups = pick(t, 0, 4) ? 1 : pick(t, 2, 3);
    window w = some_window(t, groups * some_channels(t));
    w.pads[pick(t, 0, 3)] += pick(t, 0, 5) ? 0 : 3;
    const nnc_tensor *x = image(t, w.input);
    return convolve(t, x, &w, groups, some_channels(t));
}

TEST(quantized_convolutions) {
    EXACT_ROUNDS(160, convolution, .kernel = "int8_gemm");
}

/* Rows that are staged a piece at a time. */
static const nnc_tensor *wide_convolution(trial *t) {
    const int64_t groups = pick(t, 1, 2);
    window w = some_window(t, groups * pick(t, 1, 5));
    w.input.dims[2] = (w.kernel[0] - 1) * w.dilations[0] + pick(t, 1, 2);
    w.input.dims[3] = w.strides[1] * pick(t, 1020, 1300);
    const nnc_tensor *x = image(t, w.input);
    return convolve(t, x, &w, groups, pick(t, 1, 20));
}

TEST(quantized_convolutions_of_wide_rows) {
    EXACT_ROUNDS(16, wide_convolution, .kernel = "int8_gemm");
}

static const nnc_tensor *depthwise(trial *t) {
    const window w = some_window(t, some_channels(t));
    const nnc_tensor *x = image(t, w.input);
    return convolve(t, x, &w, w.input.dims[1], pick(t, 0, 9) ? 1 : 2);
}

TEST(quantized_depthwise_convolutions) {
    EXACT_ROUNDS(160, depthwise, .kernel = "int8_depthwise");
}

static const nnc_tensor *transposed_convolution(trial *t) {
    window w = some_window(t, some_channels(t));
    for (int i = 0; i < 2; i++) {
        w.strides[i] = w.dilations[i] > 1 ? 1 : pick(t, 1, w.kernel[i] < 3 ? w.kernel[i] : 3);
        w.pads[i] /= 2;
        w.pads[2 + i] /= 2;
        w.input.dims[2 + i] = pick(t, 1, 6);
    }
    const int64_t outputs = pick(t, 1, 20);
    const nnc_tensor *x = image(t, w.input);
    const nnc_tensor *filter = trial_quantized_weights(
        t, NNC_SHAPE(w.input.dims[1], outputs, w.kernel[0], w.kernel[1]), 1);
    return finish(t,
                  APPLY("ConvTranspose", NNC_INPUTS(x, filter, some_bias(t, outputs)),
                        NNC_ATTRS(WINDOW_ATTRS(w))),
                  10);
}

TEST(quantized_transposed_convolutions) {
    EXACT_ROUNDS(50, transposed_convolution, .kernel = "int8_gemm");
}

static const nnc_tensor *matrix_product(trial *t) {
    const int64_t rows = PICK_FROM(t, int64_t, 1, 1, 2, 7, 23, 130), depth = pick(t, 1, 150),
                  columns = pick(t, 1, 150);
    const int64_t transposed = pick(t, 0, 1), kind = pick(t, 0, 3);
    nnc_shape right = transposed ? NNC_SHAPE(columns, depth) : NNC_SHAPE(depth, columns);
    if (kind == 0)
        right = NNC_SHAPE(pick(t, 1, 2), 3, right.dims[0], right.dims[1]);
    const nnc_tensor *a =
        image(t, pick(t, 0, 1) ? NNC_SHAPE(rows, depth) : NNC_SHAPE(2, 1, rows, depth));
    const nnc_tensor *b =
        kind <= 1 ? image(t, right) : trial_quantized_weights(t, right, !transposed);
    const nnc_tensor *y = APPLY("MatMul", NNC_INPUTS(a, b, some_bias(t, columns)),
                                NNC_ATTRS(NNC_INTS("transB", transposed)));
    const double spread = sqrt((double)depth);
    return follow(t, finish(t, y, spread), kind ? NNC_SHAPE(rows, columns) : (nnc_shape){0},
                  spread);
}

TEST(quantized_matrix_products) {
    EXACT_ROUNDS(60, matrix_product, .kernel = "int8_pack");
}

static const nnc_tensor *dynamic_range(trial *t) {
    const nnc_attr mode = NNC_STRING("quantize_input", pick(t, 0, 1) ? "symmetric" : "asymmetric");
    const window w = some_window(t, some_channels(t));
    const int64_t outputs = some_channels(t);
    const nnc_tensor *x = trial_input(t, w.input);
    const nnc_tensor *bias = some_bias(t, outputs), *y = NULL;
    if (pick(t, 0, 1))
        y = APPLY(
            "MatMul",
            NNC_INPUTS(x, trial_quantized_weights(t, NNC_SHAPE(w.input.dims[3], outputs), 1), bias),
            NNC_ATTRS(mode));
    else
        y = APPLY(
            "Conv",
            NNC_INPUTS(x,
                       trial_quantized_weights(
                           t, NNC_SHAPE(outputs, w.input.dims[1], w.kernel[0], w.kernel[1]), 0),
                       bias),
            NNC_ATTRS(WINDOW_ATTRS(w), mode));
    return pick(t, 0, 1) ? APPLY("Relu", NNC_INPUTS(y), NNC_NO_ATTRS) : y;
}

TEST(quantized_weights_with_float_data) {
    EXACT_ROUNDS(60, dynamic_range, .kernel = "dynamic_quantize");
}

static const nnc_tensor *integer_product(trial *t) {
    const window w = some_window(t, some_channels(t));
    const bool is_conv = pick(t, 0, 1);
    const nnc_shape shape =
        is_conv ? NNC_SHAPE(some_channels(t), w.input.dims[1], w.kernel[0], w.kernel[1])
                : NNC_SHAPE(w.input.dims[3], some_channels(t));
    const nnc_tensor *x = trial_input(t, w.input), *made[3];
    nnc_graph_add_node(t->graph,
                       &(nnc_node_spec){sizeof(nnc_node_spec), .op = "DynamicQuantizeLinear",
                                        .input_count = 1, .output_count = 3, .inputs = &x},
                       made);
    const nnc_tensor *filter = APPLY("BitCast", NNC_INPUTS(trial_quantized_weights(t, shape, -1)),
                                     NNC_ATTRS(NNC_INTS("to", NNC_INT8)));
    const nnc_tensor *zero_point =
        trial_constant(t, NNC_INT8, (nnc_shape){0}, &(int8_t){(int8_t)pick(t, -1, 1)});
    const nnc_attr attrs[] = {WINDOW_ATTRS(w)};
    return APPLY(is_conv ? "ConvInteger" : "MatMulInteger",
                 NNC_INPUTS(made[0], filter, made[2], zero_point), is_conv ? 4 : 0, attrs);
}

TEST(quantized_dynamically) {
    EXACT_ROUNDS(40, integer_product, .kernel = "int8_gemm");
}

static const nnc_tensor *pooling(trial *t) {
    const window w = some_window(t, some_channels(t));
    const nnc_tensor *x = image(t, w.input);
    const nnc_attr attrs[] = {WINDOW_ATTRS(w), NNC_INTS("ceil_mode", pick(t, 0, 1)),
                              NNC_INTS("count_include_pad", pick(t, 0, 1))};
    return pick(t, 0, 1) ? APPLY("MaxPool", NNC_INPUTS(x), 5, attrs)
                         : finish(t, APPLY("AveragePool", NNC_INPUTS(x), 6, attrs), 1);
}

TEST(quantized_pooling) {
    EXACT_ROUNDS(100, pooling, .kernel = "int8_average_pool");
}

static nnc_shape some_shape(trial *t) {
    nnc_shape shape = NNC_SHAPE(1, 1, 1, 1);
    for (int axis = 0; axis < 4; axis++)
        shape.dims[axis] = axis == 1 ? some_channels(t) : pick(t, 1, axis ? 20 : 2);
    return shape;
}

static const nnc_tensor *along_axes(trial *t) {
    const nnc_shape shape = some_shape(t);
    const nnc_tensor *x = image(t, shape);
    if (pick(t, 0, 2) == 0) {
        x = APPLY("Mul", NNC_INPUTS(x, trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &(float){6})),
                  NNC_NO_ATTRS);
        return finish(
            t, APPLY("Softmax", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", pick(t, 0, 3)))), 0.3);
    }
    int64_t axes[4], count = 0;
    for (int64_t axis = 0, mask = pick(t, 1, 15); axis < 4; axis++)
        if (mask >> axis & 1)
            axes[count++] = axis;
    const bool averages = pick(t, 0, 2);
    return finish(t,
                  APPLY(averages ? "ReduceMean" : "ReduceSum", NNC_INPUTS(x),
                        NNC_ATTRS(NNC_INT_ARRAY("axes", count, axes))),
                  averages ? 1 : 20);
}

TEST(quantized_reductions_and_softmax) {
    EXACT_ROUNDS(100, along_axes, .kernel = "int8_reduce");
}

static const nnc_tensor *resizing(trial *t) {
    const nnc_shape shape = some_shape(t);
    const int64_t sizes[] = {shape.dims[0], shape.dims[1], pick(t, 1, 30), pick(t, 1, 30)};
    const char *mode = PICK_FROM(t, const char *, "half_pixel", "align_corners", "asymmetric");
    const int64_t kind = pick(t, 0, 4);
    const nnc_tensor *x = image(t, shape);
    if (kind == 0)
        x = APPLY("BitCast", NNC_INPUTS(x),
                  NNC_ATTRS(NNC_INTS("to", pick(t, 0, 1) ? NNC_INT8 : NNC_UINT8)));
    x = APPLY("Resize",
              NNC_INPUTS(x, NULL, NULL, trial_constant(t, NNC_INT64, NNC_SHAPE(4), sizes)),
              NNC_ATTRS(NNC_STRING("mode", kind > 1 ? "linear" : "nearest"),
                        NNC_STRING("coordinate_transformation_mode", mode)));
    return kind == 0 ? x : finish(t, x, 1);
}

TEST(quantized_resizing) {
    EXACT_ROUNDS(40, resizing, .kernel = "int8_resize");
}

static const nnc_tensor *binary(trial *t) {
    const char *op = PICK_FROM(t, const char *, "Add", "Sub", "Mul", "PRelu");
    nnc_shape shapes[2] = {some_shape(t)};
    shapes[1] = shapes[0];
    for (int64_t axis = 0, mask = pick(t, 0, 1) * pick(t, 0, 15); axis < 4; axis++)
        if (mask >> axis & 1)
            shapes[op[0] == 'P' ? 1 : pick(t, 0, 1)].dims[axis] = 1;
    const nnc_tensor *a = image(t, shapes[0]);
    return finish(t, APPLY(op, NNC_INPUTS(a, image(t, shapes[1])), NNC_NO_ATTRS), 2);
}

TEST(quantized_binary_operators) {
    EXACT_ROUNDS(120, binary, .kernel = "int8_prelu");
}

static const nnc_tensor *unary(trial *t) {
    const nnc_shape shape = some_shape(t);
    if (pick(t, 0, 4) == 0)
        return finish(t, trial_input(t, shape), 1);
    const nnc_tensor *x = image(t, shape);
    if (pick(t, 0, 4) == 0)
        return APPLY("Cast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", NNC_FLOAT32)));
    const char *op = PICK_FROM(t, const char *, "Identity", "Sigmoid", "Tanh", "HardSwish", "Relu",
                               "Sqrt", "Gelu");
    return finish(t, APPLY(op, NNC_INPUTS(x), NNC_NO_ATTRS), 1);
}

TEST(quantized_unary_operators) {
    EXACT_ROUNDS(100, unary, .kernel = "int8_lookup");
}

/* Inverted residual blocks, large enough to be chained and shared between threads. */
static const nnc_tensor *network(trial *t) {
    const int64_t narrow = PICK_FROM(t, int64_t, 8, 12, 16), wide = 4 * narrow,
                  side = pick(t, 20, 44);
    const nnc_tensor *x = image(t, NNC_SHAPE(pick(t, 0, 5) ? 1 : 2, narrow, side, side));
    for (int block = 0; block < 2; block++) {
        const int64_t stride = block ? pick(t, 1, 2) : 1;
        const nnc_tensor *y =
            convolve(t, x, &(window){{1, 1}, {1, 1}, {1, 1}, .input.dims[1] = narrow}, 1, wide);
        y = convolve(
            t, y, &(window){{3, 3}, {stride, stride}, {1, 1}, {1, 1, 1, 1}, .input.dims[1] = wide},
            wide, 1);
        y = trial_quantize(t, APPLY("HardSwish", NNC_INPUTS(y), NNC_NO_ATTRS),
                           trial_encoding(t, 0.02F));
        y = convolve(t, y, &(window){{1, 1}, {1, 1}, {1, 1}, .input.dims[1] = wide}, 1, narrow);
        if (stride > 1)
            x = APPLY("MaxPool", NNC_INPUTS(x),
                      NNC_ATTRS(NNC_INTS("kernel_shape", 3, 3), NNC_INTS("strides", 2, 2),
                                NNC_INTS("pads", 1, 1, 1, 1)));
        const nnc_attr axis = NNC_INTS("axis", 1);
        x = finish(t, APPLY(block ? "Concat" : "Add", NNC_INPUTS(x, y), block, &axis), 4);
    }
    return x;
}

TEST(quantized_networks) {
    EXACT_ROUNDS(16, network, .kernel = "+int8_depthwise");
}
