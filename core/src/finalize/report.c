#include "finalize/finalize.h"
#include "finalize/schedule.h"
#include "run/arenas.h"
#include "support/error.h"

typedef struct owned_report {
    nnc_report report;
    nnc_pool *pool;
    finalized *planned; /* if it was made for the report alone */
} owned_report;

/* What became of the source nodes, by index. */
typedef struct fates {
    const nnc_graph *source;
    nnc_node_report *reports;
    bool *folded;
    bool *needed;
} fates;

static bool is_folded(const fates *f, const nnc_tensor *tensor) {
    return !tensor ||
           (tensor->producer ? f->folded[tensor->producer->index] : nnc_tensor_is_constant(tensor));
}

static void need(fates *f, const nnc_tensor *tensor) {
    if (tensor && tensor->producer)
        f->needed[tensor->producer->index] = true;
}

static void find_folded_and_needed(fates *f) {
    const nnc_graph *source = f->source;
    for (size_t n = 0; n < source->nodes.count; n++) {
        const nnc_node *node = source->nodes.items[n];
        bool constant = !node_state_of(node)->captures.count;
        for (uint32_t i = 0; i < node->input_count; i++)
            constant = constant && is_folded(f, node->inputs[i]);
        constant = constant || nnc_node_is(node, "Shape") || nnc_node_is(node, "Size");
        f->folded[node->index] = constant && !f->reports[node->index].target;
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        need(f, source->outputs.items[i].tensor);
    for (size_t n = source->nodes.count; n-- > 0;) {
        const node_state *node = node_state_of(source->nodes.items[n]);
        if (!f->needed[node->view.index] || f->folded[node->view.index])
            continue;
        for (uint32_t i = 0; i < node->view.input_count; i++)
            need(f, node->view.inputs[i]);
        for (size_t i = 0; i < node->captures.count; i++)
            need(f, node->captures.items[i]);
    }
}

/* A node that runs, though no working node stands for it, joins a neighbour. */
static void join(fates *f, const nnc_node *node, const nnc_node *neighbour) {
    if (node && neighbour && f->needed[node->index] && !f->folded[node->index] &&
        !f->reports[node->index].target)
        f->reports[node->index].target = f->reports[neighbour->index].target;
}

static void join_neighbours(fates *f) {
    const nnc_node **nodes = f->source->nodes.items;
    for (size_t n = 0; n < f->source->nodes.count; n++)
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            join(f, nodes[n], nodes[n]->inputs[i] ? nodes[n]->inputs[i]->producer : NULL);
    for (size_t n = f->source->nodes.count; n-- > 0;)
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

static nnc_status describe_nodes(nnc_pool *pool, const nnc_graph *source, const nnc_graph *working,
                                 nnc_report *report) {
    fates f = {source, POOL_NEW(pool, nnc_node_report, source->node_limit),
               POOL_NEW(pool, bool, source->node_limit), POOL_NEW(pool, bool, source->node_limit)};
    const nnc_node_report **nodes = POOL_NEW(pool, const nnc_node_report *, source->nodes.count);
    if (!f.reports || !f.folded || !f.needed || !nodes)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = 0; n < working->nodes.count; n++) {
        const node_state *state = node_state_of(working->nodes.items[n]);
        nnc_node_report *fate = state->origin ? &f.reports[state->origin->index] : NULL;
        /* Where a node has become several, the one with its operator speaks for it. */
        if (fate && state->target && (!fate->target || nnc_node_is(state->origin, state->view.op)))
            *fate =
                (nnc_node_report){.target = state->target->table->target, .reason = state->reason};
    }
    find_folded_and_needed(&f);
    join_neighbours(&f);
    for (size_t n = 0; n < source->nodes.count; n++) {
        const nnc_node *node = source->nodes.items[n];
        nnc_node_report *fate = &f.reports[node->index];
        fate->struct_size = sizeof *fate;
        fate->node = node;
        if (!fate->reason)
            fate->reason = fate->target            ? "fused or aliased"
                           : f.folded[node->index] ? "folded"
                                                   : "unused";
        nodes[n] = fate;
    }
    report->nodes = nodes;
    report->node_count = (uint32_t)source->nodes.count;
    return count_targets(pool, report);
}

static nnc_status describe_tasks(nnc_pool *pool, const schedule *s, nnc_report *report) {
    const nnc_task_report **tasks = POOL_NEW(pool, const nnc_task_report *, s->tasks.count);
    if (!tasks)
        return NNC_ERROR_NO_MEMORY;
    for (size_t index = 0; index < s->tasks.count; index++) {
        const task *t = &s->tasks.items[index];
        uint64_t scratch = 0;
        for (uint32_t u = 0; u < t->spec.use_count; u++) {
            const buffer *b = buffer_at(s, t->spec.uses[u].buffer);
            scratch += b->flags & NNC_BUFFER_WORKSPACE ? b->size : 0;
        }
        if (scratch > report->workspace_bytes)
            report->workspace_bytes = scratch;
        tasks[index] = &t->report;
    }
    report->tasks = tasks;
    report->task_count = (uint32_t)s->tasks.count;
    return NNC_OK;
}

static void describe_memory(const schedule *s, nnc_report *report) {
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        const buffer *b = buffer_at(s, id);
        if (b->role == BUFFER_INPUT)
            report->input_bytes += b->size;
        else if (b->role == BUFFER_OUTPUT)
            report->output_bytes += b->size;
        else if (b->role != BUFFER_PLANNED && b->use_count)
            report->weight_bytes += b->size;
    }
    report->thrift = s->thrift;
    report->arena_bytes = s->plan.arena_bytes;
    report->lower_bound_bytes = s->plan.lower_bound_bytes;
    report->naive_bytes = s->plan.naive_bytes;
    report->plan_ms = s->plan.milliseconds;
    report->planner = s->plan.planner;
    report->problem = &s->problem;
    report->plan = &s->plan;
}

