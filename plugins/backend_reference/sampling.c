/* Operators that read an image between its cells. */
#include "kernel.h"
#include "taps.h"

#include "common/resize.h"

#include <math.h>

/* ---- Resize. Its scratch holds the taps of every cell of every axis. ---- */

static int64_t resize_tap_total(const nnc_node *node) {
    int64_t total = 0;
    for (int64_t axis = 0; axis < node->outputs[0]->shape.rank; axis++) {
        const resize_axis r = resize_axis_of(node, axis);
        total += r.output_size * r.tap_count;
    }
    return total;
}

static size_t resize_scratch(const nnc_node *node) {
    return (size_t)resize_tap_total(node) * (sizeof(int64_t) + sizeof(float));
}

static nnc_status resize(const kernel_call *call) {
    enum { OUTSIDE = -1 };
    const view x = input(call, 0), y = output(call, 0);
    const int64_t rank = y.shape->rank, count = count_of(y);
    int64_t *indices = call->scratch;
    float *weights = (float *)(indices + resize_tap_total(call->node));
    taps tables[NNC_MAX_RANK];
    bool copies = true;
    for (int64_t axis = 0; axis < rank; axis++) {
        const resize_axis r = resize_axis_of(call->node, axis);
        tables[axis] = (taps){r.tap_count, stride_of(x, axis), indices, weights};
        copies = copies && r.tap_count == 1;
        for (int64_t cell = 0; cell < r.output_size; cell++) {
            if (!resize_taps(&r, cell, indices, weights))
                indices[0] = OUTSIDE;
            indices += r.tap_count;
            weights += r.tap_count;
        }
    }
    int64_t position[NNC_MAX_RANK] = {0};
    for (int64_t i = 0; i < count && goes_on_at(call, i); i++, next_position(y.shape, position)) {
        taps axes[NNC_MAX_RANK] = {0};
        int64_t nearest = 0;
        bool inside = true;
        for (int64_t axis = 0; axis < rank; axis++) {
            axes[axis] = tables[axis];
            axes[axis].indices += position[axis] * axes[axis].count;
            axes[axis].weights += position[axis] * axes[axis].count;
            inside = inside && axes[axis].indices[0] != OUTSIDE;
            nearest += axes[axis].indices[0] * axes[axis].stride;
        }
        if (inside && copies)
            copy_elements(y, i, x, nearest, 1);
        else
            set_nearest(y, i,
                        inside ? interpolate(x, 0, axes, rank)
                               : real_attr(call, "extrapolation_value"));
    }
    return NNC_OK;
}

/* ---- Sampling at points ---- */

typedef enum padding { ZEROS, BORDER, REFLECTION } padding;

typedef struct sampler {
    resize_mode mode;
    padding padding;
    bool corners; /* reflection is about the outer cells' centres, not their edges */
} sampler;

/* Brings a coordinate into the image, unless zeros surround that. */
static double pad_coordinate(const sampler *s, double at, int64_t size) {
    const double low = s->corners ? 0 : -0.5, span = (double)size - (s->corners ? 1 : 0);
    if (s->padding == REFLECTION && span > 0)
        at = low + span - fabs(fmod(fabs(at - low), 2 * span) - span);
    return s->padding == ZEROS ? at : fmin(fmax(at, 0), (double)size - 1);
}

static double sample(const sampler *s, view x, int64_t plane, const double *point) {
    enum { MOST_TAPS = 4 };
    const int64_t rank = x.shape->rank - 2;
    const int count = s->mode == RESIZE_NEAREST ? 1 : s->mode == RESIZE_LINEAR ? 2 : MOST_TAPS;
    int64_t indices[NNC_MAX_RANK][MOST_TAPS];
    float weights[NNC_MAX_RANK][MOST_TAPS];
    taps axes[NNC_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < rank; axis++) {
        const int64_t size = dim(x, 2 + axis);
        const double at = count == MOST_TAPS ? point[axis] : pad_coordinate(s, point[axis], size);
        const double first = count == 1 ? nearbyint(at) : floor(at) - (count == MOST_TAPS);
        for (int i = 0; i < count; i++) {
            const double cell = pad_coordinate(s, first + i, size), distance = first + i - at;
            const bool inside = cell >= 0 && cell < (double)size;
            const double weight = count == 1   ? 1
                                  : count == 2 ? 1 - fabs(distance)
                                               : cubic_filter(distance, -0.75);
            indices[axis][i] = inside ? (int64_t)cell : 0;
            weights[axis][i] = inside ? (float)weight : 0;
        }
        axes[axis] = (taps){count, stride_of(x, 2 + axis), indices[axis], weights[axis]};
    }
    return interpolate(x, plane * stride_of(x, 1), axes, rank);
}

