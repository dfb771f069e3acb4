/* Layers with seeded weights, on images whose size the test keeps track of. */
#ifndef TESTS_CPU_LAYERS_H
#define TESTS_CPU_LAYERS_H

#include "rounds.h"

typedef struct image {
    const nnc_tensor *tensor;
    int64_t batch, channels, height, width;
} image;

/* Zeros mean one, and no padding. Pads are top, left, bottom, right. */
typedef struct window {
    int64_t kernel[2], strides[2], dilations[2], pads[4];
    int64_t groups;
} window;

image image_input(trial *t, int64_t batch, int64_t channels, int64_t height, int64_t width);
/* A square window with the padding that keeps the size at stride one. */
window same_window(int64_t kernel, int64_t stride);
/* Any window that fits the image, with up to `most_taps` a side. */
window random_window(trial *t, const image *x, int64_t most_taps);
image convolve(trial *t, image x, int64_t outputs, window w);
image pool(trial *t, image x, const char *op, window w);
/* One of the activations that layers fuse, or none. */
image activate(trial *t, image x);
image combine(trial *t, const char *op, image a, const nnc_tensor *b);

#endif
