/* Weights with a scale for each block. */
#ifndef OPS_ONNX_BLOCKS_H
#define OPS_ONNX_BLOCKS_H

#include "rulekit/rule.h"

/* The inputs and attributes of DequantizeBlocks. The zero points may be integers, or NULL. */
typedef struct block_weights {
    const nnc_tensor *codes, *scales, *zero_points;
    int64_t axis, block_size;
    int64_t zero_point; /* of every block, without `zero_points` */
    bool byte_inputs;
} block_weights;

const nnc_tensor *dequantize_blocks(emitter *e, const block_weights *w);

#endif
