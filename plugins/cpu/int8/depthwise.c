/* Depthwise convolution of bytes. Rows outside the image read a row of zero points. */
#include "cpu/int8/layers.h"

#include <stdlib.h>

typedef struct depthwise_params {
    window_axis y;
    void (*kernel)(const depthwise_job *job);
    int64_t row_span; /* bytes from an input row's first pixel to its last */
    uint8_t zero_point;
    depthwise_job job;
    byte_epilogue then;
} depthwise_params;

enum { DEPTHWISE_TABLE = BYTES_WEIGHTS + 1 };

static void run_rows(const step *s, const frame *f, row_range rows) {
    const depthwise_params *p = s->params;
    depthwise_job job = p->job;
    const uint8_t **in = f->scratch;
    uint8_t *zeros = (uint8_t *)(in + job.row_count);
    const bool meets_edge = tap_position(&p->y, rows.begin, 0) < 0 ||
                            tap_position(&p->y, rows.end - 1, p->y.kernel - 1) >= p->y.input;
    memset(zeros, p->zero_point, (size_t)((meets_edge ? p->row_span : 0) + job.channels));
    job.rows = in;
    job.padding = zeros;
    job.weights = (const uint8_t *)f->data[BYTES_WEIGHTS];
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t ky = 0; ky < job.row_count; ky++) {
            const int64_t at = tap_position(&p->y, y, ky);
            in[ky] = ky >= p->y.kernel            ? in[ky - 1]
                     : at >= 0 && at < p->y.input ? frame_row(s, f, BYTES_IN, at)
                                                  : zeros + (job.in_stride < 0 ? p->row_span : 0);
        }
        job.out = frame_row(s, f, BYTES_OUT, y);
        p->kernel(&job);
        finish_bytes(s->kernels, &p->then,
                     (byte_map_job){job.out_width,
                                    job.channels,
                                    job.out,
                                    job.out_stride,
                                    {job.out, (const uint8_t *)f->data[DEPTHWISE_TABLE]},
                                    {job.out_stride}});
    }
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const depthwise_params *)s->params)->y, rows);
}

bool suits_byte_depthwise(const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    return f->groups >= DEPTHWISE_LEAST_CHANNELS && f->inputs == 1 && f->outputs == 1 &&
           nnc_type_size(layer->out.type) == 1;
}

void add_byte_depthwise(compiler *c, const conv_layer *layer) {
    static const step_kind kind = {.run_rows = run_rows, .input_rows = input_rows};
    const depthwise_kernels *kernels = depthwise_kernels_for(c->kernels, layer->weights);
    const window_axis *x = &layer->x;
    byte_filter filter = byte_filter_of(c, layer);
    depthwise_params p = {layer->y,
                          kernels->run,
                          (x->input - 1) * llabs(layer->in.strides[AXIS_X]),
                          (uint8_t)zero_point_of(c->node->inputs[0], 0),
                          {.channels = filter.shape.groups,
                           .out_width = x->output,
                           .in_width = x->input,
                           .row_count = round_up(layer->y.kernel, kernels->group_rows),
                           .kernel_width = x->kernel,
                           .stride = x->output > 1 ? x->stride : 1,
                           .dilation = x->kernel > 1 ? x->dilation : 1,
                           .pad = x->pad_begin,
                           .in_stride = x->input > 1 ? layer->in.strides[AXIS_X] : 0,
                           .is_unsigned = layer->in.type == NNC_UINT8,
                           .out_stride = layer->out.strides[AXIS_X],
                           .range = layer->range},
                          layer->bytes_then};
    filter.input_zero_point =
        zero_point_of(c->node->inputs[0], 0) + kernels->offsets[p.job.is_unsigned];
    const view weights = add_packed_blocks(c, layer, &filter);
    const double count = (double)nnc_shape_count(&layer->out.shape);
    const int64_t instructions = p.job.row_count / kernels->group_rows * (x->kernel + 1) + 3;
    add_step(c,
             &(step){&kind, "int8_depthwise", PARAMS(p),
                     OPERANDS(layer->out, layer->in, weights, layer->table),
                     .row_operands = IMAGE_TO_IMAGE, .tile_height = light_tile_height(&layer->out),
                     .scratch_bytes =
                         p.job.row_count * (int64_t)sizeof(void *) + p.row_span + p.job.channels,
                     .weight_bytes = weights.storage->bytes,
                     .cycles = count * ((double)instructions / (double)kernels->block +
                                        byte_epilogue_cycles(c->kernels, &p.then)),
                     .flops = 2 * (uint64_t)count * (uint64_t)(layer->y.kernel * x->kernel)});
}
