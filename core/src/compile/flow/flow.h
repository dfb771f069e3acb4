/* The nodes of a working graph that a run computes, where they run, and in which order. */
#ifndef CORE_COMPILE_FLOW_FLOW_H
#define CORE_COMPILE_FLOW_FLOW_H

#include "ir/graph.h"

#include <nncore/util.h>

typedef struct flow {
    nnc_graph *graph;
    nnc_pool *pool;
    size_t count;
    const nnc_node **nodes;   /* in topological order; none is constant */
    uint32_t *positions;      /* in `nodes`, by node index */
    bool *is_output;          /* by tensor index */
    size_t *reader_starts;    /* in `readers`, by tensor index */
    const nnc_node **readers; /* of tensors that are not constant, once for each use */
} flow;

typedef struct node_span {
    const nnc_node *const *nodes;
    size_t count;
} node_span;

nnc_status flow_create(nnc_graph *working, nnc_pool *pool, flow *result);
/* Takes over `nodes`, another topological order of the same nodes. */
void flow_set_order(flow *self, const nnc_node **nodes);

static inline node_span flow_readers(const flow *self, const nnc_tensor *tensor) {
    const size_t *starts = &self->reader_starts[tensor->index];
    return (node_span){self->readers + starts[0], starts[1] - starts[0]};
}

/* The node that computes `tensor` in each run; NULL for inputs, constants and NULL. */
static inline const nnc_node *running_producer(const nnc_tensor *tensor) {
    return tensor && tensor->kind == NNC_TENSOR_COMPUTED ? tensor->producer : NULL;
}

static inline const target *target_of(const nnc_node *node) {
    return node_state_of(node)->target;
}

/* NULL for a node that computes in host memory. */
static inline const target *device_of(const nnc_node *node) {
    return target_of(node)->info.device ? target_of(node) : NULL;
}

/* Rewrites the nodes that the targets they are meant for want in another form. */
nnc_status flow_fit_forms(nnc_graph *working);

/* Gives a target and a reason to each node that lacks one, or has a veto from it. Nodes that
 * nothing can run are reported together. */
nnc_status flow_choose_targets(flow *self);

/* Keeps `node` off the target that has it, from the next choice on. If it is NULL or on another
 * target, does so for every node there. */
nnc_status flow_veto(nnc_graph *working, const nnc_node *node, const target *refuser,
                     const char *cause);

/* Reorders the nodes if that lowers the most bytes live at once. Chains stay in one piece. */
nnc_status flow_order_for_peak(flow *self);

/* Reorders the nodes into few runs of one target, each of which is a convex partition. With
 * `devices_first`, a device gets its work as early as it can, to overlap with the host's. */
nnc_status flow_group_by_target(flow *self, bool devices_first);

#endif
