/* Convolution as a GEMM that reads the image in place. Each output pixel is a row of the GEMM;
 * a small indirection buffer, made a block of pixels at a time, says where each of its taps lies.
 */
#include "cpu/kernels/unroll.h"
#include "cpu/ops/conv.h"

#include <math.h>

enum {
    INDIRECTION_ENTRIES = 2048,
    CHAIN_TILE_PIXELS = 48,  /* of a tile in a chain; half as many where memory is short */
    LEAST_SHARE_PIXELS = 20, /* to repay reading every weight */
};

typedef struct gemm_conv {
    void (*multiply)(const gemm_job *job);
    window_axis y, x;
    int64_t groups, outputs, inputs;
    int64_t taps_x, depth; /* a narrow filter has one tap a row, as deep as the row is wide */
    bool pointwise;        /* each output pixel reads just one input pixel: the GEMM is direct */
    bool even;             /* rows follow each other as pixels do, in all that is read by stride */
    int64_t block_pixels;
    int64_t pixel_parts, column_parts;
    filter_layout at;
    bool prefetches; /* each panel, while the one before it is in use */
    activation then;
} gemm_conv;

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
    const gemm_conv *p = s->params;
    const int64_t pixel = s->operands[CONV_IN].strides[AXIS_X];
    const int64_t spacing = p->x.stride * pixel;
    const row_range inside = row ? cells_inside(&p->x, first, count) : (row_range){0};
    int64_t i = 0;
    for (; i < inside.begin; i++)
        entries[i] = zeros;
    PARTLY_UNROLLED_FOR (; i < inside.end; i++)
        entries[i] = row + (first * pixel + i * spacing);
    for (; i < count; i++)
        entries[i] = zeros;
}

/* Fills [tap][pixel] for `count` pixels from (y, x) on. */
static void fill_indirection(const step *s, const frame *f, int64_t y, int64_t x, int64_t count,
                             const float **indirection) {
    const gemm_conv *p = s->params;
    const float *zeros = (const float *)f->data[CONV_WEIGHTS];
    for (int64_t done = 0, run = 0; done < count; done += run, x = 0, y++) {
        run = lesser(count - done, p->x.output - x);
        const float **entries = indirection + done;
        for (int64_t ky = 0; ky < p->y.kernel; ky++) {
            const int64_t in_y = tap_position(&p->y, y, ky);
            const float *row =
                in_y >= 0 && in_y < p->y.input ? frame_row(s, f, CONV_IN, in_y) : NULL;
            for (int64_t kx = 0; kx < p->taps_x; kx++, entries += count)
                list_tap(s, row, tap_position(&p->x, x, kx), run, zeros, entries);
        }
    }
}

static float *pixel_at(const step *s, const frame *f, int operand, int64_t y, int64_t x) {
    return (float *)frame_row(s, f, operand, y) + x * s->operands[operand].strides[AXIS_X];
}

/* `share` is of the groups if there are several, else of the panels. */
static void multiply_block(const step *s, const frame *f, int64_t y, int64_t x, int64_t count,
                           row_range share) {
    const gemm_conv *p = s->params;
    const bool grouped = p->groups > 1;
    const int64_t column = grouped ? 0 : gemm_panel_start(s->kernels, p->outputs, share.begin);
    const int64_t end = grouped ? p->outputs : gemm_panel_start(s->kernels, p->outputs, share.end);
    gemm_job job = {.rows = count,
                    .columns = end - column,
                    .taps = p->y.kernel * p->taps_x,
                    .depth = p->depth,
                    .a_stride = s->operands[CONV_IN].strides[AXIS_X] * p->x.stride,
                    .addend_stride = s->operands[CONV_ADDEND].strides[AXIS_X],
                    .c_stride = s->operands[CONV_OUT].strides[AXIS_X],
                    .min = p->then.min,
                    .max = p->then.max};
    job.ahead_floats = job.taps * job.depth * lesser(s->kernels->panel_width, p->at.bias_size);
    if (!p->pointwise) {
        fill_indirection(s, f, y, x, count, f->scratch);
        job.indirection = f->scratch;
    }
    const float *in =
        p->pointwise ? pixel_at(s, f, CONV_IN, y * p->y.stride, x * p->x.stride) : NULL;
    const float *addend = f->data[CONV_ADDEND] ? pixel_at(s, f, CONV_ADDEND, y, x) : NULL;
    float *out = pixel_at(s, f, CONV_OUT, y, x);
    const float *packed = (const float *)f->data[CONV_WEIGHTS];
    const row_range groups = grouped ? share : (row_range){0, 1};
    for (int64_t group = groups.begin; group < groups.end; group++) {
        job.a_offset = group * p->inputs;
        job.a = in ? in + job.a_offset : NULL;
        job.bias = packed + p->at.biases + group * p->at.bias_size + column;
        job.b = packed + p->at.panels + group * p->at.panels_size + column * job.taps * job.depth;
        job.ahead = p->prefetches ? job.b + job.ahead_floats : NULL;
        job.addend = addend ? addend + group * p->outputs + column : NULL;
        job.c = out + group * p->outputs + column;
        p->multiply(&job);
    }
    activate_rows(s->kernels, &p->then, out + groups.begin * p->outputs + column, job.c_stride,
                  count, (groups.end - groups.begin) * job.columns);
}

