/* The type of product whose weights are bytes: a constant, or a factor that the graph computes. */
#include "cpu/gemm/gemm.h"
#include "cpu/int8/layers.h"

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
                          int64_t bytes) {
    static const step_kind kind = {.run = repack};
    const repacking p = {*filter, layer->weights};
    const view factor = layer->factor;
    const view bias = input_in(c, layer->bias, layout_dense(1));
    const view packed =
        temporary(c, NNC_UINT8, NNC_SHAPE(factor.shape.dims[0], bytes), layout_dense(2));
    add_step(c, &(step){&kind, "int8_pack", PARAMS(p), OPERANDS(packed, factor, bias),
                        .parts = factor.shape.dims[0],
                        .cycles = 2 * (double)nnc_shape_count(&factor.shape)});
    return packed;
}

static view pack(compiler *c, const conv_layer *layer, gemm_plan *p) {
    const byte_filter filter = product_filter_of(c, layer);
    const panel_layout sizes = panel_layout_of(&c->kernels->int8.product, &filter, layer->weights);
    p->weights = (gemm_weights){.panels = sizes.ones_bytes,
                                .group_panels = sizes.group_bytes,
                                .column_bytes = sizes.column_bytes,
                                .bytes = sizes.bytes};
    return layer->factor.storage ? add_repacking(c, layer, &filter, sizes.bytes)
                                 : add_packed_panels(c, layer, &filter);
}

static double cycles(const compiler *c, const conv_layer *layer) {
    const product_kernels *kernels = &c->kernels->int8.product;
    const byte_filter filter = product_filter_of(c, layer);
    const int64_t pixels = layer->out.shape.dims[AXIS_N] * layer->y.output * layer->x.output;
    const int64_t columns = filter.shape.groups * round_up(filter.shape.outputs, kernels->lanes);
    return (double)(pixels + 1) * (double)columns *
               (double)panel_layout_of(kernels, &filter, layer->weights).column_bytes /
               kernels->rate +
           (double)pixels * (double)columns * byte_epilogue_cycles(c->kernels, &layer->bytes_then);
}

void add_byte_product(compiler *c, const conv_layer *layer) {
    const product_kernels *k = &c->kernels->int8.product;
    add_gemm(c,
             &(gemm_type){"int8_gemm", "int8_gemm", &byte_feed, k->tile_rows, k->panel_width,
                          k->panel_width, KERNEL(int8.product.multiply), .pack = pack,
                          .cycles = cycles},
             layer);
}
