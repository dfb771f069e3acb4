/* Orders the loops of a walk, shares them among threads, and visits their planes. */
#include "cpu/ops/walk.h"

static void move_axis(loop_nest *nest, int64_t from, int64_t to) {
    for (int i = -1; i < nest->operand_count; i++) {
        int64_t *values = i < 0 ? nest->shape.dims : nest->strides[i];
        const int64_t moved = values[from];
        memmove(values + from, values + from + 1, (size_t)(to - from) * sizeof *values);
        values[to] = moved;
    }
}

/* The loops for a step's operands, given `rows` rows of one image or, for zero, all of them. They
 * follow the order of the output in memory. */
static loop_nest loops_for(const step *s, const walk *w, int64_t rows) {
    const view *out = &s->operands[0];
    const layout order = layout_of(out);
    loop_nest nest = {out->shape, s->operand_count};
    for (int64_t i = 0; i < out->shape.rank; i++) {
        const int64_t axis = order.order[i];
        nest.shape.dims[i] = !rows            ? out->shape.dims[axis]
                             : axis == AXIS_N ? 1
                             : axis == AXIS_Y ? rows
                                              : out->shape.dims[axis];
        if (w->whole_axes >> axis & 1)
            nest.shape.dims[i] = 1;
        for (int k = 0; k < s->operand_count; k++)
            nest.strides[k][i] = s->operands[k].strides[axis];
    }
    loop_nest_simplify(&nest);
    const int64_t last = nest.shape.rank - 1;
    for (int64_t axis = 0; w->transposes && nest.strides[1][last] != 1 && axis < last - 1; axis++)
        if (nest.strides[1][axis] == 1)
            move_axis(&nest, axis, last - 1);
    return nest;
}

static void visit_planes(const step *s, const frame *f, const loop_nest *nest, char *const *data) {
    const walk *w = s->params;
    const int64_t rank = nest->shape.rank;
    const int64_t outer = greater(rank - 2, 0);
    plane p = {rank > 1 ? nest->shape.dims[outer] : 1, nest->shape.dims[rank - 1],
               .scratch = f->scratch};
    for (int k = 0; k < nest->operand_count; k++) {
        p.row_strides[k] = nest->strides[k][outer];
        p.column_strides[k] = nest->strides[k][rank - 1];
    }
    const int64_t count = nnc_shape_span(&nest->shape, 0, outer);
    for (int64_t index = 0; index < count; index++) {
        int64_t offsets[MAX_OPERANDS];
        loop_nest_offsets(nest, outer, index, offsets);
        for (int k = 0; k < nest->operand_count; k++)
            p.data[k] = data[k] + offsets[k] * (int64_t)nnc_type_size(s->operands[k].type);
        w->visit(s, &p);
    }
}

static void run(const step *s, const frame *f, int64_t part) {
    const walk *w = s->params;
    if (s->parts == 1) {
        visit_planes(s, f, &w->nest, f->data);
        return;
    }
    loop_nest nest = w->nest;
    const int64_t axis = w->shared_axis;
    const int64_t unit = nest.strides[0][axis] == 1 ? CACHE_LINE_FLOATS : 1;
    const row_range share = share_of(nest.shape.dims[axis], unit, part, s->parts);
    char *data[MAX_OPERANDS] = {0};
    nest.shape.dims[axis] = share.end - share.begin;
    for (int k = 0; k < nest.operand_count; k++)
        data[k] = f->data[k] +
                  share.begin * nest.strides[k][axis] * (int64_t)nnc_type_size(s->operands[k].type);
    if (share.begin < share.end)
        visit_planes(s, f, &nest, data);
}

static void run_rows(const step *s, const frame *f, row_range rows) {
    for (int64_t y = rows.begin, count = 0; y < rows.end; y += count) {
        count = frame_even_rows(s, f, y, rows.end);
        const loop_nest nest = loops_for(s, s->params, count);
        char *data[MAX_OPERANDS] = {0};
        for (int k = 0; k < s->operand_count; k++)
            data[k] = frame_row(s, f, k, y);
        visit_planes(s, f, &nest, data);
    }
}

