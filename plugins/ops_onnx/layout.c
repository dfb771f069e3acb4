/* Operators that are a Reshape, a Transpose, a Slice or a Pad. */
#include "rulekit/rule.h"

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

static nnc_status flatten(emitter *e) {
    const nnc_shape *shape = &input(e, 0)->shape;
    int64_t axis = int_attr(e, "axis");
    if (axis != shape->rank)
        NNC_TRY(resolve_axis(e, shape->rank, &axis));
    return give(e, 0,
                reshape(e, input(e, 0),
                        NNC_SHAPE(nnc_shape_span(shape, 0, axis),
                                  nnc_shape_span(shape, axis, shape->rank))));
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
               "axis %" PRId64 " of %s cannot be squeezed", axis, nnc_format_shape(&x->shape).text);
        if (!lists(&axes, axis) || dim(x, axis) != 1)
            add_dim(e, &shape, dim(x, axis));
    }
    return give(e, 0, reshape(e, x, shape));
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
    return give(e, 0, reshape(e, x, shape));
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
        return give(e, 0,
                    reshape(e, x, NNC_SHAPE(n, times(c, block * block), h / block, w / block)));
    }
    const int64_t depth = c / block / block;
    EXPECT(e, depth * block * block == c, "the square of blocksize does not divide the channels");
    x = reshape(e, x,
                depth_first ? NNC_SHAPE(n, depth, block, block, h, w)
                            : NNC_SHAPE(n, block, block, depth, h, w));
    x = transpose(e, x, depth_first ? NNC_SHAPE(0, 1, 4, 2, 5, 3) : NNC_SHAPE(0, 3, 4, 1, 5, 2));
    return give(e, 0, reshape(e, x, NNC_SHAPE(n, depth, times(h, block), times(w, block))));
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
    return give(e, 0, reshape(e, x, shape));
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

/* Before opset 5 the shape was an attribute, in which zero copies the input's size. */
static nnc_status old_reshape(emitter *e) {
    nnc_shape shape;
    NNC_TRY(read_shape(e, "shape", 1, &shape));
    return lower(e, "Reshape",
                 NNC_INPUTS(input(e, 0), constant(e, NNC_INT64, NNC_SHAPE(shape.rank), shape.dims)),
                 NNC_NO_ATTRS);
}

#define BLOCK_ATTRS ATTRS(REQUIRED(INTS, "blocksize"), CHOICE("mode", "DCR", "CRD"))

static const op_rule rules[] = {
    {"CenterCropPad", "Ti", ANY_TYPE, center_crop_pad, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
    {"DepthToSpace", "T", ANY_TYPE, move_blocks, BLOCK_ATTRS, OP_LOWERED},
    {"Dropout", "T|fb", FLOATS, dropout,
     ATTRS(OPTIONAL(FLOATS, "ratio"), OPTIONAL(INTS, "seed"), OPTIONAL(INTS, "is_test")),
     OP_KEEPS_HALF | OP_LOWERED, .outputs = 2},
    {"Flatten", "T", ANY_TYPE, flatten, ATTRS(INT("axis", 1)), OP_LOWERED},
    {"Reshape", "T|i", ANY_TYPE, old_reshape, ATTRS(LIST_OF(INTS, "shape")), OP_LOWERED,
     .until = 5},
    {"SpaceToDepth", "T", ANY_TYPE, move_blocks, BLOCK_ATTRS, OP_LOWERED},
    {"Split", "T|i", ANY_TYPE, split,
     ATTRS(INT("axis", 0), LIST_OF(INTS, "split"), OPTIONAL(INTS, "num_outputs")), OP_LOWERED,
     .outputs = UINT32_MAX},
    {"Squeeze", "T|i", ANY_TYPE, squeeze, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
    {"Tile", "T|i", ANY_TYPE, tile, ATTRS(LIST_OF(INTS, "repeats")), OP_LOWERED, .since = 6},
    {"Unsqueeze", "T|i", ANY_TYPE, unsqueeze, ATTRS(LIST_OF(INTS, "axes")), OP_LOWERED},
};

OP_FAMILY(layout_lowerings, "Layout", "", rules);
