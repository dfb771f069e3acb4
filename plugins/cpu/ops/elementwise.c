/* Unary and binary operators on floats, with the activations that follow them. */
#include "cpu/halves/halves.h"
#include "cpu/ops/walk.h"

typedef struct map_params {
    walk walk;
    bool binary;
    binary_op op;
    activation then;
} map_params;

static void map_plane(const step *s, const plane *p) {
    const map_params *map = s->params;
    map_job job = {p->rows, p->columns, (float *)p->data[0], p->row_strides[0], .then = &map->then};
    for (int k = 1; k < s->operand_count; k++)
        job.in[k - 1] = (map_input){(float *)p->data[k], p->row_strides[k], p->column_strides[k]};
    if (!map->binary) {
        apply_function(s->kernels, &job);
        return;
    }
    s->kernels->binary[map->op](&job);
    activate_rows(s->kernels, &map->then, job.out, job.out_stride, job.rows, job.columns);
}

static void map_run(const step *s, char *const *data, int64_t count) {
    map_plane(s, &(plane){1, count, {data[0], data[1], data[2], data[3]}, {0}, {1, 1, 1, 1}});
}

/* Rows that fill less than half a vector are strung together first. So are columns that are not
 * contiguous, as where a chain takes a single row along the contiguous axis. */
static void map_any_plane(const step *s, const plane *p) {
    bool direct =
        p->column_strides[0] == 1 && (2 * p->columns >= s->kernels->lanes || p->rows < RUN_BLOCK);
    for (int k = 1; k < s->operand_count; k++)
        direct = direct &&
                 (p->column_strides[k] == 1 || (p->column_strides[k] == 0 && s->operand_count > 2));
    if (direct)
        map_plane(s, p);
    else
        visit_as_runs(s, p, map_run);
}

/* The result follows its first full-sized input, preferably one that is already computed here. */
layout elementwise_layout(compiler *c, const nnc_tensor *result, const nnc_tensor *const *inputs,
                          int count) {
    layout chosen = preferred_layout(c, result);
    bool found = false;
    for (int i = 0; i < count; i++) {
        const view in = input_view(c, inputs[i]);
        if (nnc_shape_count(&in.shape) != nnc_shape_count(&result->shape) ||
            (found && in.storage->external))
            continue;
        const view seen = view_broadcast(&in, &result->shape);
        chosen = layout_of(&seen);
        found = true;
        if (!in.storage->external)
            break;
    }
    /* The contiguous axis must be one that kernels can run along. */
    const int64_t rank = result->shape.rank;
    for (int64_t i = rank - 1; i > 0 && result->shape.dims[chosen.order[rank - 1]] == 1; i--) {
        const int64_t other = chosen.order[i - 1];
        chosen.order[i - 1] = chosen.order[rank - 1];
        chosen.order[rank - 1] = other;
    }
    chosen.demand = LAYOUT_RUNS;
    return chosen;
}

/* An input, broadcast to the result's shape, that is contiguous or repeated along its runs. */
view elementwise_operand(compiler *c, const nnc_tensor *tensor, const nnc_shape *shape,
                         const layout *order, bool may_repeat) {
    view in = input_view(c, tensor);
    const view seen = view_broadcast(&in, shape);
    if (view_conforms(&seen, order) ||
        (may_repeat && seen.strides[order->order[shape->rank - 1]] == 0))
        return seen;
    nnc_shape padded = *shape;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const int64_t own = axis - (shape->rank - in.shape.rank);
        if (may_repeat || axis != order->order[shape->rank - 1])
            padded.dims[axis] = own < 0 ? 1 : in.shape.dims[own];
    }
    in = conformed(c, view_broadcast(&in, &padded), *order);
    return view_broadcast(&in, shape);
}

