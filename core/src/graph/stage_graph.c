/* Walks a source graph, and adds to a working graph each node that can be given shapes now. */
#include "graph/stage_graph.h"

#include "graph/build.h"
#include "graph/folding.h"
#include "ops/ops.h"
#include "support/error.h"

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

static passage *passage_of(const nnc_tensor *tensor) {
    return tensor_state_of(tensor)->passage;
}

static nnc_status open_passage(const nnc_tensor *tensor) {
    tensor_state *state = tensor_state_of(tensor);
    state->passage = POOL_NEW(state->graph->pool, passage, 1);
    return state->passage ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* The tensor whose passage has the address of this one's value. */
static const nnc_tensor *home_of(const nnc_tensor *tensor) {
    const passage *way = passage_of(tensor);
    return way && way->outer ? way->outer : tensor;
}

static nnc_status pin_awaited(stage_graph *stage, const stage_graph *earlier) {
    nnc_status status = NNC_OK;
    for (size_t i = 0; status == NNC_OK && i < earlier->awaited.count; i++) {
        const nnc_tensor *tensor = earlier->awaited.items[i];
        const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                      .name = tensor->name,
                                      .type = tensor->type,
                                      .shape = tensor->shape,
                                      .quantization = tensor->quantization,
                                      .data = passage_of(tensor)->address,
                                      .data_size = nnc_tensor_bytes(tensor)};
        passage_of(tensor)->pinned = nnc_graph_add_constant(stage->working, &spec);
        status = nnc_graph_status(stage->working);
    }
    for (uint32_t i = 0; status == NNC_OK && i < stage->body->root->tensor_limit; i++) {
        const passage *way = stage->bound[i] ? passage_of(home_of(stage->bound[i])) : NULL;
        if (way && way->pinned)
            stage->bound[i] = way->pinned;
    }
    for (size_t i = 0; i < earlier->awaited.count; i++)
        passage_of(earlier->awaited.items[i])->pinned = NULL;
    return status;
}

nnc_status stage_graph_begin(stage_graph *stage, const nnc_graph *body,
                             const stage_graph *earlier) {
    const nnc_graph *root = body->root;
    *stage = (stage_graph){.body = body};
    NNC_TRY(graph_create_working(root, &stage->working));
    nnc_pool *pool = stage->working->pool;
    stage->bound = earlier
                       ? pool_copy(pool, earlier->bound, root->tensor_limit, sizeof *stage->bound)
                       : POOL_NEW(pool, const nnc_tensor *, root->tensor_limit);
    stage->done = pool_copy(pool, earlier ? earlier->done : root->unused_nodes, root->node_limit,
                            sizeof *stage->done);
    if (!stage->bound || !stage->done)
        return NNC_ERROR_NO_MEMORY;
    return earlier && earlier->body == body ? pin_awaited(stage, earlier) : NNC_OK;
}

nnc_status stage_graph_supply(stage_graph *stage, const nnc_tensor *source, nnc_type type,
                              const nnc_shape *shape) {
    tensor_state *supplied = graph_clone_tensor(stage->working, source, NNC_TENSOR_INPUT);
    if (!supplied)
        return NNC_ERROR_NO_MEMORY;
    supplied->view.type = type;
    supplied->view.shape = *shape;
    stage->bound[source->index] = &supplied->view;
    NNC_TRY(graph_check_size(stage->working, &supplied->view));
    return open_passage(&supplied->view);
}

static bool is_known(const stage_graph *stage, const nnc_tensor *source) {
    return !source || stage->bound[source->index] || nnc_tensor_is_constant(source);
}

static bool all_known(const stage_graph *stage, const nnc_tensor *const *sources, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_known(stage, sources[i]))
            return false;
    return true;
}

static const nnc_tensor *import_value(nnc_graph *working, const nnc_tensor *outer) {
    tensor_state *input = graph_clone_tensor(working, outer, NNC_TENSOR_INPUT);
    if (!input || open_passage(&input->view) != NNC_OK ||
        LIST_PUSH(working->pool, &working->inputs, &input->view) != NNC_OK)
        return NULL;
    input->passage->outer = outer;
    return &input->view;
}

