/* Steps before an operator that it can take by itself: a Pad before a Conv, and a Transpose before
 * a MatMul. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

static const nnc_tensor *absorb_pad(emitter *e, const nnc_node *conv) {
    const nnc_node *pad = conv->inputs[0]->producer;
    int64_t pads[2 * NNC_MAX_RANK];
    if (!nnc_node_is(pad, "Pad") || !node_attr_is(pad, "mode", "constant") ||
        nnc_node_input(pad, 1) || !same_quantization(pad->inputs[0], pad->outputs[0]) ||
        !join_pads(e, pad, conv, pads))
        return NULL;
    const int64_t spatial_rank = pad->inputs[0]->shape.rank - 2;
    return rebuild(e, conv, NNC_INPUTS(pad->inputs[0], conv->inputs[1], nnc_node_input(conv, 2)),
                   &NNC_INT_ARRAY("pads", 2 * spatial_rank, pads));
}

static const nnc_tensor *absorb_transpose(emitter *e, const nnc_node *matmul) {
    const nnc_node *transpose = matmul->inputs[1]->producer;
    if (!nnc_node_is(transpose, "Transpose") || transpose->inputs[0]->quantization.count > 1 ||
        !same_quantization(transpose->inputs[0], transpose->outputs[0]))
        return NULL;
    const int64_t rank = transpose->inputs[0]->shape.rank;
    const int64_t *order = nnc_attr_ints(transpose, "perm");
    for (int64_t axis = 0; axis < rank - 2; axis++)
        if (order[axis] != axis)
            return NULL;
    if (order[rank - 2] != rank - 1)
        return NULL;
    return rebuild(e, matmul,
                   NNC_INPUTS(matmul->inputs[0], transpose->inputs[0], nnc_node_input(matmul, 2)),
                   &NNC_INTS("transB", !nnc_attr_int(matmul, "transB", 0)));
}

const nnc_tensor *absorb_operand(emitter *e, const nnc_node *node) {
    if (nnc_node_is(node, "Conv"))
        return absorb_pad(e, node);
    return nnc_node_is(node, "MatMul") ? absorb_transpose(e, node) : NULL;
}
