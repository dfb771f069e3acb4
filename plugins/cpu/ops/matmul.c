/* MatMul. With constant weights it is a pointwise convolution whose pixels are the rows. */
#include "cpu/ops/conv.h"

static const char *matmul_refusal(const nnc_node *node) {
    const nnc_tensor *b = node->inputs[1];
    const nnc_tensor *bias = nnc_node_input(node, 2);
    if (!nnc_tensor_is_constant(b) || (bias && !nnc_tensor_is_constant(bias)) ||
        nnc_shape_span(&b->shape, 0, b->shape.rank - 2) != 1)
        return "its second operand is not a constant matrix";
    return unless_float(node);
}

/* A tensor's rows as the pixels of an image. One that came from an image keeps its height, so that
 * the layer can join a chain. */
static bool rows_as_pixels(const view *v, int64_t height, view *image) {
    const int64_t rank = v->shape.rank;
    const nnc_shape shape = NNC_SHAPE(1, height, nnc_shape_span(&v->shape, 0, rank - 1) / height,
                                      v->shape.dims[rank - 1]);
    if (!view_reshape(v, &shape, image))
        return false;
    *image = view_permute(image, NNC_LIST(int64_t, 0, 3, 1, 2));
    return true;
}

static view input_pixels(compiler *c, const nnc_tensor *tensor, int64_t height) {
    view image = {0};
    if (!tensor)
        return image;
    view v = input_in(c, tensor, layout_rows(tensor->shape.rank));
    if (!rows_as_pixels(&v, height, &image)) {
        v = input_in(c, tensor, layout_dense(tensor->shape.rank));
        rows_as_pixels(&v, height, &image);
    }
    return image;
}

static void lower_matmul(compiler *c, const nnc_node *node) {
    const nnc_shape *a = &node->inputs[0]->shape;
    const epilogue e = absorb_epilogue(c, node->outputs[0], true);
    const int64_t rank = e.result->shape.rank;
    const int64_t depth = a->dims[a->rank - 1];
    const int64_t columns = e.result->shape.dims[rank - 1];
    const int64_t height = a->rank == 4 && a->dims[0] == 1 ? a->dims[1] : 1;
    const int64_t width = nnc_shape_span(a, 0, a->rank - 1) / height;
    const bool transposed = nnc_attr_int(node, "transB", 0) != 0;
    conv_layer layer = {.y = {height, height, 1, 1, 1},
                        .x = {width, width, 1, 1, 1},
                        .weights = node->inputs[1],
                        .bias = nnc_node_input(node, 2),
                        .filter = {1, columns, depth, 1, 1, .output_stride = transposed ? depth : 1,
                                   .input_stride = transposed ? 1 : columns},
                        .then = e.then};
    layer.in = input_pixels(c, node->inputs[0], height);
    layer.addend = input_pixels(c, e.addend, height);
    view out = output_in(c, e.result, layout_rows(rank));
    if (!rows_as_pixels(&out, height, &layer.out)) {
        out = output_in(c, e.result, layout_dense(rank));
        rows_as_pixels(&out, height, &layer.out);
    }
    add_gemm_convolution(c, &layer);
}

const cpu_rule matmul_rule = {matmul_refusal, lower_matmul};
