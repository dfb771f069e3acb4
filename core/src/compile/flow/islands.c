/* Finds islands by union-find, and weighs their work against their transfers. */
#include "compile/flow/islands.h"

/* What crossing to a device and back costs, in multiply-adds that the CPU could do meanwhile. These
 * are rough: tens of microseconds for the wait, and memory speed for the bytes. */
static const double WAIT_COST = 500e3;
static const double BYTE_COST = 4;

typedef struct island {
    uint32_t leader; /* the position of another member, or its own */
    bool borders;
    double gain;
} island;

static uint32_t leader_of(island *islands, uint32_t position) {
    while (islands[position].leader != position)
        position = islands[position].leader = islands[islands[position].leader].leader;
    return position;
}

static double elements(const nnc_tensor *tensor) {
    return tensor ? (double)nnc_shape_count(&tensor->shape) : 0;
}

static double multiply_adds(const nnc_node *node) {
    const nnc_tensor *x = nnc_node_input(node, 0);
    const nnc_tensor *w = nnc_node_input(node, 1);
    const double written = elements(node->outputs[0]);
    if (nnc_node_is(node, "Conv"))
        return written * (double)nnc_shape_span(&w->shape, 1, w->shape.rank);
    if (nnc_node_is(node, "ConvTranspose"))
        return elements(x) * (double)nnc_shape_span(&w->shape, 1, w->shape.rank);
    if (nnc_node_is(node, "MatMul"))
        return written * (double)x->shape.dims[x->shape.rank - 1];
    return written + elements(x);
}

static void weigh(const flow *f, const nnc_node *node, island *total) {
    total->gain += multiply_adds(node);
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *tensor = node->inputs[i];
        const nnc_node *producer = running_producer(tensor);
        if (!tensor || nnc_tensor_is_constant(tensor) ||
            (producer && target_of(producer) == target_of(node)))
            continue;
        total->borders |= producer != NULL;
        total->gain -= BYTE_COST * (double)nnc_tensor_bytes(tensor);
    }
    for (uint32_t o = 0; o < node->output_count; o++) {
        const node_span readers = flow_readers(f, node->outputs[o]);
        bool leaves = false;
        for (size_t r = 0; r < readers.count; r++)
            leaves |= target_of(readers.nodes[r]) != target_of(node);
        total->borders |= leaves;
        if (leaves || f->is_output[node->outputs[o]->index])
            total->gain -= BYTE_COST * (double)nnc_tensor_bytes(node->outputs[o]);
    }
}

nnc_status find_small_islands(const flow *nodes, uint32_t **islands) {
    island *all = POOL_NEW(nodes->pool, island, nodes->count);
    *islands = POOL_NEW(nodes->pool, uint32_t, nodes->count);
    if (!all || !*islands)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t n = 0; n < nodes->count; n++) {
        const nnc_node *node = nodes->nodes[n];
        all[n].leader = n;
        for (uint32_t i = 0; device_of(node) && i < node->input_count; i++) {
            const nnc_node *producer = running_producer(node->inputs[i]);
            if (producer && target_of(producer) == target_of(node))
                all[leader_of(all, nodes->positions[producer->index])].leader = n;
        }
    }
    for (uint32_t n = 0; n < nodes->count; n++)
        if (device_of(nodes->nodes[n]))
            weigh(nodes, nodes->nodes[n], &all[leader_of(all, n)]);
    for (uint32_t n = 0; n < nodes->count; n++) {
        const uint32_t leader = leader_of(all, n);
        (*islands)[n] = all[leader].borders && all[leader].gain < WAIT_COST ? leader + 1 : 0;
    }
    return NNC_OK;
}
