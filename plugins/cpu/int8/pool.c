/* Pooling, means and resizing of bytes. */
#include "cpu/int8/layers.h"

enum { MOST_POOL_ROWS = 4096, LEAST_BOX_CHANNELS = 8 };

/* Completes and adds a step that goes from one image to another, row by row. */
static void add_image_step(compiler *c, step *s, double cycles_per_block) {
    const nnc_shape *shape = &s->operands[0].shape;
    s->row_operands = IMAGE_TO_IMAGE;
    s->tile_height = light_tile_height(&s->operands[0]);
    s->cycles = (double)nnc_shape_count(shape) * cycles_per_block /
                (double)lesser(shape->dims[AXIS_C], c->kernels->int8.block);
    add_step(c, s);
}

/* Makes a job sum its cells less their zero point, and divide by `divisor`. */
static void set_mean(box_job *job, const nnc_node *node, double divisor) {
    const int64_t zero_point =
        zero_point_of(node->inputs[0], 0) - (job->is_unsigned ? SIGN_BIT : 0);
    job->start = (int32_t)(uint32_t)(-zero_point * job->row_count * job->pixels);
    job->factor = mean_factor(node, divisor);
}

/* ---- Pooling ---- */

typedef struct pool_params {
    window_axis y, x;
    bool averages, counts_padding;
    box_job job;
} pool_params;

static void pool_rows(const step *s, const frame *f, row_range rows) {
    const pool_params *p = s->params;
    const row_range inner = inner_cells(&p->x);
    const uint8_t **starts = f->scratch;
    box_job job = p->job;
    job.rows = starts;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const tap_range down = window_taps(&p->y, y);
        for (int64_t x = 0; x < p->x.output; x += job.boxes) {
            const tap_range across = window_taps(&p->x, x);
            job.boxes = x == inner.begin ? greater(inner.end - x, 1) : 1;
            job.pixels = across.end - across.first;
            job.row_count = job.pixels ? down.end - down.first : 0;
            for (int64_t i = 0; i < job.row_count; i++)
                starts[i] =
                    (const uint8_t *)frame_row(s, f, BYTES_IN,
                                               tap_position(&p->y, y, down.first + i)) +
                    tap_position(&p->x, x, across.first) * s->operands[BYTES_IN].strides[AXIS_X];
            job.out = (uint8_t *)frame_row(s, f, BYTES_OUT, y) + x * job.out_stride;
            if (p->averages)
                set_mean(&job, s->node,
                         (double)window_divisor(&p->y, y, p->counts_padding) *
                             (double)window_divisor(&p->x, x, p->counts_padding));
            (p->averages ? s->kernels->int8.sum_boxes : s->kernels->int8.max_boxes)(&job);
        }
    }
}

static row_range pool_input_rows(const step *s, row_range rows) {
    return window_rows(&((const pool_params *)s->params)->y, rows);
}

static const char *pool_refusal(const nnc_node *node) {
    const char *refusal = pool_shape_refusal(node, MOST_POOL_ROWS);
    return refusal ? refusal : unless_bytes(node);
}

static void lower_pool(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run_rows = pool_rows, .input_rows = pool_input_rows};
    pool_params p = {image_axis(node, AXIS_Y), image_axis(node, AXIS_X),
                     nnc_node_is(node, "AveragePool"),
                     nnc_attr_int(node, "count_include_pad", 0) != 0};
    const view in = image_input(c, node->inputs[0]);
    const view out = image_output(c, p.averages ? absorb_clips(c, node->outputs[0], &p.job.range)
                                                : node->outputs[0]);
    p.job.channels = in.shape.dims[AXIS_C];
    p.job.box_stride = in.strides[AXIS_X] * lesser(p.x.stride, p.x.input);
    p.job.pixel_stride = in.strides[AXIS_X] * lesser(p.x.dilation, p.x.input);
    p.job.is_unsigned = in.type == NNC_UINT8;
    p.job.out_stride = out.strides[AXIS_X];
    add_image_step(c,
                   &(step){&kind, p.averages ? "int8_average_pool" : "int8_max_pool", PARAMS(p),
                           OPERANDS(out, in),
                           .scratch_bytes = p.y.kernel * (int64_t)sizeof(void *)},
                   4 + 1.5 * (double)p.y.kernel * (double)p.x.kernel);
}

