/* Packs filters in the order in which kernels read them. */
#include "cpu/halves/halves.h"
#include "cpu/ops/conv.h"

filter_layout filter_layout_of(const cpu_kernels *kernels, const filter_shape *f) {
    const int64_t columns = round_up(f->outputs, kernels->lanes);
    const int64_t run = f->inputs * (filter_is_narrow(f) ? f->width : f->groups);
    filter_layout at = {round_up(run, CACHE_LINE_FLOATS), columns,
                        .panels_size = columns * f->height * f->width * f->inputs};
    at.panels = at.biases + round_up(f->groups * columns, CACHE_LINE_FLOATS);
    at.end = at.panels + f->groups * at.panels_size;
    return at;
}

static void pack_bias(const char *bias, int64_t first, int64_t count, int64_t padded, float *to) {
    memset(to, 0, (size_t)padded * sizeof *to);
    if (bias)
        memcpy(to, bias + first * (int64_t)sizeof *to, (size_t)count * sizeof *to);
}

/* Writes [tap][input][width] for `count` output channels, the first of which is at `source`. */
static void pack_panel(const packing *p, const filter_shape *f, const char *source, int64_t count,
                       int64_t width, float *to) {
    const int64_t taps = f->height * f->width;
    if (count < width)
        memset(to, 0, (size_t)(taps * f->inputs * width) * sizeof *to);
    for (int64_t tap = 0; tap < taps; tap++, to += f->inputs * width) {
        const int64_t at = filter_tap_offset(f, tap);
        if (f->input_stride == 1) {
            p->kernels->transpose(source + at * (int64_t)sizeof *to, f->output_stride, count,
                                  f->inputs, to, width);
            continue;
        }
        for (int64_t k = 0; k < f->inputs; k++) {
            const char *from = source + (at + k * f->input_stride) * (int64_t)sizeof *to;
            if (f->output_stride == 1)
                memcpy(to + k * width, from, (size_t)count * sizeof *to);
            else
                for (int64_t n = 0, stride = f->output_stride; n < count; n++)
                    to[k * width + n] = packing_float(from, n * stride);
        }
    }
}

/* As pack_panel(), for the one panel of merged groups, whose filters lie along its diagonal. */
static void pack_merged_panel(const filter_shape *f, const char *source, int64_t width, float *to) {
    const int64_t inputs = f->inputs / f->merged;
    const int64_t outputs = f->outputs / f->merged;
    memset(to, 0, (size_t)(f->height * f->width * f->inputs * width) * sizeof *to);
    for (int64_t tap = 0; tap < f->height * f->width; tap++, to += f->inputs * width)
        for (int64_t n = 0; n < f->outputs; n++) {
            const int64_t at = filter_tap_offset(f, tap) +
                               n / outputs * (f->group_stride / f->merged) +
                               n % outputs * f->output_stride;
            for (int64_t k = 0; k < inputs; k++)
                to[(n / outputs * inputs + k) * width + n] =
                    packing_float(source, at + k * f->input_stride);
        }
}

/* A matrix whose output channels lie side by side is packed a band of its rows at a time, and
 * anything else a panel at a time, so that the file's pages are read once and can then go. */
static void pack_matrix_by_rows(const packing *p, const filter_shape *f, const char *source,
                                float *panels) {
    filter_shape part = *f;
    const int64_t row_bytes = f->input_stride * (int64_t)sizeof(float);
    const int64_t band = greater(GIVE_BACK_BYTES / 4 / row_bytes, 16);
    for (int64_t k = 0; k < f->inputs; k += band) {
        part.inputs = lesser(band, f->inputs - k);
        for (int64_t n = 0, width = 0; n < f->outputs; n += width) {
            width = gemm_panel_width(p->kernels, f->outputs - n);
            pack_panel(p, &part, source + k * row_bytes + n * (int64_t)sizeof(float),
                       lesser(width, f->outputs - n), width, panels + n * f->inputs + k * width);
        }
        if (p->sources[0] && f->inputs * row_bytes > GIVE_BACK_BYTES)
            p->host->finish_constant(p->sources[0], 0, (size_t)((k + part.inputs) * row_bytes));
    }
}

