/* A context's state, as applications reach it. */
#include "ir/state.h"

#include "api/context.h"
#include "base/error.h"

#include <inttypes.h>

size_t nnc_graph_state_count(const nnc_graph *graph) {
    return graph ? graph_state_count(graph) : 0;
}

const nnc_tensor *nnc_graph_state(const nnc_graph *graph, size_t index) {
    if (index >= nnc_graph_state_count(graph))
        return NULL;
    return graph->inputs.items[graph_first_state_input(graph) + index];
}

void nnc_context_reset_state(nnc_context *context) {
    for (size_t i = 0; context && i < context->state.state_count; i++)
        carried_reset(&context->state.states[i]);
}

static nnc_status check_state(const nnc_context *context, size_t index, const char *call) {
    NNC_TRY(check_context(context, call));
    if (index >= context->state.state_count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no state %zu: the graph has %zu", index,
                         context->state.state_count);
    return NNC_OK;
}

nnc_status nnc_context_read_state(nnc_context *context, size_t index, const nnc_tensor **tensor,
                                  const void **data) {
    NNC_TRY(check_state(context, index, __func__));
    carried *value = &context->state.states[index];
    NNC_TRY(carried_realize(value, &value->view.shape));
    if (tensor)
        *tensor = &value->view;
    if (data)
        *data = value->present.memory.start;
    return NNC_OK;
}

nnc_status nnc_context_write_state(nnc_context *context, size_t index, const nnc_shape *shape,
                                   const void *data, size_t size) {
    NNC_TRY(check_state(context, index, __func__));
    carried *value = &context->state.states[index];
    if (shape && (shape->rank < 0 || shape->rank > NNC_MAX_RANK))
        return error_set(NNC_ERROR_ARGUMENT, "state '%s' needs a shape of rank 0 to %d",
                         value->view.name, NNC_MAX_RANK);
    const nnc_shape chosen = shape ? *shape : value->view.shape;
    return carried_write(value, &chosen, data, size);
}

nnc_status nnc_context_truncate_state(nnc_context *context, int64_t length) {
    NNC_TRY(check_context(context, __func__));
    carried *states = context->state.states;
    bool any_grows = false;
    for (size_t i = 0; i < context->state.state_count; i++) {
        if (states[i].rule.axis == NNC_UNKNOWN)
            continue;
        any_grows = true;
        const int64_t present = states[i].view.shape.dims[states[i].rule.axis];
        if (length < 0 || length > present)
            return error_set(NNC_ERROR_ARGUMENT,
                             "state '%s' is %" PRId64 " long, so it cannot be cut to %" PRId64,
                             states[i].view.name, present, length);
    }
    if (!any_grows)
        return error_set(NNC_ERROR_STATE, "the graph has no state that grows along an axis");
    for (size_t i = 0; i < context->state.state_count; i++)
        if (states[i].rule.axis != NNC_UNKNOWN)
            carried_truncate(&states[i], length);
    return NNC_OK;
}
