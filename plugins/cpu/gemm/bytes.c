/* Feeds bytes to a kernel. Unless it can read them where they are, a block's input is staged once,
 * with its padding, and the kernel finds each row of a window there as one run: nothing is copied
 * for each tap. A block is a band of whole rows, or a piece of one very wide row. */
#include "cpu/gemm/gemm.h"
#include "cpu/int8/layers.h"

enum {
    STAGED_BYTES = 20 << 10,
    HELD_BYTES = 8 << 10,
    LEAST_BAND_PIXELS = 96,
    MOST_BAND_PIXELS = 1024
};

/* The places of the input's encoding among a node's inputs. */
enum { ZERO_POINT_INPUT = 3, SCALE_INPUT };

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

typedef struct byte_plan {
    staged_axis staged_y, staged_x;
    int64_t block_width; /* in output pixels */
    int64_t pixel_bytes, row_bytes;
    int64_t row_encodings; /* entries from one row's to the next's */
    uint8_t flip;
    bool in_place;
    int32_t zero_point; /* as staged, unless the graph computes it */
    product_job job;
    byte_epilogue then;
    int64_t held_columns; /* of results that wait in the scratch for their addend */
    int64_t held_at;
} byte_plan;

/* A thread's scratch memory. */
typedef struct workspace {
    const uint8_t **starts;
    int32_t *zero_points, *row_sums;
    float *scales;
    uint8_t *staged;
} workspace;

static int64_t table_bytes(const gemm_plan *p) {
    return round_up(p->block_pixels * (int64_t)(sizeof(void *) + 3 * sizeof(int32_t)),
                    NNC_HOST_ALIGNMENT);
}

static workspace workspace_in(const gemm_plan *p, void *scratch) {
    const int64_t pixels = p->block_pixels;
    int32_t *words = (int32_t *)((const uint8_t **)scratch + pixels);
    return (workspace){scratch, words, words + pixels, (float *)(words + 2 * pixels),
                       (uint8_t *)scratch + table_bytes(p)};
}

/* ---- Running ---- */

/* May write a little further, over what is staged next. */
static void fill(uint8_t *to, int64_t size, uint64_t pattern) {
    const uint64_t block[] = {pattern, pattern};
    for (int64_t i = 0; i < size; i += sizeof block)
        memcpy(to + i, block, sizeof block);
}

/* Of the cells of a staged row that starts at input cell `first`, those that are not padding. */
static row_range cells_inside(const gemm_plan *p, int64_t first) {
    const byte_plan *own = p->feed;
    const int64_t cells = staged_extent(&own->staged_x, own->block_width);
    const int64_t spacing = own->staged_x.input_step;
    const int64_t begin = lesser(divide_up(greater(-first, 0), spacing), cells);
    return (row_range){begin,
                       clamped(divide_up(greater(p->x.input - first, 0), spacing), begin, cells)};
}

static void point_at_input(const step *s, const frame *f, const gemm_call *call) {
    const gemm_plan *p = s->params;
    const byte_plan *own = p->feed;
    const int64_t stride = s->operands[CONV_IN].strides[AXIS_X];
    const uint8_t **next = workspace_in(p, f->scratch).starts, **end = next + call->pixels;
    for (int64_t y = call->y; next < end; y++) {
        const uint8_t *row = (const uint8_t *)frame_row(s, f, CONV_IN, y * p->y.stride) +
                             call->x * p->x.stride * stride + call->group * p->filter.inputs;
        for (int64_t x = 0, count = lesser(own->block_width, end - next); x < count; x++)
            *next++ = row + x * p->x.stride * stride;
    }
}

