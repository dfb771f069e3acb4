/* Copies the descriptions of a graph's outputs. */
#include "ir/ports.h"

nnc_status ports_describe(nnc_pool *pool, const nnc_graph *with_inputs,
                          const nnc_graph *with_outputs, port_list *ports) {
    const size_t count = with_outputs->outputs.count;
    *ports = (port_list){with_inputs->inputs.count, count,
                         pool_copy(pool, with_inputs->inputs.items, with_inputs->inputs.count,
                                   sizeof *ports->inputs),
                         POOL_NEW(pool, nnc_tensor, count)};
    if (!ports->inputs || !ports->outputs)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        ports->outputs[i] = *with_outputs->outputs.items[i].tensor;
        ports->outputs[i].name = with_outputs->outputs.items[i].name;
    }
    return NNC_OK;
}
