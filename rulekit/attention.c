/* Reads and makes Attention nodes. */
#include "rulekit/attention.h"

static const char *const fill_modes[] = {"replace", "before_bias", "add"};

nnc_shape scores_shape(const attention *a) {
    const nnc_tensor *q = a->parts[QUERY];
    return NNC_SHAPE(dim(q, 0), dim(q, 1), dim(q, 2), dim(a->parts[KEY], 2));
}

attention read_attention(const nnc_node *node) {
    attention a = {{node->inputs[QUERY], node->inputs[KEY], node->inputs[VALUE]},
                   nnc_node_input(node, ATTENTION_BIAS),
                   nnc_node_input(node, ATTENTION_MASK),
                   nnc_node_input(node, ATTENTION_OFFSETS),
                   .scale = nnc_attr_float(node, "scale", 1),
                   .softcap = nnc_attr_float(node, "softcap", 0),
                   .fill = nnc_attr_float(node, "fill", 0),
                   .is_causal = nnc_attr_int(node, "is_causal", 0),
                   .nan_to_zero = nnc_attr_int(node, "nan_to_zero", 0),
                   .hidden_to_zero = nnc_attr_int(node, "hidden_to_zero", 0),
                   .causal_offset = nnc_attr_int(node, "causal_offset", 0),
                   .window = nnc_attr_int(node, "window", 0)};
    for (size_t mode = 0; mode < NNC_COUNT(fill_modes); mode++)
        if (node_attr_is(node, "fill_mode", fill_modes[mode]))
            a.fill_mode = (fill_mode)mode;
    return a;
}

const nnc_tensor *append_attention(emitter *e, const attention *a) {
    const nnc_tensor *q = a->parts[QUERY], *made = q;
    const nnc_tensor *inputs[] = {q,
                                  a->parts[KEY],
                                  a->parts[VALUE],
                                  a->bias ? with_rank(e, a->bias, 4) : NULL,
                                  a->mask ? with_rank(e, a->mask, 4) : NULL,
                                  a->offsets};
    const nnc_attr attrs[] = {NNC_FLOATS("scale", a->scale),
                              NNC_FLOATS("softcap", a->softcap),
                              NNC_FLOATS("fill", a->fill),
                              NNC_STRING("fill_mode", fill_modes[a->fill_mode]),
                              NNC_INTS("is_causal", a->is_causal),
                              NNC_INTS("causal_offset", a->is_causal ? a->causal_offset : 0),
                              NNC_INTS("window", a->window),
                              NNC_INTS("nan_to_zero", a->nan_to_zero),
                              NNC_INTS("hidden_to_zero", a->hidden_to_zero)};
    const nnc_tensor_spec output = {
        .struct_size = sizeof output,
        .type = q->type,
        .shape = NNC_SHAPE(dim(q, 0), dim(q, 1), dim(q, 2), dim(a->parts[VALUE], 3))};
    nnc_node_spec spec = {.struct_size = sizeof spec,
                          .name = e->node.name,
                          .op = "Attention",
                          .input_count = NNC_COUNT(inputs),
                          .output_count = 1,
                          .attr_count = NNC_COUNT(attrs),
                          .inputs = inputs,
                          .outputs = NNC_LIST(const nnc_tensor_spec *, &output),
                          .attrs = attrs};
    while (spec.input_count > ATTENTION_BIAS && !inputs[spec.input_count - 1])
        spec.input_count--;
    if (e->status == NNC_OK)
        e->status = e->host->builder->append_node(e->graph, &spec, &made);
    return e->status == NNC_OK ? made : q;
}
