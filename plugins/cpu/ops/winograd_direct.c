/* Finds the tiles that Winograd's method would get wrong, and computes them directly.
 *
 * The transforms mix all of a tile's inputs, so each output gets rounding errors in proportion to
 * the whole tile rather than to its own window, and a NaN or an infinity from anywhere in it. That
 * is harmless while the tile is even. A pixel's energy is the sum of the squares of its channels,
 * each times the norm of that channel's weights: about what it adds to the squares of the outputs.
 * A tile is even if its energy is finite and at most MOST_CONTRAST times that of each window, and
 * does not all come from one pixel, which a sparse filter might not read. Since squares overflow
 * long before a transform does, huge inputs and weights make it uneven too.
 */
#include "cpu/ops/winograd.h"

#include "common/cancel.h"

#include <math.h>

/* An even tile's errors are at most about 16 times those of a uniform one. */
#define MOST_CONTRAST 1024.0F

enum { MOST_PIXELS = 24 }; /* in one GEMM */

/* Writes the energies of the pixels that a strip's tiles cover, with zeros outside the image. */
static void measure_strip(const step *s, const frame *f, const tile_strip *strip, row_range groups,
                          int64_t stride, float *energies) {
    const winograd_conv *p = s->params;
    const row_range rows = window_rows(&p->y, strip->y);
    const row_range columns = window_rows(&p->x, strip->x);
    const int64_t channel = groups.begin * p->inputs;
    line_job job = {.count = columns.end - columns.begin,
                    .length = (groups.end - groups.begin) * p->inputs,
                    .in_stride = s->operands[CONV_IN].strides[AXIS_X],
                    .gain = (const float *)f->data[CONV_WEIGHTS] + p->filter.gains + channel};
    memset(energies, 0, (size_t)(p->n_y * stride) * sizeof *energies);
    for (int64_t y = rows.begin; job.count > 0 && y < rows.end; y++) {
        job.in = (float *)frame_row(s, f, CONV_IN, y) + columns.begin * job.in_stride + channel;
        job.out = energies + (y - tap_position(&p->y, strip->y.begin, 0)) * stride +
                  (columns.begin - tap_position(&p->x, strip->x.begin, 0));
        s->kernels->energies(&job);
    }
}

tile_set find_uneven_tiles(const step *s, const frame *f, const tile_block *block,
                           row_range groups) {
    const winograd_conv *p = s->params;
    const int64_t side = p->transform->form.m_x;
    float *energies = f->scratch;
    tile_set uneven = 0;
    tile_strip strip;
    for (tile_set left = first_tiles(block->count); take_strip(p, block, &left, &strip);) {
        const int64_t stride = strip.count * side + p->x.kernel - 1;
        measure_strip(s, f, &strip, groups, stride, energies);
        for (int64_t i = 0; i < strip.count; i++)
            if (!p->transform->is_even(energies + i * side, stride, strip.y.end - strip.y.begin,
                                       strip.x.end - strip.x.begin - i * side, MOST_CONTRAST))
                uneven |= (tile_set)1 << (strip.first + i);
    }
    return uneven;
}

/* Some inputs and outputs of one of the model's groups, whose weights are in the scratch. */
typedef struct filter_part {
    row_range inputs, outputs; /* among all of the layer's */
    bool first, last;          /* of those that add up to these outputs */
} filter_part;

static float *pixel_at(const step *s, const frame *f, int operand, int64_t y, int64_t x) {
    return (float *)frame_row(s, f, operand, y) + x * s->operands[operand].strides[AXIS_X];
}

static void convolve_pixels(const step *s, const frame *f, const filter_part *part, int64_t y,
                            row_range x) {
    const winograd_conv *p = s->params;
    const float *packed = (const float *)f->data[CONV_WEIGHTS];
    const float *indirection[WINOGRAD_MOST_POINTS * MOST_PIXELS];
    const float **entry = indirection;
    for (int64_t tap = 0; tap < p->y.kernel * p->x.kernel; tap++) {
        const int64_t in_y = tap_position(&p->y, y, tap / p->x.kernel);
        const int64_t first = tap_position(&p->x, x.begin, tap % p->x.kernel);
        const float *row = in_y >= 0 && in_y < p->y.input ? frame_row(s, f, CONV_IN, in_y) : NULL;
        for (int64_t in_x = first; in_x < first + x.end - x.begin; in_x++)
            *entry++ = row && in_x >= 0 && in_x < p->x.input
                           ? row + in_x * s->operands[CONV_IN].strides[AXIS_X]
                           : packed;
    }
    const int added = part->first ? CONV_ADDEND : CONV_OUT;
    const int64_t column = part->outputs.begin;
    s->kernels->gemm(
        &(gemm_job){.rows = x.end - x.begin,
                    .columns = part->outputs.end - column,
                    .taps = p->y.kernel * p->x.kernel,
                    .depth = part->inputs.end - part->inputs.begin,
                    .indirection = indirection,
                    .a_offset = part->inputs.begin,
                    .b = f->scratch,
                    .bias = part->first ? packed + p->filter.biases + column : NULL,
                    .addend = f->data[added] ? pixel_at(s, f, added, y, x.begin) + column : NULL,
                    .addend_stride = s->operands[added].strides[AXIS_X],
                    .c = pixel_at(s, f, CONV_OUT, y, x.begin) + column,
                    .c_stride = s->operands[CONV_OUT].strides[AXIS_X],
                    .min = part->last ? p->then.min : -INFINITY,
                    .max = part->last ? p->then.max : INFINITY});
    if (part->last)
        activate_rows(s->kernels, &p->then, pixel_at(s, f, CONV_OUT, y, x.begin) + column,
                      s->operands[CONV_OUT].strides[AXIS_X], x.end - x.begin,
                      part->outputs.end - column);
}

