/* Operators that slide a window over spatial axes: convolutions and pools. */
#include "ir/ops/rule.h"

typedef struct window {
    int64_t rank; /* spatial */
    int64_t kernel[NNC_MAX_RANK];
    int64_t strides[NNC_MAX_RANK];
    int64_t dilations[NNC_MAX_RANK];
    int64_t pads[MAX_LISTED];
} window;

/* Where the attribute is absent, every value is the lowest allowed. */
static nnc_status read_extents(emitter *e, const char *name, uint32_t index, int64_t count,
                               int64_t lowest, int64_t *values) {
    value_list list;
    NNC_TRY(read_ints(e, name, index, &list));
    EXPECT(e, list.count == 0 || list.count == count, "%s must have %" PRId64 " values", name,
           count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = list.count ? list.ints[i] : lowest;
        NNC_TRY(expect_range(e, name, values[i], lowest, MAX_EXTENT));
    }
    return NNC_OK;
}

/* `weights` is NULL for a pool. */
static nnc_status read_window(emitter *e, const nnc_tensor *weights, window *w) {
    const nnc_tensor *x = input(e, 0);
    const nnc_attr *kernel = find_attr(e, "kernel_shape");
    const bool has_kernel = kernel && kernel->count > 0;
    *w = (window){.rank = x->shape.rank - 2};
    NNC_TRY(expect_rank(e, x, "the input", 3, NNC_MAX_RANK));
    EXPECT(e, weights || has_kernel, "lacks attribute kernel_shape");
    if (weights)
        NNC_TRY(expect_rank(e, weights, "the weight", x->shape.rank, x->shape.rank));
    NNC_TRY(read_extents(e, "kernel_shape", NO_INPUT, w->rank, 1, w->kernel));
    for (int64_t i = 0; weights && i < w->rank; i++) {
        EXPECT(e, !has_kernel || w->kernel[i] == dim(weights, 2 + i),
               "kernel_shape does not match a weight of %s", format_shape(&weights->shape).text);
        w->kernel[i] = dim(weights, 2 + i);
        NNC_TRY(expect_range(e, "the kernel's size", w->kernel[i], 1, MAX_EXTENT));
    }
    NNC_TRY(read_extents(e, "strides", NO_INPUT, w->rank, 1, w->strides));
    NNC_TRY(read_extents(e, "dilations", NO_INPUT, w->rank, 1, w->dilations));
    return read_extents(e, "pads", NO_INPUT, 2 * w->rank, 0, w->pads);
}

static nnc_status store_window(emitter *e, const window *w) {
    int64_t taps = 1;
    for (int64_t i = 0; i < w->rank; i++)
        taps = times(taps, w->kernel[i]);
    NNC_TRY(expect_range(e, "the kernel's size", taps, 1, MAX_EXTENT));
    for (int64_t i = 0; i < 2 * w->rank; i++)
        NNC_TRY(expect_range(e, "a pad", w->pads[i], 0, MAX_EXTENT));
    drop_attr(e, "auto_pad");
    set_ints(e, "kernel_shape", w->rank, w->kernel);
    set_ints(e, "strides", w->rank, w->strides);
    set_ints(e, "dilations", w->rank, w->dilations);
    set_ints(e, "pads", 2 * w->rank, w->pads);
    return NNC_OK;
}

static int64_t reach(const window *w, int64_t axis) {
    return times(w->kernel[axis] - 1, w->dilations[axis]) + 1;
}

static bool pads_to_same(const emitter *e) {
    return attr_is(e, "auto_pad", "SAME_UPPER") || attr_is(e, "auto_pad", "SAME_LOWER");
}

static void share_padding(const emitter *e, window *w, int64_t axis, int64_t total) {
    total = total > 0 ? total : 0;
    w->pads[axis] = attr_is(e, "auto_pad", "SAME_UPPER") ? total / 2 : total - total / 2;
    w->pads[w->rank + axis] = total - w->pads[axis];
}

/* A pool's window that overhangs the padded input by less than a stride gives one cell, as in
 * ONNX's shape inference. It is cut to fit, so that backends do not see the case. */
