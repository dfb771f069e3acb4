/* What the operators that work on heads share. */
#ifndef OPS_ONNX_ATTENTION_H
#define OPS_ONNX_ATTENTION_H

#include "rulekit/attention.h"

/* From [batch, length, heads * width]. One with four axes has its heads already. */
const nnc_tensor *split_heads(emitter *e, const nnc_tensor *x, int64_t heads);
const nnc_tensor *join_heads(emitter *e, const nnc_tensor *x);

/* What the scores go through, numbered as by ONNX's qk_matmul_output_mode. */
enum { PRODUCT, CAPPED, BIASED, PROBABILITIES, STAGE_COUNT };

/* Attention as MatMul and Softmax, with the whole matrix of scores. */
const nnc_tensor *spell_attention(emitter *e, const attention *a,
                                  const nnc_tensor *stages[STAGE_COUNT]);

/* Compares how far each key lies after each query with `bound`. The first query is at `offset`. */
const nnc_tensor *compare_distance(emitter *e, const attention *a, const nnc_tensor *offset,
                                   const char *op, int64_t bound);

#endif
