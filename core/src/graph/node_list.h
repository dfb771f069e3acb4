/* Every node of a source graph, those of its subgraphs included. */
#ifndef CORE_GRAPH_NODE_LIST_H
#define CORE_GRAPH_NODE_LIST_H

#include "graph/graph.h"

typedef LIST(const nnc_node *) node_list;

/* Appends them in order, with a subgraph's before the node that has it. */
nnc_status graph_list_nodes(const nnc_graph *graph, nnc_pool *pool, node_list *nodes);

#endif
