/* Feeds floats to a kernel where they lie. Unless the layer is pointwise, a small indirection
 * buffer, made for each block, says where each tap of each pixel is. */
#include "common/cancel.h"
#include "cpu/gemm/gemm.h"
#include "cpu/kernels/unroll.h"

#include <math.h>

enum {
    INDIRECTION_ENTRIES = 2048,
    CHAIN_TILE_PIXELS = 48, /* of a tile in a chain; half as many where memory is short */
    /* The bounds of a block, by the cache that holds it. */
    LEAST_IN_L1 = 48,
    MOST_IN_L1 = 96,
    LEAST_IN_L2 = 54,
    MOST_IN_L2 = 204,
};

typedef struct float_plan {
    int64_t taps_x, depth; /* a narrow filter has one tap a row, as deep as the row is wide */
    int64_t ahead_floats;  /* to prefetch during each panel; may be zero */
} float_plan;

/* Of `count` cells from `first` on, a stride apart, those that lie inside the input. */
static row_range cells_inside(const window_axis *axis, int64_t first, int64_t count) {
    const int64_t last = first + (count - 1) * axis->stride;
    const int64_t before = first >= 0 ? 0 : divide_up(-first, axis->stride);
    const int64_t after = last < axis->input ? 0 : divide_up(last + 1 - axis->input, axis->stride);
    return (row_range){lesser(before, count), greater(count - after, 0)};
}

/* Lists one tap of `count` pixels of a row. An input row of NULL lies in the padding. */
static void list_tap(const step *s, const float *row, int64_t first, int64_t count,
                     const float *zeros, const float **entries) {
    const gemm_plan *p = s->params;
    const int64_t pixel = s->operands[CONV_IN].strides[AXIS_X] * s->kernels->element_size;
    const int64_t spacing = p->x.stride * pixel;
    const row_range inside = row ? cells_inside(&p->x, first, count) : (row_range){0};
    int64_t i = 0;
    for (; i < inside.begin; i++)
        entries[i] = zeros;
    PARTLY_UNROLLED_FOR (; i < inside.end; i++)
        entries[i] = (const float *)((const char *)row + (first * pixel + i * spacing));
    for (; i < count; i++)
        entries[i] = zeros;
}

/* Fills the scratch with [tap][pixel]. */
static void fill_indirection(const step *s, const frame *f, const gemm_call *block) {
    const gemm_plan *p = s->params;
    const float_plan *own = p->feed;
    const float *zeros = (const float *)f->data[CONV_WEIGHTS];
    const int64_t count = p->strided_input ? 0 : block->pixels;
    for (int64_t done = 0, run = 0, y = block->y, x = block->x; done < count;
         done += run, x = 0, y++) {
        run = lesser(count - done, p->x.output - x);
        const float **entries = (const float **)f->scratch + done;
        for (int64_t ky = 0; ky < p->y.kernel; ky++) {
            const int64_t in_y = tap_position(&p->y, y, ky);
            const float *row =
                in_y >= 0 && in_y < p->y.input ? frame_row(s, f, CONV_IN, in_y) : NULL;
            for (int64_t kx = 0; kx < own->taps_x; kx++, entries += count)
                list_tap(s, row, tap_position(&p->x, x, kx), run, zeros, entries);
        }
    }
}

static inline gemm_job job_for(const step *s, const frame *f, const gemm_call *call) {
    const gemm_plan *p = s->params;
    const float_plan *own = p->feed;
    const int64_t input = call->group * p->filter.inputs;
    const char *biases =
        f->data[CONV_WEIGHTS] + p->weights.biases + call->group * p->weights.group_biases;
    const float *panels = (const float *)call->panels;
    return (gemm_job){.rows = call->pixels,
                      .columns = call->columns,
                      .taps = p->y.kernel * own->taps_x,
                      .depth = own->depth,
                      .a = call->in ? real_at(s->kernels, call->in, input) : NULL,
                      .a_stride = call->in_stride,
                      .indirection = call->in ? NULL : f->scratch,
                      .a_offset = input,
                      .b = panels,
                      .bias = real_at(s->kernels, biases, call->column),
                      .addend = (const float *)call->addend,
                      .addend_stride = call->addend_stride,
                      .c = (float *)call->out,
                      .c_stride = call->out_stride,
                      .min = p->then.min,
                      .max = p->then.max,
                      .ahead =
                          own->ahead_floats ? real_at(s->kernels, panels, own->ahead_floats) : NULL,
                      .ahead_floats = own->ahead_floats,
                      .room = f->scratch};
}

