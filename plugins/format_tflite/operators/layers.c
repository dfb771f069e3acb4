/* Convolutions, pooling and matrix products. */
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

value filter_operand(reader *r, uint32_t input, int32_t channel_axis) {
    return weights_operand(r, 1, channel_axis, tensor_type(operand_table(r, input)) != NNC_UINT8);
}

value spatial_shape(reader *r, value x) {
    return slice(r, APPLY(r, "Shape", x), 0, 2, INT64_MAX);
}

value same_padding(reader *r, value x, const int64_t kernel[2], const int64_t strides[2]) {
    const value last = APPLY(r, "Sub", spatial_shape(r, x), int_scalar(r, 1));
    const value covered = APPLY(r, "Mod", last, int_list(r, 2, strides));
    const value lacking = APPLY(r, "Sub", INT_LIST(r, kernel[0] - 1, kernel[1] - 1), covered);
    return APPLY(r, "Max", lacking, int_scalar(r, 0));
}

/* Channels of the input over those that one filter sees. */
static int64_t group_count(reader *r, const nnc_shape *filter, bool depthwise) {
    const nnc_shape input = operand_shape(r, 0);
    const bool known = input.rank == 4 && input.dims[3] > 0 && !is_open(operand_table(r, 0), 3);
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
    const value w = depthwise ? TRANSPOSE(r, filter_operand(r, 0, 3), 3, 0, 1, 2)
                              : TRANSPOSE(r, filter_operand(r, 0, 0), 0, 3, 1, 2);
    const nnc_attr attrs[] = {
        padding_attr(flat_byte(o, PADDING)),
        NNC_INTS("strides", flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0)),
        NNC_INTS("dilations", flat_int(o, DILATION_H + shift, 1),
                 flat_int(o, DILATION_W + shift, 1)),
        NNC_INTS("group", group_count(r, &filter.shape, depthwise)),
        dynamic_range_attr(filter.quantization.count > 1)};
    const bool dynamic = !depthwise && is_dynamic_range(r, 0, 1);
    const uint32_t attr_count = NNC_COUNT(attrs) - (dynamic ? 0 : 1);
    const value bias = bias_operand(r, 2, 0, 1);
    const value y = apply(r, "Conv", NNC_INPUTS(x, w, bias), attr_count, attrs);
    set_result(r, 0, clamp(r, y, flat_byte(o, ACTIVATION + shift)), CHANNELS_FIRST);
}

volume_options read_volume_options(reader *r) {
    enum { PADDING, STRIDE_D, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_D, DILATION_W, DILATION_H };
    const flat_table o = r->options;
    return (volume_options){
        flat_byte(o, PADDING),
        flat_byte(o, ACTIVATION),
        {flat_int(o, STRIDE_D, 0), flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0)},
        {flat_int(o, DILATION_D, 1), flat_int(o, DILATION_H, 1), flat_int(o, DILATION_W, 1)}};
}

void convert_conv_3d(reader *r, const converter *c) {
    const volume_options o = read_volume_options(r);
    const value x = TRANSPOSE(r, operand(r, 0), 0, 4, 1, 2, 3);
    const value w = TRANSPOSE(r, operand(r, 1), 4, 3, 0, 1, 2);
    const value y = apply(r, c->op, NNC_INPUTS(x, w, optional_operand(r, 2)),
                          NNC_ATTRS(padding_attr(o.padding), NNC_INT_ARRAY("strides", 3, o.strides),
                                    NNC_INT_ARRAY("dilations", 3, o.dilations)));
    set_result(r, 0, TRANSPOSE(r, clamp(r, y, o.activation), 0, 2, 3, 4, 1), AS_IN_FILE);
}

/* ONNX gives one cell for a window that overhangs its input by less than a stride; LiteRT none. */
static value without_overhang(reader *r, value x, value pooled, const int64_t kernel[2]) {
    const value room =
        APPLY(r, "Sub", spatial_shape(r, x), INT_LIST(r, kernel[0] - 1, kernel[1] - 1));
    const value ends = APPLY(r, "Max", room, int_scalar(r, 0));
    return APPLY(r, "Slice", pooled, INT_LIST(r, 0, 0), ends, INT_LIST(r, 2, 3));
}

