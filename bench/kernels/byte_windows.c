/* Cases for 8-bit depthwise convolution, pooling and resizing. */
#include "cases.h"

enum { MOST_TAPS = 25, ROW_BYTES = 1 << 14, BOX = 3, START = 700 };

/* sizes: pixels, channels, taps or zero, and whether the input is unsigned. */
static int32_t input(const workbench *w, const int64_t *sizes, int64_t at) {
    return byte_value(sizes[3] ? NNC_UINT8 : NNC_INT8, w->bytes[at]);
}

static int32_t weight(const workbench *w, int64_t channel, int64_t tap) {
    return w->key[channel * MOST_TAPS + tap] - w->key[ROW_BYTES + channel * MOST_TAPS + tap];
}

static void pack_depthwise(const workbench *w, const int64_t *sizes) {
    const int8_kernels *k = &w->kernels->int8;
    const int64_t channels = sizes[1], block_bytes = depthwise_block_bytes(sizes[2]);
    memset(w->scratch, 0, (size_t)(divide_up(channels, BLOCK) * block_bytes));
    for (int64_t i = 0; i < round_up(channels, BLOCK); i++) {
        const int64_t channel = depthwise_channel(channels, i / BLOCK, i % BLOCK);
        const int64_t place = k->places[i % BLOCK];
        depthwise_header *header =
            (depthwise_header *)((char *)w->scratch + i / BLOCK * block_bytes);
        header->starts[place] = (int32_t)channel * 50;
        header->factors[place] = w->positive[channel] * 0x1p-10F;
        for (int64_t tap = 0; tap < sizes[2]; tap++)
            ((int16_t *)(header + 1))[depthwise_weight_at(k, place, tap)] =
                (int16_t)weight(w, channel, tap);
    }
}

static double run_int8_depthwise(const workbench *w, const int64_t *sizes) {
    const uint8_t *taps[MOST_TAPS];
    for (int64_t tap = 0; tap < sizes[2]; tap++)
        taps[tap] = w->bytes + tap * sizes[1];
    w->kernels->int8.depthwise(&(depthwise_job){sizes[0], sizes[1], sizes[2], taps, sizes[1],
                                                sizes[3], false, (const uint8_t *)w->scratch,
                                                (uint8_t *)w->out, sizes[1], TEST_RANGE});
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double expect_int8_depthwise(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t channel = index % sizes[1];
    int64_t sum = channel * 50;
    for (int64_t tap = 0; tap < sizes[2]; tap++)
        sum += input(w, sizes, index + tap * sizes[1]) * weight(w, channel, tap);
    return index < sizes[0] * sizes[1] ? rounded_byte(sum, w->positive[channel] * 0x1p-10F) : NAN;
}

/* Boxes of 3x3 pixels, a pixel apart: their sums, then their largest. */
static double run_int8_pool(const workbench *w, const int64_t *sizes) {
    const uint8_t *rows[BOX] = {w->bytes, w->bytes + ROW_BYTES, w->bytes + 2 * ROW_BYTES};
    (sizes[2] ? w->kernels->int8.max_boxes : w->kernels->int8.sum_boxes)(
        &(box_job){sizes[0], sizes[1], sizes[1], BOX, BOX, sizes[1], rows, sizes[3], START, 0.11F,
                   (uint8_t *)w->out, sizes[1], TEST_RANGE});
    return (double)(sizes[0] * sizes[1] * BOX * BOX);
}

static double expect_int8_pool(const workbench *w, const int64_t *sizes, int64_t index) {
    int64_t sum = START, largest = INT8_MIN;
    for (int64_t i = 0; i < BOX * BOX; i++) {
        const int32_t x = input(w, sizes, index + i / BOX * ROW_BYTES + i % BOX * sizes[1]);
        sum += x - (sizes[3] ? SIGN_BIT : 0);
        largest = greater(largest, x);
    }
    if (index >= sizes[0] * sizes[1])
        return NAN;
    return sizes[2] ? (uint8_t)largest : rounded_byte(sum, 0.11F);
}

static linear_taps taps_of(int64_t cell) {
    const int32_t share = (int32_t)(cell * 389 % RESIZE_UNIT);
    return (linear_taps){{cell / 2, cell / 2 + 1}, {RESIZE_UNIT - share, share}};
}

static void list_columns(const workbench *w, const int64_t *sizes) {
    for (int64_t x = 0; x < sizes[0]; x++)
        ((linear_taps *)w->scratch)[x] = taps_of(x);
}

static double run_int8_blend(const workbench *w, const int64_t *sizes) {
    const linear_taps y = taps_of(1);
    w->kernels->int8.blend(&(blend_job){sizes[0],
                                        sizes[1],
                                        {w->bytes, w->bytes + ROW_BYTES},
                                        {y.weights[0], y.weights[1]},
                                        (const linear_taps *)w->scratch,
                                        sizes[1],
                                        sizes[3],
                                        100,
                                        0x1p-22F,
                                        (uint8_t *)w->out,
                                        sizes[1],
                                        TEST_RANGE});
    return (double)(sizes[0] * sizes[1]);
}

static double expect_int8_blend(const workbench *w, const int64_t *sizes, int64_t index) {
    const linear_taps y = taps_of(1), x = taps_of(index / sizes[1]);
    int64_t sum = 0;
    for (int i = 0; i < 4; i++) {
        const int64_t at = i / 2 * ROW_BYTES + x.indices[i % 2] * sizes[1] + index % sizes[1];
        sum += (input(w, sizes, at) - 100) * (int64_t)y.weights[i / 2] * x.weights[i % 2];
    }
    return index < sizes[0] * sizes[1] ? rounded_byte(sum, 0x1p-22F) : NAN;
}

#define BYTES(...) CASE(__VA_ARGS__, .gives_bytes = true)

const kernel_case byte_window_cases[] = {
    BYTES(int8_depthwise, "3x3, 56x144", int8.depthwise, {56, 144, 9, false}, 0, pack_depthwise),
    BYTES(int8_depthwise, "3x3, 57x8", int8.depthwise, {57, 8, 9, true}, 0, pack_depthwise),
    BYTES(int8_depthwise, "5x5, 14x123", int8.depthwise, {14, 123, 25, true}, 0, pack_depthwise),
    BYTES(int8_depthwise, "2x2, 28x11", int8.depthwise, {28, 11, 4, false}, 0, pack_depthwise),
    BYTES(int8_pool, "sum, 28x58", int8.sum_boxes, {28, 58, false, true}),
    BYTES(int8_pool, "sum, 28x5", int8.sum_boxes, {28, 5, false, false}),
    BYTES(int8_pool, "max, 28x58", int8.max_boxes, {28, 58, true, false}),
    BYTES(int8_pool, "max, 28x8", int8.max_boxes, {28, 8, true, true}),
    BYTES(int8_blend, "56x35", int8.blend, {56, 35, 0, true}, 0, list_columns),
    BYTES(int8_blend, "56x3", int8.blend, {56, 3, 0, false}, 0, list_columns),
    {0},
};
