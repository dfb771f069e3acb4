/* Convolutions, pooling, resizing and matrix products. */
#include "operators/converters.h"

static nnc_attr padding_attr(int32_t padding) {
    static const char *const names[] = {"SAME_UPPER", "VALID"};
    return (nnc_attr){
        "auto_pad", NNC_ATTR_STRINGS, 1, {.strings = &names[padding != PADDING_SAME]}};
}

/* Float activations with 8-bit weights are quantized as they arrive: dynamic-range quantization. */
static nnc_attr dynamic_range_attr(bool asymmetric) {
    static const char *const names[] = {"symmetric", "asymmetric"};
    return (nnc_attr){"quantize_input", NNC_ATTR_STRINGS, 1, {.strings = &names[asymmetric]}};
}

static bool is_dynamic_range(reader *r, uint32_t input, uint32_t weights) {
    return tensor_type(operand_table(r, input)) == NNC_FLOAT32 && operand_is_quantized(r, weights);
}

/* Channels of the input over those that one filter sees. */
static int64_t group_count(reader *r, const nnc_shape *filter, bool depthwise) {
    const nnc_shape input = operand_shape(r, 0);
    const flat_vector open = flat_list(operand_table(r, 0), TENSOR_SHAPE_SIGNATURE, 4);
    const bool known =
        input.rank == 4 && input.dims[3] > 0 && (open.count < 4 || flat_int_at(open, 3) > 0);
    if (depthwise) {
        enum { DEPTH_MULTIPLIER = 3 };
        const int64_t multiplier = flat_int(r->options, DEPTH_MULTIPLIER, 0);
        return known ? input.dims[3] : filter->dims[3] / (multiplier > 0 ? multiplier : 1);
    }
    return known && filter->dims[3] > 0 && input.dims[3] > filter->dims[3]
               ? input.dims[3] / filter->dims[3]
               : 1;
}

void convert_conv(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_W, DILATION_H };
    const flat_table o = r->options;
    const bool depthwise = c->variant == CONV_DEPTHWISE;
    const int shift = depthwise; /* its options have one more field before ACTIVATION */
    const nnc_tensor_spec filter = tensor_spec(r, operand_table(r, 1));
    const value x = operand_in(r, 0, CHANNELS_FIRST);
    const value w = depthwise ? TRANSPOSE(r, operand(r, 1), 3, 0, 1, 2)
                              : TRANSPOSE(r, operand(r, 1), 0, 3, 1, 2);
    const nnc_attr attrs[] = {
        padding_attr(flat_byte(o, PADDING)),
        NNC_INTS("strides", flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0)),
        NNC_INTS("dilations", flat_int(o, DILATION_H + shift, 1),
                 flat_int(o, DILATION_W + shift, 1)),
        NNC_INTS("group", group_count(r, &filter.shape, depthwise)),
        dynamic_range_attr(filter.quantization.count > 1)};
    const bool dynamic = !depthwise && is_dynamic_range(r, 0, 1);
    const uint32_t attr_count = NNC_COUNT(attrs) - (dynamic ? 0 : 1);
    const value y = apply(r, "Conv", NNC_INPUTS(x, w, optional_operand(r, 2)), attr_count, attrs);
    set_result(r, 0, activate(r, y, flat_byte(o, ACTIVATION + shift)), CHANNELS_FIRST);
}

void convert_conv_3d(reader *r, const converter *c) {
    enum { PADDING, STRIDE_D, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_D, DILATION_W, DILATION_H };
    const flat_table o = r->options;
    const value x = TRANSPOSE(r, operand(r, 0), 0, 4, 1, 2, 3);
    const value w = TRANSPOSE(r, operand(r, 1), 4, 3, 0, 1, 2);
    const value y =
        apply(r, c->op, NNC_INPUTS(x, w, optional_operand(r, 2)),
              NNC_ATTRS(padding_attr(flat_byte(o, PADDING)),
                        NNC_INTS("strides", flat_int(o, STRIDE_D, 0), flat_int(o, STRIDE_H, 0),
                                 flat_int(o, STRIDE_W, 0)),
                        NNC_INTS("dilations", flat_int(o, DILATION_D, 1),
                                 flat_int(o, DILATION_H, 1), flat_int(o, DILATION_W, 1))));
    set_result(r, 0, TRANSPOSE(r, activate(r, y, flat_byte(o, ACTIVATION)), 0, 2, 3, 4, 1),
               AS_IN_FILE);
}

/* A transposed convolution, as the part that it keeps of all the cells that it could write. */
typedef struct upsampling {
    int64_t kernel[2], strides[2];
    int64_t pads[4], extra[2];
} upsampling;

