/* Reads a node's window, and finds which of its taps lie in the input. */
#include "common/window.h"

#include "common/integers.h"

window_axis window_axis_of(const nnc_node *node, int64_t axis) {
    const nnc_shape *input = &node->inputs[0]->shape;
    const int64_t *pads = nnc_attr_ints(node, "pads");
    return (window_axis){.input = input->dims[2 + axis],
                         .output = node->outputs[0]->shape.dims[2 + axis],
                         .kernel = nnc_attr_ints(node, "kernel_shape")[axis],
                         .stride = nnc_attr_ints(node, "strides")[axis],
                         .dilation = nnc_attr_ints(node, "dilations")[axis],
                         .pad_begin = pads[axis],
                         .pad_end = pads[input->rank - 2 + axis]};
}

static int64_t taps_before(const window_axis *axis, int64_t cell, int64_t position) {
    const int64_t distance = position - tap_position(axis, cell, 0);
    const int64_t count = distance <= 0 ? 0 : (distance - 1) / axis->dilation + 1;
    return lesser(count, axis->kernel);
}

tap_range window_taps(const window_axis *axis, int64_t cell) {
    return (tap_range){taps_before(axis, cell, 0), taps_before(axis, cell, axis->input)};
}

int64_t window_divisor(const window_axis *axis, int64_t cell, bool counts_padding) {
    const int64_t first = counts_padding ? 0 : taps_before(axis, cell, 0);
    const int64_t limit = axis->input + (counts_padding ? axis->pad_end : 0);
    return greater(taps_before(axis, cell, limit) - first, 1);
}
