/* The axes of a reduction. */
#include "rulekit/reduction.h"

nnc_status read_reduction(emitter *e, reduction *r) {
    const nnc_tensor *x = input(e, 0);
    const bool listed = find_attr(e, "axes") || input(e, 1);
    nnc_shape axes;
    *r = (reduction){.kept = x->shape};
    NNC_TRY(read_axes(e, "axes", 1, x->shape.rank, &axes));
    const bool none_listed = !listed || axes.rank == 0;
    uint32_t chosen = none_listed && !int_attr(e, "noop_with_empty_axes") ? UINT32_MAX : 0;
    for (int64_t i = 0; listed && i < axes.rank; i++)
        chosen |= 1U << axes.dims[i];
    for (int64_t axis = 0; axis < x->shape.rank; axis++) {
        if (chosen >> axis & 1) {
            add_dim(e, &r->axes, axis);
            r->kept.dims[axis] = 1;
        }
        if (!(chosen >> axis & 1) || int_attr(e, "keepdims"))
            add_dim(e, &r->shape, r->kept.dims[axis]);
    }
    return NNC_OK;
}
