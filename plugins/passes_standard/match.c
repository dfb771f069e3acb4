/* Matching and building, for the passes. */
#include "passes_standard/match.h"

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

bool same_shape(const nnc_tensor *a, const nnc_tensor *b) {
    return nnc_shape_equal(&a->shape, &b->shape);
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

bool read_scalar(emitter *e, const nnc_tensor *tensor, double *value) {
    if (!nnc_tensor_is_constant(tensor) || !is_float(tensor) ||
        nnc_shape_count(&tensor->shape) != 1)
        return false;
    const void *data = NULL;
    float number = 0;
    if (e->status != NNC_OK || (e->status = e->host->read_constant(tensor, &data)) != NNC_OK)
        return false;
    memcpy(&number, data, sizeof number);
    *value = number;
    return true;
}

const nnc_tensor *beside_scalar(emitter *e, const nnc_node *node, bool commutes, double *value) {
    for (int i = 0; node && computes_floats(node) && i <= commutes; i++)
        if (nnc_shape_equal(&node->inputs[i]->shape, &node->outputs[0]->shape) &&
            read_scalar(e, node->inputs[1 - i], value))
            return node->inputs[i];
    return NULL;
}

bool is_about(double value, double expected) {
    return fabs(value - expected) <= 1e-5 * fabs(expected);
}

affine_form peel_scalars(emitter *e, const nnc_tensor *tensor) {
    enum { DEEPEST = 4 };
    affine_form form = {tensor, 1, 0};
    for (int depth = 0; depth < DEEPEST; depth++) {
        const nnc_tensor *inner = NULL;
        double value = 0;
        if ((inner = beside_scalar(e, made_only_by(form.core, "Mul"), true, &value)))
            form.scale *= value;
        else if ((inner = beside_scalar(e, made_only_by(form.core, "Div"), false, &value)))
            form.scale /= value;
        else if ((inner = beside_scalar(e, made_only_by(form.core, "Add"), true, &value)))
            form.shift += form.scale * value;
        else if ((inner = beside_scalar(e, made_only_by(form.core, "Sub"), false, &value)))
            form.shift -= form.scale * value;
        else
            break;
        form.core = inner;
    }
    return form;
}

const nnc_tensor *rebuild(emitter *e, const nnc_node *node, uint32_t input_count,
                          const nnc_tensor *const *inputs, const nnc_attr *changed) {
    nnc_attr *attrs = RULE_NEW(e, nnc_attr, node->attr_count);
    if (!attrs)
        return NULL;
    for (uint32_t i = 0; i < node->attr_count; i++) {
        const bool changes = changed && strcmp(node->attrs[i].name, changed->name) == 0;
        attrs[i] = changes ? *changed : node->attrs[i];
    }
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
    const nnc_tensor *made = NULL;
    e->host->builder->stand_for(e->graph, node);
    e->status = e->host->builder->add_node(e->graph, &spec, &made);
    return made;
}

void replace(emitter *e, const nnc_tensor *old, const nnc_tensor *replacement) {
    if (e->status == NNC_OK)
        e->status = e->host->builder->replace(e->graph, old, replacement);
}
