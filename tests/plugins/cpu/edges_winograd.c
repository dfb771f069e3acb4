/* With Winograd's method too, an output depends only on its own window and group. Inputs and
 * weights are positive, so that nothing cancels and each output can be judged by its own size. */
#include "tensors.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* One pixel of the first image, in one channel or in all. */
static void set_pixel(test_random *random, const nnc_shape *shape, float *values, float value) {
    const int64_t plane = shape->dims[2] * shape->dims[3];
    const int64_t pixel = random_int(random, 0, plane - 1);
    const int64_t only = random_int(random, -shape->dims[1], shape->dims[1] - 1);
    for (int64_t channel = 0; channel < shape->dims[1]; channel++)
        if (only < 0 || channel == only)
            values[channel * plane + pixel] = value;
}

static void make_positive(test_random *random, const nnc_shape *shape, float *values) {
    (void)random;
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] = 1 + values[i] / 2;
}

static void add_outlier(test_random *random, const nnc_shape *shape, float *values) {
    static const float odd[] = {NAN, INFINITY, -INFINITY, 1e3F, 1e4F, 65535, 1e9F, 1e30F};
    set_pixel(random, shape, values, odd[random_int(random, 0, NNC_COUNT(odd) - 1)]);
}

static void with_one_outlier(test_random *random, const nnc_shape *shape, float *values) {
    make_positive(random, shape, values);
    add_outlier(random, shape, values);
}

static void with_outliers(test_random *random, const nnc_shape *shape, float *values) {
    make_positive(random, shape, values);
    for (int64_t left = random_int(random, 1, 3); left > 0; left--)
        add_outlier(random, shape, values);
}

/* The upper left is of another scale than the rest. The largest overflows only in a transform. */
static void with_regions(test_random *random, const nnc_shape *shape, float *values) {
    static const float scales[] = {0, 1e-12F, 1e-4F, 1e4F, FLT_MAX / 4};
    make_positive(random, shape, values);
    const float scale = scales[random_int(random, 0, NNC_COUNT(scales) - 1)];
    const int64_t height = random_int(random, 1, shape->dims[2]);
    const int64_t width = random_int(random, 1, shape->dims[3]);
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        if (i % shape->dims[3] < width && i / shape->dims[3] % shape->dims[2] < height)
            values[i] *= scale;
}

/* The first channel is in other units, which its weights make up for. It must not hide the rest. */
#define UNITS 1e5F

static void with_other_units(test_random *random, const nnc_shape *shape, float *values) {
    make_positive(random, shape, values);
    set_pixel(random, shape, values, 65535);
    for (int64_t i = 0; i < shape->dims[2] * shape->dims[3]; i++)
        values[i] *= UNITS;
}

typedef enum oddity { PLAIN, SOME_ZERO, NOT_FINITE, OTHER_UNITS } oddity;

static image layer(trial *t, image x, int64_t outputs, int64_t groups, oddity odd) {
    static const int64_t kernels[][2] = {{3, 3}, {3, 3}, {3, 3}, {5, 5}, {1, 3},
                                         {3, 1}, {1, 5}, {5, 1}, {1, 7}, {7, 1}};
    const int64_t *kernel = kernels[pick(t, 0, NNC_COUNT(kernels) - 1)];
    const int64_t taps = kernel[0] * kernel[1], depth = x.channels / groups * taps;
    float *weights = calloc((size_t)(outputs * depth), sizeof *weights);
    REQUIRE(weights);
    for (int64_t i = 0; i < outputs * depth; i++) {
        weights[i] = random_float(&t->random, 0.3F, 1) / (float)depth;
        weights[i] *= odd == SOME_ZERO && i % depth >= taps && pick(t, 0, 2) == 0 ? 0
                      : odd == OTHER_UNITS && i % depth < taps                    ? 1 / UNITS
                                                                                  : 1;
    }
    if (odd == NOT_FINITE)
        weights[pick(t, 0, outputs * depth - 1)] = pick(t, 0, 1) ? NAN : INFINITY;
    const nnc_tensor *filter = trial_constant(
        t, NNC_FLOAT32, NNC_SHAPE(outputs, x.channels / groups, kernel[0], kernel[1]), weights);
    free(weights);
    const nnc_tensor *bias =
        pick(t, 0, 1) ? NULL : APPLY(t, "Abs", trial_weights(t, NNC_SHAPE(outputs), 1));
    const int64_t above = kernel[0] / 2, left = kernel[1] / 2;
    x.tensor = nnc_graph_apply(
        t->graph, "Conv", NNC_INPUTS(x.tensor, filter, bias),
        NNC_ATTRS(NNC_INTS("pads", above, left, above, left), NNC_INTS("group", groups)));
    x.channels = outputs;
    return x;
}

static image uneven_image(trial *t, int64_t channels, int64_t tallest) {
    t->elementwise = true;
    t->adjust = pick(t, 0, 2) ? with_outliers : with_regions;
    const int64_t height = pick(t, 1, tallest);
    return image_input(t, 1, channels, height, pick(t, 1, channels > 50 ? 9 : 34));
}

static const nnc_tensor *one_layer(trial *t) {
    const image x = uneven_image(t, pick(t, 0, 7) ? pick(t, 1, 24) : pick(t, 60, 140), 13);
    const oddity odd =
        PICK_FROM(t, oddity, PLAIN, PLAIN, SOME_ZERO, SOME_ZERO, NOT_FINITE, OTHER_UNITS);
    t->adjust = odd == OTHER_UNITS ? with_other_units
                : odd == SOME_ZERO ? with_one_outlier
                                   : t->adjust;
    const image y = layer(t, x, pick(t, 1, 70), 1, odd);
    return APPLY(t, PICK_FROM(t, const char *, "Identity", "Relu", "LeakyRelu"), y.tensor);
}

static const nnc_tensor *grouped_layer(trial *t) {
    const int64_t groups = 4 * pick(t, 1, 3);
    const image x = uneven_image(t, groups * pick(t, 2, 6), 9);
    return layer(t, x, groups * PICK_FROM(t, int64_t, 4, 8, 16, 48), groups, PLAIN).tensor;
}

static const nnc_tensor *residual_block(trial *t) {
    const image x = uneven_image(t, pick(t, 8, 20), 60);
    t->adjust = with_outliers;
    const image first = layer(t, x, 16, 1, PLAIN);
    const image second = layer(t, layer(t, first, 24, 1, PLAIN), 16, 1, PLAIN);
    return APPLY(t, "Sqrt", APPLY(t, "Add", second.tensor, first.tensor));
}

TEST(winograd_keeps_each_output_to_its_window) {
    const char *hint = "op.Conv.convolution=winograd";
    run_rounds(&(rounds){160, one_layer, 2e-4, hint, "winograd_live"});
    run_rounds(&(rounds){24, grouped_layer, 2e-4, hint, "winograd"});
    run_rounds(&(rounds){24, residual_block, 2e-4, hint, "winograd+winograd"});
}
