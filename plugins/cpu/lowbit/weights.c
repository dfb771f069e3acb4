/* Packs a matrix's codes into panels, and reads them back. */
#include "cpu/lowbit/weights.h"

#include "common/blocks.h"
#include "common/narrow.h"
#include "cpu/ops/conv.h"

enum { CODES, SCALES, ZERO_POINTS };

/* Shorter blocks would be mostly padding. */
enum { LEAST_BLOCK_DEPTH = LOWBIT_UNIT / 2 };

bool find_lowbit_weights(compiler *c, const nnc_tensor *matrix, int64_t axis,
                         lowbit_weights *found) {
    block_matrix m;
    if (!find_block_matrix(matrix, axis, &m) || m.block_depth < LEAST_BLOCK_DEPTH)
        return false;
    lowbit_layout l = {
        .depth = m.depth, .block_depth = m.block_depth, .bits = m.bits, .zero_point = m.zero_point};
    compiler_ok(c, narrowest_type(c->host, m.scales, &l.scale_type));
    if (m.zero_points)
        compiler_ok(c, narrowest_type(c->host, m.zero_points, &l.zero_type));
    *found = (lowbit_weights){{lowbit_complete(l), m.columns, axis == 0, m.run, m.pitch, m.sign},
                              m.codes,
                              m.scales,
                              m.zero_points,
                              m.byte_inputs};
    return true;
}

/* ---- Packing ---- */

/* Of a code among those that are stored. */
static int64_t position_of(const lowbit_format *f, int64_t column, int64_t k) {
    const int64_t index = f->depth_first ? k * f->columns + column : column * f->layout.depth + k;
    return f->run == f->pitch ? index : index / f->run * f->pitch + index % f->run;
}

/* One column's words of one block, which start as zeros. */
static void pack_block(const lowbit_format *f, const uint8_t *codes, int64_t column, int64_t block,
                       uint32_t *words) {
    const int64_t bits = f->layout.bits, per_word = 32 / bits;
    const int64_t first = block * f->layout.block_depth, count = lowbit_depth_of(&f->layout, block);
    const int64_t start = position_of(f, column, first);
    const bool in_order = !f->depth_first && start * bits % 8 == 0 &&
                          position_of(f, column, first + count - 1) == start + count - 1;
    const uint32_t signs = (uint32_t)f->sign * (UINT32_MAX / ((1U << bits) - 1));
    int64_t k = 0;
    for (; in_order && k + per_word <= count; k += per_word, words += LOWBIT_COLUMNS) {
        memcpy(words, codes + ((start + k) * bits >> 3), sizeof *words);
        *words ^= signs;
    }
    for (int64_t bit = 0; k < count; k++, bit += bits)
        words[bit / 32 * LOWBIT_COLUMNS] |=
            (uint32_t)(packed_field(codes, position_of(f, column, first + k), bits) ^ f->sign)
            << bit % 32;
}

static void store_float(uint8_t *row, nnc_type type, int64_t lane, float value) {
    if (type == NNC_FLOAT32)
        ((float *)row)[lane] = value;
    else
        ((uint16_t *)row)[lane] = narrowed(value, type);
}

static void pack_column(const lowbit_format *f, const char *const *data, int64_t column,
                        uint8_t *panel) {
    const lowbit_layout *l = &f->layout;
    const int64_t lane = column % LOWBIT_COLUMNS;
    for (int64_t block = 0; block < l->blocks; block++) {
        const int64_t own =
            f->depth_first ? block * f->columns + column : column * l->blocks + block;
        uint8_t *header = panel + block * l->header_bytes;
        store_float(header, l->scale_type, lane, packing_float(data[SCALES], own));
        if (data[ZERO_POINTS])
            store_float(header + l->zeros_at, l->zero_type, lane,
                        packing_float(data[ZERO_POINTS], own));
        pack_block(f, (const uint8_t *)data[CODES], column, block,
                   (uint32_t *)(panel + l->codes_at + block * l->block_bytes) + lane);
    }
}

static nnc_status pack(const packing *p, const char *const *data, void *destination) {
    const lowbit_format *f = p->params;
    const lowbit_layout *l = &f->layout;
    const int64_t give_back_columns = divide_up(GIVE_BACK_BYTES, l->panel_bytes) * LOWBIT_COLUMNS;
    for (int64_t column = 0; column < f->columns; column++) {
        uint8_t *panel = (uint8_t *)destination + column / LOWBIT_COLUMNS * l->panel_bytes;
        if (column % LOWBIT_COLUMNS == 0)
            memset(panel, 0, (size_t)l->panel_bytes);
        if (column > 0 && column % give_back_columns == 0 && !f->depth_first) {
            p->host->finish_constant(p->sources[CODES], 0,
                                     (size_t)(position_of(f, column, 0) * l->bits / 8));
            p->host->finish_constant(p->sources[SCALES], 0,
                                     (size_t)(column * l->blocks) * sizeof(float));
        }
        pack_column(f, data, column, panel);
    }
    return NNC_OK;
}

view add_lowbit_panels(compiler *c, const lowbit_weights *w) {
    const int64_t panels = divide_up(w->format.columns, LOWBIT_COLUMNS);
    return add_weights(c, &(packing){"low-bit matrix",
                                     pack,
                                     {w->codes, w->scales, w->zero_points},
                                     PARAMS(w->format),
                                     .bytes = panels * w->format.layout.panel_bytes});
}

/* ---- Reading ---- */

static float load_float(const uint8_t *row, nnc_type type, int64_t lane) {
    if (type == NNC_FLOAT32)
        return ((const float *)row)[lane];
    const uint16_t bits = ((const uint16_t *)row)[lane];
    return type == NNC_FLOAT16 ? nnc_half_to_float(bits) : nnc_bfloat_to_float(bits);
}

void read_lowbit_column(const lowbit_layout *l, const uint8_t *panels, int64_t column, float *to) {
    const uint8_t *panel = panels + column / LOWBIT_COLUMNS * l->panel_bytes;
    const int64_t lane = column % LOWBIT_COLUMNS;
    const uint32_t mask = (1U << l->bits) - 1;
    for (int64_t block = 0; block < l->blocks; block++) {
        const uint8_t *header = panel + block * l->header_bytes;
        const uint32_t *words = (const uint32_t *)(panel + l->codes_at + block * l->block_bytes);
        const float scale = load_float(header, l->scale_type, lane);
        const float zero =
            (float)l->zero_point +
            (l->zero_type ? load_float(header + l->zeros_at, l->zero_type, lane) : 0);
        for (int64_t bit = 0, end = lowbit_depth_of(l, block) * l->bits; bit < end; bit += l->bits)
            *to++ = ((float)(words[bit / 32 * LOWBIT_COLUMNS + lane] >> bit % 32 & mask) - zero) *
                    scale;
    }
}