static void pack_panels(const packing *p, const char *weights, int64_t group, float *to) {
    const filter_shape *f = p->params;
    const int64_t depth = f->height * f->width * f->inputs;
    const bool in_file_order =
        p->sources[0] && f->output_stride > f->input_stride && f->groups == 1;
    int64_t given_back = 0;
    for (int64_t n = 0, width = 0; n < f->outputs; n += width, to += depth * width) {
        const int64_t at =
            (f->offset + group * f->group_stride + n * f->output_stride) * (int64_t)sizeof *to;
        if (in_file_order && at - given_back > GIVE_BACK_BYTES) {
            p->host->finish_constant(p->sources[0], 0, (size_t)at);
            given_back = at;
        }
        width = gemm_panel_width(p->kernels, f->outputs - n);
        if (f->merged > 1)
            pack_merged_panel(f, weights + at, width, to);
        else
            pack_panel(p, f, weights + at, lesser(width, f->outputs - n), width, to);
    }
}

static nnc_status pack_filter(const packing *p, const char *const *data, void *destination) {
    const filter_shape *f = p->params;
    const filter_layout at = filter_layout_of(p->kernels, f);
    const bool matrix = f->groups * f->height * f->width == 1 && f->merged <= 1 && f->offset == 0 &&
                        f->output_stride == 1;
    float *packed = memset(destination, 0, (size_t)at.panels * sizeof *packed);
    for (int64_t group = 0; group < f->groups; group++) {
        float *panels = packed + at.panels + group * at.panels_size;
        pack_bias(data[1], group * f->outputs, f->outputs, at.bias_size,
                  packed + at.biases + group * at.bias_size);
        if (matrix)
            pack_matrix_by_rows(p, f, data[0], panels);
        else
            pack_panels(p, data[0], group, panels);
    }
    return NNC_OK;
}

view add_packed_filter(compiler *c, const conv_layer *layer) {
    const int64_t floats = filter_layout_of(c->kernels, &layer->filter).end;
    return add_real_weights(c, &(packing){"filter",
                                          pack_filter,
                                          {layer->weights, layer->bias},
                                          PARAMS(layer->filter),
                                          .bytes = floats * (int64_t)sizeof(float)});
}

filter_layout dots_layout_of(const cpu_kernels *kernels, const filter_shape *f) {
    filter_layout at = filter_layout_of(kernels, f);
    at.panels_size = f->height * f->width * round_up(f->inputs, kernels->lanes) * f->outputs;
    at.end = at.panels + at.panels_size;
    return at;
}

static nnc_status pack_dots(const packing *p, const char *const *data, void *destination) {
    const filter_shape *f = p->params;
    const int64_t lanes = p->kernels->lanes;
    const filter_layout at = dots_layout_of(p->kernels, f);
    float *packed = memset(destination, 0, (size_t)p->bytes);
    pack_bias(data[1], 0, f->outputs, at.bias_size, packed + at.biases);
    float *to = packed + at.panels;
    for (int64_t tap = 0; tap < f->height * f->width; tap++)
        for (int64_t k = 0; k < f->inputs; k += lanes)
            for (int64_t n = 0; n < f->outputs; n++, to += lanes) {
                const int64_t first = f->offset + filter_tap_offset(f, tap) + n * f->output_stride;
                for (int64_t i = k; i < lesser(k + lanes, f->inputs); i++)
                    to[i - k] = packing_float(data[0], first + i * f->input_stride);
            }
    return NNC_OK;
}

view add_packed_dots_filter(compiler *c, const conv_layer *layer) {
    const int64_t floats = dots_layout_of(c->kernels, &layer->filter).end;
    return add_weights(c, &(packing){"dots",
                                     pack_dots,
                                     {layer->weights, layer->bias},
                                     PARAMS(layer->filter),
                                     .bytes = floats * (int64_t)sizeof(float)});
}

static nnc_status pack_depthwise(const packing *p, const char *const *data, void *destination) {
    filter_shape f = *(const filter_shape *)p->params;
    const int64_t lanes = p->kernels->lanes;
    float *to = destination;
    pack_bias(data[1], 0, f.groups, round_up(f.groups, lanes), to);
    to += round_up(f.groups, lanes);
    f.output_stride = f.group_stride;
    for (int64_t n = 0; n < f.groups; n += lanes, to += f.height * f.width * lanes) {
        const int64_t at = f.offset + block_start(n, f.groups, lanes) * f.group_stride;
        pack_panel(p, &f, data[0] + at * (int64_t)sizeof *to, lesser(lanes, f.groups), lanes, to);
    }
    return NNC_OK;
}

view add_packed_depthwise_filter(compiler *c, const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    const int64_t floats = round_up(f->groups, c->kernels->lanes) * (1 + f->height * f->width);
    return add_real_weights(c, &(packing){"depthwise",
                                          pack_depthwise,
                                          {layer->weights, layer->bias},
                                          PARAMS(*f),
                                          .bytes = floats * (int64_t)sizeof(float)});
}
