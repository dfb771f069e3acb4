/* Canonical operators that are spelled out only for a target that refuses them. */
#ifndef OPS_ONNX_WHOLE_H
#define OPS_ONNX_WHOLE_H

#include "rulekit/rule.h"

/* Appends a canonical node whose one output has the type and the shape of its first input. */
static inline const nnc_tensor *append_like(emitter *e, const char *op, uint32_t input_count,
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

/* From the canonical node's three inputs. */
const nnc_tensor *spell_rotary(emitter *e, const nnc_tensor *const *inputs, bool interleaved);
/* The reciprocal of the root mean square, over the axes from `axis` on. */
const nnc_tensor *spell_rms_factor(emitter *e, const nnc_tensor *x, int64_t axis, float epsilon);

#endif
