/* Operators that work on each element alone. */
#include "ir/graph.h"
#include "rulekit/schemas.h"

#include <float.h>
#include <math.h>

static nnc_status emit_broadcast(emitter *e, nnc_type type) {
    nnc_shape shape = {0};
    for (uint32_t i = 0; i < e->node.input_count; i++)
        NNC_TRY(broadcast(e, &shape, &input(e, i)->shape));
    return emit(e, type, shape);
}

static nnc_status arithmetic(emitter *e) {
    return emit_broadcast(e, e->type);
}

static nnc_status predicate(emitter *e) {
    return emit_broadcast(e, NNC_BOOL);
}

/* For a function of reals that ONNX also allows on integers. */
static nnc_status through_reals(emitter *e) {
    if (nnc_type_is_float(e->type))
        return arithmetic(e);
    const nnc_tensor *x = cast(e, input(e, 0), NNC_FLOAT64);
    x = apply(e, e->node.op, NNC_INPUTS(x), e->node.attr_count, e->node.attrs);
    return give(e, 0, cast(e, x, e->type));
}

static nnc_status prelu(emitter *e) {
    NNC_TRY(expect_fits(e, input(e, 1), "the slope", &input(e, 0)->shape));
    return arithmetic(e);
}

static nnc_status bit_shift(emitter *e) {
    EXPECT(e, attr_is(e, "direction", "LEFT") || attr_is(e, "direction", "RIGHT"),
           "direction must be LEFT or RIGHT");
    return arithmetic(e);
}

static nnc_status power(emitter *e) {
    const nnc_tensor *exponent = input(e, 1);
    if (exponent->type == e->type)
        return arithmetic(e);
    nnc_type type = e->type;
    if (!nnc_type_is_float(type))
        type = nnc_type_is_float(exponent->type) ? NNC_FLOAT64 : NNC_INT64;
    const nnc_tensor *base = cast(e, input(e, 0), type);
    return give(e, 0, cast(e, binary(e, "Pow", base, cast(e, exponent, type)), e->type));
}

/* Max and Min, as a chain of binary operators. */
static nnc_status variadic(emitter *e) {
    const nnc_tensor *extreme = input(e, 0);
    if (e->node.input_count == 2)
        return arithmetic(e);
    for (uint32_t i = 1; i < e->node.input_count; i++)
        extreme = binary(e, e->node.op, extreme, input(e, i));
    return give(e, 0, extreme);
}

static nnc_status clip(emitter *e) {
    static const char *const names[] = {"min", "max"};
    float bounds[] = {-FLT_MAX, FLT_MAX};
    bool fixed = e->type == NNC_FLOAT32;
    for (uint32_t i = 0; i < 2; i++) {
        const nnc_tensor *bound = input(e, i + 1);
        value_list list = {0};
        NNC_TRY(expect_scalar(e, bound, names[i]));
        fixed = fixed && (!bound || nnc_tensor_is_constant(bound));
        if (fixed)
            NNC_TRY(read_reals(e, names[i], i + 1, &list));
        bounds[i] = list.count ? list.reals[0] : bounds[i];
    }
    if (fixed && !isnan(bounds[0]) && !isnan(bounds[1])) {
        set_reals(e, "min", 1, &(float){fminf(bounds[0], bounds[1])});
        set_reals(e, "max", 1, &bounds[1]);
        keep_inputs(e, 1);
        return arithmetic(e);
    }
    const nnc_tensor *y = input(e, 0);
    for (uint32_t i = 0; i < 2; i++) {
        const nnc_tensor *bound = input(e, i + 1);
        if (find_attr(e, names[i]))
            bound = scalar(e, e->type, real_attr(e, names[i]));
        if (bound)
            y = binary(e, i == 0 ? "Max" : "Min", y, reshape(e, bound, (nnc_shape){0}));
    }
    return give(e, 0, y);
}

static nnc_status cast_to(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_type type = NNC_TYPE_UNKNOWN;
    NNC_TRY(read_type(e, "to", &type));
    /* Looks through the Cast that narrowed another rule's result: see rulekit/run.c. */
    if (x->type != type && nnc_node_is(x->producer, "Cast") &&
        nnc_attr_int(x->producer, "implicit", 0) && tensor_state_of(x)->graph == e->graph)
        x = e->inputs[0] = x->producer->inputs[0];
    if (x->type == type)
        return give(e, 0, x);
    if (int_attr(e, "implicit") && x->type == NNC_FLOAT32 &&
        (type == NNC_FLOAT16 || type == NNC_BFLOAT16))
        tensor_state_of(x)->narrow_type = type;
    drop_attr(e, "saturate");
    drop_attr(e, "round_mode");
    return emit(e, type, x->shape);
}

static nnc_status bit_cast(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_type type = NNC_TYPE_UNKNOWN;
    NNC_TRY(read_type(e, "to", &type));
    EXPECT(e, nnc_type_size(type) == nnc_type_size(x->type), "%s and %s differ in size",
           nnc_type_name(e->type), nnc_type_name(type));
    /* A bool must hold 0 or 1. */
    return type == NNC_BOOL ? give(e, 0, cast(e, x, type)) : emit(e, type, x->shape);
}

