/* Builds tensors of seeded shapes and layouts. */
#include "tensors.h"

nnc_shape random_shape(trial *t, int64_t rank, int64_t most) {
    nnc_shape shape = {rank};
    do
        for (int64_t axis = 0; axis < rank; axis++)
            shape.dims[axis] = PICK_FROM(t, int64_t, 1, 1, 2, 3, 5, 8, 16, 21, 48, 67, 300);
    while (nnc_shape_count(&shape) > most);
    return shape;
}

nnc_shape random_part_of(trial *t, nnc_shape shape) {
    const int64_t dropped = pick(t, 0, 1) ? 0 : pick(t, 0, shape.rank);
    nnc_shape part = {shape.rank - dropped};
    for (int64_t axis = 0; axis < part.rank; axis++)
        part.dims[axis] = pick(t, 0, 2) ? shape.dims[axis + dropped] : 1;
    return part;
}

const nnc_tensor *scalar(trial *t, float value) {
    return trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &value);
}

const nnc_tensor *integers(trial *t, int64_t count, const int64_t *values) {
    return trial_constant(t, NNC_INT64, NNC_SHAPE(count), values);
}

const nnc_tensor *reshaped(trial *t, const nnc_tensor *x, nnc_shape shape) {
    return APPLY(t, "Reshape", x, integers(t, shape.rank, shape.dims));
}

const nnc_tensor *transposed(trial *t, const nnc_tensor *x, nnc_shape perm) {
    return nnc_graph_apply(t->graph, "Transpose", NNC_INPUTS(x),
                           NNC_ATTRS(NNC_INT_ARRAY("perm", perm.rank, perm.dims)));
}

const nnc_tensor *cast(trial *t, const nnc_tensor *x, nnc_type type) {
    return nnc_graph_apply(t->graph, "Cast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", type)));
}

static nnc_shape random_order(trial *t, int64_t rank) {
    nnc_shape perm = {rank};
    for (int64_t i = 0; i < rank; i++) {
        const int64_t other = pick(t, 0, i);
        perm.dims[i] = perm.dims[other];
        perm.dims[other] = i;
    }
    return perm;
}

const nnc_tensor *strided_input(trial *t, nnc_shape shape) {
    const int64_t way = shape.rank > 0 ? pick(t, 0, 4) : 0;
    const int64_t *dims = shape.dims;
    nnc_shape stored = shape;
    if (way == 1) {
        const nnc_shape perm = random_order(t, shape.rank);
        for (int64_t axis = 0; axis < shape.rank; axis++)
            stored.dims[perm.dims[axis]] = dims[axis];
        return transposed(t, trial_input(t, stored), perm);
    }
    if (way == 2) {
        const int64_t axis = pick(t, 0, shape.rank - 1);
        const int64_t step = PICK_FROM(t, int64_t, 2, 2, -1);
        stored.dims[axis] = step > 0 ? 2 * dims[axis] - 1 : dims[axis];
        const nnc_tensor *x = trial_input(t, stored);
        return APPLY(t, "Slice", x, integers(t, 1, &(int64_t){step > 0 ? 0 : -1}),
                     integers(t, 1, &(int64_t){step * INT32_MAX}), integers(t, 1, &axis),
                     integers(t, 1, &step));
    }
    if (way > 2 && shape.rank == 4)
        return convolve(t, image_input(t, dims[0], 2, dims[2], dims[3]), dims[1], same_window(1, 1))
            .tensor;
    return trial_input(t, shape);
}

const nnc_tensor *delivered(trial *t, const nnc_tensor *x, int64_t rank) {
    return rank > 1 && pick(t, 0, 2) == 0 ? transposed(t, x, random_order(t, rank)) : x;
}
