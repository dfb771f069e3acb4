/* Steps that normalize, with the node's epsilon. */
#include "rulekit/normalization.h"

const nnc_tensor *root_with_epsilon(emitter *e, const nnc_tensor *variance) {
    return unary(e, "Sqrt", with_number(e, "Add", variance, real_attr(e, "epsilon")));
}

const nnc_tensor *mean_square(emitter *e, const nnc_tensor *x, int64_t axis) {
    return reduce(e, "ReduceMean", binary(e, "Mul", x, x), axis, x->shape.rank);
}

const nnc_tensor *standardize(emitter *e, const nnc_tensor *x, int64_t axis) {
    const nnc_tensor *ones = filled(e, e->type, sub_shape(&x->shape, axis, x->shape.rank), 1);
    return apply(e, "LayerNormalization", NNC_INPUTS(x, ones),
                 NNC_ATTRS(NNC_INTS("axis", axis), *find_attr(e, "epsilon")));
}

nnc_status scale_and_shift(emitter *e, const nnc_tensor *x, const nnc_tensor *scale,
                           const nnc_tensor *bias) {
    if (!bias)
        return lower(e, "Mul", NNC_INPUTS(x, scale), NNC_NO_ATTRS);
    return lower(e, "Add", NNC_INPUTS(binary(e, "Mul", x, scale), bias), NNC_NO_ATTRS);
}
