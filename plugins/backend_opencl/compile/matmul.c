/* MatMul, on the GEMM kernels. A row-major matrix is NC4HW4 with other strides, so an operand is
 * copied only if its rows are not whole, aligned vectors. */
#include "compile/blocks.h"
#include "compile/gemm.h"
#include "compile/operators.h"
#include "compile/weights.h"

/* `vector` is a power of two. */
static bool is_made_of_vectors(const view *v, int64_t vector) {
    const uint64_t vector_bytes = (uint64_t)vector * nnc_type_size(v->type);
    for (int axis = 0; axis < 2; axis++)
        if (v->shape.dims[axis] > 1 && (v->strides[axis] < 0 || v->strides[axis] % vector != 0))
            return false;
    return v->region.aligned && v->strides[2] == 1 && (v->region.offset & (vector_bytes - 1)) == 0;
}

/* A view of shape `stack`, [matrices, rows, columns], with the rows padded to a multiple of
 * `row_multiple` and the columns to whole vectors. */
static view as_matrices(compiler *c, view v, nnc_shape stack, int64_t row_multiple,
                        int64_t vector) {
    const int64_t rank = v.shape.rank;
    nnc_shape padded = stack;
    padded.dims[1] = round_up(stack.dims[1], row_multiple);
    padded.dims[2] = round_up(stack.dims[2], vector);

    view whole = v;
    if (!nnc_shape_equal(&padded, &stack)) {
        nnc_shape shape = v.shape;
        shape.dims[rank - 2] += padded.dims[1] - stack.dims[1];
        shape.dims[rank - 1] = padded.dims[2];
        whole = zero_padded(c, &v, &shape);
    } else if (!view_reshape(&whole, &stack) || !is_made_of_vectors(&whole, vector)) {
        whole = new_view(c, v.type, &v.shape);
        copy_view(c, &v, &whole);
    }
    view_reshape(&whole, &padded);
    return whole;
}

/* A matrix's rows are pixels, and its columns are channels. */
static nc4hw4 as_nc4hw4(const view *v, int64_t columns) {
    return (nc4hw4){
        v->region,
        {(int)v->shape.dims[0], (int)columns, 1, (int)v->shape.dims[1]},
        {.batch = (int)v->strides[0] / 4, .slice = 1, .column = (int)v->strides[1] / 4}};
}

static nc4hw4 operand_nc4hw4(compiler *c, view v, nnc_shape stack) {
    const view matrices = as_matrices(c, v, stack, 1, 4);
    return as_nc4hw4(&matrices, stack.dims[2]);
}

/* An operand with the result's leading axes. */
static view with_batches(view v, const nnc_shape *result) {
    nnc_shape shape = *result;
    memcpy(shape.dims + shape.rank - 2, v.shape.dims + v.shape.rank - 2, 2 * sizeof(int64_t));
    return view_broadcast(v, &shape);
}

static void take_right_operand(compiler *c, gemm *p, int64_t depth, int64_t columns) {
    const nnc_tensor *b = c->node->inputs[1];
    const bool transposed = nnc_attr_int(c->node, "transB", 0);
    block_matrix blocks;
    const bool is_packed = transposed && find_blocks(b, &blocks);
    if (nnc_tensor_is_constant(b) && p->matrices == 1 && !is_packed) {
        const filter f = {b,
                          {.groups = 1,
                           .outputs = columns,
                           .inputs = depth,
                           .taps_down = 1,
                           .taps_across = 1,
                           .output_step = transposed ? depth : 1,
                           .input_step = transposed ? 1 : columns}};
        p->weights = gemm_weights(c, &f, &p->params);
        return;
    }
    view v = is_packed ? new_view(c, NNC_FLOAT32, &b->shape) : view_of(c, b);
    if (is_packed) /* for this product alone, so the arena holds one such matrix at a time */
        emit_block_columns(c, &blocks, NULL, (index_list){0}, &v);
    int64_t order[NNC_MAX_RANK];
    for (int64_t axis = 0; axis < v.shape.rank; axis++)
        order[axis] = axis;
    if (transposed) {
        order[v.shape.rank - 2] = v.shape.rank - 1;
        order[v.shape.rank - 1] = v.shape.rank - 2;
    }
    v = view_transposed(v, order);
    if (p->matrices > 1)
        v = with_batches(v, &c->result->shape);
    v = as_matrices(c, v, NNC_SHAPE(p->matrices, depth, columns), 4, WEIGHT_BLOCK);
    p->weights = v.region;
    p->params.slices = (int)v.shape.dims[1] / 4;
    p->params.group_inputs = (int)depth;
    p->params.group_outputs = (int)columns;
    p->params.weights = (weight_layout){(int)v.strides[0], WEIGHT_BLOCK, (int)v.strides[1]};
}

/* A bias that is computed takes the place of the residual. */
static void take_epilogue(compiler *c, gemm *p, nnc_shape stack) {
    const nnc_tensor *bias = nnc_node_input(c->node, 2);
    const bool computed = bias && !nnc_tensor_is_constant(bias);
    p->out.bias = bias_weights(c, computed ? NULL : bias, (int)stack.dims[2]);
    const nnc_tensor *residual = computed ? bias : absorb_residual(c);
    if (residual)
        p->out.residual =
            operand_nc4hw4(c, view_broadcast(view_of(c, residual), &c->result->shape), stack);
    p->out.activation = absorb_activation(c);

    nnc_shape shape = c->result->shape;
    const int64_t last = shape.rank - 1, columns = stack.dims[2];
    shape.dims[last] = stack.dims[2] = round_up(columns, 4);
    view y = new_view(c, NNC_FLOAT32, &shape);
    set_view(c, view_sliced(y, last, 0, columns, 1));
    view_reshape(&y, &stack);
    p->out.y = as_nc4hw4(&y, columns);
}

void compile_matmul(compiler *c) {
    const nnc_tensor *a = c->node->inputs[0], *b = c->node->inputs[1];
    const nnc_shape *result = &c->result->shape;
    const int64_t depth = a->shape.dims[a->shape.rank - 1],
                  columns = result->dims[result->rank - 1];
    /* If every batch has the same right operand, their rows make one matrix. */
    const bool shared = nnc_shape_span(&b->shape, 0, b->shape.rank - 2) == 1;
    const int64_t matrices = shared ? 1 : nnc_shape_span(result, 0, result->rank - 2);
    const int64_t rows = nnc_shape_count(result) / columns / matrices;

    block_matrix blocks;
    if (rows <= FEW_ROWS && nnc_attr_int(c->node, "transB", 0) && find_blocks(b, &blocks)) {
        emit_block_gemv(c, &blocks);
        return;
    }

    gemm p = {.x = operand_nc4hw4(c, with_batches(view_of(c, a), result),
                                  NNC_SHAPE(matrices, rows, depth)),
              .params = {.down = pointwise_window(1), .across = pointwise_window((int)rows)},
              .matrices = (int)matrices,
              .half_math = has_half_math(c),
              .flops = 2 * (uint64_t)nnc_shape_count(result) * (uint64_t)depth};
    take_right_operand(c, &p, depth, columns);
    take_epilogue(c, &p, NNC_SHAPE(matrices, rows, columns));
    emit_gemm(c, p);
}
