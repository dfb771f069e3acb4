/* Operators that rearrange, join, pad or make tensors. */
#include "operators/converters.h"

static integers option_list(reader *r, int field) {
    const flat_vector list = flat_list(r->options, field, 4);
    integers read = {0};
    if (list.count > NNC_MAX_RANK)
        reader_fail(r, NNC_ERROR_LIMIT, "its list of axes is past limits.rank, at most %d",
                    NNC_MAX_RANK);
    for (; read.count < list.count && reader_ok(r); read.count++)
        read.items[read.count] = flat_int_at(list, read.count);
    return read;
}

/* The product of the sizes, with those below one left out. */
static value filled_count(reader *r, value shape) {
    const value filled = APPLY(r, "Max", shape, int_scalar(r, 1));
    return reduce(r, "ReduceProd", filled, INT_LIST(r, 0), false);
}

/* Beside a size of zero, ONNX cannot tell what -1 stands for. LiteRT leaves out the empty axes. */
static value close_empty_shape(reader *r, value x, value shape) {
    const value zeros = APPLY(r, "Equal", shape, int_scalar(r, 0));
    const value empty = reduce(r, "ReduceMax", zeros, INT_LIST(r, 0), false);
    const value open = APPLY(r, "And", empty, APPLY(r, "Less", shape, int_scalar(r, 0)));
    const value count = filled_count(r, APPLY(r, "Shape", x));
    return APPLY(r, "Where", open, APPLY(r, "Div", count, filled_count(r, shape)), shape);
}

/* False if the graph computes it. */
static bool stated_shape(reader *r, integers *shape) {
    const nnc_shape declared = tensor_shape(r, result_table(r, 0));
    if (has_operand(r, 1) && !constant_operand(r, 1, shape))
        return false;
    /* Old converters leave a constant there that is no list. */
    if (has_operand(r, 1) && operand_shape(r, 1).rank == 1)
        return true;
    *shape = option_list(r, 0);
    /* They also write [0] for a scalar. */
    if (shape->count == 0 || (shape->count == 1 && shape->items[0] == 0)) {
        shape->count = shape->count ? 0 : (uint32_t)declared.rank;
        memcpy(shape->items, declared.dims, sizeof declared.dims);
    }
    return true;
}

void convert_reshape(reader *r, const converter *c) {
    (void)c;
    const value x = operand(r, 0);
    integers stated = {0};
    const bool fixed = stated_shape(r, &stated);
    value shape = fixed ? int_list(r, stated.count, stated.items) : index_operand(r, 1);
    bool may_be_empty = !fixed;
    for (uint32_t i = 0; i < stated.count; i++)
        may_be_empty |= stated.items[i] == 0;
    if (is_complex(r, 0))
        shape = JOIN(r, 0, shape, INT_LIST(r, 2));
    if (may_be_empty)
        shape = close_empty_shape(r, x, shape);
    set_result(r, 0, reshape(r, x, shape), AS_IN_FILE);
}

/* Negative axes must skip the axis of a complex number's parts. */
static value real_axes(reader *r, value axes) {
    if (!is_complex(r, 0))
        return axes;
    return APPLY(r, "Sub", axes, cast(r, APPLY(r, "Less", axes, int_scalar(r, 0)), NNC_INT64));
}

void convert_squeeze(reader *r, const converter *c) {
    const int64_t rank = operand_shape(r, 0).rank;
    integers listed = option_list(r, 0);
    if (rank)
        unique_axes(r, &listed, rank);
    const value axes = listed.count ? real_axes(r, int_list(r, listed.count, listed.items)) : NULL;
    set_result(r, 0, APPLY(r, c->op, operand(r, 0), axes), AS_IN_FILE);
}

void convert_expand_dims(reader *r, const converter *c) {
    const value x = operand(r, 0);
    set_result(r, 0, APPLY(r, c->op, x, real_axes(r, flat_index_operand(r, 1))), AS_IN_FILE);
}

/* TILE and BROADCAST_TO. */
void convert_repeat(reader *r, const converter *c) {
    const value x = operand(r, 0);
    set_result(r, 0, APPLY(r, c->op, x, index_operand(r, 1)), AS_IN_FILE);
}

void convert_fill(reader *r, const converter *c) {
    const value x = operand(r, 1);
    set_result(r, 0, APPLY(r, c->op, x, index_operand(r, 0)), AS_IN_FILE);
}

static bool permutes_image(const integers *perm, const int64_t expected[4]) {
    return perm->count == 4 && memcmp(perm->items, expected, 4 * sizeof *expected) == 0;
}

