/* Rules on single numbers that kernels follow, and that the host follows to check them. This file
 * is both C and OpenCL C, and comes after params.h and math.h. */
#ifndef OPENCL_KERNELS_RULES_H
#define OPENCL_KERNELS_RULES_H

// NOLINTBEGIN(performance-type-promotion-in-math-fn): OpenCL C has no fabsf and the like
#define RULE static inline __attribute__((always_inline))

/* The index that stands in for one outside a padded input; negative where the constant does. */
RULE int source_index(int mode, int index, int size) {
    if (index >= 0 && index < size)
        return index;
    if (mode == PAD_CONSTANT)
        return -1;
    if (mode == PAD_EDGE || size == 1)
        return index < 0 ? 0 : size - 1;
    const int period = mode == PAD_WRAP ? size : 2 * size - 2;
    const int phase = (index % period + period) % period;
    return phase < size ? phase : period - phase;
}

/* From a query's product with a key. `bias` is zero if there is none. */
RULE float attention_score(float product, float bias, int hidden, float scale, float softcap,
                           float fill, int fill_mode) {
    const float score = softcap > 0 ? softcap * tanh(scale * product / softcap) : scale * product;
    if (!hidden || fill_mode == FILL_ADD)
        return score + bias + (hidden ? fill : 0.0F);
    return fill_mode == FILL_REPLACE ? fill : fill + bias;
}

/* From -1 to 1 into cells. `padding` is PAD_CONSTANT, PAD_EDGE or PAD_REFLECT. */
RULE float grid_coordinate(float point, int cells, int padding, int corners, int nearest) {
    const float size = (float)cells;
    const float low = corners ? 0.0F : -0.5F, span = corners ? size - 1 : size;
    float at = point * (span / 2) + (size - 1) / 2;
    if (padding == PAD_REFLECT && span > 0)
        at = low + span - fabs(fmod(fabs(at - low), 2 * span) - span);
    at = padding == PAD_CONSTANT ? at : fmin(fmax(at, 0.0F), size - 1);
    return nearest ? rint(at) : at;
}

/* Of one of the two cells around a point, in linear sampling. */
RULE float cell_weight(float cell, float at, int size) {
    return cell >= 0 && cell < (float)size ? 1 - fabs(cell - at) : 0.0F;
}

RULE float bin_size(float start, float end, int bins, int at_least_one) {
    return (at_least_one ? fmax(end - start, 1.0F) : end - start) / (float)bins;
}

/* A bin far larger than the image is not sampled in full. */
RULE int samples_in_bin(float bin, int ratio, int size) {
    return ratio > 0 ? ratio : (int)fmin(fmax(ceil(bin), 0.0F), 64 * (float)size);
}

/* A point up to one cell outside the image reads its edge, and one further out nothing. */
RULE float bin_coordinate(float at, int cells) {
    const float size = (float)cells;
    return at >= -1 && at <= size ? fmin(fmax(at, 0.0F), size - 1) : -2.0F;
}
// NOLINTEND(performance-type-promotion-in-math-fn)

#endif
