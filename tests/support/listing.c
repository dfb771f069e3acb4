#include "support/listing.h"

#include <stdio.h>

static nnc_status list_operators(void *user, const nnc_builder *builder, nnc_graph *graph) {
    char *text = user;
    int used = 0;
    *text = '\0';
    for (const nnc_node *node = NULL;
         (node = builder->next_node(graph, node)) && used < LISTING_SIZE;)
        if (!nnc_tensor_is_constant(node->outputs[0]))
            used += snprintf(text + used, (size_t)(LISTING_SIZE - used), "%s%s", used ? " " : "",
                             node->op);
    return NNC_OK;
}

void list_operators_into(nnc_graph *graph, char text[LISTING_SIZE]) {
    const nnc_pass lister = {sizeof lister, NNC_PHASE_BEFORE_TARGETS, "list",
                             NULL,          list_operators,           text};
    REQUIRE_OK(nnc_graph_add_pass(graph, &lister));
}
