/* Reductions, softmax and normalization: operators in which a team works along one row. */
#include "compile/operators.h"

/* Rows run along the axes from `first` up to `end`. */
static rows_params rows_of(const view *x, int64_t first, int64_t end, const view *y) {
    const nnc_shape *shape = &x->shape;
    return (rows_params){.outer = (int)nnc_shape_span(shape, 0, first),
                         .length = (int)nnc_shape_span(shape, first, end),
                         .inner = (int)nnc_shape_span(shape, end, shape->rank),
                         .x_type = x->type,
                         .y_type = y->type};
}

static void emit_rows(compiler *c, const rows_params *p, dispatch d) {
    d.grid = GRID_TEAMS;
    d.work[0] = divide_up(p->length, 4);
    d.work[1] = (uint64_t)p->outer * p->inner;
    d.params = p;
    d.params_size = sizeof *p;
    emit(c, d.kernel, 0, d);
}

static int reduction_of(const nnc_node *node) {
    return nnc_node_is(node, "ReduceMax")    ? OP_MAX
           : nnc_node_is(node, "ReduceMin")  ? OP_MIN
           : nnc_node_is(node, "ReduceProd") ? OP_MUL
                                             : OP_ADD;
}

static void reduce_pixels(compiler *c, float factor) {
    const nc4hw4 x = nc4hw4_of(c, c->node->inputs[0], c->result->shape.rank);
    const nc4hw4 y = result_nc4hw4(c);
    const pool_params p = {.shape = y.shape,
                           .x = x.layout,
                           .y = y.layout,
                           .down.size = x.shape.height,
                           .across.size = x.shape.width,
                           .op = reduction_of(c->node),
                           .factor = factor};
    emit(c, "pool_global", 0,
         (dispatch){.kernel = "pool_global",
                    .arguments = {reads("x", x.region), writes("y", y.region)},
                    PARAMS(p),
                    .grid = GRID_TEAMS,
                    .work = {(uint64_t)x.shape.height * x.shape.width, vec4_count(y.shape)}});
}

/* Moves the reduced axes together, to where the last of them is. That needs no copy if they are
 * neighbours already. */
static void reduce_axes(compiler *c, float factor) {
    const nnc_shape *from = &c->node->inputs[0]->shape, *to = &c->result->shape;
    int64_t end = from->rank, order[NNC_MAX_RANK], count = 0;
    while (end > 0 && from->dims[end - 1] == to->dims[end - 1])
        end--;
    for (int64_t axis = 0; axis < end; axis++)
        if (from->dims[axis] == to->dims[axis])
            order[count++] = axis;
    const int64_t first = count;
    for (int64_t axis = 0; axis < from->rank; axis++)
        if (axis >= end || from->dims[axis] != to->dims[axis])
            order[count++] = axis;

    const view x = contiguous(c, view_transposed(view_of(c, c->node->inputs[0]), order));
    const view y = result_view(c);
    rows_params p = rows_of(&x, first, end, &y);
    p.op = reduction_of(c->node);
    p.factor = factor;
    emit_rows(c, &p,
              (dispatch){.kernel = "reduce",
                         .arguments = {reads(NULL, x.region), writes(NULL, y.region)}});
}

void compile_reduce(compiler *c) {
    const nnc_shape *from = &c->node->inputs[0]->shape, *to = &c->result->shape;
    const float factor = nnc_node_is(c->node, "ReduceMean")
                             ? (float)((double)nnc_shape_count(to) / (double)nnc_shape_count(from))
                             : 1;
    if (has_nc4hw4(c, c->node->inputs[0]) && nnc_shape_span(to, 2, to->rank) == 1 &&
        nnc_shape_count(to) == nnc_shape_span(from, 0, 2))
        reduce_pixels(c, factor);
    else
        reduce_axes(c, factor);
}

void compile_softmax(compiler *c) {
    const int64_t axis = nnc_attr_int(c->node, "axis", 0);
    const view x = contiguous(c, view_of(c, c->node->inputs[0]));
    const view y = result_view(c);
    rows_params p = rows_of(&x, axis, axis + 1, &y);
    p.logarithm = nnc_node_is(c->node, "LogSoftmax");
    emit_rows(c, &p,
              (dispatch){.kernel = "softmax",
                         .arguments = {reads(NULL, x.region), writes(NULL, y.region)}});
}

void compile_layer_normalization(compiler *c) {
    const nnc_node *node = c->node;
    const nnc_tensor *bias = nnc_node_input(node, 2);
    const view x = contiguous(c, view_of(c, node->inputs[0]));
    const view scale = contiguous(c, view_of(c, node->inputs[1]));
    const view shift = bias ? contiguous(c, view_of(c, bias)) : scale;
    const view y = result_view(c);
    rows_params p = rows_of(&x, nnc_attr_int(node, "axis", 0), x.shape.rank, &y);
    p.scale_type = scale.type;
    p.bias_type = bias ? shift.type : 0;
    p.epsilon = nnc_attr_float(node, "epsilon", 0);
    emit_rows(c, &p,
              (dispatch){.kernel = "normalize_rows",
                         .arguments = {reads(NULL, x.region), reads(NULL, scale.region),
                                       reads(NULL, shift.region), writes(NULL, y.region)}});
}
