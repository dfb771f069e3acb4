/* Depthwise convolution, pooling and resizing of channels-last bytes. */
#include "cpu/int8/kernels/blocks.h"

/* ---- Depthwise convolution ---- */

typedef int64_t halves __attribute__((vector_size(BLOCK)));

/* A `split` block is two halves, `gap` bytes apart. */
INLINE words load_tap(const uint8_t *from, const bool split, int64_t gap, const bool is_unsigned) {
    int64_t first = 0, second = 0;
    if (!split)
        return widen(load_bytes(from, BLOCK), is_unsigned);
    memcpy(&first, from, sizeof first);
    memcpy(&second, from + gap, sizeof second);
    return widen((bytes)(halves){first, second}, is_unsigned);
}

typedef struct depthwise_case {
    int64_t tap_count;
    bool is_unsigned, large_factors, split;
} depthwise_case;

INLINE bytes convolve_block(const depthwise_case is, const uint8_t *const *taps, int64_t offset,
                            int64_t gap, const uint8_t *packed, const narrowing *how) {
    const depthwise_header *header = (const depthwise_header *)packed;
    const int16_t *weights = (const int16_t *)(header + 1);
    sums total;
    int64_t tap = 0;
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        total.part[i] = ((const ivec *)header->starts)[i];
    PARTLY_UNROLLED_FOR (; tap + 1 < is.tap_count; tap += 2)
        total = add_pair(total, load_tap(taps[tap] + offset, is.split, gap, is.is_unsigned),
                         load_tap(taps[tap + 1] + offset, is.split, gap, is.is_unsigned),
                         weights + tap * BLOCK);
    if (tap < is.tap_count)
        total = add_single(total, load_tap(taps[tap] + offset, is.split, gap, is.is_unsigned),
                           weights + tap * BLOCK);
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        total.part[i] =
            round_product(total.part[i], ((const fvec *)header->factors)[i], is.large_factors);
    return narrow_block(total, how);
}

INLINE void convolve_wide(const depthwise_job *j, const depthwise_case is,
                          const uint8_t *const *taps) {
    const narrowing how = narrowing_for(j->range);
    const int64_t block_bytes = depthwise_block_bytes(is.tap_count);
    const int64_t last = j->channels - BLOCK;
    uint8_t *out = j->out;
    for (int64_t pixel = 0, offset = 0; pixel < j->pixels;
         pixel++, offset += j->in_stride, out += j->out_stride) {
        const uint8_t *packed = j->weights;
        for (int64_t next = 0; next < j->channels; next += BLOCK, packed += block_bytes) {
            const int64_t c = next < last ? next : last;
            store_bytes(out + c, convolve_block(is, taps, offset + c, 0, packed, &how), BLOCK);
        }
    }
}

/* With half a block of channels, the halves are two pixels. */
INLINE void convolve_narrow(const depthwise_job *j, const depthwise_case is,
                            const uint8_t *const *taps) {
    const narrowing how = narrowing_for(j->range);
    const int64_t overlap = j->channels - HALF_BLOCK;
    for (int64_t pixel = 0; pixel < j->pixels; pixel += overlap ? 1 : 2) {
        const bool paired = !overlap && pixel + 1 < j->pixels;
        const halves results = (halves)convolve_block(
            is, taps, pixel * j->in_stride, paired ? j->in_stride : overlap, j->weights, &how);
        uint8_t *out = j->out + pixel * j->out_stride;
        memcpy(out, &(int64_t){results[0]}, HALF_BLOCK);
        memcpy(out + (paired ? j->out_stride : overlap), &(int64_t){results[1]}, HALF_BLOCK);
    }
}

INLINE void convolve(const depthwise_job *job, const bool is_unsigned) {
    enum { COMMON_TAPS = 9 };
    const depthwise_job j = *job;
    if (j.tap_count == COMMON_TAPS && !j.large_factors) {
        const uint8_t *taps[COMMON_TAPS];
        UNROLLED_FOR (int i = 0; i < COMMON_TAPS; i++)
            taps[i] = j.taps[i];
        if (j.channels >= BLOCK)
            convolve_wide(&j, (depthwise_case){COMMON_TAPS, is_unsigned, false, false}, taps);
        else
            convolve_narrow(&j, (depthwise_case){COMMON_TAPS, is_unsigned, false, true}, taps);
    } else if (j.channels >= BLOCK) {
        convolve_wide(&j, (depthwise_case){j.tap_count, is_unsigned, true, false}, j.taps);
    } else {
        convolve_narrow(&j, (depthwise_case){j.tap_count, is_unsigned, true, true}, j.taps);
    }
}

static void depthwise(const depthwise_job *job) {
    if (job->is_unsigned)
        convolve(job, true);
    else
        convolve(job, false);
}

/* ---- Pooling ---- */

/* Where the block that covers channel `next` starts. The last overlaps the one before, if it can.
 */
INLINE int64_t block_start(int64_t next, int64_t channels) {
    return next + BLOCK <= channels || next == 0 ? next : channels - BLOCK;
}

INLINE bytes sum_box(const box_job *j, int64_t offset, int64_t count, const narrowing *how) {
    const int8_t flip = j->is_unsigned ? INT8_MIN : 0;
    sums total = same_sums(j->start);
    for (int64_t r = 0; r < j->row_count; r++) {
        const uint8_t *in = j->rows[r] + offset;
        for (int64_t p = 0; p < j->pixels; p += 2) {
            const bool paired = p + 1 < j->pixels;
            const words a = widen(load_bytes(in + p * j->pixel_stride, count) ^ flip, false);
            const words b =
                widen(load_bytes(in + (p + paired) * j->pixel_stride, count) ^ flip, false);
            total = paired ? add_weighted(total, a, b, 1, 1) : add_weighted(total, a, b, 1, 0);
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

INLINE void pool_boxes(const box_job *j, const bool adds, int64_t count) {
    const narrowing how = narrowing_for(j->range);
    for (int64_t box = 0; box < j->boxes; box++) {
        for (int64_t next = 0; next < j->channels; next += BLOCK) {
            const int64_t c = block_start(next, j->channels), offset = box * j->box_stride + c;
            store_bytes(j->out + box * j->out_stride + c,
                        adds ? sum_box(j, offset, count, &how) : max_box(j, offset, count), count);
        }
    }
}

INLINE void pool(const box_job *job, const bool adds) {
    const box_job j = *job;
    if (j.channels >= BLOCK)
        pool_boxes(&j, adds, BLOCK);
    else if (j.channels == HALF_BLOCK)
        pool_boxes(&j, adds, HALF_BLOCK);
    else
        pool_boxes(&j, adds, j.channels);
}

static void sum_boxes(const box_job *job) {
    pool(job, true);
}

static void max_boxes(const box_job *job) {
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
            const int64_t c = block_start(next, j->channels);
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
    else if (j.channels == HALF_BLOCK)
        blend_pixels(&j, HALF_BLOCK);
    else
        blend_pixels(&j, j.channels);
}

void ISA(fill_int8_windows)(int8_kernels *kernels) {
    static const uint8_t places[BLOCK] = PLACES;
    memcpy(kernels->places, places, BLOCK);
    kernels->interleaves_taps = INTERLEAVES_TAPS;
    kernels->depthwise = depthwise;
    kernels->sum_boxes = sum_boxes;
    kernels->max_boxes = max_boxes;
    kernels->blend = blend;
}
