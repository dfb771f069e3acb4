/* Layouts, and the changes of view that move no element. */
#include "cpu/compile/view.h"

#include <stdlib.h>

layout layout_dense(int64_t rank) {
    layout result = {LAYOUT_DENSE};
    for (int64_t axis = 0; axis < rank; axis++)
        result.order[axis] = axis;
    return result;
}

layout layout_rows(int64_t rank) {
    layout result = layout_dense(rank);
    result.demand = LAYOUT_RUNS;
    return result;
}

layout layout_pixels(int64_t rank) {
    layout result = layout_rows(rank);
    for (int64_t i = 1; i < rank; i++)
        result.order[i] = i + 1 < rank ? i + 1 : AXIS_C;
    return result;
}

/* Axes that do not move through memory sort first. */
static int64_t slowness(const view *v, int64_t axis) {
    return v->shape.dims[axis] == 1 || v->strides[axis] == 0 ? INT64_MAX : llabs(v->strides[axis]);
}

layout layout_of(const view *v) {
    layout result = {LAYOUT_RUNS};
    for (int64_t axis = 0; axis < v->shape.rank; axis++) {
        int64_t at = axis;
        for (; at > 0 && slowness(v, result.order[at - 1]) < slowness(v, axis); at--)
            result.order[at] = result.order[at - 1];
        result.order[at] = axis;
    }
    return result;
}

bool view_conforms(const view *v, const layout *wanted) {
    int64_t stride = 1;
    for (int64_t i = v->shape.rank - 1; i >= 0 && wanted->demand != LAYOUT_ANY; i--) {
        const int64_t axis = wanted->order[i];
        if (v->shape.dims[axis] > 1 && v->strides[axis] != stride)
            return false;
        if (wanted->demand == LAYOUT_RUNS)
            break;
        stride *= v->shape.dims[axis];
    }
    return true;
}

bool view_equal(const view *a, const view *b) {
    if (a->storage != b->storage || a->offset != b->offset ||
        !nnc_shape_equal(&a->shape, &b->shape))
        return false;
    for (int64_t axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

view view_permute(const view *v, const int64_t *perm) {
    view result = *v;
    for (int64_t axis = 0; axis < v->shape.rank; axis++) {
        result.shape.dims[axis] = v->shape.dims[perm[axis]];
        result.strides[axis] = v->strides[perm[axis]];
    }
    return result;
}

view view_unpermute(const view *v, const int64_t *perm) {
    int64_t inverse[NNC_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < v->shape.rank; axis++)
        inverse[perm[axis]] = axis;
    return view_permute(v, inverse);
}

view view_slice(const view *v, int64_t axis, int64_t start, int64_t count, int64_t step) {
    view result = *v;
    result.offset += start * v->strides[axis];
    result.shape.dims[axis] = count;
    result.strides[axis] *= count > 1 ? step : 1;
    return result;
}

view view_broadcast(const view *v, const nnc_shape *shape) {
    view result = *v;
    result.shape = *shape;
    if (!nnc_shape_equal(&v->shape, shape))
        broadcast_strides(&v->shape, v->strides, shape, result.strides);
    return result;
}

bool view_reshape(const view *v, const nnc_shape *shape, view *result) {
    loop_nest runs = {v->shape, 1};
    memcpy(runs.strides[0], v->strides, sizeof v->strides);
    loop_nest_simplify(&runs);

    /* Each new axis must lie within one evenly strided run of the old ones. */
    view reshaped = *v;
    reshaped.shape = *shape;
    int64_t run = runs.shape.rank - 1;
    int64_t used = 1;
    for (int64_t axis = shape->rank - 1; axis >= 0; axis--) {
        if (used == runs.shape.dims[run] && run > 0) {
            run--;
            used = 1;
        }
        reshaped.strides[axis] = runs.strides[0][run] * used;
        used *= shape->dims[axis];
        if (runs.shape.dims[run] % used != 0)
            return false;
    }
    *result = reshaped;
    return true;
}

view view_as_image(const view *v) {
    view result = *v;
    if (v->shape.rank == 3) {
        result.shape = NNC_SHAPE(v->shape.dims[0], v->shape.dims[1], 1, v->shape.dims[2]);
        result.strides[AXIS_X] = v->strides[2];
        result.strides[AXIS_Y] = v->strides[2] * v->shape.dims[2];
    }
    return result;
}

bool view_follows_rows(const view *v) {
    const storage *s = v->storage;
    const int64_t *dims = v->shape.dims;
    if (v->shape.rank != 4 || s->height < 2 || dims[AXIS_N] != s->images ||
        dims[AXIS_Y] != s->height)
        return false;
    const int64_t row = s->row_bytes / greater((int64_t)nnc_type_size(v->type), 1);
    const int64_t last = v->offset + (dims[AXIS_C] - 1) * v->strides[AXIS_C] +
                         (dims[AXIS_X] - 1) * v->strides[AXIS_X];
    return v->strides[AXIS_Y] == row && (s->images == 1 || v->strides[AXIS_N] == row * s->height) &&
           v->strides[AXIS_C] >= 0 && v->strides[AXIS_X] >= 0 && last < row;
}
