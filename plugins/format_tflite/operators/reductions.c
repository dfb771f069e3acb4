/* Operators that work along axes. */
#include "operators/converters.h"

/* Finishes an operator that worked channels first and kept its reduced axes, given as a mask over
 * NHWC. Dropping them needs no Transpose if the channels go, or both rows and columns do. */
static void drop_axes(reader *r, value x, unsigned mask) {
    enum { ROWS_AND_COLUMNS = 1 << 1 | 1 << 2, CHANNELS = 1 << 3 };
    const bool in_file_order = (mask & CHANNELS) || (mask & ROWS_AND_COLUMNS) == ROWS_AND_COLUMNS;
    int64_t axes[4];
    size_t count = 0;
    for (int64_t axis = 0; axis < 4; axis++)
        if (mask >> axis & 1)
            axes[count++] = axis_in(in_file_order ? CHANNELS_FIRST : AS_IN_FILE, axis);
    x = in_file_order ? x : TRANSPOSE(r, x, 0, 2, 3, 1);
    set_result(r, 0, count ? APPLY(r, "Squeeze", x, int_list(r, count, axes)) : x, AS_IN_FILE);
}

unsigned unique_axes(reader *r, integers *axes, int64_t rank) {
    unsigned mask = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < axes->count; i++) {
        const int64_t axis = axes->items[i] < 0 ? axes->items[i] + rank : axes->items[i];
        if (axis < 0 || axis >= rank) {
            reader_fail(r, NNC_ERROR_MODEL, "axis %lld is out of range", (long long)axes->items[i]);
        } else if (!(mask >> axis & 1)) {
            mask |= 1U << axis;
            axes->items[kept++] = axis;
        }
    }
    axes->count = kept;
    return mask;
}

void convert_reduction(reader *r, const converter *c) {
    const bool keep = flat_byte(r->options, 0);
    integers axes;
    const bool fixed = constant_operand(r, 1, &axes);
    const axis_order order = fixed ? best_order(r, 1) : AS_IN_FILE;
    const int64_t rank = order == CHANNELS_FIRST ? 4 : operand_shape(r, 0).rank;
    const unsigned mask = fixed && rank ? unique_axes(r, &axes, rank) : 0;
    for (uint32_t i = 0; i < axes.count; i++)
        axes.items[i] = axis_in(order, axes.items[i]);
    const value list = fixed ? int_list(r, axes.count, axes.items) : flat_index_operand(r, 1);
    const value y =
        reduce(r, c->op, operand_in(r, 0, order), list, keep || order == CHANNELS_FIRST);
    if (keep || order == AS_IN_FILE)
        set_result(r, 0, y, order);
    else
        drop_axes(r, y, mask);
}

value flat_index_operand(reader *r, uint32_t position) {
    const value x = index_operand(r, position);
    return operand_shape(r, position).rank == 1 ? x : APPLY(r, "Reshape", x, INT_LIST(r, -1));
}

bool axis_operand(reader *r, uint32_t position, int64_t *axis) {
    integers list;
    const bool fixed = constant_operand(r, position, &list) && list.count == 1;
    *axis = list.items[0];
    if (!fixed)
        refuse(r, "with a computed axis");
    return fixed;
}

void convert_arg_extreme(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    int64_t axis = 0;
    if (!axis_operand(r, 1, &axis))
        return;
    value y = apply(r, c->op, NNC_INPUTS(operand_in(r, 0, order)),
                    NNC_ATTRS(NNC_INTS("axis", axis_in(order, axis)),
                              NNC_INTS("keepdims", order == CHANNELS_FIRST)));
    y = cast(r, y, tensor_type(result_table(r, 0)));
    if (order == CHANNELS_FIRST)
        drop_axes(r, y, 1U << (axis & 3));
    else
        set_result(r, 0, y, AS_IN_FILE);
}

void convert_softmax(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const float beta = c->variant == SOFTMAX_WITH_BETA ? flat_float(r->options, 0) : 1;
    value x = operand_in(r, 0, order);
    if (beta != 1)
        x = APPLY(r, "Mul", x, float_scalar(r, beta));
    set_result(r, 0,
               apply(r, c->op, NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", axis_in(order, -1)))),
               order);
}

void convert_l2_normalization(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const value x = operand_in(r, 0, order);
    const value norm = reduce(r, c->op, x, INT_LIST(r, axis_in(order, -1)), true);
    const value y = APPLY(r, "Div", x, APPLY(r, "Max", norm, float_scalar(r, 1e-6F)));
    set_result(r, 0, clamp(r, y, flat_byte(r->options, 0)), order);
}

void convert_cumulative_sum(reader *r, const converter *c) {
    enum { EXCLUSIVE, REVERSE };
    const value x = operand(r, 0);
    const value y = apply(r, c->op, NNC_INPUTS(x, index_operand(r, 1)),
                          NNC_ATTRS(NNC_INTS("exclusive", flat_byte(r->options, EXCLUSIVE) != 0),
                                    NNC_INTS("reverse", flat_byte(r->options, REVERSE) != 0)));
    set_result(r, 0, y, AS_IN_FILE);
}

void top_k(reader *r, value x, value count, value found[2]) {
    add_node(
        r,
        (nnc_node_spec){
            .op = "TopK", .input_count = 2, .inputs = NNC_LIST(value, x, count), .output_count = 2},
        found);
}

void convert_top_k(reader *r, const converter *c) {
    (void)c;
    const value x = operand(r, 0);
    value found[2];
    top_k(r, x, flat_index_operand(r, 1), found);
    set_result(r, 0, found[0], AS_IN_FILE);
    set_result(r, 1, cast(r, found[1], tensor_type(result_table(r, 1))), AS_IN_FILE);
}

/* Complex numbers are kept as a last axis of two. The operand gives the length of the last two
 * axes, to which they are cut or padded. */
void convert_real_fft(reader *r, const converter *c) {
    const value lengths = index_operand(r, 1);
    integers fixed;
    value x = APPLY(r, "Unsqueeze", operand(r, 0), INT_LIST(r, -1));
    x = apply(r, c->op, NNC_INPUTS(x, gather(r, lengths, int_scalar(r, 1), 0), int_scalar(r, -2)),
              NNC_ATTRS(NNC_INTS("onesided", 1)));
    if (constant_operand(r, 1, &fixed) && fixed.items[0] == 1)
        x = slice(r, x, -3, 0, 1);
    else
        x = APPLY(r, c->op, x, gather(r, lengths, int_scalar(r, 0), 0), int_scalar(r, -3));
    set_result(r, 0, x, AS_IN_FILE);
}

void convert_complex_part(reader *r, const converter *c) {
    const value x = operand(r, 0);
    set_result(r, 0,
               c->op ? reduce(r, c->op, x, INT_LIST(r, -1), false)
                     : gather(r, x, int_scalar(r, c->variant), -1),
               AS_IN_FILE);
}
