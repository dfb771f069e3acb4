/* Sizes for the dimensions that the model and the application leave open. */
#include "base/error.h"
#include "compile/specialize/specialize.h"
#include "ir/state.h"

#include <nncore/sort.h>
#include <nncore/util.h>

/* The inputs' axes that have both a symbol and a size, sorted by the symbol's hash. An entry's
 * index is its input's times NNC_MAX_RANK, plus its axis. */
typedef struct sized_axes {
    const nnc_graph *source;
    const nnc_shape *shapes;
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
        const nnc_shape *shape = &axes->shapes[i];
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

/* The size of the first axis that has this symbol, which may be NULL, and a size. */
static int64_t size_for_symbol(const sized_axes *axes, const char *symbol, int64_t otherwise) {
    if (!symbol)
        return otherwise;
    const nnc_keyed *entries = axes->entries.items;
    const size_t count = axes->entries.count;
    const uint64_t key = hash_symbol(symbol);
    for (size_t i = nnc_search(entries, count, key); i < count && entries[i].key == key; i++) {
        const size_t input = entries[i].index / NNC_MAX_RANK;
        const int64_t axis = entries[i].index % NNC_MAX_RANK;
        if (strcmp(symbol_of(axes->source, input, axis), symbol) == 0)
            return axes->shapes[input].dims[axis];
    }
    return otherwise;
}

static int64_t size_by_default(const nnc_graph *source, size_t input, int64_t axis) {
    const nnc_shape *given = tensor_state_of(source->inputs.items[input])->given_shape;
    const bool is_state = input >= graph_first_state_input(source);
    return is_state && given && given->dims[axis] >= 0 ? given->dims[axis] : 1;
}

nnc_status choose_input_shape(const nnc_tensor *input, const nnc_shape *shape, nnc_shape *chosen) {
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

nnc_status settle_input_shapes(const nnc_graph *source, nnc_pool *scratch, nnc_shape *shapes) {
    for (size_t i = 0; i < graph_state_count(source); i++) {
        const int64_t axis = source_graph_of(source)->states.items[i].axis;
        if (axis != NNC_UNKNOWN)
            shapes[graph_first_state_input(source) + i].dims[axis] = 0;
    }
    sized_axes axes = {source, shapes};
    NNC_TRY(list_sized_axes(&axes, scratch));
    for (size_t i = 0; i < source->inputs.count; i++) {
        if (shapes[i].rank == NNC_UNKNOWN)
            return error_set(NNC_ERROR_ARGUMENT, "input '%s' declares no shape, so give it one",
                             source->inputs.items[i]->name);
        for (int64_t axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = size_for_symbol(&axes, symbol_of(source, i, axis),
                                                       size_by_default(source, i, axis));
    }
    return NNC_OK;
}
