/* Reading SYMBOL=LOW..HIGH/STEP, and giving the symbol's dimensions a size. */
#include "cli/ranges.h"

#include "cli/session.h"
#include "support/random.h"
#include "support/text.h"

#include <stdlib.h>

typedef struct size_range {
    const char *symbol; /* not terminated */
    size_t symbol_length;
    int64_t low, high, step;
} size_range;

static bool parse_range(const char *text, size_range *range) {
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    *range = (size_range){text, equals ? (size_t)(equals - text) : 0, .step = 1};
    if (!equals)
        return false;
    range->low = strtoll(equals + 1, &end, 10);
    if (end == equals + 1 || !starts_with(end, ".."))
        return false;
    range->high = strtoll(end + 2, &end, 10);
    if (*end == '/')
        range->step = strtoll(end + 1, &end, 10);
    return !*end && range->low >= 0 && range->high >= range->low && range->high <= INT32_MAX &&
           range->step > 0;
}

/* Returns whether the input has the symbol. */
static bool give_size(const nnc_graph *graph, size_t index, const size_range *range, int64_t size,
                      nnc_shape *shape) {
    bool found = false;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const char *symbol = nnc_graph_input_symbol(graph, index, axis);
        if (symbol && strlen(symbol) == range->symbol_length &&
            starts_with(range->symbol, symbol)) {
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
        size_range range;
        parse_range(given->ranges.words[i], &range);
        varies |= give_size(graph, index, &range, range.low, &shape);
    }
    return varies ? nnc_graph_set_input_shape(graph, index, &shape) : NNC_OK;
}

static nnc_status check_range(const nnc_graph *graph, const char *text) {
    size_range range;
    if (!parse_range(text, &range))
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
        size_range range;
        parse_range(given->ranges.words[k], &range);
        const uint32_t choices = (uint32_t)((range.high - range.low) / range.step + 1);
        const int64_t size = range.low + range.step * random_below(seed, choices);
        for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
            give_size(graph, i, &range, size, &shapes[i]);
    }
}
