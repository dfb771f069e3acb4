/* Lays a narrow input out with its side padding. */
#include "cpu/gemm/gemm.h"
#include "cpu/ops/walk.h"

static void widen_rows(const step *s, const frame *f, row_range rows) {
    const int64_t pad = *(const int64_t *)s->params;
    const view *in = &s->operands[1];
    const int64_t channels = in->shape.dims[AXIS_C];
    const int64_t width = in->shape.dims[AXIS_X];
    const int64_t after = s->operands[0].shape.dims[AXIS_X] - pad - width;
    const int64_t size = s->kernels->element_size, pixel = channels * size;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        char *from = frame_row(s, f, 1, y);
        char *to = memset(frame_row(s, f, 0, y), 0, (size_t)(pad * pixel));
        to += pad * pixel;
        memset(to + width * pixel, 0, (size_t)(after * pixel));
        if (in->strides[AXIS_X] == channels && (channels == 1 || in->strides[AXIS_C] == 1))
            memcpy(to, from, (size_t)(width * pixel));
        else
            copy_plane(s->kernels, size,
                       &(plane){width,
                                channels,
                                {to, from},
                                {channels, in->strides[AXIS_X]},
                                {1, in->strides[AXIS_C]}});
    }
}

void widen_input(compiler *c, conv_layer *layer) {
    static const step_kind kind = {.run_rows = widen_rows};
    window_axis *x = &layer->x;
    const view in = layer->in;
    nnc_shape shape = in.shape;
    shape.dims[AXIS_X] = greater(x->pad_begin + x->input, (x->output - 1) * x->stride + x->kernel);
    if (shape.dims[AXIS_X] == x->input && in.strides[AXIS_X] == shape.dims[AXIS_C] &&
        in.strides[AXIS_C] == 1)
        return;
    layer->in = temporary(c, in.type, shape, layout_pixels(4));
    add_step(c, &(step){&kind, "widen", PARAMS(x->pad_begin), OPERANDS(layer->in, in),
                        .row_operands = IMAGE_TO_IMAGE, .cycles = (double)nnc_shape_count(&shape)});
    x->input = shape.dims[AXIS_X];
    x->pad_begin = 0;
}
