/* Convolutions of bytes, as products. A band of input rows is staged once, with its padding, and
 * the kernel finds each row of a window there as one run: nothing is copied for each tap. */
#include "cpu/int8/layers.h"

enum { STAGED_BYTES = 20 << 10, LEAST_BAND_PIXELS = 96, MOST_BAND_PIXELS = 1024 };

/* How an axis is staged. Where the kernel is one cell wide, only the cells that it reads are. */
typedef struct staged_axis {
    int64_t input_step; /* between staged cells */
    int64_t stride;     /* in staged cells */
    int64_t reach;
} staged_axis;

static staged_axis staged_axis_of(const window_axis *a) {
    return a->kernel == 1 ? (staged_axis){a->stride, 1, 1}
                          : (staged_axis){1, a->stride, (a->kernel - 1) * a->dilation + 1};
}

static int64_t staged_extent(const staged_axis *a, int64_t outputs) {
    return (outputs - 1) * a->stride + a->reach;
}

typedef struct product_params {
    window_axis y, x;
    staged_axis staged_y, staged_x;
    row_range inside; /* the cells of a staged row that are not padding */
    int64_t pixel_bytes, row_bytes, band_rows;
    int64_t groups, inputs, outputs;
    panel_layout sizes;
    int64_t bands, shares; /* of each image's rows and of the columns, for threads */
    int64_t image_weights; /* bytes from one image's to the next's */
    int64_t image_encodings, row_encodings; /* entries from one image's or row's to the next's */
    uint8_t flip;
    int32_t zero_point; /* as staged, unless the graph computes it */
    activation then;
    product_job job;
} product_params;

/* A thread's scratch memory. */
typedef struct workspace {
    const uint8_t **starts;
    int32_t *zero_points, *row_sums;
    float *scales;
    uint8_t *staged;
} workspace;

static int64_t table_bytes(const product_params *p) {
    return round_up(p->band_rows * p->x.output * (int64_t)(sizeof(void *) + 3 * sizeof(int32_t)),
                    NNC_HOST_ALIGNMENT);
}

static workspace workspace_in(const product_params *p, void *scratch) {
    const int64_t pixels = p->band_rows * p->x.output;
    int32_t *words = (int32_t *)((const uint8_t **)scratch + pixels);
    return (workspace){scratch, words, words + pixels, (float *)(words + 2 * pixels),
                       (uint8_t *)scratch + table_bytes(p)};
}

/* ---- Running ---- */

static int32_t staged_value(const product_kernels *kernels, uint8_t flipped) {
    return byte_value(kernels->unsigned_input ? NNC_UINT8 : NNC_INT8, flipped);
}

/* May write a little further, over what is staged next. */
static void fill(uint8_t *to, int64_t size, uint64_t pattern) {
    const uint64_t block[] = {pattern, pattern};
    for (int64_t i = 0; i < size; i += sizeof block)
        memcpy(to + i, block, sizeof block);
}

static void stage_band(const step *s, const frame *f, row_range rows, int64_t group,
                       int32_t zero_point, uint8_t *to) {
    const product_params *p = s->params;
    const product_kernels *kernels = &s->kernels->int8.product;
    const int64_t *strides = s->operands[BYTES_IN].strides;
    const uint64_t padding = kernels->widens ? (uint16_t)zero_point * UINT64_C(0x0001000100010001)
                                             : (uint8_t)zero_point * UINT64_C(0x0101010101010101);
    const int64_t first_x = p->inside.begin * p->staged_x.input_step - p->x.pad_begin;
    const int64_t before = p->inside.begin * p->pixel_bytes, after = p->inside.end * p->pixel_bytes;
    stage_job job = {.pixels = p->inside.end - p->inside.begin,
                     .channels = p->inputs,
                     .pixel_stride = strides[AXIS_X] * p->staged_x.input_step,
                     .channel_stride = p->inputs > 1 ? strides[AXIS_C] : 1,
                     .flip = p->flip};
    const int64_t count = staged_extent(&p->staged_y, rows.end - rows.begin);
    for (int64_t i = 0; i < count; i++, to += p->row_bytes) {
        const int64_t y = tap_position(&p->y, rows.begin, 0) + i * p->staged_y.input_step;
        if (y < 0 || y >= p->y.input || job.pixels == 0) {
            fill(to, p->row_bytes, padding);
            continue;
        }
        job.to = to + before;
        job.from = (const uint8_t *)frame_row(s, f, BYTES_IN, y) + first_x * strides[AXIS_X] +
                   group * p->inputs * strides[AXIS_C];
        fill(to, before, padding);
        kernels->stage(&job);
        fill(to + after, p->row_bytes - after, padding);
    }
}

