/* What rules ask of the encodings of 8-bit tensors. */
#include "cpu/int8/layers.h"

const char *unless_bytes(const nnc_node *node) {
    return holds_bytes(node->inputs[0]) ? NULL : "its tensors are neither float32 nor of 8 bits";
}

bool has_one_scale(const nnc_tensor *x) {
    return holds_bytes(x) && x->quantization.count == 1;
}

const char *unless_quantized(const nnc_node *node) {
    return has_one_scale(node->inputs[0])
               ? NULL
               : "its tensors are neither float32 nor quantized to 8 bits with one scale";
}

const nnc_tensor *absorb_clips_after(compiler *c, const nnc_tensor *tensor, stored_range stored,
                                     byte_range *range) {
    while (nnc_node_is(sole_reader(c, tensor), "Clip")) {
        const nnc_node *clip = sole_reader(c, tensor);
        stored = clipped_range(clip, stored);
        tensor = absorb(c, clip);
    }
    *range = byte_range_of(tensor->type, stored);
    return tensor;
}

const nnc_tensor *absorb_clips(compiler *c, const nnc_tensor *tensor, byte_range *range) {
    return has_one_scale(tensor) ? absorb_clips_after(c, tensor, range_of(tensor, 0), range)
                                 : tensor;
}

void describe_input(map_encoding *e, int index, const nnc_tensor *x) {
    e->flips[index] = flip_to_int8(x->type);
    e->zero_points[index] = zero_point_of(x, 0) - e->flips[index];
}
