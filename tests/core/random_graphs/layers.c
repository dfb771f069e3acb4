/* Layers with weights or windows. */
#include "generator.h"

#include <math.h>

enum { MAX_PRODUCTS = 600000 }; /* of one layer, so that the reference stays quick */

typedef struct window {
    int64_t rank;
    int64_t kernel[3];
    int64_t strides[3];
    int64_t dilations[3];
    int64_t pads[6];
    int64_t taps;
} window;

static int64_t reach(const window *w, int64_t axis) {
    return (w->kernel[axis] - 1) * w->dilations[axis] + 1;
}

/* Square and padded to keep the size, as most are. */
static window plain_window(const item *x, int64_t kernel, int64_t stride) {
    window w = {.rank = x->shape.rank - 2, .taps = 1};
    for (int64_t i = 0; i < w.rank; i++) {
        w.kernel[i] = kernel;
        w.strides[i] = stride;
        w.dilations[i] = 1;
        w.pads[i] = w.pads[w.rank + i] = (kernel - 1) / 2;
        w.taps *= kernel;
    }
    return w;
}

static window pick_window(generator *g, const item *x) {
    const int64_t kernel = PICK(g, 1, 1, 2, 3, 3, 3, 3, 5, 7);
    window w = plain_window(x, kernel, PICK(g, 1, 1, 2));
    if (one_in(g, 2))
        return w;
    w.taps = 1;
    for (int64_t i = 0; i < w.rank; i++) {
        w.taps *= w.kernel[i] = one_in(g, 3) ? pick(g, 1, 5) : kernel;
        w.strides[i] = one_in(g, 3) ? pick(g, 1, 3) : w.strides[i];
        w.dilations[i] = PICK(g, 1, 1, 2, 3);
        w.pads[i] = pick(g, 0, w.kernel[i] - 1);
        w.pads[w.rank + i] = pick(g, 0, w.kernel[i] - 1);
    }
    return w;
}

static bool slide(const window *w, nnc_shape *shape) {
    for (int64_t i = 0; i < w->rank; i++) {
        const int64_t travel = shape->dims[2 + i] + w->pads[i] + w->pads[w->rank + i] - reach(w, i);
        if (travel < 0)
            return false;
        shape->dims[2 + i] = travel / w->strides[i] + 1;
    }
    return nnc_shape_count(shape) <= MAX_ELEMENTS;
}

#define WINDOW_ATTRS(w)                                                                            \
    NNC_INT_ARRAY("kernel_shape", (w).rank, (w).kernel),                                           \
        NNC_INT_ARRAY("strides", (w).rank, (w).strides),                                           \
        NNC_INT_ARRAY("dilations", (w).rank, (w).dilations),                                       \
        NNC_INT_ARRAY("pads", 2 * (w).rank, (w).pads)

static const nnc_tensor *maybe_bias(generator *g, int64_t count) {
    return one_in(g, 4) ? NULL : trial_weights(g->t, NNC_SHAPE(count), 0.5F);
}

static const nnc_tensor *kernel_weights(generator *g, const window *w, int64_t first,
                                        int64_t second, int64_t depth) {
    const nnc_shape shape = {w->rank + 2,
                             {first, second, w->kernel[0], w->kernel[1], w->kernel[2]}};
    return trial_weights(g->t, shape, 1.5F / sqrtf((float)(depth * w->taps)));
}

static item convolve(generator *g, item x, window w, int64_t groups, int64_t channels) {
    const int64_t depth = x.shape.dims[1] / groups;
    item y = x;
    y.shape.dims[1] = channels;
    if (!slide(&w, &y.shape) || nnc_shape_count(&y.shape) * depth * w.taps > MAX_PRODUCTS)
        return x;
    const nnc_tensor *weights = kernel_weights(g, &w, channels, depth, depth);
    const nnc_tensor *bias = maybe_bias(g, channels);
    y.tensor = apply(g, "Conv", NNC_INPUTS(x.tensor, weights, bias),
                     NNC_ATTRS(WINDOW_ATTRS(w), NNC_INTS("group", groups)));
    return y;
}

static int64_t pick_divisor(generator *g, int64_t n) {
    int64_t divisor = pick(g, 1, n);
    while (n % divisor != 0)
        divisor--;
    return divisor;
}

