/* Shorthands for the steps that lowerings take most. */
#include "rulekit/rule.h"

const nnc_tensor *scalar(emitter *e, nnc_type type, double value) {
    const nnc_shape none = {0};
    if (type == NNC_FLOAT32)
        return constant(e, type, none, &(float){(float)value});
    if (type == NNC_INT64 && value > -0x1p62 && value < 0x1p62)
        return constant(e, type, none, &(int64_t){(int64_t)value});
    return cast(e, constant(e, NNC_FLOAT64, none, &value), type);
}

const nnc_tensor *filled(emitter *e, nnc_type type, nnc_shape shape, double value) {
    return expand(e, scalar(e, type, value), shape);
}

const nnc_tensor *iota(emitter *e, int64_t count, int64_t trailing) {
    const nnc_tensor *start = scalar(e, NNC_INT64, 0);
    const nnc_tensor *limit = scalar(e, NNC_INT64, (double)count);
    const nnc_tensor *step = scalar(e, NNC_INT64, 1);
    return with_trailing(e, apply(e, "Range", NNC_INPUTS(start, limit, step), NNC_NO_ATTRS),
                         trailing);
}

const nnc_tensor *unary(emitter *e, const char *op, const nnc_tensor *x) {
    return apply(e, op, NNC_INPUTS(x), NNC_NO_ATTRS);
}

const nnc_tensor *binary(emitter *e, const char *op, const nnc_tensor *a, const nnc_tensor *b) {
    return apply(e, op, NNC_INPUTS(a, b), NNC_NO_ATTRS);
}

const nnc_tensor *with_number(emitter *e, const char *op, const nnc_tensor *x, double number) {
    return binary(e, op, x, scalar(e, x->type, number));
}

const nnc_tensor *scaled(emitter *e, const nnc_tensor *x, double factor) {
    return factor == 1 ? x : with_number(e, "Mul", x, factor);
}

const nnc_tensor *where(emitter *e, const nnc_tensor *condition, const nnc_tensor *a,
                        const nnc_tensor *b) {
    return apply(e, "Where", NNC_INPUTS(condition, a, b), NNC_NO_ATTRS);
}

const nnc_tensor *cast(emitter *e, const nnc_tensor *x, nnc_type type) {
    return apply(e, "Cast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", type)));
}

static const nnc_tensor *with_list(emitter *e, const char *op, const nnc_tensor *x,
                                   const char *name, const nnc_shape *list) {
    return apply(e, op, NNC_INPUTS(x), NNC_ATTRS(NNC_INT_ARRAY(name, list->rank, list->dims)));
}

const nnc_tensor *reshape(emitter *e, const nnc_tensor *x, nnc_shape shape) {
    return with_list(e, "Reshape", x, "shape", &shape);
}

const nnc_tensor *with_trailing(emitter *e, const nnc_tensor *x, int64_t count) {
    nnc_shape shape = x->shape;
    for (int64_t i = 0; i < count; i++)
        add_dim(e, &shape, 1);
    return reshape(e, x, shape);
}

const nnc_tensor *with_rank(emitter *e, const nnc_tensor *x, int64_t rank) {
    nnc_shape shape = {0};
    while (shape.rank + x->shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    add_dims(e, &shape, &x->shape, 0, x->shape.rank);
    return reshape(e, x, shape);
}

const nnc_tensor *expand(emitter *e, const nnc_tensor *x, nnc_shape shape) {
    return with_list(e, "Expand", x, "shape", &shape);
}

const nnc_tensor *transpose(emitter *e, const nnc_tensor *x, nnc_shape order) {
    return with_list(e, "Transpose", x, "perm", &order);
}

const nnc_tensor *swap_axes(emitter *e, const nnc_tensor *x, int64_t a, int64_t b) {
    nnc_shape order = {.rank = x->shape.rank};
    for (int64_t axis = 0; axis < order.rank; axis++)
        order.dims[axis] = axis == a ? b : axis == b ? a : axis;
    return transpose(e, x, order);
}

const nnc_tensor *slice(emitter *e, const nnc_tensor *x, int64_t axis, int64_t start, int64_t end) {
    return apply(
        e, "Slice", NNC_INPUTS(x),
        NNC_ATTRS(NNC_INTS("starts", start), NNC_INTS("ends", end), NNC_INTS("axes", axis)));
}

const nnc_tensor *concat(emitter *e, const nnc_tensor *a, const nnc_tensor *b, int64_t axis) {
    return apply(e, "Concat", NNC_INPUTS(a, b), NNC_ATTRS(NNC_INTS("axis", axis)));
}

const nnc_tensor *reduce(emitter *e, const char *op, const nnc_tensor *x, int64_t first,
                         int64_t end) {
    static const nnc_shape every_axis = {NNC_MAX_RANK, {0, 1, 2, 3, 4, 5, 6, 7}};
    const nnc_shape axes = sub_shape(&every_axis, first, end);
    return apply(e, op, NNC_INPUTS(x),
                 NNC_ATTRS(NNC_INT_ARRAY("axes", axes.rank, axes.dims),
                           NNC_INTS("noop_with_empty_axes", 1)));
}