nnc_status stage_graph_resolve(stage_graph *stage, const nnc_tensor *source,
                               const nnc_tensor **result) {
    *result = NULL;
    if (!source)
        return NNC_OK;
    const nnc_tensor *known = stage->bound[source->index] ? stage->bound[source->index] : source;
    const bool is_local = tensor_state_of(known)->graph == stage->working;
    if (nnc_tensor_is_constant(known))
        *result = is_local ? known : import_constant(stage->working, known);
    else if (is_local && (known->producer || passage_of(known)->outer))
        *result = known;
    else
        *result = import_value(stage->working, home_of(known));
    stage->bound[source->index] = *result;
    return *result ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* Lets later stages read a tensor. They import constants by themselves. */
static nnc_status export_tensor(stage_graph *stage, const nnc_tensor *tensor) {
    if (!tensor || nnc_tensor_is_constant(tensor) || passage_of(tensor))
        return NNC_OK;
    NNC_TRY(open_passage(tensor));
    NNC_TRY(LIST_PUSH(stage->working->pool, &stage->exports, tensor));
    return graph_push_output(stage->working, tensor, tensor->name);
}

static nnc_status export_all(stage_graph *stage, const nnc_tensor *const *sources, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sources[i])
            NNC_TRY(export_tensor(stage, stage->bound[sources[i]->index]));
    return NNC_OK;
}

/* Lets the host read a tensor, even a constant. */
static nnc_status expose(stage_graph *stage, const nnc_tensor *tensor) {
    if (!nnc_tensor_is_constant(tensor) || passage_of(tensor))
        return export_tensor(stage, tensor);
    const void *data = NULL;
    NNC_TRY(graph_require_value(stage->working, tensor, &data));
    NNC_TRY(open_passage(tensor));
    passage_of(tensor)->address = data;
    return NNC_OK;
}

static nnc_status expose_source(stage_graph *stage, const nnc_tensor *source) {
    if (!source || !is_known(stage, source))
        return NNC_OK;
    const nnc_tensor *tensor = stage->bound[source->index];
    if (!tensor || nnc_tensor_is_constant(tensor))
        NNC_TRY(stage_graph_resolve(stage, source, &tensor));
    return expose(stage, tensor);
}

static nnc_status postpone(stage_graph *stage, const nnc_node *node) {
    const node_state *state = node_state_of(node);
    stage->has_next = true;
    NNC_TRY(export_all(stage, node->inputs, node->input_count));
    return export_all(stage, state->captures.items, state->captures.count);
}

