/* The builder's table, and those of its calls that only lowerings and passes have. */
#include "base/error.h"
#include "ir/build.h"
#include "ir/identity.h"

#include <nncore/util.h>

static nnc_status begin_rewrite(nnc_graph *graph) {
    NNC_TRY(graph_begin_change(graph));
    return graph_is_working(graph)
               ? NNC_OK
               : error_set(NNC_ERROR_STATE, "only a lowering or a pass can make this call");
}

static nnc_status append_node(nnc_graph *graph, const nnc_node_spec *spec,
                              const nnc_tensor **outputs) {
    NNC_TRY(begin_rewrite(graph));
    return graph_stick(graph, graph_append_checked(graph, spec, outputs));
}

static nnc_status require_value(nnc_graph *graph, const nnc_tensor *tensor, const void **data) {
    *data = NULL;
    NNC_TRY(begin_rewrite(graph));
    return graph_stick(graph, graph_require_value(graph, tensor, data));
}

static nnc_status trim_output(nnc_graph *graph, const nnc_tensor *padded, int64_t axis,
                              const nnc_tensor *count, const nnc_tensor **trimmed) {
    NNC_TRY(begin_rewrite(graph));
    if (axis < 0 || axis >= padded->shape.rank || count->type != NNC_INT64 ||
        nnc_shape_count(&count->shape) != 1)
        return error_set(NNC_ERROR_ARGUMENT, "trimming takes an axis of the tensor and one int64");
    return graph_stick(graph, graph_trim(graph, padded, axis, count, trimmed));
}

static const nnc_node *origin_of(const nnc_node *node) {
    if (!node || !graph_is_working(node_state_of(node)->graph))
        return node;
    return node_state_of(node)->origin;
}

const nnc_node *graph_stand_for(nnc_graph *graph, const nnc_node *node) {
    if (!graph_is_working(graph))
        return NULL;
    const nnc_node *before = working_graph_of(graph)->origin;
    working_graph_of(graph)->origin = origin_of(node);
    return before;
}

static const nnc_node *reader_of(const nnc_tensor *tensor, uint32_t index) {
    const tensor_use *use = tensor_state_of(tensor)->uses;
    for (; use && index > 0; index--)
        use = use->next;
    return use ? use->node : NULL;
}

static void pin(nnc_graph *graph, int64_t number) {
    if (graph_is_working(graph))
        working_graph_of(graph)->pins = hash_word(working_graph_of(graph)->pins, (uint64_t)number);
}

static const nnc_node *next_node(const nnc_graph *graph, const nnc_node *node) {
    if (graph && graph_is_working(graph))
        graph_forget_idle_reads(graph);
    return nnc_graph_next_node(graph, node);
}

static nnc_pool *pool_of(nnc_graph *graph) {
    return graph->pool;
}

static const char *setting_of(const nnc_graph *graph, const char *key) {
    return settings_text(graph->model->settings, key);
}

const nnc_builder graph_builder = {
    .struct_size = sizeof graph_builder,
    .status = nnc_graph_status,
    .add_input = nnc_graph_add_input,
    .add_constant = nnc_graph_add_constant,
    .add_node = nnc_graph_add_node,
    .apply = nnc_graph_apply,
    .add_output = nnc_graph_add_output,
    .add_subgraph = nnc_graph_add_subgraph,
    .next_node = next_node,
    .replace = nnc_graph_replace,
    .add_state = nnc_graph_add_state,
    .append_node = append_node,
    .require_value = require_value,
    .trim = trim_output,
    .stand_for = graph_stand_for,
    .origin = origin_of,
    .reader = reader_of,
    .pool = pool_of,
    .setting = setting_of,
    .pin = pin,
    .add_metadata = nnc_graph_add_metadata,
};
