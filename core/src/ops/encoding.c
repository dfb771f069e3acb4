/* Nodes that change a tensor's encoding, and the spelling out of nodes with quantized tensors. */
#include "ops/quantized.h"

#include <math.h>

static const encoding plain_float = {NNC_FLOAT32};

static int32_t zero_point(const nnc_quantization *q, size_t index) {
    return q->zero_points ? q->zero_points[index] : 0;
}

bool has_encoding(const nnc_tensor *x, const encoding *wanted) {
    const nnc_quantization *own = &x->quantization, *q = &wanted->q;
    if (x->type != wanted->type || own->count != q->count || (q->count > 1 && own->axis != q->axis))
        return false;
    for (size_t i = 0; i < q->count; i++)
        if (own->scales[i] != q->scales[i] || zero_point(own, i) != zero_point(q, i))
            return false;
    return true;
}

bool encoding_is_valid(const encoding *given) {
    const nnc_type type = given->type;
    const int64_t span = INT64_C(1) << (nnc_type_size(type) > 2 ? 32 : 8 * nnc_type_size(type));
    const int64_t lowest = type == NNC_UINT8 || type == NNC_UINT16 ? 0 : -span / 2;
    if (!type_in(type, INTEGERS) || type == NNC_UINT32 || type == NNC_UINT64)
        return false;
    for (size_t i = 0; i < given->q.count; i++) {
        const int32_t zero = zero_point(&given->q, i);
        if (!(given->q.scales[i] > 0 && isfinite(given->q.scales[i])) || zero < lowest ||
            zero >= lowest + span)
            return false;
    }
    return true;
}

/* ---- Appending ---- */

static nnc_tensor_spec spec_of(const nnc_shape *shape, const encoding *made_as) {
    return (nnc_tensor_spec){.struct_size = sizeof(nnc_tensor_spec),
                             .type = made_as->type,
                             .shape = *shape,
                             .quantization = made_as->q};
}

static const nnc_tensor *append_one(emitter *e, nnc_node_spec spec, const nnc_tensor *like,
                                    const encoding *made_as) {
    const nnc_tensor_spec output = spec_of(&like->shape, made_as);
    const nnc_tensor *made = like;
    spec.struct_size = sizeof spec;
    spec.version = NEWEST_OPSET;
    spec.output_count = 1;
    spec.outputs = NNC_LIST(const nnc_tensor_spec *, &output);
    while (!spec.inputs[spec.input_count - 1])
        spec.input_count--;
    if (e->status == NNC_OK)
        e->status = graph_append(e->graph, &spec, &made);
    return e->status == NNC_OK ? made : like;
}

const nnc_tensor *append_like(emitter *e, const nnc_node *model, uint32_t input_count,
                              const nnc_tensor *const *inputs, const encoding *made_as) {
    const nnc_node_spec spec = {.name = model->name,
                                .op = model->op,
                                .input_count = input_count,
                                .inputs = inputs,
                                .attr_count = model->attr_count,
                                .attrs = model->attrs};
    const nnc_tensor *made = append_one(e, spec, model->outputs[0], made_as);
    if (e->status == NNC_OK)
        node_state_of(made->producer)->origin = node_state_of(model->outputs[0]->producer)->origin;
    return made;
}

const nnc_tensor *append_form(emitter *e, const char *op, uint32_t input_count,
                              const nnc_tensor *const *inputs, const nnc_tensor *like,
                              const encoding *made_as) {
    const nnc_node_spec spec = {
        .name = e->node.name, .op = op, .input_count = input_count, .inputs = inputs};
    return append_one(e, spec, like, made_as);
}

const nnc_tensor *relabel(emitter *e, const nnc_tensor *x, const encoding *wanted) {
    if (!has_encoding(x, wanted) && nnc_node_is(x->producer, "BitCast"))
        x = x->producer->inputs[0];
    if (has_encoding(x, wanted))
        return x;
    const nnc_node_spec spec = {.name = e->node.name,
                                .op = "BitCast",
                                .input_count = 1,
                                .inputs = &x,
                                .attr_count = 1,
                                .attrs = &NNC_INTS("to", wanted->type)};
    return append_one(e, spec, x, wanted);
}

const nnc_tensor *stored_bytes(emitter *e, const nnc_tensor *x) {
    return relabel(e, x, &(encoding){x->type});
}

const nnc_tensor *dequantize(emitter *e, const nnc_tensor *x) {
    return append_form(e, "Dequantize", NNC_INPUTS(x), x, &plain_float);
}

const nnc_tensor *quantize(emitter *e, const nnc_tensor *x, const encoding *wanted) {
    return has_encoding(x, wanted) ? x : append_form(e, "Quantize", NNC_INPUTS(x), x, wanted);
}

void quantize_dynamically(emitter *e, const nnc_tensor *x, int64_t axis, bool symmetric,
                          const nnc_tensor *made[3]) {
    const nnc_shape rows = sub_shape(&x->shape, 0, axis);
    const encoding bytes = {NNC_UINT8};
    const nnc_tensor_spec outputs[] = {spec_of(&x->shape, &bytes), spec_of(&rows, &plain_float),
                                       spec_of(&rows, &bytes)};
    const nnc_node_spec spec = {
        .struct_size = sizeof spec,
        .version = NEWEST_OPSET,
        .name = e->node.name,
        .op = "DynamicQuantizeLinear",
        .input_count = 1,
        .output_count = 3,
        .attr_count = 1,
        .inputs = &x,
        .outputs = NNC_LIST(const nnc_tensor_spec *, &outputs[0], &outputs[1], &outputs[2]),
        .attrs = &NNC_INTS("symmetric", symmetric)};
    if (e->status == NNC_OK)
        e->status = graph_append(e->graph, &spec, made);
    for (int i = 0; e->status != NNC_OK && i < 3; i++)
        made[i] = x;
}

/* ---- Spelling out ---- */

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
static bool only_moves(const char *op) {
    static const char *const movers[] = {"Concat",  "DepthToSpace", "Expand",       "Flatten",
                                         "Gather",  "Identity",     "MaxPool",      "Pad",
                                         "Reshape", "Slice",        "SpaceToDepth", "Split",
                                         "Squeeze", "Tile",         "Transpose",    "Unsqueeze"};
    for (size_t i = 0; i < NNC_COUNT(movers); i++)
        if (strcmp(movers[i], op) == 0)
            return true;
    return false;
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
    const nnc_tensor **inputs = POOL_NEW(e->graph->pool, const nnc_tensor *, spec->input_count);
    nnc_attr *attrs = POOL_NEW(e->graph->pool, nnc_attr, spec->attr_count);
    const bool keeps_bytes = strcmp(spec->op, "BitCast") == 0;
    if (!inputs || !attrs)
        return NNC_ERROR_NO_MEMORY;
    nnc_node_spec real = {sizeof real,
                          spec->version,
                          e->node.name,
                          spec->domain,
                          spec->op,
                          spec->input_count,
                          spec->output_count,
                          0,
                          inputs,
                          NULL,
                          attrs};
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
    } else if (only_moves(spec->op) && x->type == NNC_FLOAT32) {
        folded = fold_exactly(e, x);
    }
    e->outputs[index] = folded ? folded : x;
    return e->status;
}

nnc_status emit_quantized(emitter *e, const nnc_node_spec *spec) {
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
