/* Matrix products of bytes, as convolutions of images that are one pixel wide. */
#include "cpu/int8/layers.h"

static const char *refusal(const nnc_node *node) {
    return holds_bytes(node->inputs[1]) && nnc_tensor_is_quantized(node->inputs[1])
               ? NULL
               : "its factors are not quantized";
}

/* The matrices of a factor, repeated to fit the result's batch, in a shape of rank 3. */
static view matrices(compiler *c, const nnc_tensor *factor, const nnc_shape *batch,
                     nnc_shape wanted) {
    nnc_shape whole = *batch;
    for (int64_t back = 1; back <= 2; back++)
        whole.dims[whole.rank - back] = factor->shape.dims[factor->shape.rank - back];
    view v = input_view(c, factor);
    view result = v;
    v = view_broadcast(&v, &whole);
    if (!view_reshape(&v, &wanted, &result)) {
        v = conformed(c, v, layout_dense(whole.rank));
        view_reshape(&v, &wanted, &result);
    }
    return result;
}

/* [images, rows, channels] as [images, channels, rows, 1]. */
static view as_image(view v) {
    view image = view_permute(&v, NNC_LIST(int64_t, 0, 2, 1));
    image.shape.rank = 4;
    image.shape.dims[AXIS_X] = 1;
    image.strides[AXIS_X] = image.shape.dims[AXIS_C];
    return image;
}

static view result_matrices(compiler *c, const nnc_tensor *result, nnc_shape wanted) {
    view out = output_in(c, result, layout_rows(result->shape.rank));
    view seen = out;
    if (!view_reshape(&out, &wanted, &seen)) {
        out = output_in(c, result, layout_dense(result->shape.rank));
        view_reshape(&out, &wanted, &seen);
    }
    return seen;
}

static void lower(compiler *c, const nnc_node *node) {
    const nnc_tensor *b = node->inputs[1], *y = node->outputs[0], *bias = nnc_node_input(node, 2);
    const int64_t rank = y->shape.rank, b_rank = b->shape.rank;
    const bool transposed = nnc_attr_int(node, "transB", 0);
    const int64_t columns = y->shape.dims[rank - 1],
                  depth = b->shape.dims[b_rank - (transposed ? 1 : 2)];
    const bool shared = nnc_shape_span(&b->shape, 0, b_rank - 2) == 1;
    const int64_t images = shared ? 1 : nnc_shape_span(&y->shape, 0, rank - 2);
    const int64_t rows = nnc_shape_count(&y->shape) / images / columns;
    epilogue e = absorb_epilogue(c, y, false);
    conv_layer layer = {.y = {rows, rows, 1, 1, 1},
                        .x = {1, 1, 1, 1, 1},
                        .weights = b,
                        .bias = bias,
                        .filter = {1, columns, depth, 1, 1, .output_stride = transposed ? depth : 1,
                                   .input_stride = transposed ? 1 : columns},
                        .then = e.then};
    absorb_byte_epilogue(c, true, &e, &layer);
    if (!shared || !nnc_tensor_is_constant(b) || (bias && !nnc_tensor_is_constant(bias))) {
        layer.factor =
            matrices(c, b, shared ? &b->shape : &y->shape,
                     NNC_SHAPE(images, b->shape.dims[b_rank - 2], b->shape.dims[b_rank - 1]));
        layer.filter.input_stride = layer.factor.strides[transposed ? 2 : 1];
        layer.filter.output_stride = layer.factor.strides[transposed ? 1 : 2];
    }
    layer.in = as_image(matrices(c, node->inputs[0], &y->shape, NNC_SHAPE(images, rows, depth)));
    if (e.addend) {
        const view addend = matrices(c, e.addend, &y->shape, NNC_SHAPE(images, rows, columns));
        layer.addend = as_image(conformed(c, addend, layout_rows(3)));
    }
    layer.out = as_image(result_matrices(c, e.result, NNC_SHAPE(images, rows, columns)));
    add_byte_product(c, &layer);
}

const cpu_rule byte_matmul_rule = {refusal, lower};
