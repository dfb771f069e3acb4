/* The core shows a matrix that DequantizeBlocks makes as a float constant. A backend can go past
 * that to the model's codes, so that the floats never exist. */
#ifndef COMMON_BLOCKS_H
#define COMMON_BLOCKS_H

#include <nncore/util.h>

typedef struct block_matrix {
    const nnc_tensor *codes; /* bytes, as the model stores them */
    const nnc_tensor *scales, *zero_points;
    int64_t columns, depth, block_depth, bits;
    int64_t run, pitch; /* of each `pitch` stored codes, the first `run` are the matrix's */
    int64_t sign;       /* the bit that makes a signed code unsigned, or zero */
    int64_t zero_point; /* of the unsigned codes, besides `zero_points` */
    bool byte_inputs;   /* the model lets a product round its other factor to bytes */
} block_matrix;

/* False unless the constant is such a matrix, with its blocks along this axis. */
bool find_block_matrix(const nnc_tensor *matrix, int64_t axis, block_matrix *found);

#endif
