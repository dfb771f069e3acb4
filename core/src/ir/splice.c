/* Building onto a graph that exists: finding its tensors, and putting nodes before its inputs. */
#include "base/error.h"
#include "ir/build.h"
#include "ir/port_order.h"
#include "ir/state.h"

#include <nncore/util.h>

const nnc_tensor *nnc_graph_find_tensor(const nnc_graph *graph, const char *name) {
    if (!graph || !name || !name[0])
        return NULL;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (strcmp(graph->inputs.items[i]->name, name) == 0)
            return graph->inputs.items[i];
    for (size_t n = graph->nodes.count; n > 0; n--) {
        const nnc_node *node = graph->nodes.items[n - 1];
        for (uint32_t i = 0; i < node->output_count; i++)
            if (strcmp(node->outputs[i]->name, name) == 0)
                return node->outputs[i];
    }
    return NULL;
}

static void mark(bool *needed, const nnc_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            needed[tensors[i]->index] = true;
}

static bool is_needed(const bool *needed, const nnc_node *node) {
    for (uint32_t i = 0; i < node->output_count; i++)
        if (needed[node->outputs[i]->index])
            return true;
    return false;
}

/* For each tensor, whether this one is computed from it. NULL if memory runs out. */
static bool *find_ancestors(nnc_graph *graph, const nnc_tensor *tensor) {
    bool *needed = POOL_NEW(graph->pool, bool, (size_t)graph->tensor_limit + 1);
    if (needed)
        needed[tensor->index] = true;
    for (size_t n = graph->nodes.count; needed && n > 0; n--) {
        const node_state *node = node_state_of(graph->nodes.items[n - 1]);
        if (!is_needed(needed, &node->view))
            continue;
        mark(needed, node->view.inputs, node->view.input_count);
        mark(needed, node->captures.items, node->captures.count);
    }
    return needed;
}

static nnc_status move_needed_first(nnc_graph *graph, const bool *needed) {
    const size_t count = graph->nodes.count;
    const nnc_node **before = pool_copy(graph->pool, graph->nodes.items, count, sizeof *before);
    if (!before)
        return NNC_ERROR_NO_MEMORY;
    uint32_t position = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t n = 0; n < count; n++)
            if (is_needed(needed, before[n]) == (pass == 0)) {
                node_state_of(before[n])->position = position;
                graph->nodes.items[position++] = before[n];
            }
    return NNC_OK;
}

/* The input itself becomes the output of a conversion, so none of its readers changes. */
static nnc_status feed(nnc_graph *graph, size_t index, const nnc_tensor *source, bool *needed) {
    tensor_state *input = tensor_state_of(graph->inputs.items[index]);
    const nnc_tensor *converted =
        nnc_tensor_is_quantized(&input->view)
            ? nnc_graph_apply(graph, "Identity", NNC_INPUTS(source), NNC_NO_ATTRS)
            : nnc_graph_apply(graph, "Cast", NNC_INPUTS(source),
                              NNC_ATTRS(NNC_INTS("to", input->view.type)));
    if (!converted)
        return nnc_graph_status(graph);
    ((const nnc_tensor **)converted->producer->outputs)[0] = &input->view;
    input->view.producer = converted->producer;
    input->view.kind = NNC_TENSOR_COMPUTED;
    input->shape_is_checked = true;
    graph_move_input(graph, index, graph->inputs.count - 1);
    graph->inputs.count--;
    needed[input->view.index] = true;
    return move_needed_first(graph, needed);
}

nnc_status graph_check_feedable(nnc_graph *graph, size_t index) {
    NNC_TRY(graph_begin_change(graph));
    if (graph->role != GRAPH_MAIN)
        return error_set(NNC_ERROR_STATE, "a pass or a subgraph cannot feed an input");
    if (source_graph_of(graph)->has_profiles)
        return error_set(NNC_ERROR_STATE, "inputs must be fed before any shape profile is added");
    if (index >= graph_first_state_input(graph))
        return error_set(NNC_ERROR_ARGUMENT, "there is no input %zu: the graph has %zu", index,
                         graph_first_state_input(graph));
    return NNC_OK;
}

nnc_status nnc_graph_feed_input(nnc_graph *graph, size_t index, const nnc_tensor *source) {
    NNC_TRY(graph_check_feedable(graph, index));
    const nnc_tensor *input = graph->inputs.items[index];
    if (!source || !graph_can_read(graph, source))
        return error_set(NNC_ERROR_ARGUMENT, "what feeds '%s' is not a tensor of this graph",
                         input->name);
    bool *needed = find_ancestors(graph, source);
    if (needed && needed[input->index])
        return error_set(NNC_ERROR_ARGUMENT, "'%s' cannot be fed from itself", input->name);
    return graph_stick(graph, needed ? feed(graph, index, source, needed) : NNC_ERROR_NO_MEMORY);
}
