/* Every node of a source graph, those of its subgraphs included. */
#ifndef CORE_IR_NODE_LIST_H
#define CORE_IR_NODE_LIST_H

#include "ir/graph.h"

typedef LIST(const nnc_node *) node_list;

/* Appends them in order, with a subgraph's before the node that has it. */
nnc_status graph_list_nodes(const nnc_graph *graph, nnc_pool *pool, node_list *nodes);

#endif
