/* Operators that read an image between its pixels: GridSample, RoiAlign and DeformConv. Pixels are
 * channels-last, so a point's taps are found once for all its channels. As in the reference, a tap
 * without weight is not read. */
#include "cpu/kernels/unroll.h"
#include "cpu/ops/conv.h"
#include "cpu/ops/indices.h"

#include "common/cancel.h"

#include <math.h>

enum { OUT, IN };

/* The cells around a coordinate, or any other cells of one axis. */
typedef struct tap {
    int64_t cell;
    float weight;
} tap;

/* Writes up to two taps, with zeros around the axis, and returns how many. */
static inline int64_t taps_around(double at, int64_t size, tap *taps) {
    if (!(at > -1 && at < (double)size))
        return 0;
    const int64_t low = (int64_t)(at + 1) - 1;
    const float fraction = (float)(at - (double)low);
    int64_t count = 0;
    if (low >= 0)
        taps[count++] = (tap){low, (float)((double)(low + 1) - at)};
    if (low + 1 < size && fraction != 0)
        taps[count++] = (tap){low + 1, fraction};
    return count;
}

/* Every tap down with every tap across. */
typedef struct tap_grid {
    const tap *down, *across;
    int64_t height, width;
} tap_grid;

/* Sums some channels of the input's pixels, each times `factor` and its taps' weights. */
INLINE void blend_pixels(const step *s, const frame *f, tap_grid grid, row_range channels,
                         float factor, float *out) {
    enum { MOST_SOURCES = 32, FEW_CHANNELS = 4 };
    const float *from[MOST_SOURCES];
    float weights[MOST_SOURCES];
    const int64_t pixel = s->operands[IN].strides[AXIS_X];
    const int64_t length = channels.end - channels.begin;
    if (length <= FEW_CHANNELS && grid.height == 2 && grid.width == 2) {
        const float *top = (float *)frame_row(s, f, IN, grid.down[0].cell) + channels.begin;
        const float *bottom = (float *)frame_row(s, f, IN, grid.down[1].cell) + channels.begin;
        const int64_t left = grid.across[0].cell * pixel, right = grid.across[1].cell * pixel;
        const float a = factor * grid.across[0].weight, b = factor * grid.across[1].weight;
        const float above = grid.down[0].weight, below = grid.down[1].weight;
        for (int64_t i = 0; i < length; i++)
            out[i] = above * (a * top[left + i] + b * top[right + i]) +
                     below * (a * bottom[left + i] + b * bottom[right + i]);
        return;
    }
    int64_t count = 0;
    for (const tap *y = grid.down; y != grid.down + grid.height; y++) {
        const float *row = (float *)frame_row(s, f, IN, y->cell) + channels.begin;
        for (const tap *x = grid.across; x != grid.across + grid.width; x++) {
            if (count == MOST_SOURCES) { /* the sum so far becomes the first source */
                s->kernels->blend(from, weights, count, length, out);
                from[0] = out;
                weights[0] = 1;
                count = 1;
            }
            from[count] = row + x->cell * pixel;
            weights[count++] = factor * y->weight * x->weight;
        }
    }
    s->kernels->blend(from, weights, count, length, out);
}

static const float *pixel_at(const step *s, const frame *f, int operand, int64_t y, int64_t x) {
    return (float *)frame_row(s, f, operand, y) + x * s->operands[operand].strides[AXIS_X];
}

static bool has_text(const nnc_node *node, const char *name, const char *text) {
    return strcmp(nnc_attr_string(node, name, ""), text) == 0;
}

/* The rows of the input that a row of the output may need: all. */
static row_range all_rows(const step *s, row_range rows) {
    (void)rows;
    return (row_range){0, s->operands[IN].shape.dims[AXIS_Y]};
}

/* ---- GridSample ---- */

enum { GRID = 2 };

typedef struct grid_sampler {
    bool nearest, corners, clamps, reflects;
} grid_sampler;

