/* Convolutions of bytes: which of them run here, and by which kernel. */
#include "cpu/int8/layers.h"

const char *byte_convolution_refusal(const nnc_node *node) {
    /* Padding is staged, so a window far larger than its image would take too much room. */
    for (int axis = AXIS_Y; axis <= AXIS_X; axis++) {
        const window_axis a = image_axis(node, axis);
        if (greater((a.kernel - 1) * a.dilation, a.pad_begin + a.pad_end) >
            4 * (a.input + a.kernel) + 64)
            return "its window lies mostly in the padding";
    }
    return NULL;
}

/* Where an element of a Transpose's output, or a step between two, is in its input. */
static int64_t untransposed(const nnc_node *transpose, int64_t offset) {
    const nnc_shape *shape = &transpose->outputs[0]->shape;
    const int64_t *perm = nnc_attr_ints(transpose, "perm");
    int64_t strides[NNC_MAX_RANK], result = 0;
    dense_strides(&transpose->inputs[0]->shape, strides);
    for (int64_t axis = shape->rank - 1; axis >= 0; offset /= shape->dims[axis--])
        result += offset % shape->dims[axis] * strides[perm[axis]];
    return result;
}

/* A filter that the file has in another order is packed straight from there. */
static void skip_transpose(conv_layer *layer) {
    const nnc_node *transpose = layer->weights->producer;
    filter_shape *f = &layer->filter;
    int64_t *offsets[] = {&f->offset,       &f->group_stride, &f->output_stride,
                          &f->input_stride, &f->y_stride,     &f->x_stride};
    if (!nnc_node_is(transpose, "Transpose"))
        return;
    for (size_t i = 0; i < NNC_COUNT(offsets); i++)
        *offsets[i] = untransposed(transpose, *offsets[i]);
    layer->weights = transpose->inputs[0];
}

void add_byte_convolution(compiler *c, const conv_layer *given) {
    conv_layer layer = *given;
    skip_transpose(&layer);
    if (suits_byte_depthwise(&layer))
        add_byte_depthwise(c, &layer);
    else
        add_byte_product(c, &layer);
}
