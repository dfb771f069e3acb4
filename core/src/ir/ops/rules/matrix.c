/* Matrix products. */
#include "rulekit/rule.h"

/* A vector becomes a matrix of one row or column, which the result then loses. */
static nnc_status multiply_vectors(emitter *e) {
    const nnc_tensor *a = input(e, 0), *b = input(e, 1);
    const bool a_is_vector = a->shape.rank == 1, b_is_vector = b->shape.rank == 1;
    if (a_is_vector)
        a = reshape(e, a, NNC_SHAPE(1, dim(a, 0)));
    if (b_is_vector) {
        b = reshape(e, b, NNC_SHAPE(1, dim(b, 0)));
        set_int(e, "transB", 1);
    }
    const nnc_tensor *y =
        apply(e, "MatMul", NNC_INPUTS(a, b, input(e, 2)), e->node.attr_count, e->node.attrs);
    nnc_shape shape = sub_shape(&y->shape, 0, y->shape.rank - 2);
    if (!a_is_vector)
        add_dim(e, &shape, dim(y, -2));
    if (!b_is_vector)
        add_dim(e, &shape, dim(y, -1));
    return give(e, 0, reshape(e, y, shape));
}

static nnc_status matmul(emitter *e) {
    const nnc_tensor *a = input(e, 0), *b = input(e, 1), *bias = input(e, 2);
    NNC_TRY(expect_rank(e, a, "the first factor", 1, NNC_MAX_RANK));
    NNC_TRY(expect_rank(e, b, "the second factor", 1, NNC_MAX_RANK));
    if (a->shape.rank == 1 || b->shape.rank == 1)
        return multiply_vectors(e);
    const bool transposed = int_attr(e, "transB");
    const int64_t columns = dim(b, transposed ? -2 : -1);
    EXPECT(e, dim(a, -1) == dim(b, transposed ? -1 : -2), "cannot multiply %s by %s%s",
           nnc_format_shape(&a->shape).text, nnc_format_shape(&b->shape).text,
           transposed ? ", transposed" : "");
    NNC_TRY(expect_shape(e, bias, "the bias", NNC_SHAPE(columns)));
    nnc_shape shape = sub_shape(&a->shape, 0, a->shape.rank - 2);
    const nnc_shape batch = sub_shape(&b->shape, 0, b->shape.rank - 2);
    NNC_TRY(broadcast(e, &shape, &batch));
    add_dim(e, &shape, dim(a, -2));
    add_dim(e, &shape, columns);
    if (dim(a, -1) == 0)
        return give(e, 0, bias ? expand(e, bias, shape) : filled(e, e->type, shape, 0));
    set_int(e, "transB", transposed);
    return emit(e, e->type, shape);
}

static nnc_status determinant(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    NNC_TRY(expect_rank(e, x, "the input", 2, NNC_MAX_RANK));
    EXPECT(e, dim(x, -1) == dim(x, -2), "the matrices of %s are not square",
           nnc_format_shape(&x->shape).text);
    return emit(e, e->type, sub_shape(&x->shape, 0, x->shape.rank - 2));
}

static const op_rule rules[] = {
    {"Det", "T", FLOATS, determinant},
    {"MatMul", "TT|T", NUMBERS, matmul, ATTRS(INT("transB", 0))},
};

OP_FAMILY(matrix_family, "Matrices", "", rules);