static bool begin_upsampling(reader *r, upsampling *u, int64_t stride_h, int64_t stride_w) {
    const nnc_shape filter = operand_shape(r, 1);
    *u = (upsampling){.kernel = {filter.dims[1], filter.dims[2]}, .strides = {stride_h, stride_w}};
    if (stride_h < 1 || stride_w < 1)
        reader_fail(r, NNC_ERROR_MODEL, "strides must be positive");
    return stride_h > 0 && stride_w > 0;
}

/* Makes the result `surplus` cells smaller than the cells that get written. */
static void trim(upsampling *u, int axis, int64_t surplus) {
    u->pads[axis] = surplus > 0 ? surplus / 2 : 0;
    u->pads[axis + 2] = surplus > 0 ? surplus - surplus / 2 : 0;
    u->extra[axis] = surplus > 0 ? 0 : -surplus;
}

static value upsample(reader *r, const upsampling *u, uint32_t input, uint32_t bias) {
    const value x = operand_in(r, input, CHANNELS_FIRST);
    const value w = TRANSPOSE(r, operand(r, 1), 3, 0, 1, 2);
    return apply(r, "ConvTranspose", NNC_INPUTS(x, w, optional_operand(r, bias)),
                 NNC_ATTRS(NNC_INT_ARRAY("strides", 2, u->strides),
                           NNC_INT_ARRAY("pads", 4, u->pads),
                           NNC_INT_ARRAY("output_padding", 2, u->extra)));
}

/* For an output size that the graph computes: makes every cell, and keeps the middle. */
static value upsample_and_crop(reader *r, upsampling *u) {
    trim(u, 0, 1 - u->strides[0]);
    trim(u, 1, 1 - u->strides[1]);
    const value whole = upsample(r, u, 2, 3);
    const value size = slice(r, index_operand(r, 0), 0, 1, 3);
    const value written =
        APPLY(r, "Sub", slice(r, APPLY(r, "Shape", whole), 0, 2, 4), int_list(r, 2, u->extra));
    const value surplus = APPLY(r, "Max", APPLY(r, "Sub", written, size), int_scalar(r, 0));
    const value start = APPLY(r, "Div", surplus, int_scalar(r, 2));
    return APPLY(r, "Slice", whole, start, APPLY(r, "Add", start, size), INT_LIST(r, 2, 3));
}

void convert_transpose_conv(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H, ACTIVATION };
    (void)c;
    upsampling u;
    integers shape;
    if (!begin_upsampling(r, &u, flat_int(r->options, STRIDE_H, 0),
                          flat_int(r->options, STRIDE_W, 0)))
        return;
    const bool fixed = constant_operand(r, 0, &shape);
    for (int axis = 0; fixed && axis < 2; axis++) {
        /* The input is what the forward convolution would give. */
        const int64_t size = shape.items[1 + axis];
        const int64_t reach = flat_byte(r->options, PADDING) == PADDING_SAME ? 1 : u.kernel[axis];
        trim(&u, axis, (size - reach) / u.strides[axis] * u.strides[axis] + u.kernel[axis] - size);
    }
    const value y = fixed ? upsample(r, &u, 2, 3) : upsample_and_crop(r, &u);
    set_result(r, 0, activate(r, y, flat_byte(r->options, ACTIVATION)), CHANNELS_FIRST);
}

/* MediaPipe's options are a C struct of ints, in which SAME padding is 1. */
void convert_transpose_conv_bias(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H };
    (void)c;
    const flat_vector o = {&r->file, r->custom_options.items, r->custom_options.count / 4, 4};
    upsampling u;
    if (!begin_upsampling(r, &u, flat_int_at(o, STRIDE_H), flat_int_at(o, STRIDE_W)))
        return;
    for (int axis = 0; flat_int_at(o, PADDING) == 1 && axis < 2; axis++)
        trim(&u, axis, u.kernel[axis] - u.strides[axis]);
    set_result(r, 0, upsample(r, &u, 0, 2), CHANNELS_FIRST);
}

void convert_pool(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H, WIDTH, HEIGHT, ACTIVATION };
    const flat_table o = r->options;
    const bool euclidean = c->variant == POOL_EUCLIDEAN;
    value x = operand_in(r, 0, CHANNELS_FIRST);
    x = apply(r, c->op, NNC_INPUTS(euclidean ? APPLY(r, "Mul", x, x) : x),
              NNC_ATTRS(padding_attr(flat_byte(o, PADDING)),
                        NNC_INTS("strides", flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0)),
                        NNC_INTS("kernel_shape", flat_int(o, HEIGHT, 0), flat_int(o, WIDTH, 0))));
    x = euclidean ? APPLY(r, "Sqrt", x) : x;
    set_result(r, 0, activate(r, x, flat_byte(o, ACTIVATION)), CHANNELS_FIRST);
}

