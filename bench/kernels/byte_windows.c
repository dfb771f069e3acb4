/* Cases for 8-bit depthwise convolution, pooling and resizing. */
#include "cases.h"

enum { MOST_TAPS = 25, ROW_BYTES = 261 * 64, BOX = 3, START = 700 };

/* sizes: pixels, channels, whether it takes the largest, and whether the input is unsigned. */
static int32_t input(const workbench *w, const int64_t *sizes, int64_t at) {
    return byte_value(sizes[3] ? NNC_UINT8 : NNC_INT8, w->bytes[at]);
}

/* For depthwise layers, sizes: outputs, channels, the window's side, and the stride. The padding is
 * half the window, and a stride of zero stands for a dilation of two. */
enum { ZERO_POINT = 77 };

static int32_t weight(const workbench *w, int64_t channel, int64_t tap) {
    const uint8_t *key = w->key + channel * MOST_TAPS + tap;
    return w->kernels->int8.product.depthwise.weight_size > 1 ? key[0] - key[ROW_BYTES]
                                                              : byte_value(NNC_INT8, *key);
}

static void pack_depthwise(const workbench *w, const int64_t *sizes) {
    const depthwise_kernels *k = &w->kernels->int8.product.depthwise;
    const int64_t channels = sizes[1], side = sizes[2];
    const int64_t block_bytes = depthwise_block_bytes(k, side, side);
    memset(w->scratch, 0, (size_t)(divide_up(channels, k->block) * block_bytes));
    for (int64_t i = 0; i < round_up(channels, k->block); i++) {
        const int64_t lane = i % k->block;
        const int64_t channel = block_start(i - lane, channels, k->block) + lane;
        int32_t *starts = (int32_t *)((char *)w->scratch + i / k->block * block_bytes);
        starts[lane] = (int32_t)channel * 50;
        ((float *)starts)[k->block + lane] = w->positive[channel] * 0x1p-10F;
        for (int64_t tap = 0; tap < side * side; tap++)
            memcpy((char *)(starts + 2 * k->block) +
                       depthwise_weight_at(k, side, lane, tap / side, tap % side) * k->weight_size,
                   &(int32_t){weight(w, channel, tap)}, (size_t)k->weight_size);
    }
}

static depthwise_job depthwise_job_for(const workbench *w, const int64_t *sizes) {
    const int64_t stride = greater(sizes[3], 1), dilation = sizes[3] ? 1 : 2;
    return (depthwise_job){sizes[1],
                           sizes[0],
                           sizes[0] * stride,
                           round_up(sizes[2], w->kernels->int8.product.depthwise.group_rows),
                           sizes[2],
                           stride,
                           dilation,
                           sizes[2] / 2 * dilation,
                           .in_stride = sizes[1],
                           .is_unsigned = sizes[1] % 3,
                           .weights = (const uint8_t *)w->scratch,
                           .out = (uint8_t *)w->out,
                           .out_stride = sizes[1],
                           .range = TEST_RANGE};
}

static double run_int8_depthwise(const workbench *w, const int64_t *sizes) {
    depthwise_job job = depthwise_job_for(w, sizes);
    const uint8_t *rows[8];
    uint8_t padding[64];
    for (int64_t y = 0; y < job.row_count; y++)
        rows[y] = w->bytes + lesser(y, sizes[2] - 1) * ROW_BYTES;
    job.rows = rows;
    job.padding = memset(padding, ZERO_POINT, sizeof padding);
    w->kernels->int8.product.depthwise.run(&job);
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2] * sizes[2]);
}

static double expect_int8_depthwise(const workbench *w, const int64_t *sizes, int64_t index) {
    const depthwise_job job = depthwise_job_for(w, sizes);
    const int64_t channel = index % sizes[1], side = sizes[2];
    int64_t sum = channel * 50;
    for (int64_t tap = 0; tap < side * side; tap++) {
        const int64_t x = index / sizes[1] * job.stride - job.pad + tap % side * job.dilation;
        const uint8_t byte = x < 0 || x >= job.in_width
                                 ? ZERO_POINT
                                 : w->bytes[tap / side * ROW_BYTES + x * sizes[1] + channel];
        sum += (flipped_value(job.is_unsigned, byte) +
                w->kernels->int8.product.depthwise.offsets[job.is_unsigned]) *
               weight(w, channel, tap);
    }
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
#define DEPTHWISE(text, ...)                                                                       \
    BYTES(int8_depthwise, text, int8.product.depthwise.run, {__VA_ARGS__}, 0, pack_depthwise)

const kernel_case byte_window_cases[] = {
    DEPTHWISE("3x3, 56x144", 56, 144, 3, 1),
    DEPTHWISE("3x3, 57x8", 57, 8, 3, 1),
    DEPTHWISE("3x3 stride 2, 28x99", 28, 99, 3, 2),
    DEPTHWISE("3x3 dilated, 19x40", 19, 40, 3, 0),
    DEPTHWISE("5x5, 14x123", 14, 123, 5, 1),
    DEPTHWISE("5x5 stride 2, 7x96", 7, 96, 5, 2),
    DEPTHWISE("2x2 stride 3, 28x11", 28, 11, 2, 3),
    BYTES(int8_pool, "sum, 28x58", int8.sum_boxes, {28, 58, false, true}),
    BYTES(int8_pool, "sum, 28x5", int8.sum_boxes, {28, 5, false, false}),
    BYTES(int8_pool, "max, 28x58", int8.max_boxes, {28, 58, true, false}),
    BYTES(int8_pool, "max, 28x8", int8.max_boxes, {28, 8, true, true}),
    BYTES(int8_blend, "56x35", int8.blend, {56, 35, 0, true}, 0, list_columns),
    BYTES(int8_blend, "56x3", int8.blend, {56, 3, 0, false}, 0, list_columns),
    {0},
};
