/* Operators that rearrange elements by a rule that is fixed when the graph is finalized. */
#include "rulekit/rule.h"

/* Gives the input itself if the node would not change it. */
static nnc_status emit_move(emitter *e, nnc_shape shape, bool in_order) {
    if (in_order && nnc_shape_equal(&shape, &input(e, 0)->shape))
        return give(e, 0, input(e, 0));
    return emit(e, e->type, shape);
}

static nnc_status identity(emitter *e) {
    return give(e, 0, input(e, 0));
}

/* The product of the sizes that are not zero. */
static int64_t filled_count(const nnc_shape *shape) {
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        count *= shape->dims[axis] ? shape->dims[axis] : 1;
    return count;
}

static nnc_status reshape_rule(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const bool zero_is_empty = int_attr(e, "allowzero") || !input(e, 1);
    nnc_shape asked;
    NNC_TRY(read_shape(e, "shape", 1, &asked));
    nnc_shape shape = asked;
    int64_t open = -1;
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 0 && !zero_is_empty) {
            EXPECT(e, axis < x->shape.rank, "the input has no axis %" PRId64 " to copy", axis);
            shape.dims[axis] = dim(x, axis);
        } else if (shape.dims[axis] == -1 && open < 0) {
            open = axis;
            shape.dims[axis] = 1;
        }
    }
    NNC_TRY(expect_size(e, &shape));
    const int64_t known = nnc_shape_count(&shape);
    if (open >= 0 && known > 0)
        shape.dims[open] = count_of(x) / known;
    EXPECT(e, nnc_shape_count(&shape) == count_of(x) && (open < 0 || known > 0 || !zero_is_empty),
           "cannot reshape %s to %s", nnc_format_shape(&x->shape).text,
           nnc_format_shape(&asked).text);
    /* Axes that were copied cancel out, even empty ones. */
    if (open >= 0 && known == 0)
        shape.dims[open] = filled_count(&x->shape) / filled_count(&shape);
    keep_inputs(e, 1);
    drop_attr(e, "allowzero");
    set_ints(e, "shape", shape.rank, shape.dims);
    return emit_move(e, shape, true);
}

static nnc_status transpose_rule(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_shape order;
    nnc_shape shape = x->shape;
    bool in_order = true;
    NNC_TRY(read_axes(e, "perm", NO_INPUT, shape.rank, &order));
    EXPECT(e, order.rank == shape.rank, "perm must name each axis of %s",
           nnc_format_shape(&shape).text);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        if (!find_attr(e, "perm"))
            order.dims[axis] = shape.rank - 1 - axis;
        shape.dims[axis] = dim(x, order.dims[axis]);
        in_order = in_order && order.dims[axis] == axis;
    }
    set_ints(e, "perm", order.rank, order.dims);
    return emit_move(e, shape, in_order);
}

/* Clamps one axis of a Slice so that it means the same when read again, and returns its size. */
static int64_t clamp_slice(int64_t size, int64_t *start, int64_t *end, int64_t *step) {
    const bool forward = *step > 0;
    const int64_t stride = forward ? clamp(*step, 1, size + 1) : -clamp(*step, -size - 1, -1);
    *start = clamp(*start < 0 ? *start + size : *start, 0, forward ? size : size - 1);
    *end = clamp(*end < 0 ? *end + size : *end, forward ? 0 : -1, forward ? size : size - 1);
    const int64_t distance = forward ? *end - *start : *start - *end;
    const int64_t count = size > 0 && distance > 0 ? (distance - 1) / stride + 1 : 0;
    if (count <= 1) {
        *start = count ? *start : 0;
        *end = *start + count;
        *step = 1;
    } else if (*end < 0) {
        *end = -size - 1;
    }
    return count;
}

