/* Each node goes to the first backend that takes it: the one that its hint names, the graph's, then
 * the CPU backends by priority. */
#include "base/error.h"
#include "compile/flow/islands.h"

#include <stdio.h>

enum { NAMES_SHOWN = 3, REASON_CAPACITY = 512 };

typedef struct named_target {
    const char *name;
    const target *target; /* NULL if it is not available */
    const char *absence;
} named_target;

/* The nodes of one operator that nothing can run. */
typedef struct refusal {
    const nnc_node *nodes[NAMES_SHOWN];
    size_t count;
} refusal;

typedef struct chooser {
    flow *flow;
    nnc_runtime *runtime;
    const char *graph_target;
    bool fallback;
    LIST(named_target) names;
    LIST(refusal) refusals;
} chooser;

/* One node's search. */
typedef struct choice {
    const nnc_node *node;
    const target *target;
    const target *asked[2];       /* by its hint and by the graph */
    char reason[REASON_CAPACITY]; /* why each backend so far did not take it */
} choice;

/* Says once for each name that it is not available. */
static nnc_status look_up(chooser *c, const char *name, named_target *found) {
    for (size_t i = 0; i < c->names.count; i++) {
        *found = c->names.items[i];
        if (strcmp(found->name, name) == 0)
            return NNC_OK;
    }
    *found = (named_target){.name = name};
    const nnc_status status = runtime_open_target_named(c->runtime, name, &found->target);
    error_explain(status, "target %s is not available", name);
    /* Not NNC_ERROR_UNSUPPORTED, which would tell the caller that the model is at fault. */
    if (status == NNC_ERROR_UNSUPPORTED && !c->fallback)
        return error_set(NNC_ERROR_CONFIG, "graph.fallback is off, and %s", nnc_last_error());
    if (status == NNC_ERROR_UNSUPPORTED && strcmp(name, "cpu") != 0) {
        found->target = NULL;
        found->absence = pool_text(c->flow->pool, nnc_last_error());
        if (!found->absence)
            return NNC_ERROR_NO_MEMORY;
        runtime_log(c->runtime, NNC_LOG_WARNING, "%s; falling back", found->absence);
    } else if (status != NNC_OK) {
        return status;
    }
    return LIST_PUSH(c->flow->pool, &c->names, *found);
}

static void note(choice *ch, const char *subject, const char *verb, const char *cause) {
    const size_t used = strlen(ch->reason);
    snprintf(ch->reason + used, sizeof ch->reason - used, "%s%s%s%s", used ? "; " : "", subject,
             verb, cause);
}

static const veto *veto_from(const nnc_node *node, const target *refuser) {
    const veto *found = node_state_of(node)->vetoes;
    while (found && found->target != refuser)
        found = found->next;
    return found;
}

static nnc_status ask(choice *ch, const target *candidate) {
    const nnc_backend *table = candidate->table;
    if (!backend_lists(table, ch->node)) {
        note(ch, table->target, " lacks ", ch->node->op);
        return NNC_OK;
    }
    const veto *earlier = veto_from(ch->node, candidate);
    if (earlier) {
        note(ch, earlier->cause, "", "");
        return NNC_OK;
    }
    const nnc_status status = table->claim(candidate->backend, ch->node);
    if (status == NNC_ERROR_UNSUPPORTED) {
        note(ch, table->target, " refused it: ", nnc_last_error());
        return NNC_OK;
    }
    ch->target = candidate;
    return error_explain(status, "node %s on %s", ch->node->name, table->target);
}

static nnc_status ask_by_name(chooser *c, choice *ch, size_t slot, const char *name) {
    named_target found;
    NNC_TRY(look_up(c, name, &found));
    if (!found.target) {
        note(ch, found.absence, "", "");
        return NNC_OK;
    }
    if (found.target == ch->asked[0])
        return NNC_OK;
    ch->asked[slot] = found.target;
    return ask(ch, found.target);
}

/* Asks the CPU backends, or else the others that list the operator. */
static nnc_status ask_in_turn(chooser *c, choice *ch, bool cpus) {
    const offer *next = NULL;
    for (size_t i = 0; !ch->target && (next = runtime_offer(c->runtime, NNC_TABLE_BACKEND, i));
         i++) {
        const nnc_backend *table = next->table;
        if ((table->device_kind == NNC_DEVICE_CPU) != cpus ||
            (!cpus && !backend_lists(table, ch->node)))
            continue;
        const target *candidate = NULL;
        const nnc_status status = runtime_open_target(c->runtime, next, &candidate);
        if (status == NNC_ERROR_UNSUPPORTED)
            continue;
        NNC_TRY(status);
        if (candidate != ch->asked[0] && candidate != ch->asked[1])
            NNC_TRY(ask(ch, candidate));
    }
    return NNC_OK;
}

static nnc_status add_refusal(chooser *c, const nnc_node *node) {
    size_t i = 0;
    while (i < c->refusals.count && strcmp(c->refusals.items[i].nodes[0]->op, node->op) != 0)
        i++;
    if (i == c->refusals.count)
        NNC_TRY(LIST_PUSH(c->flow->pool, &c->refusals, (refusal){0}));
    refusal *group = &c->refusals.items[i];
    if (group->count < NAMES_SHOWN)
        group->nodes[group->count] = node;
    group->count++;
    return NNC_OK;
}

