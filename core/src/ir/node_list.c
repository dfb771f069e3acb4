/* Walks a source graph and its subgraphs. */
#include "ir/node_list.h"

#include <nncore/util.h>

nnc_status graph_list_nodes(const nnc_graph *graph, nnc_pool *pool, node_list *nodes) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        for (uint32_t i = 0; i < node->attr_count; i++)
            if (node->attrs[i].kind == NNC_ATTR_GRAPH)
                NNC_TRY(graph_list_nodes(node->attrs[i].graph, pool, nodes));
        NNC_TRY(LIST_PUSH(pool, nodes, node));
    }
    return NNC_OK;
}
