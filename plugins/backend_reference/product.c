/* Matrix products and convolutions. Each is a batch of products left x right, computed a tile at a
 * time, in which a convolution's right factor is gathered from its input. */
#include "kernel.h"
#include "taps.h"

#include "common/window.h"

enum { TILE_ROWS = 64, TILE_COLUMNS = 16, TILE_DEPTH = 64 };

typedef struct tile {
    int64_t batch;
    int64_t row, row_count;
    int64_t column, column_count;
    number sums[TILE_ROWS][TILE_COLUMNS];
    number right[TILE_DEPTH][TILE_COLUMNS];
} tile;

typedef struct product product;
struct product {
    const kernel_call *call;
    int64_t rows, columns; /* of each of the output's matrices */
    void (*sum_tile)(const product *p, tile *t);
    const void *geometry;
};

/* Adds left x t->right to the sums. `first` is the left factor's first row in the tile. */
static void accumulate(tile *t, view left, line first, int64_t row_stride) {
    const bool real = domain_of(left.type) == REAL;
    for (int64_t row = 0; row < t->row_count; row++, first.start += row_stride) {
        number factors[TILE_DEPTH], sums[TILE_COLUMNS];
        load(left, first, factors);
        memcpy(sums, t->sums[row], sizeof sums);
        for (int64_t k = 0; real && k < first.count; k++)
#pragma GCC unroll 16
            for (int j = 0; j < TILE_COLUMNS; j++)
                sums[j].real += factors[k].real * t->right[k][j].real;
        memcpy(t->sums[row], sums, sizeof sums);
        for (int64_t k = 0; !real && k < first.count; k++)
            for (int j = 0; j < TILE_COLUMNS; j++)
                t->sums[row][j].natural += factors[k].natural * t->right[k][j].natural;
    }
}

static void compute_tile(void *context, size_t index, uint32_t thread) {
    const product *p = context;
    const view y = output(p->call, 0);
    const int64_t across = divide_up(p->columns, TILE_COLUMNS),
                  down = divide_up(p->rows, TILE_ROWS);
    tile t;
    (void)thread;
    if (!goes_on(p->call))
        return;
    t.batch = (int64_t)index / across / down;
    t.row = (int64_t)index / across % down * TILE_ROWS;
    t.column = (int64_t)index % across * TILE_COLUMNS;
    t.row_count = lesser(TILE_ROWS, p->rows - t.row);
    t.column_count = lesser(TILE_COLUMNS, p->columns - t.column);
    memset(t.sums, 0, t.row_count * sizeof t.sums[0]);
    if (t.column_count < TILE_COLUMNS)
        memset(t.right, 0, sizeof t.right);
    p->sum_tile(p, &t);
    for (int64_t row = 0; row < t.row_count; row++) {
        const int64_t start = (t.batch * p->rows + t.row + row) * p->columns + t.column;
        store(y, (line){start, 1, t.column_count}, domain_of(y.type), t.sums[row]);
    }
}

static nnc_status multiply(product p) {
    const int64_t batches = count_of(output(p.call, 0)) / p.rows / p.columns;
    const int64_t count =
        batches * divide_up(p.rows, TILE_ROWS) * divide_up(p.columns, TILE_COLUMNS);
    p.call->host->parallel_for(p.call->host, (size_t)count, compute_tile, &p);
    return NNC_OK;
}

/* ---- MatMul ---- */

static void sum_matmul_tile(const product *p, tile *t) {
    const view a = input(p->call, 0), b = input(p->call, 1), bias = input(p->call, 2);
    const loop_nest *batches = p->geometry;
    const int64_t depth = dim(a, -1);
    const bool transposed = int_attr(p->call, "transB");
    const int64_t depth_stride = transposed ? 1 : p->columns,
                  column_stride = transposed ? depth : 1;
    int64_t offsets[MAX_OPERANDS];
    loop_nest_offsets(batches, batches->shape.rank - 2, t->batch, offsets);
    for (int64_t row = 0; bias.shape && row < t->row_count; row++)
        load(bias, (line){t->column, 1, t->column_count}, t->sums[row]);
    for (int64_t first = 0; first < depth && goes_on(p->call); first += TILE_DEPTH) {
        const int64_t count = lesser(TILE_DEPTH, depth - first);
        for (int64_t k = 0; k < count; k++) {
            const int64_t start = (first + k) * depth_stride + t->column * column_stride;
            load(b, (line){offsets[1] + start, column_stride, t->column_count}, t->right[k]);
        }
        accumulate(t, a, (line){offsets[0] + t->row * depth + first, 1, count}, depth);
    }
}

static nnc_status matmul(const kernel_call *call) {
    const view y = output(call, 0);
    const loop_nest batches = broadcast_inputs(call, 2);
    return multiply((product){call, dim(y, -2), dim(y, -1), sum_matmul_tile, &batches});
}

/* ---- Convolutions: a product for each image and group, with a column for each output cell ---- */

typedef struct convolution {
    bool transposed;
    bool deformed;
    int64_t groups;
    int64_t channels; /* of the input, in each group */
    int64_t plane;    /* the input's cells in each channel */
    nnc_shape kernel;
    window_axis axes[NNC_MAX_RANK];
} convolution;

