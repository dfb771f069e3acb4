/* Elementwise operators and copies. One dispatch computes up to two binary operators and an
 * activation, which is a batch normalization and its ReLU, or a gate and its residual. */
#include "compile/operators.h"

#include <math.h>

enum { OPERANDS = 3, NOT_A_FORMULA = -1 };

/* Adding minus zero leaves both zeros as they are. */
const activation identity = {FN_PIECEWISE,     .alpha = 1,       .beta = -0.0F,
                             .low = -INFINITY, .high = INFINITY, .slope = 1};

#define ATTRIBUTE(name) nnc_attr_float(node, #name, 1)
#define DEFINE_ACTIVATION(name, ...)                                                               \
    static activation activation_of_##name(const nnc_node *node) {                                 \
        activation f = identity;                                                                   \
        (void)node, __VA_ARGS__;                                                                   \
        return f;                                                                                  \
    }
ACTIVATIONS(DEFINE_ACTIVATION)

static bool find_activation(const nnc_node *node, activation *found) {
#define ACTIVATION_ROW(name, ...) {#name, activation_of_##name},
    static const struct {
        const char *op;
        activation (*make)(const nnc_node *node);
    } rows[] = {ACTIVATIONS(ACTIVATION_ROW)};
    for (size_t i = 0; i < NNC_COUNT(rows); i++) {
        if (nnc_node_is(node, rows[i].op)) {
            *found = rows[i].make(node);
            return true;
        }
    }
    return false;
}

static int operator_of(const nnc_node *node) {
#define FORMULA_ROW(name, code) {#name, code},
    static const struct {
        const char *op;
        int code;
    } rows[] = {FORMULAS(FORMULA_ROW)};
    for (size_t i = 0; i < NNC_COUNT(rows); i++)
        if (nnc_node_is(node, rows[i].op))
            return rows[i].code;
    return NOT_A_FORMULA;
}

const char *refuse_elementwise(const nnc_node *node) {
    const int op = operator_of(node);
    const bool needs_floats = op == OP_POW || (op == NOT_A_FORMULA && !nnc_node_is(node, "Not"));
    return needs_floats && node->outputs[0]->type != NNC_FLOAT32
               ? "it computes this on float32 alone"
               : NULL;
}

activation absorb_activation(compiler *c) {
    activation found = identity;
    if (find_activation(next_in_chain(c), &found))
        absorb_next(c);
    return found;
}

/* The other operand of the next node, if that is `result op other` and can be computed now. */
static const nnc_tensor *next_operand(compiler *c, int *op) {
    const nnc_node *next = next_in_chain(c);
    *op = operator_of(next);
    if (*op < OP_ADD || *op > OP_POW)
        return NULL;
    const bool commutes = *op == OP_ADD || *op == OP_MUL || *op == OP_MIN || *op == OP_MAX;
    const bool is_left = next->inputs[0] == c->result;
    const nnc_tensor *other = next->inputs[is_left];
    return (is_left || commutes) && is_ready(c, other) ? other : NULL;
}

const nnc_tensor *absorb_residual(compiler *c) {
    int op = OP_NONE;
    const nnc_tensor *other = next_operand(c, &op);
    if (!other || op != OP_ADD || nnc_tensor_is_constant(other) ||
        !nnc_shape_equal(&other->shape, &c->result->shape))
        return NULL;
    absorb_next(c);
    return other;
}

/* Pow and the smooth functions take long to build, so only a formula that has one pays. */
static const char *defines_of(const formula *f) {
    if (f->first == OP_POW || f->second == OP_POW)
        return " -DFUNCTION=f.function -DUSES_POW";
    return f->activation.function == FN_PIECEWISE ? "" : " -DFUNCTION=f.function";
}

/* The result may take the place of an operand that lies just as it will, unless another operand
 * reads that buffer in some other order. */
