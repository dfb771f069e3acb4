/* Operators that combine the elements along some axes. */
#include "ir/ops/rule.h"

typedef struct reduction {
    nnc_shape axes;  /* ascending */
    nnc_shape kept;  /* the result's shape with the reduced axes */
    nnc_shape shape; /* and as the model wants it */
} reduction;

static nnc_status read_reduction(emitter *e, reduction *r) {
    const nnc_tensor *x = input(e, 0);
    const bool listed = find_attr(e, "axes") || input(e, 1);
    nnc_shape axes;
    *r = (reduction){.kept = x->shape};
    NNC_TRY(read_axes(e, "axes", 1, x->shape.rank, &axes));
    const bool none_listed = !listed || axes.rank == 0;
    uint32_t chosen = none_listed && !int_attr(e, "noop_with_empty_axes") ? UINT32_MAX : 0;
    for (int64_t i = 0; listed && i < axes.rank; i++)
        chosen |= 1U << axes.dims[i];
    for (int64_t axis = 0; axis < x->shape.rank; axis++) {
        if (chosen >> axis & 1) {
            add_dim(e, &r->axes, axis);
            r->kept.dims[axis] = 1;
        }
        if (!(chosen >> axis & 1) || int_attr(e, "keepdims"))
            add_dim(e, &r->shape, r->kept.dims[axis]);
    }
    return NNC_OK;
}

#define ALONG(r)                                                                                   \
    NNC_ATTRS(NNC_INT_ARRAY("axes", (r).axes.rank, (r).axes.dims),                                 \
              NNC_INTS("noop_with_empty_axes", 1))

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

