/* The working graph of a source graph that needs only one. */
#include "graph/build.h"
#include "graph/stage_graph.h"
#include "support/error.h"

#include <nncore/util.h>

#include <stdlib.h>

typedef struct symbol_size {
    const char *symbol;
    int64_t size;
    size_t order; /* of two sizes for one symbol, the first counts */
} symbol_size;

static int by_symbol(const void *a, const void *b) {
    return strcmp(((const symbol_size *)a)->symbol, ((const symbol_size *)b)->symbol);
}

static int by_symbol_and_order(const void *a, const void *b) {
    const int difference = by_symbol(a, b);
    return difference                                                          ? difference
           : ((const symbol_size *)a)->order < ((const symbol_size *)b)->order ? -1
                                                                               : 1;
}

/* Lists the symbols whose size the application has set, each once, in order. */
static nnc_status list_symbols(const nnc_graph *source, nnc_pool *pool, symbol_size **symbols,
                               size_t *count) {
    LIST(symbol_size) all = {0};
    for (size_t i = 0; i < source->inputs.count; i++) {
        const tensor_state *input = tensor_state_of(source->inputs.items[i]);
        const int64_t *dims = source->input_shapes.items[i].dims;
        for (int64_t axis = 0; axis < input->view.shape.rank; axis++)
            if (dims[axis] >= 0 && input->dim_names[axis])
                NNC_TRY(LIST_PUSH(pool, &all,
                                  (symbol_size){input->dim_names[axis], dims[axis], all.count}));
    }
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, by_symbol_and_order);
    *symbols = all.items;
    for (size_t i = 0; i < all.count; i++)
        if (*count == 0 || by_symbol(&all.items[*count - 1], &all.items[i]) != 0)
            all.items[(*count)++] = all.items[i];
    return NNC_OK;
}

static nnc_status choose_input_shapes(const nnc_graph *source, nnc_pool *pool, nnc_shape *shapes) {
    symbol_size *symbols = NULL;
    size_t count = 0;
    NNC_TRY(list_symbols(source, pool, &symbols, &count));
    for (size_t i = 0; i < source->inputs.count; i++) {
        const tensor_state *input = tensor_state_of(source->inputs.items[i]);
        shapes[i] = source->input_shapes.items[i];
        if (shapes[i].rank == NNC_UNKNOWN)
            return error_set(NNC_ERROR_ARGUMENT, "input '%s' declares no shape, so give it one",
                             input->view.name);
        for (int64_t axis = 0; axis < shapes[i].rank; axis++) {
            const symbol_size key = {input->dim_names[axis]};
            const symbol_size *set =
                key.symbol && count ? bsearch(&key, symbols, count, sizeof key, by_symbol) : NULL;
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = set ? set->size : 1;
        }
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