static void multiply_pixels(const step *s, const frame *f, row_range pixels, row_range share) {
    const gemm_conv *p = s->params;
    const int64_t width = p->x.output;
    const int64_t tile = s->kernels->gemm_rows;
    for (int64_t at = pixels.begin, count = 0; at < pixels.end; at += count) {
        const int64_t y = at / width;
        /* The rings of indirect inputs wrap without harm. */
        int64_t rows = p->even ? p->y.output - y : 1;
        for (int i = CONV_OUT; i <= CONV_ADDEND; i++)
            if (f->ring[i] && (i != CONV_IN || p->pointwise))
                rows = lesser(rows, f->ring[i] - y % f->ring[i]);
        count = lesser((y + rows) * width, pixels.end) - at;
        if (count > p->block_pixels)
            count = round_up(divide_up(count, divide_up(count, p->block_pixels)),
                             lesser(tile, p->block_pixels));
        multiply_block(s, f, y, at - y * width, count, share);
    }
}

static void run(const step *s, const frame *f, int64_t part) {
    const gemm_conv *p = s->params;
    const int64_t pixel_part = part / p->column_parts;
    const frame image = frame_for_image(s, f, pixel_part / p->pixel_parts);
    multiply_pixels(
        s, &image,
        share_of(p->y.output * p->x.output, 1, pixel_part % p->pixel_parts, p->pixel_parts),
        share_of(column_units(s->kernels, p->groups, p->outputs), 1, part % p->column_parts,
                 p->column_parts));
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    const gemm_conv *p = s->params;
    multiply_pixels(s, f, (row_range){rows.begin * p->x.output, rows.end * p->x.output},
                    (row_range){0, column_units(s->kernels, p->groups, p->outputs)});
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const gemm_conv *)s->params)->y, rows);
}

/* ---- Narrow inputs, laid out with their side padding ---- */

static void widen_rows(const step *s, const frame *f, row_range rows) {
    const int64_t pad = *(const int64_t *)s->params;
    const view *in = &s->operands[1];
    const int64_t channels = in->shape.dims[AXIS_C];
    const int64_t width = in->shape.dims[AXIS_X];
    const int64_t after = s->operands[0].shape.dims[AXIS_X] - pad - width;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const float *from = frame_row(s, f, 1, y);
        float *to = memset(frame_row(s, f, 0, y), 0, (size_t)(pad * channels) * sizeof *to);
        to += pad * channels;
        memset(to + width * channels, 0, (size_t)(after * channels) * sizeof *to);
        if (in->strides[AXIS_X] == channels && (channels == 1 || in->strides[AXIS_C] == 1))
            memcpy(to, from, (size_t)(width * channels) * sizeof *to);
        else if (in->strides[AXIS_X] == 1)
            s->kernels->transpose(from, in->strides[AXIS_C], channels, width, to, channels);
        else
            for (int64_t i = 0; i < width * channels; i++)
                to[i] =
                    from[i / channels * in->strides[AXIS_X] + i % channels * in->strides[AXIS_C]];
    }
}

