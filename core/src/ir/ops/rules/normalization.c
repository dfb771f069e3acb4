/* Softmax, and operators that normalize. */
#include "rulekit/normalization.h"

/* Softmax and LogSoftmax. */
static nnc_status softmax(emitter *e) {
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", input(e, 0)->shape.rank, &axis));
    return emit(e, e->type, input(e, 0)->shape);
}

static nnc_status layer_normalization(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", x->shape.rank, &axis));
    if (e->node.output_count > 1) {
        const nnc_tensor *mean = reduce(e, "ReduceMean", x, axis, x->shape.rank);
        const nnc_tensor *deviation =
            root_with_epsilon(e, mean_square(e, binary(e, "Sub", x, mean), axis));
        give(e, 1, cast(e, mean, NNC_FLOAT32));
        give(e, 2, cast(e, unary(e, "Reciprocal", deviation), NNC_FLOAT32));
    }
    for (uint32_t i = 1; i < e->node.input_count; i++)
        NNC_TRY(expect_fits(e, input(e, i), i == 1 ? "the scale" : "the bias", &x->shape));
    const nnc_shape inner = sub_shape(&x->shape, axis, x->shape.rank);
    for (uint32_t i = 1; i < e->node.input_count; i++) {
        const nnc_shape *shape = &input(e, i)->shape;
        const int64_t outer = shape->rank > inner.rank ? shape->rank - inner.rank : 0;
        if (nnc_shape_span(shape, 0, outer) != 1)
            return scale_and_shift(e, standardize(e, x, axis), input(e, 1), input(e, 2));
        e->inputs[i] =
            expand(e, reshape(e, input(e, i), sub_shape(shape, outer, shape->rank)), inner);
    }
    drop_attr(e, "stash_type");
    return emit(e, e->type, x->shape);
}

static const op_rule rules[] = {
    {"LayerNormalization", "TT|T", FLOATS, layer_normalization, LAYER, OP_WIDE_EXTRAS,
     .outputs = 3},
    {"LogSoftmax", "T", FLOATS, softmax, ATTRS(INT("axis", -1)), .since = 13},
    {"Softmax", "T", FLOATS, softmax, ATTRS(INT("axis", -1)), .since = 13},
};

OP_FAMILY(normalization_family, "Normalization", "", rules);
