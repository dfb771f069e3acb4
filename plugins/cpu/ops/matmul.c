/* MatMul with constant weights: a pointwise convolution whose pixels are the rows. */
#include "cpu/lowbit/weights.h"
#include "cpu/ops/matrix.h"

static const int64_t channels_second[] = {0, 3, 1, 2};

static nnc_shape pixels_shape(const nnc_shape *shape) {
    const int64_t last = shape->rank - 1;
    const int64_t width = shape->rank == 4 ? shape->dims[2] : 1;
    return NNC_SHAPE(1, nnc_shape_span(shape, 0, last) / width, width, shape->dims[last]);
}

static bool rows_as_pixels(const view *v, const nnc_shape *like, view *image) {
    const nnc_shape shape = pixels_shape(like);
    if (!view_reshape(v, &shape, image))
        return false;
    *image = view_permute(image, channels_second);
    return true;
}

static view conformed_pixels(compiler *c, view v, const nnc_shape *like) {
    view image = {0};
    v = conformed(c, v, layout_rows(v.shape.rank));
    if (!rows_as_pixels(&v, like, &image)) {
        v = conformed(c, v, layout_dense(v.shape.rank));
        rows_as_pixels(&v, like, &image);
    }
    return image;
}

view input_pixels(compiler *c, const nnc_tensor *tensor) {
    if (!tensor)
        return (view){0};
    return conformed_pixels(c, input_in(c, tensor, layout_rows(tensor->shape.rank)),
                            &tensor->shape);
}

view new_pixels(compiler *c, const nnc_shape *shape, view *rows) {
    const nnc_shape own = pixels_shape(shape);
    const view image = temporary(
        c, real_type(c), NNC_SHAPE(1, own.dims[3], own.dims[1], own.dims[2]), layout_pixels(4));
    *rows = view_unpermute(&image, channels_second);
    view_reshape(rows, shape, rows);
    return image;
}

view output_pixels(compiler *c, const nnc_tensor *tensor) {
    const tensor_info *known = info_of(c, tensor);
    view image = {0};
    view rows = {0};
    if (known->leaves || known->home) {
        rows = output_in(c, tensor, layout_rows(tensor->shape.rank));
        if (rows_as_pixels(&rows, &tensor->shape, &image))
            return image;
    }
    image = new_pixels(c, &tensor->shape, &rows);
    set_output(c, tensor, rows);
    return image;
}

conv_layer dense_layer(view out, view in, const nnc_tensor *weights, bool transposed) {
    const int64_t *dims = out.shape.dims;
    const int64_t depth = in.shape.dims[AXIS_C];
    return (conv_layer){.out = out,
                        .in = in,
                        .y = {dims[AXIS_Y], dims[AXIS_Y], 1, 1, 1},
                        .x = {dims[AXIS_X], dims[AXIS_X], 1, 1, 1},
                        .weights = weights,
                        .filter = {1, dims[AXIS_C], depth, 1, 1,
                                   .output_stride = transposed ? depth : 1,
                                   .input_stride = transposed ? 1 : dims[AXIS_C]},
                        .then = NO_ACTIVATION};
}

static const char *matmul_refusal(const nnc_node *node) {
    const nnc_tensor *b = node->inputs[1];
    const nnc_tensor *bias = nnc_node_input(node, 2);
    if (!nnc_tensor_is_constant(b) || (bias && !nnc_tensor_is_constant(bias)) ||
        nnc_shape_span(&b->shape, 0, b->shape.rank - 2) != 1)
        return "its second operand is not a constant matrix";
    return unless_float(node);
}

/* A Transpose, or a Reshape that keeps the rows, between a product and a residual Add; or NULL. */
static const nnc_node *movement_before_sum(compiler *c, const nnc_tensor *product) {
    const nnc_node *move = sole_reader(c, product);
    if (!nnc_node_is(move, "Transpose") && !nnc_node_is(move, "Reshape"))
        return NULL;
    const nnc_shape *moved = &move->outputs[0]->shape;
    const bool keeps_rows = moved->rank > 0 && moved->dims[moved->rank - 1] ==
                                                   product->shape.dims[product->shape.rank - 1];
    if (nnc_node_is(move, "Reshape") && !keeps_rows)
        return NULL;
    return nnc_node_is(sole_reader(c, move->outputs[0]), "Add") ? move : NULL;
}

/* Computes the epilogue in the product's own shape, and then moves its result. */
static void place_through(compiler *c, const nnc_node *move, const epilogue *e, view *out,
                          view *addend) {
    const nnc_shape *shape = &move->inputs[0]->shape;
    const int64_t *perm = nnc_attr_ints(move, "perm");
    const view other = input_view(c, e->addend);
    *addend = conformed_pixels(c, perm ? view_unpermute(&other, perm) : other, shape);
    view rows;
    *out = new_pixels(c, shape, &rows);
    if (perm)
        rows = view_permute(&rows, perm);
    else
        view_reshape(&rows, &e->result->shape, &rows);
    set_output(c, e->result, rows);
}

static void lower_matmul(compiler *c, const nnc_node *node) {
    const nnc_tensor *product = node->outputs[0];
    const nnc_node *move = movement_before_sum(c, product);
    const epilogue e = absorb_epilogue(c, move ? move->outputs[0] : product, true);
    const view in = input_view(c, node->inputs[0]);
    nnc_shape rows = product->shape;
    rows.dims[rows.rank - 1] = in.shape.dims[in.shape.rank - 1];
    const view pixels =
        conformed_pixels(c, input_in(c, node->inputs[0], layout_rows(in.shape.rank)), &rows);
    view out;
    view addend;
    if (move && e.addend) {
        absorb(c, move);
        place_through(c, move, &e, &out, &addend);
    } else {
        addend = input_pixels(c, e.addend);
        out = output_pixels(c, move ? product : e.result);
    }
    const bool transposed = nnc_attr_int(node, "transB", 0);
    conv_layer layer = dense_layer(out, pixels, node->inputs[1], transposed);
    layer.addend = addend;
    layer.bias = nnc_node_input(node, 2);
    layer.then = e.then;
    if (!add_lowbit_product(c, &layer, transposed))
        add_gemm_convolution(c, &layer);
}

static bool multiplies_halves(compiler *c, const nnc_node *node) {
    lowbit_weights in_blocks;
    return !find_lowbit_weights(c, node->inputs[1], nnc_attr_int(node, "transB", 0), &in_blocks);
}

const cpu_rule matmul_rule = {matmul_refusal, lower_matmul, .takes_halves = multiplies_halves};