/* Afterwards each row of a window is one contiguous run. */
static void widen_input(compiler *c, conv_layer *layer) {
    static const step_kind kind = {.run_rows = widen_rows};
    window_axis *x = &layer->x;
    const view in = layer->in;
    nnc_shape shape = in.shape;
    shape.dims[AXIS_X] = greater(x->pad_begin + x->input, (x->output - 1) * x->stride + x->kernel);
    if (shape.dims[AXIS_X] == x->input && in.strides[AXIS_X] == shape.dims[AXIS_C] &&
        in.strides[AXIS_C] == 1)
        return;
    layer->in = temporary(c, NNC_FLOAT32, shape, layout_pixels(4));
    add_step(c, &(step){&kind, "widen", PARAMS(x->pad_begin), OPERANDS(layer->in, in),
                        .row_operands = IMAGE_TO_IMAGE, .cycles = (double)nnc_shape_count(&shape)});
    x->input = shape.dims[AXIS_X];
    x->pad_begin = 0;
}

/* ---- Planning ---- */

static bool rows_follow(const view *v) {
    return !v->storage || v->strides[AXIS_Y] == v->shape.dims[AXIS_X] * v->strides[AXIS_X];
}

/* A network's last layer, typically: one with outputs for half a vector at most. */
static bool suits_dots(const cpu_kernels *kernels, const filter_shape *f) {
    return f->groups == 1 && f->merged <= 1 && !filter_is_narrow(f) &&
           f->inputs >= kernels->lanes &&
           f->outputs <= lesser(kernels->lanes / 2, DOTS_MOST_COLUMNS);
}

static double dots_cycles(const compiler *c, const conv_layer *layer) {
    const double tap_cycles = 2.0, result_cycles = 3.0; /* besides the multiply-adds */
    const filter_shape *f = &layer->filter;
    const double taps = (double)(f->height * f->width);
    const double products = taps * (double)divide_up(f->inputs, c->kernels->lanes);
    return (double)nnc_shape_count(&layer->out.shape) *
           (products * GEMM_CYCLES_PER_FMA + taps * tap_cycles / (double)f->outputs +
            result_cycles + activation_cycles(&layer->then));
}

double gemm_convolution_cycles(const compiler *c, const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    if (suits_dots(c->kernels, f))
        return dots_cycles(c, layer);
    const double outputs = (double)nnc_shape_count(&layer->out.shape);
    const double pixels = outputs / (double)(f->groups * f->outputs);
    const double vectors = (double)(f->groups * divide_up(f->outputs, c->kernels->lanes));
    const double depth = (double)(f->inputs * f->height * f->width);
    /* Starting and storing a sum takes about 4 multiply-adds, and a small group's move to a tap 3.
     */
    const double overhead = 4 + (f->groups > 1 ? 3.0 * (double)(f->height * f->width) : 0);
    const double arithmetic = pixels * vectors * (depth + overhead) * GEMM_CYCLES_PER_FMA;
    const double fetching = vectors * (double)c->kernels->lanes * depth * CYCLES_PER_COLD_FLOAT;
    return fmax(arithmetic, fetching) + outputs * activation_cycles(&layer->then);
}

/* As many pixels as keep their inputs in L2 while all the panels pass, or in L1 where the panels
 * are few enough to stay in L2. */
static int64_t block_pixels(const compiler *c, const gemm_conv *p, int64_t weight_bytes) {
    enum { LEAST_IN_L1 = 48, MOST_IN_L1 = 96, LEAST_IN_L2 = 54, MOST_IN_L2 = 204 };
    const int64_t taps = p->y.kernel * p->taps_x;
    const int64_t reach = lesser(taps, 2 * p->y.stride * p->x.stride);
    const int64_t pixel_bytes = reach * p->groups * p->depth * (int64_t)sizeof(float);
    int64_t pixels = weight_bytes < c->cpu->l2_bytes / 4
                         ? clamped(c->cpu->l1_bytes / 2 / pixel_bytes, LEAST_IN_L1, MOST_IN_L1)
                         : clamped(c->cpu->l2_bytes / 2 / pixel_bytes, LEAST_IN_L2, MOST_IN_L2);
    if (!p->pointwise)
        pixels = clamped(INDIRECTION_ENTRIES / taps, 1, pixels);
    const int64_t tile = c->kernels->gemm_rows;
    return pixels < tile ? pixels : pixels / tile * tile;
}

