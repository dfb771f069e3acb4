/* Keeping a source graph's inputs and outputs in order, with the state's last. */
#include "ir/port_order.h"

#include "base/error.h"
#include "ir/build.h"
#include "ir/state.h"

#include <nncore/util.h>

void graph_move_input(nnc_graph *graph, size_t from, size_t to) {
    const nnc_tensor **inputs = graph->inputs.items;
    const nnc_tensor *moved = inputs[from];
    for (; from < to; from++)
        inputs[from] = inputs[from + 1];
    for (; from > to; from--)
        inputs[from] = inputs[from - 1];
    inputs[to] = moved;
}

static tensor_use *use_as_output(const nnc_graph *graph, size_t position) {
    tensor_use *use = tensor_state_of(graph->outputs.items[position].tensor)->uses;
    while (use->node || use->position != position)
        use = use->next;
    return use;
}

static void swap_with_next_output(nnc_graph *graph, size_t position) {
    tensor_use *first_use = use_as_output(graph, position);
    use_as_output(graph, position + 1)->position--;
    first_use->position++;
    const graph_output first = graph->outputs.items[position];
    graph->outputs.items[position] = graph->outputs.items[position + 1];
    graph->outputs.items[position + 1] = first;
}

void graph_move_output_last(nnc_graph *graph, size_t position) {
    for (; position + 1 < graph->outputs.count; position++)
        swap_with_next_output(graph, position);
}

void graph_place_new_input(nnc_graph *graph) {
    graph_move_input(graph, graph->inputs.count - 1, graph_first_state_input(graph) - 1);
}

void graph_place_new_output(nnc_graph *graph) {
    for (size_t i = 0; i < graph_state_count(graph); i++)
        swap_with_next_output(graph, graph->outputs.count - 2 - i);
}

nnc_status nnc_graph_remove_output(nnc_graph *graph, size_t index) {
    NNC_TRY(graph_begin_change(graph));
    if (graph_is_working(graph))
        return error_set(NNC_ERROR_STATE, "a pass cannot remove an output");
    if (index >= graph_first_state_output(graph))
        return error_set(NNC_ERROR_ARGUMENT, "there is no output %zu: the graph has %zu", index,
                         graph_first_state_output(graph));
    graph_move_output_last(graph, index);
    const tensor_use *use = use_as_output(graph, graph->outputs.count - 1);
    tensor_state *tensor = tensor_state_of(graph->outputs.items[--graph->outputs.count].tensor);
    tensor_use **link = &tensor->uses;
    while (*link != use)
        link = &(*link)->next;
    *link = use->next;
    tensor->view.reader_count--;
    return NNC_OK;
}
