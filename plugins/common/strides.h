/* Strided views of tensors, and the broadcasting rule. Strides count elements. */
#ifndef COMMON_STRIDES_H
#define COMMON_STRIDES_H

#include <nncore/util.h>

enum { MAX_OPERANDS = 4 };

/* The strides of a dense tensor, last axis fastest. */
void dense_strides(const nnc_shape *shape, int64_t *strides);

/* The strides at which an operand is read while `result` is walked: zero where it broadcasts. */
void broadcast_strides(const nnc_shape *operand, const int64_t *operand_strides,
                       const nnc_shape *result, int64_t *strides);

/* A loop nest that walks several operands together. */
typedef struct loop_nest {
    nnc_shape shape;
    int operand_count;
    int64_t strides[MAX_OPERANDS][NNC_MAX_RANK];
} loop_nest;

/* Drops axes of size one, and merges neighbours that every operand walks as one. At least one
 * axis remains. */
void loop_nest_simplify(loop_nest *nest);

/* Each operand's offset at the `index`-th position of the first `axes` axes. */
void loop_nest_offsets(const loop_nest *nest, int64_t axes, int64_t index, int64_t *offsets);

#endif
