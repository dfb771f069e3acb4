/* How the integers of a quantized tensor are read.
 *
 * LiteRT's kernels decide for themselves whether a scale counts. Those that move elements copy the
 * bytes, even into a tensor with another scale; a bias is in the steps of its layer's sums,
 * whatever it states; and most weights are symmetric. The core always computes on real values, so
 * this file relabels tensors until both mean the same. Files that converters write agree with
 * themselves, and then nothing is added. */
#include "reader.h"

#include <float.h>
#include <math.h>

bool is_quantized(const nnc_tensor_spec *spec) {
    return spec->quantization.count > 0 && nnc_type_size(spec->type) <= 2;
}

static bool same_encoding(const nnc_tensor_spec *a, const nnc_tensor_spec *b) {
    const nnc_quantization *p = &a->quantization, *q = &b->quantization;
    bool same = a->type == b->type && p->count == q->count && p->axis == q->axis;
    for (size_t i = 0; same && i < p->count; i++)
        same = p->scales[i] == q->scales[i] && p->zero_points[i] == q->zero_points[i];
    return same;
}

value encode(reader *r, value x, const nnc_tensor_spec *spec) {
    value encoded = x;
    if (spec->quantization.count)
        add_node(r,
                 (nnc_node_spec){.op = "Identity",
                                 .input_count = 1,
                                 .inputs = &x,
                                 .output_count = 1,
                                 .outputs = &spec},
                 &encoded);
    return encoded;
}

value quantize_as(reader *r, flat_table tensor, value x) {
    const nnc_tensor_spec spec = tensor_spec(r, tensor);
    if (is_quantized(&spec))
        return encode(r, x, &spec);
    return spec.type == NNC_INT32 && spec.quantization.count
               ? bit_cast(r, encode(r, x, &spec), spec.type)
               : x;
}

value stored_values(reader *r, flat_table tensor, value x) {
    const nnc_tensor_spec spec = tensor_spec(r, tensor);
    return is_quantized(&spec) ? bit_cast(r, x, spec.type) : x;
}

value relabel(reader *r, flat_table from, flat_table to, value x) {
    const nnc_tensor_spec old = tensor_spec(r, from), wanted = tensor_spec(r, to);
    if (old.type != wanted.type || same_encoding(&old, &wanted))
        return x;
    return quantize_as(r, to, stored_values(r, from, x));
}

/* Codes that share bytes are read from the file as they are, so that they can stay packed. */
static value codes_operand(reader *r, uint32_t position, const nnc_shape *shape) {
    const flat_table tensor = operand_table(r, position);
    const unsigned bits = packed_bits(tensor);
    if (!bits || flat_has(tensor, TENSOR_SPARSITY))
        return operand(r, position);
    nnc_tensor_spec spec = {.struct_size = sizeof spec,
                            .flags = NNC_TENSOR_BORROW,
                            .name = flat_string(tensor, TENSOR_NAME),
                            .type = NNC_UINT8};
    spec.data = buffer_bytes(r, (uint32_t)flat_int(tensor, TENSOR_BUFFER, 0), &spec.data_size);
    spec.shape = NNC_SHAPE((int64_t)spec.data_size);
    const value codes = apply(r, "UnpackBits", NNC_INPUTS(add_constant(r, spec)),
                              NNC_ATTRS(NNC_INTS("bits", bits), NNC_INTS("signed", 1)));
    return reshape(r, slice(r, codes, 0, 0, shape->dims[0] * shape->dims[1]),
                   INT_LIST(r, shape->dims[0], shape->dims[1]));
}

value block_operand(reader *r, uint32_t position) {
    const flat_table quantization = flat_child(operand_table(r, position), TENSOR_QUANTIZATION);
    const flat_table blocks = flat_child(quantization, QUANTIZATION_DETAILS);
    const nnc_shape shape = operand_shape(r, position);
    if (shape.rank != 2 || flat_int(blocks, BLOCKS_ZERO_POINTS, 0) > 0 ||
        flat_has(blocks, BLOCKS_SHAPE))
        reader_fail(
            r, NNC_ERROR_UNSUPPORTED,
            "block-wise quantization is only supported along a matrix's rows, without zero points");
    const value scales = reshape(r, tensor_value(r, flat_int(blocks, BLOCKS_SCALES, 0), AS_IN_FILE),
                                 INT_LIST(r, shape.dims[0], -1));
    return apply(r, "DequantizeBlocks", NNC_INPUTS(codes_operand(r, position, &shape), scales),
                 NNC_ATTRS(NNC_INTS("block_size", flat_int(blocks, BLOCKS_SIZE, 0))));
}

value weights_operand(reader *r, uint32_t position, int32_t channel_axis, bool symmetric) {
    const nnc_tensor_spec stated = tensor_spec(r, operand_table(r, position));
    const size_t count = stated.quantization.count;
    const value weights = operand(r, position);
    nnc_tensor_spec meant = stated;
    if (has_blocks(operand_table(r, position)))
        return block_operand(r, position);
    if (!is_quantized(&stated))
        return weights;
    if (count > 1 && channel_axis != AXIS_AS_STATED &&
        stated.shape.dims[channel_axis] == (int64_t)count)
        meant.quantization.axis = channel_axis;
    if (symmetric) {
        meant.type = stated.type == NNC_UINT8 ? NNC_INT8 : stated.type;
        meant.quantization.zero_points = reader_allocate(r, count, sizeof(int32_t));
    }
    if (!reader_ok(r) || same_encoding(&stated, &meant))
        return weights;
    return encode(r, bit_cast(r, weights, meant.type), &meant);
}

value bias_operand(reader *r, uint32_t position, uint32_t input, uint32_t weights) {
    if (!has_operand(r, position))
        return NULL;
    const nnc_quantization x = tensor_spec(r, operand_table(r, input)).quantization;
    const nnc_quantization w = tensor_spec(r, operand_table(r, weights)).quantization;
    nnc_tensor_spec spec = tensor_spec(r, operand_table(r, position));
    value bias = operand(r, position);
    if (spec.shape.rank != 1)
        bias = APPLY(r, "Reshape", bias, INT_LIST(r, -1));
    if (!x.count || !w.count || nnc_type_is_float(spec.type))
        return bias;
    float *scales = reader_allocate(r, w.count, sizeof *scales);
    for (size_t i = 0; scales && i < w.count; i++)
        scales[i] = fminf(fmaxf(x.scales[0] * w.scales[i], FLT_MIN), FLT_MAX);
    spec.quantization = (nnc_quantization){.count = w.count, .scales = scales};
    return encode(r, stored_values(r, operand_table(r, position), bias), &spec);
}
