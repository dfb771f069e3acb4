/* Operators that rearrange elements by a rule that is fixed when the graph is finalized. */
#include "ir/ops/rule.h"

/* Gives the input itself if the node would not change it. */
static nnc_status emit_move(emitter *e, nnc_shape shape, bool in_order) {
    if (in_order && nnc_shape_equal(&shape, &input(e, 0)->shape))
        return give(e, 0, input(e, 0));
    return emit(e, e->type, shape);
}

static nnc_status lower_to_reshape(emitter *e, const nnc_tensor *x, nnc_shape shape) {
    return lower(e, "Reshape", NNC_INPUTS(x),
                 NNC_ATTRS(NNC_INT_ARRAY("shape", shape.rank, shape.dims)));
}

static nnc_status identity(emitter *e) {
    return give(e, 0, input(e, 0));
}

static nnc_status dropout(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t training = 0;
    NNC_TRY(read_int(e, "training_mode", 2, &training));
    if (training || (e->version < 7 && !int_attr(e, "is_test")))
        return UNSUPPORTED(e, "Dropout in training mode is not supported");
    if (e->node.output_count > 1)
        give(e, 1, filled(e, e->version < 10 ? e->type : NNC_BOOL, x->shape, 1));
    return give(e, 0, x);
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
    const bool zero_is_empty = int_attr(e, "allowzero") || (e->version >= 5 && !input(e, 1));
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
           "cannot reshape %s to %s", format_shape(&x->shape).text, format_shape(&asked).text);
    /* Axes that were copied cancel out, even empty ones. */
    if (open >= 0 && known == 0)
        shape.dims[open] = filled_count(&x->shape) / filled_count(&shape);
    keep_inputs(e, 1);
    drop_attr(e, "allowzero");
    set_ints(e, "shape", shape.rank, shape.dims);
    return emit_move(e, shape, true);
}

static nnc_status flatten(emitter *e) {
    const nnc_shape *shape = &input(e, 0)->shape;
    int64_t axis = int_attr(e, "axis");
    if (axis != shape->rank)
        NNC_TRY(resolve_axis(e, shape->rank, &axis));
    return lower_to_reshape(
        e, input(e, 0),
        NNC_SHAPE(nnc_shape_span(shape, 0, axis), nnc_shape_span(shape, axis, shape->rank)));
}

static bool lists(const nnc_shape *axes, int64_t axis) {
    for (int64_t i = 0; i < axes->rank; i++)
        if (axes->dims[i] == axis)
            return true;
    return false;
}

static nnc_status squeeze(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const bool listed = find_attr(e, "axes") || input(e, 1);
    nnc_shape axes;
    nnc_shape shape = {0};
    NNC_TRY(read_axes(e, "axes", 1, x->shape.rank, &axes));
    for (int64_t axis = 0; axis < x->shape.rank; axis++) {
        EXPECT(e, !listed || !lists(&axes, axis) || dim(x, axis) == 1,
               "axis %" PRId64 " of %s cannot be squeezed", axis, format_shape(&x->shape).text);
        if (!lists(&axes, axis) || dim(x, axis) != 1)
            add_dim(e, &shape, dim(x, axis));
    }
    return lower_to_reshape(e, x, shape);
}

static nnc_status unsqueeze(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_shape axes;
    nnc_shape shape = x->shape;
    NNC_TRY(read_shape(e, "axes", 1, &axes));
    add_dims(e, &shape, &axes, 0, axes.rank);
    NNC_TRY(e->status);
    NNC_TRY(read_axes(e, "axes", 1, shape.rank, &axes));
    for (int64_t axis = 0, next = 0; axis < shape.rank; axis++)
        shape.dims[axis] = lists(&axes, axis) ? 1 : dim(x, next++);
    return lower_to_reshape(e, x, shape);
}

static nnc_status transpose_rule(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_shape order;
    nnc_shape shape = x->shape;
    bool in_order = true;
    NNC_TRY(read_axes(e, "perm", NO_INPUT, shape.rank, &order));
    EXPECT(e, order.rank == shape.rank, "perm must name each axis of %s",
           format_shape(&shape).text);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        if (!find_attr(e, "perm"))
            order.dims[axis] = shape.rank - 1 - axis;
        shape.dims[axis] = dim(x, order.dims[axis]);
        in_order = in_order && order.dims[axis] == axis;
    }
    set_ints(e, "perm", order.rank, order.dims);
    return emit_move(e, shape, in_order);
}

