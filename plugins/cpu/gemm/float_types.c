/* The types of product whose weights are floats, and what they cost. */
#include "cpu/gemm/gemm.h"

#include <math.h>

static gemm_weights in_bytes(filter_layout at, const filter_shape *f, int64_t size) {
    return (gemm_weights){at.biases * size,
                          at.bias_size * size,
                          at.panels * size,
                          at.panels_size * size,
                          f->height * f->width * f->inputs * size,
                          at.end * size};
}

static view pack_panels(compiler *c, const conv_layer *layer, gemm_plan *p) {
    const filter_shape *f = &layer->filter;
    p->weights = in_bytes(filter_layout_of(c->kernels, f), f, c->kernels->element_size);
    return add_packed_filter(c, layer);
}

static view pack_dots(compiler *c, const conv_layer *layer, gemm_plan *p) {
    p->weights =
        in_bytes(dots_layout_of(c->kernels, &layer->filter), &layer->filter, sizeof(float));
    return add_packed_dots_filter(c, layer);
}

static double dots_cycles(const compiler *c, const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    const double taps = (double)(f->height * f->width);
    const double products = taps * (double)divide_up(f->inputs, c->kernels->lanes);
    return (double)nnc_shape_count(&layer->out.shape) *
           (products * c->costs->fma + taps * c->costs->dots_tap / (double)f->outputs +
            c->costs->dots_result + activation_cycles(c->costs, &layer->then));
}

static double panel_cycles(const compiler *c, const conv_layer *layer) {
    const filter_shape *f = &layer->filter;
    const double outputs = (double)nnc_shape_count(&layer->out.shape);
    const double pixels = outputs / (double)(f->groups * f->outputs);
    const double vectors = (double)(f->groups * divide_up(f->outputs, c->kernels->lanes));
    const double depth = (double)(f->inputs * f->height * f->width);
    /* Starting and storing a sum takes about 4 multiply-adds, and a small group's move to a tap 3.
     */
    const double overhead = 4 + (f->groups > 1 ? 3.0 * (double)(f->height * f->width) : 0);
    const double arithmetic = pixels * vectors * (depth + overhead) * c->costs->fma;
    const double fetching = vectors * (double)c->kernels->lanes * depth * c->costs->cold_float;
    return fmax(arithmetic, fetching) + outputs * activation_cycles(c->costs, &layer->then);
}

/* A network's last layer, typically: one with outputs for half a vector at most. */
static bool suits_dots(const cpu_kernels *kernels, const filter_shape *f) {
    return kernels->dots && f->groups == 1 && f->merged <= 1 && !filter_is_narrow(f) &&
           f->inputs >= kernels->lanes &&
           f->outputs <= lesser(kernels->lanes / 2, DOTS_MOST_COLUMNS);
}

static gemm_type float_type(const cpu_kernels *k, const filter_shape *f) {
    gemm_type type = {"gemm",
                      "conv_gemm",
                      &float_feed,
                      k->gemm_rows,
                      k->panel_width,
                      k->widest_panel,
                      KERNEL(gemm),
                      .prefetches = true,
                      .pack = pack_panels,
                      .cycles = panel_cycles};
    if (k->floats) {
        type.name = "fp16_gemm";
        type.indirect_name = "fp16_conv_gemm";
    } else if (suits_dots(k, f)) {
        type.name = type.indirect_name = "dots";
        type.kernel = KERNEL(dots);
        type.prefetches = false;
        type.pack = pack_dots;
        type.cycles = dots_cycles;
    }
    return type;
}

double gemm_convolution_cycles(const compiler *c, const conv_layer *layer) {
    return float_type(c->kernels, &layer->filter).cycles(c, layer);
}

void add_gemm_convolution(compiler *c, const conv_layer *given) {
    gemm_type type = float_type(c->kernels, &given->filter);
    if (type.kernel == KERNEL(gemm) && real_type(c) == NNC_FLOAT32)
        narrow_if_exact(c, given, &type);
    add_gemm(c, &type, given);
}