static nnc_status await(stage_graph *stage, const nnc_tensor *tensor) {
    NNC_TRY(export_tensor(stage, tensor));
    const nnc_tensor *home = home_of(tensor);
    if (passage_of(home)->awaited_by == stage->working)
        return NNC_OK;
    passage_of(home)->awaited_by = stage->working;
    return LIST_PUSH(stage->working->pool, &stage->awaited, home);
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
            NNC_TRY(await(w->stage, input));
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
        NNC_TRY(stage_graph_resolve(w->stage, node->inputs[i], &w->inputs.items[i]));
    for (uint32_t i = 0; i < node->attr_count; i++) {
        nnc_attr *attr = &w->attrs.items[i];
        *attr = node->attrs[i];
        if (attr->kind == NNC_ATTR_TENSOR)
            NNC_TRY(stage_graph_resolve(w->stage, node->attrs[i].tensor, &attr->tensor));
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
    if (!passage_of(result) || !passage_of(result)->trim.padded) {
        stage->bound[source->index] = result;
        return NNC_OK;
    }
    trim step = passage_of(result)->trim;
    step.result = source;
    NNC_TRY(expose(stage, step.padded));
    NNC_TRY(expose(stage, step.count));
    return LIST_PUSH(stage->working->pool, &stage->trims, step);
}

static nnc_status emit(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    nnc_graph *working = stage->working;
    nnc_node_spec spec;
    NNC_TRY(describe_node(w, node, &spec));
    working->origin = node;
    working->awaited = NULL;
    const nnc_status status = ops_emit(working, &spec, w->results.items);
    working->origin = NULL;
    if (status == STATUS_DEFERRED)
        return await_inputs(w, node, working->awaited);
    NNC_TRY(status);
    stage->done[node->index] = true;
    for (uint32_t i = 0; i < node->output_count; i++)
        NNC_TRY(bind_result(stage, node->outputs[i], w->results.items[i]));
    return NNC_OK;
}

nnc_status graph_trim(nnc_graph *working, const nnc_tensor *padded, int64_t axis,
                      const nnc_tensor *count, const nnc_tensor **trimmed) {
    if (nnc_tensor_is_constant(count)) {
        const void *length = NULL;
        NNC_TRY(graph_require_value(working, count, &length));
        const nnc_node_spec slice = {.struct_size = sizeof slice,
                                     .version = 9,
                                     .op = "Slice",
                                     .input_count = 1,
                                     .output_count = 1,
                                     .attr_count = 3,
                                     .inputs = &padded,
                                     .attrs = NNC_LIST(nnc_attr, NNC_INTS("starts", 0),
                                                       NNC_INT_ARRAY("ends", 1, length),
                                                       NNC_INTS("axes", axis))};
        return ops_emit(working, &slice, trimmed);
    }
    tensor_state *stand_in = graph_clone_tensor(working, padded, NNC_TENSOR_COMPUTED);
    if (!stand_in)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(open_passage(&stand_in->view));
    stand_in->passage->trim = (trim){.padded = padded, .count = count, .axis = axis};
    *trimmed = &stand_in->view;
    return NNC_OK;
}

static nnc_status add_nodes(walk *w, const nnc_graph *graph);

/* An If whose condition is constant is its branch, which may itself take several stages. */
static nnc_status inline_branch(walk *w, const nnc_node *node) {
    stage_graph *stage = w->stage;
    const nnc_tensor *condition = NULL;
    const void *value = NULL;
    NNC_TRY(stage_graph_resolve(stage, node->inputs[0], &condition));
    NNC_TRY(graph_require_value(stage->working, condition, &value));
    const nnc_graph *branch = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): control_check() saw the input */
    NNC_TRY(control_branch(node, condition->type, &condition->shape, value, &branch));
    NNC_TRY(add_nodes(w, branch));
    bool complete = true;
    for (uint32_t i = 0; i < node->output_count; i++) {
        const nnc_tensor *result = branch->outputs.items[i].tensor;
        if (is_known(stage, result))
            NNC_TRY(stage_graph_resolve(stage, result, &stage->bound[node->outputs[i]->index]));
        else
            complete = false;
    }
    for (uint32_t i = 0; !complete && i < node->output_count; i++)
        NNC_TRY(export_all(stage, &branch->outputs.items[i].tensor, 1));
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
            captured->producer && stage->body->root->unused_nodes[captured->producer->index];
        if (!is_unused && !is_known(stage, captured))
            return postpone(stage, node);
    }
    for (uint32_t i = 0; i < node->input_count; i++)
        NNC_TRY(expose_source(stage, node->inputs[i]));
    NNC_TRY(export_all(stage, state->captures.items, state->captures.count));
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

nnc_status stage_graph_add_nodes(stage_graph *stage) {
    walk w = {.stage = stage};
    const nnc_status status = add_nodes(&w, stage->body);
    for (size_t i = 0; i < stage->awaited.count; i++)
        passage_of(stage->awaited.items[i])->awaited_by = NULL;
    return status;
}

nnc_status stage_graph_expose_outputs(stage_graph *stage) {
    for (size_t i = 0; i < stage->body->outputs.count; i++)
        NNC_TRY(expose_source(stage, stage->body->outputs.items[i].tensor));
    return NNC_OK;
}