INLINE int64_t grid_taps(grid_sampler g, float position, int64_t cells, tap *taps) {
    const double size = (double)cells;
    const double unit = ((double)position + 1) / 2;
    const double low = g.corners ? 0 : -0.5;
    const double span = g.corners ? size - 1 : size;
    double at = unit * span + low;
    if (g.nearest) /* ties fall as they would in floats */
        at = (float)at;
    if (g.reflects && span > 0 && !(at >= low && at <= low + span))
        at = low + span - fabs(fmod(fabs(at - low), 2 * span) - span);
    if (g.clamps)
        at = at > size - 1 ? size - 1 : at > 0 ? at : 0;
    return taps_around(g.nearest ? nearbyint(at) : at, cells, taps);
}

static void sample_grid(const step *s, const frame *f, row_range rows) {
    const grid_sampler g = *(const grid_sampler *)s->params;
    const int64_t *dims = s->operands[IN].shape.dims;
    const int64_t *grid = s->operands[GRID].strides;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const float *point = frame_row(s, f, GRID, y);
        float *out = frame_row(s, f, OUT, y);
        for (int64_t x = 0; x < s->operands[OUT].shape.dims[AXIS_X]; x++) {
            tap down[2];
            tap across[2];
            const float *own = point + x * grid[AXIS_X];
            const tap_grid taps = {down, across,
                                   grid_taps(g, own[grid[AXIS_C]], dims[AXIS_Y], down),
                                   grid_taps(g, own[0], dims[AXIS_X], across)};
            blend_pixels(s, f, taps, (row_range){0, dims[AXIS_C]}, 1,
                         out + x * s->operands[OUT].strides[AXIS_X]);
        }
    }
}

static const char *grid_refusal(const nnc_node *node) {
    if (node->inputs[0]->shape.rank != 4)
        return "it does not sample an image";
    return has_text(node, "mode", "cubic") ? "it is cubic" : unless_float(node);
}

static void lower_grid_sample(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run_rows = sample_grid, .input_rows = all_rows};
    const grid_sampler g = {.nearest = has_text(node, "mode", "nearest"),
                            .corners = nnc_attr_int(node, "align_corners", 0) != 0,
                            .clamps = !has_text(node, "padding_mode", "zeros"),
                            .reflects = has_text(node, "padding_mode", "reflection")};
    const view in = image_input(c, node->inputs[0]);
    const view grid = input_view(c, node->inputs[1]);
    const view out = image_output(c, node->outputs[0]);
    const double points = (double)nnc_shape_count(&grid.shape) / 2;
    add_step(c, &(step){&kind, "grid_sample", PARAMS(g),
                        OPERANDS(out, in, view_permute(&grid, NNC_LIST(int64_t, 0, 3, 1, 2))),
                        .row_operands = IMAGE_TO_IMAGE | 1 << GRID,
                        .cycles = points * (50 + 0.4 * (double)in.shape.dims[AXIS_C])});
}

const cpu_rule grid_sample_rule = {grid_refusal, lower_grid_sample, .reads_pixels = true};

/* ---- RoiAlign. A bin's samples form a grid, so their weights add up along each axis. ---- */

enum { BOXES = 2, IMAGES };

typedef struct region_aligner {
    double scale;
    int64_t ratio;
    bool half_pixel;
} region_aligner;

typedef struct extent {
    double start, size;
} extent;

static extent extent_of(const region_aligner *a, float first, float last) {
    const double start = first * a->scale;
    const double size = last * a->scale - start;
    return a->half_pixel ? (extent){start - 0.5, size} : (extent){start, fmax(size, 1)};
}

/* Writes at most a tap for each cell, in ascending order, and returns how many. */
static int64_t bin_taps(const region_aligner *a, extent whole, int64_t bin, int64_t bins,
                        int64_t cells, tap *taps) {
    const double size = whole.size / (double)bins;
    const double start = whole.start + (double)bin * size;
    /* A bin far larger than the image is not sampled in full. */
    const int64_t samples =
        a->ratio > 0 ? a->ratio : (int64_t)fmin(fmax(ceilf((float)size), 0), 64 * (double)cells);
    int64_t count = 0;
    for (int64_t i = 0; i < samples; i++) {
        const int64_t sample = size < 0 ? samples - 1 - i : i;
        const double at = start + ((double)sample + 0.5) * size / (double)samples;
        if (!(at >= -1 && at <= (double)cells))
            continue;
        tap own[2];
        const double last = (double)(cells - 1);
        const int64_t found = taps_around(at < 0 ? 0 : at > last ? last : at, cells, own);
        for (int64_t k = 0; k < found; k++) {
            int64_t place = count;
            while (place > 0 && taps[place - 1].cell >= own[k].cell)
                place--;
            if (place == count)
                taps[count++] = (tap){own[k].cell};
            taps[place].weight += own[k].weight / (float)samples;
        }
    }
    return count;
}