static void cut_overhang(window *w, int64_t axis, int64_t padded) {
    const int64_t overhang = reach(w, axis) - padded, dilation = w->dilations[axis];
    if (overhang <= 0 || overhang >= w->strides[axis])
        return;
    w->kernel[axis] = (padded - 1) / dilation + 1;
    if (w->strides[axis] < dilation)
        w->strides[axis] = dilation;
}

/* Settles the padding, stores the window, and gives the output's shape. */
static nnc_status slide(emitter *e, window *w, int64_t channels, nnc_shape *shape) {
    *shape = input(e, 0)->shape;
    shape->dims[1] = channels;
    const bool is_pool = find_attr(e, "ceil_mode");
    if (is_pool && pads_to_same(e))
        set_int(e, "ceil_mode", 0);
    const bool rounds_up = int_attr(e, "ceil_mode");
    for (int64_t i = 0; i < w->rank; i++) {
        const int64_t size = shape->dims[2 + i], stride = w->strides[i];
        if (pads_to_same(e))
            share_padding(e, w, i, (size - 1) / stride * stride + reach(w, i) - size);
        else if (attr_is(e, "auto_pad", "VALID"))
            share_padding(e, w, i, 0);
        const int64_t padded = size + w->pads[i] + w->pads[w->rank + i];
        if (is_pool && !rounds_up && size > 0)
            cut_overhang(w, i, padded);
        const int64_t travel = padded - reach(w, i) + (rounds_up ? stride - 1 : 0);
        EXPECT(e, travel >= 0 && size > 0, "the window is larger than the padded input, %s",
               format_shape(&input(e, 0)->shape).text);
        /* Rounding up adds no window that starts in the padding after the input. */
        const int64_t steps = travel / w->strides[i];
        const bool past_end = rounds_up && steps * stride >= size + w->pads[i];
        shape->dims[2 + i] = past_end ? steps : steps + 1;
    }
    return store_window(e, w);
}

static nnc_status slide_weights(emitter *e, const nnc_tensor *bias, window *w, nnc_shape *shape) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1);
    const int64_t groups = int_attr(e, "group");
    NNC_TRY(read_window(e, weights, w));
    NNC_TRY(expect_range(e, "group", groups, 1, MAX_EXTENT));
    EXPECT(e, dim(x, 1) == times(dim(weights, 1), groups) && dim(weights, 0) % groups == 0,
           "a weight of %s with group %" PRId64 " does not fit an input of %s",
           format_shape(&weights->shape).text, groups, format_shape(&x->shape).text);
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

/* The size of an axis that the window is spread over. */
static int64_t spread(const window *w, int64_t axis, int64_t size) {
    return times(size - 1, w->strides[axis]) + reach(w, axis) - w->pads[axis] -
           w->pads[w->rank + axis];
}

static nnc_status conv_transpose(emitter *e) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1);
    const int64_t groups = int_attr(e, "group");
    int64_t extra[NNC_MAX_RANK] = {0};
    window w;
    value_list sizes;
    NNC_TRY(read_window(e, weights, &w));
    NNC_TRY(read_extents(e, "output_padding", NO_INPUT, w.rank, 0, extra));
    NNC_TRY(read_ints(e, "output_shape", NO_INPUT, &sizes));
    EXPECT(e, sizes.count == 0 || sizes.count == w.rank || sizes.count == w.rank + 2,
           "output_shape must have a value for each spatial axis");
    NNC_TRY(expect_range(e, "group", groups, 1, MAX_EXTENT));
    EXPECT(e, dim(x, 1) == dim(weights, 0) && dim(x, 1) % groups == 0,
           "a weight of %s with group %" PRId64 " does not fit an input of %s",
           format_shape(&weights->shape).text, groups, format_shape(&x->shape).text);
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

static const nnc_tensor *magnitude_to_the(emitter *e, int64_t p) {
    return with_number(e, "Pow", unary(e, "Abs", input(e, 0)), (double)p);
}

