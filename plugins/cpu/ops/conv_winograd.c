/* Convolution by Winograd's method. A block of tiles is taken to its points; then, a few panels of
 * output channels at a time, one GEMM for each point gives the products, which are taken back to
 * pixels while they are in cache.
 *
 * Transformed weights are up to four times as large. Where memory is short, or fetching them would
 * take longer than making them, they are made during the run.
 *
 * Tiles whose inputs are too uneven for the method are left to winograd_direct.c. */
#include "cpu/ops/winograd.h"

#include "common/cancel.h"

#include <math.h>

enum {
    BLOCK_CHANNELS = 32,      /* of small groups, transformed together */
    LIVE_FLOATS = 5376,       /* weights made at a time: they stay in L1 */
    CONFLICTING_FLOATS = 256, /* rows a multiple of this apart share few cache sets */
};

static void transform_inputs(const step *s, const frame *f, const tile_block *block,
                             row_range channels) {
    const winograd_conv *p = s->params;
    const winograd_form *form = &p->transform->form;
    const float *zeros = (const float *)f->data[CONV_WEIGHTS];
    const int64_t pixel = s->operands[CONV_IN].strides[AXIS_X];
    /* A tile that overhangs the rows wanted must not read rows that a chain has yet to make. */
    const int64_t end_y = window_rows(&p->y, block->rows).end;
    const uint64_t width = (uint64_t)window_rows(&p->x, (row_range){0, p->x.output}).end;
    const float *rows[WINOGRAD_LONGEST_SIDE] = {0};
    int64_t tile_y = block->first / p->tiles_x;
    int64_t tile_x = block->first % p->tiles_x;
    for (int64_t i = 0; i < block->count; i++) {
        for (int64_t y = 0; y < p->n_y && (i == 0 || tile_x == 0); y++) {
            const int64_t in_y = block->rows.begin + tile_y * form->m_y - p->y.pad_begin + y;
            rows[y] = in_y >= 0 && in_y < end_y
                          ? (float *)frame_row(s, f, CONV_IN, in_y) + channels.begin
                          : NULL;
        }
        const float *pixels[WINOGRAD_MOST_POINTS];
        const int64_t first_x = tile_x * form->m_x - p->x.pad_begin;
        const float **entry = pixels;
        for (int64_t y = 0, n_y = p->n_y, end_x = first_x + p->n_x; y < n_y; y++)
            for (int64_t x = first_x; x < end_x; x++)
                *entry++ = rows[y] && (uint64_t)x < width ? rows[y] + x * pixel : zeros;
        p->transform->input(pixels, channels.end - channels.begin,
                            (float *)f->scratch + i * p->input_width, p->input_point);
        if (++tile_x == p->tiles_x) {
            tile_x = 0;
            tile_y++;
        }
    }
}

/* `job` is for the first point. */
static void multiply_stored(const step *s, gemm_job job) {
    const winograd_conv *p = s->params;
    const int64_t run = p->inputs * job.columns;
    job.ahead_floats = run;
    for (int64_t point = 0; point < p->n_y * p->n_x; point++) {
        job.ahead = job.b + run;
        s->kernels->gemm(&job);
        job.a += p->input_point;
        job.b += run;
        job.c += p->product_point;
    }
}

/* As multiply_stored(), where `first->b` is not yet transformed. That is done for one slab of
 * inputs and one row of points at a time, into `made`. */
static void multiply_live(const step *s, const gemm_job *first, float *made) {
    const winograd_conv *p = s->params;
    const int64_t taps = p->y.kernel * p->x.kernel;
    const int64_t made_point = p->filter.slab * first->columns + CACHE_LINE_FLOATS;
    gemm_job job = *first;
    for (int64_t k = 0; k < p->inputs; k += p->filter.slab) {
        const float *slab = first->b + k * taps * job.columns;
        job.depth = lesser(p->filter.slab, p->inputs - k);
        const int64_t count = job.depth * job.columns;
        job.ahead = slab + taps * count;
        job.ahead_floats = taps * count / (p->n_y * p->n_x);
        for (int row = 0; row < p->n_y; row++) {
            p->transform->weights(slab, count, count, row, made, made_point);
            for (int64_t x = 0; x < p->n_x; x++, job.ahead += job.ahead_floats) {
                job.a = first->a + (row * p->n_x + x) * p->input_point + k;
                job.b = made + x * made_point;
                job.c = first->c + (row * p->n_x + x) * p->product_point;
                job.addend = k ? job.c : NULL;
                s->kernels->gemm(&job);
            }
        }
    }
}