static void convolve_part(const step *s, const frame *f, const tile_block *block, tile_set tiles,
                          const filter_part *part) {
    for (tile_strip strip; take_strip(s->params, block, &tiles, &strip);)
        for (int64_t y = strip.y.begin; y < strip.y.end; y++)
            for (int64_t x = strip.x.begin; x < strip.x.end; x += MOST_PIXELS)
                convolve_pixels(s, f, part, y,
                                (row_range){x, lesser(x + MOST_PIXELS, strip.x.end)});
}

/* Puts a panel's taps in the scratch, from `column` on and for as many of these inputs as it can.
 * Returns how many that is. Transformed weights are not kept twice, but transformed back. */
static int64_t unpack_taps(const step *s, const frame *f, const float *panel, int64_t width,
                           int64_t column, row_range inputs) {
    const winograd_conv *p = s->params;
    const int64_t taps = p->y.kernel * p->x.kernel;
    const int64_t slab = p->filter.slab ? p->filter.slab : p->inputs;
    const int64_t first = inputs.begin / slab * slab;
    const int64_t end = lesser(first + slab, p->inputs);
    const int64_t depth =
        lesser(lesser(inputs.end, end) - inputs.begin, p->scratch_floats / (taps * width));
    const float *from = panel + (first * taps + inputs.begin - first) * width + column;
    const int64_t stride = (end - first) * width;
    const int64_t count = depth * width;
    float *to = f->scratch;
    if (winograd_panel_is_transformed(&p->filter, panel, width))
        p->transform->recover(from, stride, count, to, count);
    else
        for (int64_t tap = 0; tap < taps; tap++)
            memcpy(to + tap * count, from + tap * stride, (size_t)count * sizeof *to);
    return depth;
}

/* Merged groups are taken apart again, so that a NaN does not meet the zeros between them. */
static void convolve_panel(const step *s, const frame *f, const tile_block *block, tile_set tiles,
                           int64_t group, row_range columns) {
    const winograd_conv *p = s->params;
    const int64_t merged = p->filter.shape.merged;
    const int64_t width = round_up(columns.end - columns.begin, s->kernels->lanes);
    const int64_t outputs = (columns.end - columns.begin) / merged;
    const float *panel =
        (const float *)f->data[CONV_WEIGHTS] + winograd_panel_at(&p->filter, group, columns.begin);
    for (int64_t own = 0; own < merged; own++) {
        const row_range inputs = share_of(p->inputs, 1, own, merged);
        const int64_t output = group * p->outputs + columns.begin + own * outputs;
        for (int64_t k = inputs.begin, depth = 0; k < inputs.end && !is_cancelled(f->host);
             k += depth) {
            depth = unpack_taps(s, f, panel, width, own * outputs, (row_range){k, inputs.end});
            const int64_t input = group * p->inputs + k;
            convolve_part(s, f, block, tiles,
                          &(filter_part){{input, input + depth},
                                         {output, output + outputs},
                                         k == inputs.begin,
                                         k + depth == inputs.end});
        }
    }
}

void convolve_tiles(const step *s, const frame *f, const tile_block *block, tile_set tiles,
                    row_range groups, row_range panels) {
    const winograd_conv *p = s->params;
    for (int64_t group = groups.begin; tiles && group < groups.end; group++)
        for (int64_t panel = panels.begin; panel < panels.end; panel++)
            convolve_panel(s, f, block, tiles, group,
                           (row_range){gemm_panel_start(s->kernels, p->outputs, panel),
                                       gemm_panel_start(s->kernels, p->outputs, panel + 1)});
}
