/* Sums and means over an image's pixels. Each row is summed by itself first, so that a chain can do
 * that while the row is in cache, and so that threads give the same result as one. */
#include "cpu/halves/halves.h"

static const char *global_pool_refusal(const nnc_node *node) {
    const nnc_attr *axes = nnc_node_attr(node, "axes", NNC_ATTR_INTS);
    if (node->inputs[0]->shape.rank != 4 || axes->count != 2 || axes->ints[0] != AXIS_Y)
        return "it does not reduce an image's pixels";
    return unless_float(node);
}

static void sum_each_row(const step *s, const frame *f, row_range rows) {
    const view *in = &s->operands[1];
    for (int64_t y = rows.begin; y < rows.end; y++)
        s->kernels->sum_rows(frame_row(s, f, 1, y), in->strides[AXIS_X], in->shape.dims[AXIS_X],
                             in->shape.dims[AXIS_C], 1, frame_row(s, f, 0, y));
}

static void sum_row_sums(const step *s, const frame *f, int64_t image) {
    const view *in = &s->operands[1];
    s->kernels->sum_rows((const float *)f->data[1] + image * in->strides[AXIS_N],
                         in->strides[AXIS_Y], in->shape.dims[AXIS_Y], in->shape.dims[AXIS_C],
                         *(const float *)s->params,
                         (float *)f->data[0] + image * s->operands[0].strides[AXIS_N]);
}

static void lower_global_pool(compiler *c, const nnc_node *node) {
    static const step_kind by_row = {.run_rows = sum_each_row};
    static const step_kind by_image = {.run = sum_row_sums};
    const view in = input_in(c, node->inputs[0], layout_pixels(4));
    const int64_t *dims = in.shape.dims;
    const float scale =
        nnc_node_is(node, "ReduceMean") ? 1.0F / (float)(dims[AXIS_Y] * dims[AXIS_X]) : 1;
    const view sums = temporary(
        c, NNC_FLOAT32, NNC_SHAPE(dims[AXIS_N], dims[AXIS_C], dims[AXIS_Y], 1), layout_pixels(4));
    add_step(c, &(step){&by_row, "row_sums", OPERANDS(sums, in), .row_operands = IMAGE_TO_IMAGE,
                        .cycles = 0.15 * (double)nnc_shape_count(&in.shape)});
    c->kernels = c->kernels->floats ? c->kernels->floats : c->kernels; /* the sums are floats */
    add_step(c,
             &(step){&by_image, "global_pool", PARAMS(scale),
                     OPERANDS(output_in(c, node->outputs[0], layout_pixels(4)), sums),
                     .parts = dims[AXIS_N], .cycles = 0.15 * (double)nnc_shape_count(&sums.shape)});
}

const cpu_rule global_pool_rule = {global_pool_refusal, lower_global_pool, .reads_pixels = true,
                                   .takes_halves = follows_halves};