double sample_linear(view x, int64_t plane, const double *point) {
    return sample(&(sampler){RESIZE_LINEAR, ZEROS, false}, x, plane, point);
}

static nnc_status grid_sample(const kernel_call *call) {
    const view x = input(call, 0), grid = input(call, 1), y = output(call, 0);
    const int64_t rank = dim(grid, -1), cells = stride_of(y, 1), channels = dim(x, 1);
    const sampler s = {.mode = attr_is(call, "mode", "nearest") ? RESIZE_NEAREST
                               : attr_is(call, "mode", "cubic") ? RESIZE_CUBIC
                                                                : RESIZE_LINEAR,
                       .padding = attr_is(call, "padding_mode", "zeros")    ? ZEROS
                                  : attr_is(call, "padding_mode", "border") ? BORDER
                                                                            : REFLECTION,
                       .corners = int_attr(call, "align_corners")};
    for (int64_t i = 0; i < dim(y, 0) * cells && goes_on(call); i++) {
        double point[NNC_MAX_RANK] = {0};
        for (int64_t axis = 0; axis < rank; axis++) {
            const double unit = (get_real(grid, i * rank + rank - 1 - axis) + 1) / 2;
            const double size = (double)dim(x, 2 + axis);
            point[axis] = s.corners ? unit * (size - 1) : unit * size - 0.5;
            /* Ties fall as they would in the grid's own precision. */
            if (s.mode == RESIZE_NEAREST && grid.type == NNC_FLOAT32)
                point[axis] = (float)point[axis];
        }
        for (int64_t plane = i / cells * channels, c = 0; c < channels; c++, plane++)
            set_real(y, plane * cells + i % cells, sample(&s, x, plane, point));
    }
    return NNC_OK;
}

/* ---- Regions of interest ---- */

/* A region's extent along one axis, in the input's cells. */
typedef struct extent {
    double start;
    double size;
} extent;

