/* Intersection over union, of one box with many. */
#include "cpu/kernels/simd.h"

INLINE vec shared_side(const float *box, const float *others, int64_t stride, int64_t lanes) {
    const vec low = vec_max(vec_splat(box[0]), vec_load_upto(others, lanes));
    const vec high = vec_min(vec_splat(box[2]), vec_load_upto(others + 2 * stride, lanes));
    return vec_max(vec_splat(0), vec_sub(high, low));
}

static bool overlaps(const float *box, const float *others, int64_t stride, int64_t count,
                     float limit) {
    const vec zero = vec_splat(0);
    for (int64_t i = 0; i < count; i += LANES) {
        /* Kept, so that it is rounded before it is subtracted. */
        const vec shared =
            vec_keep(vec_mul(shared_side(box, others + i, stride, count - i),
                             shared_side(box + 1, others + stride + i, stride, count - i)));
        const vec areas =
            vec_add(vec_splat(box[4]), vec_load_upto(others + 4 * stride + i, count - i));
        const vec ratio = vec_div(shared, vec_sub(areas, shared));
        if (vec_any_less(vec_splat(limit), vec_if_less(zero, shared, ratio, zero)))
            return true;
    }
    return false;
}

void ISA(fill_boxes)(cpu_kernels *kernels) {
    kernels->overlaps = overlaps;
}
