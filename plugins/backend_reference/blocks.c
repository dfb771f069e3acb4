/* Weights of a few bits, with a scale for each block. */
#include "kernel.h"

#include "common/quantization.h"

static nnc_status unpack_bits(const kernel_call *call) {
    const int64_t bits = nnc_attr_int(call->node, "bits", 4), count = count_of(output(call, 0));
    const int sign = int_attr(call, "signed") ? 1 << (bits - 1) : 0;
    int8_t *codes = call->outputs[0];
    for (int64_t i = 0; i < count && goes_on_at(call, i); i++)
        codes[i] = (int8_t)((packed_field(call->inputs[0], i, bits) ^ sign) - sign);
    return NNC_OK;
}

static nnc_status dequantize_blocks(const kernel_call *call) {
    const view codes = input(call, 0);
    const float *scales = call->inputs[1];
    const float *zero_points = input(call, 2).shape ? call->inputs[2] : NULL;
    const int64_t axis = int_attr(call, "axis"), block = nnc_attr_int(call->node, "block_size", 1);
    const float zero_point = (float)int_attr(call, "zero_point");
    float *y = call->outputs[0];
    for (int64_t i = 0, count = line_count(codes, axis); i < count && goes_on(call); i++) {
        const line along = line_along(codes, axis, i), blocks = line_along(input(call, 1), axis, i);
        for (int64_t k = 0; k < along.count; k++) {
            const int64_t at = along.start + k * along.stride;
            const int64_t own = blocks.start + k / block * blocks.stride;
            const float code = (float)byte_value(codes.type, ((const uint8_t *)codes.data)[at]);
            y[at] = (code - (zero_points ? zero_points[own] : zero_point)) * scales[own];
        }
    }
    return NNC_OK;
}

const kernel block_kernels[] = {
    {"DequantizeBlocks", dequantize_blocks}, {"UnpackBits", unpack_bits}, {NULL}};
