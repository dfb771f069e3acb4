/* Reading graph.ranges, and counting through its combinations. */
#include "api/ranges.h"

#include "base/error.h"
#include "base/text.h"
#include "ir/state.h"

#include <nncore/util.h>

enum { MOST_COMBINATIONS = 4096 };

static bool names_axis(const nnc_range *range, const nnc_tensor *input, int64_t axis) {
    return input->shape.dims[axis] < 0 &&
           nnc_range_is_of(range, tensor_state_of(input)->dim_names[axis]);
}

static bool is_used(const nnc_range *range, const nnc_graph *source) {
    for (size_t i = 0; i < graph_first_state_input(source); i++)
        for (int64_t axis = 0; axis < source->inputs.items[i]->shape.rank; axis++)
            if (names_axis(range, source->inputs.items[i], axis))
                return true;
    return false;
}

static nnc_status add_range(const nnc_graph *source, nnc_pool *pool, const char *text,
                            range_set *set) {
    nnc_range range;
    if (!nnc_parse_range(text, &range))
        return error_set(NNC_ERROR_CONFIG, "'%s' is not like length=1..128 or width=32..640/32",
                         text);
    if (!is_used(&range, source))
        return error_set(NNC_ERROR_CONFIG, "'%s' names no open dimension of an input", text);
    const uint64_t count = nnc_range_count(&range) * (set->combinations ? set->combinations : 1);
    if (count > MOST_COMBINATIONS)
        return error_set(NNC_ERROR_LIMIT,
                         "with '%s' there are more than %d sets of shapes; give it a step", text,
                         MOST_COMBINATIONS);
    set->combinations = (size_t)count;
    return LIST_PUSH(pool, &set->ranges, range);
}

nnc_status ranges_read(const nnc_graph *source, nnc_pool *pool, range_set *set) {
    const char *listed = settings_text(source->model->settings, "graph.ranges");
    char *rest = pool_text(pool, listed ? listed : "");
    *set = (range_set){0};
    if (!rest)
        return NNC_ERROR_NO_MEMORY;
    while (rest) {
        const char *text = text_trim(strsep(&rest, ","));
        if (*text)
            NNC_TRY(error_explain(add_range(source, pool, text, set), "graph.ranges"));
    }
    return NNC_OK;
}

void ranges_apply(const range_set *set, size_t combination, bool only_open, const nnc_graph *source,
                  nnc_shape *shapes) {
    for (size_t k = 0; k < set->ranges.count; k++) {
        const nnc_range *range = &set->ranges.items[k];
        const int64_t size =
            range->low + range->step * (int64_t)(combination % nnc_range_count(range));
        combination /= (size_t)nnc_range_count(range);
        for (size_t i = 0; i < graph_first_state_input(source); i++)
            for (int64_t axis = 0; axis < source->inputs.items[i]->shape.rank; axis++)
                if (names_axis(range, source->inputs.items[i], axis) &&
                    (!only_open || shapes[i].dims[axis] < 0))
                    shapes[i].dims[axis] = size;
    }
}