/* ---- ReduceMean and ReduceSum ---- */

typedef struct reduce_params {
    loop_nest kept; /* over the output and the input; its last axis is the job's channels, if any */
    loop_nest box;  /* its last axis is the job's pixels */
    box_job job;
} reduce_params;

static uint8_t sum_one_box(const box_job *job) {
    const uint8_t flip = job->is_unsigned ? SIGN_BIT : 0;
    const byte_range *range = &job->range;
    int64_t sum = job->start;
    for (int64_t row = 0; row < job->row_count; row++)
        for (int64_t i = 0; i < job->pixels; i++)
            sum += byte_value(NNC_INT8, job->rows[row][i * job->pixel_stride] ^ flip);
    return (uint8_t)requantize_sum((int32_t)(uint32_t)sum, job->factor,
                                   (stored_range){range->zero_point, range->low, range->high}) ^
           range->flip;
}

static void reduce_part(const step *s, const frame *f, int64_t part) {
    const reduce_params *p = s->params;
    const int64_t axes = p->kept.shape.rank - (p->job.channels > 0);
    const row_range share = share_of(nnc_shape_span(&p->kept.shape, 0, axes), 1, part, s->parts);
    const uint8_t **starts = f->scratch;
    box_job job = p->job;
    job.rows = starts;
    for (int64_t i = share.begin; i < share.end; i++) {
        int64_t origin[MAX_OPERANDS], offset[MAX_OPERANDS];
        loop_nest_offsets(&p->kept, axes, i, origin);
        for (int64_t row = 0; row < job.row_count; row++) {
            loop_nest_offsets(&p->box, p->box.shape.rank - 1, row, offset);
            starts[row] = (const uint8_t *)f->data[BYTES_IN] + origin[BYTES_IN] + offset[0];
        }
        job.out = (uint8_t *)f->data[BYTES_OUT] + origin[BYTES_OUT];
        if (job.channels > 0)
            s->kernels->int8.sum_boxes(&job);
        else
            *job.out = sum_one_box(&job);
    }
}

static void lower_reduce(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run = reduce_part};
    const view in = input_view(c, node->inputs[0]);
    const layout order = layout_of(&in);
    reduce_params p = {
        {in.shape, 2}, {in.shape, 1}, {.boxes = 1, .is_unsigned = in.type == NNC_UINT8}};
    const view out = output_in(c, absorb_clips(c, node->outputs[0], &p.job.range), order);
    for (int64_t i = 0; i < in.shape.rank; i++) {
        const int64_t axis = order.order[i];
        p.kept.shape.dims[i] = out.shape.dims[axis];
        p.box.shape.dims[i] = in.shape.dims[axis] / out.shape.dims[axis];
        p.kept.strides[BYTES_OUT][i] = out.strides[axis];
        p.kept.strides[BYTES_IN][i] = p.box.strides[0][i] = in.strides[axis];
    }
    loop_nest_simplify(&p.kept);
    loop_nest_simplify(&p.box);
    const int64_t last = p.kept.shape.rank - 1, innermost = p.box.shape.rank - 1,
                  cells = nnc_shape_count(&p.box.shape);
    if (p.kept.strides[BYTES_OUT][last] == 1 && p.kept.strides[BYTES_IN][last] == 1 &&
        p.kept.shape.dims[last] >= LEAST_BOX_CHANNELS)
        p.job.channels = p.kept.shape.dims[last];
    p.job.pixels = p.box.shape.dims[innermost];
    p.job.pixel_stride = p.box.strides[0][innermost];
    p.job.row_count = cells / p.job.pixels;
    set_mean(&p.job, node, nnc_node_is(node, "ReduceMean") ? (double)cells : 1);
    const double cycles = (double)nnc_shape_count(&in.shape) * (p.job.channels ? 0.15 : 1);
    add_step(c,
             &(step){&kind, "int8_reduce", PARAMS(p), OPERANDS(out, in),
                     .parts = parts_for(c, cycles,
                                        nnc_shape_count(&out.shape) / greater(p.job.channels, 1)),
                     .scratch_bytes = p.job.row_count * (int64_t)sizeof(void *), .cycles = cycles});
}

