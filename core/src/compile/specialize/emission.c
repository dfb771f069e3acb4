/* Describes a source node to its rule, and folds shape arithmetic. */
#include "compile/specialize/emission.h"

#include "base/error.h"
#include "ir/folding.h"
#include "ir/ops/ops.h"
#include "ir/shape_values.h"

nnc_status emission_begin(nnc_graph *working, const nnc_node *node, emission *self) {
    const nnc_tensor **tensors =
        POOL_NEW(working->pool, const nnc_tensor *, (size_t)node->input_count + node->output_count);
    if (!tensors)
        return NNC_ERROR_NO_MEMORY;
    *self = (emission){node, tensors, tensors + node->input_count};
    return NNC_OK;
}

/* The node's own, unless a tensor among them has to be imported. */
static nnc_status import_attrs(nnc_graph *working, const nnc_node *node, const nnc_attr **result) {
    nnc_attr *copy = NULL;
    for (uint32_t i = 0; i < node->attr_count; i++) {
        if (node->attrs[i].kind == NNC_ATTR_GRAPH)
            return error_set(NNC_ERROR_MODEL, "only If, Loop and Scan take subgraphs");
        if (node->attrs[i].kind != NNC_ATTR_TENSOR)
            continue;
        if (!copy)
            copy = pool_copy(working->pool, node->attrs, node->attr_count, sizeof *copy);
        if (!copy || !(copy[i].tensor = import_constant(working, node->attrs[i].tensor)))
            return NNC_ERROR_NO_MEMORY;
    }
    *result = copy ? copy : node->attrs;
    return NNC_OK;
}

static nnc_tensor_spec describe_output(const nnc_tensor *output) {
    return (nnc_tensor_spec){
        .struct_size = sizeof(nnc_tensor_spec),
        .flags = tensor_state_of(output)->shape_is_checked ? NNC_TENSOR_HAS_SHAPE : 0,
        .name = output->name[0] ? output->name : NULL,
        .shape = output->shape,
        .type = nnc_tensor_is_quantized(output) ? output->type : NNC_TYPE_UNKNOWN,
        .layout = output->layout,
        .quantization = output->quantization};
}

static nnc_status run_its_rule(nnc_graph *working, const emission *self) {
    const nnc_node *node = self->node;
    const uint32_t count = node->output_count;
    nnc_tensor_spec only;
    const nnc_tensor_spec *pointer = NULL;
    nnc_tensor_spec *outputs = count > 1 ? POOL_NEW(working->pool, nnc_tensor_spec, count) : &only;
    const nnc_tensor_spec **pointers =
        count > 1 ? POOL_NEW(working->pool, const nnc_tensor_spec *, count) : &pointer;
    if (!outputs || !pointers)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        outputs[i] = describe_output(node->outputs[i]);
        pointers[i] = &outputs[i];
    }
    nnc_node_spec spec = {.struct_size = sizeof spec,
                          .version = node->version,
                          .name = node->name,
                          .domain = node->domain,
                          .op = node->op,
                          .input_count = node->input_count,
                          .output_count = count,
                          .attr_count = node->attr_count,
                          .inputs = self->inputs,
                          .outputs = pointers};
    NNC_TRY(import_attrs(working, node, &spec.attrs));
    return ops_emit(working, &spec, self->results);
}

/* A result with more elements than the inputs, such as a Range, is a tensor that only happens to be
 * small, and so is a computed input with more than the shape values. A result in 16-bit floats
 * stays a node, since the next rule looks through its Cast. */
static bool is_shape_arithmetic(const emission *self, const nnc_tensor *result) {
    if (!result->producer || !could_be_shape_value(result) || result->type == NNC_FLOAT16 ||
        result->type == NNC_BFLOAT16)
        return false;
    int64_t total = 0, in_shape_values = 0, most_computed = 0;
    for (uint32_t i = 0; i < self->node->input_count; i++) {
        const nnc_tensor *input = self->inputs[i];
        if (input && !could_be_shape_value(input))
            return false;
        const int64_t count = input ? nnc_shape_count(&input->shape) : 0;
        total += count;
        in_shape_values += is_shape_value(input) ? count : 0;
        most_computed = input && input->producer && count > most_computed ? count : most_computed;
    }
    return in_shape_values > 0 && most_computed <= in_shape_values &&
           nnc_shape_count(&result->shape) <= total;
}

/* The result's identity then follows its value alone. So a weight that is scaled by the size of a
 * head is the same weight at every length, though both come from one Shape. */
static nnc_status fold_now(nnc_graph *working, const nnc_tensor **result) {
    nnc_tensor_spec spec = describe_output(*result);
    spec.type = (*result)->type;
    spec.data_size = nnc_tensor_bytes(*result);
    NNC_TRY(graph_require_value(working, *result, &spec.data));
    *result = nnc_graph_add_constant(working, &spec);
    return nnc_graph_status(working);
}

nnc_status emission_run(nnc_graph *working, emission *self) {
    working_graph *state = working_graph_of(working);
    tensor_list *reads = state->reads;
    self->first_tensor = working->tensor_limit;
    state->origin = self->node;
    state->awaited = NULL;
    state->reads = reads ? &self->reads : NULL;
    nnc_status status = run_its_rule(working, self);
    state->origin = NULL;
    state->reads = NULL;
    for (uint32_t i = 0; status == NNC_OK && i < self->node->output_count; i++)
        if (is_shape_arithmetic(self, self->results[i]))
            status = fold_now(working, &self->results[i]);
    state->reads = reads;
    return status;
}