/* The cell of the input's plane that a tap of an output cell reads; -1 if there is none. */
static int64_t source_cell(const convolution *c, const int64_t *cell, const int64_t *tap) {
    int64_t offset = 0;
    for (int64_t i = 0; i < c->kernel.rank; i++) {
        const window_axis *w = &c->axes[i];
        const int64_t shift = tap[i] * w->dilation - w->pad_begin;
        if (c->transposed && (cell[i] - shift) % w->stride != 0)
            return -1;
        const int64_t at =
            c->transposed ? (cell[i] - shift) / w->stride : cell[i] * w->stride + shift;
        if (at < 0 || at >= w->input)
            return -1;
        offset = offset * w->input + at;
    }
    return offset;
}

static double deformed_value(const product *p, int64_t plane, int64_t column, const int64_t *cell,
                             const int64_t *tap, int64_t tap_index) {
    const convolution *c = p->geometry;
    const view x = input(p->call, 0), offsets = input(p->call, 2), mask = input(p->call, 4);
    const int64_t group = plane / (dim(x, 1) / nnc_attr_int(p->call->node, "offset_group", 1));
    const int64_t field = group * nnc_shape_count(&c->kernel) + tap_index;
    double point[NNC_MAX_RANK];
    for (int64_t i = 0; i < c->kernel.rank; i++) {
        const window_axis *w = &c->axes[i];
        point[i] = (double)tap_position(w, cell[i], tap[i]) +
                   get_real(offsets, (field * c->kernel.rank + i) * p->columns + column);
    }
    return sample_linear(x, plane, point) *
           (mask.shape ? get_real(mask, field * p->columns + column) : 1);
}

typedef int64_t cell_positions[TILE_COLUMNS][NNC_MAX_RANK];

/* Gathers one tap of `count` channels into the right factor. */
static void gather_tap(const product *p, tile *t, cell_positions cells, const int64_t *tap,
                       int64_t tap_index, int64_t first, int64_t count) {
    const convolution *c = p->geometry;
    const view x = input(p->call, 0);
    const int64_t plane = t->batch * c->channels + first;
    for (int64_t j = 0; j < t->column_count; j++) {
        const int64_t cell = source_cell(c, cells[j], tap);
        for (int64_t k = 0; k < count; k++)
            t->right[k][j].real =
                c->deformed ? deformed_value(p, plane + k, t->column + j, cells[j], tap, tap_index)
                : cell < 0  ? 0
                            : get_real(x, (plane + k) * c->plane + cell);
    }
}

static void sum_convolution_tile(const product *p, tile *t) {
    const convolution *c = p->geometry;
    const view weights = input(p->call, 1), bias = input(p->call, c->deformed ? 3 : 2);
    const int64_t group = t->batch % c->groups, tap_count = nnc_shape_count(&c->kernel);
    const int64_t row_stride = tap_count * (c->transposed ? 1 : c->channels);
    const int64_t depth_stride = tap_count * (c->transposed ? p->rows : 1);
    const int64_t origin = group * p->rows * c->channels * tap_count + t->row * row_stride;
    cell_positions cells = {0};
    for (int64_t j = 0; j < t->column_count; j++)
        for (int64_t i = c->kernel.rank - 1, rest = t->column + j; i >= 0; i--) {
            cells[j][i] = rest % c->axes[i].output;
            rest /= c->axes[i].output;
        }
    for (int64_t row = 0; bias.shape && row < t->row_count; row++)
        load(bias, (line){group * p->rows + t->row + row, 0, t->column_count}, t->sums[row]);
    for (int64_t first = 0; first < c->channels; first += TILE_DEPTH) {
        const int64_t count = lesser(TILE_DEPTH, c->channels - first);
        int64_t tap[NNC_MAX_RANK] = {0};
        for (int64_t i = 0; i < tap_count && goes_on(p->call);
             i++, next_position(&c->kernel, tap)) {
            gather_tap(p, t, cells, tap, i, first, count);
            accumulate(t, weights, (line){origin + first * depth_stride + i, depth_stride, count},
                       row_stride);
        }
    }
}

static nnc_status convolve(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    convolution c = {.transposed = nnc_node_is(call->node, "ConvTranspose"),
                     .deformed = nnc_node_is(call->node, "DeformConv"),
                     .groups = nnc_attr_int(call->node, "group", 1),
                     .plane = stride_of(x, 1),
                     .kernel = {.rank = x.shape->rank - 2}};
    c.channels = dim(x, 1) / c.groups;
    for (int64_t i = 0; i < c.kernel.rank; i++) {
        c.axes[i] = window_axis_of(call->node, i);
        c.kernel.dims[i] = c.axes[i].kernel;
    }
    return multiply(
        (product){call, dim(y, 1) / c.groups, stride_of(y, 1), sum_convolution_tile, &c});
}

const kernel product_kernels[] = {
    {"Conv", convolve},
    {"ConvTranspose", convolve},
    {"DeformConv", convolve},
    {"MatMul", matmul},
    {NULL},
};