void convert_resize(reader *r, const converter *c) {
    const bool corners = flat_byte(r->options, c->variant);
    const bool centres = flat_byte(r->options, c->variant + 1);
    const char *coordinates = corners ? "align_corners" : centres ? "half_pixel" : "asymmetric";
    const value x = operand_in(r, 0, CHANNELS_FIRST);
    const value y = apply(
        r, "Resize", NNC_INPUTS(x, NULL, NULL, index_operand(r, 1)),
        NNC_ATTRS(NNC_STRING("mode", c->op), NNC_INTS("axes", 2, 3),
                  NNC_STRING("coordinate_transformation_mode", coordinates),
                  NNC_STRING("nearest_mode", corners || centres ? "round_prefer_ceil" : "floor")));
    set_result(r, 0, y, CHANNELS_FIRST);
}

void convert_depth_space(reader *r, const converter *c) {
    const value y = apply(r, c->op, NNC_INPUTS(operand_in(r, 0, CHANNELS_FIRST)),
                          NNC_ATTRS(NNC_INTS("blocksize", flat_int(r->options, 0, 0))));
    set_result(r, 0, y, CHANNELS_FIRST);
}

void convert_local_response(reader *r, const converter *c) {
    enum { RADIUS, BIAS, ALPHA, BETA };
    const flat_table o = r->options;
    const int64_t size = 2 * (int64_t)flat_int(o, RADIUS, 0) + 1;
    const value y = apply(r, c->op, NNC_INPUTS(operand_in(r, 0, CHANNELS_FIRST)),
                          NNC_ATTRS(NNC_INTS("size", size), NNC_FLOATS("bias", flat_float(o, BIAS)),
                                    NNC_FLOATS("alpha", flat_float(o, ALPHA) * (float)size),
                                    NNC_FLOATS("beta", flat_float(o, BETA))));
    set_result(r, 0, y, CHANNELS_FIRST);
}

value dense(reader *r, value x, uint32_t weights, value bias, bool asymmetric) {
    const nnc_attr attrs[] = {NNC_INTS("transB", 1), dynamic_range_attr(asymmetric)};
    return apply(r, "MatMul", NNC_INPUTS(x, operand(r, weights), bias),
                 is_dynamic_range(r, 0, weights) ? 2 : 1, attrs);
}

void convert_fully_connected(reader *r, const converter *c) {
    enum { ACTIVATION, SHUFFLED, KEEP_RANK, ASYMMETRIC };
    (void)c;
    if (flat_byte(r->options, SHUFFLED)) {
        refuse(r, "with shuffled weights");
        return;
    }
    value x = operand(r, 0);
    value bias = optional_operand(r, 2);
    const bool keep = flat_byte(r->options, KEEP_RANK);
    const bool vector = keep && operand_shape(r, 0).rank == 1;
    if (!keep || vector)
        x = APPLY(r, "Reshape", x,
                  JOIN(r, 0, INT_LIST(r, -1), slice(r, APPLY(r, "Shape", operand(r, 1)), 0, 1, 2)));
    if (bias && operand_shape(r, 2).rank != 1)
        bias = APPLY(r, "Reshape", bias, INT_LIST(r, -1));
    x = activate(r, dense(r, x, 1, bias, flat_byte(r->options, ASYMMETRIC)),
                 flat_byte(r->options, ACTIVATION));
    set_result(r, 0, vector ? APPLY(r, "Reshape", x, INT_LIST(r, -1)) : x, AS_IN_FILE);
}

void convert_batch_matmul(reader *r, const converter *c) {
    enum { ADJOINT_A, ADJOINT_B, ASYMMETRIC };
    const int64_t rank = operand_shape(r, 0).rank;
    value a = operand(r, 0);
    if (flat_byte(r->options, ADJOINT_A)) {
        int64_t perm[NNC_MAX_RANK];
        for (int64_t axis = 0; axis < rank; axis++)
            perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        a = apply(r, "Transpose", NNC_INPUTS(a), NNC_ATTRS(NNC_INT_ARRAY("perm", rank, perm)));
    }
    const nnc_attr attrs[] = {NNC_INTS("transB", flat_byte(r->options, ADJOINT_B) != 0),
                              dynamic_range_attr(flat_byte(r->options, ASYMMETRIC))};
    set_result(
        r, 0,
        apply(r, c->op, NNC_INPUTS(a, operand(r, 1)), is_dynamic_range(r, 0, 1) ? 2 : 1, attrs),
        AS_IN_FILE);
}
