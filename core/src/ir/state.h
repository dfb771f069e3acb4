/* Which of a main graph's inputs are fed by its own previous run. They are its last inputs, and
 * its last outputs are their next values, in the same order. Applications see neither. */
#ifndef CORE_IR_STATE_H
#define CORE_IR_STATE_H

#include "ir/graph.h"

static inline size_t graph_state_count(const nnc_graph *graph) {
    return graph->role == GRAPH_MAIN ? source_graph_of(graph)->states.count : 0;
}

static inline size_t graph_first_state_input(const nnc_graph *graph) {
    return graph->inputs.count - graph_state_count(graph);
}

static inline size_t graph_first_state_output(const nnc_graph *graph) {
    return graph->outputs.count - graph_state_count(graph);
}

/* Makes state of the pairs in a value of graph.state. A pair that matches no input is an error if
 * `must_match`, and else a warning. A failure sticks. */
nnc_status graph_pair_state(nnc_graph *graph, const char *pairs, bool must_match);

#endif
