/* Walks a source graph, and adds to a working graph each node that can be given shapes now. */
#include "base/error.h"
#include "compile/specialize/agenda.h"
#include "compile/specialize/boundary.h"
#include "ir/build.h"
#include "ir/control.h"
#include "ir/ops/ops.h"

#include <nncore/util.h>

/* The arrays that describe one node to ops_emit(), used again for the next. */
typedef struct walk {
    stage_graph *stage;
    LIST(const nnc_tensor *) inputs;
    LIST(const nnc_tensor *) results;
    LIST(nnc_tensor_spec) specs;
    LIST(const nnc_tensor_spec *) spec_pointers;
    LIST(nnc_attr) attrs;
} walk;

#define LIST_RESERVE(pool, list, needed)                                                           \
    pool_reserve(pool, &(list)->items, &(list)->capacity, needed, sizeof *(list)->items)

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
static nnc_status await_inputs(walk *w, const nnc_node *node, const nnc_tensor *wanted) {
    bool is_input = false;
    for (uint32_t i = 0; i < node->input_count; i++)
        is_input = is_input || w->inputs.items[i] == wanted;
    const size_t before = w->stage->awaited.count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *input = w->inputs.items[i];
        if (input && !nnc_tensor_is_constant(input) && (!is_input || input == wanted))
            NNC_TRY(stage_await(w->stage, node->inputs[i]));
    }
    if (!is_input && before == 0 && w->stage->awaited.count == 0)
        return error_set(NNC_ERROR_UNSUPPORTED, "no loaded backend can compute '%s' ahead of a run",
                         wanted->name);
    NNC_TRY(retry_later(w->stage, node));
    return postpone(w->stage, node);
}

