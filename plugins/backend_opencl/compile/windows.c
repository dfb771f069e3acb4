/* Windows, and the pools that slide them. */
#include "compile/windows.h"
#include "common/window.h"
#include "compile/gemm.h"
#include "compile/operators.h"

/* Keeps a kernel's arithmetic on coordinates within 32 bits. */
enum { LARGEST_SPAN = 1 << 20 };

const char *refuse_window(const nnc_node *node) {
    if (node->outputs[0]->type != NNC_FLOAT32 || !can_be_nc4hw4(node->inputs[0]))
        return "it takes float32 over one or two spatial axes";
    for (int64_t i = 0; i < node->inputs[0]->shape.rank - 2; i++) {
        const window_axis axis = window_axis_of(node, i);
        if (axis.stride > LARGEST_SPAN || axis.kernel > LARGEST_SPAN / axis.dilation ||
            axis.pad_begin > LARGEST_SPAN || axis.pad_end > LARGEST_SPAN)
            return "its window is too large";
    }
    return NULL;
}

static window window_of(const nnc_node *node, int64_t spatial_axis) {
    const window_axis axis = window_axis_of(node, spatial_axis);
    return (window){(int)node->inputs[0]->shape.dims[2 + spatial_axis],
                    (int)axis.kernel,
                    (int)axis.stride,
                    (int)axis.dilation,
                    (int)axis.pad_begin,
                    (int)axis.pad_end};
}

window window_down(const nnc_node *node) {
    return node->inputs[0]->shape.rank == 4 ? window_of(node, 0) : pointwise_window(1);
}

window window_across(const nnc_node *node) {
    return window_of(node, node->inputs[0]->shape.rank - 3);
}

void compile_pool(compiler *c) {
    const nnc_node *node = c->node;
    const nc4hw4 x = nc4hw4_of(c, node->inputs[0], c->result->shape.rank);
    const nc4hw4 y = result_nc4hw4(c);
    const pool_params p = {.shape = y.shape,
                           .x = x.layout,
                           .y = y.layout,
                           .down = window_down(node),
                           .across = window_across(node),
                           .op = nnc_node_is(node, "MaxPool") ? OP_MAX : OP_ADD,
                           .counts_padding = nnc_attr_int(node, "count_include_pad", 0) != 0};
    emit_per_vec4(c, y.shape,
                  (dispatch){.kernel = "pool",
                             .arguments = {reads("x", x.region), writes("y", y.region)},
                             PARAMS(p)});
}