static int64_t pick_groups(generator *g, int64_t channels) {
    return one_in(g, 2) ? 1 : one_in(g, 3) ? pick_divisor(g, channels) : channels;
}

static int64_t pick_outputs(generator *g, int64_t channels, int64_t groups) {
    if (one_in(g, 3))
        return channels;
    return groups == 1 ? pick_channels(g)
                       : groups * (groups == channels ? PICK(g, 1, 1, 2) : pick(g, 1, 9));
}

static bool has_space(const item *x) {
    return x->shape.rank >= 3 && x->shape.rank <= 5;
}

item convolution(generator *g, item x) {
    if (!has_space(&x))
        return x;
    const window w = pick_window(g, &x);
    const int64_t groups = pick_groups(g, x.shape.dims[1]);
    return convolve(g, x, w, groups, pick_outputs(g, x.shape.dims[1], groups));
}

/* Bottlenecks, inverted residuals and plain stacks. */
item convolution_chain(generator *g, item x) {
    if (x.shape.rank != 4)
        return x;
    item y = x;
    for (int64_t left = pick(g, 2, 4); left > 0; left--) {
        const int64_t channels = y.shape.dims[1];
        const int64_t kernel = PICK(g, 1, 1, 3, 3, 3, 5);
        const bool depthwise = kernel > 1 && one_in(g, 2);
        const window w = plain_window(&y, kernel, PICK(g, 1, 1, 1, 1, 2));
        y = convolve(g, y, w, depthwise ? channels : 1,
                     depthwise   ? channels
                     : left == 1 ? x.shape.dims[1]
                                 : pick_channels(g));
        y = one_in(g, 5) ? batch_norm(g, y) : y;
        y = one_in(g, 3) ? y : activation(g, y);
        if (one_in(g, 8))
            remember(g, y);
    }
    if (nnc_shape_equal(&x.shape, &y.shape) && !one_in(g, 4))
        y = (item){commuted(g, "Add", x.tensor, y.tensor), x.shape, hypot(x.size, y.size)};
    return one_in(g, 2) ? activation(g, y) : y;
}

item transposed_convolution(generator *g, item x) {
    if (!has_space(&x))
        return x;
    const window w = pick_window(g, &x);
    const int64_t channels = x.shape.dims[1];
    const int64_t groups = pick_groups(g, channels);
    int64_t extra[3];
    item y = x;
    y.shape.dims[1] = pick_outputs(g, channels, groups);
    for (int64_t i = 0; i < w.rank; i++) {
        extra[i] = pick(g, 0, w.strides[i] - 1);
        y.shape.dims[2 + i] = (x.shape.dims[2 + i] - 1) * w.strides[i] + reach(&w, i) + extra[i] -
                              w.pads[i] - w.pads[w.rank + i];
        if (y.shape.dims[2 + i] < 1)
            return x;
    }
    const int64_t count = nnc_shape_count(&y.shape);
    if (count > MAX_ELEMENTS || count * channels / groups * w.taps > MAX_PRODUCTS)
        return x;
    const nnc_tensor *weights =
        kernel_weights(g, &w, channels, y.shape.dims[1] / groups, channels / groups);
    const nnc_tensor *bias = maybe_bias(g, y.shape.dims[1]);
    y.tensor = apply(g, "ConvTranspose", NNC_INPUTS(x.tensor, weights, bias),
                     NNC_ATTRS(WINDOW_ATTRS(w), NNC_INTS("group", groups),
                               NNC_INT_ARRAY("output_padding", w.rank, extra)));
    return y;
}

static item global_pool(generator *g, item x) {
    x.tensor = op1(g, one_in(g, 4) ? "GlobalMaxPool" : "GlobalAveragePool", x.tensor);
    for (int64_t axis = 2; axis < x.shape.rank; axis++)
        x.shape.dims[axis] = 1;
    return x;
}