/* Models that began as NCHW have Transposes at their borders, which cancel ours. */
void convert_transpose(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    integers perm;
    if (!constant_operand(r, 1, &perm)) {
        refuse(r, "with a computed permutation");
        return;
    }
    for (uint32_t i = 0; i < perm.count; i++)
        perm.items[i] =
            axis_in(order, perm.items[i] < 0 ? perm.items[i] + perm.count : perm.items[i]);
    const value x = operand_in(r, 0, order);
    if (permutes_image(&perm, NNC_LIST(int64_t, 0, 1, 2, 3)))
        set_result(r, 0, x, AS_IN_FILE);
    else if (permutes_image(&perm, NNC_LIST(int64_t, 0, 2, 3, 1)))
        set_result(r, 0, x, CHANNELS_FIRST);
    else
        set_result(r, 0,
                   apply(r, c->op, NNC_INPUTS(x),
                         NNC_ATTRS(NNC_INT_ARRAY("perm", perm.count, perm.items))),
                   AS_IN_FILE);
}

/* CONCATENATION, and PACK, which gives each operand a new axis first. */
void convert_join(reader *r, const converter *c) {
    const bool pack = c->variant == JOIN_ON_NEW_AXIS;
    const axis_order order = pack ? AS_IN_FILE : best_order(r, r->inputs.count);
    const int64_t axis = axis_in(order, flat_int(r->options, pack ? 1 : 0, 0));
    value *parts = reader_allocate(r, r->inputs.count, sizeof(value));
    /* Parts of 8 bits are brought to the result's scale, and those of 16 are not. */
    if (tensor_type(result_table(r, 0)) == NNC_INT16)
        r->reading = STORED_VALUES;
    /* Constant scalars may be concatenated too. */
    nnc_tensor_spec first = tensor_spec(r, operand_table(r, 0));
    const bool scalars = first.shape.rank == 0 && tensor_elements(r, operand_table(r, 0), &first);
    for (uint32_t i = 0; parts && i < r->inputs.count; i++) {
        parts[i] = operand_in(r, i, order);
        if (pack || scalars)
            parts[i] = with_axis(r, parts[i], axis);
    }
    const value y = apply(r, c->op, r->inputs.count, parts, NNC_ATTRS(NNC_INTS("axis", axis)));
    set_result(r, 0, y, order);
}

value all_axes(reader *r, axis_order order) {
    return order == CHANNELS_FIRST ? INT_LIST(r, 0, 2, 3, 1) : NULL;
}

/* The file pairs the two amounts of each axis; ONNX lists all begins, then all ends. */
static value pads_operand(reader *r, uint32_t position) {
    integers pairs;
    int64_t pads[NNC_COUNT(pairs.items)] = {0};
    if (!constant_operand(r, position, &pairs) || pairs.count % 2)
        return APPLY(r, "Reshape", TRANSPOSE(r, index_operand(r, position), 1, 0), INT_LIST(r, -1));
    for (uint32_t i = 0; i < pairs.count; i++)
        pads[i % 2 * (pairs.count / 2) + i / 2] = pairs.items[i];
    return int_list(r, pairs.count, pads);
}

void convert_pad(reader *r, const converter *c) {
    /* Plain integers other than uint8 are padded with 0, even if the result has a zero point. */
    if (!operand_is_quantized(r, 0) && tensor_type(operand_table(r, 0)) != NNC_UINT8)
        r->reading = STORED_VALUES;
    const axis_order order = best_order(r, 1);
    const value x = operand_in(r, 0, order);
    const value pads = pads_operand(r, 1);
    const value filler = optional_operand(r, 2);
    set_result(r, 0, APPLY(r, c->op, x, pads, filler, all_axes(r, order)), order);
}

value reversed(reader *r, value x, int64_t axis, int64_t start, int64_t end) {
    return APPLY(r, "Slice", x, INT_LIST(r, start), INT_LIST(r, end), INT_LIST(r, axis),
                 INT_LIST(r, -1));
}

/* SYMMETRIC mode repeats the edge, which ONNX's reflection does not. */
void convert_mirror_pad(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const bool symmetric = flat_byte(r->options, 0);
    integers pairs = {0};
    value x = operand_in(r, 0, order);
    if (!symmetric) {
        const value pads = pads_operand(r, 1);
        x = apply(r, c->op, NNC_INPUTS(x, pads, NULL, all_axes(r, order)),
                  NNC_ATTRS(NNC_STRING("mode", "reflect")));
    } else if (!constant_operand(r, 1, &pairs)) {
        refuse(r, "symmetric, with computed amounts");
        return;
    }
    for (uint32_t i = 0; i + 1 < pairs.count; i += 2) {
        const int64_t axis = axis_in(order, i / 2);
        value parts[3];
        uint32_t count = 0;
        if (pairs.items[i] > 0)
            parts[count++] = reversed(r, x, axis, pairs.items[i] - 1, INT64_MIN);
        parts[count++] = x;
        if (pairs.items[i + 1] > 0)
            parts[count++] = reversed(r, x, axis, -1, -1 - pairs.items[i + 1]);
        x = count > 1 ? apply(r, "Concat", count, parts, NNC_ATTRS(NNC_INTS("axis", axis))) : x;
    }
    set_result(r, 0, x, order);
}

/* SPACE_TO_BATCH_ND and its inverse, on [batch, rows, channels] or [batch, rows, columns,
 * channels]. */
