/* Depthwise convolution and pooling: layers whose channels do not mix. */
#include "cpu/halves/halves.h"
#include "cpu/ops/conv.h"

#include <math.h>

enum { MOST_PADDED_TAPS = 4096 };

typedef struct window_params {
    window_op op;
    window_axis y, x;
    bool counts_padding;
    activation then;
} window_params;

static float share_of_cell(const window_params *p, const window_axis *axis, int64_t cell) {
    return 1.0F / (float)window_divisor(axis, cell, p->counts_padding);
}

/* Turns a row of sums into averages. */
static void divide_row(const step *s, const frame *f, const window_job *sums, int64_t y) {
    const window_params *p = s->params;
    const float row_share = share_of_cell(p, &p->y, y);
    const row_range inner = inner_cells(&p->x);
    float *shares = f->scratch;
    for (int64_t x = 0; x < p->x.output; x++)
        shares[x] = x > inner.begin && x < inner.end ? shares[inner.begin]
                                                     : row_share * share_of_cell(p, &p->x, x);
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
            in[ky - taps.first] = frame_row(s, f, CONV_IN, tap_position(&p->y, y, ky));
        if (job.bias)
            job.weights = real_at(s->kernels, job.bias,
                                  round_up(job.channels, lanes) +
                                      lesser(taps.first, p->y.kernel) * p->x.kernel * lanes);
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
    s->cycles = (double)nnc_shape_count(shape) * ((0.6 * taps + 2) / (double)c->kernels->lanes +
                                                  activation_cycles(c->costs, &p->then));
    s->tile_height = light_tile_height(&s->operands[0]);
    add_step(c, s);
}

void add_depthwise_convolution(compiler *c, const conv_layer *layer) {
    view operands[CONV_OPERANDS];
    step s = conv_step(layer, operands, add_packed_depthwise_filter(c, layer));
    s.kernel = "depthwise";
    add_window(c, &s, &(window_params){WINDOW_WEIGHTED, layer->y, layer->x, .then = layer->then});
}

const char *pool_shape_refusal(const nnc_node *node, int64_t most_rows) {
    if (volume_refusal(node))
        return volume_refusal(node);
    const bool deep =
        node->inputs[0]->shape.rank == 5 && window_axis_of(node, 0).kernel > most_rows;
    if (deep || image_axis(node, AXIS_Y).kernel > most_rows)
        return "its window is too tall";
    return node->output_count > 1 ? "it also gives indices" : NULL;
}

static const char *pool_refusal(const nnc_node *node) {
    const char *refusal = pool_shape_refusal(node, WINDOW_MOST_ROWS);
    if (refusal)
        return refusal;
    /* The kernel steps through a row's taps even where they lie in the padding. */
    const window_axis x = image_axis(node, AXIS_X);
    return x.kernel > x.input + MOST_PADDED_TAPS ? "its window is far wider than its input"
                                                 : unless_float(node);
}

static void add_pool(compiler *c, const window_params *p, view out, view in) {
    step s = {.kernel = p->op == WINDOW_MAX ? "max_pool" : "average_pool",
              OPERANDS(out, in),
              .row_operands = IMAGE_TO_IMAGE,
              .scratch_bytes = p->op == WINDOW_SUM ? p->x.output * (int64_t)sizeof(float) : 0};
    add_window(c, &s, p);
}

/* Pools each slice, and then along the depth, which takes the place of the rows. */
static void add_volume_pool(compiler *c, const window_params *p, window_axis depth, view out,
                            view in) {
    static const int64_t turned[] = {AXIS_Y, AXIS_C, AXIS_N, AXIS_X};
    window_params flat = *p;
    window_params deep = *p;
    flat.then = NO_ACTIVATION;
    deep.y = depth;
    deep.x = (window_axis){p->x.output, p->x.output, 1, 1, 1};
    const nnc_shape shape = NNC_SHAPE(depth.input, in.shape.dims[AXIS_C], p->y.output, p->x.output);
    for (int64_t volume = 0; volume < in.shape.dims[AXIS_N]; volume++) {
        const view slices = temporary(c, NNC_FLOAT32, shape, layout_pixels(4));
        const view result = volume_slices(&out, volume);
        add_pool(c, &flat, slices, volume_slices(&in, volume));
        add_pool(c, &deep, view_permute(&result, turned), view_permute(&slices, turned));
    }
}

static void lower_pool(compiler *c, const nnc_node *node) {
    const epilogue e = absorb_epilogue(c, node->outputs[0], false);
    const window_params p = {nnc_node_is(node, "MaxPool") ? WINDOW_MAX : WINDOW_SUM,
                             image_axis(node, AXIS_Y), image_axis(node, AXIS_X),
                             nnc_attr_int(node, "count_include_pad", 0) != 0, e.then};
    const view in = image_input(c, node->inputs[0]);
    const view out = image_output(c, e.result);
    if (in.shape.rank == 4)
        add_pool(c, &p, out, in);
    else
        add_volume_pool(c, &p, window_axis_of(node, 0), out, in);
}

static bool pools_halves(compiler *c, const nnc_node *node) {
    return nnc_node_is(node, "MaxPool") && node->inputs[0]->shape.rank < 5 &&
           follows_halves(c, node);
}

const cpu_rule pool_rule = {pool_refusal, lower_pool, .reads_pixels = true,
                            .takes_halves = pools_halves};
