/* A net's streams: inputs, outputs, branches, hints and the inference of shapes. */
#include "api/net/net.h"

#include "base/error.h"

#include <nncore/util.h>

nnc_net *nnc_net_create(nnc_runtime *runtime) {
    nnc_graph *graph = NULL;
    if (nnc_graph_create(runtime, &graph) != NNC_OK)
        return NULL;
    nnc_net *net = POOL_NEW(graph->pool, nnc_net, 1);
    settings *hints = settings_create(graph->pool, NULL);
    if (!net || !hints) {
        nnc_graph_destroy(graph);
        return NULL;
    }
    *net = (nnc_net){.graph = graph, .hints = hints, .next_shape.rank = NNC_UNKNOWN};
    return net;
}

nnc_graph *nnc_net_graph(nnc_net *net) {
    return net ? net->graph : NULL;
}

bool net_is_sound(const nnc_net *net) {
    return net && net->graph->status == NNC_OK;
}

const nnc_tensor *net_settle(nnc_net *net, nnc_status status) {
    graph_stick(net->graph, status);
    return net_is_sound(net) ? net->current : NULL;
}

bool net_is_streaming(nnc_net *net, const char *what) {
    if (!net_is_sound(net) || net->current)
        return net_is_sound(net);
    const size_t outputs = nnc_graph_output_count(net->graph);
    net_settle(net, outputs ? error_set(NNC_ERROR_STATE,
                                        "%s comes after the output '%s'; start another stream "
                                        "with an input or a sub-tensor",
                                        what, nnc_graph_output(net->graph, outputs - 1)->name)
                            : error_set(NNC_ERROR_STATE, "%s comes before any input", what));
    return false;
}

const nnc_tensor *nnc_net_input(nnc_net *net, const char *name, nnc_type type,
                                const nnc_shape *shape, nnc_accessor fill, void *user) {
    if (!net_is_sound(net))
        return NULL;
    if (!shape)
        return net_settle(net, error_set(NNC_ERROR_ARGUMENT, "a net's input needs a shape"));
    const net_port port = {false, nnc_graph_input_count(net->graph), fill, user};
    const nnc_tensor_spec spec = {sizeof spec, .name = name, .type = type, .shape = *shape};
    net->current = nnc_graph_add_input(net->graph, &spec);
    if (!net->current || !net_settle(net, graph_check_size(net->graph, net->current)))
        return NULL;
    return net_settle(net, LIST_PUSH(net->graph->pool, &net->ports, port));
}

void nnc_net_output(nnc_net *net, const char *name, nnc_accessor consume, void *user) {
    if (!net_is_streaming(net, "an output"))
        return;
    const net_port port = {true, nnc_graph_output_count(net->graph), consume, user};
    if (nnc_graph_add_output(net->graph, net->current, name) == NNC_OK)
        net_settle(net, LIST_PUSH(net->graph->pool, &net->ports, port));
    net->current = NULL;
}

void nnc_net_hint(nnc_net *net, const char *key, const char *value) {
    if (!net_is_sound(net))
        return;
    const char *whole_key = pool_format(net->graph->pool, "node.*.%s", key ? key : "");
    net_settle(net, whole_key ? settings_set(net->hints, whole_key, value ? value : "", "a hint")
                              : NNC_ERROR_NO_MEMORY);
}

void nnc_net_name(nnc_net *net, const char *name) {
    if (!net_is_sound(net) || !name)
        return;
    net->next_name = pool_text(net->graph->pool, name);
    net_settle(net, net->next_name ? NNC_OK : NNC_ERROR_NO_MEMORY);
}

void nnc_net_shape(nnc_net *net, const nnc_shape *shape) {
    size_t count = 0;
    if (!net_is_sound(net))
        return;
    if (shape && nnc_checked_bytes(NNC_UINT8, shape, &count))
        net->next_shape = *shape;
    else
        net_settle(net, error_set(NNC_ERROR_ARGUMENT, "a given shape must be wholly known"));
}