/* Threads keep to their own pixels from layer to layer, since a line from another core's cache
 * costs far more than a prefetched weight. They split the columns only when pixels run out. */
static int64_t split_work(const compiler *c, gemm_conv *p, const step *s) {
    const int64_t images = s->operands[CONV_OUT].shape.dims[AXIS_N];
    const int64_t pixels = p->y.output * p->x.output;
    const int64_t units = column_units(c->kernels, p->groups, p->outputs);
    const int64_t least = units < c->threads ? c->kernels->gemm_rows : LEAST_SHARE_PIXELS;
    const int64_t wanted =
        divide_up(parts_for(c, s->cycles, images * divide_up(pixels, least) * units), images);
    const int64_t whole_blocks = pixels / p->block_pixels / c->threads * c->threads;
    p->pixel_parts = lesser(wanted, greater(clamped(pixels / least, 1, c->threads), whole_blocks));
    p->column_parts = clamped(wanted / p->pixel_parts, 1, units);
    return images * p->pixel_parts * p->column_parts;
}

static bool keeps_cells(const window_axis *axis) {
    return axis->kernel == 1 && axis->stride == 1 && axis->pad_begin == 0 &&
           axis->output == axis->input;
}

/* With `whole_rows`, each row of the window is one run. */
static gemm_conv plan(const compiler *c, const conv_layer *layer, bool whole_rows) {
    const filter_shape *f = &layer->filter;
    gemm_conv p = {.y = layer->y,
                   .x = layer->x,
                   .groups = f->groups,
                   .outputs = f->outputs,
                   .inputs = f->inputs,
                   .taps_x = whole_rows ? 1 : f->width,
                   .depth = f->inputs * (whole_rows ? f->width : 1),
                   .pointwise = keeps_cells(&layer->y) && keeps_cells(&layer->x),
                   .then = layer->then};
    p.even = rows_follow(&layer->out) && rows_follow(&layer->addend) &&
             (!p.pointwise || rows_follow(&layer->in));
    if (suits_dots(c->kernels, f)) {
        p.multiply = c->kernels->dots;
        p.at = dots_layout_of(c->kernels, f);
    } else {
        p.multiply = c->kernels->gemm;
        p.at = filter_layout_of(c->kernels, f, f->height * f->width);
    }
    const int64_t weight_bytes = p.at.end * (int64_t)sizeof(float);
    p.block_pixels = block_pixels(c, &p, weight_bytes);
    p.prefetches = p.multiply == c->kernels->gemm && weight_bytes > c->cpu->l1_bytes;
    return p;
}

void add_gemm_convolution(compiler *c, const conv_layer *given) {
    static const step_kind same_rows = {run, run_rows};
    static const step_kind windowed = {run, run_rows, input_rows};
    conv_layer layer = *given;
    const bool narrow = filter_is_narrow(&layer.filter) && layer.x.dilation == 1 &&
                        layer.x.pad_begin >= 0 && layer.x.stride <= layer.x.input;
    if (narrow)
        widen_input(c, &layer);
    else
        layer.in = conformed(c, layer.in, layout_pixels(4));

    gemm_conv p = plan(c, &layer, narrow);
    const bool by_dots = p.multiply == c->kernels->dots;
    view operands[CONV_OPERANDS];
    step s = conv_step(&layer, operands,
                       by_dots ? add_packed_dots_filter(c, &layer)
                               : add_packed_filter(c, &layer, NULL, 0));
    s.kind = keeps_cells(&p.y) ? &same_rows : &windowed;
    s.kernel = by_dots ? "dots" : p.pointwise ? "gemm" : "conv_gemm";
    s.params = &p;
    s.params_size = sizeof p;
    s.cycles = gemm_convolution_cycles(c, &layer);
    s.parts = split_work(c, &p, &s);
    s.tile_height =
        divide_up(CHAIN_TILE_PIXELS / (c->thrift >= NNC_THRIFT_MUCH ? 2 : 1), p.x.output);
    if (!p.pointwise)
        s.scratch_bytes = p.y.kernel * p.taps_x * lesser(p.block_pixels, p.y.output * p.x.output) *
                          (int64_t)sizeof(float *);
    add_step(c, &s);
}
