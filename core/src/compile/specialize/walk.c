/* Walks a source graph, and adds to a working graph each node that can be given shapes now. */
#include "compile/specialize/walk.h"

#include "base/error.h"
#include "compile/specialize/agenda.h"
#include "compile/specialize/boundary.h"
#include "ir/build.h"
#include "ir/control.h"

#include <nncore/util.h>

static bool all_known(const stage_graph *stage, const nnc_tensor *const *sources, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!stage_knows(stage, sources[i]))
            return false;
    return true;
}

/* For a node that waits for more than its inputs. Those in an inlined branch come with their If. */
static nnc_status retry_later(stage_graph *stage, const nnc_node *node) {
    if (node_state_of(node)->graph != stage->body)
        return NNC_OK;
    return LIST_PUSH(stage->working->pool, &stage->retries, node);
}

static nnc_status postpone(stage_graph *stage, const nnc_node *node) {
    const node_state *state = node_state_of(node);
    NNC_TRY(stage_export(stage, node->inputs, node->input_count));
    return stage_export(stage, state->captures.items, state->captures.count);
}

/* A rule may have asked for something that it derived, in which case any input may matter. */
static nnc_status await_inputs(stage_graph *stage, const emission *e, const nnc_tensor *wanted) {
    const nnc_node *node = e->node;
    bool is_input = false;
    for (uint32_t i = 0; i < node->input_count; i++)
        is_input = is_input || e->inputs[i] == wanted;
    const size_t before = stage->awaited.count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *input = e->inputs[i];
        if (input && !nnc_tensor_is_constant(input) && (!is_input || input == wanted))
            NNC_TRY(stage_await(stage, node->inputs[i]));
    }
    if (!is_input && before == 0 && stage->awaited.count == 0)
        return error_set(NNC_ERROR_UNSUPPORTED, "no loaded backend can compute '%s' ahead of a run",
                         wanted->name);
    NNC_TRY(retry_later(stage, node));
    return postpone(stage, node);
}

static nnc_status bind_result(stage_graph *stage, const nnc_tensor *source,
                              const nnc_tensor *result) {
    const trim *cut = tensor_state_of(result)->trim;
    if (!cut)
        return stage_bind(stage, source, result);
    NNC_TRY(stage_expose(stage, cut->padded));
    NNC_TRY(stage_expose(stage, cut->count));
    return LIST_PUSH(stage->working->pool, &stage->trims, (trimmed_result){source, *cut});
}

static nnc_status emit(stage_graph *stage, const nnc_node *node) {
    emission e;
    NNC_TRY(emission_begin(stage->working, node, &e));
    for (uint32_t i = 0; i < node->input_count; i++)
        NNC_TRY(stage_resolve(stage, node->inputs[i], &e.inputs[i]));
    const nnc_status status = emission_run(stage->working, &e);
    if (status == STATUS_DEFERRED)
        return await_inputs(stage, &e, working_graph_of(stage->working)->awaited);
    NNC_TRY(status);
    NNC_TRY(stage_finish(stage, node));
    for (uint32_t i = 0; i < node->output_count; i++)
        NNC_TRY(bind_result(stage, node->outputs[i], e.results[i]));
    return stage->transcript ? LIST_PUSH(stage->working->pool, &stage->transcript->emissions, e)
                             : NNC_OK;
}

static nnc_status add_nodes(stage_graph *stage, const nnc_graph *graph);

/* An If whose condition is constant is its branch, which may itself take several stages. */
static nnc_status inline_branch(stage_graph *stage, const nnc_node *node) {
    const nnc_tensor *condition = NULL;
    const void *value = NULL;
    NNC_TRY(stage_resolve(stage, node->inputs[0], &condition));
    NNC_TRY(graph_require_value(stage->working, condition, &value));
    const nnc_graph *branch = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): control_check() saw the input */
    NNC_TRY(control_branch(node, condition->type, &condition->shape, value, &branch));
    NNC_TRY(add_nodes(stage, branch));
    bool complete = true;
    for (uint32_t i = 0; i < node->output_count; i++) {
        const nnc_tensor *result = branch->outputs.items[i].tensor;
        complete = complete && stage_knows(stage, result);
        if (!stage_knows(stage, result))
            continue;
        NNC_TRY(stage_resolve(stage, result, &result));
        NNC_TRY(graph_check_stated_shape(node->outputs[i], &result->shape));
        NNC_TRY(stage_bind(stage, node->outputs[i], result));
    }
    if (complete)
        return stage_finish(stage, node);
    for (uint32_t i = 0; i < node->output_count; i++)
        NNC_TRY(stage_export(stage, &branch->outputs.items[i].tensor, 1));
    NNC_TRY(retry_later(stage, node));
    return postpone(stage, node);
}

static nnc_status add_control(stage_graph *stage, const nnc_node *node) {
    const node_state *state = node_state_of(node);
    NNC_TRY(control_check(node));
    if (nnc_node_is(node, "If") && (nnc_tensor_is_constant(node->inputs[0]) ||
                                    nnc_tensor_is_constant(stage_bound(stage, node->inputs[0]))))
        return inline_branch(stage, node);
    for (size_t i = 0; i < state->captures.count; i++) {
        const nnc_tensor *captured = state->captures.items[i];
        const bool is_unused =
            captured->producer && stage->compiler->unused_nodes[captured->producer->index];
        if (!is_unused && !stage_knows(stage, captured))
            return postpone(stage, node);
    }
    for (uint32_t i = 0; i < node->input_count; i++)
        NNC_TRY(stage_expose_source(stage, node->inputs[i]));
    NNC_TRY(stage_export(stage, state->captures.items, state->captures.count));
    NNC_TRY(stage_finish(stage, node));
    return LIST_PUSH(stage->working->pool, &stage->controls, (control_node){node});
}

static nnc_status visit(stage_graph *stage, const nnc_node *node) {
    if (stage->progress->done[node->index])
        return NNC_OK;
    if (!all_known(stage, node->inputs, node->input_count))
        return postpone(stage, node);
    return graph_blame(node_is_control_flow(node) ? add_control(stage, node) : emit(stage, node),
                       node);
}

static nnc_status add_nodes(stage_graph *stage, const nnc_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++)
        NNC_TRY(visit(stage, graph->nodes.items[n]));
    return NNC_OK;
}

/* The first stage of a body looks at all its nodes. */
static nnc_status walk_body(stage_graph *stage) {
    for (size_t n = 0; n < stage->body->nodes.count; n++)
        stage->waiting += !stage->progress->done[stage->body->nodes.items[n]->index];
    return add_nodes(stage, stage->body);
}

/* A later one looks only at those for which something has changed. */
static nnc_status walk_agenda(stage_graph *stage, const stage_graph *earlier) {
    stage->waiting = earlier->waiting;
    for (size_t i = 0; i < earlier->retries.count; i++)
        NNC_TRY(agenda_add(&stage->agenda, stage->working->pool, earlier->retries.items[i]));
    for (const nnc_node *last = NULL; stage->agenda.count > 0;) {
        const nnc_node *node = agenda_take(&stage->agenda);
        if (node != last)
            NNC_TRY(visit(stage, node));
        last = node;
    }
    return NNC_OK;
}

nnc_status stage_walk(stage_graph *stage) {
    const stage_graph *earlier = stage->earlier;
    return earlier && earlier->body == stage->body ? walk_agenda(stage, earlier) : walk_body(stage);
}
