/* What a model says of itself. */
#include "base/error.h"
#include "base/sized.h"
#include "ir/build.h"

#include <nncore/util.h>

static nnc_status add_metadata(nnc_graph *graph, const nnc_metadata *entry) {
    if (graph->role != GRAPH_MAIN)
        return error_set(NNC_ERROR_STATE, "only a loaded or created graph takes metadata");
    nnc_metadata given;
    if (!copy_sized(&given, sizeof given, entry) || !given.key || (given.size && !given.value) ||
        given.size == SIZE_MAX)
        return error_set(NNC_ERROR_ARGUMENT, "metadata needs its struct_size, a key and a value");
    nnc_metadata *copy = POOL_NEW(graph->pool, nnc_metadata, 1);
    const char *key = pool_copy(graph->pool, given.key, strlen(given.key) + 1, 1);
    char *value = POOL_NEW(graph->pool, char, given.size + 1);
    if (!copy || !key || !value)
        return NNC_ERROR_NO_MEMORY;
    if (given.size)
        memcpy(value, given.value, given.size);
    *copy = (nnc_metadata){sizeof *copy, given.standard != 0, key, value, given.size};
    return LIST_PUSH(graph->pool, &source_graph_of(graph)->metadata, copy);
}

nnc_status nnc_graph_add_metadata(nnc_graph *graph, const nnc_metadata *entry) {
    NNC_TRY(graph_begin_change(graph));
    return graph_stick(graph, add_metadata(graph, entry));
}

const nnc_metadata *nnc_graph_metadata(const nnc_graph *graph, size_t index) {
    if (!graph || graph->role != GRAPH_MAIN || index >= source_graph_of(graph)->metadata.count)
        return NULL;
    return source_graph_of(graph)->metadata.items[index];
}
