/* Depthwise convolution of bytes. Taps outside the image read a row of zero points. */
#include "cpu/int8/layers.h"

#include <stdlib.h>

typedef struct depthwise_params {
    window_axis y, x;
    row_range inner;
    int64_t row_span; /* bytes from the first inner pixel's taps to the last one's */
    uint8_t zero_point;
    depthwise_job job;
} depthwise_params;

typedef struct row_state {
    const uint8_t **rows; /* for each row of the window; NULL outside the image */
    const uint8_t **taps;
    const uint8_t *zeros;
    uint8_t *out;
    depthwise_job job;
} row_state;

/* Pixels whose windows meet the image's sides alike. */
static void convolve_pixels(const step *s, row_state *r, int64_t first, int64_t count) {
    const depthwise_params *p = s->params;
    const int64_t pixel_stride = s->operands[BYTES_IN].strides[AXIS_X];
    const int64_t height = p->y.kernel, width = p->x.kernel;
    for (int64_t kx = 0; kx < width; kx++) {
        const int64_t x = tap_position(&p->x, first, kx);
        const bool inside = x >= 0 && x < p->x.input;
        for (int64_t ky = 0; ky < height; ky++)
            r->taps[ky * width + kx] =
                inside && r->rows[ky] ? r->rows[ky] + x * pixel_stride : r->zeros;
    }
    r->job.pixels = count;
    r->job.out = r->out + first * r->job.out_stride;
    s->kernels->int8.depthwise(&r->job);
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    const depthwise_params *p = s->params;
    const uint8_t **pointers = f->scratch;
    uint8_t *zeros = (uint8_t *)(pointers + p->y.kernel + p->job.tap_count);
    const bool meets_edge = tap_position(&p->y, rows.begin, 0) < 0 ||
                            tap_position(&p->y, rows.end - 1, p->y.kernel - 1) >= p->y.input;
    const int64_t span = meets_edge ? p->row_span : 0;
    memset(zeros, p->zero_point, (size_t)(span + p->job.channels));
    row_state r = {pointers, pointers + p->y.kernel, zeros + (p->job.in_stride < 0 ? span : 0),
                   .job = p->job};
    r.job.taps = r.taps;
    r.job.weights = (const uint8_t *)f->data[BYTES_WEIGHTS];
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t ky = 0; ky < p->y.kernel; ky++) {
            const int64_t at = tap_position(&p->y, y, ky);
            r.rows[ky] = at >= 0 && at < p->y.input ? frame_row(s, f, BYTES_IN, at) : NULL;
        }
        r.out = frame_row(s, f, BYTES_OUT, y);
        for (int64_t x = 0, count = 0; x < p->x.output; x += count) {
            count = x == p->inner.begin ? greater(p->inner.end - x, 1) : 1;
            convolve_pixels(s, &r, x, count);
        }
    }
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const depthwise_params *)s->params)->y, rows);
}

bool suits_byte_depthwise(const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    return f->groups >= HALF_BLOCK && f->inputs == 1 && f->outputs == 1 &&
           nnc_type_size(layer->out.type) == 1;
}

void add_byte_depthwise(compiler *c, const conv_layer *layer) {
    static const step_kind kind = {.run_rows = run_rows, .input_rows = input_rows};
    byte_filter filter = byte_filter_of(c, layer);
    filter.input_zero_point = zero_point_of(c->node->inputs[0], 0);
    const int64_t taps = layer->y.kernel * layer->x.kernel, channels = filter.shape.groups;
    const int64_t count = nnc_shape_count(&layer->out.shape);
    depthwise_params p = {
        layer->y, layer->x, inner_cells(&layer->x), .zero_point = (uint8_t)filter.input_zero_point,
        .job = {.channels = channels,
                .tap_count = taps,
                .in_stride = layer->x.output > 1 ? layer->in.strides[AXIS_X] * layer->x.stride : 0,
                .is_unsigned = layer->in.type == NNC_UINT8,
                .large_factors = has_large_factors(&filter, layer->weights),
                .out_stride = layer->out.strides[AXIS_X],
                .range = layer->range}};
    p.row_span = greater(p.inner.end - p.inner.begin - 1, 0) * llabs(p.job.in_stride);
    const view weights = add_packed_blocks(c, layer, &filter);
    add_step(c,
             &(step){&kind, "int8_depthwise", PARAMS(p), OPERANDS(layer->out, layer->in, weights),
                     .row_operands = IMAGE_TO_IMAGE, .tile_height = light_tile_height(&layer->out),
                     .scratch_bytes =
                         (layer->y.kernel + taps) * (int64_t)sizeof(void *) + p.row_span + channels,
                     .weight_bytes = weights.storage->bytes,
                     .cycles = (double)count * (double)(taps + 3) * 1.2 / BLOCK,
                     .flops = 2 * (uint64_t)count * (uint64_t)taps});
}
