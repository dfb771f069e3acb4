/* Shortening a dense tensor where it lies. */
#ifndef CORE_EXEC_CUT_H
#define CORE_EXEC_CUT_H

#include <nncore/util.h>

/* Keeps the first `length` entries along `axis`, closes the gaps, and updates the shape. */
static inline void cut_along_axis(char *bytes, nnc_type type, nnc_shape *shape, int64_t axis,
                                  int64_t length) {
    const size_t entry = (size_t)nnc_shape_span(shape, axis + 1, shape->rank) * nnc_type_size(type);
    const size_t stride = (size_t)shape->dims[axis] * entry;
    const size_t kept = (size_t)length * entry;
    const size_t rows = kept ? (size_t)nnc_shape_span(shape, 0, axis) : 0;
    for (size_t row = 1; row < rows; row++)
        memmove(bytes + row * kept, bytes + row * stride, kept);
    shape->dims[axis] = length;
}

#endif