/* ---- Resize. To take the nearest cell is to blend with all the weight on one tap. ---- */

typedef struct resize_params {
    resize_axis down;
    blend_job job;
} resize_params;

static void resize_rows(const step *s, const frame *f, row_range rows) {
    const resize_params *p = s->params;
    blend_job job = p->job;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const linear_taps taps = linear_taps_of(&p->down, y);
        for (int i = 0; i < 2; i++) {
            job.rows[i] = frame_row(s, f, BYTES_IN, taps.indices[i]);
            job.row_weights[i] = taps.weights[i];
        }
        job.out = frame_row(s, f, BYTES_OUT, y);
        s->kernels->int8.blend(&job);
    }
}

static row_range resize_input_rows(const step *s, row_range rows) {
    const resize_axis *down = &((const resize_params *)s->params)->down;
    return (row_range){linear_taps_of(down, rows.begin).indices[0],
                       linear_taps_of(down, greater(rows.end - 1, 0)).indices[1] + 1};
}

static const char *resize_refusal(const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0];
    if (x->shape.rank != 4 || !resize_axis_of(node, AXIS_N).unchanged ||
        !resize_axis_of(node, AXIS_C).unchanged)
        return "it resizes more than an image's two axes";
    const resize_axis down = resize_axis_of(node, AXIS_Y);
    const bool copies =
        down.mode == RESIZE_NEAREST && !down.crops && !resize_axis_of(node, AXIS_X).crops;
    return copies ? unless_bytes(node) : unless_quantized(node);
}

static void lower_resize(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run_rows = resize_rows, .input_rows = resize_input_rows};
    const view in = image_input(c, node->inputs[0]);
    resize_params p = {resize_axis_of(node, AXIS_Y),
                       {.pixels = node->outputs[0]->shape.dims[AXIS_X],
                        .channels = in.shape.dims[AXIS_C],
                        .in_stride = in.strides[AXIS_X],
                        .factor = 1.0F / (RESIZE_UNIT * RESIZE_UNIT)}};
    /* Plain integers are taken as int8, which only a copy may do. */
    p.job.range = (byte_range){0, INT8_MIN, INT8_MAX};
    if (nnc_tensor_is_quantized(node->inputs[0])) {
        p.job.is_unsigned = in.type == NNC_UINT8;
        p.job.zero_point = zero_point_of(node->inputs[0], 0);
        p.job.factor = mean_factor(node, RESIZE_UNIT * RESIZE_UNIT);
    }
    const view out = image_output(c, absorb_clips(c, node->outputs[0], &p.job.range));
    p.job.out_stride = out.strides[AXIS_X];
    const resize_axis across = resize_axis_of(node, AXIS_X);
    linear_taps *columns = compiler_allocate(c, (size_t)p.job.pixels, sizeof *columns);
    for (int64_t x = 0; columns && x < p.job.pixels; x++)
        columns[x] = linear_taps_of(&across, x);
    p.job.columns = columns;
    add_image_step(c, &(step){&kind, "int8_resize", PARAMS(p), OPERANDS(out, in)}, 12);
}

const cpu_rule byte_pool_rule = {pool_refusal, lower_pool, .reads_pixels = true};
const cpu_rule byte_reduce_rule = {unless_quantized, lower_reduce};
const cpu_rule byte_resize_rule = {resize_refusal, lower_resize, .reads_pixels = true};
