/* Convolutions with three spatial axes, as sums of two-dimensional ones. A volume is a batch of
 * slices, and each tap along the depth is a layer that adds to the sum of those before it. */
#include "cpu/ops/conv.h"

view volume_slices(const view *v, int64_t volume) {
    const view one = view_slice(v, AXIS_N, volume, 1, 1);
    view slices = view_permute(&one, NNC_LIST(int64_t, AXIS_DEPTH, AXIS_C, 3, 4, AXIS_N));
    slices.shape.rank = 4;
    return slices;
}

static bool same_taps(tap_range a, tap_range b) {
    return a.first == b.first && a.end == b.end;
}

/* Some output slices, which all have the same taps inside the input. */
static void add_slices(compiler *c, const conv_layer *whole, const depth_axis *depth,
                       int64_t volume, row_range slices, add_layer *add) {
    const tap_range taps = window_taps(&depth->window, slices.begin);
    const int64_t count = slices.end - slices.begin;
    const view in = volume_slices(&whole->in, volume);
    view out = volume_slices(&whole->out, volume);
    out = view_slice(&out, AXIS_N, slices.begin, count, 1);
    view sum = {0};
    if (whole->addend.storage) {
        sum = volume_slices(&whole->addend, volume);
        sum = view_slice(&sum, AXIS_N, slices.begin, count, 1);
    }
    for (int64_t tap = taps.first; tap < taps.end; tap++) {
        const bool last = tap == taps.end - 1;
        conv_layer layer = *whole;
        layer.in = view_slice(&in, AXIS_N, tap_position(&depth->window, slices.begin, tap), count,
                              depth->window.stride);
        layer.addend = sum;
        layer.out = sum = last ? out : temporary(c, NNC_FLOAT32, out.shape, layout_pixels(4));
        layer.filter.offset += tap * depth->tap_stride;
        /* Each tap is packed once, whichever slices use it, unless it is the last of some. */
        layer.bias = last ? whole->bias : NULL;
        layer.then = last ? whole->then : NO_ACTIVATION;
        add(c, &layer);
    }
}

void add_volumes(compiler *c, const conv_layer *whole, const depth_axis *depth, add_layer *add) {
    const window_axis *z = &depth->window;
    for (int64_t volume = 0; volume < whole->out.shape.dims[AXIS_N]; volume++)
        for (int64_t first = 0, end = 1; first < z->output; first = end++) {
            while (end < z->output && same_taps(window_taps(z, end), window_taps(z, first)))
                end++;
            add_slices(c, whole, depth, volume, (row_range){first, end}, add);
        }
}

const char *volume_refusal(const nnc_node *node) {
    enum { MOST_STEPS = 1024 };
    const nnc_shape *shape = &node->inputs[0]->shape;
    if (shape->rank > 5)
        return "it has more than three spatial axes";
    if (shape->rank < 5)
        return NULL;
    const window_axis z = window_axis_of(node, 0);
    const double taps =
        nnc_node_is(node, "Conv") || nnc_node_is(node, "ConvTranspose") ? (double)z.kernel : 1;
    return (double)shape->dims[AXIS_N] * taps * taps > MOST_STEPS ? "it would take too many steps"
                                                                  : unless_float(node);
}
