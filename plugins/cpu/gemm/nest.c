/* The loop nest of matrix products. From the outside in:
 *
 *   shares   some pixels and some groups or panels of one image, for one thread
 *   blocks   as many pixels as stay in cache while all the share's weights pass
 *   groups
 *   slices   as many panels as take a short while, so that a cancel is soon noticed
 *
 * The kernel then goes through a slice's panels, and for each through the block's tiles of rows. */
#include "cpu/gemm/gemm.h"

#include "common/cancel.h"

enum { LEAST_SHARE_PIXELS = 20 }; /* to repay reading every weight */

static int64_t element_size(const step *s, int operand) {
    return (int64_t)nnc_type_size(s->operands[operand].type);
}

/* From a pixel to the next. In an image one pixel wide, that is in the next row. */
static int64_t pixel_stride(const view *v) {
    return v->strides[v->shape.dims[AXIS_X] > 1 ? AXIS_X : AXIS_Y];
}

static char *pixel_at(const step *s, const frame *f, int operand, int64_t y, int64_t x) {
    return (char *)frame_row(s, f, operand, y) +
           x * s->operands[operand].strides[AXIS_X] * element_size(s, operand);
}

/* False once the run is cancelled. */
static bool multiply_block(const step *s, const frame *f, const gemm_call *block, row_range groups,
                           row_range columns) {
    const gemm_plan *p = s->params;
    const gemm_feed *feed = p->type.feed;
    if (feed->begin_block)
        feed->begin_block(s, f, block);
    for (int64_t group = groups.begin; group < groups.end; group++)
        for (row_range slice = columns; slice.begin < columns.end; slice.begin = slice.end) {
            if (is_cancelled(f->host))
                return false;
            slice.end = slice.begin + p->slice_columns;
            if (columns.end - slice.end < p->type.panel_width)
                slice.end = columns.end;
            const gemm_call call = narrow_call(s, f, block, group, slice);
            if (slice.begin == columns.begin && feed->begin_group)
                feed->begin_group(s, f, &call);
            feed->multiply(s, f, &call);
        }

    gemm_call all = narrow_call(s, f, block, groups.begin, columns);
    all.columns *= groups.end - groups.begin;
    if (feed->end_block)
        feed->end_block(s, f, &all);
    activate_rows(s->kernels, &p->then, (float *)all.out, all.out_stride, all.pixels, all.columns);
    return true;
}

/* The size of the block that starts at pixel `at`, in row y. Its pixels are evenly spaced in all
 * that the kernel takes by stride, so it ends where a ring wraps. What is left is cut evenly. */
static int64_t block_size(const gemm_plan *p, const frame *f, int64_t at, int64_t y, int64_t end) {
    int64_t rows = p->even ? p->y.output - y : 1;
    for (int i = CONV_OUT; i <= CONV_ADDEND; i++)
        if (f->ring[i] && (i != CONV_IN || p->strided_input))
            rows = lesser(rows, f->ring[i] - y % f->ring[i]);
    const int64_t count = lesser((y + rows) * p->x.output, end) - at;
    if (count <= p->block_pixels)
        return count;
    return round_up(divide_up(count, divide_up(count, p->block_pixels)),
                    p->whole_rows ? p->x.output : lesser(p->type.tile_rows, p->block_pixels));
}

static int64_t panel_start(const gemm_plan *p, int64_t panel) {
    return panel < p->units ? panel * p->type.panel_width : p->filter.outputs;
}

static void multiply_share(const step *s, const frame *f, row_range pixels, row_range units) {
    const gemm_plan *p = s->params;
    const bool grouped = p->filter.groups > 1;
    const row_range groups = grouped ? units : (row_range){0, 1};
    const row_range columns =
        grouped ? (row_range){0, p->filter.outputs}
                : (row_range){panel_start(p, units.begin), panel_start(p, units.end)};
    if (p->type.feed->begin_share)
        p->type.feed->begin_share(s, f, pixels.end - pixels.begin);
    gemm_call block = {.in_stride = pixel_stride(&s->operands[CONV_IN]),
                       .addend_stride = pixel_stride(&s->operands[CONV_ADDEND]),
                       .out_stride = pixel_stride(&s->operands[CONV_OUT])};
    for (int64_t at = pixels.begin; at < pixels.end; at += block.pixels) {
        const int64_t y = block.y = at / p->x.output;
        const int64_t x = block.x = at % p->x.output;
        block.pixels = block_size(p, f, at, y, pixels.end);
        block.in = p->strided_input ? pixel_at(s, f, CONV_IN, y, x) : NULL;
        block.addend = f->data[CONV_ADDEND] ? pixel_at(s, f, CONV_ADDEND, y, x) : NULL;
        block.out = pixel_at(s, f, CONV_OUT, y, x);
        if (!multiply_block(s, f, &block, groups, columns))
            return;
    }
}

