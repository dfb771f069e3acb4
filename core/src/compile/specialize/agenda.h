/* The source nodes that a stage has yet to look at, in topological order: a binary heap. */
#ifndef CORE_COMPILE_SPECIALIZE_AGENDA_H
#define CORE_COMPILE_SPECIALIZE_AGENDA_H

#include "ir/graph.h"
#include "ir/node_list.h"

#include <nncore/util.h>

static inline bool comes_before(const nnc_node *a, const nnc_node *b) {
    return node_state_of(a)->position < node_state_of(b)->position;
}

static inline nnc_status agenda_add(node_list *heap, nnc_pool *pool, const nnc_node *node) {
    NNC_TRY(LIST_PUSH(pool, heap, node));
    size_t at = heap->count - 1;
    for (; at > 0 && comes_before(node, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = node;
    return NNC_OK;
}

/* It must not be empty. */
static inline const nnc_node *agenda_take(node_list *heap) {
    const nnc_node *first = heap->items[0];
    const nnc_node *last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * child + 1) {
        child +=
            child + 1 < heap->count && comes_before(heap->items[child + 1], heap->items[child]);
        if (!comes_before(heap->items[child], last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return first;
}

#endif
