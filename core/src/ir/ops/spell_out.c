/* A node with quantized tensors, as Dequantize, its float form and Quantize. */
#include "ir/ops/spell_out.h"

#include "ir/ops/ops.h"
#include "rulekit/quantized/quantized.h"

static const char dynamic_attr[] = "quantize_input";

static const nnc_tensor_spec *quantized_output(const nnc_node_spec *spec, uint32_t index) {
    const nnc_tensor_spec *wanted = spec->outputs ? spec->outputs[index] : NULL;
    return wanted && wanted->quantization.count ? wanted : NULL;
}

bool has_quantized_tensors(const nnc_node_spec *spec) {
    for (uint32_t i = 0; i < spec->input_count; i++)
        if (nnc_tensor_is_quantized(spec->inputs[i]))
            return true;
    for (uint32_t i = 0; i < spec->output_count; i++)
        if (quantized_output(spec, i))
            return true;
    return false;
}

/* Whether an output that has no stated encoding keeps the input's. */
static bool only_moves(const nnc_node *node) {
    return NODE_IS_ANY(node, "Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "Identity",
                       "MaxPool", "Pad", "Reshape", "Slice", "SpaceToDepth", "Split", "Squeeze",
                       "Tile", "Transpose", "Unsqueeze");
}

static nnc_status expect_encoding(emitter *e, const encoding *given, const char *role,
                                  uint32_t index) {
    EXPECT(e, encoding_is_valid(given),
           "%s %u is quantized, so it needs an integer type, positive scales and zero points "
           "within the type",
           role, index);
    return NNC_OK;
}

/* Emits the node over real values. `mode` gets the attribute that only this file knows. */
static nnc_status emit_real(emitter *e, const nnc_node_spec *spec, const char **mode) {
    const nnc_tensor **inputs = RULE_NEW(e, const nnc_tensor *, spec->input_count);
    nnc_attr *attrs = RULE_NEW(e, nnc_attr, spec->attr_count);
    const bool keeps_bytes = strcmp(spec->op, "BitCast") == 0;
    if (!inputs || !attrs)
        return NNC_ERROR_NO_MEMORY;
    nnc_node_spec real = *spec;
    real.inputs = inputs;
    real.outputs = NULL;
    real.attrs = attrs;
    real.attr_count = 0;
    for (uint32_t i = 0; i < spec->input_count; i++) {
        const nnc_tensor *x = inputs[i] = spec->inputs[i];
        if (!nnc_tensor_is_quantized(x))
            continue;
        NNC_TRY(expect_encoding(e, &(encoding){x->type, x->quantization}, "input", i));
        inputs[i] = keeps_bytes ? stored_bytes(e, x) : dequantize(e, x);
    }
    for (const nnc_attr *attr = spec->attrs; attr && attr < spec->attrs + spec->attr_count;
         attr++) {
        if (strcmp(attr->name, dynamic_attr) == 0 && attr->kind == NNC_ATTR_STRINGS && attr->count)
            *mode = attr->strings[0];
        else
            attrs[real.attr_count++] = *attr;
    }
    EXPECT(e, !*mode || strcmp(*mode, "symmetric") == 0 || strcmp(*mode, "asymmetric") == 0,
           "attribute %s cannot be \"%s\"", dynamic_attr, *mode);
    NNC_TRY(e->status);
    return ops_emit(e->graph, &real, e->outputs);
}

static nnc_status store_output(emitter *e, const nnc_node_spec *spec, uint32_t index) {
    const nnc_tensor_spec *stated = quantized_output(spec, index);
    const nnc_tensor *x = e->outputs[index], *folded = NULL;
    if (stated) {
        const encoding wanted = {stated->type, stated->quantization};
        NNC_TRY(expect_encoding(e, &wanted, "output", index));
        EXPECT(e, x->type == NNC_FLOAT32 || x->type == wanted.type,
               "output %u is %s, so it cannot be quantized as %s", index, nnc_type_name(x->type),
               nnc_type_name(wanted.type));
        folded = x->type == NNC_FLOAT32 ? fold_into(e, x, &wanted) : relabel(e, x, &wanted);
        folded = folded ? folded : quantize(e, x, &wanted);
    } else if (only_moves(&e->node) && x->type == NNC_FLOAT32) {
        folded = fold_exactly(e, x);
    }
    e->outputs[index] = folded ? folded : x;
    return e->status;
}

nnc_status spell_out(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs) {
    emitter *e = &(emitter){runtime_host(working->model->runtime), working,
                            .node = {.name = spec->name, .domain = spec->domain, .op = spec->op},
                            .outputs = outputs};
    const char *mode = NULL;
    NNC_TRY(emit_real(e, spec, &mode));
    if (mode) {
        const nnc_tensor *y =
            fold_dynamic_product(e, e->outputs[0]->producer, strcmp(mode, "symmetric") == 0);
        e->outputs[0] = y ? y : e->outputs[0];
    }
    for (uint32_t i = 0; i < spec->output_count; i++)
        NNC_TRY(store_output(e, spec, i));
    return e->status;
}
