/* Adding nodes and subgraphs to a graph. */
#include "base/error.h"
#include "base/sized.h"
#include "ir/build.h"
#include "ir/folding.h"
#include "ir/ops/ops.h"

#include <nncore/util.h>

#include <inttypes.h>
#include <stdio.h>

operator_text format_operator(const char *domain, const char *op) {
    operator_text result;
    snprintf(result.text, sizeof result.text, "%s%s%s", domain, domain[0] ? "." : "", op);
    return result;
}

nnc_status graph_blame(nnc_status status, const nnc_node *node) {
    if (status == NNC_OK || status == STATUS_DEFERRED)
        return status;
    return error_explain(status, "node '%s' (%s)", node->name,
                         format_operator(node->domain, node->op).text);
}

nnc_status graph_begin_change(nnc_graph *graph) {
    NNC_TRY(nnc_graph_status(graph));
    if (graph_is_working(graph))
        return NNC_OK;
    if (source_graph_of(graph->root)->frozen)
        return error_set(NNC_ERROR_STATE, "the graph is finalized: invalidate it first");
    if (source_graph_of(graph)->frozen)
        return graph_stick(
            graph, error_set(NNC_ERROR_STATE, "a subgraph cannot change once a node has it"));
    source_graph_of(graph->root)->revision++;
    return NNC_OK;
}

static const nnc_graph *parent_of(const nnc_graph *graph) {
    return graph->role == GRAPH_BODY ? source_graph_of(graph)->parent : NULL;
}

/* The source node that the nodes added now stand for, if any. */
static const nnc_node *present_origin(const nnc_graph *graph) {
    return graph_is_working(graph) ? working_graph_of(graph)->origin : NULL;
}

bool graph_can_read(const nnc_graph *graph, const nnc_tensor *tensor) {
    while (graph && graph != tensor_state_of(tensor)->graph)
        graph = parent_of(graph);
    return graph != NULL;
}

static const char *copy_text(nnc_pool *pool, const char *text) {
    return text && text[0] ? pool_text(pool, text) : "";
}

/* A working graph has few copies of each, which compiling then finds in the processor's cache. */
static const char *copy_word(nnc_graph *graph, const char *word) {
    if (!graph_is_working(graph))
        return copy_text(graph->pool, word);
    working_graph *working = working_graph_of(graph);
    const char **known =
        &working->words[nnc_hash(NNC_HASH_SEED, word, strlen(word)) % NNC_COUNT(working->words)];
    if (!*known || strcmp(*known, word) != 0)
        *known = copy_text(graph->pool, word);
    return *known;
}

static nnc_status check_attr(const nnc_graph *graph, const nnc_attr *attr) {
    if (!attr->name || attr->kind < NNC_ATTR_INTS || attr->kind > NNC_ATTR_GRAPH)
        return error_set(NNC_ERROR_ARGUMENT, "an attribute lacks a name or a kind");
    if (attr->kind == NNC_ATTR_TENSOR &&
        !(nnc_tensor_is_constant(attr->tensor) && graph_can_read(graph, attr->tensor)))
        return error_set(NNC_ERROR_ARGUMENT, "attribute '%s' is not a constant of this graph",
                         attr->name);
    if (attr->kind == NNC_ATTR_GRAPH &&
        (!attr->graph || parent_of(attr->graph) != graph || source_graph_of(attr->graph)->frozen))
        return error_set(NNC_ERROR_ARGUMENT,
                         "attribute '%s' is not an unused subgraph of this graph", attr->name);
    if (attr->count > 0 && !attr->ints)
        return error_set(NNC_ERROR_ARGUMENT, "attribute '%s' lacks its values", attr->name);
    return NNC_OK;
}

static nnc_status check_spec(const nnc_graph *graph, const nnc_node_spec *spec) {
    if (!spec->op || !spec->op[0])
        return error_set(NNC_ERROR_ARGUMENT, "a node needs an operator");
    if ((spec->input_count > 0 && !spec->inputs) || (spec->attr_count > 0 && !spec->attrs))
        return error_set(NNC_ERROR_ARGUMENT, "%s lacks the inputs or attributes that it counts",
                         spec->op);
    for (uint32_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i] && !graph_can_read(graph, spec->inputs[i]))
            return error_set(NNC_ERROR_ARGUMENT, "input %u of %s belongs to another graph", i,
                             spec->op);
    for (uint32_t i = 0; i < spec->attr_count; i++)
        NNC_TRY(error_explain(check_attr(graph, &spec->attrs[i]), "%s", spec->op));
    return NNC_OK;
}

static const char *const *copy_strings(nnc_pool *pool, const nnc_attr *attr) {
    const char **copies = POOL_NEW(pool, const char *, attr->count);
    for (uint32_t i = 0; copies && i < attr->count; i++) {
        copies[i] = copy_text(pool, attr->strings[i]);
        if (!copies[i])
            return NULL;
    }
    return copies;
}