static void list_starts(const product_params *p, const workspace *w, int64_t rows) {
    const int64_t width = p->x.output, pixel_step = p->staged_x.stride * p->pixel_bytes;
    const uint8_t **next = w->starts;
    for (int64_t y = 0; y < rows; y++) {
        const uint8_t *start = w->staged + y * p->staged_y.stride * p->row_bytes;
        for (int64_t x = 0; x < width; x++, start += pixel_step)
            *next++ = start;
    }
}

/* Returns the first row's zero point. */
static int32_t list_encodings(const step *s, const frame *f, const workspace *w, row_range rows) {
    const product_params *p = s->params;
    for (int64_t y = rows.begin, i = 0; y < rows.end; y++) {
        const uint8_t stored = (uint8_t)f->data[BYTES_ZERO_POINT][y * p->row_encodings];
        for (int64_t x = 0; x < p->x.output; x++, i++) {
            w->zero_points[i] = staged_value(&s->kernels->int8.product, stored ^ p->flip);
            if (f->data[BYTES_SCALE])
                w->scales[i] = packing_float(f->data[BYTES_SCALE], y * p->row_encodings);
        }
    }
    return w->zero_points[0];
}

/* Multiplies a staged band, as many rows at a time as have evenly spaced pixels in the output. */
static void multiply_band(const step *s, const frame *f, const workspace *w, row_range rows,
                          int64_t group, row_range columns) {
    const product_params *p = s->params;
    const view *out = &s->operands[BYTES_OUT];
    const int64_t element = (int64_t)nnc_type_size(out->type), width = p->x.output;
    const int64_t pixel_stride = out->strides[width > 1 ? AXIS_X : AXIS_Y],
                  ring = f->ring[BYTES_OUT];
    const bool even = out->strides[AXIS_Y] == width * pixel_stride;
    product_job job = p->job;
    job.ones = (const uint8_t *)f->data[BYTES_WEIGHTS];
    job.panels = job.ones + p->sizes.ones_bytes + group * p->sizes.group_bytes +
                 columns.begin * p->sizes.column_bytes;
    job.columns = columns.end - columns.begin;
    job.out_stride = pixel_stride * element;
    job.row_sums = w->row_sums;
    for (int64_t y = rows.begin, count = 0; y < rows.end; y += count) {
        const int64_t first = (y - rows.begin) * width;
        const wide_result wide = {w->zero_points + first,
                                  f->data[BYTES_SCALE] ? w->scales + first : NULL, p->then.min,
                                  p->then.max};
        count = !even ? 1 : ring ? lesser(rows.end - y, ring - y % ring) : rows.end - y;
        job.rows = count * width;
        job.starts = w->starts + first;
        job.out = (uint8_t *)frame_row(s, f, BYTES_OUT, y) +
                  (group * p->outputs + columns.begin) * element;
        job.wide = element > 1 ? &wide : NULL;
        s->kernels->int8.product.multiply(&job);
        activate_rows(s->kernels, &p->then, (float *)job.out, pixel_stride, job.rows, job.columns);
    }
}

static void compute(const step *s, const frame *f, row_range rows, row_range columns) {
    const product_params *p = s->params;
    const workspace w = workspace_in(p, f->scratch);
    list_starts(p, &w, lesser(p->band_rows, rows.end - rows.begin));
    for (int64_t y = rows.begin; y < rows.end; y += p->band_rows) {
        const row_range band = {y, lesser(y + p->band_rows, rows.end)};
        const int32_t zero_point =
            f->data[BYTES_ZERO_POINT] ? list_encodings(s, f, &w, band) : p->zero_point;
        for (int64_t group = 0; group < p->groups; group++) {
            stage_band(s, f, band, group, zero_point, w.staged);
            multiply_band(s, f, &w, band, group, columns);
        }
    }
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    compute(s, f, rows, (row_range){0, ((const product_params *)s->params)->outputs});
}