/* The sums are a depthwise convolution with ones. */
static nnc_status lp_pool(emitter *e) {
    const int64_t p = int_attr(e, "p");
    window w;
    nnc_shape shape;
    NNC_TRY(expect_range(e, "p", p, 1, MAX_EXTENT));
    NNC_TRY(read_window(e, NULL, &w));
    NNC_TRY(slide(e, &w, dim(input(e, 0), 1), &shape));
    const int64_t groups = shape.dims[1] ? shape.dims[1] : 1;
    nnc_shape kernel = NNC_SHAPE(shape.dims[1], shape.dims[1] / groups);
    for (int64_t i = 0; i < w.rank; i++) {
        const int64_t missing = spread(&w, i, shape.dims[2 + i]) - dim(input(e, 0), 2 + i);
        w.pads[w.rank + i] += missing > 0 ? missing : 0;
        add_dim(e, &kernel, w.kernel[i]);
    }
    const nnc_tensor *powers = magnitude_to_the(e, p);
    const nnc_tensor *sums =
        apply(e, "Conv", NNC_INPUTS(powers, filled(e, e->type, kernel, 1)),
              NNC_ATTRS(NNC_INTS("group", groups), *find_attr(e, "strides"),
                        *find_attr(e, "dilations"), NNC_INT_ARRAY("pads", 2 * w.rank, w.pads)));
    return give(e, 0, with_number(e, "Pow", sums, 1 / (double)p));
}

static nnc_status global_pool(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t p = int_attr(e, "p");
    NNC_TRY(expect_rank(e, x, "the input", 3, NNC_MAX_RANK));
    if (op_is(e, "GlobalLpPool")) {
        NNC_TRY(expect_range(e, "p", p, 1, MAX_EXTENT));
        const nnc_tensor *sums = reduce(e, "ReduceSum", magnitude_to_the(e, p), 2, x->shape.rank);
        return give(e, 0, with_number(e, "Pow", sums, 1 / (double)p));
    }
    return lower(
        e, op_is(e, "GlobalMaxPool") ? "ReduceMax" : "ReduceMean", NNC_INPUTS(x),
        NNC_ATTRS(NNC_INT_ARRAY("axes", x->shape.rank - 2, NNC_LIST(int64_t, 2, 3, 4, 5, 6, 7))));
}

static nnc_status max_unpool(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    window w;
    NNC_TRY(read_window(e, NULL, &w));
    NNC_TRY(expect_shape(e, input(e, 1), "the indices", x->shape));
    nnc_shape shape = x->shape;
    for (int64_t i = 0; i < w.rank; i++)
        shape.dims[2 + i] = spread(&w, i, dim(x, 2 + i));
    if (input(e, 2))
        NNC_TRY(read_shape(e, "output_shape", 2, &shape));
    NNC_TRY(expect_size(e, &shape));
    const nnc_tensor *zeros = filled(e, e->type, NNC_SHAPE(nnc_shape_count(&shape)), 0);
    const nnc_tensor *indices = reshape(e, input(e, 1), NNC_SHAPE(-1));
    const nnc_tensor *values = reshape(e, x, NNC_SHAPE(-1));
    const nnc_tensor *y =
        apply(e, "ScatterElements", NNC_INPUTS(zeros, indices, values), NNC_NO_ATTRS);
    return give(e, 0, reshape(e, y, shape));
}

