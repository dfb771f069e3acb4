/* Builds layers with seeded weights and windows. */
#include "layers.h"

#include <math.h>

image image_input(trial *t, int64_t batch, int64_t channels, int64_t height, int64_t width) {
    return (image){trial_input(t, NNC_SHAPE(batch, channels, height, width)), batch, channels,
                   height, width};
}

window same_window(int64_t kernel, int64_t stride) {
    const int64_t pad = kernel / 2;
    return (window){{kernel, kernel}, {stride, stride}, .pads = {pad, pad, pad, pad}};
}

window random_window(trial *t, const image *x, int64_t most_taps) {
    window w = {0};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t size = axis ? x->width : x->height;
        do {
            w.kernel[axis] = pick(t, 1, most_taps);
            w.strides[axis] = PICK_FROM(t, int64_t, 1, 1, 1, 2, 2, 3);
            w.dilations[axis] = PICK_FROM(t, int64_t, 1, 1, 1, 2, 3);
            w.pads[axis] = pick(t, 0, w.kernel[axis] - 1);
            w.pads[axis + 2] = pick(t, 0, w.kernel[axis] - 1);
        } while ((w.kernel[axis] - 1) * w.dilations[axis] >=
                 size + w.pads[axis] + w.pads[axis + 2]);
    }
    return w;
}

/* Fills in the window's defaults, and gives the image the size that it leaves. */
static void slide(image *x, window *w) {
    w->groups += !w->groups;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *size = axis ? &x->width : &x->height;
        w->strides[axis] += !w->strides[axis];
        w->dilations[axis] += !w->dilations[axis];
        const int64_t reach = (w->kernel[axis] - 1) * w->dilations[axis] + 1;
        *size = (*size + w->pads[axis] + w->pads[axis + 2] - reach) / w->strides[axis] + 1;
    }
}

image convolve(trial *t, image x, int64_t outputs, window w) {
    slide(&x, &w);
    const nnc_shape filter = NNC_SHAPE(outputs, x.channels / w.groups, w.kernel[0], w.kernel[1]);
    const nnc_tensor *weights =
        trial_weights(t, filter, 2 / sqrtf((float)nnc_shape_span(&filter, 1, 4)));
    const nnc_tensor *bias = pick(t, 0, 3) ? trial_weights(t, NNC_SHAPE(outputs), 0.5F) : NULL;
    x.tensor = nnc_graph_apply(t->graph, "Conv", NNC_INPUTS(x.tensor, weights, bias),
                               NNC_ATTRS(WINDOW_ATTRS(w), NNC_INTS("group", w.groups)));
    x.channels = outputs;
    return x;
}

image pool(trial *t, image x, const char *op, window w) {
    slide(&x, &w);
    const nnc_attr attrs[] = {WINDOW_ATTRS(w), NNC_INTS("count_include_pad", pick(t, 0, 1))};
    x.tensor = nnc_graph_apply(t->graph, op, NNC_INPUTS(x.tensor),
                               NNC_COUNT(attrs) - (strcmp(op, "MaxPool") == 0), attrs);
    return x;
}

image activate(trial *t, image x) {
    const char *op = PICK_FROM(t, const char *, NULL, "Relu", "Relu", "Clip", "HardSwish", "Swish",
                               "LeakyRelu", "Gelu", "Tanh");
    if (op && strcmp(op, "Clip") == 0) {
        const nnc_tensor *min = trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &(float){-0.25F});
        const nnc_tensor *max = trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &(float){1.5F});
        x.tensor = nnc_graph_apply(t->graph, op, NNC_INPUTS(x.tensor, min, max), NNC_NO_ATTRS);
    } else if (op) {
        x.tensor = nnc_graph_apply(t->graph, op, NNC_INPUTS(x.tensor), NNC_NO_ATTRS);
    }
    return x;
}

image combine(trial *t, const char *op, image a, const nnc_tensor *b) {
    a.tensor = nnc_graph_apply(t->graph, op, NNC_INPUTS(a.tensor, b), NNC_NO_ATTRS);
    return a;
}