static nnc_status describe_node(walk *w, const nnc_node *node, nnc_node_spec *spec) {
    nnc_pool *pool = w->stage->working->pool;
    NNC_TRY(LIST_RESERVE(pool, &w->inputs, node->input_count));
    NNC_TRY(LIST_RESERVE(pool, &w->results, node->output_count));
    NNC_TRY(LIST_RESERVE(pool, &w->specs, node->output_count));
    NNC_TRY(LIST_RESERVE(pool, &w->spec_pointers, node->output_count));
    NNC_TRY(LIST_RESERVE(pool, &w->attrs, node->attr_count));
    for (uint32_t i = 0; i < node->input_count; i++)
        NNC_TRY(stage_resolve(w->stage, node->inputs[i], &w->inputs.items[i]));
    for (uint32_t i = 0; i < node->attr_count; i++) {
        nnc_attr *attr = &w->attrs.items[i];
        *attr = node->attrs[i];
        if (attr->kind == NNC_ATTR_TENSOR)
            NNC_TRY(stage_resolve(w->stage, node->attrs[i].tensor, &attr->tensor));
        if (attr->kind == NNC_ATTR_GRAPH)
            return error_set(NNC_ERROR_MODEL, "only If, Loop and Scan take subgraphs");
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        const nnc_tensor *output = node->outputs[i];
        w->specs.items[i] = (nnc_tensor_spec){
            .struct_size = sizeof(nnc_tensor_spec),
            .flags = tensor_state_of(output)->shape_is_checked ? NNC_TENSOR_HAS_SHAPE : 0,
            .name = output->name[0] ? output->name : NULL,
            .shape = output->shape,
            .type = nnc_tensor_is_quantized(output) ? output->type : NNC_TYPE_UNKNOWN,
            .layout = output->layout,
            .quantization = output->quantization};
        w->spec_pointers.items[i] = &w->specs.items[i];
    }
    *spec = (nnc_node_spec){.struct_size = sizeof *spec,
                            .version = node->version,
                            .name = node->name,
                            .domain = node->domain,
                            .op = node->op,
                            .input_count = node->input_count,
                            .output_count = node->output_count,
                            .attr_count = node->attr_count,
                            .inputs = w->inputs.items,
                            .outputs = w->spec_pointers.items,
                            .attrs = w->attrs.items};
    return NNC_OK;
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

static nnc_status emit(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    working_graph *working = working_graph_of(stage->working);
    nnc_node_spec spec;
    NNC_TRY(describe_node(w, node, &spec));
    working->origin = node;
    working->awaited = NULL;
    const nnc_status status = ops_emit(stage->working, &spec, w->results.items);
    working->origin = NULL;
    if (status == STATUS_DEFERRED)
        return await_inputs(w, node, working->awaited);
    NNC_TRY(status);
    NNC_TRY(stage_finish(stage, node));
    for (uint32_t i = 0; i < node->output_count; i++)
        NNC_TRY(bind_result(stage, node->outputs[i], w->results.items[i]));
    return NNC_OK;
}

static nnc_status add_nodes(walk *w, const nnc_graph *graph);

/* An If whose condition is constant is its branch, which may itself take several stages. */
static nnc_status inline_branch(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    const nnc_tensor *condition = NULL;
    const void *value = NULL;
    NNC_TRY(stage_resolve(stage, node->inputs[0], &condition));
    NNC_TRY(graph_require_value(stage->working, condition, &value));
    const nnc_graph *branch = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): control_check() saw the input */
    NNC_TRY(control_branch(node, condition->type, &condition->shape, value, &branch));
    NNC_TRY(add_nodes(w, branch));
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

static nnc_status add_control(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    const node_state *state = node_state_of(node);
    NNC_TRY(control_check(node));
    if (nnc_node_is(node, "If") && (nnc_tensor_is_constant(node->inputs[0]) ||
                                    nnc_tensor_is_constant(stage_bound(stage, node->inputs[0]))))
        return inline_branch(w, node);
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

static nnc_status visit(walk *w, const nnc_node *node) {
    if (w->stage->progress->done[node->index])
        return NNC_OK;
    if (!all_known(w->stage, node->inputs, node->input_count))
        return postpone(w->stage, node);
    return graph_blame(node_is_control_flow(node) ? add_control(w, node) : emit(w, node), node);
}

static nnc_status add_nodes(walk *w, const nnc_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++)
        NNC_TRY(visit(w, graph->nodes.items[n]));
    return NNC_OK;
}

/* The first stage of a body looks at all its nodes. */
static nnc_status walk_body(stage_graph *stage) {
    for (size_t n = 0; n < stage->body->nodes.count; n++)
        stage->waiting += !stage->progress->done[stage->body->nodes.items[n]->index];
    return add_nodes(&(walk){.stage = stage}, stage->body);
}

/* A later one looks only at those for which something has changed. */
static nnc_status walk_agenda(stage_graph *stage, const stage_graph *earlier) {
    walk w = {.stage = stage};
    stage->waiting = earlier->waiting;
    for (size_t i = 0; i < earlier->retries.count; i++)
        NNC_TRY(agenda_add(&stage->agenda, stage->working->pool, earlier->retries.items[i]));
    for (const nnc_node *last = NULL; stage->agenda.count > 0;) {
        const nnc_node *node = agenda_take(&stage->agenda);
        if (node != last)
            NNC_TRY(visit(&w, node));
        last = node;
    }
    return NNC_OK;
}

/* ---- Whole stages ---- */

static nnc_status begin_stage(const compiler *self, progress *so_far, const nnc_graph *body,
                              uint32_t first_slot, stage_graph *stage) {
    *stage = (stage_graph){self, body, .progress = so_far, .first_slot = first_slot,
                           .slot_limit = first_slot};
    return graph_create_working(body->model, &stage->working);
}

static nnc_status find_operands(stage_graph *stage, control_node *control) {
    const nnc_node *node = control->node;
    control->operands = POOL_NEW(stage->working->pool, const nnc_tensor *, node->input_count);
    for (uint32_t i = 0; control->operands && i < node->input_count; i++)
        control->operands[i] = stage_bound(stage, node->inputs[i]);
    return control->operands ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status find_outputs(stage_graph *stage) {
    const nnc_graph *body = stage->body;
    if (stage->waiting > 0) {
        for (size_t i = 0; i < body->outputs.count; i++)
            NNC_TRY(stage_export(stage, &body->outputs.items[i].tensor, 1));
        return NNC_OK;
    }
    stage->outputs = POOL_NEW(stage->working->pool, const nnc_tensor *, body->outputs.count);
    if (!stage->outputs)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < body->outputs.count; i++) {
        NNC_TRY(stage_expose_source(stage, body->outputs.items[i].tensor));
        stage->outputs[i] = stage_bound(stage, body->outputs.items[i].tensor);
    }
    return NNC_OK;
}

/* Inputs that were wanted only for their shapes would take memory for nothing. */
static nnc_status drop_unread_inputs(nnc_graph *working) {
    NNC_TRY(graph_tidy(working));
    size_t count = 0;
    for (size_t i = 0; i < working->inputs.count; i++)
        if (working->inputs.items[i]->reader_count > 0)
            working->inputs.items[count++] = working->inputs.items[i];
    working->inputs.count = count;
    return NNC_OK;
}

static nnc_status fill_stage(stage_graph *stage, const stage_graph *earlier,
                             const void *const *addresses, const live_ins *given) {
    const bool goes_on = earlier && earlier->body == stage->body;
    if (goes_on)
        NNC_TRY(stage_pin_awaited(stage, earlier, addresses));
    for (size_t i = 0; i < given->count; i++)
        NNC_TRY(
            stage_supply(stage, given->tensors[i], given->values[i].type, &given->values[i].shape));
    NNC_TRY(goes_on ? walk_agenda(stage, earlier) : walk_body(stage));
    NNC_TRY(find_outputs(stage));
    for (size_t i = 0; i < stage->controls.count; i++)
        NNC_TRY(find_operands(stage, &stage->controls.items[i]));
    return drop_unread_inputs(stage->working);
}

nnc_status specialize_stage(const compiler *self, progress *so_far, const nnc_graph *body,
                            stage_graph *earlier, const void *const *addresses,
                            const live_ins *given, stage_graph *stage) {
    NNC_TRY(begin_stage(self, so_far, body, earlier ? earlier->slot_limit : 1, stage));
    if (earlier)
        stage->log = (progress_log){&earlier->log, .depth = earlier->log.depth + 1};
    progress_move_to(so_far, &stage->log);
    const nnc_status status = fill_stage(stage, earlier, addresses, given);
    progress_forget(so_far, &stage->log);
    return status;
}

static nnc_status supply_inputs(stage_graph *stage, const nnc_shape *input_shapes) {
    const nnc_graph *source = stage->body;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const nnc_tensor *input = source->inputs.items[i];
        NNC_TRY(stage_supply(stage, input, input->type, &input_shapes[i]));
    }
    return NNC_OK;
}

