/* Known results of the kernels that write NC4HW4. */
#include "verify/known.h"

enum { X, WEIGHTS };

static bool is_within(int index, int size) {
    return index >= 0 && index < size;
}

static int input_of(window axis, int output, int tap) {
    return output * axis.stride - axis.pad + tap * axis.dilation;
}

/* ---- Convolutions ---- */

/* The bias, the residual and the output are the last three arguments. */
static void finish(probe *p, const epilogue *out, cell at) {
    const int bias = (int)argument_count(p->scratch->dispatch) - 3;
    add_term(p, dense_at(p, bias, AS_FLOAT, at.channel));
    if (out->has_residual)
        add_term(p, cell_at(p, bias + 1, out->residual, at));
    p->then = &out->activation;
    aim_at_cell(p, out->y, at);
}

static bool multiplies_halves(const dispatch *d) {
    return strstr(d->defines, "-DHALF_MATH") && d->backend->device.has_exact_halves;
}

/* A first layer's kernel leaves out the lanes past its last channel, unless it multiplies halves.
 */
static int lanes_read(const dispatch *d) {
    const char *option = strstr(d->defines, "-DLANES=");
    return option && !multiplies_halves(d) ? option[strlen("-DLANES=")] - '0' : 4;
}

static void convolve_at(probe *p, cell at, int matrix, bool own_group_only) {
    const dispatch *d = p->scratch->dispatch;
    const conv_params *c = p->params;
    const int taps = c->down.taps * c->across.taps, type = storage_of(p, WEIGHTS),
              lanes = lanes_read(d);
    const bool depthwise = d->grid == GRID_DEPTHWISE;
    const int first = depthwise ? 0
                                : 4 * first_slice(at.channel, c->group_inputs, c->group_outputs,
                                                  c->last_first_slice);
    const int64_t column = (int64_t)matrix * c->weights.matrix +
                           (int64_t)(at.channel / WEIGHT_BLOCK) * c->weights.block +
                           at.channel % WEIGHT_BLOCK;
    for (int tap = 0; tap < taps; tap++) {
        cell from = {at.batch, at.channel, input_of(c->down, at.y, tap / c->across.taps),
                     input_of(c->across, at.x, tap % c->across.taps)};
        if (!is_within(from.y, c->down.size) || !is_within(from.x, c->across.size))
            continue;
        if (depthwise)
            add_term(p, cell_at(p, X, c->x, from) *
                            dense_at(p, WEIGHTS, type,
                                     (at.channel / 4 * taps + tap) * 4 + at.channel % 4));
        for (int k = 0; !depthwise && k < 4 * c->slices; k++) {
            from.channel = first + k;
            if (k % 4 < lanes && (!own_group_only ||
                                  from.channel / c->group_inputs == at.channel / c->group_outputs))
                add_term(
                    p, cell_at(p, X, c->x, from) *
                           dense_at(p, WEIGHTS, type,
                                    column + ((int64_t)tap * 4 * c->slices + k) * c->weights.step));
        }
    }
    p->slack = multiplies_halves(d) ? 1e-2 * sqrt(p->squares) : 0;
    finish(p, &c->out, at);
}

static void convolution(probe *p) {
    const dispatch *d = p->scratch->dispatch;
    cell at = draw_cell(p, ((const conv_params *)p->params)->out.shape);
    const int matrix = d->grid == GRID_GEMM ? draw(p, (int)d->work[2]) : 0;
    at.batch += matrix;
    convolve_at(p, at, matrix, false);
}

/* So that the first tile needs repair. */
static void add_nan(probe *p) {
    const conv_params *c = p->params;
    set_dense(p, X, storage_of(p, X), place_of(p, X, c->x, (cell){0}), NAN);
}

static void winograd_repair(probe *p) {
    const nchw_shape all = ((const conv_params *)p->params)->out.shape;
    convolve_at(p,
                draw_cell(p, (nchw_shape){1, all.channels, (int)lesser(all.height, WINOGRAD_OUT),
                                          (int)lesser(all.width, WINOGRAD_OUT)}),
                0, true);
}

static void winograd_input(probe *p) {
    static const int rows[WINOGRAD_IN][WINOGRAD_IN] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0},
                                                       {0, 4, -4, -1, 1, 0}, {0, -2, -1, 2, 1, 0},
                                                       {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
    const winograd_params *w = p->params;
    const cell tile = draw_cell(
        p, (nchw_shape){w->x_shape.batch, w->x_shape.channels, w->tiles_down, w->tiles_across});
    const int own = draw(p, WINOGRAD_CELLS);
    for (int i = 0; i < WINOGRAD_CELLS; i++) {
        const cell from = {tile.batch, tile.channel,
                           tile.y * WINOGRAD_OUT - w->pad_top + i / WINOGRAD_IN,
                           tile.x * WINOGRAD_OUT - w->pad_left + i % WINOGRAD_IN};
        const int weight =
            rows[own / WINOGRAD_IN][i / WINOGRAD_IN] * rows[own % WINOGRAD_IN][i % WINOGRAD_IN];
        if (is_within(from.y, w->x_shape.height) && is_within(from.x, w->x_shape.width))
            add_term(p, cell_at(p, X, w->x, from) * weight);
    }
    aim_at_cell(p, w->tiles,
                (cell){own, tile.channel, 0,
                       (tile.batch * w->tiles_down + tile.y) * w->tiles_across + tile.x});
}

