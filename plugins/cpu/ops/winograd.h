/* What the parts of Winograd's method share. */
#ifndef CPU_OPS_WINOGRAD_H
#define CPU_OPS_WINOGRAD_H

#include "cpu/ops/conv.h"

/* The packed filter. It starts with zeros, which stand for pixels outside the image. A panel is
 * [point][input][width] if it is transformed, else slabs of [tap][input][width]. Positions count
 * floats. */
typedef struct winograd_filter {
    filter_shape shape;
    int64_t form; /* its index among the kernels */
    int64_t slab; /* inputs whose weights are transformed at a time in a run; zero: beforehand */
    int64_t runs; /* points or taps */
    int64_t biases, panels;
    int64_t gains; /* for each input channel, the norm of its weights */
    int64_t end;
} winograd_filter;

/* Both in winograd_pack.c. */
winograd_filter winograd_filter_of(const cpu_kernels *kernels, const filter_shape *shape,
                                   int64_t form, int64_t slab);
view add_winograd_filter(compiler *c, const conv_layer *layer, const winograd_filter *filter);

/* Where the panel of a group that starts at `column` lies. */
static inline int64_t winograd_panel_at(const winograd_filter *w, int64_t group, int64_t column) {
    return w->panels + (group * w->shape.outputs + column) * w->runs * w->shape.inputs;
}

/* A panel that could not be transformed beforehand is one slab of taps, and ends with a NaN. */
static inline bool winograd_panel_is_transformed(const winograd_filter *w, const float *panel,
                                                 int64_t width) {
    return !w->slab && !__builtin_isnan(panel[w->runs * w->shape.inputs * width - 1]);
}

typedef struct winograd_conv {
    const winograd_kernels *transform;
    window_axis y, x;
    int64_t groups, outputs, inputs;
    int64_t n_y, n_x, tiles_x;
    int64_t block_tiles, block_groups;
    int64_t tile_parts, column_parts;
    /* In the scratch, in floats: inputs as [point][tile][input_width], products likewise. */
    int64_t input_width, input_point, product_width, product_point;
    int64_t products_at, weights_at, scratch_floats;
    winograd_filter filter;
    activation then;
} winograd_conv;

/* Bit i stands for a block's tile i. */
typedef uint64_t tile_set;

enum { MOST_BLOCK_TILES = 63 };

/* Tiles `first` to `first + count` of those that cover some rows. */
typedef struct tile_block {
    row_range rows;
    int64_t first, count;
} tile_block;

static inline tile_set first_tiles(int64_t count) {
    return ((tile_set)1 << count) - 1;
}

/* Neighbours in one row of tiles, and the outputs that they cover. */
typedef struct tile_strip {
    int64_t first, count; /* in the block */
    row_range y, x;
} tile_strip;

/* Takes the next strip out of a set. False if that is empty. */
static inline bool take_strip(const winograd_conv *p, const tile_block *block, tile_set *tiles,
                              tile_strip *strip) {
    if (!*tiles)
        return false;
    const winograd_form *form = &p->transform->form;
    const int64_t first = __builtin_ctzll(*tiles);
    const int64_t column = (block->first + first) % p->tiles_x;
    const int64_t count = lesser(__builtin_ctzll(~(*tiles >> first)), p->tiles_x - column);
    const int64_t y = block->rows.begin + (block->first + first) / p->tiles_x * form->m_y;
    *tiles &= ~first_tiles(first + count);
    *strip = (tile_strip){first,
                          count,
                          {y, lesser(y + form->m_y, block->rows.end)},
                          {column * form->m_x, lesser((column + count) * form->m_x, p->x.output)}};
    return true;
}

/* The two below are in winograd_direct.c, and overwrite the scratch. */

/* The tiles that the method would get wrong, for these groups. */
tile_set find_uneven_tiles(const step *s, const frame *f, const tile_block *block,
                           row_range groups);
/* Computes tiles without the method, for these groups and panels of each. */
void convolve_tiles(const step *s, const frame *f, const tile_block *block, tile_set tiles,
                    row_range groups, row_range panels);

#endif