static void run(const step *s, const frame *whole, int64_t part) {
    const product_params *p = s->params;
    if (s->parts == 1) {
        run_rows(s, whole, (row_range){0, p->y.output});
        return;
    }
    const int64_t image = part / (p->bands * p->shares);
    const row_range rows = share_of(p->y.output, 1, part / p->shares % p->bands, p->bands);
    const row_range columns =
        share_of(p->outputs, s->kernels->int8.product.panel_width, part % p->shares, p->shares);
    const int64_t steps[BYTES_OPERANDS] = {s->operands[BYTES_OUT].strides[AXIS_N],
                                           s->operands[BYTES_IN].strides[AXIS_N], p->image_weights,
                                           p->image_encodings, p->image_encodings};
    frame f = *whole;
    for (int i = 0; i < BYTES_OPERANDS; i++)
        if (f.data[i])
            f.data[i] += image * steps[i] * (int64_t)nnc_type_size(s->operands[i].type);
    if (rows.begin < rows.end && columns.begin < columns.end)
        compute(s, &f, rows, columns);
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const product_params *)s->params)->y, rows);
}

/* ---- A second factor that the graph computes ---- */

typedef struct repacking {
    byte_filter filter;
    const nnc_tensor *factor;
} repacking;

static void repack(const step *s, const frame *f, int64_t part) {
    const repacking *p = s->params;
    pack_panels(&s->kernels->int8.product, &p->filter, p->factor,
                (const uint8_t *)f->data[1] + part * s->operands[1].strides[0], f->data[2],
                (uint8_t *)f->data[0] + part * s->operands[0].strides[0]);
}

static view add_repacking(compiler *c, const conv_layer *layer, const byte_filter *filter,
                          view factor, int64_t bytes) {
    static const step_kind kind = {.run = repack};
    const repacking p = {*filter, layer->weights};
    const view bias = input_in(c, layer->bias, layout_dense(1));
    const view packed =
        temporary(c, NNC_UINT8, NNC_SHAPE(factor.shape.dims[0], bytes), layout_dense(2));
    add_step(c, &(step){&kind, "int8_pack", PARAMS(p), OPERANDS(packed, factor, bias),
                        .parts = factor.shape.dims[0],
                        .cycles = 2 * (double)nnc_shape_count(&factor.shape)});
    return packed;
}

/* ---- Compiling ---- */

static void plan_staging(const compiler *c, const conv_layer *layer, product_params *p) {
    const product_kernels *kernels = &c->kernels->int8.product;
    p->staged_y = staged_axis_of(&p->y);
    p->staged_x = staged_axis_of(&p->x);
    const int64_t cells = staged_extent(&p->staged_x, p->x.output),
                  input_step = p->staged_x.input_step;
    p->inside.begin = lesser(divide_up(greater(p->x.pad_begin, 0), input_step), cells);
    p->inside.end =
        greater(lesser(divide_up(greater(p->x.input + p->x.pad_begin, 0), input_step), cells),
                p->inside.begin);
    p->pixel_bytes = p->inputs * (kernels->widens ? 2 : 1);
    p->row_bytes = cells * p->pixel_bytes;
    /* A band is read once for each panel, and a panel once for each band. */
    const int64_t fitting =
        (STAGED_BYTES / p->row_bytes - p->staged_y.reach) / p->staged_y.stride + 1;
    const int64_t least = divide_up(
        c->thrift >= NNC_THRIFT_MUCH ? 4 * kernels->tile_rows : LEAST_BAND_PIXELS, p->x.output);
    const int64_t wanted = greater(lesser(fitting, MOST_BAND_PIXELS / p->x.output), least);
    p->band_rows = divide_up(p->y.output, divide_up(p->y.output, wanted));
    p->flip = (layer->in.type == NNC_UINT8) == kernels->unsigned_input ? 0 : SIGN_BIT;
}