static void winograd_output(probe *p) {
    static const int rows[WINOGRAD_OUT][WINOGRAD_IN] = {
        {1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};
    const winograd_params *w = p->params;
    const cell at = draw_cell(p, w->out.shape);
    const int tile =
        (at.batch * w->tiles_down + at.y / WINOGRAD_OUT) * w->tiles_across + at.x / WINOGRAD_OUT;
    for (int i = 0; i < WINOGRAD_CELLS; i++) {
        const int weight =
            rows[at.y % WINOGRAD_OUT][i / WINOGRAD_IN] * rows[at.x % WINOGRAD_OUT][i % WINOGRAD_IN];
        add_term(p, cell_at(p, X, w->tiles, (cell){i, at.channel, 0, tile}) * weight);
    }
    finish(p, &w->out, at);
}

/* ---- Windows and sampling ---- */

static int counted_taps(window axis, int output, bool counts_padding) {
    int count = 0;
    for (int tap = 0; tap < axis.taps; tap++) {
        const int index = input_of(axis, output, tap);
        count += counts_padding ? index < axis.size + axis.pad_after : is_within(index, axis.size);
    }
    return count;
}

static void take_in(probe *p, int op, double value) {
    p->sum = apply_operator(op, p->sum, value, false);
    p->squares += op == OP_ADD ? value * value : 0;
}

static void scale_by(probe *p, double factor) {
    p->sum *= factor;
    p->squares *= factor * factor;
}

static void pool(probe *p) {
    const pool_params *w = p->params;
    const cell at = draw_cell(p, w->shape);
    p->sum = neutral_for(w->op);
    for (int i = 0; i < w->down.taps; i++)
        for (int j = 0; j < w->across.taps; j++) {
            const cell from = {at.batch, at.channel, input_of(w->down, at.y, i),
                               input_of(w->across, at.x, j)};
            if (is_within(from.y, w->down.size) && is_within(from.x, w->across.size))
                take_in(p, w->op, cell_at(p, X, w->x, from));
        }
    if (w->op == OP_ADD)
        scale_by(p, 1 / fmax((double)counted_taps(w->down, at.y, w->counts_padding) *
                                 counted_taps(w->across, at.x, w->counts_padding),
                             1));
    aim_at_cell(p, w->y, at);
}

static void pool_global(probe *p) {
    const pool_params *w = p->params;
    const cell at = draw_cell(p, w->shape);
    p->sum = neutral_for(w->op);
    for (int i = 0; i < w->down.size * w->across.size; i++)
        take_in(p, w->op,
                cell_at(p, X, w->x,
                        (cell){at.batch, at.channel, i / w->across.size, i % w->across.size}));
    p->slack = w->op == OP_MUL && w->down.size * w->across.size > 16
                   ? INFINITY
                   : 0; /* it may overflow on the way */
    scale_by(p, w->factor);
    aim_at_cell(p, w->y, at);
}

/* The parameters do not say how large x is, so every tap reads its first pixel. */
static void arrange_taps(probe *p) {
    const resize_params *r = p->params;
    for (int tap = 0; tap < r->shape.height * r->taps_down + r->shape.width * r->taps_across; tap++)
        set_dense(p, 1, AS_FLOAT, 2 * (int64_t)tap + 1, draw(p, 9) / 8.0);
}

static void resize(probe *p) {
    const resize_params *r = p->params;
    const cell at = draw_cell(p, r->shape);
    const int64_t down = (int64_t)at.y * r->taps_down,
                  across = (int64_t)r->shape.height * r->taps_down + (int64_t)at.x * r->taps_across;
    for (int i = 0; i < r->taps_down; i++)
        for (int j = 0; j < r->taps_across; j++)
            add_term(p, cell_at(p, X, r->x, (cell){at.batch, at.channel}) *
                            dense_at(p, 1, AS_FLOAT, 2 * (down + i) + 1) *
                            dense_at(p, 1, AS_FLOAT, 2 * (across + j) + 1));
    aim_at_cell(p, r->y, at);
}

/* A point's place is as exact as a float of the image's size. */
static void add_sample(probe *p, cell from, float row, float column, double share) {
    const sample_params *s = p->params;
    for (int corner = 0; corner < 4; corner++) {
        const float down = floorf(row) + (corner < 2 ? 0.0F : 1.0F),
                    across = floorf(column) + (float)(corner % 2);
        const float weight =
            cell_weight(down, row, s->height) * cell_weight(across, column, s->width);
        if (weight > 0)
            add_term(p, share * weight *
                            cell_at(p, X, s->x,
                                    (cell){from.batch, from.channel, (int)down, (int)across}));
    }
    p->slack = 2e-6 * (s->height + s->width + 16);
}

static void grid_sample(probe *p) {
    const sample_params *s = p->params;
    const cell at = draw_cell(p, s->shape);
    const int64_t point =
        2 * (((int64_t)at.batch * s->shape.height + at.y) * s->shape.width + at.x);
    float place[2];
    for (int axis = 0; axis < 2; axis++) {
        const float unit = (float)dense_at(p, 1, s->points_type, point + 1 - axis);
        const int size = axis ? s->width : s->height;
        place[axis] = grid_coordinate(unit, size, s->padding, s->corners, s->nearest);
        if (s->nearest &&
            fabsf(grid_coordinate(unit, size, s->padding, s->corners, false) - place[axis]) > 0.49F)
            p->squares = INFINITY; /* a tie may fall either way */
    }
    add_sample(p, at, place[0], place[1], 1);
    aim_at_cell(p, s->y, at);
}

static void arrange_regions(probe *p) {
    const sample_params *s = p->params;
    fill_integers(p, 1, s->index_type, 0, s->images - 1);
    for (int64_t i = 0; i < 4 * (int64_t)s->shape.batch; i++) {
        const double side = i % 2 ? s->height : s->width,
                     place = (i % 4 < 2 ? 0.07 : 0.53) + draw(p, 37) * 0.0113;
        set_dense(p, 2, s->points_type, i, s->scale != 0 ? place * side / s->scale : 0);
    }
}

static void roi_align(probe *p) {
    const sample_params *s = p->params;
    const cell at = draw_cell(p, s->shape);
    const cell from = {(int)dense_at(p, 1, s->index_type, at.batch), at.channel};
    float box[4];
    for (int i = 0; i < 4; i++)
        box[i] = (float)dense_at(p, 2, s->points_type, 4 * (int64_t)at.batch + i) * s->scale;
    const float height = bin_size(box[1], box[3], s->shape.height, s->corners),
                width = bin_size(box[0], box[2], s->shape.width, s->corners);
    const int rows = samples_in_bin(height, s->ratio, s->height),
              columns = samples_in_bin(width, s->ratio, s->width);
    const double shift = s->corners ? 0 : 0.5;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            add_sample(
                p, from,
                bin_coordinate((float)(box[1] - shift + (at.y + (i + 0.5) / rows) * height),
                               s->height),
                bin_coordinate((float)(box[0] - shift + (at.x + (j + 0.5) / columns) * width),
                               s->width),
                1.0 / rows / columns);
    if (fabsf(height - rintf(height)) < 1e-4F || fabsf(width - rintf(width)) < 1e-4F)
        p->slack = s->ratio > 0 ? p->slack : INFINITY; /* the number of samples may differ */
    aim_at_cell(p, s->y, at);
}

/* ---- Elementwise ---- */

static void quad_map(probe *p) {
    const nc4hw4_map_params *m = p->params;
    const cell at = draw_cell(p, m->shape);
    const nc4hw4_layout layouts[] = {m->a, m->b, m->c};
    const int splats[] = {m->a_splat, m->b_splat, m->c_splat},
              uses[] = {true, m->formula.first, m->formula.second};
    double operands[3] = {0};
    for (int i = 0; i < 3; i++)
        if (uses[i])
            operands[i] =
                cell_at(p, i, layouts[i],
                        (cell){at.batch, splats[i] ? at.channel / 4 * 4 : at.channel, at.y, at.x});
    apply_formula(p, &m->formula, operands, false);
    aim_at_cell(p, m->y, at);
}

static int64_t dense_place(const dense_layout *l, cell at) {
    return (int64_t)at.x * l->strides[0] + (int64_t)at.y * l->strides[1] +
           (int64_t)at.channel * l->strides[2] + (int64_t)at.batch * l->strides[3];
}

static void pack(probe *p) {
    const pack_params *k = p->params;
    const cell at = draw_cell(p, k->shape);
    p->sum = dense_at(p, X, k->dense.type, dense_place(&k->dense, at));
    aim_at_cell(p, k->nc4hw4, at);
}

static void unpack(probe *p) {
    const pack_params *k = p->params;
    const cell at = draw_cell(p, k->shape);
    p->sum = cell_at(p, X, k->nc4hw4, at);
    aim_at_dense(p, k->dense.type, dense_place(&k->dense, at));
}

const known_kernel known_images[] = {{"gemm", convolution},
                                     {"gemv", convolution},
                                     {"direct", convolution},
                                     {"winograd_input", winograd_input},
                                     {"winograd_output", winograd_output},
                                     {"winograd_repair", winograd_repair, add_nan},
                                     {"pool", pool},
                                     {"pool_global", pool_global},
                                     {"resize", resize, arrange_taps},
                                     {"grid_sample", grid_sample},
                                     {"roi_align", roi_align, arrange_regions},
                                     {"quad_map", quad_map},
                                     {"pack", pack},
                                     {"unpack", unpack},
                                     {NULL}};