static void stage_tile(const step *s, const plane *tile,
                       void (*visit)(const step *s, char *const *data, int64_t count)) {
    int64_t staged[MAX_OPERANDS][RUN_ELEMENTS];
    char *data[MAX_OPERANDS] = {0};
    const int64_t count = tile->rows * tile->columns;
    const int64_t padded = round_up(count, RUN_BLOCK);
    for (int k = 0; k < s->operand_count; k++) {
        const int64_t size = (int64_t)nnc_type_size(s->operands[k].type);
        const bool direct = count == padded && tile->column_strides[k] == 1 &&
                            (tile->rows == 1 || tile->row_strides[k] == tile->columns);
        data[k] = direct ? tile->data[k] : (char *)staged[k];
        if (direct || k == 0)
            continue;
        memset(data[k] + count * size, 0, (size_t)((padded - count) * size));
        copy_plane(s->kernels, size,
                   &(plane){tile->rows,
                            tile->columns,
                            {data[k], tile->data[k]},
                            {tile->columns, tile->row_strides[k]},
                            {1, tile->column_strides[k]}});
    }
    visit(s, data, padded);
    if (data[0] != tile->data[0])
        copy_plane(s->kernels, (int64_t)nnc_type_size(s->operands[0].type),
                   &(plane){tile->rows,
                            tile->columns,
                            {tile->data[0], data[0]},
                            {tile->row_strides[0], tile->columns},
                            {tile->column_strides[0], 1}});
}

void visit_as_runs(const step *s, const plane *p,
                   void (*visit)(const step *s, char *const *data, int64_t count)) {
    const int64_t fitting = greater(RUN_ELEMENTS / p->columns, 1);
    const int64_t rows = fitting < RUN_BLOCK ? fitting : fitting / RUN_BLOCK * RUN_BLOCK;
    plane tile = *p;
    for (int64_t row = 0; row < p->rows; row += rows)
        for (int64_t i = 0; i < p->columns; i += RUN_ELEMENTS) {
            tile.rows = lesser(rows, p->rows - row);
            tile.columns = lesser(RUN_ELEMENTS, p->columns - i);
            for (int k = 0; k < s->operand_count; k++)
                tile.data[k] = p->data[k] + (row * p->row_strides[k] + i * p->column_strides[k]) *
                                                (int64_t)nnc_type_size(s->operands[k].type);
            stage_tile(s, &tile, visit);
        }
}

void add_walk(compiler *c, step *s, walk *w, double cycles_per_element) {
    static const step_kind kind = {.run = run, .run_rows = run_rows};
    const nnc_shape *shape = &s->operands[0].shape;
    w->nest = loops_for(s, w, 0);
    s->kind = &kind;
    s->cycles = cycles_per_element * (double)nnc_shape_count(shape);

    /* Threads share the slowest axis that divides well, else the longest. */
    const int64_t *dims = w->nest.shape.dims;
    const int64_t least = (int64_t)(s->cycles / UNBROKEN_CYCLES);
    const int64_t enough = greater(4 * c->threads, least);
    for (int64_t axis = 1; axis < w->nest.shape.rank && dims[w->shared_axis] < enough; axis++)
        if (dims[axis] > dims[w->shared_axis])
            w->shared_axis = axis;
    s->parts = greater(parts_for(c, s->cycles, dims[w->shared_axis]),
                       lesser(round_up(least, c->threads), dims[w->shared_axis]));
    if (shape->rank == 4 && !s->more_outputs && !(w->whole_axes & (1 << AXIS_N | 1 << AXIS_Y))) {
        s->row_operands = (1U << s->operand_count) - 1;
        s->tile_height = light_tile_height(&s->operands[0]);
    }
    add_step(c, s);
}