item pooling(generator *g, item x) {
    if (!has_space(&x))
        return x;
    if (one_in(g, 6))
        return global_pool(g, x);
    window w = pick_window(g, &x);
    const bool rounds_up = one_in(g, 3);
    item y = x;
    /* A dilated window could hold nothing but padding. */
    for (int64_t i = 0; i < w.rank; i++)
        w.dilations[i] = w.pads[i] + w.pads[w.rank + i] > 0 ? 1 : w.dilations[i];
    if (!slide(&w, &y.shape))
        return x;
    for (int64_t i = 0; rounds_up && i < w.rank; i++) {
        const int64_t size = x.shape.dims[2 + i] + w.pads[i];
        const int64_t next = y.shape.dims[2 + i] * w.strides[i];
        y.shape.dims[2 + i] +=
            (size + w.pads[w.rank + i] - reach(&w, i)) % w.strides[i] != 0 && next < size;
    }
    const nnc_attr attrs[] = {WINDOW_ATTRS(w), NNC_INTS("ceil_mode", rounds_up),
                              NNC_INTS("count_include_pad", one_in(g, 2))};
    const bool averages = one_in(g, 2);
    y.tensor =
        apply(g, averages ? "AveragePool" : "MaxPool", NNC_INPUTS(x.tensor), 5 + averages, attrs);
    return y;
}

item batch_norm(generator *g, item x) {
    const nnc_tensor *inputs[5] = {x.tensor};
    for (int i = 1; i < 5; i++)
        inputs[i] = trial_weights(g->t, NNC_SHAPE(x.shape.dims[1]), 1);
    inputs[4] = op2(g, "Add", inputs[4], number(g, 2));
    x.tensor = apply(g, "BatchNormalization", 5, inputs, NNC_NO_ATTRS);
    x.size = hypot(x.size, 1);
    return x;
}

/* Squeeze and excitation. */
item excitation(generator *g, item x) {
    if (!has_space(&x))
        return x;
    const window point = plain_window(&x, 1, 1);
    item gate = global_pool(g, x);
    gate = activation(g, convolve(g, gate, point, 1, pick(g, 1, 12)));
    gate = convolve(g, gate, point, 1, x.shape.dims[1]);
    if (gate.shape.dims[1] == x.shape.dims[1])
        x.tensor = commuted(g, "Mul", x.tensor,
                            op1(g, PICK_NAME(g, "Sigmoid", "HardSigmoid"), gate.tensor));
    return x;
}

item resize(generator *g, item x) {
    if (x.shape.rank != 4 || nnc_shape_count(&x.shape) * 4 > MAX_ELEMENTS)
        return x;
    const bool doubles = one_in(g, 2);
    for (int64_t axis = 2; axis < 4; axis++)
        x.shape.dims[axis] = doubles ? 2 * x.shape.dims[axis] : pick(g, 1, 2 * x.shape.dims[axis]);
    const nnc_tensor *sizes = integers(g, 4, x.shape.dims);
    const char *mode = PICK_NAME(g, "nearest", "linear");
    const char *coordinates = PICK_NAME(g, "half_pixel", "asymmetric", "align_corners");
    x.tensor = apply(g, "Resize", NNC_INPUTS(x.tensor, NULL, NULL, sizes),
                     NNC_ATTRS(NNC_STRING("mode", mode),
                               NNC_STRING("coordinate_transformation_mode", coordinates)));
    return x;
}

static item project(generator *g, item x, int64_t width) {
    int64_t *depth = &x.shape.dims[x.shape.rank - 1];
    const bool stored_transposed = one_in(g, 4);
    const nnc_tensor *weights =
        trial_weights(g->t, stored_transposed ? NNC_SHAPE(width, *depth) : NNC_SHAPE(*depth, width),
                      1.5F / sqrtf((float)*depth));
    const nnc_tensor *bias = maybe_bias(g, width);
    *depth = width;
    if (x.shape.rank == 2 && one_in(g, 2)) {
        x.tensor = apply(g, "Gemm", NNC_INPUTS(x.tensor, weights, bias),
                         NNC_ATTRS(NNC_INTS("transB", stored_transposed),
                                   NNC_FLOATS("alpha", one_in(g, 4) ? 0.5F : 1)));
        return x;
    }
    x.tensor =
        op2(g, "MatMul", x.tensor, stored_transposed ? op1(g, "Transpose", weights) : weights);
    x.tensor = bias ? commuted(g, "Add", x.tensor, bias) : x.tensor;
    return x;
}

