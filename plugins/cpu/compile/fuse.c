/* Finds the nodes that a layer can compute on its way. */
#include "cpu/halves/halves.h"

#include <math.h>

const nnc_node *sole_reader(compiler *c, const nnc_tensor *tensor) {
    const tensor_info *known = info_of(c, tensor);
    if (tensor->reader_count != 1 || known->leaves || !known->reader)
        return NULL;
    if (real_type(c) == NNC_FLOAT16 && !may_use_halves(c, known->reader))
        return NULL;
    return info_of(c, known->reader->outputs[0])->fused ? NULL : known->reader;
}

const nnc_node *sole_producer(compiler *c, const nnc_tensor *tensor) {
    const tensor_info *known = info_of(c, tensor);
    return tensor->reader_count == 1 && known->pending && !known->leaves && !known->fused
               ? tensor->producer
               : NULL;
}

float scalar_value(compiler *c, const nnc_tensor *constant) {
    const void *data = NULL;
    return compiler_ok(c, c->host->read_constant(constant, &data)) ? packing_float(data, 0) : 0;
}

const nnc_tensor *absorb(compiler *c, const nnc_node *node) {
    info_of(c, node->outputs[0])->fused = true;
    return node->outputs[0];
}

bool is_available(compiler *c, const nnc_tensor *tensor) {
    return !info_of(c, tensor)->pending;
}

static bool append_clamp(activation *then, float min, float max) {
    const bool first = then->op == UNARY_NONE && then->min == -INFINITY && then->max == INFINITY;
    if (first) {
        then->min = min;
        then->max = max;
    }
    return first;
}

bool append_activation(activation *then, const nnc_node *node) {
    static const struct {
        const char *name;
        unary_op op;
        float alpha, beta;
        const char *attributes[2]; /* if they have other names */
    } functions[] = {
        {"LeakyRelu", UNARY_LEAKY_RELU, 0.01F},
        {"HardSigmoid", UNARY_HARD_SIGMOID, 0.2F, 0.5F},
        {"HardSwish", UNARY_HARD_SWISH},
        {"Sigmoid", UNARY_SIGMOID},
        {"Swish", UNARY_SWISH, 1},
        {"Tanh", UNARY_TANH},
        {"Gelu", UNARY_GELU},
        {"Erf", UNARY_ERF},
        {"Exp", UNARY_EXP},
        {"Sqrt", UNARY_SQRT},
        {"Reciprocal", UNARY_RECIPROCAL},
        {"Neg", UNARY_NEG},
        {"Abs", UNARY_ABS},
        {"Log", UNARY_LOG},
        {"Sin", UNARY_SIN},
        {"Cos", UNARY_COS},
        {"Softplus", UNARY_SOFTPLUS},
        {"Softsign", UNARY_SOFTSIGN},
        {"Mish", UNARY_MISH},
        {"Elu", UNARY_ELU, 1, 1},
        {"Selu", UNARY_ELU, .attributes = {NULL, "gamma"}},
        {"Shrink", UNARY_SHRINK, 0, 0.5F, {"bias", "lambd"}},
        {"Floor", UNARY_FLOOR},
        {"Ceil", UNARY_CEIL},
        {"Round", UNARY_ROUND},
        {"Sign", UNARY_SIGN},
        {"Tan", UNARY_TAN},
        {"Asin", UNARY_ASIN},
        {"Acos", UNARY_ACOS},
        {"Atan", UNARY_ATAN},
        {"Sinh", UNARY_SINH},
        {"Cosh", UNARY_COSH},
        {"Asinh", UNARY_ASINH},
        {"Acosh", UNARY_ACOSH},
        {"Atanh", UNARY_ATANH},
        {"Expm1", UNARY_EXPM1},
        {"Log1p", UNARY_LOG1P},
        {"Celu", UNARY_CELU, 1},
        {"ThresholdedRelu", UNARY_THRESHOLD, 1},
    };
    if (!node || then->op != UNARY_NONE || node->input_count != 1 || unless_float(node))
        return false;
    if (nnc_node_is(node, "Relu"))
        return append_clamp(then, 0, INFINITY);
    if (nnc_node_is(node, "Clip"))
        return append_clamp(then, nnc_attr_float(node, "min", -INFINITY),
                            nnc_attr_float(node, "max", INFINITY));
    for (size_t i = 0; i < NNC_COUNT(functions); i++) {
        if (!nnc_node_is(node, functions[i].name))
            continue;
        const bool by_tanh = strcmp(nnc_attr_string(node, "approximate", ""), "tanh") == 0;
        then->op = functions[i].op == UNARY_GELU && by_tanh ? UNARY_GELU_TANH : functions[i].op;
        const char *const *names = functions[i].attributes;
        then->alpha = nnc_attr_float(node, names[0] ? names[0] : "alpha", functions[i].alpha);
        then->beta = nnc_attr_float(node, names[1] ? names[1] : "beta", functions[i].beta);
        return true;
    }
    return false;
}

epilogue absorb_epilogue(compiler *c, const nnc_tensor *tensor, bool adds) {
    epilogue e = {tensor, NULL, NO_ACTIVATION};
    const nnc_node *next = sole_reader(c, tensor);
    if (adds && nnc_node_is(next, "Add") && !unless_float(next)) {
        const nnc_tensor *other = other_input(next, tensor);
        if (nnc_shape_equal(&other->shape, &tensor->shape) && is_available(c, other)) {
            e.addend = other;
            e.result = absorb(c, next);
        }
    }
    while (append_activation(&e.then, sole_reader(c, e.result)))
        e.result = absorb(c, sole_reader(c, e.result));
    return e;
}
