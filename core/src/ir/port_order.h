/* Moving a source graph's inputs and outputs within their lists. */
#ifndef CORE_IR_PORT_ORDER_H
#define CORE_IR_PORT_ORDER_H

#include "ir/graph.h"

void graph_move_input(nnc_graph *graph, size_t from, size_t to);
void graph_move_output_last(nnc_graph *graph, size_t position);

/* Move the input or the output that was added last ahead of the state's. */
void graph_place_new_input(nnc_graph *graph);
void graph_place_new_output(nnc_graph *graph);

#endif
