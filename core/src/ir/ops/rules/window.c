/* Operators that slide a window over spatial axes: convolutions and pools. */
#include "rulekit/window.h"

static nnc_status slide_weights(emitter *e, const nnc_tensor *bias, window *w, nnc_shape *shape) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1);
    const int64_t groups = int_attr(e, "group");
    NNC_TRY(read_window(e, weights, w));
    NNC_TRY(expect_range(e, "group", groups, 1, MAX_EXTENT));
    EXPECT(e, dim(x, 1) == times(dim(weights, 1), groups) && dim(weights, 0) % groups == 0,
           "a weight of %s with group %" PRId64 " does not fit an input of %s",
           nnc_format_shape(&weights->shape).text, groups, nnc_format_shape(&x->shape).text);
    NNC_TRY(expect_shape(e, bias, "the bias", NNC_SHAPE(dim(weights, 0))));
    return slide(e, w, dim(weights, 0), shape);
}

/* A convolution over no channels is its bias, which spares backends that case. */
static nnc_status emit_convolution(emitter *e, nnc_shape shape) {
    if (dim(input(e, 0), 1) > 0)
        return emit(e, e->type, shape);
    if (!input(e, 2))
        return give(e, 0, filled(e, e->type, shape, 0));
    return give(e, 0, expand(e, with_trailing(e, input(e, 2), shape.rank - 2), shape));
}

static nnc_status conv(emitter *e) {
    window w;
    nnc_shape shape;
    NNC_TRY(slide_weights(e, input(e, 2), &w, &shape));
    return emit_convolution(e, shape);
}

static nnc_status deform_conv(emitter *e) {
    const int64_t groups = int_attr(e, "offset_group");
    window w;
    nnc_shape shape;
    NNC_TRY(slide_weights(e, input(e, 3), &w, &shape));
    EXPECT(e, groups > 0 && dim(input(e, 0), 1) >= groups && dim(input(e, 0), 1) % groups == 0,
           "offset_group must divide the channels");
    nnc_shape field = shape;
    field.dims[1] = groups * nnc_shape_span(&input(e, 1)->shape, 2, shape.rank);
    NNC_TRY(expect_shape(e, input(e, 4), "the mask", field));
    field.dims[1] *= w.rank;
    NNC_TRY(expect_shape(e, input(e, 2), "the offset", field));
    return emit(e, e->type, shape);
}

/* Converters from Keras write a negative pad for cells that the kernel does not reach. */
static bool has_negative_pad(const emitter *e) {
    const nnc_attr *pads = find_attr(e, "pads");
    const int64_t rank = input(e, 0)->shape.rank;
    if (!pads || pads->count != 2 * (rank - 2) || find_attr(e, "output_shape") ||
        !attr_is(e, "auto_pad", "NOTSET"))
        return false;
    for (uint32_t i = 0; i < pads->count; i++)
        if (pads->ints[i] < 0 && pads->ints[i] >= -MAX_EXTENT)
            return true;
    return false;
}

/* The whole result, and then a Pad that adds and crops. Added cells hold the bias. */
static nnc_status conv_transpose_then_pad(emitter *e) {
    const int64_t rank = input(e, 0)->shape.rank, *given = find_attr(e, "pads")->ints;
    const nnc_tensor *bias = input(e, 2);
    int64_t pads[MAX_LISTED] = {0};
    nnc_attr attrs[MAX_ATTRS];
    for (int64_t i = 0; i < 2 * (rank - 2); i++) {
        NNC_TRY(expect_range(e, "a pad", given[i], -MAX_EXTENT, MAX_EXTENT));
        pads[i + (i < rank - 2 ? 2 : 4)] = -given[i];
    }
    drop_attr(e, "pads");
    const nnc_tensor *y = apply(e, "ConvTranspose", 2, e->inputs, list_attrs(e, attrs), attrs);
    y = apply(e, "Pad", NNC_INPUTS(y), NNC_ATTRS(NNC_INT_ARRAY("pads", 2 * rank, pads)));
    NNC_TRY(expect_shape(e, bias, "the bias", NNC_SHAPE(dim(y, 1))));
    return give(e, 0, bias ? binary(e, "Add", y, with_trailing(e, bias, rank - 2)) : y);
}

