/* Operators that rearrange, join, pad or make tensors. */
#include "operators/converters.h"

/* Sizes and axes of the file leave out the last axis, of two, that holds a complex number. */
static bool is_complex(reader *r) {
    return flat_byte(operand_table(r, 0), TENSOR_TYPE) == TYPE_COMPLEX64;
}

static value option_list(reader *r, int field) {
    const flat_vector list = flat_list(r->options, field, 4);
    int64_t items[NNC_MAX_RANK] = {0};
    if (list.count > NNC_MAX_RANK) {
        reader_fail(r, NNC_ERROR_LIMIT, "its list of axes is past limits.rank, at most %d",
                    NNC_MAX_RANK);
        return NULL;
    }
    for (uint32_t i = 0; i < list.count; i++)
        items[i] = flat_int_at(list, i);
    return int_list(r, list.count, items);
}

void convert_reshape(reader *r, const converter *c) {
    const nnc_shape declared = tensor_shape(r, result_table(r, 0));
    value shape = NULL;
    integers fixed;
    /* Old converters leave a constant there that is no list. */
    if (has_operand(r, 1) && (operand_shape(r, 1).rank == 1 || !constant_operand(r, 1, &fixed)))
        shape = index_operand(r, 1);
    else if (flat_list(r->options, 0, 4).count && declared.rank > 0)
        shape = option_list(r, 0);
    else
        shape = int_list(r, (size_t)declared.rank, declared.dims);
    if (is_complex(r))
        shape = JOIN(r, 0, shape, INT_LIST(r, 2));
    set_result(
        r, 0,
        apply(r, c->op, NNC_INPUTS(operand(r, 0), shape), NNC_ATTRS(NNC_INTS("allowzero", 1))),
        AS_IN_FILE);
}

/* Negative axes must skip the axis of a complex number's parts. */
static value real_axes(reader *r, value axes) {
    if (!is_complex(r))
        return axes;
    return APPLY(r, "Sub", axes, cast(r, APPLY(r, "Less", axes, int_scalar(r, 0)), NNC_INT64));
}

void convert_squeeze(reader *r, const converter *c) {
    const value axes = flat_list(r->options, 0, 4).count ? real_axes(r, option_list(r, 0)) : NULL;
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
    for (uint32_t i = 0; parts && i < r->inputs.count; i++) {
        parts[i] = operand_in(r, i, order);
        if (pack)
            parts[i] = APPLY(r, "Unsqueeze", parts[i], INT_LIST(r, axis));
    }
    const value y = apply(r, c->op, r->inputs.count, parts, NNC_ATTRS(NNC_INTS("axis", axis)));
    set_result(r, 0, pack ? y : activate(r, y, flat_byte(r->options, 1)), order);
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
static bool block_operand(reader *r, integers *block) {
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

/* The sizes of the rows and columns, of which a sequence has one. */
static value spatial_sizes(reader *r, value x, const integers *block) {
    const value sizes = slice(r, APPLY(r, "Shape", x), 0, 1, -1);
    return block->count == 1 ? JOIN(r, 0, sizes, INT_LIST(r, 1)) : sizes;
}

static value with_spatial_sizes(reader *r, value x, value sizes, const integers *block) {
    const value channels = slice(r, APPLY(r, "Shape", x), 0, -1, INT64_MAX);
    return APPLY(r, "Reshape", x,
                 JOIN(r, 0, INT_LIST(r, -1), slice(r, sizes, 0, 0, block->count), channels));
}

void convert_space_to_batch(reader *r, const converter *c) {
    integers block;
    if (!block_operand(r, &block))
        return;
    value x = operand(r, 0);
    const value pads = pads_operand(r, 2);
    x = APPLY(r, c->op, x, pads, NULL, spatial_axes(r, &block));
    const value sizes = APPLY(r, "Div", spatial_sizes(r, x, &block), int_list(r, 2, block.items));
    /* To [batch, rows, block's rows, columns, block's columns, channels]. */
    const value parts = JOIN(r, 0, sizes, INT_LIST(r, block.items[0], block.items[1], 0, -1));
    x = APPLY(r, "Reshape", x, gather(r, parts, INT_LIST(r, 4, 0, 2, 1, 3, 5), 0));
    set_result(r, 0, with_spatial_sizes(r, TRANSPOSE(r, x, 2, 4, 0, 1, 3, 5), sizes, &block),
               AS_IN_FILE);
}

void convert_batch_to_space(reader *r, const converter *c) {
    integers block;
    if (!block_operand(r, &block))
        return;
    value x = operand(r, 0);
    const value sizes = spatial_sizes(r, x, &block);
    const value channels = slice(r, APPLY(r, "Shape", x), 0, -1, INT64_MAX);
    x = APPLY(r, "Reshape", x,
              JOIN(r, 0, INT_LIST(r, block.items[0], block.items[1], -1), sizes, channels));
    x = with_spatial_sizes(r, TRANSPOSE(r, x, 2, 3, 0, 4, 1, 5),
                           APPLY(r, "Mul", sizes, int_list(r, 2, block.items)), &block);
    const value crops = APPLY(r, "Neg", pads_operand(r, 2));
    set_result(r, 0, APPLY(r, c->op, x, crops, NULL, spatial_axes(r, &block)), AS_IN_FILE);
}

/* SHAPE, and RANK, which is the size of that. */
void convert_shape(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    value shape = APPLY(r, "Shape", operand_in(r, 0, order));
    if (order == CHANNELS_FIRST)
        shape = gather(r, shape, all_axes(r, order), 0);
    if (is_complex(r))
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

void convert_range(reader *r, const converter *c) {
    const value start = operand(r, 0);
    const value limit = operand(r, 1);
    set_result(r, 0, APPLY(r, c->op, start, limit, operand(r, 2)), AS_IN_FILE);
}
