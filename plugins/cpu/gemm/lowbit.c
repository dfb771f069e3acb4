/* The types of product whose weights are codes in blocks, and their feed. */
#include "cpu/gemm/gemm.h"
#include "cpu/lowbit/weights.h"

enum { CHAIN_TILE_PIXELS = 64, LEAST_BLOCK_PIXELS = 16, MOST_BLOCK_PIXELS = 256 };

static lowbit_job job_for(const step *s, const frame *f, const gemm_call *call) {
    const gemm_plan *p = s->params;
    const float *bias = (const float *)f->data[GEMM_BIAS];
    return (lowbit_job){.layout = p->feed,
                        .rows = call->pixels,
                        .columns = call->columns,
                        .a = (const float *)call->in,
                        .a_stride = call->in_stride,
                        .panels = (const uint8_t *)call->panels,
                        .bias = bias ? bias + call->column : NULL,
                        .addend = (const float *)call->addend,
                        .addend_stride = call->addend_stride,
                        .c = (float *)call->out,
                        .c_stride = call->out_stride,
                        .min = p->then.min,
                        .max = p->then.max,
                        .room = f->scratch};
}

static void quantize(const step *s, const frame *f, const gemm_call *block) {
    const lowbit_job job = job_for(s, f, block);
    s->kernels->int8.product.lowbit.quantize(&job);
}

static void multiply(const step *s, const frame *f, const gemm_call *call) {
    const lowbit_job job = job_for(s, f, call);
    kernel_of(s).lowbit(&job);
}

static nnc_status pack_bias(const packing *p, const char *const *data, void *destination) {
    memset(destination, 0, (size_t)p->bytes);
    memcpy(destination, data[0], nnc_tensor_bytes(p->sources[0]));
    return NNC_OK;
}

static void plan(compiler *c, conv_layer *layer, gemm_plan *p, step *s, view *operands) {
    const lowbit_weights *w = p->type.weights;
    lowbit_layout *own = compiler_allocate(c, 1, sizeof *own);
    if (!own)
        return;
    *own = w->format.layout;
    const int64_t size = sizeof(float), pixels = p->y.output * p->x.output;
    const int64_t row_bytes = w->byte_inputs ? lowbit_row_room(own) : own->depth * size;
    p->feed = own;
    p->strided_input = true;
    p->block_pixels =
        clamped(c->cpu->l2_bytes / 2 / row_bytes, LEAST_BLOCK_PIXELS, MOST_BLOCK_PIXELS) /
        p->type.tile_rows * p->type.tile_rows;
    s->tile_height = divide_up(CHAIN_TILE_PIXELS, p->x.output);
    if (w->byte_inputs)
        s->scratch_bytes = lesser(p->block_pixels, pixels) * row_bytes;
    else if (pixels > 1)
        s->scratch_bytes = row_bytes * p->type.panel_width;
    /* Apart from the panels, which a tied embedding shares. */
    if (layer->bias)
        operands[GEMM_BIAS] =
            add_weights(c, &(packing){"padded bias",
                                      pack_bias,
                                      {layer->bias},
                                      .bytes = round_up(p->filter.outputs, LOWBIT_COLUMNS) * size});
}

static view pack(compiler *c, const conv_layer *layer, gemm_plan *p) {
    (void)layer;
    const lowbit_weights *w = p->type.weights;
    const view panels = add_lowbit_panels(c, w);
    p->weights = (gemm_weights){.column_bytes = w->format.layout.panel_bytes / LOWBIT_COLUMNS,
                                .bytes = panels.storage->bytes};
    return panels;
}

/* Unpacking the weights, or fetching them, costs about as much as two more rows. */
static double weight_uses(const conv_layer *layer) {
    return (double)(nnc_shape_count(&layer->out.shape) + 2 * layer->filter.outputs) *
           (double)layer->filter.inputs;
}

static double float_cycles(const compiler *c, const conv_layer *layer) {
    return weight_uses(layer) / (double)c->kernels->lanes * c->costs->fma;
}

static double byte_cycles(const compiler *c, const conv_layer *layer) {
    return weight_uses(layer) / c->kernels->int8.product.rate;
}

bool add_lowbit_product(compiler *c, const conv_layer *layer, bool transposed) {
    static const gemm_feed as_floats = {.plan = plan, .multiply = multiply};
    static const gemm_feed as_bytes = {.plan = plan, .begin_block = quantize, .multiply = multiply};
    const cpu_kernels *k = c->kernels;
    lowbit_weights w;
    if (!find_lowbit_weights(c, layer->weights, transposed, &w))
        return false;
    const int64_t width = round_up(k->panel_width, LOWBIT_COLUMNS);
    const gemm_type floats = {
        "lowbit_gemm",       NULL,          &as_floats,   k->gemm_rows,          width, width,
        KERNEL(lowbit_gemm), .weights = &w, .pack = pack, .cycles = float_cycles};
    const gemm_type bytes = {"lowbit_int8_gemm",
                             NULL,
                             &as_bytes,
                             LOWBIT_MOST_ROWS,
                             LOWBIT_COLUMNS,
                             LOWBIT_COLUMNS,
                             KERNEL(int8.product.lowbit.multiply),
                             .weights = &w,
                             .pack = pack,
                             .cycles = byte_cycles};
    add_gemm(c, w.byte_inputs ? &bytes : &floats, layer);
    return true;
}
