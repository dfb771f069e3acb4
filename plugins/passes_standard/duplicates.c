/* Common subexpressions: nodes that do the same to the same inputs. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

static uint64_t key_of(const nnc_tensor *tensor) {
    if (!tensor)
        return 0;
    return nnc_tensor_is_constant(tensor) ? tensor->identity : tensor->index + 1;
}

/* Zero unless the attribute holds numbers. */
static size_t number_bytes(const nnc_attr *attr) {
    if (attr->kind == NNC_ATTR_INTS)
        return attr->count * sizeof *attr->ints;
    return attr->kind == NNC_ATTR_FLOATS ? attr->count * sizeof *attr->floats : 0;
}

static uint64_t hash_node(const nnc_node *node) {
    uint64_t hash = nnc_hash(NNC_HASH_SEED, node->op, strlen(node->op));
    for (uint32_t i = 0; i < node->input_count; i++)
        hash = nnc_hash(hash, &(uint64_t){key_of(node->inputs[i])}, sizeof(uint64_t));
    for (uint32_t i = 0; i < node->attr_count; i++)
        hash = nnc_hash(hash, node->attrs[i].ints, number_bytes(&node->attrs[i]));
    return hash;
}

static bool same_attr(const nnc_attr *a, const nnc_attr *b) {
    if (a->kind != b->kind || a->count != b->count || strcmp(a->name, b->name) != 0)
        return false;
    if (a->kind == NNC_ATTR_TENSOR)
        return a->tensor->identity == b->tensor->identity;
    for (uint32_t i = 0; a->kind == NNC_ATTR_STRINGS && i < a->count; i++)
        if (strcmp(a->strings[i], b->strings[i]) != 0)
            return false;
    return memcmp(a->ints, b->ints, number_bytes(a)) == 0;
}

static bool does_the_same(const nnc_node *a, const nnc_node *b) {
    bool same = a->input_count == b->input_count && a->output_count == b->output_count &&
                a->attr_count == b->attr_count && strcmp(a->op, b->op) == 0;
    for (uint32_t i = 0; same && i < a->input_count; i++)
        same = key_of(a->inputs[i]) == key_of(b->inputs[i]);
    for (uint32_t i = 0; same && i < a->attr_count; i++)
        same = same_attr(&a->attrs[i], &b->attrs[i]);
    for (uint32_t i = 0; same && i < a->output_count; i++)
        same = same_shape(a->outputs[i], b->outputs[i]) &&
               same_quantization(a->outputs[i], b->outputs[i]);
    return same;
}

nnc_status merge_duplicates(emitter *e, const whole_graph *whole) {
    const size_t capacity = 2 * whole->count + 1;
    const nnc_node **table = e->host->pool_allocate(whole->pool, capacity, sizeof *table);
    if (!table)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = 0; n < whole->count; n++) {
        const nnc_node *node = whole->nodes[n];
        /* A plugin's operator may keep state. */
        if (nnc_tensor_is_constant(node->outputs[0]) || node_is_random(node) || node->domain[0])
            continue;
        size_t slot = hash_node(node) % capacity;
        while (table[slot] && !does_the_same(table[slot], node))
            slot = (slot + 1) % capacity;
        if (!table[slot])
            table[slot] = node;
        for (uint32_t i = 0; table[slot] != node && i < node->output_count; i++)
            replace(e, node->outputs[i], table[slot]->outputs[i]);
    }
    return e->status;
}
