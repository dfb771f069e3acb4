/* Works out Resize's taps, for each of its modes and coordinate transformations. */
#include "common/resize.h"

#include <math.h>

enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, TF_CROP };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };

static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                        NULL};
static const char *const transforms[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};

static int choice(const nnc_node *node, const char *name, const char *const *choices) {
    const char *value = nnc_attr_string(node, name, "");
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], value) == 0)
            return i;
    return 0;
}

resize_axis resize_axis_of(const nnc_node *node, int64_t axis) {
    const nnc_shape *input = &node->inputs[0]->shape;
    const float *roi = nnc_attr_floats(node, "roi");
    resize_axis r = {
        .mode = (resize_mode)choice(node, "mode", modes),
        .input_size = input->dims[axis],
        .output_size = node->outputs[0]->shape.dims[axis],
        .transform = choice(node, "coordinate_transformation_mode", transforms),
        .rounding = choice(node, "nearest_mode", roundings),
        .scale = nnc_attr_floats(node, "scales")[axis],
        .roi_start = roi[axis],
        .roi_end = roi[input->rank + axis],
        .cubic_a = nnc_attr_float(node, "cubic_coeff_a", 0),
        .stretch = 1,
        .exclude_outside = nnc_attr_int(node, "exclude_outside", 0) != 0,
    };
    r.crops = r.transform == TF_CROP && (r.roi_start != 0 || r.roi_end != 1);
    r.unchanged = r.scale == 1 && r.input_size == r.output_size && !r.crops;
    if (nnc_attr_int(node, "antialias", 0) && r.scale < 1 && r.output_size > 0)
        r.stretch = 1 / r.scale;
    const float radius = r.stretch * (r.mode == RESIZE_CUBIC ? 2.0F : 1.0F);
    r.tap_count = r.unchanged || r.mode == RESIZE_NEAREST ? 1 : 2 * (int64_t)ceilf(radius);
    return r;
}

/* In single precision, as other runtimes have it, so that `nearest` breaks ties as they do. */
static float source_coordinate(const resize_axis *r, float cell) {
    const float input = (float)r->input_size;
    const float output = (float)r->output_size;
    const float centred = (cell + 0.5F) / r->scale - 0.5F;
    switch (r->transform) {
    case SYMMETRIC:
        return input / 2 * (1 - output / (r->scale * input)) + centred;
    case PYTORCH:
        return output > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return output > 1 ? cell * (input - 1) / (output - 1) : 0;
    case ASYMMETRIC:
        return cell / r->scale;
    case TF_NEAREST:
        return (cell + 0.5F) / r->scale;
    case TF_CROP:
        if (output <= 1)
            return 0.5F * (r->roi_start + r->roi_end) * (input - 1);
        return r->roi_start * (input - 1) +
               cell * (r->roi_end - r->roi_start) * (input - 1) / (output - 1);
    default:
        return centred;
    }
}

static double nearest(double x, int rounding) {
    if (rounding == PREFER_FLOOR)
        return ceil(x - 0.5);
    if (rounding == PREFER_CEIL)
        return floor(x + 0.5);
    return rounding == FLOOR ? floor(x) : ceil(x);
}

static int64_t clamp_index(const resize_axis *r, double index) {
    return (int64_t)fmax(0, fmin(index, (double)(r->input_size - 1)));
}

double cubic_filter(double distance, double a) {
    const double x = fabs(distance);
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

bool resize_taps(const resize_axis *r, int64_t cell, int64_t *indices, float *weights) {
    const double x = r->unchanged ? (double)cell : source_coordinate(r, (float)cell);
    const double last = (double)(r->input_size - 1);
    const bool inside = !r->crops || (x >= 0 && x <= last);
    if (r->tap_count == 1) {
        indices[0] = clamp_index(r, nearest(x, r->rounding));
        weights[0] = 1;
        return inside;
    }
    const double first = floor(x) + 1 - (double)r->tap_count / 2;
    double total = 0;
    for (int64_t tap = 0; tap < r->tap_count; tap++) {
        const double at = first + (double)tap;
        const double distance = fabs(at - x) / r->stretch;
        double weight =
            r->mode == RESIZE_CUBIC ? cubic_filter(distance, r->cubic_a) : fmax(0, 1 - distance);
        if (r->exclude_outside && (at < 0 || at > last))
            weight = 0;
        indices[tap] = clamp_index(r, at);
        weights[tap] = (float)weight;
        total += weight;
    }
    for (int64_t tap = 0; total != 0 && tap < r->tap_count; tap++)
        weights[tap] = (float)(weights[tap] / total);
    return inside;
}