static void run(const step *s, const frame *whole, int64_t part) {
    const gemm_plan *p = s->params;
    const int64_t pixel_part = part / p->unit_parts;
    frame f = *whole;
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (f.data[i])
            f.data[i] += pixel_part / p->pixel_parts * p->image_bytes[i];
    multiply_share(s, &f,
                   share_of(p->y.output * p->x.output, p->whole_rows ? p->x.output : 1,
                            pixel_part % p->pixel_parts, p->pixel_parts),
                   share_of(p->units, 1, part % p->unit_parts, p->unit_parts));
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    const gemm_plan *p = s->params;
    multiply_share(s, f, (row_range){rows.begin * p->x.output, rows.end * p->x.output},
                   (row_range){0, p->units});
}

static row_range input_rows(const step *s, row_range rows) {
    return window_rows(&((const gemm_plan *)s->params)->y, rows);
}

/* ---- Planning ---- */

static bool rows_follow(const view *v) {
    return !v->storage || v->strides[AXIS_Y] == v->shape.dims[AXIS_X] * pixel_stride(v);
}

/* Cuts each image into a grid of shares, `pixel_parts` by `unit_parts`, and returns how many there
 * are in all. parts_for() says how many the work is worth; the question is which way to cut.
 *
 * A thread that takes some pixels reads all the weights, and one that takes some units reads all
 * the input. Cutting the pixels is better as a rule: a thread then keeps to its own from layer to
 * layer, and a line from another core's cache costs far more than a prefetched weight. So the
 * pixels are cut first: once for each thread, if a share still repays its pass over the weights,
 * and finer while shares are whole blocks, which each make that pass anyway. The units make up the
 * rest. With 4 threads, a 56x56 image is cut only by pixels, a 7x7 one 2 by 2, and one row only by
 * units.
 *
 * Where the input is copied, threads that share a pixel each copy it. There the units are cut
 * instead of the pixels if the weights outweigh the input, and otherwise only when rows run out. */
static int64_t split_work(const compiler *c, gemm_plan *p, const step *s) {
    const int64_t images = s->operands[CONV_OUT].shape.dims[AXIS_N];
    const int64_t pixels = p->y.output * p->x.output;
    const int64_t least = p->whole_rows           ? p->x.output
                          : p->units < c->threads ? p->type.tile_rows
                                                  : LEAST_SHARE_PIXELS;
    const int64_t wanted =
        divide_up(parts_for(c, s->cycles, images * divide_up(pixels, least) * p->units), images);
    int64_t most = greater(pixels / least, 1);
    if (!p->type.feed->copies_input)
        most = greater(lesser(most, even_shares(c)),
                       pixels / p->block_pixels / c->threads * c->threads);
    else if (p->units >= 2 * wanted && (most < wanted || pixels < p->filter.outputs))
        most = 1;
    p->pixel_parts = lesser(wanted, most);
    p->unit_parts = clamped(wanted / p->pixel_parts, 1, p->units);
    return images * p->pixel_parts * p->unit_parts;
}

static int64_t slice_columns(const gemm_plan *p, const step *s) {
    const double block = (double)lesser(p->block_pixels, p->y.output * p->x.output);
    const double panel_cycles = s->cycles / (double)nnc_shape_count(&s->operands[CONV_OUT].shape) *
                                block * (double)p->type.panel_width;
    return (1 + (int64_t)(UNBROKEN_CYCLES / panel_cycles)) * p->type.panel_width;
}

void add_gemm(compiler *c, const gemm_type *type, const conv_layer *given) {
    static const step_kind same_rows = {run, run_rows};
    static const step_kind windowed = {run, run_rows, input_rows};
    conv_layer layer = *given;
    gemm_plan p = {*type, layer.y, layer.x, layer.filter, .then = layer.then};
    view operands[GEMM_OPERANDS] = {0};
    step s = conv_step(&layer, operands, type->pack(c, &layer, &p));
    s.operand_count = GEMM_OPERANDS;
    type->feed->plan(c, &layer, &p, &s, operands);
    if (c->status != NNC_OK)
        return;

    operands[CONV_IN] = layer.in;
    for (int i = CONV_OUT; i <= CONV_ADDEND; i++)
        p.image_bytes[i] = operands[i].strides[AXIS_N] * element_size(&s, i);
    p.even = rows_follow(&layer.out) && rows_follow(&layer.addend) &&
             (!p.strided_input || rows_follow(&layer.in)) &&
             (p.whole_rows || !type->feed->copies_input);
    p.units = p.filter.groups > 1
                  ? p.filter.groups
                  : panel_count(p.filter.outputs, type->panel_width, type->widest_panel);
    s.kind = keeps_cells(&p.y) ? &same_rows : &windowed;
    s.kernel = is_pointwise(&p) ? type->name : type->indirect_name;
    s.params = &p;
    s.params_size = sizeof p;
    s.cycles = type->cycles(c, &layer);
    s.parts = split_work(c, &p, &s);
    p.slice_columns = slice_columns(&p, &s);
    add_step(c, &s);
}
