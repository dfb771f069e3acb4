/* Copies a product's input into the form that its instructions want. */
#include "cpu/int8/kernels/product.h"

enum { ELEMENT = WIDENS ? 2 : 1 };

INLINE void stage_one(uint8_t *to, uint8_t byte) {
    const int16_t wide = (int16_t)byte_value(NNC_INT8, byte);
    memcpy(to, &wide, ELEMENT);
}

INLINE void stage_run(uint8_t *to, const uint8_t *from, int64_t count, uint8_t flip) {
    if (count < STAGE_BLOCK && !MASKS_BYTES) {
        for (int64_t i = 0; i < count; i++)
            stage_one(to + i * ELEMENT, from[i] ^ flip);
        return;
    }
    const int64_t last = greater(count - STAGE_BLOCK, 0);
    for (int64_t i = 0; i < last; i += STAGE_BLOCK)
        stage_block(to + i * ELEMENT, from + i, flip, STAGE_BLOCK);
    stage_block(to + last * ELEMENT, from + last, flip, count - last);
}

/* Sixteen pixels of a planar image with three channels. */
INLINE void interleave_three(uint8_t *to, const uint8_t *from, int64_t plane_stride) {
    sixteen_bytes r, g, b;
    memcpy(&r, from, sizeof r);
    memcpy(&g, from + plane_stride, sizeof g);
    memcpy(&b, from + 2 * plane_stride, sizeof b);
#define SHUFFLE __builtin_shufflevector
    const sixteen_bytes pixels[] = {
        SHUFFLE(SHUFFLE(r, g, 0, 16, -1, 1, 17, -1, 2, 18, -1, 3, 19, -1, 4, 20, -1, 5), b, 0, 1,
                16, 3, 4, 17, 6, 7, 18, 9, 10, 19, 12, 13, 20, 15),
        SHUFFLE(SHUFFLE(r, g, 21, -1, 6, 22, -1, 7, 23, -1, 8, 24, -1, 9, 25, -1, 10, 26), b, 0, 21,
                2, 3, 22, 5, 6, 23, 8, 9, 24, 11, 12, 25, 14, 15),
        SHUFFLE(SHUFFLE(r, g, -1, 11, 27, -1, 12, 28, -1, 13, 29, -1, 14, 30, -1, 15, 31, -1), b,
                26, 1, 2, 27, 4, 5, 28, 7, 8, 29, 10, 11, 30, 13, 14, 31)};
#undef SHUFFLE
    memcpy(to, pixels, sizeof pixels);
}

static void stage_three_planes(const stage_job *j) {
    enum { STEP = sizeof(sixteen_bytes), MOST_PIXELS = 256 };
    uint8_t pixels[3 * MOST_PIXELS];
    for (int64_t next = 0; next < j->pixels; next += MOST_PIXELS) {
        const int64_t first = block_start(next, j->pixels, STEP);
        const int64_t count = lesser(j->pixels - first, MOST_PIXELS);
        for (int64_t i = 0; i < count; i += STEP) {
            const int64_t at = block_start(i, count, STEP);
            interleave_three(pixels + 3 * at, j->from + first + at, j->channel_stride);
        }
        stage_run(j->to + 3 * first * ELEMENT, pixels, 3 * count, j->flip);
    }
}

static void stage(const stage_job *job) {
    const stage_job j = *job;
    if (j.channel_stride == 1 && j.pixel_stride == j.channels) {
        stage_run(j.to, j.from, j.pixels * j.channels, j.flip);
    } else if (j.channel_stride == 1) {
        for (int64_t p = 0; p < j.pixels; p++)
            stage_run(j.to + p * j.channels * ELEMENT, j.from + p * j.pixel_stride, j.channels,
                      j.flip);
    } else if (j.channels == 3 && j.pixel_stride == 1 &&
               j.pixels >= (int64_t)sizeof(sixteen_bytes)) {
        stage_three_planes(&j);
    } else {
        for (int64_t c = 0; c < j.channels; c++)
            for (int64_t p = 0; p < j.pixels; p++)
                stage_one(j.to + (p * j.channels + c) * ELEMENT,
                          j.from[p * j.pixel_stride + c * j.channel_stride] ^ j.flip);
    }
}

void ISA(fill_product)(product_kernels *kernels) {
    *kernels = (product_kernels){
        ISA_NAME, LANES, TILE_VECTORS * LANES, .step_depth = STEP_DEPTH, WIDENS, UNSIGNED_INPUT,
        RATE,     stage};
    ISA(fill_multiply)(kernels);
    ISA(fill_lowbit)(&kernels->lowbit);
}
