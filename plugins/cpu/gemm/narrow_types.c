/* The types of product whose weights are kept as 16-bit floats: those that the model has so, and
 * those that lose nothing by it. The core shows the first as a float constant that a Cast makes.
 * Packing goes past that to the model's own, so the floats never exist. */
#include "common/narrow.h"
#include "cpu/gemm/gemm.h"

#include <math.h>

/* A batch holds a vector's worth of rows of the widest panel. */
enum { BAND_ROWS = 64, BATCH = 1024 };

typedef struct narrow_matrix {
    filter_shape filter;
    nnc_type stored, kept;
} narrow_matrix;

static gemm_weights layout_of_narrow(const cpu_kernels *kernels, const filter_shape *f) {
    const int64_t columns = round_up(f->outputs, kernels->lanes);
    gemm_weights at = {.panels = round_up(columns, CACHE_LINE_FLOATS) * (int64_t)sizeof(float),
                       .column_bytes = f->inputs * (int64_t)sizeof(uint16_t)};
    at.bytes = at.panels + columns * at.column_bytes;
    return at;
}

/* For floats that the type holds exactly, so that nothing is rounded and the loops become vector
 * code. Adding a half leaves a subnormal half's steps in the low bits. */
static void narrow_batch(uint16_t *restrict to, const float *restrict from, nnc_type type) {
    uint32_t bits[BATCH], subnormal[BATCH];
    float shifted[BATCH];
    memcpy(bits, from, sizeof bits);
    if (type == NNC_BFLOAT16) {
        for (int i = 0; i < BATCH; i++)
            to[i] = (uint16_t)(bits[i] >> 16);
        return;
    }
    for (int i = 0; i < BATCH; i++)
        shifted[i] = fabsf(from[i]) + 0.5F;
    memcpy(subnormal, shifted, sizeof subnormal);
    for (int i = 0; i < BATCH; i++) {
        const uint32_t size = bits[i] & 0x7fffffff, small = subnormal[i] & 0x7ff;
        to[i] = (uint16_t)((bits[i] >> 16 & 0x8000) |
                           (size < 0x38800000 ? small : (size - 0x38000000) >> 13));
    }
}

/* A piece of a panel, in the type that the model stores. */
typedef union tile {
    float floats[BATCH];
    uint16_t narrow[BATCH];
    char bytes[BATCH * sizeof(float)];
} tile;

/* Takes `height` rows of `count` columns into rows that are `width` long, and pads with zeros. */
static void gather_tile(const packing *p, const char *from, int64_t height, int64_t count,
                        int64_t width, tile *to) {
    const narrow_matrix m = *(const narrow_matrix *)p->params;
    const int64_t size = (int64_t)nnc_type_size(m.stored);
    if (count * height < BATCH)
        memset(to, 0, sizeof *to);
    if (m.filter.output_stride == 1)
        for (int64_t i = 0; i < height; i++)
            memcpy(to->bytes + i * width * size, from + i * m.filter.input_stride * size,
                   (size_t)(count * size));
    else if (m.stored == NNC_FLOAT32)
        p->kernels->transpose(from, m.filter.output_stride, count, height, to->floats, width);
    else
        for (int64_t n = 0; n < count; n++)
            for (int64_t i = 0; i < height; i++)
                memcpy(&to->narrow[i * width + n], from + (n * m.filter.output_stride + i) * size,
                       sizeof *to->narrow);
}

/* Some rows of the panel that starts at column `first`. */
static void pack_rows(const packing *p, const char *source, row_range rows, int64_t first,
                      uint16_t *panels) {
    const narrow_matrix m = *(const narrow_matrix *)p->params;
    const filter_shape f = m.filter;
    const int64_t size = (int64_t)nnc_type_size(m.stored);
    const int64_t width = gemm_panel_width(p->kernels, f.outputs - first);
    for (int64_t k = rows.begin, height = 0; k < rows.end; k += height) {
        tile stored;
        uint16_t narrow[BATCH];
        height = lesser(BATCH / width / p->kernels->lanes * p->kernels->lanes, rows.end - k);
        gather_tile(p, source + (k * f.input_stride + first * f.output_stride) * size, height,
                    lesser(width, f.outputs - first), width, &stored);
        if (m.stored == NNC_FLOAT32)
            narrow_batch(narrow, stored.floats, m.kept);
        memcpy(panels + first * f.inputs + k * width,
               m.stored == NNC_FLOAT32 ? narrow : stored.narrow,
               (size_t)(height * width) * sizeof *narrow);
    }
}

/* In the file's order, so that its pages can go once they are read. */
static nnc_status pack_narrow(const packing *p, const char *const *data, void *destination) {
    const narrow_matrix *m = p->params;
    const filter_shape *f = &m->filter;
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
                (k * f->input_stride + n * f->output_stride) * (int64_t)nnc_type_size(m->stored);
            if (read - given_back > GIVE_BACK_BYTES) {
                p->host->finish_constant(p->sources[0], 0, (size_t)read);
                given_back = read;
            }
            pack_rows(p, data[0], (row_range){k, lesser(k + band, f->inputs)}, n, panels);
        }
    return NNC_OK;
}

static view pack(compiler *c, const conv_layer *layer, gemm_plan *p) {
    const nnc_type kept =
        p->type.kernel == KERNEL(narrow_gemm[NARROW_HALF]) ? NNC_FLOAT16 : NNC_BFLOAT16;
    const nnc_node *cast = layer->weights->producer;
    const nnc_tensor *source = nnc_node_is(cast, "Cast") && cast->inputs[0]->type == kept
                                   ? cast->inputs[0]
                                   : layer->weights;
    const narrow_matrix m = {layer->filter, source->type, kept};
    p->weights = layout_of_narrow(c->kernels, &layer->filter);
    return add_weights(c, &(packing){"narrow matrix",
                                     pack_narrow,
                                     {source, layer->bias},
                                     PARAMS(m),
                                     .bytes = p->weights.bytes});
}

void narrow_if_exact(compiler *c, const conv_layer *layer, gemm_type *type) {
    nnc_type kept = NNC_FLOAT32;
    if (!compiler_ok(c, matrix_type(c->host, layer->weights, &kept)) || kept == NNC_FLOAT32)
        return;
    type->name = kept == NNC_FLOAT16 ? "half_gemm" : "bfloat_gemm";
    type->kernel =
        kept == NNC_FLOAT16 ? KERNEL(narrow_gemm[NARROW_HALF]) : KERNEL(narrow_gemm[NARROW_BFLOAT]);
    type->widens_panels = true;
    type->pack = pack;
}