static void stage_group(const step *s, const frame *f, const gemm_call *call) {
    const gemm_plan *p = s->params;
    const byte_plan *own = p->feed;
    if (own->in_place) {
        point_at_input(s, f, call);
        return;
    }
    const product_kernels *kernels = &s->kernels->int8.product;
    const int64_t *strides = s->operands[CONV_IN].strides;
    const workspace w = workspace_in(p, f->scratch);
    const int32_t zero_point = f->data[GEMM_ZERO_POINT] ? w.zero_points[0] : own->zero_point;
    const uint64_t padding = kernels->widens ? (uint16_t)zero_point * UINT64_C(0x0001000100010001)
                                             : (uint8_t)zero_point * UINT64_C(0x0101010101010101);
    const int64_t left = tap_position(&p->x, call->x, 0);
    const row_range inside = cells_inside(p, left);
    const int64_t skipped = (left + inside.begin * own->staged_x.input_step) * strides[AXIS_X] +
                            call->group * p->filter.inputs * strides[AXIS_C];
    const int64_t before = inside.begin * own->pixel_bytes, after = inside.end * own->pixel_bytes;
    stage_job job = {.pixels = inside.end - inside.begin,
                     .channels = p->filter.inputs,
                     .pixel_stride = strides[AXIS_X] * own->staged_x.input_step,
                     .channel_stride = p->filter.inputs > 1 ? strides[AXIS_C] : 1,
                     .flip = own->flip};
    const int64_t count = staged_extent(&own->staged_y, divide_up(call->pixels, own->block_width));
    uint8_t *to = w.staged;
    for (int64_t i = 0; i < count; i++, to += own->row_bytes) {
        const int64_t y = tap_position(&p->y, call->y, 0) + i * own->staged_y.input_step;
        if (y < 0 || y >= p->y.input || job.pixels == 0) {
            fill(to, own->row_bytes, padding);
            continue;
        }
        job.to = to + before;
        job.from = (const uint8_t *)frame_row(s, f, CONV_IN, y) + skipped;
        fill(to, before, padding);
        kernels->stage(&job);
        fill(to + after, own->row_bytes - after, padding);
    }
}

/* They are the same for every block. */
static void list_starts(const step *s, const frame *f, int64_t pixels) {
    const gemm_plan *p = s->params;
    const byte_plan *own = p->feed;
    const workspace w = workspace_in(p, f->scratch);
    const int64_t width = own->block_width, pixel_step = own->staged_x.stride * own->pixel_bytes;
    const uint8_t **next = w.starts;
    for (int64_t y = 0; !own->in_place && y * width < lesser(pixels, p->block_pixels); y++) {
        const uint8_t *start = w.staged + y * own->staged_y.stride * own->row_bytes;
        for (int64_t x = 0; x < width; x++, start += pixel_step)
            *next++ = start;
    }
}

static void list_encodings(const step *s, const frame *f, const gemm_call *block) {
    const gemm_plan *p = s->params;
    const byte_plan *own = p->feed;
    const workspace w = workspace_in(p, f->scratch);
    for (int64_t y = block->y, i = 0; f->data[GEMM_ZERO_POINT] && i < block->pixels; y++) {
        const uint8_t stored = (uint8_t)f->data[GEMM_ZERO_POINT][y * own->row_encodings];
        for (int64_t x = 0; x < own->block_width; x++, i++) {
            w.zero_points[i] =
                flipped_value(s->kernels->int8.product.unsigned_input, stored ^ own->flip);
            if (f->data[GEMM_SCALE])
                w.scales[i] = packing_float(f->data[GEMM_SCALE], y * own->row_encodings);
        }
    }
}

/* By way of the scratch, a few panels at a time, since the output may be the addend. */
static void multiply_and_add(const step *s, const frame *f, const gemm_call *call,
                             product_job job) {
    const gemm_plan *p = s->params;
    const byte_plan *own = p->feed;
    job.out = (uint8_t *)f->scratch + own->held_at;
    for (int64_t done = 0; done < call->columns; done += job.columns) {
        job.out_stride = job.columns = lesser(call->columns - done, own->held_columns);
        job.panels = (const uint8_t *)call->panels + done * p->weights.column_bytes;
        kernel_of(s).bytes(&job);
        finish_bytes(s->kernels, &own->then,
                     (byte_map_job){job.rows,
                                    job.columns,
                                    (uint8_t *)call->out + done,
                                    call->out_stride,
                                    {job.out, (const uint8_t *)call->addend + done},
                                    {job.out_stride, call->addend_stride}});
    }
}