static nnc_status check_images(const step *s, const frame *f) {
    const view *images = &s->operands[IMAGES];
    return check_indices(f->host, f->data[IMAGES], images->type, images->shape.dims[0],
                         s->operands[IN].shape.dims[AXIS_N]);
}

static void align_regions(const step *s, const frame *f, int64_t part) {
    const region_aligner *a = s->params;
    const view *in = &s->operands[IN];
    const view *out = &s->operands[OUT];
    const int64_t *cells = in->shape.dims;
    const int64_t *bins = out->shape.dims;
    const row_range regions = share_of(bins[AXIS_N], 1, part, s->parts);
    tap *down = f->scratch;
    tap *across = down + cells[AXIS_Y];
    for (int64_t i = regions.begin; i < regions.end && !is_cancelled(f->host); i++) {
        const float *box = (const float *)f->data[BOXES] + 4 * i;
        const extent height = extent_of(a, box[1], box[3]);
        const extent width = extent_of(a, box[0], box[2]);
        frame own = *f;
        own.data[OUT] += i * out->strides[AXIS_N] * (int64_t)sizeof(float);
        own.data[IN] += index_at(f->data[IMAGES], s->operands[IMAGES].type, i, cells[AXIS_N]) *
                        in->strides[AXIS_N] * (int64_t)sizeof(float);
        for (int64_t y = 0; y < bins[AXIS_Y]; y++) {
            tap_grid taps = {down, across,
                             bin_taps(a, height, y, bins[AXIS_Y], cells[AXIS_Y], down)};
            for (int64_t x = 0; x < bins[AXIS_X]; x++) {
                taps.width = bin_taps(a, width, x, bins[AXIS_X], cells[AXIS_X], across);
                blend_pixels(s, &own, taps, (row_range){0, cells[AXIS_C]}, 1,
                             (float *)pixel_at(s, &own, OUT, y, x));
            }
        }
    }
}

static const char *region_refusal(const nnc_node *node) {
    if (has_text(node, "mode", "max"))
        return "it takes maxima";
    return node->inputs[0]->type == NNC_FLOAT32 ? NULL : "it has a tensor that is not float32";
}

static void lower_roi_align(compiler *c, const nnc_node *node) {
    static const step_kind kind = {align_regions, .begin = check_images};
    const region_aligner a = {nnc_attr_float(node, "spatial_scale", 1),
                              nnc_attr_int(node, "sampling_ratio", 0),
                              has_text(node, "coordinate_transformation_mode", "half_pixel")};
    const view in = image_input(c, node->inputs[0]);
    const view boxes = input_in(c, node->inputs[1], layout_dense(2));
    const view images = input_in(c, node->inputs[2], layout_dense(1));
    const view out = image_output(c, node->outputs[0]);
    const double cycles = 2 * (double)nnc_shape_count(&out.shape);
    add_step(c, &(step){&kind, "roi_align", PARAMS(a), OPERANDS(out, in, boxes, images),
                        .parts = parts_for(c, cycles, out.shape.dims[AXIS_N]),
                        .scratch_bytes =
                            (in.shape.dims[AXIS_Y] + in.shape.dims[AXIS_X]) * (int64_t)sizeof(tap),
                        .cycles = cycles});
}

const cpu_rule roi_align_rule = {region_refusal, lower_roi_align, .reads_pixels = true};

/* ---- DeformConv. Each window is sampled into a run of pixels, for an ordinary convolution. ----
 */

enum { OFFSETS = 2, MASK };

typedef struct deformer {
    window_axis y, x;
    int64_t groups; /* of channels that share their offsets */
} deformer;

