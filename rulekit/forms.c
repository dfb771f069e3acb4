/* Questions about canonical nodes that passes and quantized folding both ask. */
#include "rulekit/rule.h"

bool node_is_any(const nnc_node *node, const char *const *ops) {
    while (*ops && !nnc_node_is(node, *ops))
        ops++;
    return *ops != NULL;
}

bool node_attr_is(const nnc_node *node, const char *name, const char *text) {
    return strcmp(nnc_attr_string(node, name, ""), text) == 0;
}

bool node_is_random(const nnc_node *node) {
    return NODE_IS_ANY(node, "RandomNormal", "RandomUniform");
}

static int32_t zero_point(const nnc_quantization *q, size_t index) {
    return q->zero_points ? q->zero_points[index] : 0;
}

bool quantization_equal(const nnc_quantization *a, const nnc_quantization *b) {
    if (a->count != b->count || (a->count > 1 && a->axis != b->axis))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->scales[i] != b->scales[i] || zero_point(a, i) != zero_point(b, i))
            return false;
    return true;
}

int64_t axis_before_move(const nnc_node *node, int64_t axis) {
    if (nnc_node_is(node, "Transpose"))
        return nnc_attr_ints(node, "perm")[axis];
    if (!nnc_node_is(node, "Reshape"))
        return -1;
    const nnc_shape *from = &node->inputs[0]->shape;
    const nnc_shape *to = &node->outputs[0]->shape;
    for (int64_t own = 0; own < from->rank; own++)
        if (from->dims[own] == to->dims[axis] &&
            nnc_shape_span(from, 0, own) == nnc_shape_span(to, 0, axis))
            return own;
    return -1;
}

int64_t axis_after_move(const nnc_node *node, int64_t axis) {
    for (int64_t moved = 0; moved < node->outputs[0]->shape.rank; moved++)
        if (axis_before_move(node, moved) == axis)
            return moved;
    return -1;
}

bool join_pads(const emitter *e, const nnc_node *pad, const nnc_node *conv,
               int64_t pads[2 * NNC_MAX_RANK]) {
    const nnc_shape *shape = &pad->inputs[0]->shape;
    const int64_t *added = nnc_attr_ints(pad, "pads");
    const int64_t *own = nnc_attr_ints(conv, "pads");
    int64_t count = 0;
    for (int64_t i = 0; i < 2 * shape->rank; i++) {
        const bool is_spatial = i % shape->rank >= 2;
        if (is_spatial ? pinned(e, own[count]) + pinned(e, added[i]) > INT32_MAX : added[i] != 0)
            return false;
        if (is_spatial) {
            pads[count] = own[count] + added[i];
            count++;
        }
    }
    return nnc_shape_count(shape) > 0;
}