/* A row of the window is one run, unless its taps have gaps between them. */
static void plan_runs(compiler *c, product_params *p, byte_filter *filter) {
    const int64_t runs_in_row = p->x.dilation > 1 ? p->x.kernel : 1;
    filter->run_count = p->y.kernel * runs_in_row;
    filter->run_steps =
        divide_up(p->x.kernel / runs_in_row * p->inputs, c->kernels->int8.product.step_depth);
    int64_t *offsets = compiler_allocate(c, (size_t)filter->run_count, sizeof *offsets);
    for (int64_t i = 0; offsets && i < filter->run_count; i++)
        offsets[i] = i / runs_in_row * p->y.dilation * p->row_bytes +
                     i % runs_in_row * p->x.dilation * p->pixel_bytes;
    p->job.run_count = filter->run_count;
    p->job.run_steps = filter->run_steps;
    p->job.run_offsets = offsets;
}

/* Threads take rows, or columns where that shares out more weights than it stages twice. */
static void plan_parts(const compiler *c, product_params *p, step *s) {
    const int64_t images = s->operands[BYTES_OUT].shape.dims[AXIS_N];
    const int64_t panels = divide_up(p->outputs, c->kernels->int8.product.panel_width);
    const int64_t parts = divide_up(parts_for(c, s->cycles, images * p->y.output * panels), images);
    const bool by_columns =
        panels >= 2 * parts && (p->y.output < parts || p->y.output * p->x.output < p->outputs);
    p->bands = by_columns ? 1 : lesser(parts, p->y.output);
    p->shares = lesser(parts / p->bands, panels);
    s->parts = images * p->bands * p->shares;
}

static view encoding_view(compiler *c, uint32_t index) {
    const nnc_tensor *entries = nnc_node_input(c->node, index);
    return entries ? input_in(c, entries, layout_dense(entries->shape.rank)) : (view){0};
}

void add_byte_product(compiler *c, const conv_layer *layer, view factor) {
    static const step_kind kind = {.run = run, .run_rows = run_rows, .input_rows = input_rows};
    const product_kernels *kernels = &c->kernels->int8.product;
    const nnc_tensor *x = c->node->inputs[0];
    byte_filter filter = byte_filter_of(c, layer);
    product_params p = {layer->y,
                        layer->x,
                        .groups = filter.shape.groups,
                        .inputs = filter.shape.inputs,
                        .outputs = filter.shape.outputs,
                        .then = layer->then,
                        .job = {.offset_weights = has_offset_weights(layer->weights),
                                .large_factors = has_large_factors(&filter, layer->weights),
                                .range = layer->range}};
    plan_staging(c, layer, &p);
    plan_runs(c, &p, &filter);
    if (nnc_tensor_is_quantized(x))
        filter.input_zero_point = p.zero_point =
            staged_value(kernels, (uint8_t)zero_point_of(x, 0) ^ p.flip);
    p.sizes = panel_layout_of(kernels, &filter, layer->weights);
    p.image_weights = factor.storage && factor.shape.dims[0] > 1 ? p.sizes.bytes : 0;

    const view weights = factor.storage ? add_repacking(c, layer, &filter, factor, p.sizes.bytes)
                                        : add_packed_panels(c, layer, &filter);
    const view zero_points = encoding_view(c, BYTES_ZERO_POINT);
    const view scales = encoding_view(c, BYTES_SCALE);
    if (zero_points.storage && nnc_shape_count(&zero_points.shape) > 1) {
        p.image_encodings = nnc_node_is(c->node, "ConvInteger");
        p.row_encodings = !p.image_encodings;
    }
    const double pixels = (double)(layer->out.shape.dims[AXIS_N] * p.y.output * p.x.output);
    const double columns = (double)(p.groups * round_up(p.outputs, kernels->lanes));
    step s = {&kind,
              "int8_gemm",
              PARAMS(p),
              OPERANDS(layer->out, layer->in, weights, zero_points, scales),
              .row_operands = factor.storage || zero_points.storage ? 0 : IMAGE_TO_IMAGE,
              .tile_height = lesser(divide_up(LEAST_BAND_PIXELS, p.x.output), p.band_rows),
              .scratch_bytes = table_bytes(&p) +
                               staged_extent(&p.staged_y, p.band_rows) * p.row_bytes + STAGE_SLACK,
              .weight_bytes = p.sizes.bytes,
              .cycles = (pixels + 1) * columns * ((double)p.sizes.column_bytes / kernels->rate),
              .flops = 2 * (uint64_t)nnc_shape_count(&layer->out.shape) *
                       (uint64_t)(p.inputs * p.y.kernel * p.x.kernel)};
    plan_parts(c, &p, &s);
    add_step(c, &s);
}
