/* Operators that normalize, as LayerNormalization, Softmax or plain arithmetic. */
#include "rulekit/normalization.h"

#include "ops_onnx/whole.h"

/* Before opset 13, these operators take all the axes from theirs on as one. */
static nnc_status flattened(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t rank = x->shape.rank;
    int64_t axis = nnc_attr_int(&e->node, "axis", 1);
    NNC_TRY(resolve_axis(e, rank, &axis));
    const int64_t flat = nnc_shape_span(&x->shape, axis, rank);
    while (axis < rank - 1 && dim(x, axis) == 1)
        axis++;
    set_int(e, "axis", axis);
    if (flat == dim(x, axis))
        return lower_as(e, e->node.op);
    const nnc_tensor *rows = reshape(e, x, NNC_SHAPE(nnc_shape_span(&x->shape, 0, axis), flat));
    return give(e, 0, reshape(e, unary(e, e->node.op, rows), x->shape));
}

static nnc_status hardmax(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t axis = nnc_attr_int(&e->node, "axis", -1);
    if (e->version < 13)
        return flattened(e);
    NNC_TRY(resolve_axis(e, x->shape.rank, &axis));
    if (count_of(x) == 0)
        return give(e, 0, x);
    const nnc_tensor *best = apply(e, "ArgMax", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", axis)));
    const nnc_tensor *places = iota(e, dim(x, axis), x->shape.rank - 1 - axis);
    return give(e, 0, cast(e, binary(e, "Equal", best, places), e->type));
}

const nnc_tensor *spell_rms_factor(emitter *e, const nnc_tensor *x, int64_t axis, float epsilon) {
    return unary(e, "Reciprocal",
                 unary(e, "Sqrt", with_number(e, "Add", mean_square(e, x, axis), epsilon)));
}

/* Also the older SimplifiedLayerNormalization, whose second output is the reciprocal root. */
static nnc_status rms_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", x->shape.rank, &axis));
    NNC_TRY(expect_fits(e, input(e, 1), "the scale", &x->shape));
    const nnc_shape inner = sub_shape(&x->shape, axis, x->shape.rank);
    const float epsilon = real_attr(e, "epsilon");
    if (count_of(x) > 0 && e->node.output_count == 1 && input(e, 1)->type == x->type &&
        input(e, 1)->shape.rank <= inner.rank)
        return give(
            e, 0,
            append_whole(e, "RMSNormalization", NNC_INPUTS(x, expand(e, input(e, 1), inner)),
                         NNC_ATTRS(NNC_INTS("axis", axis), NNC_FLOATS("epsilon", epsilon))));
    const nnc_tensor *factor = spell_rms_factor(e, x, axis, epsilon);
    give(e, 1, factor);
    return scale_and_shift(e, cast(e, binary(e, "Mul", x, factor), input(e, 1)->type), input(e, 1),
                           NULL);
}

/* Replaces the running mean and variance with the batch's own, over all axes but [1, end). The
 * node's further outputs are the running ones, moved towards those. */
static void measure_batch(emitter *e, int64_t end, const nnc_tensor *statistics[2]) {
    const nnc_tensor *x = input(e, 0);
    const double momentum = nnc_attr_float(&e->node, "momentum", 0.9F);
    nnc_shape axes = NNC_SHAPE(0);
    for (int64_t axis = end; axis > 1 && axis < x->shape.rank; axis++)
        add_dim(e, &axes, axis);
    for (uint32_t i = 0; i < 2; i++) {
        const nnc_tensor *mean = apply(e, "ReduceMean", NNC_INPUTS(x),
                                       NNC_ATTRS(NNC_INT_ARRAY("axes", axes.rank, axes.dims)));
        const nnc_tensor *running = statistics[i];
        statistics[i] = reshape(e, mean, running->shape);
        running =
            binary(e, "Add", scaled(e, running, momentum), scaled(e, statistics[i], 1 - momentum));
        give(e, 1 + i, cast(e, running, input(e, 3 + i)->type));
        x = binary(e, "Sub", x, mean);
        x = binary(e, "Mul", x, x);
    }
}

