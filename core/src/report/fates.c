/* Tells for each source node whether it runs, and where, or is folded, fused or unused. */
#include "report/fates.h"

#include "graph/build.h"
#include "graph/node_list.h"

#include <nncore/util.h>

/* What became of the source nodes, by index. */
typedef struct fates {
    const nnc_graph *source;
    nnc_node_report *reports;
    bool *folded;
    bool *needed;
    const bool *reached; /* NULL for all */
    node_list nodes;
} fates;

static bool is_folded(const fates *f, const nnc_tensor *tensor) {
    return !tensor ||
           (tensor->producer ? f->folded[tensor->producer->index] : nnc_tensor_is_constant(tensor));
}

static void need(fates *f, const nnc_tensor *tensor) {
    if (tensor && tensor->producer)
        f->needed[tensor->producer->index] = true;
}

/* A body counts if something in it runs. */
static void need_body(fates *f, const nnc_graph *body) {
    bool runs = false;
    for (size_t n = 0; n < body->nodes.count; n++)
        runs = runs || f->reports[body->nodes.items[n]->index].target;
    for (size_t i = 0; runs && i < body->outputs.count; i++)
        need(f, body->outputs.items[i].tensor);
}

static void find_folded_and_needed(fates *f) {
    const nnc_graph *source = f->source;
    for (size_t n = 0; n < f->nodes.count; n++) {
        const nnc_node *node = f->nodes.items[n];
        bool constant = !node_state_of(node)->captures.count;
        for (uint32_t i = 0; i < node->input_count; i++)
            constant = constant && is_folded(f, node->inputs[i]);
        constant = constant || nnc_node_is(node, "Shape") || nnc_node_is(node, "Size");
        f->folded[node->index] = constant && !f->reports[node->index].target;
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        need(f, source->outputs.items[i].tensor);
    for (size_t n = f->nodes.count; n-- > 0;) {
        const node_state *node = node_state_of(f->nodes.items[n]);
        if (!f->needed[node->view.index] || f->folded[node->view.index])
            continue;
        for (uint32_t i = 0; i < node->view.input_count; i++)
            need(f, node->view.inputs[i]);
        for (size_t i = 0; i < node->captures.count; i++)
            need(f, node->captures.items[i]);
        for (uint32_t i = 0; i < node->view.attr_count; i++)
            if (node->view.attrs[i].kind == NNC_ATTR_GRAPH)
                need_body(f, node->view.attrs[i].graph);
    }
}

/* A node that runs, though no working node stands for it, joins a neighbour. */
static void join(fates *f, const nnc_node *node, const nnc_node *neighbour) {
    if (node && neighbour && f->needed[node->index] && !f->folded[node->index] &&
        (!f->reached || f->reached[node->index]) && !f->reports[node->index].target)
        f->reports[node->index].target = f->reports[neighbour->index].target;
}

static void join_neighbours(fates *f) {
    const nnc_node **nodes = f->nodes.items;
    for (size_t n = 0; n < f->nodes.count; n++)
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            join(f, nodes[n], nodes[n]->inputs[i] ? nodes[n]->inputs[i]->producer : NULL);
    for (size_t n = f->nodes.count; n-- > 0;)
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            join(f, nodes[n]->inputs[i] ? nodes[n]->inputs[i]->producer : NULL, nodes[n]);
}

static nnc_status count_targets(nnc_pool *pool, nnc_report *report) {
    LIST(nnc_target_report *) targets = {0};
    for (uint32_t n = 0; n < report->node_count; n++) {
        const char *name = report->nodes[n]->target;
        if (!name)
            continue;
        size_t i = 0;
        while (i < targets.count && strcmp(targets.items[i]->target, name) != 0)
            i++;
        if (i == targets.count) {
            const nnc_target_report fresh = {sizeof fresh, name};
            nnc_target_report *copy = pool_copy(pool, &fresh, 1, sizeof fresh);
            NNC_TRY(copy ? LIST_PUSH(pool, &targets, copy) : NNC_ERROR_NO_MEMORY);
        }
        targets.items[i]->node_count++;
    }
    report->targets = (const nnc_target_report *const *)targets.items;
    report->target_count = (uint32_t)targets.count;
    return NNC_OK;
}

static void note_targets(fates *f, const nnc_graph *working) {
    for (size_t n = 0; n < working->nodes.count; n++) {
        const node_state *state = node_state_of(working->nodes.items[n]);
        nnc_node_report *fate = state->origin ? &f->reports[state->origin->index] : NULL;
        /* Where a node has become several, the one with its operator speaks for it. */
        if (fate && state->target && (!fate->target || nnc_node_is(state->origin, state->view.op)))
            *fate =
                (nnc_node_report){.target = state->target->table->target, .reason = state->reason};
    }
}

static const char *reason_without_a_task(const fates *f, const nnc_node *node) {
    if (f->folded[node->index])
        return "folded";
    if (!f->needed[node->index])
        return "unused";
    if (f->reached && !f->reached[node->index])
        return "waits for shapes that only a run can tell";
    return node_is_control_flow(node) ? "control flow, which the core runs" : "fused or aliased";
}

nnc_status fates_describe(nnc_pool *pool, const nnc_graph *source, const stages_review *parts,
                          nnc_report *report) {
    fates f = {source, POOL_NEW(pool, nnc_node_report, source->node_limit),
               POOL_NEW(pool, bool, source->node_limit), POOL_NEW(pool, bool, source->node_limit),
               parts->reached};
    const nnc_node_report **nodes = POOL_NEW(pool, const nnc_node_report *, source->node_limit);
    if (!f.reports || !f.folded || !f.needed || !nodes)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(graph_list_nodes(source, pool, &f.nodes));
    for (size_t i = 0; i < parts->count; i++)
        note_targets(&f, executable_graph(parts->executables[i]));
    find_folded_and_needed(&f);
    join_neighbours(&f);
    for (size_t n = 0; n < f.nodes.count; n++) {
        const nnc_node *node = f.nodes.items[n];
        nnc_node_report *fate = &f.reports[node->index];
        fate->struct_size = sizeof *fate;
        fate->node = node;
        if (!fate->reason)
            fate->reason = reason_without_a_task(&f, node);
        nodes[n] = fate;
    }
    report->nodes = nodes;
    report->node_count = (uint32_t)f.nodes.count;
    return count_targets(pool, report);
}
