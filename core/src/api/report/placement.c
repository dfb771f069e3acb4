/* Tells for each source node whether it runs, and where, or is folded, fused or unused. */
#include "api/report/placement.h"

#include "ir/control.h"
#include "ir/node_list.h"

#include <nncore/util.h>

/* What became of the source nodes, by index. */
typedef struct placement {
    const nnc_graph *source;
    nnc_node_report *reports;
    bool *folded;
    bool *needed;
    const bool *reached; /* NULL for all */
    node_list nodes;
} placement;

static bool is_folded(const placement *p, const nnc_tensor *tensor) {
    return !tensor ||
           (tensor->producer ? p->folded[tensor->producer->index] : nnc_tensor_is_constant(tensor));
}

static void need(placement *p, const nnc_tensor *tensor) {
    if (tensor && tensor->producer)
        p->needed[tensor->producer->index] = true;
}

/* Of an If that is decided beforehand, only the branch in which something runs counts. */
static void need_body(placement *p, const nnc_node *node, const nnc_graph *body) {
    bool runs = !nnc_node_is(node, "If") || !node->input_count || !is_folded(p, node->inputs[0]);
    for (size_t n = 0; n < body->nodes.count; n++)
        runs = runs || p->reports[body->nodes.items[n]->index].target;
    for (size_t i = 0; runs && i < body->outputs.count; i++)
        need(p, body->outputs.items[i].tensor);
}

static void find_folded_and_needed(placement *p) {
    const nnc_graph *source = p->source;
    for (size_t n = 0; n < p->nodes.count; n++) {
        const nnc_node *node = p->nodes.items[n];
        bool constant = !node_state_of(node)->captures.count;
        for (uint32_t i = 0; i < node->input_count; i++)
            constant = constant && is_folded(p, node->inputs[i]);
        constant = constant || nnc_node_is(node, "Shape") || nnc_node_is(node, "Size");
        p->folded[node->index] = constant && !p->reports[node->index].target;
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        need(p, source->outputs.items[i].tensor);
    for (size_t n = p->nodes.count; n-- > 0;) {
        const node_state *node = node_state_of(p->nodes.items[n]);
        if (!p->needed[node->view.index] || p->folded[node->view.index])
            continue;
        for (uint32_t i = 0; i < node->view.input_count; i++)
            need(p, node->view.inputs[i]);
        for (size_t i = 0; i < node->captures.count; i++)
            need(p, node->captures.items[i]);
        for (uint32_t i = 0; i < node->view.attr_count; i++)
            if (node->view.attrs[i].kind == NNC_ATTR_GRAPH)
                need_body(p, &node->view, node->view.attrs[i].graph);
    }
}

/* A node that runs, though no working node stands for it, joins a neighbour. */
static void join(placement *p, const nnc_node *node, const nnc_node *neighbour) {
    if (node && neighbour && p->needed[node->index] && !p->folded[node->index] &&
        (!p->reached || p->reached[node->index]) && !p->reports[node->index].target)
        p->reports[node->index].target = p->reports[neighbour->index].target;
}

static void join_neighbours(placement *p) {
    const nnc_node **nodes = p->nodes.items;
    for (size_t n = 0; n < p->nodes.count; n++)
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            join(p, nodes[n], nodes[n]->inputs[i] ? nodes[n]->inputs[i]->producer : NULL);
    for (size_t n = p->nodes.count; n-- > 0;)
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            join(p, nodes[n]->inputs[i] ? nodes[n]->inputs[i]->producer : NULL, nodes[n]);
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

static void note_targets(placement *p, const nnc_graph *working) {
    for (size_t n = 0; n < working->nodes.count; n++) {
        const node_state *state = node_state_of(working->nodes.items[n]);
        nnc_node_report *entry = state->origin ? &p->reports[state->origin->index] : NULL;
        /* Where a node has become several, the one with its operator speaks for it. */
        if (entry && state->target &&
            (!entry->target || nnc_node_is(state->origin, state->view.op)))
            *entry =
                (nnc_node_report){.target = state->target->table->target, .reason = state->reason};
    }
}

/* Says so where a node that computes floats was asked for halves, and its target has none. */
static nnc_status note_precision(placement *p, nnc_pool *pool, const nnc_graph *working) {
    for (size_t n = 0; n < working->nodes.count; n++) {
        const node_state *state = node_state_of(working->nodes.items[n]);
        nnc_node_report *entry = state->origin ? &p->reports[state->origin->index] : NULL;
        if (!entry || !state->target || entry->reason != state->reason ||
            state->view.outputs[0]->type != NNC_FLOAT32 ||
            state->target->info.precisions & 1U << NNC_FLOAT16)
            continue;
        const char *hint = graph_node_hint(&state->view, "precision");
        if (hint && strcmp(hint, "fp16") == 0 &&
            !(entry->reason =
                  pool_format(pool, "%s; precision fp16 is not followed: %s has no halves here",
                              entry->reason, entry->target)))
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

static const char *reason_without_a_task(const placement *p, const nnc_node *node) {
    if (p->folded[node->index])
        return "folded";
    if (!p->needed[node->index])
        return "unused";
    if (p->reached && !p->reached[node->index])
        return "waits for shapes that only a run can tell";
    return node_is_control_flow(node) ? "control flow, which the core runs" : "fused or aliased";
}

nnc_status describe_placement(nnc_pool *pool, const nnc_graph *source, const stages_review *parts,
                              nnc_report *report) {
    placement p = {source, POOL_NEW(pool, nnc_node_report, source->node_limit),
                   POOL_NEW(pool, bool, source->node_limit),
                   POOL_NEW(pool, bool, source->node_limit), parts->reached};
    const nnc_node_report **nodes = POOL_NEW(pool, const nnc_node_report *, source->node_limit);
    if (!p.reports || !p.folded || !p.needed || !nodes)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(graph_list_nodes(source, pool, &p.nodes));
    for (size_t i = 0; i < parts->count; i++) {
        note_targets(&p, executable_graph(parts->executables[i]));
        NNC_TRY(note_precision(&p, pool, executable_graph(parts->executables[i])));
    }
    find_folded_and_needed(&p);
    join_neighbours(&p);
    for (size_t n = 0; n < p.nodes.count; n++) {
        const nnc_node *node = p.nodes.items[n];
        nnc_node_report *entry = &p.reports[node->index];
        entry->struct_size = sizeof *entry;
        entry->node = node;
        if (!entry->reason)
            entry->reason = reason_without_a_task(&p, node);
        nodes[n] = entry;
    }
    report->nodes = nodes;
    report->node_count = (uint32_t)p.nodes.count;
    return count_targets(pool, report);
}