static nnc_status batch_normalization(emitter *e) {
    static const char *const roles[] = {"the scale", "the bias", "the mean", "the variance"};
    const nnc_tensor *x = input(e, 0);
    const nnc_tensor *given[4];
    const int64_t rank = x->shape.rank;
    const bool measures = int_attr(e, "training_mode") || e->node.output_count > 1 ||
                          (e->version < 7 && !int_attr(e, "is_test"));
    if (e->node.output_count > 3)
        return UNSUPPORTED(e, "BatchNormalization with statistics for training is not supported");
    NNC_TRY(expect_rank(e, x, "the input", 1, NNC_MAX_RANK));
    const int64_t end = int_attr(e, "spatial") ? 2 : rank;
    const nnc_shape shape = rank > 1 ? sub_shape(&x->shape, 1, end) : NNC_SHAPE(1);
    for (uint32_t i = 0; i < 4; i++) {
        NNC_TRY(expect_shape(e, input(e, i + 1), roles[i], shape));
        given[i] = cast(e, input(e, i + 1), e->type);
    }
    if (measures)
        measure_batch(e, end, given + 2);
    const nnc_tensor *scale = binary(e, "Div", given[0], root_with_epsilon(e, given[3]));
    const nnc_tensor *bias = given[1];
    /* With the mean in the bias it is one step less, but an infinite scale would give NaN. */
    if (largest_magnitude(e, scale, false) <= LARGEST_GAIN)
        bias = binary(e, "Sub", bias, binary(e, "Mul", given[2], scale));
    else
        x = binary(e, "Sub", x, with_trailing(e, given[2], rank - end));
    scale = with_trailing(e, scale, rank - end);
    return scale_and_shift(e, x, scale, with_trailing(e, bias, rank - end));
}

/* InstanceNormalization has a group for each channel. */
static nnc_status group_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const nnc_tensor *given[2];
    NNC_TRY(expect_rank(e, x, "the input", 2, NNC_MAX_RANK));
    const int64_t channels = dim(x, 1), groups = nnc_attr_int(&e->node, "num_groups", channels);
    if (count_of(x) == 0)
        return give(e, 0, x);
    EXPECT(e, groups > 0 && channels % groups == 0, "num_groups must divide the channels");
    const int64_t count = op_is(e, "GroupNormalization") && e->version < 21 ? groups : channels;
    for (uint32_t i = 0; i < 2; i++) {
        NNC_TRY(expect_shape(e, input(e, i + 1), i ? "the bias" : "the scale", NNC_SHAPE(count)));
        const nnc_tensor *each =
            expand(e, with_trailing(e, input(e, i + 1), 1), NNC_SHAPE(count, channels / count));
        given[i] = with_trailing(e, reshape(e, each, NNC_SHAPE(channels)), x->shape.rank - 2);
    }
    const nnc_tensor *y = standardize(e, reshape(e, x, NNC_SHAPE(dim(x, 0), groups, -1)), 2);
    return scale_and_shift(e, reshape(e, y, x->shape), given[0], given[1]);
}

static nnc_status lp_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t p = int_attr(e, "p");
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", x->shape.rank, &axis));
    NNC_TRY(expect_range(e, "p", p, 1, 2));
    const nnc_tensor *norm = reduce(e, p == 1 ? "ReduceL1" : "ReduceL2", x, axis, axis + 1);
    const nnc_tensor *is_zero = with_number(e, "Equal", norm, 0);
    return lower(e, "Div", NNC_INPUTS(x, where(e, is_zero, scalar(e, e->type, 1), norm)),
                 NNC_NO_ATTRS);
}

