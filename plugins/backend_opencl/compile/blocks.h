/* Matrices in blocks, which stay on the device as the model stores them. */
#ifndef OPENCL_COMPILE_BLOCKS_H
#define OPENCL_COMPILE_BLOCKS_H

#include "common/blocks.h"
#include "compile/compiler.h"

/* False unless the constant is such a matrix of [columns, depth] that the kernels can read. */
bool find_blocks(const nnc_tensor *matrix, block_matrix *found);
/* Writes the weights of the columns that `picks` names, or with NULL of all, to `y`. */
void emit_block_columns(compiler *c, const block_matrix *m, const view *picks, index_list check,
                        const view *y);
/* Computes the MatMul at hand, which has few rows. */
void emit_block_gemv(compiler *c, const block_matrix *m);

#endif
