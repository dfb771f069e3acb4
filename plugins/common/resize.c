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

static uint8_t choice(const nnc_node *node, const char *name, const char *const *choices) {
    const char *value = nnc_attr_string(node, name, "");
    for (uint8_t i = 0; choices[i]; i++)
        if (strcmp(choices[i], value) == 0)
            return i;
    return 0;
}

static resize_axis with_taps(resize_axis r, bool antialias) {
    r.crops = r.transform == TF_CROP && (r.roi_start != 0 || r.roi_end != 1);
    r.unchanged = r.scale == 1 && r.input_size == r.output_size && !r.crops;
    r.stretch = antialias && r.scale < 1 && r.output_size > 0 ? 1 / r.scale : 1;
    const float radius = r.stretch * (r.mode == RESIZE_CUBIC ? 2.0F : 1.0F);
    r.tap_count = r.unchanged || r.mode == RESIZE_NEAREST ? 1 : 2 * (int64_t)ceilf(radius);
    return r;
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
        .exclude_outside = nnc_attr_int(node, "exclude_outside", 0) != 0,
    };
    return with_taps(r, nnc_attr_int(node, "antialias", 0));
}

resize_axis linear_resize_axis(int64_t input_size, int64_t output_size, bool antialias) {
    return with_taps((resize_axis){input_size, output_size, .mode = RESIZE_LINEAR,
                                   .scale = (float)output_size / (float)input_size,
                                   .exclude_outside = true},
                     antialias);
}

/* Far along an axis, floats are too coarse to tell cells apart. */
static double as_precise_as_floats(double x) {
    return fabs(x) < 0x1p16 ? (float)x : x;
}

/* Output cells in input cells, with one rounding, so that a result that is whole or a half is
 * exactly that. The scale is the ratio of the sizes wherever that rounds to it. Any other scale
 * stands for a number that was rounded, such as 1.2, and rounding the quotient as coarsely finds
 * the ties again. */
static double unscaled(const resize_axis *r, double cells) {
    if (r->scale == (float)r->output_size / (float)r->input_size)
        return cells * (double)r->input_size / (double)r->output_size;
    return as_precise_as_floats(cells / r->scale);
}

static double source_coordinate(const resize_axis *r, double cell) {
    const double last = (double)(r->input_size - 1);
    const double steps = (double)(r->output_size - 1);
    if (r->unchanged)
        return cell;
    switch (r->transform) {
    case SYMMETRIC:
        return last / 2 + unscaled(r, cell - steps / 2);
    case ALIGN_CORNERS:
        return steps > 0 ? cell * last / steps : 0;
    case ASYMMETRIC:
        return unscaled(r, cell);
    case TF_NEAREST:
        return unscaled(r, cell + 0.5);
    case TF_CROP: {
        const double x = steps > 0
                             ? (r->roi_start * (steps - cell) + r->roi_end * cell) * last / steps
                             : ((double)r->roi_start + r->roi_end) * last / 2;
        return r->crops ? as_precise_as_floats(x) : x;
    }
    default:
        return r->transform == PYTORCH && steps == 0 ? 0 : unscaled(r, cell + 0.5) - 0.5;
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

static double first_tap(const resize_axis *r, double x) {
    return r->tap_count == 1 ? nearest(x, r->rounding) : floor(x) + 1 - (double)r->tap_count / 2;
}

resize_span resize_span_of(const resize_axis *r, int64_t cell) {
    const double first = first_tap(r, source_coordinate(r, (double)cell));
    return (resize_span){clamp_index(r, first), clamp_index(r, first + (double)r->tap_count - 1)};
}

/* Zero times an infinity is a NaN. So a tap without weight reads its neighbour's cell instead, for
 * half of the neighbour's weight. */
static void share_tap(int64_t *indices, float *weights, int64_t tap, int64_t neighbour) {
    if (weights[tap] == 0 && weights[neighbour] != 0) {
        indices[tap] = indices[neighbour];
        weights[tap] = weights[neighbour] /= 2;
    }
}

bool resize_taps(const resize_axis *r, int64_t cell, int64_t *indices, float *weights) {
    const double x = source_coordinate(r, (double)cell);
    const double first = first_tap(r, x);
    const double last = (double)(r->input_size - 1);
    const bool inside = !r->crops || (x >= 0 && x <= last);
    if (r->tap_count == 1) {
        indices[0] = clamp_index(r, first);
        weights[0] = 1;
        return inside;
    }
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
    for (int64_t tap = 1; tap < r->tap_count; tap++)
        share_tap(indices, weights, tap, tap - 1);
    for (int64_t tap = r->tap_count - 2; tap >= 0; tap--)
        share_tap(indices, weights, tap, tap + 1);
    return inside;
}
