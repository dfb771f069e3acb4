/* Operators that treat each element alone. They keep their operands' axis order. */
#include "operators/converters.h"

#include <math.h>

typedef value formula(reader *r, value x);

static bool computes_integers(reader *r) {
    return !nnc_type_is_float(tensor_type(operand_table(r, 0))) && !operand_is_quantized(r, 0);
}

void convert_unary(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    set_result(r, 0, APPLY(r, c->op, operand_in(r, 0, order)), order);
}

void convert_clamp(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const value x = operand_in(r, 0, order);
    set_result(r, 0, c->variant ? activate(r, x, c->variant) : clip(r, x, 0, 1), order);
}

/* QUANTIZE and DENSIFY: reading the operand and storing the result do all there is to do. */
void convert_copy(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    set_result(r, 0, operand_in(r, 0, order), order);
}

void convert_dequantize(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    set_result(r, 0, cast(r, operand_in(r, 0, order), NNC_FLOAT32), order);
}

/* A cast reads and writes stored values, whatever they stand for. */
void convert_cast(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const nnc_tensor_spec result = tensor_spec(r, result_table(r, 0));
    value x = operand_in(r, 0, order);
    if (result.type == NNC_TYPE_UNKNOWN) {
        refuse(r, "to this type");
        return;
    }
    if (operand_is_quantized(r, 0))
        x = apply(r, "BitCast", NNC_INPUTS(x),
                  NNC_ATTRS(NNC_INTS("to", tensor_type(operand_table(r, 0)))));
    x = apply(r, c->op, NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", result.type)));
    if (result.quantization.count && nnc_type_size(result.type) <= 2)
        x = APPLY(r, "DequantizeLinear", x, float_scalar(r, result.quantization.scales[0]),
                  cast(r, int_scalar(r, result.quantization.zero_points[0]), result.type));
    set_result(r, 0, x, order);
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
    const nnc_type type = computes_integers(r) ? tensor_type(operand_table(r, 0)) : NNC_FLOAT32;
    return APPLY(r, "Expand", cast(r, int_scalar(r, 0), type), APPLY(r, "Shape", x));
}

/* The range is moved so that zero falls on a step. */
static value fake_quantize(reader *r, value x) {
    enum { MIN, MAX, BITS, NARROW };
    const float first = flat_byte(r->options, NARROW) ? 1 : 0;
    const float last = exp2f((float)flat_int(r->options, BITS, 0)) - 1;
    const float min = flat_float(r->options, MIN);
    const float step = (flat_float(r->options, MAX) - min) / (last - first);
    const float zero = fminf(fmaxf(roundf(first - min / step), first), last);
    x = APPLY(r, "Round", APPLY(r, "Div", x, float_scalar(r, step)));
    return APPLY(r, "Mul", clip(r, x, first - zero, last - zero), float_scalar(r, step));
}

void convert_formula(reader *r, const converter *c) {
    static formula *const formulas[] = {
        [FORMULA_LEAKY_RELU] = leaky_relu, [FORMULA_GELU] = gelu,
        [FORMULA_RSQRT] = reciprocal_root, [FORMULA_SQUARE] = square,
        [FORMULA_ZEROS] = zeros_like,      [FORMULA_FAKE_QUANT] = fake_quantize};
    const axis_order order = best_order(r, 1);
    set_result(r, 0, formulas[c->variant](r, operand_in(r, 0, order)), order);
}

static value floor_mod(reader *r, value a, value b) {
    if (computes_integers(r))
        return APPLY(r, "Mod", a, b);
    return APPLY(r, "Sub", a, APPLY(r, "Mul", APPLY(r, "Floor", APPLY(r, "Div", a, b)), b));
}

static value floor_div(reader *r, value a, value b) {
    if (computes_integers(r))
        return APPLY(r, "Div", APPLY(r, "Sub", a, floor_mod(r, a, b)), b);
    return APPLY(r, "Floor", APPLY(r, "Div", a, b));
}

static value arc_tangent(reader *r, value y, value x) {
    const value zero = float_scalar(r, 0);
    const value half_turn = APPLY(r, "Where", APPLY(r, "Less", y, zero),
                                  float_scalar(r, (float)-M_PI), float_scalar(r, (float)M_PI));
    const value slope = APPLY(r, "Where", APPLY(r, "Equal", y, zero), zero, APPLY(r, "Div", y, x));
    const value turn = APPLY(r, "Where", APPLY(r, "Less", x, zero), half_turn, zero);
    return APPLY(r, "Add", APPLY(r, "Atan", slope), turn);
}

static value combine(reader *r, const converter *c, value a, value b) {
    switch (c->variant) {
    case BINARY_FUSED:
        return activate(r, APPLY(r, c->op, a, b), flat_byte(r->options, 0));
    case BINARY_NEGATED:
        return APPLY(r, "Not", APPLY(r, c->op, a, b));
    case BINARY_SQUARED:
        return square(r, APPLY(r, c->op, a, b));
    case BINARY_FLOOR_DIV:
        return floor_div(r, a, b);
    case BINARY_FLOOR_MOD:
        return floor_mod(r, a, b);
    case BINARY_ATAN2:
        return arc_tangent(r, a, b);
    default:
        return APPLY(r, c->op, a, b);
    }
}

void convert_binary(reader *r, const converter *c) {
    const axis_order order = best_order(r, 2);
    const value a = operand_in(r, 0, order);
    set_result(r, 0, combine(r, c, a, operand_in(r, 1, order)), order);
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
    const int64_t rank = operand_shape(r, 1).rank;
    const bool by_rows = c->variant == SELECT_BY_ROWS && rank > 1 && operand_shape(r, 0).rank == 1;
    const axis_order order = by_rows ? AS_IN_FILE : best_order(r, 3);
    value condition = operand_in(r, 0, order);
    for (int64_t axis = 1; by_rows && axis < rank; axis++)
        condition = APPLY(r, "Unsqueeze", condition, INT_LIST(r, axis));
    const value chosen = operand_in(r, 1, order);
    set_result(r, 0, APPLY(r, c->op, condition, chosen, operand_in(r, 2, order)), order);
}
