/* Nodes that change a tensor's encoding. */
#include "rulekit/quantized/quantized.h"

#include <math.h>

static const encoding plain_float = {NNC_FLOAT32};

bool encoding_is_valid(const encoding *given) {
    const nnc_type type = given->type;
    const int64_t span = INT64_C(1) << (nnc_type_size(type) > 2 ? 32 : 8 * nnc_type_size(type));
    const int64_t lowest = type == NNC_UINT8 || type == NNC_UINT16 ? 0 : -span / 2;
    if (!type_in(type, INTEGERS) || type == NNC_UINT32 || type == NNC_UINT64)
        return false;
    for (size_t i = 0; i < given->q.count; i++) {
        const int32_t zero = given->q.zero_points ? given->q.zero_points[i] : 0;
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
        e->status = e->host->builder->append_node(e->graph, &spec, &made);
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
    const nnc_builder *builder = e->host->builder;
    const nnc_node *before = builder->stand_for(e->graph, model->outputs[0]->producer);
    const nnc_tensor *made = append_one(e, spec, model->outputs[0], made_as);
    builder->stand_for(e->graph, before);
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
        e->status = e->host->builder->append_node(e->graph, &spec, made);
    for (int i = 0; e->status != NNC_OK && i < 3; i++)
        made[i] = x;
}
