/* Arithmetic that changes nothing, and work that an operator does anyway. Operators that only move
 * elements, and move none, never become nodes: their rules see to that. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

static const struct {
    const char *op;
    bool commutes;
    double neutral;
} arithmetic[] = {
    {"Add", true, 0}, {"Sub", false, 0}, {"Mul", true, 1}, {"Div", false, 1}, {"Pow", false, 1},
};

static int64_t dim_from_end(const nnc_shape *shape, int64_t index) {
    return index < shape->rank ? shape->dims[shape->rank - 1 - index] : 1;
}

static bool broadcast_gives(const nnc_shape *a, const nnc_shape *b, const nnc_shape *both) {
    for (int64_t i = 0; i < both->rank; i++)
        if (dim_from_end(a, i) != dim_from_end(both, i) &&
            dim_from_end(b, i) != dim_from_end(both, i))
            return false;
    return a->rank == both->rank || b->rank == both->rank;
}

/* A binary operator broadcasts by itself. */
static const nnc_tensor *skip_expand(emitter *e, const nnc_node *node) {
    for (int i = 0; i < 2; i++) {
        const nnc_node *widening = made_by(node->inputs[i], "Expand");
        const nnc_tensor *inputs[] = {node->inputs[0], node->inputs[1]};
        if (!widening)
            continue;
        inputs[i] = widening->inputs[0];
        if (broadcast_gives(&inputs[0]->shape, &inputs[1]->shape, &node->outputs[0]->shape))
            return rebuild(e, node, 2, inputs, NULL);
    }
    return NULL;
}

const nnc_tensor *drop_neutral_operation(emitter *e, const nnc_node *node) {
    for (size_t i = 0; i < NNC_COUNT(arithmetic); i++) {
        if (!nnc_node_is(node, arithmetic[i].op))
            continue;
        double value = 0;
        const nnc_tensor *x = beside_scalar(e, node, arithmetic[i].commutes, &value);
        if (x && value == arithmetic[i].neutral)
            return x;
        if (x && value == 2 && nnc_node_is(node, "Pow"))
            return binary(e, "Mul", x, x);
        return computes_floats(node) ? skip_expand(e, node) : NULL;
    }
    return NULL;
}