static nnc_buffer overwritable(const argument *arguments, const bool *lies_alike) {
    for (int i = 0; i < OPERANDS; i++) {
        bool safe = true;
        for (int k = 0; k < OPERANDS; k++)
            if (arguments[k].region.buffer == arguments[i].region.buffer)
                safe = safe && lies_alike[k];
        if (safe)
            return arguments[i].region.buffer;
    }
    return 0;
}

static bool fills_buffer(const view *v) {
    return v->region.offset == 0 && is_contiguous(v) &&
           v->region.size == (uint64_t)nnc_shape_count(&v->shape) * nnc_type_size(v->type);
}

static void emit_map(compiler *c, const formula *f, const view *operands, const view *y) {
    dispatch d = {
        .kernel = "map", .defines = defines_of(f), .divides_exactly = true, .grid = GRID_LINE};
    loop_nest nest = {.shape = y->shape, .operand_count = OPERANDS + 1};
    bool lies_alike[OPERANDS];
    bool integers = !nnc_type_is_float(y->type) && f->activation.alpha == identity.alpha;
    for (int i = 0; i < OPERANDS; i++) {
        const view v = view_broadcast(operands[i], &y->shape);
        memcpy(nest.strides[i], v.strides, sizeof v.strides);
        d.arguments[i] = reads(NULL, v.region);
        lies_alike[i] = v.type == y->type && fills_buffer(&v) && fills_buffer(y);
        integers = integers && !nnc_type_is_float(v.type);
    }
    memcpy(nest.strides[OPERANDS], y->strides, sizeof y->strides);
    loop_nest_simplify(&nest);

    map_params p = {.shape = dense_shape_of(&nest.shape), .formula = *f};
    dense_layout *layouts[] = {&p.a, &p.b, &p.c, &p.y};
    for (int i = 0; i <= OPERANDS; i++)
        *layouts[i] = dense_layout_of(i < OPERANDS ? operands[i].type : y->type, nest.shape.rank,
                                      nest.strides[i]);
    d.arguments[OPERANDS] = writes(NULL, y->region);
    d.arguments[OPERANDS].may_overwrite = overwritable(d.arguments, lies_alike);
    d.defines = integers ? " -DINTEGER" : d.defines;
    d.params = &p;
    d.params_size = sizeof p;
    d.work[0] = dense_vec4_count(&nest.shape);
    emit(c, "map", 0, d);
}

/* False unless the two are contiguous along different axes, both long enough for vectors. */
static bool emit_transpose(compiler *c, const view *from, const view *to) {
    loop_nest nest = {.shape = to->shape, .operand_count = 2};
    memcpy(nest.strides[0], from->strides, sizeof from->strides);
    memcpy(nest.strides[1], to->strides, sizeof to->strides);
    loop_nest_simplify(&nest);
    const int64_t rank = nest.shape.rank;
    transpose_params p = {dense_shape_of(&nest.shape),
                          dense_layout_of(from->type, rank, nest.strides[0]),
                          dense_layout_of(to->type, rank, nest.strides[1])};
    int axis = 1;
    while (axis < rank && p.x.strides[axis] != 1)
        axis++;
    if (axis == rank || p.y.strides[0] != 1 || p.shape.dims[0] < 4 || p.shape.dims[axis] < 4 ||
        !nnc_type_is_float(from->type))
        return false;
    int *const lists[] = {p.shape.dims, p.x.strides, p.y.strides};
    for (size_t i = 0; i < NNC_COUNT(lists); i++) {
        const int second = lists[i][1];
        lists[i][1] = lists[i][axis];
        lists[i][axis] = second;
    }
    const uint64_t planes =
        (uint64_t)nnc_shape_count(&to->shape) / p.shape.dims[0] / p.shape.dims[1];
    emit(c, "transpose", 0,
         (dispatch){
             .kernel = "transpose",
             .arguments = {reads(NULL, from->region), writes(NULL, to->region)},
             PARAMS(p),
             .grid = GRID_PLANE,
             .work = {divide_up(p.shape.dims[0], 4), divide_up(p.shape.dims[1], 4) * planes}});
    return true;
}

