/* Operators that ONNX had as experiments, and that converters of Caffe, Core ML and CNTK wrote. */
#include "rulekit/rule.h"

/* Affine and Scale. */
static nnc_status affine(emitter *e) {
    const nnc_tensor *y =
        scaled(e, input(e, 0), real_attr(e, op_is(e, "Scale") ? "scale" : "alpha"));
    return give(e, 0, op_is(e, "Scale") ? y : with_number(e, "Add", y, real_attr(e, "beta")));
}

/* ScaledTanh and ParametricSoftplus. */
static nnc_status scaled_function(emitter *e) {
    const nnc_tensor *x = scaled(e, input(e, 0), real_attr(e, "beta"));
    return give(e, 0,
                scaled(e, unary(e, op_is(e, "ScaledTanh") ? "Tanh" : "Softplus", x),
                       real_attr(e, "alpha")));
}

static nnc_status image_scaler(emitter *e) {
    const nnc_tensor *x = input(e, 0), *y = scaled(e, x, real_attr(e, "scale"));
    const nnc_attr *bias = find_attr(e, "bias");
    NNC_TRY(expect_rank(e, x, "the input", 4, 4));
    if (!bias || bias->count == 0)
        return give(e, 0, y);
    EXPECT(e, bias->count == dim(x, 1), "bias must have a value for each channel");
    const nnc_tensor *shifts = constant(e, NNC_FLOAT32, NNC_SHAPE(bias->count, 1, 1), bias->floats);
    return give(e, 0, binary(e, "Add", y, cast(e, shifts, e->type)));
}

/* `border` is left, top, right and bottom; `scale`, a height and a width in place of the last two.
 */
static nnc_status crop(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    value_list border, sizes;
    NNC_TRY(expect_rank(e, x, "the input", 4, 4));
    NNC_TRY(read_ints(e, "border", NO_INPUT, &border));
    NNC_TRY(read_ints(e, "scale", NO_INPUT, &sizes));
    EXPECT(e, border.count == 4 && (sizes.count == 0 || sizes.count == 2),
           "border must have four values, and scale two");
    for (int64_t i = 0; i < 2; i++) {
        const int64_t size = dim(input(e, 0), 2 + i), first = border.ints[1 - i];
        NNC_TRY(expect_range(e, "a border", first, 0, size));
        const int64_t given = sizes.count ? sizes.ints[i] : border.ints[3 - i];
        NNC_TRY(expect_range(e, sizes.count ? "a size" : "a border", given, 0, size - first));
        x = slice(e, x, 2 + i, first, sizes.count ? first + given : size - given);
    }
    return give(e, 0, x);
}

static nnc_status dynamic_slice(emitter *e) {
    return lower_as(e, "Slice");
}

#define FACTORS(beta) ATTRS(REAL("alpha", 1), REAL("beta", beta))

static const op_rule rules[] = {
    {"Affine", "T", FLOATS, affine, FACTORS(0), OP_LOWERED},
    {"Crop", "T", FLOATS, crop, ATTRS(LIST_OF(INTS, "border"), LIST_OF(INTS, "scale")), OP_LOWERED},
    {"DynamicSlice", "Tii|i", ANY_TYPE, dynamic_slice, NULL, OP_LOWERED},
    {"ImageScaler", "T", FLOATS, image_scaler, ATTRS(LIST_OF(FLOATS, "bias"), REAL("scale", 1)),
     OP_LOWERED},
    {"ParametricSoftplus", "T", FLOATS, scaled_function, FACTORS(1), OP_LOWERED},
    {"Scale", "T", FLOATS, affine, ATTRS(REAL("scale", 1)), OP_LOWERED},
    {"ScaledTanh", "T", FLOATS, scaled_function, FACTORS(1), OP_LOWERED},
};

OP_FAMILY(retired_lowerings, "Retired", "", rules);
