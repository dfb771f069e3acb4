/* What kernels share in reading their inputs. */
#include "kernel.h"

#include <inttypes.h>

view input(const kernel_call *call, uint32_t index) {
    const nnc_tensor *x = nnc_node_input(call->node, index);
    return x ? (view){x->type, &x->shape, (void *)call->inputs[index]} : (view){0};
}

loop_nest broadcast_inputs(const kernel_call *call, int count) {
    loop_nest nest = {.shape = *output(call, 0).shape, .operand_count = count};
    for (int i = 0; i < count; i++) {
        const nnc_shape *shape = &call->node->inputs[i]->shape;
        int64_t strides[NNC_MAX_RANK];
        dense_strides(shape, strides);
        broadcast_strides(shape, strides, &nest.shape, nest.strides[i]);
    }
    return nest;
}

nnc_status check_index(const kernel_call *call, int64_t size, int64_t *index) {
    if (*index < -size || *index >= size)
        return call->host->fail(NNC_ERROR_ARGUMENT,
                                "index %" PRId64 " is out of range for an axis of size %" PRId64,
                                *index, size);
    if (*index < 0)
        *index += size;
    return NNC_OK;
}
