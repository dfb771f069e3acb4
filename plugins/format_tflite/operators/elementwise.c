/* Operators that treat each element alone. They keep their operands' axis order. */
#include "operators/converters.h"

#include <math.h>

typedef value formula(reader *r, value x);

void convert_unary(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    set_result(r, 0, APPLY(r, c->op, operand_in(r, 0, order)), order);
}

void convert_clamp(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const value x = operand_in(r, 0, order);
    set_result(r, 0,
               c->variant ? clamp(r, x, c->variant)
                          : APPLY(r, "Clip", x, typed_scalar(r, 0), typed_scalar(r, 1)),
               order);
}

static value leaky_relu(reader *r, value x) {
    return apply(r, "LeakyRelu", NNC_INPUTS(x),
                 NNC_ATTRS(NNC_FLOATS("alpha", flat_float(r->options, 0))));
}

static value gelu(reader *r, value x) {
    const char *approximation = flat_byte(r->options, 0) ? "tanh" : "none";
    return apply(r, "Gelu", NNC_INPUTS(x), NNC_ATTRS(NNC_STRING("approximate", approximation)));
}

static value reciprocal_root(reader *r, value x) {
    return APPLY(r, "Reciprocal", APPLY(r, "Sqrt", x));
}

static value square(reader *r, value x) {
    return APPLY(r, "Mul", x, x);
}

static value zeros_like(reader *r, value x) {
    return APPLY(r, "Expand", typed_scalar(r, 0), APPLY(r, "Shape", x));
}

/* The range is moved so that zero falls on a step. */
static value fake_quantize(reader *r, value x) {
    enum { MIN, MAX, BITS, NARROW };
    const float first = flat_byte(r->options, NARROW) ? 1 : 0;
    const float last = exp2f((float)flat_int(r->options, BITS, 0)) - 1;
    const float min = flat_float(r->options, MIN);
    const float step = (flat_float(r->options, MAX) - min) / (last - first);
    const float zero = fminf(fmaxf(roundf(first - min / step), first), last);
    const value low = float_scalar(r, (first - zero) * step);
    x = APPLY(r, "Sub", clip(r, x, (first - zero) * step, (last - zero) * step), low);
    /* Abs changes no value, but keeps Sub and Mul from being merged, which would move ties. */
    x = APPLY(r, "Abs", x);
    x = round_magnitude(r, APPLY(r, "Mul", x, float_scalar(r, 1 / step)));
    return APPLY(r, "Add", APPLY(r, "Mul", x, float_scalar(r, step)), low);
}

void convert_formula(reader *r, const converter *c) {
    static formula *const formulas[] = {
        [FORMULA_LEAKY_RELU] = leaky_relu, [FORMULA_GELU] = gelu,
        [FORMULA_RSQRT] = reciprocal_root, [FORMULA_SQUARE] = square,
        [FORMULA_ZEROS] = zeros_like,      [FORMULA_FAKE_QUANT] = fake_quantize};
    const axis_order order = best_order(r, 1);
    set_result(r, 0, formulas[c->variant](r, operand_in(r, 0, order)), order);
}

/* Floats divide in double precision, so that 1 holds only nine of the float 0.1. */
static value floor_div(reader *r, value a, value b) {
    const nnc_type type = tensor_type(result_table(r, 0));
    if (!computes_integers(r)) {
        const value quotient = APPLY(r, "Div", cast(r, a, NNC_FLOAT64), cast(r, b, NNC_FLOAT64));
        return cast(r, APPLY(r, "Floor", quotient), nnc_type_is_float(type) ? type : NNC_FLOAT32);
    }
    const value truncated = apply(r, "Mod", NNC_INPUTS(a, b), NNC_ATTRS(NNC_INTS("fmod", 1)));
    const value rounded_up = APPLY(r, "Not", APPLY(r, "Equal", truncated, APPLY(r, "Mod", a, b)));
    return APPLY(r, "Sub", APPLY(r, "Div", a, b), cast(r, rounded_up, type));
}

/* The angle in the first quadrant, mirrored by each sign. Two zeros have the slope 0 there, and two
 * infinities the slope 1. */
value arc_tangent(reader *r, value y, value x) {
    const value rise = APPLY(r, "Abs", y), run = APPLY(r, "Abs", x);
    const value level = APPLY(r, "Equal", rise, run), diagonal = APPLY(r, "Sign", rise);
    value angle = APPLY(r, "Atan", APPLY(r, "Where", level, diagonal, APPLY(r, "Div", rise, run)));
    const value mirrored = APPLY(r, "Sub", typed_scalar(r, M_PI), angle);
    angle = APPLY(r, "Where", has_sign(r, x), mirrored, angle);
    const value negated = APPLY(r, "Neg", angle);
    return APPLY(r, "Where", has_sign(r, y), negated, angle);
}