static nnc_status describe_ports(nnc_pool *pool, const nnc_graph *working, nnc_report *report) {
    const nnc_tensor **outputs = POOL_NEW(pool, const nnc_tensor *, working->outputs.count);
    if (!outputs)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < working->outputs.count; i++)
        outputs[i] = &working->outputs.items[i].view;
    report->inputs = working->inputs.items;
    report->outputs = outputs;
    return NNC_OK;
}

static nnc_status describe(owned_report *self, nnc_graph *graph) {
    if (!graph->family->finalized)
        NNC_TRY(finalized_create(graph, &self->planned));
    const finalized *made = self->planned ? self->planned : graph->family->finalized;
    const executable *largest = made->profiles[0];
    for (size_t i = 1; i < made->profile_count; i++)
        if (executable_arena_bytes(made->profiles[i]) > executable_arena_bytes(largest))
            largest = made->profiles[i];
    nnc_report *report = &self->report;
    report->struct_size = sizeof *report;
    report->host_arena_bytes = arenas_host_size(made->profiles, made->profile_count);
    describe_memory(executable_schedule(largest), report);
    NNC_TRY(describe_tasks(self->pool, executable_schedule(largest), report));
    NNC_TRY(describe_ports(self->pool, executable_graph(largest), report));
    return describe_nodes(self->pool, graph, executable_graph(largest), report);
}

nnc_status nnc_report_create(nnc_graph *graph, const nnc_report **report) {
    if (!report)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the report", __func__);
    *report = NULL;
    NNC_TRY(finalized_check_source(graph, __func__));
    nnc_pool *pool = pool_create(runtime_allocator(graph->family->runtime));
    owned_report *self = pool ? POOL_NEW(pool, owned_report, 1) : NULL;
    if (!self) {
        pool_destroy(pool);
        return NNC_ERROR_NO_MEMORY;
    }
    self->pool = pool;
    const nnc_status status = describe(self, graph);
    if (status == NNC_OK)
        *report = &self->report;
    else
        nnc_report_destroy(&self->report);
    return status;
}

void nnc_report_destroy(const nnc_report *report) {
    const owned_report *self = (const owned_report *)report;
    if (!self)
        return;
    finalized_destroy(self->planned);
    pool_destroy(self->pool);
}