/* DepthToSpace and SpaceToDepth. */
static nnc_status move_blocks(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t block = int_attr(e, "blocksize");
    const bool depth_first = attr_is(e, "mode", "CRD");
    NNC_TRY(expect_rank(e, x, "the input", 4, 4));
    NNC_TRY(expect_range(e, "blocksize", block, 1, MAX_EXTENT));
    const int64_t n = dim(x, 0), c = dim(x, 1), h = dim(x, 2), w = dim(x, 3);
    if (op_is(e, "SpaceToDepth")) {
        EXPECT(e, h % block == 0 && w % block == 0, "blocksize does not divide the image");
        x = reshape(e, x, NNC_SHAPE(n, c, h / block, block, w / block, block));
        x = transpose(e, x,
                      depth_first ? NNC_SHAPE(0, 1, 3, 5, 2, 4) : NNC_SHAPE(0, 3, 5, 1, 2, 4));
        return lower_to_reshape(e, x, NNC_SHAPE(n, times(c, block * block), h / block, w / block));
    }
    const int64_t depth = c / block / block;
    EXPECT(e, depth * block * block == c, "the square of blocksize does not divide the channels");
    x = reshape(e, x,
                depth_first ? NNC_SHAPE(n, depth, block, block, h, w)
                            : NNC_SHAPE(n, block, block, depth, h, w));
    x = transpose(e, x, depth_first ? NNC_SHAPE(0, 1, 4, 2, 5, 3) : NNC_SHAPE(0, 3, 4, 1, 5, 2));
    return lower_to_reshape(e, x, NNC_SHAPE(n, depth, times(h, block), times(w, block)));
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

static nnc_status split(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t count = e->node.output_count;
    value_list sizes;
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", x->shape.rank, &axis));
    NNC_TRY(read_ints(e, "split", 1, &sizes));
    const int64_t total = dim(x, axis);
    const int64_t share = (total + count - 1) / count;
    EXPECT(e, (sizes.count ? sizes.count : nnc_attr_int(&e->node, "num_outputs", count)) == count,
           "the number of parts is not that of the outputs, %" PRId64, count);
    EXPECT(e, sizes.count || e->version >= 18 || total % count == 0,
           "%" PRId64 " does not split into %" PRId64 " equal parts", total, count);
    int64_t start = 0;
    for (uint32_t i = 0; i < count; i++) {
        const int64_t size = sizes.count ? sizes.ints[i] : clamp(share, 0, total - start);
        EXPECT(e, size >= 0 && size <= total - start && (i < count - 1 || size == total - start),
               "the parts do not add up to %" PRId64, total);
        NNC_TRY(give(e, i, slice(e, x, axis, start, start + size)));
        start += size;
    }
    return NNC_OK;
}

static nnc_status expand_rule(emitter *e) {
    nnc_shape shape;
    NNC_TRY(read_shape(e, "shape", 1, &shape));
    NNC_TRY(expect_size(e, &shape));
    NNC_TRY(broadcast(e, &shape, &input(e, 0)->shape));
    if (nnc_shape_count(&shape) == count_of(input(e, 0)))
        return lower_to_reshape(e, input(e, 0), shape);
    keep_inputs(e, 1);
    set_ints(e, "shape", shape.rank, shape.dims);
    return emit(e, e->type, shape);
}

static nnc_status tile(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_shape shape = x->shape;
    nnc_shape repeats;
    NNC_TRY(read_shape(e, "repeats", 1, &repeats));
    NNC_TRY(expect_size(e, &repeats));
    EXPECT(e, repeats.rank == shape.rank, "repeats must have a value for each axis");
    for (int64_t axis = shape.rank - 1; axis >= 0; axis--) {
        const int64_t outer = nnc_shape_span(&shape, 0, axis);
        const int64_t inner = nnc_shape_span(&shape, axis, shape.rank);
        if (repeats.dims[axis] == 1)
            continue;
        x = reshape(e, x, NNC_SHAPE(outer, 1, inner));
        x = expand(e, x, NNC_SHAPE(outer, repeats.dims[axis], inner));
        shape.dims[axis] = times(shape.dims[axis], repeats.dims[axis]);
        NNC_TRY(expect_size(e, &shape));
    }
    return lower_to_reshape(e, x, shape);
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
               format_shape(&input(e, 0)->shape).text, format_shape(&input(e, i)->shape).text,
               axis);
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

static nnc_status center_crop_pad(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t rank = x->shape.rank;
    int64_t pads[MAX_LISTED] = {0};
    nnc_shape sizes, axes;
    NNC_TRY(read_shape(e, "shape", 1, &sizes));
    NNC_TRY(expect_size(e, &sizes));
    NNC_TRY(read_axes(e, "axes", NO_INPUT, rank, &axes));
    EXPECT(e, sizes.rank == axes.rank, "shape must have a value for each axis");
    for (int64_t i = 0; i < axes.rank; i++) {
        const int64_t growth = sizes.dims[i] - dim(x, axes.dims[i]);
        pads[axes.dims[i]] = growth / 2;
        pads[rank + axes.dims[i]] = growth - growth / 2;
    }
    return lower(e, "Pad", NNC_INPUTS(x), NNC_ATTRS(NNC_INT_ARRAY("pads", 2 * rank, pads)));
}

#define BLOCK_ATTRS ATTRS(REQUIRED(INTS, "blocksize"), CHOICE("mode", "DCR", "CRD"))

static const op_rule rules[] = {
    {"CenterCropPad", "Ti", ANY_TYPE, center_crop_pad, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
    {"Concat", "T+", ANY_TYPE, concat_rule, ATTRS(REQUIRED(INTS, "axis"))},
    {"DepthToSpace", "T", ANY_TYPE, move_blocks, BLOCK_ATTRS, OP_LOWERED},
    {"Dropout", "T|fb", FLOATS, dropout,
     ATTRS(OPTIONAL(FLOATS, "ratio"), OPTIONAL(INTS, "seed"), OPTIONAL(INTS, "is_test")),
     OP_KEEPS_HALF | OP_LOWERED, .outputs = 2},
    {"Expand", "T|i", ANY_TYPE, expand_rule, ATTRS(LIST_OF(INTS, "shape"))},
    {"Flatten", "T", ANY_TYPE, flatten, ATTRS(INT("axis", 1)), OP_LOWERED},
    {"Identity", "T", ANY_TYPE, identity, NULL, OP_KEEPS_HALF | OP_LOWERED},
    {"Pad", "T|**i", ANY_TYPE, pad,
     ATTRS(CHOICE("mode", "constant", "reflect", "edge", "wrap"), LIST_OF(INTS, "pads"),
           OPTIONAL(FLOATS, "value")),
     .since = 2},
    {"Reshape", "T|i", ANY_TYPE, reshape_rule, ATTRS(LIST_OF(INTS, "shape"), INT("allowzero", 0))},
    {"Slice", "T|iiii", ANY_TYPE, slice_rule,
     ATTRS(LIST_OF(INTS, "starts"), LIST_OF(INTS, "ends"), LIST_OF(INTS, "axes"),
           LIST_OF(INTS, "steps"))},
    {"SpaceToDepth", "T", ANY_TYPE, move_blocks, BLOCK_ATTRS, OP_LOWERED},
    {"Split", "T|i", ANY_TYPE, split,
     ATTRS(INT("axis", 0), LIST_OF(INTS, "split"), OPTIONAL(INTS, "num_outputs")), OP_LOWERED,
     .outputs = UINT32_MAX},
    {"Squeeze", "T|i", ANY_TYPE, squeeze, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
    {"Tile", "T|i", ANY_TYPE, tile, ATTRS(LIST_OF(INTS, "repeats")), OP_LOWERED, .since = 6},
    {"Transpose", "T", ANY_TYPE, transpose_rule, ATTRS(LIST_OF(INTS, "perm"))},
    {"Unsqueeze", "T|i", ANY_TYPE, unsqueeze, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
};

OP_FAMILY(layout_family, "Layout", "", rules);
