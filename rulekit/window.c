/* The window that a convolution or a pool slides over the spatial axes. */
#include "rulekit/window.h"

nnc_status read_extents(emitter *e, const char *name, uint32_t index, int64_t count, int64_t lowest,
                        int64_t *values) {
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

nnc_status read_window(emitter *e, const nnc_tensor *weights, window *w) {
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
               "kernel_shape does not match a weight of %s",
               nnc_format_shape(&weights->shape).text);
        w->kernel[i] = dim(weights, 2 + i);
        NNC_TRY(expect_range(e, "the kernel's size", w->kernel[i], 1, MAX_EXTENT));
    }
    NNC_TRY(read_extents(e, "strides", NO_INPUT, w->rank, 1, w->strides));
    NNC_TRY(read_extents(e, "dilations", NO_INPUT, w->rank, 1, w->dilations));
    return read_extents(e, "pads", NO_INPUT, 2 * w->rank, 0, w->pads);
}

nnc_status store_window(emitter *e, const window *w) {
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

bool pads_to_same(const emitter *e) {
    return attr_is(e, "auto_pad", "SAME_UPPER") || attr_is(e, "auto_pad", "SAME_LOWER");
}

void share_padding(const emitter *e, window *w, int64_t axis, int64_t total) {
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

nnc_status slide(emitter *e, window *w, int64_t channels, nnc_shape *shape) {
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
               nnc_format_shape(&input(e, 0)->shape).text);
        /* Rounding up adds no window that starts in the padding after the input. */
        const int64_t steps = travel / w->strides[i];
        const bool past_end = rounds_up && steps * stride >= size + w->pads[i];
        shape->dims[2 + i] = past_end ? steps : steps + 1;
    }
    return store_window(e, w);
}

int64_t spread(const window *w, int64_t axis, int64_t size) {
    return times(size - 1, w->strides[axis]) + reach(w, axis) - w->pads[axis] -
           w->pads[w->rank + axis];
}
