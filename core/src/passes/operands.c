/* Steps before an operator that it can take by itself: a Pad before a Conv, and a Transpose before
 * a MatMul. */
#include "passes/match.h"
#include "passes/passes.h"

static const nnc_tensor *absorb_pad(nnc_graph *graph, const nnc_node *conv) {
    const nnc_node *pad = conv->inputs[0]->producer;
    if (!nnc_node_is(pad, "Pad") || nnc_node_input(pad, 1) ||
        strcmp(nnc_attr_string(pad, "mode", ""), "constant") != 0 ||
        !same_quantization(pad->inputs[0], pad->outputs[0]) ||
        nnc_shape_count(&pad->inputs[0]->shape) == 0)
        return NULL;
    const int64_t rank = pad->inputs[0]->shape.rank;
    const int64_t *added = nnc_attr_ints(pad, "pads");
    const int64_t *own = nnc_attr_ints(conv, "pads");
    int64_t pads[2 * NNC_MAX_RANK];
    int64_t count = 0;
    for (int64_t i = 0; i < 2 * rank; i++) {
        if (i % rank < 2 ? added[i] != 0 : own[count] + added[i] > INT32_MAX)
            return NULL;
        if (i % rank >= 2) {
            pads[count] = own[count] + added[i];
            count++;
        }
    }
    return rebuild(graph, conv,
                   NNC_INPUTS(pad->inputs[0], conv->inputs[1], nnc_node_input(conv, 2)),
                   &NNC_INT_ARRAY("pads", count, pads));
}

static const nnc_tensor *absorb_transpose(nnc_graph *graph, const nnc_node *matmul) {
    const nnc_node *transpose = matmul->inputs[1]->producer;
    if (!nnc_node_is(transpose, "Transpose") || transpose->inputs[0]->quantization.count > 1 ||
        !same_quantization(transpose->inputs[0], transpose->outputs[0]))
        return NULL;
    const int64_t rank = transpose->inputs[0]->shape.rank;
    const int64_t *order = nnc_attr_ints(transpose, "perm");
    for (int64_t axis = 0; axis < rank; axis++)
        if (order[axis] != (axis < rank - 2 ? axis : 2 * rank - 3 - axis))
            return NULL;
    return rebuild(graph, matmul,
                   NNC_INPUTS(matmul->inputs[0], transpose->inputs[0], nnc_node_input(matmul, 2)),
                   &NNC_INTS("transB", !nnc_attr_int(matmul, "transB", 0)));
}

const nnc_tensor *absorb_operand(nnc_graph *graph, const nnc_node *node) {
    if (nnc_node_is(node, "Conv"))
        return absorb_pad(graph, node);
    return nnc_node_is(node, "MatMul") ? absorb_transpose(graph, node) : NULL;
}
