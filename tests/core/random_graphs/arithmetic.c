/* Layers that work on each element, or along one axis. */
#include "generator.h"

#include <math.h>

item activation(generator *g, item x) {
    if (one_in(g, 5)) {
        const nnc_tensor *low = number(g, (float)PICK(g, 0, 0, -1) / 2);
        x.tensor = apply(g, "Clip", NNC_INPUTS(x.tensor, low, number(g, (float)PICK(g, 1, 6))),
                         NNC_NO_ATTRS);
        return x;
    }
    x.tensor =
        op1(g,
            one_in(g, 2) ? "Relu"
                         : PICK_NAME(g, "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish",
                                     "Gelu", "Swish", "Erf", "Elu", "Softplus", "Abs", "Neg"),
            x.tensor);
    return x;
}

/* Now and then a near miss. */
static const nnc_tensor *about(generator *g, float value) {
    return number(g, one_in(g, 12) ? value * 1.25F : value);
}

static const nnc_tensor *gelu_gate(generator *g, const nnc_tensor *x) {
    const nnc_tensor *curve = NULL;
    if (one_in(g, 2)) {
        curve = op1(g, "Erf", op2(g, "Div", x, about(g, (float)M_SQRT2)));
    } else {
        const nnc_tensor *cube = op2(g, "Pow", x, number(g, 3));
        const nnc_tensor *sum =
            commuted(g, "Add", x, commuted(g, "Mul", cube, about(g, 0.044715F)));
        curve = op1(g, "Tanh", commuted(g, "Mul", sum, about(g, 0.79788456F)));
    }
    return commuted(g, "Add", curve, about(g, 1));
}

static const nnc_tensor *relu6_gate(generator *g, const nnc_tensor *x) {
    const nnc_tensor *shifted = commuted(g, "Add", x, about(g, 3));
    const nnc_tensor *low =
        one_in(g, 2) ? op1(g, "Relu", shifted) : commuted(g, "Max", shifted, number(g, 0));
    return commuted(g, "Min", low, about(g, 6));
}

item spelled_activation(generator *g, item x) {
    const int64_t kind = pick(g, 0, 2);
    const nnc_tensor *gate = kind == 0   ? gelu_gate(g, x.tensor)
                             : kind == 1 ? relu6_gate(g, x.tensor)
                                         : op1(g, "Sigmoid", x.tensor);
    if (one_in(g, 10))
        remember(g, (item){gate, x.shape, kind == 1 ? 6 : 2});
    const nnc_tensor *factors[] = {x.tensor, gate,
                                   about(g, kind == 0   ? 0.5F
                                            : kind == 1 ? 1.F / 6
                                                        : 1)};
    const int64_t last = pick(g, 0, 2);
    const nnc_tensor *pair = commuted(g, "Mul", factors[(last + 1) % 3], factors[(last + 2) % 3]);
    x.tensor = commuted(g, "Mul", pair, factors[last]);
    return x;
}

static item combine(generator *g, item a, item b, nnc_shape shape) {
    const char *op = PICK_NAME(g, "Add", "Add", "Add", "Add", "Mul", "Mul", "Sub", "Max", "Min");
    const double size = strcmp(op, "Mul") == 0 ? a.size * b.size : hypot(a.size, b.size);
    return (item){commuted(g, op, a.tensor, b.tensor), shape, size};
}

item with_constant(generator *g, item x) {
    const int64_t rank = pick(g, 0, x.shape.rank);
    const int64_t only = one_in(g, 2) ? PICK(g, 1, x.shape.rank - 1) : -1;
    nnc_shape shape = {.rank = rank};
    nnc_shape result = x.shape;
    bool grows = one_in(g, 4) && nnc_shape_count(&x.shape) * 3 <= MAX_ELEMENTS;
    for (int64_t i = 0; i < rank; i++) {
        const int64_t axis = x.shape.rank - rank + i;
        shape.dims[i] = axis == only || (only < 0 && one_in(g, 2)) ? x.shape.dims[axis] : 1;
        if (grows && x.shape.dims[axis] == 1) {
            shape.dims[i] = result.dims[axis] = 3;
            grows = false;
        }
    }
    const item constant = {trial_weights(g->t, shape, 1), shape, 1};
    if (one_in(g, 6)) {
        const nnc_tensor *divisor = op2(g, "Add", constant.tensor, number(g, 2));
        return (item){op2(g, "Div", x.tensor, divisor), result, x.size};
    }
    if (one_in(g, 6) && nnc_shape_equal(&result, &x.shape))
        return (item){op2(g, "PRelu", x.tensor, constant.tensor), result, x.size};
    return combine(g, x, constant, result);
}

static bool broadcast(const nnc_shape *a, const nnc_shape *b, nnc_shape *result) {
    if (a->rank < b->rank)
        return broadcast(b, a, result);
    *result = *a;
    for (int64_t i = 0; i < b->rank; i++) {
        int64_t *size = &result->dims[a->rank - b->rank + i];
        if (*size != b->dims[i] && *size != 1 && b->dims[i] != 1)
            return false;
        *size = *size == 1 ? b->dims[i] : *size;
    }
    return nnc_shape_count(result) <= MAX_ELEMENTS;
}

/* A residual, a broadcast between two computed tensors, or a tensor with itself. */
item with_earlier(generator *g, item x) {
    for (int tries = 0; tries < 6; tries++) {
        const item other = g->items[pick(g, 0, g->count - 1)];
        nnc_shape shape;
        if (broadcast(&x.shape, &other.shape, &shape) && (other.tensor != x.tensor || one_in(g, 8)))
            return combine(g, x, other, shape);
    }
    return x;
}

item softmax(generator *g, item x) {
    const int64_t axis = one_in(g, 2) ? -1 : pick(g, 0, x.shape.rank - 1);
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .version = (int32_t)PICK(g, 11, 13, 13),
                                .op = one_in(g, 4) ? "LogSoftmax" : "Softmax",
                                .input_count = 1,
                                .output_count = 1,
                                .attr_count = 1,
                                .inputs = NNC_LIST(const nnc_tensor *, perturbed(g, x.tensor)),
                                .attrs = &NNC_INTS("axis", axis)};
    nnc_graph_add_node(g->t->graph, &spec, &x.tensor);
    x.size = strcmp(spec.op, "Softmax") == 0 ? 1 : 2 * x.size + 4;
    return x;
}

item reduction(generator *g, item x) {
    const char *op =
        PICK_NAME(g, "ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum");
    const int64_t before = nnc_shape_count(&x.shape);
    nnc_shape axes = {0};
    for (int64_t axis = 0; axis < x.shape.rank; axis++) {
        if (one_in(g, 3) || (axes.rank == 0 && axis == x.shape.rank - 1)) {
            axes.dims[axes.rank++] = axis;
            x.shape.dims[axis] = 1;
        }
    }
    x.tensor = op2(g, op, x.tensor, integers(g, axes.rank, axes.dims));
    const int64_t summed = before / nnc_shape_count(&x.shape);
    if (strcmp(op, "ReduceSum") == 0)
        x.tensor = op2(g, "Div", x.tensor, number(g, (float)summed));
    return x;
}