void copy_view(compiler *c, const view *from, const view *to) {
    if (!emit_transpose(c, from, to))
        emit_map(c, &(formula){.activation = identity}, (view[]){*from, *from, *from}, to);
}

static nc4hw4_layout broadcast_layout(const nc4hw4 *q) {
    nc4hw4_layout layout = q->layout;
    layout.batch *= q->shape.batch > 1;
    layout.slice *= q->shape.channels > 1;
    layout.row *= q->shape.height > 1;
    layout.column *= q->shape.width > 1;
    return layout;
}

static void emit_nc4hw4_map(compiler *c, const formula *f, const nc4hw4 *operands,
                            const nc4hw4 *y) {
    static const char *const names[] = {"a", "b", "c"};
    nc4hw4_map_params p = {.shape = y->shape, .y = y->layout, .formula = *f};
    nc4hw4_layout *layouts[] = {&p.a, &p.b, &p.c};
    int *splats[] = {&p.a_splat, &p.b_splat, &p.c_splat};
    dispatch d = {
        .kernel = "quad_map", .defines = defines_of(f), .divides_exactly = true, PARAMS(p)};
    bool lies_alike[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        const nc4hw4 *q = &operands[i];
        *layouts[i] = broadcast_layout(q);
        *splats[i] = q->shape.channels == 1;
        d.arguments[i] = reads(names[i], q->region);
        lies_alike[i] = is_whole_buffer(q) && is_whole_buffer(y) &&
                        q->region.half == y->region.half &&
                        memcmp(&q->shape, &y->shape, sizeof y->shape) == 0;
    }
    d.arguments[OPERANDS] = writes("y", y->region);
    d.arguments[OPERANDS].may_overwrite = overwritable(d.arguments, lies_alike);
    emit_per_vec4(c, y->shape, d);
}

void copy_nc4hw4(compiler *c, const nc4hw4 *from, const nc4hw4 *to) {
    emit_nc4hw4_map(c, &(formula){.activation = identity}, (nc4hw4[]){*from, *from, *from}, to);
}

/* NC4HW4, if a full-sized operand is in that form already. */
static bool prefers_nc4hw4(compiler *c, const formula *f, const nnc_tensor *const *inputs) {
    bool found = false;
    for (int i = 0; i < OPERANDS; i++) {
        if (inputs[i] && inputs[i]->type != NNC_FLOAT32 && !nnc_tensor_is_quantized(inputs[i]))
            return false;
        found = found || (inputs[i] && has_nc4hw4(c, inputs[i]) &&
                          nnc_shape_equal(&inputs[i]->shape, &c->result->shape));
    }
    return found && f->first != OP_WHERE && can_be_nc4hw4(c->result);
}

void compile_elementwise(compiler *c) {
    const nnc_node *node = c->node;
    const nnc_tensor *inputs[OPERANDS] = {node->inputs[0], nnc_node_input(node, 1),
                                          nnc_node_input(node, 2)};
    formula f = {.activation = identity};
    if (!find_activation(node, &f.activation)) {
        int second = OP_NONE;
        f.first = operator_of(node);
        if (!inputs[2] && (inputs[2] = next_operand(c, &second))) {
            f.second = second;
            absorb_next(c);
        }
        f.activation = absorb_activation(c);
    }

    /* An operand that is not used repeats the first, which needs no further program. */
    if (prefers_nc4hw4(c, &f, inputs)) {
        nc4hw4 operands[OPERANDS];
        for (int i = 0; i < OPERANDS; i++)
            operands[i] =
                i == 0 || inputs[i] ? nc4hw4_of(c, inputs[i], c->result->shape.rank) : operands[0];
        const nc4hw4 y = result_nc4hw4(c);
        emit_nc4hw4_map(c, &f, operands, &y);
    } else {
        view operands[OPERANDS];
        for (int i = 0; i < OPERANDS; i++)
            operands[i] = i == 0 || inputs[i] ? view_of(c, inputs[i]) : operands[0];
        const view y = result_view(c);
        emit_map(c, &f, operands, &y);
    }
}
