/* Adds a rule's results, and the steps that lead to them, to the working graph. */
#include "rulekit/rule.h"

static const nnc_tensor stand_in = {.struct_size = sizeof stand_in,
                                    .name = "",
                                    .type = NNC_FLOAT32,
                                    .shape = {4, {1, 1, 1, 1, 1, 1, 1, 1}}};

/* ---- Results ---- */

static nnc_status append(emitter *e, uint32_t count, const result *results, bool are_outputs,
                         const nnc_tensor **made) {
    nnc_tensor_spec specs[MAX_RESULTS];
    const nnc_tensor_spec *pointers[MAX_RESULTS];
    NNC_TRY(e->status);
    for (uint32_t i = 0; i < count; i++) {
        nnc_tensor_spec *spec = &specs[i];
        NNC_TRY(expect_size(e, &results[i].shape));
        *spec = (nnc_tensor_spec){
            .struct_size = sizeof *spec, .type = results[i].type, .shape = results[i].shape};
        const nnc_tensor_spec *wanted =
            are_outputs && e->wanted && i < e->node.output_count ? e->wanted[i] : NULL;
        if (wanted)
            spec->name = wanted->name;
        pointers[i] = spec;
    }
    nnc_attr attrs[MAX_ATTRS];
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .name = e->node.name,
                                .domain = e->node.domain,
                                .op = e->node.op,
                                .input_count = e->node.input_count,
                                .output_count = count,
                                .attr_count = list_attrs(e, attrs),
                                .inputs = e->node.inputs,
                                .outputs = pointers,
                                .attrs = attrs};
    return e->status = e->host->builder->append_node(e->graph, &spec, made);
}

nnc_status emit_step(emitter *e, uint32_t count, const result *results, const nnc_tensor **made) {
    return append(e, count, results, false, made);
}

nnc_status emit_all(emitter *e, uint32_t count, const result *results) {
    const nnc_tensor *made[MAX_RESULTS] = {0};
    NNC_TRY(append(e, count, results, true, made));
    for (uint32_t i = 0; i < count && i < e->node.output_count; i++)
        e->outputs[i] = made[i];
    return NNC_OK;
}

nnc_status emit(emitter *e, nnc_type type, nnc_shape shape) {
    return emit_all(e, 1, &(result){type, shape});
}

nnc_status give(emitter *e, uint32_t index, const nnc_tensor *x) {
    NNC_TRY(e->status);
    if (index < e->node.output_count)
        e->outputs[index] = x;
    return e->status;
}

/* ---- Steps ---- */

void apply_all(emitter *e, const char *op, uint32_t input_count, const nnc_tensor *const *inputs,
               uint32_t attr_count, const nnc_attr *attrs, uint32_t count,
               const nnc_tensor **made) {
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .name = e->node.name,
                                .op = op,
                                .input_count = input_count,
                                .output_count = count,
                                .attr_count = attr_count,
                                .inputs = inputs,
                                .attrs = attrs};
    if (e->status == NNC_OK)
        e->status = e->host->builder->add_node(e->graph, &spec, made);
    for (uint32_t i = 0; e->status != NNC_OK && i < count; i++)
        made[i] = &stand_in;
}

const nnc_tensor *apply(emitter *e, const char *op, uint32_t input_count,
                        const nnc_tensor *const *inputs, uint32_t attr_count,
                        const nnc_attr *attrs) {
    const nnc_tensor *made = &stand_in;
    apply_all(e, op, input_count, inputs, attr_count, attrs, 1, &made);
    return made;
}

nnc_status lower(emitter *e, const char *op, uint32_t input_count, const nnc_tensor *const *inputs,
                 uint32_t attr_count, const nnc_attr *attrs) {
    return give(e, 0, apply(e, op, input_count, inputs, attr_count, attrs));
}

nnc_status lower_as(emitter *e, const char *op) {
    nnc_attr attrs[MAX_ATTRS];
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .name = e->node.name,
                                .op = op,
                                .input_count = e->node.input_count,
                                .output_count = e->node.output_count,
                                .attr_count = list_attrs(e, attrs),
                                .inputs = e->inputs,
                                .outputs = e->wanted,
                                .attrs = attrs};
    NNC_TRY(e->status);
    return e->status = e->host->builder->add_node(e->graph, &spec, e->outputs);
}

const nnc_tensor *append_whole(emitter *e, const char *op, uint32_t input_count,
                               const nnc_tensor *const *inputs, uint32_t attr_count,
                               const nnc_attr *attrs) {
    const nnc_tensor *made = inputs[0];
    const nnc_tensor_spec output = {
        .struct_size = sizeof output, .type = made->type, .shape = made->shape};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .name = e->node.name,
                                .op = op,
                                .input_count = input_count,
                                .output_count = 1,
                                .attr_count = attr_count,
                                .inputs = inputs,
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &output),
                                .attrs = attrs};
    if (e->status == NNC_OK)
        e->status = e->host->builder->append_node(e->graph, &spec, &made);
    return e->status == NNC_OK ? made : inputs[0];
}

const nnc_tensor *constant(emitter *e, nnc_type type, nnc_shape shape, const void *data) {
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = type,
                                  .shape = shape,
                                  .data = data,
                                  .data_size = nnc_shape_count(&shape) * nnc_type_size(type)};
    if (e->status != NNC_OK)
        return &stand_in;
    const nnc_tensor *made = e->host->builder->add_constant(e->graph, &spec);
    if (!made)
        e->status = e->host->builder->status(e->graph);
    return made ? made : &stand_in;
}
