/* Where Resize reads. It is separable: along each axis, an output cell is a weighted sum of a few
 * input cells, its taps. */
#ifndef COMMON_RESIZE_H
#define COMMON_RESIZE_H

#include <nncore/util.h>

typedef enum resize_mode { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC } resize_mode;

typedef struct resize_axis {
    resize_mode mode;
    int64_t input_size;
    int64_t output_size;
    int64_t tap_count; /* 1 for nearest and where nothing changes, else 2 or 4; more to antialias */
    bool unchanged;    /* each cell is the input's own */
    bool crops;        /* some cells may lie outside the input */

    /* The rest is for resize_taps(). */
    int transform;
    int rounding;
    float scale;
    float roi_start;
    float roi_end;
    float cubic_a;
    float stretch; /* of the filter; above 1 only to antialias */
    bool exclude_outside;
} resize_axis;

/* One axis of a canonical Resize node. */
resize_axis resize_axis_of(const nnc_node *node, int64_t axis);

/* Writes the tap_count taps of one output cell. Indices ascend, and always lie inside the input.
 * Returns false if the cell takes the node's `extrapolation_value` instead. */
bool resize_taps(const resize_axis *axis, int64_t cell, int64_t *indices, float *weights);

/* The cubic convolution filter with coefficient `a`, at a distance from its centre. */
double cubic_filter(double distance, double a);

#endif