/* The products at every point, for the panel of a group that starts at `column`. */
static void multiply_panel(const step *s, const frame *f, int64_t tiles, int64_t group,
                           int64_t column, const float *inputs, float *products) {
    const winograd_conv *p = s->params;
    const float *packed = (const float *)f->data[CONV_WEIGHTS];
    const gemm_job job = {.rows = tiles,
                          .columns = gemm_panel_width(s->kernels, p->outputs - column),
                          .taps = 1,
                          .depth = p->inputs,
                          .a = inputs,
                          .a_stride = p->input_width,
                          .b = packed + winograd_panel_at(&p->filter, group, column),
                          .addend_stride = p->product_width,
                          .c = products,
                          .c_stride = p->product_width,
                          .min = -INFINITY,
                          .max = INFINITY};
    if (p->filter.slab)
        multiply_live(s, &job, (float *)f->scratch + p->weights_at);
    else
        multiply_stored(s, job);
}

static void transform_outputs(const step *s, const frame *f, const tile_block *block,
                              tile_set tiles, row_range columns) {
    const winograd_conv *p = s->params;
    const winograd_form *form = &p->transform->form;
    float *rows[WINOGRAD_LONGEST_SIDE];
    const float *addend_rows[WINOGRAD_LONGEST_SIDE];
    winograd_output job = {.channels = columns.end - columns.begin,
                           .point_stride = p->product_point,
                           .bias = (const float *)f->data[CONV_WEIGHTS] + p->filter.biases +
                                   columns.begin,
                           .rows = rows,
                           .stride = s->operands[CONV_OUT].strides[AXIS_X],
                           .addend_rows = f->data[CONV_ADDEND] ? addend_rows : NULL,
                           .addend_stride = s->operands[CONV_ADDEND].strides[AXIS_X],
                           .min = p->then.min,
                           .max = p->then.max};
    for (tile_strip strip; take_strip(p, block, &tiles, &strip);) {
        const int64_t y = strip.y.begin;
        job.height = strip.y.end - y;
        for (int64_t i = 0; i < job.height; i++) {
            rows[i] = (float *)frame_row(s, f, CONV_OUT, y + i) + columns.begin;
            if (job.addend_rows)
                addend_rows[i] = (float *)frame_row(s, f, CONV_ADDEND, y + i) + columns.begin;
        }
        job.points = (float *)f->scratch + p->products_at + strip.first * p->product_width;
        for (job.x = strip.x.begin; job.x < strip.x.end; job.x += form->m_x) {
            job.width = lesser(form->m_x, strip.x.end - job.x);
            p->transform->output(&job);
            job.points += p->product_width;
        }
        for (int64_t i = 0; i < job.height; i++)
            activate_rows(s->kernels, &p->then, rows[i] + strip.x.begin * job.stride, job.stride,
                          strip.x.end - strip.x.begin, job.channels);
    }
}

static void compute_panels(const step *s, const frame *f, const tile_block *block,
                           row_range panels) {
    const winograd_conv *p = s->params;
    const row_range group = {0, 1};
    const tile_set uneven = find_uneven_tiles(s, f, block, group);
    const tile_set even = first_tiles(block->count) & ~uneven;
    if (even)
        transform_inputs(s, f, block, (row_range){0, p->inputs});
    for (int64_t panel = panels.begin; even && panel < panels.end && !is_cancelled(f->host);
         panel++) {
        const row_range columns = {gemm_panel_start(s->kernels, p->outputs, panel),
                                   gemm_panel_start(s->kernels, p->outputs, panel + 1)};
        multiply_panel(s, f, block->count, 0, columns.begin, f->scratch,
                       (float *)f->scratch + p->products_at);
        transform_outputs(s, f, block, even, columns);
    }
    convolve_tiles(s, f, block, uneven, group, panels);
}

/* Small groups share their transforms with their neighbours. */
static void compute_groups(const step *s, const frame *f, const tile_block *block,
                           row_range groups) {
    const winograd_conv *p = s->params;
    const row_range panels = {0, gemm_panel_count(s->kernels, p->outputs)};
    const float *inputs = f->scratch;
    float *products = (float *)f->scratch + p->products_at;
    for (int64_t first = groups.begin; first < groups.end && !is_cancelled(f->host);
         first += p->block_groups) {
        const int64_t end = lesser(first + p->block_groups, groups.end);
        const tile_set uneven = find_uneven_tiles(s, f, block, (row_range){first, end});
        transform_inputs(s, f, block, (row_range){first * p->inputs, end * p->inputs});
        for (int64_t i = 0; i < end - first; i++)
            for (int64_t n = 0; n < p->outputs; n += gemm_panel_width(s->kernels, p->outputs - n))
                multiply_panel(s, f, block->count, first + i, n, inputs + i * p->inputs,
                               products + i * p->outputs + n);
        transform_outputs(s, f, block, first_tiles(block->count) & ~uneven,
                          (row_range){first * p->outputs, end * p->outputs});
        convolve_tiles(s, f, block, uneven, (row_range){first, end}, panels);
    }
}