/* For constants alone: see ir/denormals.h. */
#define SCALING ATTRS(OPTIONAL(INTS, "flush_denormals"))

static const op_rule rules[] = {
    {"Abs", "T", NUMBERS, arithmetic},
    {"Acos", "T", FLOATS, arithmetic},
    {"Acosh", "T", FLOATS, arithmetic},
    {"Asin", "T", FLOATS, arithmetic},
    {"Asinh", "T", FLOATS, arithmetic},
    {"Atan", "T", FLOATS, arithmetic},
    {"Atanh", "T", FLOATS, arithmetic},
    {"BitwiseNot", "T", INTEGERS, arithmetic},
    {"Ceil", "T", FLOATS, arithmetic},
    {"Celu", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 1))},
    {"Clip", "T|TT", NUMBERS, clip, ATTRS(OPTIONAL(FLOATS, "min"), OPTIONAL(FLOATS, "max"))},
    {"Cos", "T", FLOATS, arithmetic},
    {"Cosh", "T", FLOATS, arithmetic},
    {"Elu", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 1))},
    {"Erf", "T", NUMBERS, through_reals},
    {"Erfc", "T", FLOATS, arithmetic},
    {"Exp", "T", FLOATS, arithmetic},
    {"Expm1", "T", FLOATS, arithmetic},
    {"Floor", "T", FLOATS, arithmetic},
    {"Gelu", "T", FLOATS, arithmetic, ATTRS(CHOICE("approximate", "none", "tanh"))},
    {"HardSigmoid", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 0.2F), REAL("beta", 0.5F))},
    {"HardSwish", "T", FLOATS, arithmetic},
    {"IsInf", "T", FLOATS, predicate, ATTRS(INT("detect_negative", 1), INT("detect_positive", 1))},
    {"IsNaN", "T", FLOATS, predicate},
    {"LeakyRelu", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 0.01F))},
    {"Log", "T", FLOATS, arithmetic},
    {"Log1p", "T", FLOATS, arithmetic},
    {"Mish", "T", FLOATS, arithmetic},
    {"Neg", "T", NUMBERS, arithmetic},
    {"Not", "T", BOOLS, arithmetic},
    {"Reciprocal", "T", FLOATS, arithmetic},
    {"Relu", "T", NUMBERS, arithmetic},
    {"Round", "T", FLOATS, arithmetic},
    {"Selu", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 1.67326319F), REAL("gamma", 1.05070102F)),
     .since = 6},
    {"Shrink", "T", NUMBERS, through_reals, ATTRS(REAL("bias", 0), REAL("lambd", 0.5F))},
    {"Sigmoid", "T", FLOATS, arithmetic},
    {"Sign", "T", NUMBERS, arithmetic},
    {"Sin", "T", FLOATS, arithmetic},
    {"Sinh", "T", FLOATS, arithmetic},
    {"Softplus", "T", FLOATS, arithmetic},
    {"Softsign", "T", FLOATS, arithmetic},
    {"Sqrt", "T", FLOATS, arithmetic},
    {"Swish", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 1))},
    {"Tan", "T", FLOATS, arithmetic},
    {"Tanh", "T", FLOATS, arithmetic},
    {"ThresholdedRelu", "T", FLOATS, arithmetic, ATTRS(REAL("alpha", 1))},

    {"Add", "TT", NUMBERS, arithmetic},
    {"And", "TT", BOOLS, arithmetic},
    {"BitShift", "TT", INTEGERS, bit_shift, ATTRS(REQUIRED(STRINGS, "direction"))},
    {"BitwiseAnd", "TT", INTEGERS, arithmetic},
    {"BitwiseOr", "TT", INTEGERS, arithmetic},
    {"BitwiseXor", "TT", INTEGERS, arithmetic},
    {"Div", "TT", NUMBERS, arithmetic, SCALING},
    {"Equal", "TT", ANY_TYPE, predicate},
    {"Greater", "TT", NUMBERS, predicate},
    {"GreaterOrEqual", "TT", NUMBERS, predicate},
    {"Less", "TT", NUMBERS, predicate},
    {"LessOrEqual", "TT", NUMBERS, predicate},
    {"Max", "T+", NUMBERS, variadic},
    {"Min", "T+", NUMBERS, variadic},
    {"Mod", "TT", NUMBERS, arithmetic, ATTRS(INT("fmod", 0))},
    {"Mul", "TT", NUMBERS, arithmetic, SCALING},
    {"Or", "TT", BOOLS, arithmetic},
    {"Pow", "Tn", NUMBERS, power},
    {"PRelu", "TT", NUMBERS, prelu, .since = 7},
    {"Sub", "TT", NUMBERS, arithmetic},
    {"Where", "bTT", ANY_TYPE, arithmetic},
    {"Xor", "TT", BOOLS, arithmetic},

    {"BitCast", "T", ANY_TYPE, bit_cast, ATTRS(REQUIRED(INTS, "to")), OP_KEEPS_HALF},
    {"Cast", "T", ANY_TYPE, cast_to,
     ATTRS(REQUIRED(INTS, "to"), OPTIONAL(INTS, "implicit"), CAST_OPTIONS), OP_KEEPS_HALF,
     .since = 6},
};

OP_FAMILY(elementwise_family, "Elementwise", "", rules);
