/* Tensors of any rank, in the layouts that a partition's steps meet. */
#ifndef TESTS_CPU_TENSORS_H
#define TESTS_CPU_TENSORS_H

#include "layers.h"

#define APPLY(t, op, ...) nnc_graph_apply((t)->graph, op, NNC_INPUTS(__VA_ARGS__), NNC_NO_ATTRS)

/* Sizes on both sides of a vector's, and about `most` elements at the most. */
nnc_shape random_shape(trial *t, int64_t rank, int64_t most);
/* A shape that broadcasts to this one. */
nnc_shape random_part_of(trial *t, nnc_shape shape);
/* An input, perhaps seen through a Transpose or a strided Slice, or computed by a convolution. */
const nnc_tensor *strided_input(trial *t, nnc_shape shape);
const nnc_tensor *scalar(trial *t, float value);
const nnc_tensor *integers(trial *t, int64_t count, const int64_t *values);
const nnc_tensor *reshaped(trial *t, const nnc_tensor *x, nnc_shape shape);
const nnc_tensor *transposed(trial *t, const nnc_tensor *x, nnc_shape perm);
const nnc_tensor *cast(trial *t, const nnc_tensor *x, nnc_type type);
/* The tensor, perhaps after a Transpose, so that it is computed in another layout or copied. */
const nnc_tensor *delivered(trial *t, const nnc_tensor *x, int64_t rank);

#endif
