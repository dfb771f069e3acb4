/* The types of product whose weights are 16-bit floats. The core shows those as a float constant
 * that a Cast makes. Packing goes past it to the model's own, so the floats never exist. */
#include "cpu/gemm/gemm.h"

/* Smaller matrices stay in cache as floats, where widening would only cost time. */
enum { LEAST_WEIGHTS = 1 << 16, BAND_ROWS = 64 };

static gemm_weights layout_of_narrow(const cpu_kernels *kernels, const filter_shape *f) {
    const int64_t columns = round_up(f->outputs, kernels->lanes);
    gemm_weights at = {.panels = round_up(columns, CACHE_LINE_FLOATS) * (int64_t)sizeof(float),
                       .column_bytes = f->inputs * (int64_t)sizeof(uint16_t)};
    at.bytes = at.panels + columns * at.column_bytes;
    return at;
}

/* Some rows of the panel that starts at column `first`. */
static void pack_rows(const packing *p, const char *source, row_range rows, int64_t first,
                      uint16_t *panels) {
    const filter_shape f = *(const filter_shape *)p->params;
    const int64_t size = sizeof *panels;
    const int64_t width = gemm_panel_width(p->kernels, f.outputs - first);
    const int64_t count = lesser(width, f.outputs - first);
    for (int64_t k = rows.begin; k < rows.end; k++) {
        uint16_t *to = panels + first * f.inputs + k * width;
        const char *from = source + (k * f.input_stride + first * f.output_stride) * size;
        if (f.output_stride == 1)
            memcpy(to, from, (size_t)(count * size));
        else
            for (int64_t n = 0; n < count; n++)
                memcpy(to + n, from + n * f.output_stride * size, sizeof *to);
        for (int64_t n = count; n < width; n++)
            to[n] = 0;
    }
}

/* In the file's order, so that its pages can go once they are read. */
static nnc_status pack_narrow(const packing *p, const char *const *data, void *destination) {
    const filter_shape *f = p->params;
    const gemm_weights at = layout_of_narrow(p->kernels, f);
    memset(destination, 0, (size_t)at.panels);
    if (data[1])
        memcpy(destination, data[1], (size_t)f->outputs * sizeof(float));
    uint16_t *panels = (uint16_t *)((char *)destination + at.panels);
    const int64_t band = f->output_stride == 1 ? BAND_ROWS : f->inputs;
    int64_t given_back = 0;
    for (int64_t k = 0; k < f->inputs; k += band)
        for (int64_t n = 0; n < f->outputs; n += gemm_panel_width(p->kernels, f->outputs - n)) {
            const int64_t read =
                (k * f->input_stride + n * f->output_stride) * (int64_t)sizeof *panels;
            if (read - given_back > GIVE_BACK_BYTES) {
                p->host->finish_constant(p->sources[0], 0, (size_t)read);
                given_back = read;
            }
            pack_rows(p, data[0], (row_range){k, lesser(k + band, f->inputs)}, n, panels);
        }
    return NNC_OK;
}

static view pack(compiler *c, const conv_layer *layer, gemm_weights *at) {
    *at = layout_of_narrow(c->kernels, &layer->filter);
    return add_weights(c, &(packing){"narrow matrix",
                                     pack_narrow,
                                     {layer->weights->producer->inputs[0], layer->bias},
                                     PARAMS(layer->filter),
                                     .bytes = at->bytes});
}

void narrow_if_stored_so(const cpu_kernels *kernels, const conv_layer *layer, gemm_type *type) {
    const nnc_node *cast = layer->weights->producer;
    const filter_shape *f = &layer->filter;
    const nnc_type stored = nnc_node_is(cast, "Cast") ? cast->inputs[0]->type : NNC_FLOAT32;
    if ((stored != NNC_FLOAT16 && stored != NNC_BFLOAT16) || layer->weights->shape.rank != 2 ||
        f->inputs * f->outputs < LEAST_WEIGHTS)
        return;
    type->name = stored == NNC_FLOAT16 ? "half_gemm" : "bfloat_gemm";
    type->kernel.floats = kernels->narrow_gemm[stored == NNC_FLOAT16 ? NARROW_HALF : NARROW_BFLOAT];
    type->widens_panels = true;
    type->pack = pack;
}