/* A transposed convolution whose weights send each column to its own tap. */
static nnc_status col2im(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t image[NNC_MAX_RANK] = {0}, extra[NNC_MAX_RANK] = {0}, taps = 1;
    window w = {.rank = count_of(input(e, 1))};
    NNC_TRY(expect_rank(e, x, "the input", 3, 3));
    NNC_TRY(expect_range(e, "the image's rank", w.rank, 1, NNC_MAX_RANK - 2));
    NNC_TRY(read_extents(e, "image_shape", 1, w.rank, 1, image));
    NNC_TRY(read_extents(e, "block_shape", 2, w.rank, 1, w.kernel));
    NNC_TRY(read_extents(e, "strides", NO_INPUT, w.rank, 1, w.strides));
    NNC_TRY(read_extents(e, "dilations", NO_INPUT, w.rank, 1, w.dilations));
    NNC_TRY(read_extents(e, "pads", NO_INPUT, 2 * w.rank, 0, w.pads));
    NNC_TRY(store_window(e, &w));
    for (int64_t i = 0; i < w.rank; i++)
        taps *= w.kernel[i];
    nnc_shape kernel = NNC_SHAPE(taps, 1);
    nnc_shape blocks = NNC_SHAPE(dim(x, 0) * (dim(x, 1) / taps), taps);
    nnc_shape shape = NNC_SHAPE(dim(x, 0), dim(x, 1) / taps);
    for (int64_t i = 0; i < w.rank; i++) {
        const int64_t travel = image[i] - spread(&w, i, 1);
        EXPECT(e, travel >= 0, "the block is larger than the padded image");
        extra[i] = travel % w.strides[i];
        add_dim(e, &blocks, travel / w.strides[i] + 1);
        add_dim(e, &kernel, w.kernel[i]);
        add_dim(e, &shape, image[i]);
    }
    const nnc_type type = e->type == NNC_FLOAT32 ? NNC_FLOAT32 : NNC_FLOAT64;
    const nnc_tensor *eye = unary(e, "EyeLike", filled(e, type, NNC_SHAPE(taps, taps), 0));
    const nnc_tensor *columns = reshape(e, cast(e, x, type), blocks);
    const nnc_tensor *y =
        apply(e, "ConvTranspose", NNC_INPUTS(columns, reshape(e, eye, kernel)),
              NNC_ATTRS(*find_attr(e, "strides"), *find_attr(e, "dilations"), *find_attr(e, "pads"),
                        NNC_INT_ARRAY("output_padding", w.rank, extra)));
    return give(e, 0, cast(e, reshape(e, y, shape), e->type));
}

#define STEPS LIST_OF(INTS, "strides"), LIST_OF(INTS, "dilations"), LIST_OF(INTS, "pads")
#define WINDOW                                                                                     \
    STEPS, LIST_OF(INTS, "kernel_shape"),                                                          \
        CHOICE("auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")

static const op_rule rules[] = {
    {"AveragePool", "T", FLOATS, pool,
     ATTRS(WINDOW, INT("ceil_mode", 0), INT("count_include_pad", 0))},
    {"Col2Im", "Tii", ANY_TYPE, col2im, ATTRS(STEPS), OP_LOWERED},
    {"Conv", "TT|T", FLOATS, conv, ATTRS(WINDOW, INT("group", 1))},
    {"ConvTranspose", "TT|T", FLOATS, conv_transpose,
     ATTRS(WINDOW, INT("group", 1), LIST_OF(INTS, "output_padding"),
           LIST_OF(INTS, "output_shape"))},
    {"DeformConv", "TTT|TT", FLOATS, deform_conv,
     ATTRS(WINDOW, INT("group", 1), INT("offset_group", 1))},
    {"GlobalAveragePool", "T", FLOATS, global_pool, NULL, OP_LOWERED},
    {"GlobalLpPool", "T", FLOATS, global_pool, ATTRS(INT("p", 2)), OP_LOWERED, .since = 2},
    {"GlobalMaxPool", "T", FLOATS, global_pool, NULL, OP_LOWERED},
    {"LpPool", "T", FLOATS, lp_pool, ATTRS(WINDOW, INT("ceil_mode", 0), INT("p", 2)), OP_LOWERED,
     .since = 2},
    {"MaxPool", "T", FLOATS | 1 << NNC_INT8 | 1 << NNC_UINT8, pool,
     ATTRS(WINDOW, INT("ceil_mode", 0), INT("storage_order", 0)), .outputs = 2},
    {"MaxUnpool", "Ti|i", FLOATS, max_unpool, ATTRS(STEPS, LIST_OF(INTS, "kernel_shape")),
     OP_LOWERED},
};

OP_FAMILY(window_family, "Convolution and pooling", "", rules);
