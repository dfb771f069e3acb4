/* Common subexpressions: nodes that do the same to the same inputs. */
#include "compile/passes/match.h"
#include "compile/passes/passes.h"
#include "ir/folding.h"
#include "ir/identity.h"

typedef struct seen_node {
    const nnc_node *node;
    uint64_t operation;
} seen_node;

static uint64_t key_of(const nnc_tensor *tensor) {
    if (!tensor)
        return 0;
    return nnc_tensor_is_constant(tensor) ? tensor->identity : tensor->index + 1;
}

/* Attributes go by their hash, as constants do. */
static bool does_the_same(const seen_node *a, const seen_node *b) {
    if (a->operation != b->operation || a->node->input_count != b->node->input_count ||
        a->node->output_count != b->node->output_count)
        return false;
    for (uint32_t i = 0; i < a->node->input_count; i++)
        if (key_of(a->node->inputs[i]) != key_of(b->node->inputs[i]))
            return false;
    return true;
}

nnc_status merge_duplicates(nnc_graph *graph) {
    const nnc_allocator *allocator = runtime_allocator(graph->model->runtime);
    const size_t capacity = 2 * graph->nodes.count + 1;
    seen_node *table = heap_allocate(allocator, capacity, sizeof *table);
    if (!table)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        /* A plugin's operator may keep state. */
        if (nnc_tensor_is_constant(node->outputs[0]) || node_is_random(node) || node->domain[0])
            continue;
        const seen_node entry = {node, hash_operation(node)};
        uint64_t hash = entry.operation;
        for (uint32_t i = 0; i < node->input_count; i++)
            hash = hash_word(hash, key_of(node->inputs[i]));
        size_t slot = hash % capacity;
        while (table[slot].node && !does_the_same(&table[slot], &entry))
            slot = (slot + 1) % capacity;
        if (!table[slot].node)
            table[slot] = entry;
        for (uint32_t i = 0; table[slot].node != node && i < node->output_count; i++)
            nnc_graph_replace(graph, node->outputs[i], table[slot].node->outputs[i]);
    }
    heap_release(allocator, table);
    return nnc_graph_status(graph);
}
