/* What the operators on matrices share. */
#ifndef CPU_OPS_MATRIX_H
#define CPU_OPS_MATRIX_H

#include "cpu/ops/conv.h"

/* ---- Rows as pixels: matmul.c ---- */

/* Layers that work on each row by itself, such as a transformer's on each token, see the rows as
 * the pixels of an image, and so can join chains. A tensor that came from an image keeps its
 * height; any other is one pixel wide. An input that is left out gives a view without storage. */
view input_pixels(compiler *c, const nnc_tensor *tensor);
view output_pixels(compiler *c, const nnc_tensor *tensor);
/* A new image, which `rows` then shows in the given shape. */
view new_pixels(compiler *c, const nnc_shape *shape, view *rows);

/* Multiplies each pixel by a matrix in a constant, [outputs][inputs] if `transposed`. */
conv_layer dense_layer(view out, view in, const nnc_tensor *weights, bool transposed);

/* ---- Matrices that are computed: batched_matmul.c ---- */

/* Its strides count elements. */
typedef struct matrix {
    const char *data; /* floats, at any alignment */
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} matrix;

/* The last two axes of an operand, at the `index`-th position of the others. */
matrix matrix_at(const step *s, const frame *f, int operand, int64_t index);
/* Writes the panels that a GEMM takes as its b. */
void pack_matrix(const cpu_kernels *kernels, matrix b, float *panels);

static inline int64_t packed_floats(const cpu_kernels *kernels, int64_t rows, int64_t columns) {
    return rows * round_up(columns, kernels->lanes);
}

static inline float *matrix_row(const matrix *m, int64_t row) {
    return (float *)m->data + row * m->row_stride;
}

/* The job for c = a b, on some rows. Those of a and c are contiguous. */
gemm_job gemm_job_for(const matrix *a, const float *panels, const matrix *c, row_range rows);
/* A view of matrices, with its other axes broadcast to those of `result`. */
view broadcast_matrices(view v, const nnc_shape *result);
/* A MatMul's second operand, as [K, N] whatever its `transB`. */
view second_operand(compiler *c, const nnc_node *matmul, const nnc_tensor *tensor);
/* Where a batch of products goes: so that a Transpose that follows leaves a dense view. */
view output_matrices(compiler *c, const nnc_tensor *tensor);

#endif
