/* Depthwise convolution and pooling: layers whose channels do not mix. */
#include "cpu/ops/conv.h"

#include <math.h>

enum { GRANULE_ELEMENTS = 2048, MOST_PADDED_TAPS = 4096 };

typedef struct window_params {
    window_op op;
    window_axis y, x;
    bool counts_padding;
    activation then;
} window_params;

/* The reciprocal of how many cells an average along this axis has. */
static float share_of_cell(const window_params *p, const window_axis *axis, int64_t cell) {
    const tap_range taps = window_taps(axis, cell);
    return 1.0F /
           (float)(p->counts_padding ? window_padded_count(axis, cell) : taps.end - taps.first);
}

/* Turns a row of sums into averages. */
static void divide_row(const step *s, const frame *f, const window_job *sums, int64_t y) {
    const window_params *p = s->params;
    const float row_share = share_of_cell(p, &p->y, y);
    float *shares = f->scratch;
    for (int64_t x = 0; x < p->x.output; x++)
        shares[x] = row_share * share_of_cell(p, &p->x, x);
    s->kernels->binary[BINARY_MUL](&(map_job){p->x.output,
                                              sums->channels,
                                              sums->out,
                                              sums->out_stride,
                                              {{sums->out, sums->out_stride, 1}, {shares, 1, 0}},
                                              &p->then});
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    const window_params *p = s->params;
    const int64_t lanes = s->kernels->lanes;
    const float *in[WINDOW_MOST_ROWS];
    window_job job = {.channels = s->operands[CONV_OUT].shape.dims[AXIS_C],
                      .out_width = p->x.output,
                      .in_width = p->x.input,
                      .kernel_width = p->x.kernel,
                      .stride = p->x.stride,
                      .dilation = p->x.dilation,
                      .pad = p->x.pad_begin,
                      .in = in,
                      .in_stride = s->operands[CONV_IN].strides[AXIS_X],
                      .weights_stride = p->y.kernel * p->x.kernel * lanes,
                      .bias =
                          p->op == WINDOW_WEIGHTED ? (const float *)f->data[CONV_WEIGHTS] : NULL,
                      .out_stride = s->operands[CONV_OUT].strides[AXIS_X],
                      .min = p->op == WINDOW_SUM ? -INFINITY : p->then.min,
                      .max = p->op == WINDOW_SUM ? INFINITY : p->then.max};
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const tap_range taps = window_taps(&p->y, y);
        job.kernel_rows = taps.end - taps.first;
        for (int64_t ky = taps.first; ky < taps.end; ky++)
            in[ky - taps.first] =
                frame_row(s, f, CONV_IN, y * p->y.stride - p->y.pad_begin + ky * p->y.dilation);
        if (job.bias)
            job.weights = job.bias + round_up(job.channels, lanes) +
                          lesser(taps.first, p->y.kernel) * p->x.kernel * lanes;
        job.out = frame_row(s, f, CONV_OUT, y);
        s->kernels->window[p->op](&job);
        if (p->op == WINDOW_SUM)
            divide_row(s, f, &job, y);
        activate_rows(s->kernels, &p->then, job.out, job.out_stride, job.out_width, job.channels);
    }
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const window_params *)s->params)->y, rows);
}

static void add_window(compiler *c, step *s, const window_params *p) {
    static const step_kind kind = {.run_rows = run_rows, .input_rows = input_rows};
    const nnc_shape *shape = &s->operands[0].shape;
    const double taps = (double)(p->y.kernel * p->x.kernel);
    s->kind = &kind;
    s->params = p;
    s->params_size = sizeof *p;
    s->cycles = (double)nnc_shape_count(shape) *
                ((0.6 * taps + 2) / (double)c->kernels->lanes + activation_cycles(&p->then));
    s->granule = GRANULE_ELEMENTS / (shape->dims[AXIS_C] * shape->dims[AXIS_X]);
    add_step(c, s);
}

void add_depthwise_convolution(compiler *c, const conv_layer *layer) {
    view operands[CONV_OPERANDS];
    step s = conv_step(layer, operands, add_packed_depthwise_filter(c, layer));
    s.kernel = "depthwise";
    add_window(c, &s, &(window_params){WINDOW_WEIGHTED, layer->y, layer->x, .then = layer->then});
}

static const char *pool_refusal(const nnc_node *node) {
    if (node->inputs[0]->shape.rank > 4)
        return "it has more than two spatial axes";
    if (image_axis(node, AXIS_Y).kernel > WINDOW_MOST_ROWS)
        return "its window is too tall";
    /* The kernel steps through a row's taps even where they lie in the padding. */
    const window_axis x = image_axis(node, AXIS_X);
    if (x.kernel > x.input + MOST_PADDED_TAPS)
        return "its window is far wider than its input";
    return node->output_count > 1 ? "it also gives indices" : unless_float(node);
}

static void lower_pool(compiler *c, const nnc_node *node) {
    const layout pixels = layout_pixels(node->inputs[0]->shape.rank);
    const epilogue e = absorb_epilogue(c, node->outputs[0], false);
    const window_params p = {nnc_node_is(node, "MaxPool") ? WINDOW_MAX : WINDOW_SUM,
                             image_axis(node, AXIS_Y), image_axis(node, AXIS_X),
                             nnc_attr_int(node, "count_include_pad", 0) != 0, e.then};
    const view in = input_in(c, node->inputs[0], pixels);
    const view out = output_in(c, e.result, pixels);
    step s = {.kernel = p.op == WINDOW_MAX ? "max_pool" : "average_pool",
              OPERANDS(view_as_image(&out), view_as_image(&in)),
              .row_operands = 3,
              .scratch_bytes = p.op == WINDOW_SUM ? p.x.output * (int64_t)sizeof(float) : 0};
    add_window(c, &s, &p);
}

const cpu_rule pool_rule = {pool_refusal, lower_pool, .reads_pixels = true};
