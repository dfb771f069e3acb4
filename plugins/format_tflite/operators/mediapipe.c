/* MediaPipe's pooling and unpooling, which remember the place of each maximum. */
#include "operators/converters.h"

#include <math.h>

int64_t struct_option(reader *r, uint32_t index) {
    const flat_vector ints = {&r->file, r->custom_options.items, r->custom_options.count / 4, 4};
    return flat_int_at(ints, index);
}

typedef struct pooling {
    bool same;
    int64_t strides[2], kernel[2];
    int32_t activation;
} pooling;

static bool read_pooling(reader *r, pooling *p) {
    enum { PADDING, STRIDE_W, STRIDE_H, WIDTH, HEIGHT, ACTIVATION };
    *p = (pooling){struct_option(r, PADDING) == STRUCT_PADDING_SAME,
                   {struct_option(r, STRIDE_H), struct_option(r, STRIDE_W)},
                   {struct_option(r, HEIGHT), struct_option(r, WIDTH)},
                   (int32_t)struct_option(r, ACTIVATION)};
    if (p->strides[0] < 1 || p->strides[1] < 1 || p->kernel[0] < 1 || p->kernel[1] < 1)
        reader_fail(r, NNC_ERROR_MODEL, "strides and the window's sizes must be positive");
    return reader_ok(r);
}

/* The second result says which tap of the window, counted row by row, first holds the largest
 * value. It is a float, with a tenth added. */
void convert_pool_with_taps(reader *r, const converter *c) {
    pooling p;
    if (!read_pooling(r, &p))
        return;
    const value axes = INT_LIST(r, 2, 3), steps = int_list(r, 2, p.strides);
    value x = operand_in(r, 0, CHANNELS_FIRST);
    if (p.same) {
        const value padding = same_padding(r, x, p.kernel, p.strides);
        const value before = APPLY(r, "Div", padding, int_scalar(r, 2));
        const value pads = JOIN(r, 0, before, APPLY(r, "Sub", padding, before));
        x = APPLY(r, "Pad", x, pads, float_scalar(r, -INFINITY), axes);
    }
    const value largest = apply(r, c->op, NNC_INPUTS(x),
                                NNC_ATTRS(NNC_INT_ARRAY("strides", 2, p.strides),
                                          NNC_INT_ARRAY("kernel_shape", 2, p.kernel)));
    const value span = APPLY(r, "Mul", spatial_shape(r, largest), steps);
    value taps = float_scalar(r, 0.1F);
    for (int64_t tap = p.kernel[0] * p.kernel[1] - 1; tap >= 0 && reader_ok(r); tap--) {
        const value start = INT_LIST(r, tap / p.kernel[1], tap % p.kernel[1]);
        const value cells = APPLY(r, "Slice", x, start, APPLY(r, "Add", start, span), axes, steps);
        const value holds = APPLY(r, "Equal", cells, largest);
        taps = APPLY(r, "Where", holds, float_scalar(r, (float)tap + 0.1F), taps);
    }
    set_result(r, 0, clamp(r, largest, p.activation), CHANNELS_FIRST);
    set_result(r, 1, taps, CHANNELS_FIRST);
}

/* To [batch, rows, 1, columns, 1, channels], which broadcasts over a window for each cell. */
static value with_window_axes(reader *r, value x) {
    return APPLY(r, "Unsqueeze", x, INT_LIST(r, 2, 4));
}

/* Each value goes to its tap of a window of zeros. */
void convert_unpool(reader *r, const converter *c) {
    (void)c;
    pooling p;
    if (!read_pooling(r, &p))
        return;
    if (memcmp(p.strides, p.kernel, sizeof p.kernel) != 0) {
        refuse(r, "with strides other than its window");
        return;
    }
    const value x = operand(r, 0);
    const value chosen = with_window_axes(r, APPLY(r, "Floor", operand(r, 1)));
    value taps = cast(r, counting_to(r, int_scalar(r, p.kernel[0] * p.kernel[1])), NNC_FLOAT32);
    taps = APPLY(r, "Reshape", taps, INT_LIST(r, p.kernel[0], 1, p.kernel[1], 1));
    const value holds = APPLY(r, "Equal", chosen, taps);
    const value windows = APPLY(r, "Where", holds, with_window_axes(r, x), float_scalar(r, 0));
    const value shape =
        APPLY(r, "Mul", APPLY(r, "Shape", x), INT_LIST(r, 1, p.kernel[0], p.kernel[1], 1));
    set_result(r, 0, APPLY(r, "Reshape", windows, shape), AS_IN_FILE);
}
