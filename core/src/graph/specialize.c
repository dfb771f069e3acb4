/* The working graph of a source graph that needs only one. */
#include "graph/build.h"
#include "graph/stage_graph.h"
#include "support/error.h"

#include <nncore/sort.h>
#include <nncore/util.h>

/* The inputs' axes that have both a symbol and a size, sorted by the symbol's hash. An entry's
 * index is its input's times NNC_MAX_RANK, plus its axis. */
typedef struct sized_axes {
    const nnc_graph *source;
    LIST(nnc_keyed) entries;
} sized_axes;

static const char *symbol_of(const nnc_graph *source, size_t input, int64_t axis) {
    return tensor_state_of(source->inputs.items[input])->dim_names[axis];
}

static uint64_t hash_symbol(const char *symbol) {
    return nnc_hash(NNC_HASH_SEED, symbol, strlen(symbol));
}

static nnc_status list_sized_axes(sized_axes *axes, nnc_pool *pool) {
    const nnc_graph *source = axes->source;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const nnc_shape *shape = &source->input_shapes.items[i];
        for (int64_t axis = 0; axis < shape->rank; axis++) {
            const char *symbol = symbol_of(source, i, axis);
            const uint32_t index = (uint32_t)(i * NNC_MAX_RANK + (size_t)axis);
            if (symbol && shape->dims[axis] >= 0)
                NNC_TRY(LIST_PUSH(pool, &axes->entries, (nnc_keyed){hash_symbol(symbol), index}));
        }
    }
    nnc_keyed *scratch = POOL_NEW(pool, nnc_keyed, axes->entries.count);
    if (!scratch)
        return NNC_ERROR_NO_MEMORY;
    nnc_sort(axes->entries.items, scratch, axes->entries.count);
    return NNC_OK;
}

/* The size of the first axis that has this symbol, which may be NULL, and a size; else 1. */
static int64_t size_for_symbol(const sized_axes *axes, const char *symbol) {
    if (!symbol)
        return 1;
    const nnc_keyed *entries = axes->entries.items;
    const size_t count = axes->entries.count;
    const uint64_t key = hash_symbol(symbol);
    for (size_t i = nnc_search(entries, count, key); i < count && entries[i].key == key; i++) {
        const size_t input = entries[i].index / NNC_MAX_RANK;
        const int64_t axis = entries[i].index % NNC_MAX_RANK;
        if (strcmp(symbol_of(axes->source, input, axis), symbol) == 0)
            return axes->source->input_shapes.items[input].dims[axis];
    }
    return 1;
}

static nnc_status choose_input_shapes(const nnc_graph *source, nnc_pool *pool, nnc_shape *shapes) {
    sized_axes axes = {.source = source};
    NNC_TRY(list_sized_axes(&axes, pool));
    for (size_t i = 0; i < source->inputs.count; i++) {
        shapes[i] = source->input_shapes.items[i];
        if (shapes[i].rank == NNC_UNKNOWN)
            return error_set(NNC_ERROR_ARGUMENT, "input '%s' declares no shape, so give it one",
                             source->inputs.items[i]->name);
        for (int64_t axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = size_for_symbol(&axes, symbol_of(source, i, axis));
    }
    return NNC_OK;
}

static nnc_status begin_with_inputs(stage_graph *stage, nnc_graph *source,
                                    const nnc_shape *input_shapes) {
    *stage = (stage_graph){0};
    NNC_TRY(graph_survey(source));
    NNC_TRY(stage_graph_begin(stage, source, NULL));
    if (!input_shapes) {
        nnc_shape *chosen = POOL_NEW(stage->working->pool, nnc_shape, source->inputs.count);
        if (!chosen)
            return NNC_ERROR_NO_MEMORY;
        NNC_TRY(choose_input_shapes(source, stage->working->pool, chosen));
        input_shapes = chosen;
    }
    for (size_t i = 0; i < source->inputs.count; i++) {
        const nnc_tensor *input = source->inputs.items[i];
        NNC_TRY(stage_graph_supply(stage, input, input->type, &input_shapes[i]));
        NNC_TRY(stage_graph_resolve(stage, input, &input));
    }
    return NNC_OK;
}

static nnc_status specialize(stage_graph *stage, nnc_graph *source, const nnc_shape *input_shapes) {
    NNC_TRY(begin_with_inputs(stage, source, input_shapes));
    NNC_TRY(stage_graph_add_nodes(stage));
    if (stage->has_next || stage->controls.count > 0 || stage->trims.count > 0)
        return error_set(STATUS_DEFERRED, "the graph has shapes that only a run can tell");
    for (size_t i = 0; i < source->outputs.count; i++) {
        const graph_output *output = &source->outputs.items[i];
        const nnc_tensor *tensor = NULL;
        NNC_TRY(stage_graph_resolve(stage, output->tensor, &tensor));
        NNC_TRY(graph_push_output(stage->working, tensor, output->name));
    }
    return graph_tidy(stage->working);
}

static nnc_status finish(stage_graph *stage, nnc_status status, nnc_graph **working) {
    *working = status == NNC_OK ? stage->working : NULL;
    if (status != NNC_OK)
        nnc_graph_destroy(stage->working);
    return status;
}

nnc_status graph_specialize(nnc_graph *source, const nnc_shape *input_shapes, nnc_graph **working) {
    stage_graph stage;
    return finish(&stage, specialize(&stage, source, input_shapes), working);
}

nnc_status graph_specialize_inputs(nnc_graph *source, const nnc_shape *input_shapes,
                                   nnc_graph **working) {
    stage_graph stage;
    return finish(&stage, begin_with_inputs(&stage, source, input_shapes), working);
}
