/* Fits nodes to the target that each is meant for, before any is given one. A node that its target
 * refuses is decomposed, if a plugin knows how. A target that computes in 16-bit floats is offered
 * the nodes that the model has in them.
 *
 * Rules and passes know only float32, so such nodes have been widened. Their outputs are marked,
 * however, and a node between marked tensors can be narrowed again. The values within a lowering,
 * and the weights that a pass computed, were never 16 bits wide and may not fit, so they stay. */
#include "compile/flow/flow.h"

#include "ir/build.h"
#include "ir/ops/ops.h"
#include "rulekit/forms.h"

/* NULL if there is none, which choosing targets reports. */
static nnc_status meant_for(const nnc_node *node, const target **meant) {
    const model_state *model = node_state_of(node)->graph->model;
    const char *names[] = {graph_node_hint(node, "target"),
                           settings_text(model->settings, "graph.target"), "cpu"};
    nnc_status status = NNC_ERROR_UNSUPPORTED;
    for (size_t i = 0; i < NNC_COUNT(names) && status == NNC_ERROR_UNSUPPORTED; i++)
        if (names[i])
            status = runtime_open_target_named(model->runtime, names[i], meant);
    if (status != NNC_OK)
        *meant = NULL;
    return status == NNC_ERROR_NO_MEMORY ? status : NNC_OK;
}

static nnc_status offer_node(const target *meant, const nnc_node *node, bool *taken) {
    const nnc_status status = backend_lists(meant->table, node)
                                  ? meant->table->claim(meant->backend, node)
                                  : NNC_ERROR_UNSUPPORTED;
    *taken = status == NNC_OK;
    return status == NNC_ERROR_UNSUPPORTED ? NNC_OK : status;
}

/* ---- 16-bit floats ---- */

static const nnc_tensor *add_cast(nnc_graph *graph, const nnc_tensor *x, nnc_type type) {
    for (const tensor_use *use = tensor_state_of(x)->uses; use; use = use->next)
        if (nnc_node_is(use->node, "Cast") && use->node->outputs[0]->type == type &&
            !nnc_attr_int(use->node, "implicit", 0))
            return use->node->outputs[0];
    return nnc_graph_apply(graph, "Cast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", type)));
}

/* The tensor of this type that x was widened from, or NULL. */
static const nnc_tensor *widened_from(const nnc_tensor *x, nnc_type type) {
    const bool widens = x->type == NNC_FLOAT32 && nnc_node_is(x->producer, "Cast") &&
                        x->producer->inputs[0]->type == type;
    return widens ? x->producer->inputs[0] : NULL;
}

static bool is_narrow_in_model(const nnc_tensor *x, nnc_type type) {
    while (tensor_state_of(x)->narrow_type != type &&
           NODE_IS_ANY(x->producer, "Reshape", "Transpose", "Expand", "Slice"))
        x = x->producer->inputs[0];
    return tensor_state_of(x)->narrow_type == type || widened_from(x, type);
}

static bool can_narrow(const nnc_node *node, nnc_type type) {
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *x = node->inputs[i];
        if (x && nnc_type_is_float(x->type) && !is_narrow_in_model(x, type))
            return false;
    }
    return node->output_count == 1 && !nnc_node_is(node, "Cast");
}

/* Adds the node again with narrow tensors, which nothing reads yet. */
static nnc_status add_narrow(nnc_graph *graph, const nnc_node *node, nnc_type type,
                             const nnc_tensor **y) {
    const nnc_tensor **inputs =
        pool_copy(graph->pool, node->inputs, node->input_count, sizeof *inputs);
    if (!inputs)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (!inputs[i] || inputs[i]->type != NNC_FLOAT32)
            continue;
        const nnc_tensor *narrow = widened_from(inputs[i], type);
        inputs[i] = narrow ? narrow : add_cast(graph, inputs[i], type);
    }
    NNC_TRY(nnc_graph_status(graph));
    const nnc_tensor_spec output = {
        .struct_size = sizeof output, .type = type, .shape = node->outputs[0]->shape};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .version = node->version,
                                .domain = node->domain,
                                .op = node->op,
                                .input_count = node->input_count,
                                .output_count = 1,
                                .attr_count = node->attr_count,
                                .inputs = inputs,
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &output),
                                .attrs = node->attrs};
    return graph_append(graph, &spec, y);
}

static nnc_status offer_narrow(nnc_graph *graph, const target *meant, const nnc_node *node,
                               bool *taken) {
    const nnc_type type = tensor_state_of(node->outputs[0])->narrow_type;
    const nnc_tensor *y = NULL;
    if (type == NNC_TYPE_UNKNOWN || !(meant->info.narrow_floats >> type & 1) ||
        !can_narrow(node, type))
        return NNC_OK;
    NNC_TRY(add_narrow(graph, node, type, &y));
    NNC_TRY(offer_node(meant, y->producer, taken));
    return *taken ? nnc_graph_replace(graph, node->outputs[0], add_cast(graph, y, NNC_FLOAT32))
                  : NNC_OK;
}

/* ---- Each node ---- */

static nnc_status fit(nnc_graph *graph, const nnc_node *node) {
    const nnc_tensor *y = node->outputs[0];
    if (nnc_node_is(node, "Cast")) {
        const nnc_tensor *same =
            nnc_attr_int(node, "implicit", 0) ? widened_from(node->inputs[0], y->type) : NULL;
        return same ? nnc_graph_replace(graph, y, same) : NNC_OK;
    }
    const bool decomposes = ops_can_decompose(node);
    const target *meant = NULL;
    bool taken = false;
    if (decomposes || tensor_state_of(y)->narrow_type != NNC_TYPE_UNKNOWN)
        NNC_TRY(meant_for(node, &meant));
    if (!meant)
        return NNC_OK;
    NNC_TRY(offer_narrow(graph, meant, node, &taken));
    if (taken || !decomposes)
        return NNC_OK;
    NNC_TRY(offer_node(meant, node, &taken));
    return taken ? NNC_OK : ops_decompose(graph, node);
}

nnc_status flow_fit_forms(nnc_graph *working) {
    const size_t count = working->nodes.count;
    for (size_t n = 0; n < count; n++) {
        const nnc_node *node = working->nodes.items[n];
        if (node->output_count == 0 || nnc_tensor_is_constant(node->outputs[0]))
            continue;
        graph_stand_for(working, node);
        const nnc_status status = fit(working, node);
        graph_stand_for(working, NULL);
        NNC_TRY(graph_blame(status, node));
    }
    return graph_tidy(working);
}
