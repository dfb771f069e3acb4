/* The schemas of If, Loop and Scan. */
#include "ir/control.h"

#include "base/error.h"

#include <nncore/util.h>

bool node_is_control_flow(const nnc_node *node) {
    return nnc_node_is(node, "If") || nnc_node_is(node, "Loop") || nnc_node_is(node, "Scan");
}

static nnc_status check_body(const nnc_node *node, const char *name, size_t inputs,
                             size_t least_outputs) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_GRAPH);
    if (!attr)
        return error_set(NNC_ERROR_MODEL, "the subgraph '%s' is missing", name);
    if (attr->graph->inputs.count != inputs)
        return error_set(NNC_ERROR_MODEL, "'%s' must have %zu inputs, but has %zu", name, inputs,
                         attr->graph->inputs.count);
    if (attr->graph->outputs.count < least_outputs)
        return error_set(NNC_ERROR_MODEL, "'%s' must have %zu outputs, but has %zu", name,
                         least_outputs, attr->graph->outputs.count);
    return NNC_OK;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static nnc_status check_present(const nnc_node *node, uint32_t first, uint32_t least_count) {
    for (uint32_t i = first; i < larger(node->input_count, least_count); i++)
        if (!nnc_node_input(node, i))
            return error_set(NNC_ERROR_MODEL, "input %u is missing", i);
    return NNC_OK;
}

static nnc_status check_if(const nnc_node *node) {
    NNC_TRY(check_present(node, 0, 1));
    NNC_TRY(check_body(node, "then_branch", 0, node->output_count));
    return check_body(node, "else_branch", 0, node->output_count);
}

static nnc_status check_loop(const nnc_node *node) {
    enum { FIRST_CARRIED = 2 }; /* after the trip count and the condition, which are optional */
    const size_t inputs = larger(node->input_count, FIRST_CARRIED);
    NNC_TRY(check_present(node, FIRST_CARRIED, 0));
    return check_body(node, "body", inputs, 1 + larger(inputs - FIRST_CARRIED, node->output_count));
}

static nnc_status check_scan(const nnc_node *node) {
    const bool batched = node->version == 8;
    if (batched && nnc_node_input(node, 0))
        return error_set(NNC_ERROR_UNSUPPORTED, "sequence_lens of opset 8 is not supported");
    NNC_TRY(check_present(node, batched, batched + 1));
    const size_t inputs = node->input_count - batched;
    const int64_t scanned = nnc_attr_int(node, "num_scan_inputs", 0);
    if (scanned < 1 || (uint64_t)scanned > inputs)
        return error_set(NNC_ERROR_MODEL, "num_scan_inputs must be from 1 to %zu", inputs);
    return check_body(node, "body", inputs, larger(inputs - (size_t)scanned, node->output_count));
}

nnc_status control_check(const nnc_node *node) {
    if (nnc_node_is(node, "If"))
        return check_if(node);
    return nnc_node_is(node, "Loop") ? check_loop(node) : check_scan(node);
}

nnc_status control_branch(const nnc_node *node, nnc_type type, const nnc_shape *shape,
                          const void *condition, const nnc_graph **branch) {
    if (type != NNC_BOOL || nnc_shape_count(shape) != 1)
        return error_set(NNC_ERROR_MODEL, "the condition must be one bool, but is %s, %s",
                         nnc_type_name(type), format_shape(shape).text);
    const char *name = *(const uint8_t *)condition ? "then_branch" : "else_branch";
    *branch = nnc_node_attr(node, name, NNC_ATTR_GRAPH)->graph;
    return NNC_OK;
}