static void multiply(const step *s, const frame *f, const gemm_call *call) {
    const gemm_job job = job_for(s, f, call);
    kernel_of(s).floats(&job);
}

/* Between merged groups the weights are zeros, which make a NaN of a neighbour's NaN or infinity
 * and change nothing else. So only a block whose results add up to a NaN needs a second look. */
static void check_merged_groups(const step *s, const frame *f, const gemm_call *all) {
    const gemm_plan *p = s->params;
    if (p->filter.merged <= 1)
        return;
    float sums[MOST_IN_L2];
    s->kernels->along[LINE_SUM](&(line_job){all->pixels, all->columns, (const float *)all->out,
                                            all->out_stride, sums, 1, 1});
    bool clean = true;
    for (int64_t i = 0; i < all->pixels; i++)
        clean &= !isnan(sums[i]);
    const row_range columns = {0, p->filter.outputs};
    for (int64_t i = 0; !clean && i < all->columns / columns.end && !is_cancelled(f->host); i++) {
        const gemm_call call = narrow_call(s, f, all, all->group + i, columns);
        const gemm_job job = job_for(s, f, &call);
        separate_groups(&p->filter, s->kernels->lanes, &job);
    }
}

/* As many pixels as keep their inputs in L2 while all the panels pass, or in L1 where the panels
 * are few enough to stay in L2. */
static int64_t block_pixels(const compiler *c, const gemm_plan *p, const float_plan *own) {
    const int64_t taps = p->y.kernel * own->taps_x;
    const int64_t reach = lesser(taps, 2 * p->y.stride * p->x.stride);
    const int64_t pixel_bytes = reach * p->filter.groups * own->depth * c->kernels->element_size;
    int64_t pixels = p->weights.bytes < c->cpu->l2_bytes / 4
                         ? clamped(c->cpu->l1_bytes / 2 / pixel_bytes, LEAST_IN_L1, MOST_IN_L1)
                         : clamped(c->cpu->l2_bytes / 2 / pixel_bytes, LEAST_IN_L2, MOST_IN_L2);
    if (!p->strided_input)
        pixels = clamped(INDIRECTION_ENTRIES / taps, 1, pixels);
    const int64_t tile = p->type.tile_rows;
    return pixels < tile ? pixels : pixels / tile * tile;
}

static void plan(compiler *c, conv_layer *layer, gemm_plan *p, step *s, view *operands) {
    (void)operands;
    const filter_shape *f = &layer->filter;
    const bool narrow = filter_is_narrow(f) && layer->x.dilation == 1 && layer->x.pad_begin >= 0 &&
                        layer->x.stride <= layer->x.input;
    if (narrow)
        widen_input(c, layer);
    else
        layer->in = conformed(c, layer->in, layout_pixels(4));
    float_plan *own = compiler_allocate(c, 1, sizeof *own);
    if (!own)
        return;
    *own = (float_plan){narrow ? 1 : f->width, f->inputs * (narrow ? f->width : 1)};
    const int64_t columns = round_up(f->outputs, c->kernels->lanes);
    if (p->type.prefetches && p->weights.bytes > c->cpu->l1_bytes)
        own->ahead_floats = p->weights.column_bytes * lesser(p->type.panel_width, columns) /
                            c->kernels->element_size;
    p->feed = own;
    p->x = layer->x;
    p->strided_input = is_pointwise(p);
    p->block_pixels = block_pixels(c, p, own);
    s->tile_height =
        divide_up(CHAIN_TILE_PIXELS / (c->thrift >= NNC_THRIFT_MUCH ? 2 : 1), p->x.output);
    if (!p->strided_input)
        s->scratch_bytes = p->y.kernel * own->taps_x *
                           lesser(p->block_pixels, p->y.output * p->x.output) *
                           (int64_t)sizeof(float *);
    if (p->type.widens_panels)
        s->scratch_bytes =
            own->depth * lesser(p->type.widest_panel, columns) * (int64_t)sizeof(float);
    /* separate_groups() reads the addend after the output is written. */
    if (f->merged > 1)
        s->in_place = 0;
}

const gemm_feed float_feed = {.plan = plan,
                              .begin_block = fill_indirection,
                              .multiply = multiply,
                              .end_block = check_merged_groups};