static nnc_status copy_attrs(nnc_graph *graph, const nnc_node_spec *spec, nnc_node *node) {
    nnc_pool *pool = graph->pool;
    nnc_attr *attrs = pool_copy(pool, spec->attrs, spec->attr_count, sizeof *attrs);
    if (!attrs)
        return NNC_ERROR_NO_MEMORY;
    node->attrs = attrs;
    for (nnc_attr *attr = attrs; attr < attrs + spec->attr_count; attr++) {
        attr->name = copy_word(graph, attr->name);
        if (attr->kind == NNC_ATTR_INTS)
            attr->ints = pool_copy(pool, attr->ints, attr->count, sizeof(int64_t));
        else if (attr->kind == NNC_ATTR_FLOATS)
            attr->floats = pool_copy(pool, attr->floats, attr->count, sizeof(float));
        else if (attr->kind == NNC_ATTR_STRINGS)
            attr->strings = copy_strings(pool, attr);
        if (!attr->name || !attr->ints)
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

static nnc_status make_outputs(nnc_graph *graph, const nnc_node_spec *spec, nnc_node *node) {
    const nnc_tensor **outputs = POOL_NEW(graph->pool, const nnc_tensor *, spec->output_count);
    if (!outputs)
        return NNC_ERROR_NO_MEMORY;
    node->outputs = outputs;
    for (uint32_t i = 0; i < spec->output_count; i++) {
        tensor_state *tensor = NULL;
        NNC_TRY(graph_new_tensor(graph, spec->outputs ? spec->outputs[i] : NULL,
                                 NNC_TENSOR_COMPUTED, &tensor));
        tensor->view.producer = node;
        outputs[i] = &tensor->view;
    }
    return NNC_OK;
}

static const char *choose_name(nnc_graph *graph, const nnc_node_spec *spec, const nnc_node *node) {
    const nnc_node *origin = present_origin(graph);
    if (origin && (!spec->name || !spec->name[0] || spec->name == origin->name))
        return origin->name;
    if (spec->name && spec->name[0])
        return copy_text(graph->pool, spec->name);
    if (node->output_count > 0 && node->outputs[0]->name[0])
        return node->outputs[0]->name;
    return pool_format(graph->pool, "%s_%u", node->op, node->index);
}

/* Copies a spec into a node that the graph does not list yet. */
static nnc_status make_node(nnc_graph *graph, const nnc_node_spec *spec, node_state **result) {
    nnc_pool *pool = graph->pool;
    const uint64_t limit = graph->model->limits.nodes;
    if (graph->root->node_limit >= limit || graph->root->tensor_limit > INT32_MAX) {
        error_set(NNC_ERROR_LIMIT, "the graph is past limits.nodes = %" PRIu64, limit);
        return NNC_ERROR_LIMIT;
    }
    node_state *state = *result = POOL_NEW(pool, node_state, 1);
    if (!state)
        return NNC_ERROR_NO_MEMORY;
    const bool is_onnx = spec->domain && strcmp(spec->domain, "ai.onnx") == 0;
    nnc_node *node = &state->view;
    *node = (nnc_node){
        .struct_size = sizeof *node,
        .index = graph->root->node_limit++,
        .domain = copy_text(pool, is_onnx ? NULL : spec->domain),
        .op = copy_word(graph, spec->op),
        .version = spec->version,
        .input_count = spec->input_count,
        .output_count = spec->output_count,
        .attr_count = spec->attr_count,
        .inputs = pool_copy(pool, spec->inputs, spec->input_count, sizeof *spec->inputs),
    };
    state->graph = graph;
    state->origin = present_origin(graph);
    state->uses = POOL_NEW(pool, tensor_use, spec->input_count);
    if (!node->domain || !node->op || !node->inputs || !state->uses)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(copy_attrs(graph, spec, node));
    NNC_TRY(make_outputs(graph, spec, node));
    node->name = choose_name(graph, spec, node);
    return node->name ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status list_node(nnc_graph *graph, node_state *state, const nnc_tensor **outputs) {
    const nnc_node *node = &state->view;
    state->position = (uint32_t)graph->nodes.count;
    NNC_TRY(LIST_PUSH(graph->pool, &graph->nodes, node));
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            graph_link_use(node->inputs[i], &state->uses[i], node, i);
    for (uint32_t i = 0; i < node->output_count; i++)
        outputs[i] = node->outputs[i];
    return NNC_OK;
}

nnc_status graph_append(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs) {
    node_state *state = NULL;
    NNC_TRY(make_node(working, spec, &state));
    const nnc_node *node = &state->view;
    for (uint32_t i = 0; i < node->output_count; i++) {
        nnc_tensor *output = &tensor_state_of(node->outputs[i])->view;
        if (!output->name[0])
            output->name = node->name;
        NNC_TRY(graph_check_size(working, output));
    }
    settle_constness(node);
    working_graph_of(working)->untidy = true;
    return list_node(working, state, outputs);
}

nnc_status graph_append_checked(nnc_graph *working, const nnc_node_spec *spec,
                                const nnc_tensor **outputs) {
    nnc_node_spec given;
    copy_sized(&given, sizeof given, spec);
    NNC_TRY(check_spec(working, &given));
    if (!outputs || given.output_count == 0)
        return error_set(NNC_ERROR_ARGUMENT, "a node needs outputs, and a place for them");
    return graph_append(working, &given, outputs);
}

static nnc_status capture(node_state *owner, const nnc_graph *body, const nnc_tensor *tensor) {
    tensor_state *state = tensor_state_of(tensor);
    const uint32_t mark = owner->view.index + 1;
    if (!tensor || state->graph == body || state->mark == mark)
        return NNC_OK;
    state->mark = mark;
    return LIST_PUSH(owner->graph->pool, &owner->captures, tensor);
}

static nnc_status attach_body(node_state *owner, nnc_graph *body) {
    if (source_graph_of(body)->frozen)
        return error_set(NNC_ERROR_ARGUMENT, "%s has one subgraph twice", owner->view.op);
    source_graph_of(body)->frozen = true;
    for (size_t n = 0; n < body->nodes.count; n++) {
        const node_state *inner = node_state_of(body->nodes.items[n]);
        for (uint32_t i = 0; i < inner->view.input_count; i++)
            NNC_TRY(capture(owner, body, inner->view.inputs[i]));
        for (size_t i = 0; i < inner->captures.count; i++)
            NNC_TRY(capture(owner, body, inner->captures.items[i]));
    }
    for (size_t i = 0; i < body->outputs.count; i++)
        NNC_TRY(capture(owner, body, body->outputs.items[i].tensor));
    return NNC_OK;
}

static nnc_status add_source_node(nnc_graph *graph, const nnc_node_spec *spec,
                                  const nnc_tensor **outputs) {
    node_state *state = NULL;
    NNC_TRY(make_node(graph, spec, &state));
    for (uint32_t i = 0; i < spec->attr_count; i++)
        if (spec->attrs[i].kind == NNC_ATTR_GRAPH)
            NNC_TRY(attach_body(state, spec->attrs[i].graph));
    return list_node(graph, state, outputs);
}

nnc_status nnc_graph_add_node(nnc_graph *graph, const nnc_node_spec *spec,
                              const nnc_tensor **outputs) {
    nnc_node_spec given;
    copy_sized(&given, sizeof given, spec);
    nnc_status status = graph_begin_change(graph);
    if (status == NNC_OK) {
        status = outputs ? check_spec(graph, &given)
                         : error_set(NNC_ERROR_ARGUMENT, "a node needs a place for its outputs");
        if (status == NNC_OK)
            status = graph_is_working(graph) ? ops_emit(graph, &given, outputs)
                                             : add_source_node(graph, &given, outputs);
        status = graph_stick(graph, status);
    }
    for (uint32_t i = 0; status != NNC_OK && outputs && i < given.output_count; i++)
        outputs[i] = NULL;
    return status;
}

const nnc_tensor *nnc_graph_apply(nnc_graph *graph, const char *op, uint32_t input_count,
                                  const nnc_tensor *const *inputs, uint32_t attr_count,
                                  const nnc_attr *attrs) {
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .op = op,
                                .input_count = input_count,
                                .output_count = 1,
                                .attr_count = attr_count,
                                .inputs = inputs,
                                .attrs = attrs};
    const nnc_tensor *output = NULL;
    nnc_graph_add_node(graph, &spec, &output);
    return output;
}

static nnc_status add_subgraph(nnc_graph *graph, nnc_graph **body) {
    const uint64_t limit = graph->model->limits.nesting;
    if (graph_is_working(graph))
        return error_set(NNC_ERROR_STATE, "a pass cannot add a subgraph");
    const uint32_t depth = source_graph_of(graph)->depth;
    if (depth >= limit)
        return error_set(NNC_ERROR_LIMIT, "subgraphs nest past limits.nesting = %" PRIu64, limit);
    source_graph *made = POOL_NEW(graph->pool, source_graph, 1);
    if (!made)
        return NNC_ERROR_NO_MEMORY;
    *made = (source_graph){
        {GRAPH_BODY, graph->model, graph->pool, .root = graph->root}, graph, depth + 1};
    *body = &made->graph;
    return NNC_OK;
}

nnc_graph *nnc_graph_add_subgraph(nnc_graph *graph) {
    nnc_graph *body = NULL;
    if (graph_begin_change(graph) == NNC_OK)
        graph_stick(graph, add_subgraph(graph, &body));
    return body;
}

const nnc_node *nnc_graph_next_node(const nnc_graph *graph, const nnc_node *node) {
    if (!graph || (node && node_state_of(node)->graph != graph))
        return NULL;
    const size_t next = node ? node_state_of(node)->position + 1 : 0;
    return next < graph->nodes.count ? graph->nodes.items[next] : NULL;
}