void convert_pool(reader *r, const converter *c) {
    enum { PADDING, STRIDE_W, STRIDE_H, WIDTH, HEIGHT, ACTIVATION };
    const flat_table o = r->options;
    const int64_t kernel[] = {flat_int(o, HEIGHT, 0), flat_int(o, WIDTH, 0)};
    const bool euclidean = c->variant == POOL_EUCLIDEAN, plain = computes_integers(r);
    value x = operand_in(r, 0, CHANNELS_FIRST);
    x = plain ? cast(r, x, NNC_FLOAT32) : x;
    value y =
        apply(r, c->op, NNC_INPUTS(euclidean ? APPLY(r, "Mul", x, x) : x),
              NNC_ATTRS(padding_attr(flat_byte(o, PADDING)),
                        NNC_INTS("strides", flat_int(o, STRIDE_H, 0), flat_int(o, STRIDE_W, 0)),
                        NNC_INT_ARRAY("kernel_shape", 2, kernel)));
    y = flat_byte(o, PADDING) == PADDING_SAME ? y : without_overhang(r, x, y, kernel);
    y = euclidean ? APPLY(r, "Sqrt", y) : y;
    y = plain ? cast(r, round_half_away(r, y), tensor_type(result_table(r, 0))) : y;
    set_result(r, 0, clamp(r, y, flat_byte(o, ACTIVATION)), CHANNELS_FIRST);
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
    const bool dynamic = is_dynamic_range(r, 0, weights);
    const bool per_channel = tensor_spec(r, operand_table(r, weights)).quantization.count > 1;
    const value w = weights_operand(r, weights, 0, dynamic || per_channel);
    return apply(r, "MatMul", NNC_INPUTS(x, w, bias), dynamic ? 2 : 1, attrs);
}

void convert_fully_connected(reader *r, const converter *c) {
    enum { ACTIVATION, SHUFFLED, KEEP_RANK, ASYMMETRIC };
    (void)c;
    if (flat_byte(r->options, SHUFFLED)) {
        refuse(r, "with shuffled weights");
        return;
    }
    value x = operand(r, 0);
    const value bias = bias_operand(r, 2, 0, 1);
    const bool keep = flat_byte(r->options, KEEP_RANK);
    const bool vector = keep && operand_shape(r, 0).rank == 1;
    if (!keep || vector)
        x = APPLY(r, "Reshape", x,
                  JOIN(r, 0, INT_LIST(r, -1), slice(r, APPLY(r, "Shape", operand(r, 1)), 0, 1, 2)));
    x = activate(r, dense(r, x, 1, bias, flat_byte(r->options, ASYMMETRIC)),
                 flat_byte(r->options, ACTIVATION));
    set_result(r, 0, vector ? APPLY(r, "Reshape", x, INT_LIST(r, -1)) : x, AS_IN_FILE);
}

static value transposed_operand(reader *r, uint32_t position) {
    const int64_t rank = operand_shape(r, position).rank;
    return swap_axes(r, operand(r, position), rank, rank - 2, rank - 1);
}

void convert_batch_matmul(reader *r, const converter *c) {
    enum { ADJOINT_A, ADJOINT_B, ASYMMETRIC };
    const bool adjoint_b = flat_byte(r->options, ADJOINT_B), dynamic = is_dynamic_range(r, 0, 1);
    /* A result of int32 holds the sums of the stored values' products. */
    const bool sums = tensor_type(operand_table(r, 0)) == NNC_INT8 &&
                      tensor_type(result_table(r, 0)) == NNC_INT32;
    r->reading = sums ? STORED_VALUES : REAL_VALUES;
    const value a = flat_byte(r->options, ADJOINT_A) ? transposed_operand(r, 0) : operand(r, 0);
    value y = NULL;
    if (sums) {
        const value b = adjoint_b ? transposed_operand(r, 1) : operand(r, 1);
        y = APPLY(r, "MatMulInteger", a, b);
    } else {
        const nnc_attr attrs[] = {NNC_INTS("transB", adjoint_b),
                                  dynamic_range_attr(flat_byte(r->options, ASYMMETRIC))};
        const value b = weights_operand(r, 1, AXIS_AS_STATED, dynamic);
        y = apply(r, c->op, NNC_INPUTS(a, b), dynamic ? 2 : 1, attrs);
    }
    set_result(r, 0, y, AS_IN_FILE);
}