static void compute_tiles(const step *s, const frame *f, row_range rows, row_range tiles,
                          row_range units) {
    const winograd_conv *p = s->params;
    const int64_t blocks = divide_up(tiles.end - tiles.begin, p->block_tiles);
    for (int64_t i = 0; i < blocks && !is_cancelled(f->host); i++) {
        const row_range share = share_of(tiles.end - tiles.begin, 1, i, blocks);
        const tile_block block = {rows, tiles.begin + share.begin, share.end - share.begin};
        (p->groups > 1 ? compute_groups : compute_panels)(s, f, &block, units);
    }
}

static int64_t tile_count(const winograd_conv *p, int64_t rows) {
    return divide_up(rows, p->transform->form.m_y) * p->tiles_x;
}

static void run(const step *s, const frame *f, int64_t part) {
    const winograd_conv *p = s->params;
    const int64_t tile_part = part / p->column_parts;
    const frame image = frame_for_image(s, f, tile_part / p->tile_parts);
    compute_tiles(s, &image, (row_range){0, p->y.output},
                  share_of(tile_count(p, p->y.output), 1, tile_part % p->tile_parts, p->tile_parts),
                  share_of(column_units(s->kernels, p->groups, p->outputs), 1,
                           part % p->column_parts, p->column_parts));
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    const winograd_conv *p = s->params;
    compute_tiles(s, f, rows, (row_range){0, tile_count(p, rows.end - rows.begin)},
                  (row_range){0, column_units(s->kernels, p->groups, p->outputs)});
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const winograd_conv *)s->params)->y, rows);
}

/* ---- Planning ---- */

/* An odd number of lines, so that a tile's points fall in different cache sets. */
static int64_t spread(int64_t floats) {
    return (divide_up(floats, CACHE_LINE_FLOATS) | 1) * CACHE_LINE_FLOATS;
}

/* A block's points stay in L2 if they can, but a GEMM needs rows enough to repay its weights. */
static int64_t tiles_in_block(const compiler *c, const winograd_conv *p) {
    const int64_t tiles = tile_count(p, p->y.output);
    const int64_t tile_bytes =
        p->n_y * p->n_x * (p->input_width + p->product_width) * (int64_t)sizeof(float);
    const int64_t fitting = c->cpu->l2_bytes * 3 / 4 / tile_bytes;
    const int64_t most = clamped(fitting, 3 * c->kernels->gemm_rows, 8 * c->kernels->gemm_rows);
    return divide_up(tiles, divide_up(tiles, lesser(most, MOST_BLOCK_TILES)));
}

static winograd_conv plan(const compiler *c, const conv_layer *layer, size_t variant) {
    const cpu_kernels *k = c->kernels;
    const winograd_kernels *transform = &k->winograd[variant / 2];
    const bool makes_weights = variant % 2;
    const winograd_form *form = &transform->form;
    winograd_conv p = {transform,
                       layer->y,
                       layer->x,
                       layer->filter.groups,
                       layer->filter.outputs,
                       layer->filter.inputs,
                       .n_y = winograd_height(*form),
                       .n_x = winograd_width(*form),
                       .tiles_x = divide_up(layer->x.output, form->m_x),
                       .block_groups = lesser(divide_up(BLOCK_CHANNELS, layer->filter.outputs),
                                              layer->filter.groups),
                       .then = layer->then};
    const int64_t points = p.n_y * p.n_x;
    const int64_t gap = p.inputs % CONFLICTING_FLOATS == 0 ? CACHE_LINE_FLOATS : 0;
    p.input_width = round_up(p.block_groups * p.inputs, k->lanes) + gap;
    const int64_t last_panel = gemm_panel_start(k, p.outputs, gemm_panel_count(k, p.outputs) - 1);
    p.product_width = p.groups > 1 ? p.block_groups * p.outputs
                                   : greater(gemm_panel_width(k, p.outputs - last_panel),
                                             last_panel ? k->panel_width : 0);

    p.block_tiles = tiles_in_block(c, &p);
    p.input_point = spread(p.block_tiles * p.input_width);
    p.product_point = spread(p.block_tiles * p.product_width);
    p.products_at = points * p.input_point;
    p.weights_at = p.products_at + points * p.product_point;
    /* Merged groups are packed whole. */
    const int64_t slab =
        layer->filter.merged > 1 ? p.inputs : LIVE_FLOATS / (p.n_x * k->panel_width) / 4 * 4;
    p.filter =
        winograd_filter_of(k, &layer->filter, (int64_t)variant / 2, makes_weights ? slab : 0);
    p.scratch_floats = p.weights_at + p.n_x * (p.filter.slab * k->widest_panel + CACHE_LINE_FLOATS);
    return p;
}

