/* The ranges, weights and encodings that every backend must work out alike. */
#include "common/quantization.h"

#include <float.h>

stored_range range_of(const nnc_tensor *x, int64_t channel) {
    const int32_t zero_point = zero_point_of(x, channel);
    switch (x->type) {
    case NNC_UINT8:
        return (stored_range){zero_point, 0, UINT8_MAX};
    case NNC_INT8:
        return (stored_range){zero_point, INT8_MIN, INT8_MAX};
    case NNC_UINT16:
        return (stored_range){zero_point, 0, UINT16_MAX};
    case NNC_INT16:
        return (stored_range){zero_point, INT16_MIN, INT16_MAX};
    default:
        return (stored_range){zero_point, INT32_MIN, INT32_MAX};
    }
}

stored_range clipped_range(const nnc_node *clip, stored_range range) {
    const float scale = scale_of(clip->outputs[0], 0);
    const stored_range whole = range_of(clip->outputs[0], 0);
    const stored_range bounds = {0, quantize_value(nnc_attr_float(clip, "min", 0), scale, whole),
                                 quantize_value(nnc_attr_float(clip, "max", 0), scale, whole)};
    return (stored_range){range.zero_point, round_steps((float)range.low, bounds),
                          round_steps((float)range.high, bounds)};
}

addition addition_of(const nnc_node *node) {
    const double a = scale_of(node->inputs[0], 0), b = scale_of(node->inputs[1], 0);
    const double step = fmax(a, b) / INT16_MAX;
    const int32_t sign = nnc_node_is(node, "Sub") ? -1 : 1;
    return (addition){{(int32_t)lrint(a / step), sign * (int32_t)lrint(b / step)},
                      sum_factor(step, scale_of(node->outputs[0], 0))};
}

linear_taps linear_taps_of(const resize_axis *axis, int64_t cell) {
    linear_taps taps = {0};
    float weights[2] = {1, 0};
    resize_taps(axis, cell, taps.indices, weights);
    if (axis->tap_count == 1)
        taps.indices[1] = taps.indices[0];
    taps.weights[1] = round_steps(weights[1] * RESIZE_UNIT, (stored_range){0, 0, RESIZE_UNIT});
    taps.weights[0] = RESIZE_UNIT - taps.weights[1];
    return taps;
}

void softmax_weights(float scale, int32_t weights[SOFTMAX_WEIGHTS]) {
    for (int distance = 0; distance < SOFTMAX_WEIGHTS; distance++)
        weights[distance] = (int32_t)lrint(exp(-(double)scale * distance) * 0x1p23);
}

dynamic_encoding dynamic_encoding_for(float min, float max, bool symmetric) {
    const float width = symmetric ? fmaxf(-min, max) / INT8_MAX : (max - min) / UINT8_MAX;
    const float scale = width >= FLT_MIN ? width : 1;
    const stored_range whole = {0, 0, UINT8_MAX};
    return (dynamic_encoding){scale,
                              {symmetric ? 128 : quantize_value(-min, scale, whole), 0, UINT8_MAX}};
}
