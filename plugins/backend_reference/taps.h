/* Interpolation: a weighted sum over a few cells of each axis. */
#ifndef REFERENCE_TAPS_H
#define REFERENCE_TAPS_H

#include "elements.h"

typedef struct taps {
    int64_t count;
    int64_t stride; /* of the axis */
    const int64_t *indices;
    const float *weights; /* a tap whose weight is zero is not read */
} taps;

static inline double interpolate(view x, int64_t offset, const taps *axes, int64_t rank) {
    if (rank == 0)
        return get_real(x, offset);
    double sum = 0;
    for (int64_t i = 0; i < axes->count; i++)
        if (axes->weights[i] != 0)
            sum += axes->weights[i] *
                   interpolate(x, offset + axes->indices[i] * axes->stride, axes + 1, rank - 1);
    return sum;
}

/* Linear interpolation at a point of the spatial axes of one plane, with zeros around it. */
double sample_linear(view x, int64_t plane, const double *point);

#endif