static nnc_status slice_rule(emitter *e) {
    nnc_shape shape = input(e, 0)->shape;
    nnc_shape starts, ends, axes;
    value_list steps;
    NNC_TRY(read_shape(e, "starts", 1, &starts));
    NNC_TRY(read_shape(e, "ends", 2, &ends));
    NNC_TRY(read_axes(e, "axes", 3, shape.rank, &axes));
    NNC_TRY(read_ints(e, "steps", 4, &steps));
    const int64_t count = starts.rank;
    const bool listed = find_attr(e, "axes") || input(e, 3);
    EXPECT(e,
           ends.rank == count && (listed ? axes.rank == count : axes.rank >= count) &&
               (!steps.given || steps.count == count),
           "starts, ends, axes and steps must be of one length, up to the input's rank");
    int64_t first[NNC_MAX_RANK] = {0};
    int64_t step[NNC_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    nnc_shape end = shape;
    bool in_order = true;
    for (int64_t i = 0; i < count; i++) {
        const int64_t axis = axes.dims[i];
        first[axis] = starts.dims[i];
        end.dims[axis] = ends.dims[i];
        step[axis] = steps.given ? steps.ints[i] : 1;
        EXPECT(e, step[axis] != 0, "a step cannot be zero");
        shape.dims[axis] =
            clamp_slice(shape.dims[axis], &first[axis], &end.dims[axis], &step[axis]);
        in_order = in_order && step[axis] == 1;
    }
    keep_inputs(e, 1);
    drop_attr(e, "axes");
    set_ints(e, "starts", shape.rank, first);
    set_ints(e, "ends", shape.rank, end.dims);
    set_ints(e, "steps", shape.rank, step);
    return emit_move(e, shape, in_order);
}

static nnc_status expand_rule(emitter *e) {
    nnc_shape shape;
    NNC_TRY(read_shape(e, "shape", 1, &shape));
    NNC_TRY(expect_size(e, &shape));
    NNC_TRY(broadcast(e, &shape, &input(e, 0)->shape));
    if (nnc_shape_count(&shape) == count_of(input(e, 0)))
        return give(e, 0, reshape(e, input(e, 0), shape));
    keep_inputs(e, 1);
    set_ints(e, "shape", shape.rank, shape.dims);
    return emit(e, e->type, shape);
}

static nnc_status concat_rule(emitter *e) {
    /* Empty inputs are dropped, and exporters give those any shape. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < e->node.input_count; i++)
        if (count_of(input(e, i)) > 0)
            e->inputs[kept++] = input(e, i);
    if (kept > 0)
        keep_inputs(e, kept);
    nnc_shape shape = input(e, 0)->shape;
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", shape.rank, &axis));
    for (uint32_t i = 1; i < e->node.input_count; i++) {
        nnc_shape part = input(e, i)->shape;
        const int64_t size = part.dims[axis];
        part.dims[axis] = shape.dims[axis];
        EXPECT(e, nnc_shape_equal(&part, &shape), "cannot join %s and %s along axis %" PRId64,
               nnc_format_shape(&input(e, 0)->shape).text,
               nnc_format_shape(&input(e, i)->shape).text, axis);
        shape.dims[axis] += size;
        NNC_TRY(expect_size(e, &shape));
    }
    return emit_move(e, shape, true);
}

/* Leaves a Pad's value as its second input, unless it is zero or not used. */
static nnc_status settle_pad_value(emitter *e) {
    const nnc_tensor *value = input(e, find_attr(e, "pads") ? 1 : 2);
    const float number = real_attr(e, "value");
    if (number != 0)
        value = scalar(e, e->type, number);
    if (!attr_is(e, "mode", "constant") || (value && count_of(value) == 0))
        value = NULL;
    NNC_TRY(expect_scalar(e, value, "the value"));
    EXPECT(e, !value || value->type == e->type, "the value must be %s", nnc_type_name(e->type));
    if (nnc_tensor_is_constant(value)) {
        const void *data = NULL;
        NNC_TRY(read_value(e, value, e->type, &data));
        if (memcmp(data, &(uint64_t){0}, nnc_type_size(e->type)) == 0)
            value = NULL;
    }
    e->inputs[1] = value ? reshape(e, value, (nnc_shape){0}) : NULL;
    e->node.input_count = value ? 2 : 1;
    drop_attr(e, "value");
    return e->status;
}

static nnc_status pad(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t rank = x->shape.rank;
    int64_t pads[MAX_LISTED] = {0};
    nnc_shape axes;
    value_list list;
    NNC_TRY(read_ints(e, "pads", 1, &list));
    NNC_TRY(read_axes(e, "axes", 3, rank, &axes));
    EXPECT(e, list.given && list.count == 2 * axes.rank, "pads must have two values for each axis");
    NNC_TRY(settle_pad_value(e));
    nnc_shape shape = x->shape;
    for (int64_t i = 0; i < axes.rank; i++) {
        const int64_t axis = axes.dims[i], size = shape.dims[axis];
        const int64_t begin = list.ints[i], end = list.ints[axes.rank + i];
        NNC_TRY(expect_range(e, "a pad", begin, -MAX_EXTENT, MAX_EXTENT));
        NNC_TRY(expect_range(e, "a pad", end, -MAX_EXTENT, MAX_EXTENT));
        const int64_t first = clamp(-begin, 0, size), last = clamp(size + end, first, size);
        const int64_t padded = shape.dims[axis] = size + begin + end;
        EXPECT(e, padded >= 0, "pads remove more than axis %" PRId64 " holds", axis);
        EXPECT(e, first < last || padded == 0 || attr_is(e, "mode", "constant"),
               "an empty axis can only be padded with a constant");
        pads[axis] = clamp(begin, 0, padded);
        pads[rank + axis] = padded - (last - first) - pads[axis];
        if (last - first < size)
            x = slice(e, x, axis, first, last);
    }
    e->inputs[0] = x;
    set_ints(e, "pads", 2 * rank, pads);
    return emit_move(e, shape, true);
}

static const op_rule rules[] = {
    {"Concat", "T+", ANY_TYPE, concat_rule, ATTRS(REQUIRED(INTS, "axis"))},
    {"Expand", "T|i", ANY_TYPE, expand_rule, ATTRS(LIST_OF(INTS, "shape"))},
    {"Identity", "T", ANY_TYPE, identity, NULL, OP_KEEPS_HALF | OP_LOWERED},
    {"Pad", "T|**i", ANY_TYPE, pad,
     ATTRS(CHOICE("mode", "constant", "reflect", "edge", "wrap"), LIST_OF(INTS, "pads"),
           OPTIONAL(FLOATS, "value")),
     .since = 2},
    {"Reshape", "T|i", ANY_TYPE, reshape_rule, ATTRS(LIST_OF(INTS, "shape"), INT("allowzero", 0)),
     .since = 5},
    {"Slice", "T|iiii", ANY_TYPE, slice_rule,
     ATTRS(LIST_OF(INTS, "starts"), LIST_OF(INTS, "ends"), LIST_OF(INTS, "axes"),
           LIST_OF(INTS, "steps"))},
    {"Transpose", "T", ANY_TYPE, transpose_rule, ATTRS(LIST_OF(INTS, "perm"))},
};

OP_FAMILY(layout_family, "Layout", "", rules);
