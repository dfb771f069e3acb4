/* Matching and building, for the passes. */
#include "compile/passes/match.h"

#include "ir/build.h"

#include <math.h>

static bool is_float(const nnc_tensor *tensor) {
    return !tensor || (tensor->type == NNC_FLOAT32 && !nnc_tensor_is_quantized(tensor));
}

bool computes_floats(const nnc_node *node) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (!is_float(node->inputs[i]))
            return false;
    return node->output_count == 1 && is_float(node->outputs[0]);
}

bool same_quantization(const nnc_tensor *a, const nnc_tensor *b) {
    return a->type == b->type && quantization_equal(&a->quantization, &b->quantization);
}

const nnc_node *made_by(const nnc_tensor *tensor, const char *op) {
    const nnc_node *node = tensor ? tensor->producer : NULL;
    return nnc_node_is(node, op) && computes_floats(node) ? node : NULL;
}

const nnc_node *made_only_by(const nnc_tensor *tensor, const char *op) {
    return tensor && tensor->reader_count == 1 ? made_by(tensor, op) : NULL;
}

const nnc_tensor *other_operand(const nnc_node *node, const nnc_tensor *known) {
    if (!node || !known)
        return NULL;
    if (node->inputs[0] == known)
        return node->inputs[1];
    return node->inputs[1] == known ? node->inputs[0] : NULL;
}

bool read_scalar(const nnc_tensor *tensor, double *value) {
    if (!nnc_tensor_is_constant(tensor) || !is_float(tensor) ||
        nnc_shape_count(&tensor->shape) != 1)
        return false;
    const void *data = NULL;
    float number = 0;
    if (graph_stick(tensor_state_of(tensor)->graph, graph_read_constant(tensor, &data)) != NNC_OK)
        return false;
    memcpy(&number, data, sizeof number);
    *value = number;
    return true;
}

const nnc_tensor *beside_scalar(const nnc_node *node, bool commutes, double *value) {
    for (int i = 0; node && computes_floats(node) && i <= commutes; i++)
        if (nnc_shape_equal(&node->inputs[i]->shape, &node->outputs[0]->shape) &&
            read_scalar(node->inputs[1 - i], value))
            return node->inputs[i];
    return NULL;
}

bool is_about(double value, double expected) {
    return fabs(value - expected) <= 1e-5 * fabs(expected);
}

affine_form peel_scalars(const nnc_tensor *tensor) {
    enum { DEEPEST = 4 };
    affine_form form = {tensor, 1, 0};
    for (int depth = 0; depth < DEEPEST; depth++) {
        const nnc_tensor *inner = NULL;
        double value = 0;
        if ((inner = beside_scalar(made_only_by(form.core, "Mul"), true, &value)))
            form.scale *= value;
        else if ((inner = beside_scalar(made_only_by(form.core, "Div"), false, &value)))
            form.scale /= value;
        else if ((inner = beside_scalar(made_only_by(form.core, "Add"), true, &value)))
            form.shift += form.scale * value;
        else if ((inner = beside_scalar(made_only_by(form.core, "Sub"), false, &value)))
            form.shift -= form.scale * value;
        else
            break;
        form.core = inner;
    }
    return form;
}

const nnc_tensor *build_scalar(nnc_graph *graph, double value) {
    const float number = (float)value;
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = NNC_FLOAT32,
                                  .data = &number,
                                  .data_size = sizeof number};
    return nnc_graph_add_constant(graph, &spec);
}

const nnc_tensor *build_binary(nnc_graph *graph, const char *op, const nnc_tensor *a,
                               const nnc_tensor *b) {
    return a && b ? nnc_graph_apply(graph, op, NNC_INPUTS(a, b), NNC_NO_ATTRS) : NULL;
}

const nnc_tensor *build_shaped(nnc_graph *graph, const char *op, const nnc_tensor *x,
                               nnc_shape shape) {
    const nnc_attr attr = NNC_INT_ARRAY("shape", shape.rank, shape.dims);
    return x ? nnc_graph_apply(graph, op, NNC_INPUTS(x), 1, &attr) : NULL;
}

const nnc_tensor *rebuild(nnc_graph *graph, const nnc_node *node, uint32_t input_count,
                          const nnc_tensor *const *inputs, const nnc_attr *changed) {
    nnc_attr *attrs = pool_copy(graph->pool, node->attrs, node->attr_count, sizeof *attrs);
    if (!attrs) {
        graph_stick(graph, NNC_ERROR_NO_MEMORY);
        return NULL;
    }
    for (uint32_t i = 0; changed && i < node->attr_count; i++)
        if (strcmp(attrs[i].name, changed->name) == 0)
            attrs[i] = *changed;
    const nnc_tensor *old = node->outputs[0];
    const nnc_tensor_spec output = {.struct_size = sizeof output,
                                    .type = old->type,
                                    .layout = old->layout,
                                    .quantization = old->quantization};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .op = node->op,
                                .input_count = input_count,
                                .output_count = 1,
                                .attr_count = node->attr_count,
                                .inputs = inputs,
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &output),
                                .attrs = attrs};
    const nnc_tensor *result = NULL;
    working_graph_of(graph)->origin = node_state_of(node)->origin;
    nnc_graph_add_node(graph, &spec, &result);
    return result;
}
