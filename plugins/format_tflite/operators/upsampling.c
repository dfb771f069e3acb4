/* Transposed convolutions, each as the part that it keeps of all the cells that it could write. */
#include "operators/converters.h"

enum { MAX_AXES = 3, SHAPE = 0, FILTER, INPUT, BIAS };

typedef struct upsampling {
    uint32_t rank; /* spatial */
    int64_t strides[MAX_AXES], dilations[MAX_AXES], kernel[MAX_AXES];
    int64_t pads[2 * MAX_AXES], extra[MAX_AXES];
    value x, weights, bias;
} upsampling;

static bool check_steps(reader *r, const upsampling *u) {
    for (uint32_t axis = 0; axis < u->rank; axis++)
        if (u->strides[axis] < 1 || u->dilations[axis] < 1)
            reader_fail(r, NNC_ERROR_MODEL, "strides and dilations must be positive");
    return reader_ok(r);
}

static upsampling image_upsampling(reader *r, uint32_t input, uint32_t bias, int64_t stride_h,
                                   int64_t stride_w) {
    const nnc_shape filter = operand_shape(r, FILTER);
    upsampling u = {2, {stride_h, stride_w}, {1, 1}, {filter.dims[1], filter.dims[2]}};
    u.x = operand_in(r, input, CHANNELS_FIRST);
    u.weights = TRANSPOSE(r, filter_operand(r, input, 0), 3, 0, 1, 2);
    u.bias = bias_operand(r, bias, input, FILTER);
    return u;
}

/* Makes the result `surplus` cells smaller than the cells that get written. */
static void trim(upsampling *u, uint32_t axis, int64_t surplus) {
    u->pads[axis] = surplus > 0 ? surplus / 2 : 0;
    u->pads[axis + u->rank] = surplus > 0 ? surplus - surplus / 2 : 0;
    u->extra[axis] = surplus > 0 ? 0 : -surplus;
}

static value upsample(reader *r, const upsampling *u) {
    return apply(r, "ConvTranspose", NNC_INPUTS(u->x, u->weights, u->bias),
                 NNC_ATTRS(NNC_INT_ARRAY("strides", u->rank, u->strides),
                           NNC_INT_ARRAY("dilations", u->rank, u->dilations),
                           NNC_INT_ARRAY("pads", 2 * u->rank, u->pads),
                           NNC_INT_ARRAY("output_padding", u->rank, u->extra)));
}

static value crop(reader *r, const upsampling *u, value x, value start, value size) {
    return APPLY(r, "Slice", x, start, APPLY(r, "Add", start, size),
                 int_list(r, u->rank, NNC_LIST(int64_t, 2, 3, 4)));
}

/* For an output size that the graph computes: makes every cell, and keeps the middle. */
static value upsample_and_crop(reader *r, upsampling *u, value size) {
    for (uint32_t axis = 0; axis < u->rank; axis++)
        trim(u, axis, 1 - u->strides[axis]);
    const value whole = upsample(r, u);
    const value written = APPLY(r, "Sub", spatial_shape(r, whole), int_list(r, u->rank, u->extra));
    const value surplus = APPLY(r, "Max", APPLY(r, "Sub", written, size), int_scalar(r, 0));
    return crop(r, u, whole, APPLY(r, "Div", surplus, int_scalar(r, 2)), size);
}

/* The input must be what the forward convolution would make of the result, whose spatial sizes are
 * `fixed`, or if that is NULL the operand's. The Reshape changes nothing if it is, and else fails.
 */
static value upsample_to(reader *r, upsampling *u, bool same, const int64_t *fixed) {
    const value size =
        fixed ? int_list(r, u->rank, fixed) : slice(r, index_operand(r, SHAPE), 0, 1, -1);
    if (!check_steps(r, u))
        return NULL;
    for (uint32_t axis = 0; fixed && axis < u->rank; axis++) {
        const int64_t stride = u->strides[axis];
        const int64_t reach = (u->kernel[axis] - 1) * u->dilations[axis] + 1;
        const int64_t travel = fixed[axis] - (same ? 1 : reach);
        trim(u, axis, travel / stride * stride + reach - fixed[axis]);
    }
    const value y = fixed ? upsample(r, u) : upsample_and_crop(r, u, size);
    return APPLY(r, "Reshape", y, JOIN(r, 0, INT_LIST(r, 0, 0), size));
}

static value upsample_to_shape(reader *r, upsampling *u, int32_t padding) {
    integers shape;
    const bool fixed = constant_operand(r, SHAPE, &shape);
    return upsample_to(r, u, padding == PADDING_SAME, fixed ? shape.items + 1 : NULL);
}

void convert_transpose_conv(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H, ACTIVATION };
    (void)c;
    const flat_table o = r->options;
    upsampling u =
        image_upsampling(r, INPUT, BIAS, flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0));
    const value y = upsample_to_shape(r, &u, flat_byte(o, PADDING));
    set_result(r, 0, clamp(r, y, flat_byte(o, ACTIVATION)), CHANNELS_FIRST);
}

void convert_transpose_conv_3d(reader *r, const converter *c) {
    (void)c;
    const volume_options o = read_volume_options(r);
    upsampling u = {.rank = 3};
    memcpy(u.strides, o.strides, sizeof u.strides);
    memcpy(u.dilations, o.dilations, sizeof u.dilations);
    memcpy(u.kernel, operand_shape(r, FILTER).dims, sizeof u.kernel);
    u.x = TRANSPOSE(r, operand(r, INPUT), 0, 4, 1, 2, 3);
    u.weights = TRANSPOSE(r, operand(r, FILTER), 4, 3, 0, 1, 2);
    u.bias = optional_operand(r, BIAS);
    const value y = clamp(r, upsample_to_shape(r, &u, o.padding), o.activation);
    set_result(r, 0, TRANSPOSE(r, y, 0, 2, 3, 4, 1), AS_IN_FILE);
}

/* MediaPipe's SAME padding is that of a forward convolution over the input. It is least where the
 * stride divides the input's size, so that much is trimmed, and a crop takes any more. */
static value upsample_same(reader *r, upsampling *u) {
    for (uint32_t axis = 0; axis < 2; axis++)
        trim(u, axis, u->kernel[axis] > u->strides[axis] ? u->kernel[axis] - u->strides[axis] : 0);
    const value y = upsample(r, u);
    const value padding = same_padding(r, u->x, u->kernel, u->strides);
    const value before = int_list(r, 2, u->pads), after = int_list(r, 2, u->pads + 2);
    const value written = APPLY(r, "Add", spatial_shape(r, y), APPLY(r, "Add", before, after));
    const value start = APPLY(r, "Sub", APPLY(r, "Div", padding, int_scalar(r, 2)), before);
    return crop(r, u, y, start, APPLY(r, "Sub", written, padding));
}

/* LiteRT makes the result that the file declares. Where that is open, MediaPipe's rule holds. */
void convert_transpose_conv_bias(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H };
    (void)c;
    upsampling u =
        image_upsampling(r, 0, 2, struct_option(r, STRIDE_H), struct_option(r, STRIDE_W));
    const bool same = struct_option(r, PADDING) == STRUCT_PADDING_SAME;
    const flat_table result = result_table(r, 0);
    const nnc_shape declared = tensor_shape(r, result);
    value y = NULL;
    if (declared.rank == 4 && !is_open(result, 1) && !is_open(result, 2))
        y = upsample_to(r, &u, same, declared.dims + 1);
    else if (check_steps(r, &u))
        y = same ? upsample_same(r, &u) : upsample(r, &u);
    set_result(r, 0, y, CHANNELS_FIRST);
}
