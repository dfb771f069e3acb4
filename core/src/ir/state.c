/* Declaring state: by tensor for builders, and by name for the setting graph.state. */
#include "ir/state.h"

#include "base/error.h"
#include "base/sized.h"
#include "base/text.h"
#include "ir/build.h"
#include "ir/port_order.h"

#include <nncore/util.h>

#include <inttypes.h>
#include <stdlib.h>

/* ---- By tensor ---- */

static nnc_status copy_initial(nnc_graph *graph, const nnc_state_spec *spec, state_rule *rule) {
    const nnc_tensor *initial = spec->initial;
    if (!initial)
        return NNC_OK;
    if (!nnc_tensor_is_constant(initial) || initial->producer ||
        initial->type != spec->input->type ||
        (nnc_shape_count(&initial->shape) != 1 &&
         !nnc_shape_equal(&initial->shape, &spec->input->shape)))
        return error_set(NNC_ERROR_ARGUMENT, "its initial value must be a stored constant of its "
                                             "type, with its shape or one element");
    const void *data = NULL;
    NNC_TRY(graph_read_constant(initial, &data));
    rule->initial_size = nnc_tensor_bytes(initial);
    rule->initial = pool_copy(graph->pool, data, rule->initial_size, 1);
    return rule->initial ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* The graph's last output is the next value already. */
static nnc_status make_state(nnc_graph *graph, size_t input, const nnc_state_spec *spec) {
    const nnc_shape *shape = &spec->input->shape;
    state_rule rule = {.axis = NNC_UNKNOWN};
    if (source_graph_of(graph)->has_profiles)
        return error_set(NNC_ERROR_STATE, "state must be declared before any shape profile");
    if (shape->rank == NNC_UNKNOWN)
        return error_set(NNC_ERROR_ARGUMENT, "it declares no shape");
    if (spec->flags & NNC_STATE_GROWS) {
        rule.axis = spec->axis < 0 ? spec->axis + shape->rank : spec->axis;
        if (rule.axis < 0 || rule.axis >= shape->rank || shape->dims[rule.axis] >= 0)
            return error_set(NNC_ERROR_ARGUMENT, "its shape %s cannot grow along axis %" PRId64,
                             format_shape(shape).text, spec->axis);
    }
    NNC_TRY(copy_initial(graph, spec, &rule));
    NNC_TRY(LIST_PUSH(graph->pool, &source_graph_of(graph)->states, rule));
    graph_move_input(graph, input, graph->inputs.count - 1);
    return NNC_OK;
}

static nnc_status add_state(nnc_graph *graph, const nnc_state_spec *given) {
    nnc_state_spec spec;
    if (graph->role != GRAPH_MAIN)
        return error_set(NNC_ERROR_STATE, "a pass or a subgraph cannot add state");
    if (!copy_sized(&spec, sizeof spec, given))
        return error_set(NNC_ERROR_ARGUMENT, "state needs a spec, with its struct_size set");
    size_t input = 0;
    while (input < graph_first_state_input(graph) && graph->inputs.items[input] != spec.input)
        input++;
    if (input == graph_first_state_input(graph))
        return error_set(NNC_ERROR_ARGUMENT, "state needs an input that is not state already");
    if (!spec.next || !graph_can_read(graph, spec.next))
        return error_set(NNC_ERROR_ARGUMENT, "the next value of '%s' is not a tensor of this graph",
                         spec.input->name);
    NNC_TRY(graph_push_output(graph, spec.next, spec.input->name));
    return error_explain(make_state(graph, input, &spec), "state '%s'", spec.input->name);
}

nnc_status nnc_graph_add_state(nnc_graph *graph, const nnc_state_spec *spec) {
    NNC_TRY(graph_begin_change(graph));
    return graph_stick(graph, add_state(graph, spec));
}

/* ---- By name ---- */

/* INPUT=OUTPUT@AXIS. A star in both names stands for the same text. */
typedef struct name_pair {
    const char *input;
    const char *output;
    nnc_state_spec spec;
} name_pair;

static nnc_status parse_pair(char *text, name_pair *pair) {
    char *equals = strchr(text, '=');
    char *at = equals ? strrchr(equals, '@') : NULL;
    *pair = (name_pair){text, text};
    if (!equals)
        return error_set(NNC_ERROR_CONFIG, "'%s' is not INPUT=OUTPUT or INPUT=OUTPUT@AXIS", text);
    if (at) {
        char *end = NULL;
        pair->spec.flags = NNC_STATE_GROWS;
        pair->spec.axis = strtoll(at + 1, &end, 10);
        if (end == at + 1 || *end)
            return error_set(NNC_ERROR_CONFIG, "'%s' is not the number of an axis", at + 1);
        *at = '\0';
    }
    *equals = '\0';
    pair->input = text_trim(text);
    pair->output = text_trim(equals + 1);
    return NNC_OK;
}

typedef struct span {
    const char *start;
    size_t length;
} span;

/* Whether the name fits the pattern. Gives what the pattern's star, if any, stands for. */
static bool match_star(const char *pattern, const char *name, span *starred) {
    const char *star = strchr(pattern, '*');
    *starred = (span){name, 0};
    if (!star)
        return strcmp(pattern, name) == 0;
    const size_t head = (size_t)(star - pattern);
    const size_t tail = strlen(star + 1);
    const size_t length = strlen(name);
    if (length < head + tail || strncmp(name, pattern, head) != 0 ||
        strcmp(name + length - tail, star + 1) != 0)
        return false;
    *starred = (span){name + head, length - head - tail};
    return true;
}

static nnc_status pair_with_output(nnc_graph *graph, size_t input, name_pair *pair, span starred) {
    pair->spec.input = graph->inputs.items[input];
    for (size_t i = 0; i < graph_first_state_output(graph); i++) {
        span other;
        if (!match_star(pair->output, graph->outputs.items[i].name, &other) ||
            other.length != starred.length || memcmp(other.start, starred.start, other.length) != 0)
            continue;
        graph_move_output_last(graph, i);
        return make_state(graph, input, &pair->spec);
    }
    return error_set(NNC_ERROR_CONFIG, "no output named '%s' goes with it", pair->output);
}

static nnc_status apply_pair(nnc_graph *graph, char *text, bool must_match) {
    name_pair pair;
    NNC_TRY(parse_pair(text, &pair));
    const size_t before = graph_state_count(graph);
    for (size_t i = 0; i < graph_first_state_input(graph);) {
        const char *name = graph->inputs.items[i]->name;
        span starred;
        if (match_star(pair.input, name, &starred))
            NNC_TRY(error_explain(pair_with_output(graph, i, &pair, starred), "input '%s'", name));
        else
            i++;
    }
    if (graph_state_count(graph) > before)
        return NNC_OK;
    if (must_match)
        return error_set(NNC_ERROR_CONFIG, "'%s' matches no input", pair.input);
    runtime_log(graph->model->runtime, NNC_LOG_WARNING, "graph.state: '%s' matches no input",
                pair.input);
    return NNC_OK;
}

static nnc_status apply_pairs(nnc_graph *graph, const char *pairs, bool must_match) {
    char *rest = pool_text(graph->pool, pairs);
    if (!rest)
        return NNC_ERROR_NO_MEMORY;
    while (rest) {
        char *text = text_trim(strsep(&rest, ","));
        if (*text)
            NNC_TRY(apply_pair(graph, text, must_match));
    }
    return NNC_OK;
}

nnc_status graph_pair_state(nnc_graph *graph, const char *pairs, bool must_match) {
    NNC_TRY(graph_begin_change(graph));
    return graph_stick(graph, error_explain(apply_pairs(graph, pairs, must_match), "graph.state"));
}
