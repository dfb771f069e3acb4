/* The life of a working graph, and what holds for every graph. */
#include "base/error.h"
#include "ir/build.h"
#include "ir/footprint.h"

#include <nncore/util.h>

nnc_status graph_create_working(model_state *model, nnc_graph **working) {
    nnc_pool *pool = NULL;
    nnc_graph *graph = *working =
        pool_create_with(runtime_allocator(model->runtime), sizeof(working_graph), &pool);
    if (!graph)
        return NNC_ERROR_NO_MEMORY;
    *graph = (nnc_graph){GRAPH_WORKING, model, pool, .root = graph};
    return NNC_OK;
}

void graph_destroy_working(nnc_graph *working) {
    if (!working || working_graph_of(working)->is_kept)
        return;
    model_drop_folded_values(working->model);
    footprint_shrink(working->model, working->constant_bytes);
    pool_destroy(working->pool);
}

nnc_status graph_stick(nnc_graph *graph, nnc_status status) {
    nnc_graph *root = graph->root;
    if (status == NNC_OK || status == STATUS_DEFERRED || root->status != NNC_OK)
        return status;
    root->failure = pool_text(root->pool, nnc_last_error());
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

const char *graph_node_hint(const nnc_node *node, const char *key) {
    const node_state *state = node_state_of(node);
    const settings *layer = state->graph->model->settings;
    const nnc_node *origin = state->origin ? state->origin : node;
    const char *hint = settings_hint(layer, origin->name, origin->op, key);
    if (!hint && origin != node)
        hint = settings_hint(layer, origin->name, node->op, key);
    const setting *whole =
        !hint && strcmp(key, "precision") == 0 ? settings_find(layer, "graph.precision") : NULL;
    return whole ? whole->value : hint;
}