/* The count is clamped to the type's bits. Widening first brings in copies of the sign. */
static value shift_right(reader *r, const converter *c, value x, value count) {
    const nnc_type type = tensor_type(result_table(r, 0));
    const value most = int_scalar(r, 8 * (int64_t)nnc_type_size(type) - 1);
    count = APPLY(r, "Clip", cast(r, count, NNC_INT64), int_scalar(r, 0), most);
    x = cast(r, x, NNC_UINT64);
    x = apply(r, c->op, NNC_INPUTS(x, cast(r, count, NNC_UINT64)),
              NNC_ATTRS(NNC_STRING("direction", "RIGHT")));
    return cast(r, x, type);
}

static value combine(reader *r, const converter *c, value a, value b) {
    switch (c->variant) {
    case BINARY_FUSED:
        return clamp(r, APPLY(r, c->op, a, b), flat_byte(r->options, 0));
    case BINARY_SQUARED:
        return square(r, APPLY(r, c->op, a, b));
    case BINARY_FLOOR_DIV:
        return floor_div(r, a, b);
    case BINARY_ATAN2:
        return arc_tangent(r, a, b);
    case BINARY_SHIFT:
        return shift_right(r, c, a, b);
    case BINARY_EXPANDED:
        return APPLY(r, c->op, APPLY(r, "Expand", a, APPLY(r, "Shape", b)), b);
    default:
        return APPLY(r, c->op, a, b);
    }
}

void convert_binary(reader *r, const converter *c) {
    const axis_order order = best_order(r, 2);
    const value a = operand_in(r, 0, order);
    set_result(r, 0, combine(r, c, a, operand_in(r, 1, order)), order);
}

/* LiteRT compares quantized values in whole 256ths. It rounds twice: after the scale's mantissa,
 * and again, away from zero, after its exponent. */
static value comparable_operand(reader *r, uint32_t position, axis_order order) {
    const nnc_tensor_spec spec = tensor_spec(r, operand_table(r, position));
    value x = operand_in(r, position, order);
    int exponent = 0;
    if (!is_quantized(&spec) || r->reading == STORED_VALUES)
        return x;
    frexpf(fminf(spec.quantization.scales[0], 0.5F), &exponent);
    x = APPLY(r, "Mul", x, float_scalar(r, ldexpf(256, -exponent)));
    x = APPLY(r, "Floor", APPLY(r, "Add", x, float_scalar(r, 0.5F)));
    return round_half_away(r, APPLY(r, "Mul", x, float_scalar(r, ldexpf(1, exponent))));
}

void convert_comparison(reader *r, const converter *c) {
    const axis_order order = best_order(r, 2);
    if (c->variant == COMPARE_ORDER && tensor_type(operand_table(r, 0)) == NNC_INT16)
        r->reading = STORED_VALUES;
    const value a = comparable_operand(r, 0, order);
    const value y = APPLY(r, c->op, a, comparable_operand(r, 1, order));
    set_result(r, 0, c->variant == COMPARE_UNEQUAL ? APPLY(r, "Not", y) : y, order);
}

void convert_add_n(reader *r, const converter *c) {
    const axis_order order = best_order(r, r->inputs.count);
    value sum = operand_in(r, 0, order);
    for (uint32_t i = 1; i < r->inputs.count; i++)
        sum = APPLY(r, c->op, sum, operand_in(r, i, order));
    set_result(r, 0, sum, order);
}

/* In the first version, a condition of rank 1 chooses whole rows. */
void convert_select(reader *r, const converter *c) {
    const bool by_rows = c->variant == SELECT_BY_ROWS && operand_shape(r, 0).rank <= 1;
    const axis_order order = by_rows ? AS_IN_FILE : best_order(r, 3);
    value condition = operand_in(r, 0, order);
    const value chosen = operand_in(r, 1, order);
    if (by_rows) {
        const value rank = rank_of(r, chosen);
        const value missing = APPLY(r, "Sub", rank, rank_of(r, condition));
        condition = with_trailing_axes(r, condition, APPLY(r, "Max", missing, int_scalar(r, 0)));
    }
    set_result(r, 0, APPLY(r, c->op, condition, chosen, operand_in(r, 2, order)), order);
}

/* Counts the boundaries that a value is not below, so NaN falls in the last bucket. */
void convert_bucketize(reader *r, const converter *c) {
    (void)c;
    const flat_vector list = flat_list(r->options, 0, sizeof(float));
    const nnc_type type =
        tensor_type(operand_table(r, 0)) == NNC_FLOAT64 ? NNC_FLOAT64 : NNC_FLOAT32;
    reader_spend(r, list.count);
    const value boundaries =
        cast(r, constant(r, NNC_FLOAT32, NNC_SHAPE(list.count), list.items), type);
    const value below =
        APPLY(r, "Less", with_axis(r, cast(r, operand(r, 0), type), -1), boundaries);
    const value passed = cast(r, APPLY(r, "Not", below), NNC_INT32);
    set_result(r, 0, reduce(r, "ReduceSum", passed, INT_LIST(r, -1), false), AS_IN_FILE);
}
