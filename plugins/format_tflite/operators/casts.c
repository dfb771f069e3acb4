/* Operators that change a tensor's type or its encoding. */
#include "operators/converters.h"

/* QUANTIZE, DEQUANTIZE and DENSIFY: reading the operand and storing the result do all there is. */
void convert_copy(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const nnc_tensor_spec source = tensor_spec(r, operand_table(r, 0));
    value x = operand_in(r, 0, order);
    /* Here alone does the scale of a wider integer count. */
    if (!is_quantized(&source))
        x = encode(r, x, &source);
    set_result(r, 0, c->variant == COPY_TO_FLOAT ? cast(r, x, NNC_FLOAT32) : x, order);
}

/* LiteRT saturates for these three types, and leaves the others to C++. NaN becomes the largest
 * int32. */
static value cast_float(reader *r, value x, nnc_type type) {
    if (type == NNC_UINT8)
        return cast(r, clip(r, x, 0, UINT8_MAX), type);
    if (type == NNC_INT16)
        return cast(r, clip(r, x, INT16_MIN, INT16_MAX), type);
    if (type != NNC_INT32)
        return cast(r, x, type);
    const value fits = APPLY(r, "Less", x, float_scalar(r, 0x1p31F));
    const value raised = cast(r, APPLY(r, "Max", x, float_scalar(r, -0x1p31F)), type);
    return APPLY(r, "Where", fits, raised, cast(r, int_scalar(r, INT32_MAX), type));
}

void convert_cast(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    const nnc_type type = tensor_type(result_table(r, 0));
    value x = operand_in(r, 0, order);
    if (type == NNC_TYPE_UNKNOWN) {
        refuse(r, "to this type");
        return;
    }
    if (is_complex(r, 0))
        x = gather(r, x, int_scalar(r, PART_REAL), -1);
    const bool from_float = tensor_type(operand_table(r, 0)) == NNC_FLOAT32;
    set_result(r, 0, from_float ? cast_float(r, x, type) : cast(r, x, type), order);
}

static nnc_type unsigned_like(nnc_type type) {
    static const nnc_type by_size[] = {
        [1] = NNC_UINT8, [2] = NNC_UINT16, [4] = NNC_UINT32, [8] = NNC_UINT64};
    return by_size[nnc_type_size(type)];
}

/* Shifts each narrow part by its place in a wide element. The low part comes first. */
static value shift_parts(reader *r, value x, nnc_type wide, nnc_type narrow, bool left) {
    const size_t count = nnc_type_size(wide) / nnc_type_size(narrow);
    int64_t bits[sizeof(uint64_t)];
    for (size_t i = 0; i < count; i++)
        bits[i] = (int64_t)(8 * i * nnc_type_size(narrow));
    const char *direction = left ? "LEFT" : "RIGHT";
    return apply(r, "BitShift", NNC_INPUTS(x, cast(r, int_list(r, count, bits), wide)),
                 NNC_ATTRS(NNC_STRING("direction", direction)));
}

/* Between types of different sizes, the narrower has a last axis more. */
void convert_bit_cast(reader *r, const converter *c) {
    (void)c;
    const nnc_type type = tensor_type(result_table(r, 0));
    const nnc_type from = unsigned_like(tensor_type(operand_table(r, 0))), to = unsigned_like(type);
    const axis_order order = from == to ? best_order(r, 1) : AS_IN_FILE;
    value x = operand_in(r, 0, order);
    if (from == NNC_TYPE_UNKNOWN || to == NNC_TYPE_UNKNOWN) {
        refuse(r, "of this type");
        return;
    }
    if (nnc_type_size(from) > nnc_type_size(to)) {
        x = cast(r, shift_parts(r, with_axis(r, bit_cast(r, x, from), -1), from, to, false), to);
    } else if (from != to) {
        x = shift_parts(r, cast(r, bit_cast(r, x, from), to), to, from, true);
        x = reduce(r, "ReduceSum", x, INT_LIST(r, -1), false);
    }
    set_result(r, 0, bit_cast(r, x, type), order);
}
