/* Packs the taps of a resizing. */
#include "cpu/ops/taps.h"

static nnc_status pack_taps(const packing *p, const char *const *data, void *destination) {
    const resize_axis *axis = p->params;
    const tap_table table = table_at(axis, destination);
    (void)data;
    for (int64_t cell = 0; cell < axis->output_size; cell++)
        resize_taps(axis, cell, (int64_t *)table.indices + cell * table.taps,
                    (float *)table.weights + cell * table.taps);
    return NNC_OK;
}

view add_taps(compiler *c, const resize_axis *axis) {
    const int64_t tap_bytes = sizeof(int64_t) + sizeof(float);
    return add_weights(c, &(packing){"taps", pack_taps, PARAMS(*axis),
                                     .bytes = axis->output_size * axis->tap_count * tap_bytes});
}
