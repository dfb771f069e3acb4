/* Giving the dimensions that --vary names a size. */
#include "cli/ranges.h"

#include "cli/session.h"
#include "support/random.h"
#include "support/text.h"

#include <nncore/text.h>

/* Returns whether the input has the symbol. */
static bool give_size(const nnc_graph *graph, size_t index, const nnc_range *range, int64_t size,
                      nnc_shape *shape) {
    bool found = false;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (nnc_range_is_of(range, nnc_graph_input_symbol(graph, index, axis))) {
            shape->dims[axis] = size;
            found = true;
        }
    }
    return found;
}

static nnc_status begin_input(const options *given, nnc_graph *graph, size_t index) {
    nnc_shape shape;
    bool varies = false;
    NNC_TRY(wanted_shape(given, graph, index, &shape));
    for (size_t i = 0; i < given->ranges.count; i++) {
        nnc_range range;
        if (nnc_parse_range(given->ranges.words[i], &range))
            varies |= give_size(graph, index, &range, range.low, &shape);
    }
    return varies ? nnc_graph_set_input_shape(graph, index, &shape) : NNC_OK;
}

static nnc_status check_range(const nnc_graph *graph, const char *text) {
    nnc_range range;
    if (!nnc_parse_range(text, &range))
        return fail_usage("--vary '%s': expected SYMBOL=8..128, or SYMBOL=32..640/32", text);
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        nnc_shape shape = nnc_graph_input(graph, i)->shape;
        if (give_size(graph, i, &range, 0, &shape))
            return NNC_OK;
    }
    return fail("--vary '%s': no input has that symbol; `nncore-run inspect` lists them", text);
}

nnc_status ranges_begin(const options *given, nnc_graph *graph) {
    if (given->ranges.count && given->inputs.count)
        return fail_usage("--vary fills the inputs itself, so it takes no --input");
    for (size_t i = 0; i < given->ranges.count; i++)
        NNC_TRY(check_range(graph, given->ranges.words[i]));
    for (size_t i = 0; given->ranges.count && i < nnc_graph_input_count(graph); i++)
        NNC_TRY(begin_input(given, graph, i));
    return NNC_OK;
}

void ranges_draw(const options *given, const nnc_graph *graph, uint64_t *seed, nnc_shape *shapes) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        shapes[i] = nnc_graph_input(graph, i)->shape;
    for (size_t k = 0; k < given->ranges.count; k++) {
        nnc_range range;
        if (!nnc_parse_range(given->ranges.words[k], &range))
            continue;
        const uint32_t choices = (uint32_t)nnc_range_count(&range);
        const int64_t size = range.low + range.step * random_below(seed, choices);
        for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
            give_size(graph, i, &range, size, &shapes[i]);
    }
}