/* The reductions that are a sum with a function before or after it. */
static nnc_status reduce_by_sum(emitter *e) {
    const bool is_root = op_is(e, "ReduceL2"), is_softmax = op_is(e, "ReduceLogSumExp");
    const bool is_log = is_softmax || op_is(e, "ReduceLogSum");
    const nnc_tensor *x = input(e, 0), *peak = NULL;
    reduction r;
    NNC_TRY(read_reduction(e, &r));
    if ((is_root || is_log) && !nnc_type_is_float(e->type))
        x = cast(e, x, NNC_FLOAT64);
    if (is_softmax) {
        peak = apply(e, "ReduceMax", NNC_INPUTS(x), ALONG(r));
        peak = where(e, unary(e, "IsInf", peak), scalar(e, x->type, 0), peak);
        x = unary(e, "Exp", binary(e, "Sub", x, peak));
    } else if (!is_log) {
        x = op_is(e, "ReduceL1") ? unary(e, "Abs", x) : binary(e, "Mul", x, x);
    }
    x = apply(e, "ReduceSum", NNC_INPUTS(x), ALONG(r));
    if (is_root || is_log)
        x = unary(e, is_root ? "Sqrt" : "Log", x);
    if (peak)
        x = binary(e, "Add", x, peak);
    return give(e, 0, reshape(e, cast(e, x, e->type), r.shape));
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
    return lower(e, "Squeeze", NNC_INPUTS(y), NNC_ATTRS(NNC_INTS("axes", axis)));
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

static nnc_status negative_log_likelihood(emitter *e, const nnc_tensor *scores) {
    const nnc_tensor *labels = cast(e, input(e, 1), NNC_INT64), *classes = input(e, 2);
    const nnc_tensor *zero = scalar(e, e->type, 0), *ignored = NULL;
    nnc_shape shape = NNC_SHAPE(dim(scores, 0));
    add_dims(e, &shape, &scores->shape, 2, scores->shape.rank);
    NNC_TRY(expect_shape(e, labels, "the target", shape));
    NNC_TRY(expect_shape(e, classes, "the weight", NNC_SHAPE(dim(scores, 1))));
    if (find_attr(e, "ignore_index")) {
        const int64_t label = int_attr(e, "ignore_index");
        ignored = binary(e, "Equal", labels, constant(e, NNC_INT64, (nnc_shape){0}, &label));
        labels = where(e, ignored, scalar(e, NNC_INT64, 0), labels);
    }
    const nnc_tensor *weights =
        classes ? binary(e, "Gather", classes, labels) : filled(e, e->type, shape, 1);
    labels = apply(e, "Unsqueeze", NNC_INPUTS(labels), NNC_ATTRS(NNC_INTS("axes", 1)));
    const nnc_tensor *loss =
        apply(e, "GatherElements", NNC_INPUTS(scores, labels), NNC_ATTRS(NNC_INTS("axis", 1)));
    loss = binary(e, "Mul", unary(e, "Neg", reshape(e, loss, shape)), weights);
    if (ignored) {
        loss = where(e, ignored, zero, loss);
        weights = where(e, ignored, zero, weights);
    }
    if (attr_is(e, "reduction", "none"))
        return give(e, 0, loss);
    loss = unary(e, "ReduceSum", loss);
    if (attr_is(e, "reduction", "mean"))
        loss = binary(e, "Div", loss, unary(e, "ReduceSum", weights));
    return give(e, 0, reshape(e, loss, (nnc_shape){0}));
}

static nnc_status loss(emitter *e) {
    const nnc_tensor *scores = input(e, 0);
    NNC_TRY(expect_rank(e, scores, "the input", 2, NNC_MAX_RANK));
    if (op_is(e, "SoftmaxCrossEntropyLoss"))
        scores = apply(e, "LogSoftmax", NNC_INPUTS(scores), NNC_ATTRS(NNC_INTS("axis", 1)));
    NNC_TRY(give(e, 1, scores));
    return negative_log_likelihood(e, scores);
}

static const op_attr reducing[] = {
    LIST_OF(INTS, "axes"), INT("keepdims", 1), INT("noop_with_empty_axes", 0), {0}};
static const op_attr choosing[] = {
    INT("axis", 0), INT("keepdims", 1), INT("select_last_index", 0), {0}};
static const op_attr running[] = {
    OPTIONAL(INTS, "axis"), INT("exclusive", 0), INT("reverse", 0), {0}};
static const op_attr scoring[] = {
    OPTIONAL(INTS, "ignore_index"), CHOICE("reduction", "mean", "sum", "none"), {0}};

static const op_rule rules[] = {
    {"ArgMax", "T", ANY_TYPE, arg_extreme, choosing},
    {"ArgMin", "T", ANY_TYPE, arg_extreme, choosing},
    {"CumProd", "T|i", NUMBERS, cumulate, running},
    {"CumSum", "T|i", NUMBERS, cumulate, running},
    {"LogCumSumExp", "T", FLOATS, cumulate, ATTRS(INT("axis", -1))},
    {"NegativeLogLikelihoodLoss", "Ti|T", FLOATS, loss, scoring, OP_LOWERED},
    {"ReduceL1", "T|i", NUMBERS, reduce_by_sum, reducing, OP_LOWERED},
    {"ReduceL2", "T|i", NUMBERS, reduce_by_sum, reducing, OP_LOWERED},
    {"ReduceLogSum", "T|i", NUMBERS, reduce_by_sum, reducing, OP_LOWERED},
    {"ReduceLogSumExp", "T|i", NUMBERS, reduce_by_sum, reducing, OP_LOWERED},
    {"ReduceMax", "T|i", ANY_TYPE, reduce_rule, reducing},
    {"ReduceMean", "T|i", NUMBERS, reduce_rule, reducing},
    {"ReduceMin", "T|i", ANY_TYPE, reduce_rule, reducing},
    {"ReduceProd", "T|i", NUMBERS, reduce_rule, reducing},
    {"ReduceSum", "T|i", NUMBERS, reduce_rule, reducing},
    {"ReduceSumSquare", "T|i", NUMBERS, reduce_by_sum, reducing, OP_LOWERED},
    {"SoftmaxCrossEntropyLoss", "Ti|T", FLOATS, loss, scoring, OP_LOWERED, .outputs = 2},
};

OP_FAMILY(reduction_family, "Reductions", "", rules);