/* A full-sized input, preferably one that nothing else reads; or zero. */
int elementwise_in_place(const nnc_tensor *result, const nnc_tensor *const *inputs, int count) {
    int chosen = 0;
    for (int i = count - 1; i >= 0; i--)
        if (nnc_shape_equal(&inputs[i]->shape, &result->shape) &&
            (!chosen || inputs[i]->reader_count == 1))
            chosen = i + 1;
    return chosen;
}

static void add_map(compiler *c, const nnc_tensor *result, const nnc_tensor *const *inputs,
                    int count, map_params *map) {
    const layout order = elementwise_layout(c, result, inputs, count);
    view operands[MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        operands[i + 1] = elementwise_operand(c, inputs[i], &result->shape, &order, map->binary);
    operands[0] = output_in(c, result, order);
    map->walk.visit = map_any_plane;
    step s = {
        .kernel = "elementwise", PARAMS(*map), .operand_count = count + 1, .operands = operands};
    s.in_place = elementwise_in_place(result, inputs, count);
    add_walk(c, &s, &map->walk, 0.2 + activation_cycles(c->costs, &map->then));
}

/* A clamp belongs to the binary kernels, so it takes its one input twice. */
static void lower_unary(compiler *c, const nnc_node *node) {
    map_params map = {.op = BINARY_FIRST, .then = NO_ACTIVATION};
    append_activation(&map.then, node);
    map.binary = map.then.op == UNARY_NONE;
    const nnc_tensor *result = node->outputs[0];
    while (map.binary && append_activation(&map.then, sole_reader(c, result)))
        result = absorb(c, sole_reader(c, result));
    add_map(c, result, NNC_LIST(const nnc_tensor *, node->inputs[0], node->inputs[0]),
            1 + map.binary, &map);
}

static void lower_binary(compiler *c, const nnc_node *node) {
    static const char *const names[] = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Pow", "PRelu"};
    binary_op op = BINARY_ADD;
    while (op < BINARY_PRELU && !nnc_node_is(node, names[op]))
        op++;
    const nnc_tensor *inputs[3] = {node->inputs[0], node->inputs[1]};
    const nnc_tensor *result = node->outputs[0];
    const nnc_node *next = sole_reader(c, result);
    if (op == BINARY_MUL && nnc_node_is(next, "Add") &&
        nnc_shape_equal(&next->outputs[0]->shape, &result->shape) &&
        is_available(c, other_input(next, result)) && !unless_float(next)) {
        op = BINARY_MUL_ADD;
        inputs[2] = other_input(next, result);
        result = absorb(c, next);
    }
    const epilogue e = absorb_epilogue(c, result, false);
    map_params map = {.binary = true, .op = op, .then = e.then};
    add_map(c, e.result, inputs, op == BINARY_MUL_ADD ? 3 : 2, &map);
}

static const char *power_refusal(const nnc_node *node) {
    const nnc_tensor *exponent = node->inputs[1];
    if (!nnc_tensor_is_constant(exponent) || nnc_shape_count(&exponent->shape) != 1)
        return "its exponent is not one constant";
    return unless_float(node);
}

static void lower_power(compiler *c, const nnc_node *node) {
    map_params map = {.then = NO_ACTIVATION};
    map.then.alpha = scalar_value(c, node->inputs[1]);
    map.then.op = map.then.alpha == 3 ? UNARY_CUBE : UNARY_POWER;
    add_map(c, node->outputs[0], node->inputs, 1, &map);
}

/* Halves have no kernel for quotients and powers, whose results often exceed their range. */
static bool maps_halves(compiler *c, const nnc_node *node) {
    return follows_halves(c, node) && !nnc_node_is(node, "Div") && !nnc_node_is(node, "Pow");
}

const cpu_rule power_rule = {power_refusal, lower_power, .keeps_axes = true};
const cpu_rule unary_rule = {unless_float, lower_unary, .keeps_axes = true,
                             .takes_halves = maps_halves};
const cpu_rule binary_rule = {unless_float, lower_binary, .keeps_axes = true,
                              .takes_halves = maps_halves};
