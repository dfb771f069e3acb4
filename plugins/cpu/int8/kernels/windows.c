/* Pooling and resizing of channels-last bytes. */
#include "cpu/int8/kernels/blocks.h"

/* ---- Pooling ---- */

INLINE bytes sum_box(const box_job *j, int64_t offset, int64_t count, const narrowing *how) {
    const int8_t flip = j->is_unsigned ? INT8_MIN : 0;
    sums total = same_sums(j->start);
    for (int64_t r = 0; r < j->row_count; r++) {
        const uint8_t *in = j->rows[r] + offset;
        for (int64_t left = j->pixels; left > 0; left -= 2, in += 2 * j->pixel_stride) {
            const words a = widen(load_bytes(in, count) ^ flip, false);
            if (left == 1) {
                total = add_weighted(total, a, a, 1, 0);
                break;
            }
            const words b = widen(load_bytes(in + j->pixel_stride, count) ^ flip, false);
            total = add_weighted(total, a, b, 1, 1);
        }
    }
    return round_block(total, j->factor, how);
}

INLINE bytes max_box(const box_job *j, int64_t offset, int64_t count) {
    const int8_t flip = j->is_unsigned ? INT8_MIN : 0;
    bytes largest = (bytes){0} + INT8_MIN;
    for (int64_t r = 0; r < j->row_count; r++)
        for (int64_t p = 0; p < j->pixels; p++)
            largest = larger_bytes(
                largest, load_bytes(j->rows[r] + offset + p * j->pixel_stride, count) ^ flip);
    return largest ^ flip;
}

/* The same for boxes of a constant size, with each row's address in a register. */
INLINE void max_squares(const box_job *j, const int side) {
    const int8_t flip = j->is_unsigned ? INT8_MIN : 0;
    const uint8_t *rows[3];
    UNROLLED_FOR (int r = 0; r < side; r++)
        rows[r] = j->rows[r];
    for (int64_t next = 0; next < j->channels; next += BLOCK) {
        const int64_t c = block_start(next, j->channels, BLOCK);
        for (int64_t box = 0; box < j->boxes; box++) {
            bytes largest = (bytes){0} + INT8_MIN;
            UNROLLED_FOR (int i = 0; i < side * side; i++) {
                const int64_t offset = box * j->box_stride + i / side * j->pixel_stride + c;
                largest = larger_bytes(largest, load_bytes(rows[i % side] + offset, BLOCK) ^ flip);
            }
            store_bytes(j->out + box * j->out_stride + c, largest ^ flip, BLOCK);
        }
    }
}

INLINE void pool_boxes(const box_job *j, const bool adds, int64_t count) {
    const narrowing how = narrowing_for(j->range);
    for (int64_t box = 0; box < j->boxes; box++) {
        for (int64_t next = 0; next < j->channels; next += BLOCK) {
            const int64_t c = block_start(next, j->channels, BLOCK),
                          offset = box * j->box_stride + c;
            store_bytes(j->out + box * j->out_stride + c,
                        adds ? sum_box(j, offset, count, &how) : max_box(j, offset, count), count);
        }
    }
}

INLINE void pool(const box_job *job, const bool adds) {
    const box_job j = *job;
    if (j.channels >= BLOCK)
        pool_boxes(&j, adds, BLOCK);
    else if (is_half_block(j.channels))
        pool_boxes(&j, adds, BLOCK / 2);
    else
        pool_boxes(&j, adds, j.channels);
}

static void sum_boxes(const box_job *job) {
    pool(job, true);
}

static void max_boxes(const box_job *job) {
    const box_job j = *job;
    const int64_t side = j.channels >= BLOCK && j.row_count == j.pixels ? j.pixels : 0;
    if (side == 2)
        max_squares(&j, 2);
    else if (side == 3)
        max_squares(&j, 3);
    else
        pool(job, false);
}

/* ---- Linear resizing ---- */

INLINE void blend_pixels(const blend_job *j, int64_t count) {
    const narrowing how = narrowing_for(j->range);
    const int8_t flip = j->is_unsigned ? INT8_MIN : 0;
    const sums start = same_sums(-(j->zero_point + flip) * RESIZE_UNIT);
    for (int64_t pixel = 0; pixel < j->pixels; pixel++) {
        const linear_taps taps = j->columns[pixel];
        for (int64_t next = 0; next < j->channels; next += BLOCK) {
            const int64_t c = block_start(next, j->channels, BLOCK);
            sums total = {0};
            UNROLLED_FOR (int tap = 0; tap < 2; tap++) {
                const int64_t offset = taps.indices[tap] * j->in_stride + c;
                const sums column =
                    add_weighted(start, widen(load_bytes(j->rows[0] + offset, count) ^ flip, false),
                                 widen(load_bytes(j->rows[1] + offset, count) ^ flip, false),
                                 j->row_weights[0], j->row_weights[1]);
                UNROLLED_FOR (int i = 0; i < PARTS; i++)
                    total.part[i] += column.part[i] * taps.weights[tap];
            }
            store_bytes(j->out + pixel * j->out_stride + c, round_block(total, j->factor, &how),
                        count);
        }
    }
}

static void blend(const blend_job *job) {
    const blend_job j = *job;
    if (j.channels >= BLOCK)
        blend_pixels(&j, BLOCK);
    else if (is_half_block(j.channels))
        blend_pixels(&j, BLOCK / 2);
    else
        blend_pixels(&j, j.channels);
}

void ISA(fill_int8_windows)(int8_kernels *kernels) {
    kernels->sum_boxes = sum_boxes;
    kernels->max_boxes = max_boxes;
    kernels->blend = blend;
}
