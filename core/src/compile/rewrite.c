/* The steps that change a working graph's nodes. */
#include "compile/rewrite.h"

#include "compile/flow/flow.h"
#include "compile/passes.h"
#include "ir/files.h"

/* Constant nodes go first. */
static void adopt_order(nnc_graph *working, const flow *running) {
    const nnc_node **nodes = working->nodes.items;
    size_t count = 0;
    for (size_t n = 0; n < working->nodes.count; n++)
        if (nnc_tensor_is_constant(nodes[n]->outputs[0]))
            nodes[count++] = nodes[n];
    for (size_t n = 0; n < running->count; n++)
        nodes[count++] = running->nodes[n];
    for (size_t n = 0; n < count; n++)
        node_state_of(nodes[n])->position = (uint32_t)n;
}

static nnc_status rewrite(const compiler *owner, nnc_graph *working, nnc_pool *scratch) {
    flow nodes;
    NNC_TRY(passes_run(owner, working, NNC_PHASE_BEFORE_TARGETS));
    NNC_TRY(flow_fit_forms(working));
    NNC_TRY(flow_create(working, scratch, &nodes));
    NNC_TRY(flow_choose_targets(&nodes));
    NNC_TRY(passes_run(owner, working, NNC_PHASE_AFTER_TARGETS));
    NNC_TRY(flow_create(working, scratch, &nodes));
    NNC_TRY(flow_order_for_peak(&nodes));
    adopt_order(working, &nodes);
    graph_forget_idle_reads(working);
    return NNC_OK;
}

nnc_status rewrite_graph(const compiler *owner, nnc_graph *working) {
    nnc_pool *scratch = pool_create(compiler_allocator(owner));
    if (!scratch)
        return NNC_ERROR_NO_MEMORY;
    files_begin_reading(working->model->files);
    const nnc_status status = rewrite(owner, working, scratch);
    pool_destroy(scratch);
    return files_end_reading(working->model->files, status);
}
