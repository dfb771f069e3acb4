/* Dense and broadcast strides, and loop nests over them. */
#include "common/strides.h"

void dense_strides(const nnc_shape *shape, int64_t *strides) {
    int64_t stride = 1;
    for (int64_t axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape->dims[axis];
    }
}

void broadcast_strides(const nnc_shape *operand, const int64_t *operand_strides,
                       const nnc_shape *result, int64_t *strides) {
    for (int64_t axis = 0; axis < result->rank; axis++) {
        const int64_t own = axis - (result->rank - operand->rank);
        strides[axis] = own < 0 || operand->dims[own] == 1 ? 0 : operand_strides[own];
    }
}

static bool walks_as_one(const loop_nest *nest, int64_t outer, int64_t inner) {
    for (int operand = 0; operand < nest->operand_count; operand++)
        if (nest->strides[operand][outer] !=
            nest->strides[operand][inner] * nest->shape.dims[inner])
            return false;
    return true;
}

void loop_nest_simplify(loop_nest *nest) {
    int64_t *dims = nest->shape.dims;
    int64_t kept = 0;
    for (int64_t axis = 0; axis < nest->shape.rank; axis++) {
        if (dims[axis] == 1)
            continue;
        if (kept > 0 && walks_as_one(nest, kept - 1, axis))
            dims[kept - 1] *= dims[axis];
        else
            dims[kept++] = dims[axis];
        for (int operand = 0; operand < nest->operand_count; operand++)
            nest->strides[operand][kept - 1] = nest->strides[operand][axis];
    }
    if (kept == 0) {
        dims[kept++] = 1;
        for (int operand = 0; operand < nest->operand_count; operand++)
            nest->strides[operand][0] = 1;
    }
    nest->shape.rank = kept;
}

void loop_nest_offsets(const loop_nest *nest, int64_t axes, int64_t index, int64_t *offsets) {
    for (int operand = 0; operand < nest->operand_count; operand++)
        offsets[operand] = 0;
    for (int64_t axis = axes - 1; axis >= 0 && index > 0; axis--) {
        const int64_t position = index % nest->shape.dims[axis];
        index /= nest->shape.dims[axis];
        for (int operand = 0; operand < nest->operand_count; operand++)
            offsets[operand] += position * nest->strides[operand][axis];
    }
}
