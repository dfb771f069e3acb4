/* Follows a matrix in blocks back through the nodes that unpack it. */
#include "common/blocks.h"

#include "common/integers.h"

static const nnc_tensor *before_reshapes(const nnc_tensor *x) {
    while (nnc_node_is(x->producer, "Reshape"))
        x = x->producer->inputs[0];
    return x;
}

/* Whether the node only drops the end of each row. */
static bool drops_padding(const nnc_node *node) {
    if (!nnc_node_is(node, "Slice"))
        return false;
    const nnc_shape *from = &node->inputs[0]->shape;
    for (int64_t axis = 0; axis < from->rank; axis++)
        if (nnc_attr_ints(node, "starts")[axis] != 0 || nnc_attr_ints(node, "steps")[axis] != 1 ||
            (axis < from->rank - 1 && node->outputs[0]->shape.dims[axis] != from->dims[axis]))
            return false;
    return true;
}

static void find_codes(const nnc_tensor *x, block_matrix *m) {
    bool is_signed = x->type == NNC_INT8;
    m->run = m->pitch = nnc_shape_count(&x->shape);
    m->bits = 8;
    x = before_reshapes(x);
    if (drops_padding(x->producer)) {
        m->run = x->shape.dims[x->shape.rank - 1];
        x = x->producer->inputs[0];
        m->pitch = x->shape.dims[x->shape.rank - 1];
        x = before_reshapes(x);
    }
    if (nnc_node_is(x->producer, "UnpackBits")) {
        m->bits = nnc_attr_int(x->producer, "bits", 0);
        is_signed = nnc_attr_int(x->producer, "signed", 0);
        x = before_reshapes(x->producer->inputs[0]);
    }
    m->sign = is_signed ? 1 << (m->bits - 1) : 0;
    m->codes = x;
}

bool find_block_matrix(const nnc_tensor *matrix, int64_t axis, block_matrix *found) {
    const nnc_node *node = matrix->producer;
    if (!nnc_node_is(node, "DequantizeBlocks") || !nnc_tensor_is_constant(matrix) ||
        matrix->shape.rank != 2 || nnc_attr_int(node, "axis", 0) != axis)
        return false;
    const int64_t depth = matrix->shape.dims[axis];
    *found = (block_matrix){.scales = before_reshapes(node->inputs[1]),
                            .zero_points = nnc_node_input(node, 2),
                            .columns = matrix->shape.dims[1 - axis],
                            .depth = depth,
                            .block_depth = lesser(nnc_attr_int(node, "block_size", 0), depth),
                            .byte_inputs = nnc_attr_int(node, "byte_inputs", 0)};
    find_codes(node->inputs[0], found);
    found->zero_point =
        found->sign + (found->zero_points ? 0 : nnc_attr_int(node, "zero_point", 0));
    return true;
}
