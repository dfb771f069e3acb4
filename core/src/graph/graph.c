/* The life of a graph, and what applications ask of it. */
#include "finalize/finalize.h"
#include "graph/build.h"
#include "graph/files.h"
#include "passes/passes.h"
#include "support/error.h"

#include <nncore/util.h>

static void read_limits(graph_family *family) {
    const settings *layer = family->settings;
    family->limits = (graph_limits){
        .nodes = settings_number(layer, "limits.nodes"),
        .rank = settings_number(layer, "limits.rank"),
        .nesting = settings_number(layer, "limits.nesting"),
        .tensor_bytes = settings_number(layer, "limits.tensor_bytes"),
        .folding = settings_number(layer, "limits.folding_bytes"),
    };
}

static nnc_graph *create_empty(const nnc_runtime *runtime) {
    nnc_pool *pool = pool_create(runtime_allocator(runtime));
    nnc_graph *graph = pool ? POOL_NEW(pool, nnc_graph, 1) : NULL;
    if (!graph) {
        pool_destroy(pool);
        return NULL;
    }
    graph->pool = pool;
    graph->root = graph;
    return graph;
}

nnc_status nnc_graph_create(nnc_runtime *runtime, nnc_graph **graph) {
    if (graph)
        *graph = NULL;
    if (!runtime || !graph)
        return error_set(NNC_ERROR_ARGUMENT, "a graph needs a runtime, and a place for the result");
    nnc_graph *source = create_empty(runtime);
    if (!source)
        return NNC_ERROR_NO_MEMORY;
    graph_family *family = POOL_NEW(source->pool, graph_family, 1);
    settings *layer = family ? settings_create(source->pool, runtime_settings(runtime)) : NULL;
    if (!layer) {
        pool_destroy(source->pool);
        return NNC_ERROR_NO_MEMORY;
    }
    *family = (graph_family){.runtime = runtime, .settings = layer};
    pthread_mutex_init(&family->lock, NULL);
    read_limits(family);
    source->family = family;
    const nnc_status status = passes_list_defaults(source);
    if (status == NNC_OK)
        *graph = source;
    else
        nnc_graph_destroy(source);
    return status;
}

nnc_status graph_create_working(const nnc_graph *source, nnc_graph **working) {
    *working = create_empty(source->family->runtime);
    if (!*working)
        return NNC_ERROR_NO_MEMORY;
    (*working)->family = source->family;
    (*working)->working = true;
    return NNC_OK;
}

void nnc_graph_destroy(nnc_graph *graph) {
    if (!graph || graph->parent)
        return;
    if (!graph->working)
        finalized_forget(graph);
    graph_drop_folded_values(graph);
    if (!graph->working) {
        files_close(graph->family->files);
        pthread_mutex_destroy(&graph->family->lock);
    }
    pool_destroy(graph->pool);
}

nnc_status graph_stick(nnc_graph *graph, nnc_status status) {
    nnc_graph *root = graph->root;
    if (status == NNC_OK || status == STATUS_DEFERRED || root->status != NNC_OK)
        return status;
    root->failure = pool_format(root->pool, "%s", nnc_last_error());
    root->status = root->failure ? status : NNC_ERROR_NO_MEMORY;
    return root->status;
}

nnc_status nnc_graph_status(const nnc_graph *graph) {
    if (!graph)
        return error_set(NNC_ERROR_ARGUMENT, "the graph is NULL");
    const nnc_graph *root = graph->root;
    if (root->status == NNC_OK)
        return NNC_OK;
    return error_set(root->status, "%s", root->failure ? root->failure : "out of memory");
}

size_t nnc_graph_input_count(const nnc_graph *graph) {
    return graph ? graph->inputs.count : 0;
}

size_t nnc_graph_output_count(const nnc_graph *graph) {
    return graph ? graph->outputs.count : 0;
}

static const nnc_graph *with_final_shapes(const nnc_graph *graph) {
    const nnc_graph *working = graph->working || graph->parent ? NULL : finalized_graph(graph);
    return working ? working : graph;
}

