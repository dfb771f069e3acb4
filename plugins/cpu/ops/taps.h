/* The taps along one axis of a resizing, as a packed weight: all indices, then their weights. */
#ifndef CPU_OPS_TAPS_H
#define CPU_OPS_TAPS_H

#include "common/resize.h"
#include "cpu/compile/compiler.h"

view add_taps(compiler *c, const resize_axis *axis);

static inline tap_table table_at(const resize_axis *axis, const void *packed) {
    const int64_t *indices = packed;
    return (tap_table){axis->tap_count, indices,
                       (const float *)(indices + axis->output_size * axis->tap_count)};
}

#endif
