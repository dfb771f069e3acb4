/* NumPy's .npy files, in either byte order and either axis order. These calls allocate nothing,
 * do not trust the bytes, and may come from any thread. */
#ifndef NNCORE_NPY_H
#define NNCORE_NPY_H

#include <nncore/graph.h>

NNC_BEGIN_DECLS

/* Checks a file's bytes, and tells what they hold. */
NNC_API nnc_status nnc_npy_describe(const void *bytes, size_t size, nnc_type *type,
                                    nnc_shape *shape);

/* Writes the elements densely, last axis fastest, to `data`, which has room for the file's shape.
 * `type` is the file's own, or float32 for a file of float64. */
NNC_API nnc_status nnc_npy_decode(const void *bytes, size_t size, nnc_type type, void *data);

/* An nnc_accessor that fills a tensor from the file whose path is its user pointer. The shapes
 * must agree, but for axes of length 1. On failure it returns zero, and nnc_last_error() says why.
 */
NNC_API int32_t nnc_npy_accessor(void *path, const nnc_tensor *tensor, void *data);

NNC_END_DECLS
#endif