static double cycles_of(const compiler *c, const conv_layer *layer, const winograd_conv *p) {
    const cpu_costs *cost = c->costs;
    const double lanes = (double)c->kernels->lanes;
    const double points = (double)(p->n_y * p->n_x);
    const double tiles = (double)(layer->out.shape.dims[AXIS_N] * tile_count(p, p->y.output));
    const double blocks = ceil(tiles / (double)p->block_tiles);
    const double inputs = (double)p->inputs;
    const double vectors = (double)p->groups * ceil((double)p->outputs / lanes);
    const double filter = points * inputs * vectors;
    const double calls =
        points * blocks * (double)(p->groups * gemm_panel_count(c->kernels, p->outputs));
    const double products =
        points * tiles * vectors * (inputs * cost->fma + cost->gemm_sum) + calls * cost->gemm_call;
    const double input_vectors = ceil((double)p->groups * inputs / lanes);
    const double transforms = points * tiles *
                              (input_vectors * cost->winograd_input +
                               vectors * cost->winograd_output + cost->winograd_point);
    const double multiplying =
        products + blocks * filter *
                       (p->filter.slab ? cost->winograd_live_weight : cost->winograd_stored_weight);
    const double fetching = (double)p->filter.end * cost->cold_float;
    return fmax(multiplying, fetching) + cost->unhidden_share * fmin(multiplying, fetching) +
           transforms +
           (double)nnc_shape_count(&layer->out.shape) * activation_cycles(c->costs, &layer->then);
}

double winograd_convolution_cycles(const compiler *c, const conv_layer *layer, size_t variant) {
    const window_axis *y = &layer->y;
    const window_axis *x = &layer->x;
    const winograd_form *form = &c->kernels->winograd[variant / 2].form;
    const bool inflates_weights = variant % 2 == 0;
    if (form->r_y != y->kernel || form->r_x != x->kernel || y->stride > 1 || x->stride > 1 ||
        y->dilation > 1 || x->dilation > 1 || (inflates_weights && c->thrift >= NNC_THRIFT_MUCH) ||
        (layer->filter.groups > 1 && layer->filter.outputs % c->kernels->lanes != 0))
        return INFINITY;
    const winograd_conv p = plan(c, layer, variant);
    return cycles_of(c, layer, &p);
}

void add_winograd_convolution(compiler *c, const conv_layer *given, size_t variant) {
    static const step_kind kind = {run, run_rows, input_rows};
    winograd_conv planned = plan(c, given, variant);
    winograd_conv *p = &planned;
    const double cycles = cycles_of(c, given, p);
    conv_layer layer = *given;
    layer.in = conformed(c, layer.in, layout_pixels(4));
    view operands[CONV_OPERANDS];
    step s = conv_step(&layer, operands, add_winograd_filter(c, &layer, &p->filter));
    const int64_t images = layer.out.shape.dims[AXIS_N];
    const int64_t tiles = tile_count(p, p->y.output);
    const int64_t panels = column_units(c->kernels, p->groups, p->outputs);
    const int64_t threads =
        divide_up(lesser(parts_for(c, cycles, images * tiles * panels), even_shares(c)), images);
    /* Threads that split the columns each transform all the inputs. */
    const bool by_columns = tiles < threads * 3 * c->kernels->gemm_rows && panels >= 2 * threads;
    p->tile_parts = by_columns ? 1 : lesser(threads, divide_up(tiles, c->kernels->gemm_rows));
    p->column_parts = lesser(threads / p->tile_parts, panels);

    s.kind = &kind;
    s.kernel = p->filter.slab ? "winograd_live" : "winograd";
    s.params = p;
    s.params_size = sizeof *p;
    s.cycles = cycles;
    s.parts = images * p->tile_parts * p->column_parts;
    s.scratch_bytes = p->scratch_floats * (int64_t)sizeof(float);
    s.row_multiple = p->transform->form.m_y;
    s.tile_height =
        s.row_multiple * divide_up(lesser(p->block_tiles, 4 * c->kernels->gemm_rows), p->tiles_x);
    add_step(c, &s);
}
