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

/* The input cell that a tap of an output cell reads, which may be in the padding. */
static inline int64_t tap_position(const window_axis *axis, int64_t cell, int64_t tap) {
    return cell * axis->stride - axis->pad_begin + tap * axis->dilation;
}

/* From `first` up to `end`, which is never below it. */
typedef struct tap_range {
    int64_t first;
    int64_t end;
} tap_range;

/* The taps of an output cell that lie in the input. */
tap_range window_taps(const window_axis *axis, int64_t cell);

/* What an average divides by along this axis: the taps in the input, and with `counts_padding`
 * those in its padding too. It is at least one, so that an average of nothing is zero. */
int64_t window_divisor(const window_axis *axis, int64_t cell, bool counts_padding);

#endif
