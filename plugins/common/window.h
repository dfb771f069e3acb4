/* The geometry of convolutions and pools. */
#ifndef COMMON_WINDOW_H
#define COMMON_WINDOW_H

#include <nncore/util.h>

/* One spatial axis. Tap `k` of output cell `o` is input cell o * stride - pad_begin + k * dilation.
 * ConvTranspose swaps the roles of input and output in that rule. */
typedef struct window_axis {
    int64_t input;
    int64_t output;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad_begin;
    int64_t pad_end;
} window_axis;

/* Spatial axis `axis`, counted from zero, of a canonical node. */
window_axis window_axis_of(const nnc_node *node, int64_t axis);

/* From `first` up to `end`, which is never below it. */
typedef struct tap_range {
    int64_t first;
    int64_t end;
} tap_range;

/* The taps of an output cell that lie in the input. */
tap_range window_taps(const window_axis *axis, int64_t cell);

/* How many lie in the input or its padding: what `count_include_pad` divides by. */
int64_t window_padded_count(const window_axis *axis, int64_t cell);

#endif
