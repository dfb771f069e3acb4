/* Operators that combine the elements along some axes. */
#include "rulekit/reduction.h"

static nnc_status reduce_rule(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    reduction r;
    NNC_TRY(read_reduction(e, &r));
    if (nnc_shape_equal(&r.kept, &x->shape))
        return give(e, 0, reshape(e, x, r.shape));
    if (!int_attr(e, "keepdims"))
        return give(e, 0, reshape(e, apply(e, e->node.op, NNC_INPUTS(x), ALONG(r)), r.shape));
    keep_inputs(e, 1);
    drop_attr(e, "noop_with_empty_axes");
    set_ints(e, "axes", r.axes.rank, r.axes.dims);
    return emit(e, e->type, r.shape);
}

static nnc_status arg_extreme(emitter *e) {
    nnc_shape shape = input(e, 0)->shape;
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", shape.rank, &axis));
    EXPECT(e, shape.dims[axis] > 0, "axis %" PRId64 " is empty", axis);
    shape.dims[axis] = 1;
    if (int_attr(e, "keepdims"))
        return emit(e, NNC_INT64, shape);
    set_int(e, "keepdims", 1);
    const nnc_tensor *y = NULL;
    NNC_TRY(emit_step(e, 1, &(result){NNC_INT64, shape}, &y));
    nnc_shape squeezed = sub_shape(&shape, 0, axis);
    add_dims(e, &squeezed, &shape, axis + 1, shape.rank);
    return give(e, 0, reshape(e, y, squeezed));
}

static nnc_status cumulate(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t axis = 0;
    EXPECT(e, find_attr(e, "axis") || input(e, 1), "lacks axis");
    NNC_TRY(read_int(e, "axis", 1, &axis));
    NNC_TRY(resolve_axis(e, x->shape.rank, &axis));
    keep_inputs(e, 1);
    set_int(e, "axis", axis);
    return emit(e, e->type, x->shape);
}

static const op_attr choosing[] = {
    INT("axis", 0), INT("keepdims", 1), INT("select_last_index", 0), {0}};
static const op_attr running[] = {
    OPTIONAL(INTS, "axis"), INT("exclusive", 0), INT("reverse", 0), {0}};

static const op_rule rules[] = {
    {"ArgMax", "T", ANY_TYPE, arg_extreme, choosing},
    {"ArgMin", "T", ANY_TYPE, arg_extreme, choosing},
    {"CumProd", "T|i", NUMBERS, cumulate, running},
    {"CumSum", "T|i", NUMBERS, cumulate, running},
    {"LogCumSumExp", "T", FLOATS, cumulate, ATTRS(INT("axis", -1))},
    {"ReduceMax", "T|i", ANY_TYPE, reduce_rule, REDUCING},
    {"ReduceMean", "T|i", NUMBERS, reduce_rule, REDUCING},
    {"ReduceMin", "T|i", ANY_TYPE, reduce_rule, REDUCING},
    {"ReduceProd", "T|i", NUMBERS, reduce_rule, REDUCING},
    {"ReduceSum", "T|i", NUMBERS, reduce_rule, REDUCING},
};

OP_FAMILY(reduction_family, "Reductions", "", rules);