static bool block_sizes(reader *r, integers *block) {
    const bool fixed = constant_operand(r, 1, block) && (block->count == 1 || block->count == 2) &&
                       block->items[0] > 0 && block->items[block->count - 1] > 0;
    if (!fixed)
        refuse(r, "without one or two constant block sizes");
    else if (block->count == 1)
        block->items[1] = 1;
    return fixed;
}

static value spatial_axes(reader *r, const integers *block) {
    return int_list(r, block->count, NNC_LIST(int64_t, 1, 2));
}

/* [batch, rows, columns, channels], where a sequence has one column. */
static value image_sizes(reader *r, value x, const integers *block) {
    const value sizes = JOIN(r, 0, APPLY(r, "Shape", x), INT_LIST(r, 1));
    return gather(r, sizes, block->count == 1 ? INT_LIST(r, 0, 1, 3, 2) : INT_LIST(r, 0, 1, 2, 3),
                  0);
}

static value as_image(reader *r, value x, value sizes, const integers *block) {
    return reshape(r, x, block->count == 1 ? gather(r, sizes, INT_LIST(r, 0, 1, 3), 0) : sizes);
}

/* `order` picks from an image's sizes, and from the block's rows and columns as 4 and 5. */
static value with_block_axes(reader *r, value x, value sizes, const integers *block, value order) {
    return reshape(r, x, gather(r, JOIN(r, 0, sizes, int_list(r, 2, block->items)), order, 0));
}

void convert_space_to_batch(reader *r, const converter *c) {
    integers block;
    if (!block_sizes(r, &block))
        return;
    const int64_t rows = block.items[0], columns = block.items[1];
    value x = operand(r, 0);
    const value pads = pads_operand(r, 2);
    x = APPLY(r, c->op, x, pads, NULL, spatial_axes(r, &block));
    value sizes = APPLY(r, "Div", image_sizes(r, x, &block), INT_LIST(r, 1, rows, columns, 1));
    x = with_block_axes(r, x, sizes, &block, INT_LIST(r, 0, 1, 4, 2, 5, 3));
    sizes = APPLY(r, "Mul", sizes, INT_LIST(r, rows * columns, 1, 1, 1));
    set_result(r, 0, as_image(r, TRANSPOSE(r, x, 2, 4, 0, 1, 3, 5), sizes, &block), AS_IN_FILE);
}

void convert_batch_to_space(reader *r, const converter *c) {
    integers block;
    if (!block_sizes(r, &block))
        return;
    const int64_t rows = block.items[0], columns = block.items[1];
    value x = operand(r, 0);
    value sizes = APPLY(r, "Div", image_sizes(r, x, &block), INT_LIST(r, rows * columns, 1, 1, 1));
    x = with_block_axes(r, x, sizes, &block, INT_LIST(r, 4, 5, 0, 1, 2, 3));
    sizes = APPLY(r, "Mul", sizes, INT_LIST(r, 1, rows, columns, 1));
    x = as_image(r, TRANSPOSE(r, x, 2, 3, 0, 4, 1, 5), sizes, &block);
    const value crops = APPLY(r, "Neg", pads_operand(r, 2));
    set_result(r, 0, APPLY(r, c->op, x, crops, NULL, spatial_axes(r, &block)), AS_IN_FILE);
}

/* SHAPE, and RANK, which is the size of that. */
void convert_shape(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    value shape = APPLY(r, "Shape", operand_in(r, 0, order));
    if (order == CHANNELS_FIRST)
        shape = gather(r, shape, all_axes(r, order), 0);
    if (is_complex(r, 0))
        shape = slice(r, shape, 0, 0, -1);
    set_result(r, 0,
               cast(r, c->op ? APPLY(r, c->op, shape) : shape, tensor_type(result_table(r, 0))),
               AS_IN_FILE);
}

void convert_broadcast_shapes(reader *r, const converter *c) {
    const value first = APPLY(r, c->op, int_scalar(r, 0), index_operand(r, 0));
    const value shape = APPLY(r, "Shape", APPLY(r, c->op, first, index_operand(r, 1)));
    set_result(r, 0, cast(r, shape, tensor_type(result_table(r, 0))), AS_IN_FILE);
}

/* Floats are counted in their own precision, whatever ONNX makes of the last step. */
void convert_range(reader *r, const converter *c) {
    const value start = operand(r, 0), limit = operand(r, 1), step = operand(r, 2);
    if (computes_integers(r)) {
        set_result(r, 0, APPLY(r, c->op, start, limit, step), AS_IN_FILE);
        return;
    }
    const value count = APPLY(r, "Ceil", APPLY(r, "Div", APPLY(r, "Sub", limit, start), step));
    const value steps = APPLY(r, c->op, typed_scalar(r, 0), count, typed_scalar(r, 1));
    set_result(r, 0, APPLY(r, "Add", APPLY(r, "Mul", steps, step), start), AS_IN_FILE);
}
