/* Operators that work on whole lines along an axis: softmax, normalization and reductions. */
#include "cpu/ops/matrix.h"
#include "cpu/ops/walk.h"

enum { OUT, IN, GAIN, BIAS };
enum { SHORT_LINE = 16, TILE_LINES = 64 };

typedef struct lines {
    walk walk;
    line_op op;
    int64_t axis;
    float parameter;
    bool keeps_mean;
} lines;

/* Lines that would fill few lanes are turned, a tile at a time, so that kernels run across them. */
static void run_short_lines(const step *s, line_op op, const line_job *all) {
    float tile[SHORT_LINE * TILE_LINES];
    line_job job = *all;
    job.in = job.out = tile;
    job.in_stride = job.out_stride = TILE_LINES;
    for (int64_t first = 0; first < all->count; first += TILE_LINES) {
        job.count = lesser(TILE_LINES, all->count - first);
        s->kernels->transpose(all->in + first * all->in_stride, all->in_stride, job.count,
                              job.length, tile, TILE_LINES);
        s->kernels->across[op](&job);
        s->kernels->transpose(tile, TILE_LINES, line_op_reduces(op) ? 1 : job.length, job.count,
                              all->out + first * all->out_stride, all->out_stride);
    }
}

static void visit_lines(const step *s, const plane *p) {
    const lines *l = s->params;
    const int64_t in_step = s->operands[IN].strides[l->axis];
    const int64_t out_step = line_op_reduces(l->op) ? 1 : s->operands[OUT].strides[l->axis];
    const bool along = in_step == 1 && out_step == 1;
    const bool together = along || (p->column_strides[IN] == 1 && p->column_strides[OUT] == 1);
    line_job job = {.count = together ? p->columns : 1,
                    .length = s->operands[IN].shape.dims[l->axis],
                    .in_stride = along ? p->column_strides[IN] : in_step,
                    .out_stride = along ? p->column_strides[OUT] : out_step,
                    .parameter = l->parameter,
                    .gain = (const float *)p->data[GAIN],
                    .bias = (const float *)p->data[BIAS],
                    .keeps_mean = l->keeps_mean};
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t i = 0; i < p->columns; i += job.count) {
            job.in = (float *)p->data[IN] + row * p->row_strides[IN] + i * p->column_strides[IN];
            job.out =
                (float *)p->data[OUT] + row * p->row_strides[OUT] + i * p->column_strides[OUT];
            if (along && job.length < SHORT_LINE && job.count >= s->kernels->lanes)
                run_short_lines(s, l->op, &job);
            else
                (along ? s->kernels->along : s->kernels->across)[l->op](&job);
        }
}

static void add_lines(compiler *c, const char *kernel, lines l, int count, const view *operands) {
    l.walk = (walk){visit_lines, .whole_axes = 1U << l.axis};
    const bool reduces = line_op_reduces(l.op);
    step s = {.kernel = kernel,
              PARAMS(l),
              .operand_count = count,
              .operands = operands,
              .in_place = reduces ? 0 : IN};
    const double length = (double)operands[IN].shape.dims[l.axis];
    add_walk(c, &s, &l.walk,
             reduces ? 0.15 * length + 4 : (l.op == LINE_NORMALIZE ? 0.5 : 1) + 30 / length);
}

/* A view with some contiguous axis, and the layout for a result that is to follow it. */
static view with_runs(compiler *c, view v, layout *order) {
    *order = layout_of(&v);
    return conformed(c, v, *order);
}

static void lower_softmax(compiler *c, const nnc_node *node) {
    layout order;
    const view in = with_runs(c, input_view(c, node->inputs[0]), &order);
    const lines l = {.op = nnc_node_is(node, "Softmax") ? LINE_SOFTMAX : LINE_LOG_SOFTMAX,
                     .axis = nnc_attr_int(node, "axis", 0)};
    add_lines(c, "softmax", l, 2, NNC_LIST(view, output_in(c, node->outputs[0], order), in));
}

/* A normalization's gain or bias, as long as an axis of `like` and repeated along the others. */
static view per_element(compiler *c, const nnc_tensor *tensor, const view *like, int64_t axis) {
    view v = input_in(c, tensor, layout_dense(tensor->shape.rank));
    v.shape = like->shape;
    memset(v.strides, 0, sizeof v.strides);
    v.strides[axis] = 1;
    return v;
}