static nnc_status choose(chooser *c, const nnc_node *node) {
    choice ch = {.node = node};
    const char *hint = graph_node_hint(node, "target");
    if (hint)
        NNC_TRY(ask_by_name(c, &ch, 0, hint));
    /* A node that is meant for the CPU stays there if it can. */
    const bool for_cpu = ch.asked[0] && ch.asked[0]->table->device_kind == NNC_DEVICE_CPU;
    if (c->fallback && for_cpu)
        NNC_TRY(ask_in_turn(c, &ch, true));
    if (!ch.target && (c->fallback || !hint))
        NNC_TRY(ask_by_name(c, &ch, 1, c->graph_target));
    if (c->fallback && !for_cpu)
        NNC_TRY(ask_in_turn(c, &ch, true));
    if (c->fallback && node->domain[0])
        NNC_TRY(ask_in_turn(c, &ch, false));

    node_state *state = node_state_of(node);
    state->target = ch.target;
    state->reason = hint ? "its hint" : "the graph's target";
    if (ch.reason[0] && !(state->reason = pool_text(c->flow->graph->pool, ch.reason)))
        return NNC_ERROR_NO_MEMORY;
    if (!ch.target)
        return add_refusal(c, node);
    if (ch.reason[0] && (ch.asked[0] || ch.asked[1]))
        runtime_log(c->runtime, NNC_LOG_INFO, "node %s runs on %s: %s", node->name,
                    ch.target->table->target, ch.reason);
    return NNC_OK;
}

/* The operators come first, so that all of them show if the details are cut short. */
static nnc_status report_refusals(const chooser *c) {
    error_set(NNC_ERROR_UNSUPPORTED,
              c->fallback ? "no backend can run" : "graph.fallback is off, and the target refuses");
    for (size_t i = 0; i < c->refusals.count; i++)
        error_append("%s %s", i ? "," : "", c->refusals.items[i].nodes[0]->op);
    for (size_t i = 0; i < c->refusals.count; i++) {
        const refusal *group = &c->refusals.items[i];
        error_append(". %s %s", group->nodes[0]->op, group->count > 1 ? "nodes" : "node");
        for (size_t n = 0; n < group->count && n < NAMES_SHOWN; n++)
            error_append("%s %s", n ? "," : "", group->nodes[n]->name);
        if (group->count > NAMES_SHOWN)
            error_append(" and %zu more", group->count - NAMES_SHOWN);
        error_append(": %s", node_state_of(group->nodes[0])->reason);
    }
    return NNC_ERROR_UNSUPPORTED;
}

/* An island stays if a hint names a target for one of its nodes, or no CPU backend takes one. */
static nnc_status leave_small_islands(chooser *c) {
    const flow *f = c->flow;
    uint32_t *islands = NULL;
    NNC_TRY(find_small_islands(f, &islands));
    bool *stays = POOL_NEW(f->pool, bool, f->count + 1);
    const target **hosts = POOL_NEW(f->pool, const target *, f->count);
    if (!stays || !hosts)
        return NNC_ERROR_NO_MEMORY;
    stays[0] = true;
    for (size_t n = 0; n < f->count; n++) {
        if (stays[islands[n]])
            continue;
        choice ch = {.node = f->nodes[n]};
        if (!graph_node_hint(ch.node, "target"))
            NNC_TRY(ask_in_turn(c, &ch, true));
        hosts[n] = ch.target;
        stays[islands[n]] = !ch.target;
    }
    for (size_t n = 0; n < f->count; n++) {
        if (stays[islands[n]])
            continue;
        node_state *state = node_state_of(f->nodes[n]);
        state->reason = pool_format(f->graph->pool, "too little work to repay the transfer to %s",
                                    state->target->table->target);
        if (!state->reason)
            return NNC_ERROR_NO_MEMORY;
        state->target = hosts[n];
        runtime_log(c->runtime, NNC_LOG_INFO, "node %s runs on %s: %s", state->view.name,
                    hosts[n]->table->target, state->reason);
    }
    return NNC_OK;
}

nnc_status flow_choose_targets(flow *self) {
    const model_state *model = self->graph->model;
    chooser c = {
        .flow = self,
        .runtime = model->runtime,
        .graph_target = settings_text(model->settings, "graph.target"),
        .fallback = settings_number(model->settings, "graph.fallback"),
    };
    bool chose_device = false;
    for (size_t n = 0; n < self->count; n++) {
        const nnc_node *node = self->nodes[n];
        if (target_of(node) && !veto_from(node, target_of(node)))
            continue;
        NNC_TRY(choose(&c, node));
        chose_device |= target_of(node) && device_of(node);
    }
    if (c.refusals.count)
        return report_refusals(&c);
    return chose_device && c.fallback ? leave_small_islands(&c) : NNC_OK;
}

static nnc_status add_veto(const nnc_node *node, veto added) {
    node_state *state = node_state_of(node);
    added.next = state->vetoes;
    state->vetoes = pool_copy(state->graph->pool, &added, 1, sizeof added);
    return state->vetoes ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

nnc_status flow_veto(nnc_graph *working, const nnc_node *node, const target *refuser,
                     const char *cause) {
    const veto added = {refuser, pool_text(working->pool, cause)};
    if (!added.cause)
        return NNC_ERROR_NO_MEMORY;
    if (node && target_of(node) == refuser)
        return add_veto(node, added);
    for (size_t n = 0; n < working->nodes.count; n++)
        if (target_of(working->nodes.items[n]) == refuser)
            NNC_TRY(add_veto(working->nodes.items[n], added));
    return NNC_OK;
}
