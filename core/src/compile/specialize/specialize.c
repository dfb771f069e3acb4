/* Walks a source graph, and adds to a working graph each node that can be given shapes now. */
#include "base/error.h"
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

static nnc_status postpone(stage_graph *stage, const nnc_node *node) {
    const node_state *state = node_state_of(node);
    stage->has_next = true;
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
            NNC_TRY(stage_await(w->stage, input));
    }
    if (!is_input && before == 0 && w->stage->awaited.count == 0)
        return error_set(NNC_ERROR_UNSUPPORTED, "no loaded backend can compute '%s' ahead of a run",
                         wanted->name);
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
    if (!cut) {
        stage->bound[source->index] = result;
        return NNC_OK;
    }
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
    stage->done[node->index] = true;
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
        if (stage_knows(stage, result))
            NNC_TRY(stage_resolve(stage, result, &stage->bound[node->outputs[i]->index]));
        else
            complete = false;
    }
    for (uint32_t i = 0; !complete && i < node->output_count; i++)
        NNC_TRY(stage_export(stage, &branch->outputs.items[i].tensor, 1));
    stage->done[node->index] = complete;
    return complete ? NNC_OK : postpone(stage, node);
}

static nnc_status add_control(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    const node_state *state = node_state_of(node);
    NNC_TRY(control_check(node));
    if (nnc_node_is(node, "If") && (nnc_tensor_is_constant(node->inputs[0]) ||
                                    nnc_tensor_is_constant(stage->bound[node->inputs[0]->index])))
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
    stage->done[node->index] = true;
    return LIST_PUSH(stage->working->pool, &stage->controls, node);
}

static nnc_status add_nodes(walk *w, const nnc_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        if (w->stage->done[node->index])
            continue;
        if (!all_known(w->stage, node->inputs, node->input_count))
            NNC_TRY(postpone(w->stage, node));
        else
            NNC_TRY(graph_blame(node_is_control_flow(node) ? add_control(w, node) : emit(w, node),
                                node));
    }
    return NNC_OK;
}

/* ---- Whole stages ---- */

/* Starts with all that `earlier` knows. */
static nnc_status begin_stage(const compiler *self, const nnc_graph *body,
                              const stage_graph *earlier, stage_graph *stage) {
    const nnc_graph *root = body->root;
    const uint32_t first_slot = earlier ? earlier->slot_limit : 1;
    *stage = (stage_graph){self, body, .first_slot = first_slot, .slot_limit = first_slot};
    NNC_TRY(graph_create_working(root->model, &stage->working));
    nnc_pool *pool = stage->working->pool;
    stage->bound = earlier
                       ? pool_copy(pool, earlier->bound, root->tensor_limit, sizeof *stage->bound)
                       : POOL_NEW(pool, const nnc_tensor *, root->tensor_limit);
    stage->done = pool_copy(pool, earlier ? earlier->done : self->unused_nodes, root->node_limit,
                            sizeof *stage->done);
    return stage->bound && stage->done ? NNC_OK : NNC_ERROR_NO_MEMORY;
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

nnc_status specialize_stage(const compiler *self, const nnc_graph *body, const stage_graph *earlier,
                            const void *const *addresses, const live_ins *given,
                            stage_graph *stage) {
    NNC_TRY(begin_stage(self, body, earlier, stage));
    if (earlier && earlier->body == body)
        NNC_TRY(stage_pin_awaited(stage, earlier, addresses));
    for (size_t i = 0; i < given->count; i++)
        NNC_TRY(
            stage_supply(stage, given->tensors[i], given->values[i].type, &given->values[i].shape));
    NNC_TRY(add_nodes(&(walk){.stage = stage}, body));
    for (size_t i = 0; i < body->outputs.count; i++)
        NNC_TRY(stage_expose_source(stage, body->outputs.items[i].tensor));
    return drop_unread_inputs(stage->working);
}

static nnc_status begin_with_inputs(const compiler *self, const nnc_shape *input_shapes,
                                    stage_graph *stage) {
    const nnc_graph *source = self->source;
    NNC_TRY(begin_stage(self, source, NULL, stage));
    for (size_t i = 0; i < source->inputs.count; i++) {
        const nnc_tensor *input = source->inputs.items[i];
        NNC_TRY(stage_supply(stage, input, input->type, &input_shapes[i]));
    }
    return NNC_OK;
}

static nnc_status add_everything(stage_graph *stage) {
    const nnc_graph *source = stage->body;
    NNC_TRY(add_nodes(&(walk){.stage = stage}, source));
    if (stage->has_next || stage->controls.count > 0 || stage->trims.count > 0)
        return error_set(STATUS_DEFERRED, "the graph has shapes that only a run can tell");
    for (size_t i = 0; i < source->outputs.count; i++) {
        const graph_output *output = &source->outputs.items[i];
        const nnc_tensor *tensor = NULL;
        NNC_TRY(stage_resolve(stage, output->tensor, &tensor));
        NNC_TRY(graph_push_output(stage->working, tensor, output->name));
    }
    return graph_tidy(stage->working);
}

static nnc_status hand_over(stage_graph *stage, nnc_status status, nnc_graph **working) {
    *working = status == NNC_OK ? stage->working : NULL;
    if (status != NNC_OK)
        graph_destroy_working(stage->working);
    return status;
}

nnc_status specialize_whole(const compiler *self, const nnc_shape *input_shapes,
                            nnc_graph **working) {
    stage_graph stage = {0};
    const nnc_status status = begin_with_inputs(self, input_shapes, &stage);
    return hand_over(&stage, status == NNC_OK ? add_everything(&stage) : status, working);
}

nnc_status specialize_inputs(const compiler *self, const nnc_shape *input_shapes,
                             nnc_graph **working) {
    stage_graph stage = {0};
    return hand_over(&stage, begin_with_inputs(self, input_shapes, &stage), working);
}
