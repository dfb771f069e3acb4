/* Reductions and losses that are sums. */
#include "rulekit/reduction.h"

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

static const op_attr scoring[] = {
    OPTIONAL(INTS, "ignore_index"), CHOICE("reduction", "mean", "sum", "none"), {0}};

static const op_rule rules[] = {
    {"NegativeLogLikelihoodLoss", "Ti|T", FLOATS, loss, scoring, OP_LOWERED},
    {"ReduceL1", "T|i", NUMBERS, reduce_by_sum, REDUCING, OP_LOWERED},
    {"ReduceL2", "T|i", NUMBERS, reduce_by_sum, REDUCING, OP_LOWERED},
    {"ReduceLogSum", "T|i", NUMBERS, reduce_by_sum, REDUCING, OP_LOWERED},
    {"ReduceLogSumExp", "T|i", NUMBERS, reduce_by_sum, REDUCING, OP_LOWERED},
    {"ReduceSumSquare", "T|i", NUMBERS, reduce_by_sum, REDUCING, OP_LOWERED},
    {"SoftmaxCrossEntropyLoss", "Ti|T", FLOATS, loss, scoring, OP_LOWERED, .outputs = 2},
};

OP_FAMILY(reduction_lowerings, "Reductions", "", rules);