static nnc_status conv_transpose(emitter *e) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1);
    const int64_t groups = int_attr(e, "group");
    int64_t extra[NNC_MAX_RANK] = {0};
    window w;
    value_list sizes;
    if (has_negative_pad(e))
        return conv_transpose_then_pad(e);
    NNC_TRY(read_window(e, weights, &w));
    NNC_TRY(read_extents(e, "output_padding", NO_INPUT, w.rank, 0, extra));
    NNC_TRY(read_ints(e, "output_shape", NO_INPUT, &sizes));
    EXPECT(e, sizes.count == 0 || sizes.count == w.rank || sizes.count == w.rank + 2,
           "output_shape must have a value for each spatial axis");
    NNC_TRY(expect_range(e, "group", groups, 1, MAX_EXTENT));
    EXPECT(e, dim(x, 1) == dim(weights, 0) && dim(x, 1) % groups == 0,
           "a weight of %s with group %" PRId64 " does not fit an input of %s",
           nnc_format_shape(&weights->shape).text, groups, nnc_format_shape(&x->shape).text);
    nnc_shape shape = x->shape;
    shape.dims[1] = times(dim(weights, 1), groups);
    NNC_TRY(expect_shape(e, input(e, 2), "the bias", NNC_SHAPE(shape.dims[1])));
    for (int64_t i = 0; i < w.rank; i++) {
        const int64_t size = dim(x, 2 + i);
        EXPECT(e, size > 0, "a spatial axis is empty");
        if (sizes.count || !attr_is(e, "auto_pad", "NOTSET"))
            share_padding(e, &w, i, 0);
        if (sizes.count || pads_to_same(e)) {
            const int64_t wanted =
                sizes.count ? sizes.ints[sizes.count - w.rank + i] : times(size, w.strides[i]);
            NNC_TRY(expect_range(e, "the output's size", wanted, 1, MAX_EXTENT));
            share_padding(e, &w, i, spread(&w, i, size) + extra[i] - wanted);
            extra[i] = wanted - spread(&w, i, size);
        }
        shape.dims[2 + i] = spread(&w, i, size) + extra[i];
    }
    NNC_TRY(store_window(e, &w));
    NNC_TRY(expect_size(e, &shape));
    drop_attr(e, "output_shape");
    set_ints(e, "output_padding", w.rank, extra);
    return emit_convolution(e, shape);
}

static nnc_status pool(emitter *e) {
    window w;
    nnc_shape shape;
    NNC_TRY(read_window(e, NULL, &w));
    NNC_TRY(slide(e, &w, dim(input(e, 0), 1), &shape));
    return emit_all(e, e->node.output_count,
                    NNC_LIST(result, {e->type, shape}, {NNC_INT64, shape}));
}

static const op_rule rules[] = {
    {"AveragePool", "T", FLOATS, pool,
     ATTRS(WINDOW, INT("ceil_mode", 0), INT("count_include_pad", 0))},
    {"Conv", "TT|T", FLOATS, conv, ATTRS(WINDOW, INT("group", 1))},
    {"ConvTranspose", "TT|T", FLOATS, conv_transpose,
     ATTRS(WINDOW, INT("group", 1), LIST_OF(INTS, "output_padding"),
           LIST_OF(INTS, "output_shape"))},
    {"DeformConv", "TTT|TT", FLOATS, deform_conv,
     ATTRS(WINDOW, INT("group", 1), INT("offset_group", 1))},
    {"MaxPool", "T", FLOATS | BYTES, pool,
     ATTRS(WINDOW, INT("ceil_mode", 0), INT("storage_order", 0)), .outputs = 2},
};

OP_FAMILY(window_family, "Convolution and pooling", "", rules);
