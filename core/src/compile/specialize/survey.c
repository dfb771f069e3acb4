/* What can be told of a source graph without shapes: which nodes count, and which have no rule. */
#include "base/error.h"
#include "compile/specialize/specialize.h"
#include "ir/build.h"
#include "ir/control.h"
#include "ir/ops/ops.h"

#include <nncore/util.h>

#include <stdio.h>

typedef struct survey {
    const nnc_runtime *runtime;
    bool *unused_nodes;
    bool *needed_tensors;
    size_t unknown_count;
    bool overflowed;
    char unknown[ERROR_CAPACITY - 256]; /* ", A, B, " */
} survey;

static void note_if_unknown(survey *s, const nnc_node *node) {
    if (node_is_control_flow(node) ||
        ops_known(s->runtime, node->domain, node->op, node->version) == NNC_OK)
        return;
    char entry[sizeof(operator_text) + 32];
    const operator_text name = format_operator(node->domain, node->op);
    if (ops_known(s->runtime, node->domain, node->op, 0) == NNC_OK)
        snprintf(entry, sizeof entry, ", %s (opset %d), ", name.text, node->version);
    else
        snprintf(entry, sizeof entry, ", %s, ", name.text);
    if (strstr(s->unknown, entry))
        return;
    const size_t start = s->unknown_count ? strlen(s->unknown) - strlen(", ") : 0;
    if (start + strlen(entry) >= sizeof s->unknown) {
        s->overflowed = true;
        return;
    }
    memcpy(s->unknown + start, entry, strlen(entry) + 1);
    s->unknown_count++;
}

static void find_unused(survey *s, const nnc_graph *graph) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        s->needed_tensors[graph->outputs.items[i].tensor->index] = true;
    for (size_t n = graph->nodes.count; n > 0; n--) {
        const nnc_node *node = graph->nodes.items[n - 1];
        bool needed = false;
        for (uint32_t i = 0; i < node->output_count; i++)
            needed = needed || s->needed_tensors[node->outputs[i]->index];
        s->unused_nodes[node->index] = !needed;
        for (uint32_t i = 0; needed && i < node->input_count; i++)
            if (node->inputs[i])
                s->needed_tensors[node->inputs[i]->index] = true;
        for (uint32_t i = 0; needed && i < node->attr_count; i++)
            if (node->attrs[i].kind == NNC_ATTR_GRAPH)
                find_unused(s, node->attrs[i].graph);
    }
}

static void find_unknown(survey *s, const nnc_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        if (s->unused_nodes[node->index])
            continue;
        note_if_unknown(s, node);
        for (uint32_t i = 0; i < node->attr_count; i++)
            if (node->attrs[i].kind == NNC_ATTR_GRAPH)
                find_unknown(s, node->attrs[i].graph);
    }
}

static nnc_status report_unknown(survey *s) {
    s->unknown[strlen(s->unknown) - strlen(", ")] = '\0';
    return error_set(NNC_ERROR_UNSUPPORTED, "unsupported operator%s: %s%s",
                     s->unknown_count > 1 ? "s" : "", s->unknown + strlen(", "),
                     s->overflowed ? " and more" : "");
}

nnc_status survey_source(compiler *self) {
    const nnc_graph *source = self->source;
    const uint64_t revision = source_graph_of(source)->revision;
    NNC_TRY(nnc_graph_status(source));
    if (self->unused_nodes && self->surveyed_revision == revision)
        return NNC_OK;
    if (source->outputs.count == 0)
        return error_set(NNC_ERROR_MODEL, "the graph has no outputs");
    survey s = {.runtime = source->model->runtime,
                .unused_nodes = POOL_NEW(source->pool, bool, source->node_limit),
                .needed_tensors = POOL_NEW(source->pool, bool, source->tensor_limit)};
    if (!s.unused_nodes || !s.needed_tensors)
        return NNC_ERROR_NO_MEMORY;
    find_unused(&s, source);
    find_unknown(&s, source);
    if (s.unknown_count > 0)
        return report_unknown(&s);
    self->unused_nodes = s.unused_nodes;
    self->surveyed_revision = revision;
    self->has_readers = false;
    return NNC_OK;
}