static void multiply(const step *s, const frame *f, const gemm_call *call) {
    const gemm_plan *p = s->params;
    const workspace w = workspace_in(p, f->scratch);
    const int64_t element = (int64_t)nnc_type_size(s->operands[CONV_OUT].type);
    const wide_result wide = {w.zero_points, f->data[GEMM_SCALE] ? w.scales : NULL, p->then.min,
                              p->then.max};
    product_job job = ((const byte_plan *)p->feed)->job;
    job.rows = call->pixels;
    job.columns = call->columns;
    job.starts = w.starts;
    job.panels = (const uint8_t *)call->panels;
    job.ones = (const uint8_t *)f->data[CONV_WEIGHTS];
    job.row_sums = w.row_sums;
    job.out = (uint8_t *)call->out;
    job.out_stride = call->out_stride * element;
    job.wide = element > 1 ? &wide : NULL;
    if (call->addend)
        multiply_and_add(s, f, call, job);
    else
        kernel_of(s).bytes(&job);
}

static void finish_block(const step *s, const frame *f, const gemm_call *all) {
    const byte_plan *own = ((const gemm_plan *)s->params)->feed;
    uint8_t *out = (uint8_t *)all->out;
    if (!all->addend)
        finish_bytes(s->kernels, &own->then,
                     (byte_map_job){all->pixels,
                                    all->columns,
                                    out,
                                    all->out_stride,
                                    {out, (const uint8_t *)f->data[GEMM_TABLE]},
                                    {all->out_stride}});
}

/* ---- Planning ---- */

static void plan_staging(const compiler *c, gemm_plan *p, byte_plan *own) {
    const int64_t tile = p->type.tile_rows, width = p->x.output;
    own->staged_y = staged_axis_of(&p->y);
    own->staged_x = staged_axis_of(&p->x);
    p->whole_rows = width <= MOST_BAND_PIXELS;
    own->block_width = p->whole_rows ? width : MOST_BAND_PIXELS / 4 / tile * tile;
    own->pixel_bytes = p->filter.inputs * (c->kernels->int8.product.widens ? 2 : 1);
    own->row_bytes = staged_extent(&own->staged_x, own->block_width) * own->pixel_bytes;
    /* A band is read once for each panel, and a panel once for each band. */
    const int64_t fitting =
        (STAGED_BYTES / own->row_bytes - own->staged_y.reach) / own->staged_y.stride + 1;
    const int64_t least =
        divide_up(c->thrift >= NNC_THRIFT_MUCH ? 4 * tile : LEAST_BAND_PIXELS, width);
    const int64_t wanted = greater(lesser(fitting, MOST_BAND_PIXELS / width), least);
    p->block_pixels = divide_up(p->y.output, divide_up(p->y.output, wanted)) * own->block_width;
}

static const int64_t *run_offsets(compiler *c, const gemm_plan *p, const byte_plan *own) {
    const int64_t runs_in_row = own->job.run_count / p->y.kernel;
    int64_t *offsets = compiler_allocate(c, (size_t)own->job.run_count, sizeof *offsets);
    for (int64_t i = 0; offsets && i < own->job.run_count; i++)
        offsets[i] = i / runs_in_row * p->y.dilation * own->row_bytes +
                     i % runs_in_row * p->x.dilation * own->pixel_bytes;
    return offsets;
}

static view encoding_view(compiler *c, uint32_t index) {
    const nnc_tensor *entries = nnc_node_input(c->node, index);
    return entries ? input_in(c, entries, layout_dense(entries->shape.rank)) : (view){0};
}