static nnc_status mean_variance_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    if (!find_attr(e, "axes"))
        set_ints(e, "axes", 3, NNC_LIST(int64_t, 0, 2, 3));
    const nnc_attr *axes = find_attr(e, "axes");
    x = binary(e, "Sub", x, apply(e, "ReduceMean", NNC_INPUTS(x), 1, axes));
    const nnc_tensor *deviation =
        unary(e, "Sqrt", apply(e, "ReduceMean", NNC_INPUTS(binary(e, "Mul", x, x)), 1, axes));
    return lower(e, "Div", NNC_INPUTS(x, with_number(e, "Add", deviation, real_attr(e, "epsilon"))),
                 NNC_NO_ATTRS);
}

/* The mean over neighbouring channels is a pool over an image with a row for each. */
static nnc_status local_response_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t size = int_attr(e, "size");
    NNC_TRY(expect_rank(e, x, "the input", 2, NNC_MAX_RANK));
    NNC_TRY(expect_range(e, "size", size, 1, MAX_EXTENT));
    if (count_of(x) == 0)
        return give(e, 0, x);
    const nnc_tensor *y =
        reshape(e, binary(e, "Mul", x, x), NNC_SHAPE(dim(x, 0), 1, dim(x, 1), -1));
    y = apply(e, "AveragePool", NNC_INPUTS(y),
              NNC_ATTRS(NNC_INTS("kernel_shape", size, 1), NNC_INTS("count_include_pad", 1),
                        NNC_INTS("pads", (size - 1) / 2, 0, size / 2, 0)));
    y = scaled(e, reshape(e, y, x->shape), real_attr(e, "alpha"));
    y = with_number(e, "Pow", with_number(e, "Add", y, real_attr(e, "bias")), real_attr(e, "beta"));
    return lower(e, "Div", NNC_INPUTS(x, y), NNC_NO_ATTRS);
}

static const op_rule rules[] = {
    {"BatchNormalization", "Tffff", FLOATS, batch_normalization,
     ATTRS(EPSILON, OPTIONAL(FLOATS, "momentum"), INT("spatial", 1), INT("training_mode", 0),
           INT("is_test", 0)),
     OP_LOWERED, .outputs = 5},
    {"GroupNormalization", "TTT", FLOATS, group_normalization,
     ATTRS(EPSILON, REQUIRED(INTS, "num_groups"), OPTIONAL(INTS, "stash_type")), OP_LOWERED},
    {"Hardmax", "T", FLOATS, hardmax, ATTRS(OPTIONAL(INTS, "axis")), OP_LOWERED},
    {"InstanceNormalization", "TTT", FLOATS, group_normalization, ATTRS(EPSILON), OP_LOWERED},
    {"LogSoftmax", "T", FLOATS, flattened, ATTRS(OPTIONAL(INTS, "axis")), OP_LOWERED, .until = 13},
    {"LpNormalization", "T", FLOATS, lp_normalization, ATTRS(INT("axis", -1), INT("p", 2)),
     OP_LOWERED},
    {"LRN", "T", FLOATS, local_response_normalization,
     ATTRS(REAL("alpha", 1e-4F), REAL("beta", 0.75F), REAL("bias", 1), REQUIRED(INTS, "size")),
     OP_LOWERED},
    {"MeanVarianceNormalization", "T", FLOATS, mean_variance_normalization,
     ATTRS(LIST_OF(INTS, "axes"), REAL("epsilon", 1e-9F)), OP_LOWERED},
    {"RMSNormalization", "Tf", FLOATS, rms_normalization, LAYER},
    {"SimplifiedLayerNormalization", "Tf", FLOATS, rms_normalization, LAYER,
     OP_LOWERED | OP_WIDE_EXTRAS, .outputs = 2},
    {"Softmax", "T", FLOATS, flattened, ATTRS(OPTIONAL(INTS, "axis")), OP_LOWERED, .until = 13},
};

OP_FAMILY(normalization_lowerings, "Normalization", "", rules);