const nnc_tensor *nnc_graph_input(const nnc_graph *graph, size_t index) {
    if (index >= nnc_graph_input_count(graph))
        return NULL;
    return with_final_shapes(graph)->inputs.items[index];
}

const nnc_tensor *nnc_graph_output(const nnc_graph *graph, size_t index) {
    if (index >= nnc_graph_output_count(graph))
        return NULL;
    const nnc_graph *shown = with_final_shapes(graph);
    const graph_output *output = &shown->outputs.items[index];
    return shown == graph ? output->tensor : &output->view;
}

nnc_status graph_require_unfinalized(const nnc_graph *graph) {
    if (!graph || graph->working || graph->parent)
        return error_set(NNC_ERROR_ARGUMENT, "only a loaded or created graph takes this call");
    if (graph->family->finalized)
        return error_set(NNC_ERROR_STATE, "the graph is finalized: invalidate it first");
    return NNC_OK;
}

bool shape_fits(const nnc_shape *shape, const nnc_shape *declared) {
    if (declared->rank == NNC_UNKNOWN)
        return true;
    if (shape->rank != declared->rank)
        return false;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] >= 0 && declared->dims[axis] >= 0 &&
            shape->dims[axis] != declared->dims[axis])
            return false;
    return true;
}

static nnc_status choose_shape(const nnc_tensor *input, const nnc_shape *shape, nnc_shape *chosen) {
    if (!shape || shape->rank < 0 || shape->rank > NNC_MAX_RANK)
        return error_set(NNC_ERROR_ARGUMENT, "input '%s' needs a shape of rank 0 to %d",
                         input->name, NNC_MAX_RANK);
    if (!shape_fits(shape, &input->shape))
        return error_set(NNC_ERROR_ARGUMENT, "input '%s' has shape %s, so it cannot be %s",
                         input->name, format_shape(&input->shape).text, format_shape(shape).text);
    *chosen = *shape;
    for (int64_t axis = 0; axis < input->shape.rank; axis++)
        if (chosen->dims[axis] < 0)
            chosen->dims[axis] = input->shape.dims[axis];
    return NNC_OK;
}

nnc_status nnc_graph_set_input_shape(nnc_graph *graph, size_t index, const nnc_shape *shape) {
    NNC_TRY(graph_require_unfinalized(graph));
    if (index >= graph->inputs.count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no input %zu: the graph has %zu", index,
                         graph->inputs.count);
    return choose_shape(graph->inputs.items[index], shape, &graph->input_shapes.items[index]);
}

nnc_status nnc_graph_add_profile(nnc_graph *graph, const nnc_shape *input_shapes) {
    NNC_TRY(graph_require_unfinalized(graph));
    nnc_shape *shapes = POOL_NEW(graph->pool, nnc_shape, graph->inputs.count);
    if (!shapes)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < graph->inputs.count; i++)
        NNC_TRY(choose_shape(graph->inputs.items[i], input_shapes ? &input_shapes[i] : NULL,
                             &shapes[i]));
    return LIST_PUSH(graph->pool, &graph->family->profiles, shapes);
}

nnc_status nnc_graph_set(nnc_graph *graph, const char *key, const char *value) {
    NNC_TRY(graph_require_unfinalized(graph));
    if (!key || !value)
        return error_set(NNC_ERROR_ARGUMENT, "a setting needs a key and a value");
    NNC_TRY(settings_set(graph->family->settings, key, value, "the graph's settings"));
    read_limits(graph->family);
    return NNC_OK;
}

const char *graph_node_hint(const nnc_node *node, const char *key) {
    const node_state *state = node_state_of(node);
    const settings *layer = state->graph->family->settings;
    const nnc_node *origin = state->origin ? state->origin : node;
    const char *hint = settings_hint(layer, origin->name, origin->op, key);
    return hint || origin == node ? hint : settings_hint(layer, origin->name, node->op, key);
}