/* Takes the axes from `axis` on as one. */
static void place_merged(compiler *c, const nnc_node *node, int64_t axis, view *operands) {
    const nnc_tensor *result = node->outputs[0];
    nnc_shape merged = result->shape;
    merged.dims[axis] = nnc_shape_span(&merged, axis, merged.rank);
    merged.rank = axis + 1;
    view v = input_view(c, node->inputs[0]);
    if (!view_reshape(&v, &merged, &v)) {
        v = input_in(c, node->inputs[0], layout_dense(result->shape.rank));
        view_reshape(&v, &merged, &v);
    }
    layout order;
    operands[IN] = with_runs(c, v, &order);
    if (result->shape.rank == merged.rank) {
        operands[OUT] = output_in(c, result, order);
        return;
    }
    operands[OUT] = temporary(c, NNC_FLOAT32, merged, order);
    view_reshape(&operands[OUT], &result->shape, &v);
    set_output(c, result, v);
}

static void lower_normalization(compiler *c, const nnc_node *node) {
    const view in = input_view(c, node->inputs[0]);
    lines l = {.op = LINE_NORMALIZE,
               .axis = nnc_attr_int(node, "axis", 0),
               .parameter = nnc_attr_float(node, "epsilon", 0),
               .keeps_mean = nnc_node_is(node, "RMSNormalization")};
    view operands[MAX_OPERANDS];
    if (l.axis == in.shape.rank - 1 && in.strides[l.axis] == 1) {
        operands[IN] = input_pixels(c, node->inputs[0]);
        operands[OUT] = output_pixels(c, node->outputs[0]);
        l.axis = AXIS_C;
    } else {
        place_merged(c, node, l.axis, operands);
    }
    const int count = nnc_node_input(node, 2) ? 4 : 3;
    for (int i = GAIN; i < count; i++)
        operands[i] = per_element(c, node->inputs[i - 1], &operands[IN], l.axis);
    add_lines(c, l.keeps_mean ? "rms_norm" : "layer_norm", l, count, operands);
}

/* Joins to `axis` the other reduced axes that continue it in memory, and leaves them of size one.
 */
static void merge_reduced(view *v, const nnc_shape *result, int64_t axis) {
    int64_t *dims = v->shape.dims;
    for (int64_t other = v->shape.rank - 1; other >= 0; other--)
        if (other != axis && dims[other] > result->dims[other] &&
            v->strides[other] == v->strides[axis] * dims[axis]) {
            dims[axis] *= dims[other];
            dims[other] = 1;
        }
}

/* One pass for each run of reduced axes, from the fastest. */
static void lower_reduction(compiler *c, const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    const int64_t rank = result->shape.rank;
    lines l = {.op = nnc_node_is(node, "ReduceMax")   ? LINE_LARGEST
                     : nnc_node_is(node, "ReduceMin") ? LINE_SMALLEST
                                                      : LINE_SUM};
    layout order;
    view in = with_runs(c, input_view(c, node->inputs[0]), &order);
    const layout walked = order;
    for (int64_t i = rank - 1; i >= 0; i--) {
        l.axis = walked.order[i];
        if (in.shape.dims[l.axis] == result->shape.dims[l.axis])
            continue;
        merge_reduced(&in, &result->shape, l.axis);
        l.parameter = nnc_node_is(node, "ReduceMean") ? 1 / (float)in.shape.dims[l.axis] : 1;
        view kept = view_slice(&in, l.axis, 0, 1, 1);
        order = layout_of(&kept);
        kept = nnc_shape_equal(&kept.shape, &result->shape)
                   ? output_in(c, result, order)
                   : temporary(c, NNC_FLOAT32, kept.shape, order);
        add_lines(c, "reduce", l, 2, NNC_LIST(view, kept, in));
        in = kept;
    }
}

static const char *reduction_refusal(const nnc_node *node) {
    return nnc_shape_equal(&node->inputs[0]->shape, &node->outputs[0]->shape) ? "it reduces nothing"
                                                                              : unless_float(node);
}

const cpu_rule softmax_rule = {unless_float, lower_softmax, .keeps_axes = true};
const cpu_rule normalization_rule = {unless_float, lower_normalization};
const cpu_rule reduce_rule = {reduction_refusal, lower_reduction};
