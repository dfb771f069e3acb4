/* Lists a working graph's running nodes, and each tensor's readers. */
#include "compile/flow/flow.h"

static bool is_variable(const nnc_tensor *tensor) {
    return tensor && !nnc_tensor_is_constant(tensor);
}

static nnc_status link_readers(flow *self) {
    size_t *starts = self->reader_starts;
    for (size_t n = 0; n < self->count; n++)
        for (uint32_t i = 0; i < self->nodes[n]->input_count; i++)
            if (is_variable(self->nodes[n]->inputs[i]))
                starts[self->nodes[n]->inputs[i]->index]++;
    for (uint32_t t = 0; t < self->graph->tensor_limit; t++)
        starts[t + 1] += starts[t];
    self->readers = POOL_NEW(self->pool, const nnc_node *, starts[self->graph->tensor_limit]);
    if (!self->readers)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = self->count; n-- > 0;)
        for (uint32_t i = 0; i < self->nodes[n]->input_count; i++)
            if (is_variable(self->nodes[n]->inputs[i]))
                self->readers[--starts[self->nodes[n]->inputs[i]->index]] = self->nodes[n];
    return NNC_OK;
}

nnc_status flow_create(nnc_graph *working, nnc_pool *pool, flow *result) {
    *result = (flow){
        .graph = working,
        .pool = pool,
        .nodes = POOL_NEW(pool, const nnc_node *, working->nodes.count),
        .positions = POOL_NEW(pool, uint32_t, working->node_limit),
        .is_output = POOL_NEW(pool, bool, working->tensor_limit),
        .reader_starts = POOL_NEW(pool, size_t, (size_t)working->tensor_limit + 1),
    };
    if (!result->nodes || !result->positions || !result->is_output || !result->reader_starts)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = 0; n < working->nodes.count; n++) {
        const nnc_node *node = working->nodes.items[n];
        if (node->output_count && is_variable(node->outputs[0]))
            result->nodes[result->count++] = node;
    }
    for (size_t i = 0; i < working->outputs.count; i++)
        result->is_output[working->outputs.items[i].tensor->index] = true;
    flow_set_order(result, result->nodes);
    return link_readers(result);
}

void flow_set_order(flow *self, const nnc_node **nodes) {
    self->nodes = nodes;
    for (size_t n = 0; n < self->count; n++)
        self->positions[nodes[n]->index] = (uint32_t)n;
}