item dense(generator *g, item x) {
    const int64_t count = nnc_shape_count(&x.shape);
    const int64_t width = pick_channels(g);
    if (x.shape.rank > 2 && one_in(g, 4))
        x = reshaped(g, x, NNC_SHAPE(x.shape.dims[0], count / x.shape.dims[0]));
    if (count / x.shape.dims[x.shape.rank - 1] * width > MAX_ELEMENTS)
        return x;
    return project(g, x, width);
}

/* The epsilon is large, so that rows of equal values do not magnify rounding. */
item layer_norm(generator *g, item x) {
    const float epsilon = 0.05F;
    const nnc_shape row = NNC_SHAPE(x.shape.dims[x.shape.rank - 1]);
    const nnc_tensor *scale = trial_weights(g->t, row, 1);
    const nnc_tensor *bias = maybe_bias(g, row.dims[0]);
    x.size = 2;
    if (one_in(g, 2)) {
        x.tensor = apply(g, "LayerNormalization", NNC_INPUTS(x.tensor, scale, bias),
                         NNC_ATTRS(NNC_FLOATS("epsilon", epsilon)));
        return x;
    }
    const nnc_tensor *axes = integers(g, 1, &(int64_t){one_in(g, 6) ? 1 : -1});
    const nnc_tensor *centered = op2(g, "Sub", x.tensor, op2(g, "ReduceMean", x.tensor, axes));
    const nnc_tensor *variance = op2(g, "ReduceMean", op2(g, "Pow", centered, number(g, 2)), axes);
    const nnc_tensor *deviation = op1(g, "Sqrt", commuted(g, "Add", variance, number(g, epsilon)));
    x.tensor = commuted(g, "Mul", op2(g, "Div", centered, deviation), scale);
    x.tensor = bias ? commuted(g, "Add", x.tensor, bias) : x.tensor;
    return x;
}

static const nnc_tensor *attend(generator *g, item queries, item keys, item values) {
    const int64_t *dims = queries.shape.dims;
    const nnc_tensor *scores = op2(g, "MatMul", queries.tensor, keys.tensor);
    scores = op2(g, PICK_NAME(g, "Div", "Mul"), scores, number(g, (float)PICK(g, 3, 5) / 4));
    if (one_in(g, 2)) {
        const nnc_shape mask =
            one_in(g, 2) ? NNC_SHAPE(dims[0], 1, 1, dims[2]) : NNC_SHAPE(dims[2], dims[2]);
        scores = commuted(g, "Add", scores,
                          one_in(g, 2) ? trial_input(g->t, mask) : trial_weights(g->t, mask, 2));
    }
    const nnc_tensor *weights = op1(g, "Softmax", scores);
    if (one_in(g, 8))
        remember(g, (item){weights, NNC_SHAPE(dims[0], dims[1], dims[2], dims[2]), 1});
    return op2(g, "MatMul", weights, values.tensor);
}

item attention(generator *g, item x) {
    const int64_t batch = x.shape.dims[0];
    const int64_t length =
        x.shape.rank == 3 ? x.shape.dims[1] : nnc_shape_span(&x.shape, 2, x.shape.rank);
    const int64_t heads = pick(g, 1, 4);
    const int64_t depth = PICK(g, 1, 3, 4, 8, 12, 16);
    if (x.shape.rank < 3 || x.size > 2 ||
        batch * length * heads * (length > depth ? length : depth) > MAX_ELEMENTS)
        return x;
    if (x.shape.rank > 3)
        x = transposed(g, reshaped(g, x, NNC_SHAPE(batch, x.shape.dims[1], length)),
                       NNC_SHAPE(0, 2, 1));
    item parts[3];
    for (int i = 0; i < 3; i++) {
        parts[i] =
            reshaped(g, project(g, x, heads * depth), NNC_SHAPE(batch, length, heads, depth));
        parts[i] = transposed(g, parts[i], NNC_SHAPE(0, 2, 1, 3));
    }
    parts[1] = transposed(g, parts[1], NNC_SHAPE(0, 1, 3, 2));
    item y = {attend(g, parts[0], parts[1], parts[2]), parts[2].shape, x.size};
    y = reshaped(g, transposed(g, y, NNC_SHAPE(0, 2, 1, 3)),
                 NNC_SHAPE(batch, length, heads * depth));
    y = project(g, y, x.shape.dims[2]);
    return (item){commuted(g, "Add", x.tensor, y.tensor), x.shape, 1.5 * x.size};
}