static nnc_status add_everything(stage_graph *stage) {
    const nnc_graph *source = stage->body;
    NNC_TRY(walk_body(stage));
    if (stage->waiting > 0 || stage->controls.count > 0 || stage->trims.count > 0)
        return error_set(STATUS_DEFERRED, "the graph has shapes that only a run can tell");
    for (size_t i = 0; i < source->outputs.count; i++) {
        const graph_output *output = &source->outputs.items[i];
        const nnc_tensor *tensor = NULL;
        NNC_TRY(stage_resolve(stage, output->tensor, &tensor));
        NNC_TRY(graph_push_output(stage->working, tensor, output->name));
    }
    return graph_tidy(stage->working);
}

static nnc_status specialize_alone(const compiler *self, const nnc_shape *input_shapes,
                                   bool with_nodes, nnc_graph **working) {
    stage_graph stage = {0};
    progress so_far;
    nnc_pool *scratch = pool_create(compiler_allocator(self));
    nnc_status status =
        scratch ? progress_begin(&so_far, self, scratch, false) : NNC_ERROR_NO_MEMORY;
    if (status == NNC_OK)
        status = begin_stage(self, &so_far, self->source, 1, &stage);
    if (status == NNC_OK)
        status = supply_inputs(&stage, input_shapes);
    if (status == NNC_OK && with_nodes)
        status = add_everything(&stage);
    pool_destroy(scratch);
    *working = status == NNC_OK ? stage.working : NULL;
    if (status != NNC_OK)
        graph_destroy_working(stage.working);
    return status;
}

nnc_status specialize_whole(const compiler *self, const nnc_shape *input_shapes,
                            nnc_graph **working) {
    return specialize_alone(self, input_shapes, true, working);
}

nnc_status specialize_inputs(const compiler *self, const nnc_shape *input_shapes,
                             nnc_graph **working) {
    return specialize_alone(self, input_shapes, false, working);
}
