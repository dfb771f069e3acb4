/* A topological sort that stays with one target for as long as it has a node ready. */
#include "compile/flow/flow.h"

/* The positions of one target's ready nodes, as a heap with the earliest on top. */
typedef struct ready_nodes {
    const target *target;
    LIST(uint32_t) heap;
} ready_nodes;

typedef struct grouping {
    flow *flow;
    LIST(ready_nodes) targets;
    uint32_t *missing; /* how many inputs each position still waits for */
} grouping;

static nnc_status make_ready(grouping *g, uint32_t position) {
    const target *wanted = target_of(g->flow->nodes[position]);
    size_t slot = 0;
    while (slot < g->targets.count && g->targets.items[slot].target != wanted)
        slot++;
    if (slot == g->targets.count)
        NNC_TRY(LIST_PUSH(g->flow->pool, &g->targets, (ready_nodes){.target = wanted}));
    ready_nodes *ready = &g->targets.items[slot];
    NNC_TRY(LIST_PUSH(g->flow->pool, &ready->heap, position));
    uint32_t *heap = ready->heap.items;
    size_t at = ready->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2] > position; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = position;
    return NNC_OK;
}

static uint32_t take_earliest(ready_nodes *ready) {
    uint32_t *heap = ready->heap.items;
    const uint32_t earliest = heap[0];
    const size_t count = --ready->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= heap[count])
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return earliest;
}

static ready_nodes *next_target(grouping *g, const target *current, bool devices_first) {
    ready_nodes *best = NULL;
    uint64_t best_rank = UINT64_MAX;
    for (size_t slot = 0; slot < g->targets.count; slot++) {
        ready_nodes *ready = &g->targets.items[slot];
        if (!ready->heap.count)
            continue;
        /* Lowest wins: a device if those go first, then the current target, then the earliest. */
        const uint64_t yields = devices_first && !ready->target->info.device;
        const uint64_t switches = ready->target != current;
        const uint64_t rank = yields << 33 | switches << 32 | ready->heap.items[0];
        if (rank < best_rank) {
            best = ready;
            best_rank = rank;
        }
    }
    return best;
}

static nnc_status release_readers(grouping *g, const nnc_node *node) {
    for (uint32_t o = 0; o < node->output_count; o++) {
        const node_span readers = flow_readers(g->flow, node->outputs[o]);
        for (size_t r = 0; r < readers.count; r++) {
            const uint32_t position = g->flow->positions[readers.nodes[r]->index];
            if (--g->missing[position] == 0)
                NNC_TRY(make_ready(g, position));
        }
    }
    return NNC_OK;
}

nnc_status flow_group_by_target(flow *self, bool devices_first) {
    grouping g = {.flow = self, .missing = POOL_NEW(self->pool, uint32_t, self->count)};
    const nnc_node **order = POOL_NEW(self->pool, const nnc_node *, self->count);
    if (!g.missing || !order)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t n = 0; n < self->count; n++) {
        for (uint32_t i = 0; i < self->nodes[n]->input_count; i++)
            g.missing[n] += running_producer(self->nodes[n]->inputs[i]) != NULL;
        if (!g.missing[n])
            NNC_TRY(make_ready(&g, n));
    }
    for (size_t n = 0; n < self->count; n++) {
        const target *current = n ? target_of(order[n - 1]) : NULL;
        order[n] = self->nodes[take_earliest(next_target(&g, current, devices_first))];
        NNC_TRY(release_readers(&g, order[n]));
    }
    flow_set_order(self, order);
    return NNC_OK;
}
