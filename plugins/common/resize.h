/* Where Resize reads. It is separable: along each axis, an output cell is a weighted sum of a few
 * input cells, its taps. */
#ifndef COMMON_RESIZE_H
#define COMMON_RESIZE_H

#include <nncore/util.h>

typedef enum resize_mode { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC } resize_mode;

/* It has no padding, so that its bytes can be the key of a table of taps. */
typedef struct resize_axis {
    int64_t input_size;
    int64_t output_size;
    int64_t tap_count; /* 1 for nearest and where nothing changes, else 2 or 4; more to antialias */
    resize_mode mode;
    bool unchanged; /* each cell is the input's own */
    bool crops;     /* some cells may lie outside the input */

    /* The rest is for the functions below. */
    uint8_t transform;
    uint8_t rounding;
    int32_t exclude_outside;
    float scale;
    float roi_start;
    float roi_end;
    float cubic_a;
    float stretch; /* of the filter; above 1 only to antialias */
} resize_axis;

/* One axis of a canonical Resize node. */
resize_axis resize_axis_of(const nnc_node *node, int64_t axis);

/* As a linear Resize to a size with half-pixel centres and `exclude_outside`. */
resize_axis linear_resize_axis(int64_t input_size, int64_t output_size, bool antialias);

/* The input cells within reach of an output cell: at most tap_count, inside the input. Unless the
 * axis crops, neither end ever moves back from one output cell to the next. */
typedef struct resize_span {
    int64_t first, last;
} resize_span;

resize_span resize_span_of(const resize_axis *r, int64_t cell);

/* Writes the tap_count taps of one output cell, which lie in its span and read no cell in vain.
 * Returns false if the cell takes the node's `extrapolation_value` instead. */
bool resize_taps(const resize_axis *axis, int64_t cell, int64_t *indices, float *weights);

/* The cubic convolution filter with coefficient `a`, at a distance from its centre. */
double cubic_filter(double distance, double a);

#endif
