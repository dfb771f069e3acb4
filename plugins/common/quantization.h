/* The rounding rule, and all else that decides a quantized result: see docs/quantization.md.
 *
 * A node sums integers, exactly. The sum becomes a float32 and is multiplied once, by a factor
 * from this file; the product is rounded to nearest even, moved by the zero point and clamped. No
 * float sum follows a product, so no compiler or processor can fuse anything. */
#ifndef COMMON_QUANTIZATION_H
#define COMMON_QUANTIZATION_H

#include "common/resize.h"

#include <math.h>

/* What a quantized tensor can store. */
typedef struct stored_range {
    int32_t zero_point, low, high;
} stored_range;

static inline bool holds_bytes(const nnc_tensor *x) {
    return x->type == NNC_INT8 || x->type == NNC_UINT8;
}

static inline float scale_of(const nnc_tensor *x, int64_t channel) {
    return x->quantization.scales[x->quantization.count > 1 ? channel : 0];
}

static inline int32_t zero_point_of(const nnc_tensor *x, int64_t channel) {
    return x->quantization.zero_points[x->quantization.count > 1 ? channel : 0];
}

static inline int32_t byte_value(nnc_type type, uint8_t byte) {
    return type == NNC_INT8 ? (int8_t)byte : byte;
}

/* One of the fields of 2, 4 or 8 bits that share bytes, the first in the low bits. */
static inline int packed_field(const uint8_t *bytes, int64_t index, int64_t bits) {
    return bytes[index * bits >> 3] >> (index * bits & 7) & ((1 << bits) - 1);
}

stored_range range_of(const nnc_tensor *x, int64_t channel);
/* Narrows a range of the node's output to the bounds of a quantized Clip. */
stored_range clipped_range(const nnc_node *clip, stored_range range);

/* NaN gives the lowest value. */
static inline int32_t round_steps(float steps, stored_range range) {
    const double moved = (double)nearbyintf(steps) + range.zero_point;
    return moved > range.low ? (int32_t)(moved < range.high ? moved : range.high) : range.low;
}

static inline int32_t quantize_value(float x, float scale, stored_range range) {
    return round_steps(x / scale, range);
}

static inline int32_t requantize_sum(int32_t sum, float factor, stored_range range) {
    return round_steps((float)sum * factor, range);
}

/* The factor for sums in steps of `step`. It is capped, so that no product overflows. */
static inline float sum_factor(double step, float output_scale) {
    const double factor = step / output_scale;
    return factor < 0x1p24 ? (float)factor : 0x1p24F;
}

/* For the sum of products of both inputs, less their zero points, in one output channel. */
static inline float product_factor(const nnc_node *node, int64_t channel) {
    return sum_factor((double)scale_of(node->inputs[0], 0) * scale_of(node->inputs[1], channel),
                      scale_of(node->outputs[0], 0));
}

/* For the sum of the first input's values, less its zero point, over `count`. */
static inline float mean_factor(const nnc_node *node, double count) {
    return sum_factor(scale_of(node->inputs[0], 0) / count, scale_of(node->outputs[0], 0));
}

/* Add and Sub sum their inputs, less the zero points, with weights of 16 bits. */
typedef struct addition {
    int32_t weights[2];
    float factor;
} addition;

addition addition_of(const nnc_node *node);

/* Linear Resize weighs two taps along each axis, by integers that add up to RESIZE_UNIT. */
enum { RESIZE_UNIT = 2048 };

typedef struct linear_taps {
    int64_t indices[2];
    int32_t weights[2];
} linear_taps;

linear_taps linear_taps_of(const resize_axis *axis, int64_t cell);

/* Softmax weighs a value by the entry for its distance below the largest. */
enum { SOFTMAX_WEIGHTS = UINT8_MAX + 1 };
void softmax_weights(float scale, int32_t weights[SOFTMAX_WEIGHTS]);

static inline float softmax_factor(int64_t total, float output_scale) {
    return sum_factor(1 / (double)total, output_scale);
}

/* The uint8 encoding for values from `min` to `max`, which are either side of zero. */
typedef struct dynamic_encoding {
    float scale;
    stored_range range;
} dynamic_encoding;

dynamic_encoding dynamic_encoding_for(float min, float max, bool symmetric);

#endif