const char *net_layer_name(nnc_net *net, const char *op) {
    if (!net->next_name)
        net->next_name = pool_format(net->graph->pool, "%s_%u", op, net->layer_count);
    return net->next_name;
}

/* Only a constant whose elements are at hand keeps them, so that no accessor is called. */
static const nnc_tensor *stand_in(nnc_graph *working, const nnc_tensor *tensor) {
    const void *data = tensor_state_of(tensor)->data;
    tensor_state *copy =
        graph_clone_tensor(working, tensor, data ? NNC_TENSOR_CONSTANT : NNC_TENSOR_INPUT);
    if (copy)
        copy->data = data;
    return (const nnc_tensor *)copy;
}

/* Puts the node through its shape rule, in a working graph that is then thrown away. */
static nnc_status infer_shape(nnc_graph *working, nnc_node_spec spec, const nnc_tensor **result) {
    const nnc_tensor **inputs = POOL_NEW(working->pool, const nnc_tensor *, spec.input_count);
    if (!inputs)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < spec.input_count; i++) {
        if (!spec.inputs[i])
            continue;
        NNC_TRY(graph_check_size(working, spec.inputs[i]));
        inputs[i] = stand_in(working, spec.inputs[i]);
        if (!inputs[i])
            return NNC_ERROR_NO_MEMORY;
    }
    spec.inputs = inputs;
    const nnc_status status = nnc_graph_add_node(working, &spec, result);
    /* An output such as NonZero's has only its upper bound here, and is trimmed by each run. */
    const bool is_trimmed = status == NNC_OK && tensor_state_of(*result)->trim;
    if (status == STATUS_DEFERRED || is_trimmed)
        return error_set(NNC_ERROR_UNSUPPORTED, "its shape depends on values that only a run can "
                                                "tell; build it with nnc_graph_add_node()");
    return status;
}

static nnc_status add_inferred(nnc_net *net, nnc_node_spec spec) {
    nnc_graph *working = NULL;
    const nnc_tensor *inferred = NULL;
    NNC_TRY(graph_create_working(net->graph->model, &working));
    nnc_status status = infer_shape(working, spec, &inferred);
    if (status == NNC_OK && inferred) {
        const nnc_tensor_spec output = {sizeof output, NNC_TENSOR_HAS_SHAPE, .type = inferred->type,
                                        .shape = inferred->shape,
                                        .quantization = inferred->quantization};
        spec.outputs = NNC_LIST(const nnc_tensor_spec *, &output);
        status = nnc_graph_add_node(net->graph, &spec, &net->current);
    }
    graph_destroy_working(working);
    return status;
}

static nnc_status apply_hints(nnc_net *net, const char *node) {
    const setting *hint = NULL;
    for (size_t i = 0; (hint = settings_at(net->hints, i)); i++) {
        if (!hint->value)
            continue;
        const char *key = pool_format(net->graph->pool, "node.%s.%s", node, hint->key.name);
        NNC_TRY(key ? nnc_graph_set(net->graph, key, hint->value) : NNC_ERROR_NO_MEMORY);
    }
    return NNC_OK;
}

static nnc_status take_given_shape(nnc_net *net, const char *layer) {
    const nnc_shape given = net->next_shape;
    const nnc_shape *inferred = &net->current->shape;
    net->next_shape.rank = NNC_UNKNOWN;
    if (given.rank == NNC_UNKNOWN || nnc_shape_equal(&given, inferred))
        return NNC_OK;
    if (nnc_shape_count(&given) != nnc_shape_count(inferred))
        return error_set(NNC_ERROR_MODEL, "layer '%s' comes out as %s, but was given the shape %s",
                         layer, format_shape(inferred).text, format_shape(&given).text);
    const nnc_tensor *dims = net_indices(net, given.rank, given.dims);
    NNC_TRY(nnc_graph_status(net->graph));
    return net_add_node(
        net, layer, "/reshape",
        (nnc_node_spec){.op = "Reshape",
                        .input_count = 2,
                        .inputs = NNC_LIST(const nnc_tensor *, net->current, dims)});
}