/* An encoding that the graph computes is for all of the input, each image or each row. */
static void plan_encodings(compiler *c, gemm_plan *p, byte_plan *own, view *operands) {
    const view *zero_points = &operands[GEMM_ZERO_POINT];
    operands[GEMM_ZERO_POINT] = encoding_view(c, ZERO_POINT_INPUT);
    operands[GEMM_SCALE] = encoding_view(c, SCALE_INPUT);
    if (!zero_points->storage || nnc_shape_count(&zero_points->shape) <= 1)
        return;
    if (nnc_node_is(c->node, "ConvInteger")) {
        p->image_bytes[GEMM_ZERO_POINT] = sizeof(uint8_t);
        p->image_bytes[GEMM_SCALE] = sizeof(float);
    } else {
        own->row_encodings = 1;
    }
}

/* Whether each window is one pixel inside the image, which staging would only copy. */
static bool needs_no_staging(const product_kernels *kernels, const conv_layer *layer,
                             uint8_t flip) {
    const window_axis *y = &layer->y, *x = &layer->x;
    return !flip && !kernels->widens && layer->in.strides[AXIS_C] == 1 &&
           layer->filter.inputs % kernels->step_depth == 0 && y->kernel * x->kernel == 1 &&
           y->pad_begin == 0 && (y->output - 1) * y->stride < y->input && x->pad_begin == 0 &&
           (x->output - 1) * x->stride < x->input;
}

static void plan(compiler *c, conv_layer *layer, gemm_plan *p, step *s, view *operands) {
    const product_kernels *kernels = &c->kernels->int8.product;
    const byte_filter filter = product_filter_of(c, layer);
    byte_plan *own = compiler_allocate(c, 1, sizeof *own);
    if (!own)
        return;
    *own = (byte_plan){.flip = sign_flip(kernels->unsigned_input, layer->in.type),
                       .zero_point = (int32_t)filter.input_zero_point,
                       .job = {.run_count = filter.run_count,
                               .run_steps = filter.run_steps,
                               .offset_weights = has_offset_weights(layer->weights),
                               .large_factors = has_large_factors(&filter, layer->weights),
                               .range = layer->range},
                       .then = layer->bytes_then};
    p->feed = own;
    own->in_place = needs_no_staging(kernels, layer, own->flip);
    plan_staging(c, p, own);
    own->job.run_offsets = run_offsets(c, p, own);
    plan_encodings(c, p, own, operands);
    if (layer->factor.storage && layer->factor.shape.dims[0] > 1)
        p->image_bytes[CONV_WEIGHTS] = p->weights.bytes;
    if (layer->factor.storage || operands[GEMM_ZERO_POINT].storage)
        s->row_operands = 0;
    const int64_t band_rows = p->block_pixels / own->block_width;
    s->tile_height = lesser(divide_up(LEAST_BAND_PIXELS, p->x.output), band_rows);
    s->scratch_bytes = table_bytes(p);
    if (!own->in_place)
        s->scratch_bytes += staged_extent(&own->staged_y, band_rows) * own->row_bytes + STAGE_SLACK;
    operands[GEMM_TABLE] = layer->table;
    if (layer->addend.storage) {
        own->held_at = round_up(s->scratch_bytes, NNC_HOST_ALIGNMENT);
        own->held_columns =
            lesser(round_up(divide_up(HELD_BYTES, p->block_pixels), kernels->panel_width),
                   p->filter.outputs);
        s->scratch_bytes = own->held_at + own->held_columns * p->block_pixels;
    }
}

const gemm_feed byte_feed = {.copies_input = true,
                             .plan = plan,
                             .begin_share = list_starts,
                             .begin_block = list_encodings,
                             .begin_group = stage_group,
                             .multiply = multiply,
                             .end_block = finish_block};