static void sample_window(const step *s, const frame *f, int64_t y, int64_t x, int64_t group) {
    const deformer *d = s->params;
    const int64_t spacing = s->operands[OFFSETS].strides[AXIS_C];
    const int64_t taps = d->y.kernel * d->x.kernel;
    const row_range channels = share_of(s->operands[IN].shape.dims[AXIS_C], 1, group, d->groups);
    const float *offsets = pixel_at(s, f, OFFSETS, y, x);
    const float *mask = f->data[MASK] ? pixel_at(s, f, MASK, y, x) : NULL;
    float *out = (float *)pixel_at(s, f, OUT, y, x * taps) + channels.begin;
    for (int64_t ky = 0, i = 0; ky < d->y.kernel; ky++)
        for (int64_t kx = 0; kx < d->x.kernel; kx++, i++) {
            const int64_t field = group * taps + i;
            const double at_y = (double)tap_position(&d->y, y, ky) + offsets[2 * field * spacing];
            const double at_x =
                (double)tap_position(&d->x, x, kx) + offsets[(2 * field + 1) * spacing];
            tap down[2];
            tap across[2];
            const tap_grid grid = {down, across, taps_around(at_y, d->y.input, down),
                                   taps_around(at_x, d->x.input, across)};
            blend_pixels(s, f, grid, channels,
                         mask ? mask[field * s->operands[MASK].strides[AXIS_C]] : 1,
                         out + i * s->operands[OUT].strides[AXIS_X]);
        }
}

static void sample_windows(const step *s, const frame *f, row_range rows) {
    const deformer *d = s->params;
    for (int64_t y = rows.begin; y < rows.end; y++)
        for (int64_t x = 0; x < d->x.output; x++)
            for (int64_t group = 0; group < d->groups; group++)
                sample_window(s, f, y, x, group);
}

static const char *deform_refusal(const nnc_node *node) {
    const nnc_shape *filter = &node->inputs[1]->shape;
    if (filter->rank != 4)
        return "it does not have two spatial axes";
    return nnc_shape_span(filter, 2, 4) > MOST_FILTER_TAPS ? "its kernel is too large"
                                                           : unless_float(node);
}

static void lower_deform_conv(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run_rows = sample_windows, .input_rows = all_rows};
    const deformer d = {window_axis_of(node, 0), window_axis_of(node, 1),
                        nnc_attr_int(node, "offset_group", 1)};
    const int64_t taps = d.y.kernel * d.x.kernel;
    const view in = image_input(c, node->inputs[0]);
    const int64_t *dims = in.shape.dims;
    const view samples = temporary(
        c, NNC_FLOAT32, NNC_SHAPE(dims[AXIS_N], dims[AXIS_C], d.y.output, d.x.output * taps),
        layout_pixels(4));
    const double points = (double)(dims[AXIS_N] * d.y.output * d.x.output * taps);
    add_step(c, &(step){&kind, "deform", PARAMS(d),
                        OPERANDS(samples, in, input_view(c, node->inputs[2]),
                                 input_view(c, nnc_node_input(node, 4))),
                        .row_operands = IMAGE_TO_IMAGE | 1 << OFFSETS | 1 << MASK,
                        .cycles = points * (50 * (double)d.groups + 0.4 * (double)dims[AXIS_C])});

    const epilogue e = absorb_epilogue(c, node->outputs[0], false);
    const int64_t groups = nnc_attr_int(node, "group", 1);
    const int64_t inputs = dims[AXIS_C] / groups;
    const int64_t outputs = e.result->shape.dims[AXIS_C] / groups;
    add_convolution(c,
                    &(conv_layer){.out = image_output(c, e.result),
                                  .in = samples,
                                  .y = {d.y.output, d.y.output, 1, 1, 1},
                                  .x = {d.x.output * taps, d.x.output, taps, taps, 1},
                                  .weights = node->inputs[1],
                                  .bias = nnc_node_input(node, 3),
                                  .filter = {groups, outputs, inputs, 1, taps,
                                             .group_stride = outputs * inputs * taps,
                                             .output_stride = inputs * taps, .input_stride = taps,
                                             .y_stride = taps, .x_stride = 1},
                                  .then = e.then});
}

const cpu_rule deform_conv_rule = {deform_refusal, lower_deform_conv, .reads_pixels = true};
