/* Adds a rule's results, and the steps that lead to them, to the working graph. */
#include "ops/rule.h"

static const nnc_tensor stand_in = {.struct_size = sizeof stand_in,
                                    .name = "",
                                    .type = NNC_FLOAT32,
                                    .shape = {4, {1, 1, 1, 1, 1, 1, 1, 1}}};

/* ---- Quantization ---- */

static const nnc_tensor_spec *quantized_output(const emitter *e, uint32_t index) {
    const nnc_tensor_spec *wanted =
        e->wanted && index < e->node.output_count ? e->wanted[index] : NULL;
    return wanted && wanted->quantization.count ? wanted : NULL;
}

static int32_t zero_point(const nnc_quantization *q, size_t index) {
    return q->zero_points ? q->zero_points[index] : 0;
}

static bool quantized_as(const nnc_tensor *x, nnc_type type, const nnc_quantization *q) {
    const nnc_quantization *own = &x->quantization;
    if (x->type != type || own->count != q->count || (q->count > 1 && own->axis != q->axis))
        return false;
    for (size_t i = 0; i < q->count; i++)
        if (own->scales[i] != q->scales[i] || zero_point(own, i) != zero_point(q, i))
            return false;
    return true;
}

/* Whether the node only moves elements that all have one scale. */
static bool inherits_quantization(const emitter *e) {
    const nnc_tensor *x = input(e, 0);
    if (!e->rule || !(e->rule->flags & OP_MOVES) || x->quantization.count != 1)
        return false;
    for (uint32_t i = 1; op_is(e, "Concat") && i < e->node.input_count; i++)
        if (!quantized_as(input(e, i), x->type, &x->quantization))
            return false;
    return true;
}

/* ---- Results ---- */

static nnc_status append(emitter *e, uint32_t count, const result *results, bool are_outputs,
                         const nnc_tensor **made) {
    nnc_tensor_spec specs[MAX_RESULTS];
    const nnc_tensor_spec *pointers[MAX_RESULTS];
    NNC_TRY(e->status);
    for (uint32_t i = 0; i < count; i++) {
        const nnc_tensor_spec *quantized = are_outputs ? quantized_output(e, i) : NULL;
        nnc_tensor_spec *spec = &specs[i];
        NNC_TRY(expect_size(e, &results[i].shape));
        *spec = (nnc_tensor_spec){
            .struct_size = sizeof *spec, .type = results[i].type, .shape = results[i].shape};
        if (are_outputs && e->wanted && i < e->node.output_count && e->wanted[i])
            spec->name = e->wanted[i]->name;
        if (quantized) {
            EXPECT(e, !e->rule || spec->type == NNC_FLOAT32,
                   "output %u is %s, so it cannot be quantized", i, nnc_type_name(spec->type));
            spec->type = quantized->type;
            spec->quantization = quantized->quantization;
        } else if (i == 0 && inherits_quantization(e)) {
            spec->type = input(e, 0)->type;
            spec->quantization = input(e, 0)->quantization;
        }
        pointers[i] = spec;
    }
    nnc_attr attrs[MAX_ATTRS];
    nnc_node_spec spec = {.struct_size = sizeof spec,
                          .version = e->node.version,
                          .name = e->node.name,
                          .domain = e->node.domain,
                          .op = e->node.op,
                          .input_count = e->node.input_count,
                          .output_count = count,
                          .attr_count = e->rule ? 0 : e->node.attr_count,
                          .inputs = e->node.inputs,
                          .outputs = pointers,
                          .attrs = e->rule ? attrs : e->node.attrs};
    for (uint32_t i = 0; e->rule && i < e->node.attr_count; i++)
        if (e->attrs[i].kind)
            attrs[spec.attr_count++] = e->attrs[i];
    return e->status = graph_append(e->graph, &spec, made);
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

/* A Reshape that changes nothing but the quantization. */
static const nnc_tensor *requantize(emitter *e, const nnc_tensor *x,
                                    const nnc_tensor_spec *wanted) {
    const nnc_tensor *made = &stand_in;
    emitter step = {.graph = e->graph,
                    .node = {.name = e->node.name,
                             .domain = "",
                             .op = "Reshape",
                             .input_count = 1,
                             .output_count = 1,
                             .attr_count = 1,
                             .inputs = &x,
                             .attrs = &NNC_INT_ARRAY("shape", x->shape.rank, x->shape.dims)},
                    .wanted = &wanted,
                    .outputs = &made};
    e->status = emit(&step, NNC_FLOAT32, x->shape);
    return made;
}

nnc_status give(emitter *e, uint32_t index, const nnc_tensor *x) {
    const nnc_tensor_spec *wanted = quantized_output(e, index);
    NNC_TRY(e->status);
    if (wanted && !quantized_as(x, wanted->type, &wanted->quantization)) {
        EXPECT(e, real_type(x) == NNC_FLOAT32, "output %u is %s, so it cannot be quantized", index,
               nnc_type_name(x->type));
        x = requantize(e, x, wanted);
    }
    if (index < e->node.output_count)
        e->outputs[index] = x;
    return e->status;
}

/* ---- Steps ---- */

static const nnc_tensor *apply_into(emitter *e, const nnc_tensor_spec *output, nnc_node_spec spec) {
    const nnc_tensor *made = &stand_in;
    spec.struct_size = sizeof spec;
    spec.name = e->node.name;
    spec.output_count = 1;
    spec.outputs = &output;
    if (e->status == NNC_OK)
        e->status = ops_emit(e->graph, &spec, &made);
    return e->status == NNC_OK ? made : &stand_in;
}

const nnc_tensor *apply(emitter *e, const char *op, uint32_t input_count,
                        const nnc_tensor *const *inputs, uint32_t attr_count,
                        const nnc_attr *attrs) {
    const nnc_node_spec spec = {.op = op,
                                .input_count = input_count,
                                .attr_count = attr_count,
                                .inputs = inputs,
                                .attrs = attrs};
    return apply_into(e, NULL, spec);
}

const nnc_tensor *apply_last(emitter *e, const char *op, uint32_t input_count,
                             const nnc_tensor *const *inputs, uint32_t attr_count,
                             const nnc_attr *attrs) {
    const nnc_tensor_spec *wanted = quantized_output(e, 0);
    /* An axis of quantization is the output's, which may have another shape than this step's. */
    if (!wanted || wanted->quantization.count > 1)
        return apply(e, op, input_count, inputs, attr_count, attrs);
    const nnc_tensor_spec output = {
        .struct_size = sizeof output, .type = wanted->type, .quantization = wanted->quantization};
    return apply_into(
        e, &output,
        (nnc_node_spec){0, 0, NULL, NULL, op, input_count, 0, attr_count, inputs, NULL, attrs});
}

nnc_status lower(emitter *e, const char *op, uint32_t input_count, const nnc_tensor *const *inputs,
                 uint32_t attr_count, const nnc_attr *attrs) {
    return give(e, 0, apply_last(e, op, input_count, inputs, attr_count, attrs));
}

const nnc_tensor *constant(emitter *e, nnc_type type, nnc_shape shape, const void *data) {
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = type,
                                  .shape = shape,
                                  .data = data,
                                  .data_size = nnc_shape_count(&shape) * nnc_type_size(type)};
    if (e->status != NNC_OK)
        return &stand_in;
    const nnc_tensor *made = nnc_graph_add_constant(e->graph, &spec);
    if (!made)
        e->status = nnc_graph_status(e->graph);
    return made ? made : &stand_in;
}