static double max_or_nan(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

/* In `max` mode, ONNX takes the largest of the four weighted neighbours, not their sum. */
static double roi_sample(view x, int64_t plane, const double *point, bool largest) {
    int64_t low[2];
    double fraction[2], result = largest ? -INFINITY : 0;
    for (int axis = 0; axis < 2; axis++) {
        const double size = (double)dim(x, 2 + axis), at = fmin(fmax(point[axis], 0), size - 1);
        if (!(point[axis] >= -1 && point[axis] <= size))
            return 0;
        low[axis] = (int64_t)at;
        fraction[axis] = at - (double)low[axis];
    }
    for (int corner = 0; corner < 4; corner++) {
        const int down = corner / 2, right = corner % 2;
        const int64_t row = lesser(low[0] + down, dim(x, 2) - 1);
        const int64_t column = lesser(low[1] + right, dim(x, 3) - 1);
        const double weight =
            (down ? fraction[0] : 1 - fraction[0]) * (right ? fraction[1] : 1 - fraction[1]);
        const double value =
            weight == 0 ? 0 : weight * get_real(x, (plane * dim(x, 2) + row) * dim(x, 3) + column);
        result = largest ? max_or_nan(result, value) : result + value;
    }
    return result;
}

static double align_bin(const kernel_call *call, int64_t plane, const extent *bin) {
    const view x = input(call, 0);
    const int64_t ratio = int_attr(call, "sampling_ratio");
    const bool largest = attr_is(call, "mode", "max");
    int64_t counts[2];
    for (int axis = 0; axis < 2; axis++) {
        /* A bin far larger than the image is not sampled in full. */
        const double most = 64 * (double)dim(x, 2 + axis);
        counts[axis] =
            ratio > 0 ? ratio : (int64_t)fmin(fmax(ceilf((float)bin[axis].size), 0), most);
    }
    const int64_t count = counts[0] * counts[1];
    double result = largest && count > 0 ? -INFINITY : 0;
    for (int64_t i = 0; i < count && goes_on_at(call, i); i++) {
        const int64_t steps[] = {i / counts[1], i % counts[1]};
        double point[2];
        for (int axis = 0; axis < 2; axis++)
            point[axis] = bin[axis].start +
                          ((double)steps[axis] + 0.5) * bin[axis].size / (double)counts[axis];
        const double value = roi_sample(x, plane, point, largest);
        result = largest ? max_or_nan(result, value) : result + value / (double)count;
    }
    return result;
}

static double max_of_bin(const kernel_call *call, int64_t plane, const extent *bin) {
    const view x = input(call, 0);
    int64_t first[2], end[2];
    for (int axis = 0; axis < 2; axis++) {
        /* The margin keeps rounding from moving an edge that lies exactly between two cells. */
        const double size = (double)dim(x, 2 + axis), margin = 1e-9;
        first[axis] = (int64_t)fmin(fmax(floor(bin[axis].start + margin), 0), size);
        end[axis] = (int64_t)fmin(fmax(ceil(bin[axis].start + bin[axis].size - margin), 0), size);
    }
    double best = first[0] < end[0] && first[1] < end[1] ? -INFINITY : 0;
    for (int64_t row = first[0]; row < end[0]; row++)
        for (int64_t column = first[1]; column < end[1]; column++)
            best = max_or_nan(best, get_real(x, (plane * dim(x, 2) + row) * dim(x, 3) + column));
    return best;
}

static extent region_extent(const kernel_call *call, int64_t region, int axis) {
    const view boxes = input(call, 1);
    const double scale = real_attr(call, "spatial_scale");
    const int64_t corner = (region + 1) * dim(boxes, 1) - 3 - axis;
    const double start = get_real(boxes, corner) * scale, end = get_real(boxes, corner + 2) * scale;
    if (nnc_node_is(call->node, "MaxRoiPool"))
        return (extent){round(start), fmax(round(end) - round(start) + 1, 1)};
    if (attr_is(call, "coordinate_transformation_mode", "half_pixel"))
        return (extent){start - 0.5, end - start};
    return (extent){start, fmax(end - start, 1)};
}

static nnc_status pool_regions(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const bool aligns = nnc_node_is(call->node, "RoiAlign");
    const int64_t cells = stride_of(y, 1), channels = dim(y, 1);
    for (int64_t region = 0; region < dim(y, 0) && goes_on(call); region++) {
        int64_t image =
            aligns ? get_index(input(call, 2), region)
                   : (int64_t)fmin(fmax(get_real(input(call, 1), region * 5), -1e18), 1e18);
        NNC_TRY(check_index(call, dim(x, 0), &image));
        const extent whole[] = {region_extent(call, region, 0), region_extent(call, region, 1)};
        for (int64_t cell = 0; cell < cells && goes_on(call); cell++) {
            const int64_t position[] = {cell / dim(y, 3), cell % dim(y, 3)};
            extent bin[2];
            for (int axis = 0; axis < 2; axis++) {
                bin[axis].size = whole[axis].size / (double)dim(y, 2 + axis);
                bin[axis].start = whole[axis].start + (double)position[axis] * bin[axis].size;
            }
            for (int64_t c = 0; c < channels; c++)
                set_real(y, (region * channels + c) * cells + cell,
                         (aligns ? align_bin : max_of_bin)(call, image * channels + c, bin));
        }
    }
    return NNC_OK;
}

const kernel sampling_kernels[] = {
    {"GridSample", grid_sample},
    {"MaxRoiPool", pool_regions},
    {"Resize", resize, resize_scratch},
    {"RoiAlign", pool_regions},
    {NULL},
};