nnc_status net_add_node(nnc_net *net, const char *layer, const char *suffix, nnc_node_spec spec) {
    spec.struct_size = sizeof spec;
    spec.output_count = 1;
    spec.name = layer && suffix ? pool_format(net->graph->pool, "%s%s", layer, suffix) : layer;
    if (!spec.name)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(error_explain(add_inferred(net, spec), "layer '%s' (%s)", layer, spec.op));
    NNC_TRY(apply_hints(net, spec.name));
    if (suffix)
        return NNC_OK;
    net->next_name = NULL;
    net->layer_count++;
    return take_given_shape(net, layer);
}

const nnc_tensor *net_indices(nnc_net *net, int64_t count, const int64_t *values) {
    const nnc_tensor_spec spec = {sizeof spec, .type = NNC_INT64, .shape = {1, {count}},
                                  .data = values, .data_size = (size_t)count * sizeof *values};
    return nnc_graph_add_constant(net->graph, &spec);
}

void nnc_net_fork(nnc_net *net) {
    if (net_is_streaming(net, "a fork"))
        net_settle(net, LIST_PUSH(net->graph->pool, &net->forks, (net_fork){net->current}));
}

/* NULL if that fails. */
static net_fork *end_branch(nnc_net *net, const char *what) {
    if (!net_is_streaming(net, what))
        return NULL;
    if (net->forks.count == 0) {
        net_settle(net, error_set(NNC_ERROR_STATE, "%s has no fork before it", what));
        return NULL;
    }
    net_fork *fork = &net->forks.items[net->forks.count - 1];
    return net_settle(net, LIST_PUSH(net->graph->pool, &fork->ends, net->current)) ? fork : NULL;
}

void nnc_net_branch(nnc_net *net) {
    const net_fork *fork = end_branch(net, "a branch");
    if (fork)
        net->current = fork->start;
}

const nnc_tensor *nnc_net_join(nnc_net *net, const char *op) {
    const net_fork *fork = end_branch(net, "a join");
    if (!fork)
        return NULL;
    if (!op)
        return net_settle(net, error_set(NNC_ERROR_ARGUMENT, "a join needs an operator"));
    net->forks.count--;
    /* Add takes exactly two inputs. */
    const nnc_attr by_channel = NNC_INTS("axis", 1);
    const uint32_t count = (uint32_t)fork->ends.count;
    const nnc_node_spec spec = {.op = count != 2 && strcmp(op, "Add") == 0 ? "Sum" : op,
                                .input_count = count,
                                .inputs = fork->ends.items,
                                .attr_count = strcmp(op, "Concat") == 0,
                                .attrs = &by_channel};
    return net_settle(net, net_add_node(net, net_layer_name(net, op), NULL, spec));
}

static nnc_status finish(const nnc_net *net) {
    NNC_TRY(nnc_graph_status(net->graph));
    if (net->forks.count > 0)
        return error_set(NNC_ERROR_STATE, "the net has a fork without a join");
    if (net->current || nnc_graph_output_count(net->graph) == 0)
        return error_set(NNC_ERROR_STATE, "the net does not end with an output");
    NNC_TRY(nnc_graph_finalize(net->graph));
    nnc_context *context = nnc_graph_context(net->graph);
    for (size_t i = 0; i < net->ports.count; i++) {
        const net_port *port = &net->ports.items[i];
        NNC_TRY(
            port->is_output
                ? nnc_context_set_output_accessor(context, port->index, port->accessor, port->user)
                : nnc_context_set_input_accessor(context, port->index, port->accessor, port->user));
    }
    return NNC_OK;
}

nnc_status nnc_net_finish(nnc_net *net, nnc_graph **graph) {
    if (graph)
        *graph = NULL;
    if (!net)
        return error_set(NNC_ERROR_NO_MEMORY,
                         "the net was not created: out of memory, or no runtime");
    const nnc_status status =
        graph ? finish(net) : error_set(NNC_ERROR_ARGUMENT, "a net needs a place for its graph");
    if (graph && status == NNC_OK)
        *graph = net->graph;
    else
        nnc_graph_destroy(net->graph);
    return status;
}
