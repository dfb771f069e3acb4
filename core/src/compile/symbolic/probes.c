/* Chooses the source nodes whose rules a template has to run again. */
#include "base/error.h"
#include "base/key_map.h"
#include "compile/symbolic/template.h"
#include "ir/build.h"
#include "ir/identity.h"
#include "ir/ops/rules/families.h"

/* Each size of its outputs is one of its inputs', and it asks of sizes only whether they are equal
 * or 1. An operator that is missing here only costs a probe. */
static bool copies_sizes(const nnc_node *node) {
    return find_rule(NNC_LIST(const op_family *, &elementwise_family, NULL), node->domain, node->op,
                     node->version) ||
           NODE_IS_ANY(node, "BatchNormalization", "DequantizeLinear", "DynamicQuantizeLinear",
                       "Gather", "Gemm", "Identity", "LayerNormalization", "MatMul",
                       "MatMulInteger", "QuantizeLinear", "ReduceMax", "ReduceMean", "ReduceSum",
                       "Softmax", "Squeeze", "Transpose", "Unsqueeze");
}

/* Each element of its shape value is a number of its inputs, from a place that does not change. */
static bool copies_numbers(const graph_template *self, const emission *e) {
    if (nnc_node_is(e->node, "Shape"))
        return true;
    if (!NODE_IS_ANY(e->node, "Concat", "Gather", "Reshape", "Slice", "Squeeze", "Unsqueeze"))
        return e->results[0] == e->inputs[0] && copies_sizes(e->node);
    for (uint32_t i = 0; i < e->node->input_count; i++) {
        const bool is_data = i == 0 || nnc_node_is(e->node, "Concat");
        if (tensor_varies(self, e->inputs[i]) && !(is_data && is_shape_value(e->inputs[i])))
            return false;
    }
    return true;
}

/* Whether a Conv of stride one has kept its sizes so far. It adds constants to them, so it always
 * will. */
static bool keeps_sizes(const graph_template *self, const emission *e) {
    if (!nnc_node_is(e->node, "Conv") || tensor_varies(self, e->inputs[1]))
        return false;
    const nnc_attr *strides = nnc_node_attr(e->node, "strides", NNC_ATTR_INTS);
    const symbol *before = symbols_of(self, e->inputs[0]), *after = symbols_of(self, e->results[0]);
    for (int64_t axis = 2; axis < e->inputs[0]->shape.rank; axis++)
        if (before[axis] != after[axis] ||
            (strides && strides->count && strides->ints[axis - 2] != 1))
            return false;
    return true;
}

static bool needs_probe(const graph_template *self, const emission *e) {
    if (!any_varies(self, e->inputs, e->node->input_count))
        return false;
    if (any_varies(self, e->reads.items, e->reads.count))
        return true;
    return is_shape_value(e->results[0]) ? !copies_numbers(self, e)
                                         : !copies_sizes(e->node) && !keeps_sizes(self, e);
}

static nnc_status refuse_read(const nnc_tensor *x) {
    return error_set(NNC_ERROR_UNSUPPORTED, "the elements of '%s' are read, and change", x->name);
}

/* Whether a probe reads the same: a shape value that its rule is given or makes, in any type. */
static bool is_probed(const emission *e, const nnc_tensor *x) {
    x = nnc_node_is(x->producer, "Cast") ? x->producer->inputs[0] : x;
    bool is_own = x->index >= e->first_tensor;
    for (uint32_t i = 0; i < e->node->input_count; i++)
        is_own = is_own || x == e->inputs[i];
    return is_own && is_shape_value(x);
}

static nnc_status check_rule_reads(const graph_template *self, const emission *e) {
    for (size_t i = 0; i < e->reads.count; i++)
        if (tensor_varies(self, e->reads.items[i]) && !is_probed(e, e->reads.items[i]))
            return graph_blame(refuse_read(e->reads.items[i]), e->node);
    return NNC_OK;
}

/* The host is only handed a value, or takes a branch, which is part of the form. */
static nnc_status check_other_reads(const graph_template *self, const transcript *script) {
    for (size_t i = 0; i < script->host_reads.count; i++)
        if (tensor_varies(self, script->host_reads.items[i]) &&
            !is_shape_value(script->host_reads.items[i]))
            return refuse_read(script->host_reads.items[i]);
    for (size_t i = 0; i < script->pass_reads.count; i++)
        if (tensor_varies(self, script->pass_reads.items[i]))
            return refuse_read(script->pass_reads.items[i]);
    return NNC_OK;
}

/* Weights decide no size, so layers that differ in them alone are alike. */
static uint64_t hash_role(const graph_template *self, uint64_t hash, const nnc_tensor *tensor) {
    if (!tensor)
        return hash_word(hash, 0);
    const bool are_weights = nnc_type_is_float(tensor->type) || nnc_type_size(tensor->type) == 1;
    if (!tensor_varies(self, tensor) && (could_be_shape_value(tensor) || !are_weights))
        hash = hash_word(hash, tensor->identity);
    return hash_bytes(hash_word(hash, tensor_form(tensor)), symbols_of(self, tensor),
                      tensor_number_count(tensor) * sizeof(symbol));
}

static uint64_t hash_emission(const graph_template *self, const emission *e) {
    uint64_t hash = hash_word(hash_operation(e->node), (uint64_t)e->node->version);
    for (uint32_t i = 0; i < e->node->input_count; i++)
        hash = hash_role(self, hash, e->inputs[i]);
    for (uint32_t i = 0; i < e->node->output_count; i++)
        hash = hash_role(self, hash, e->results[i]);
    return hash;
}

nnc_status template_choose_probes(graph_template *self) {
    const transcript *script = self->prototype->transcript;
    key_map kinds = {0};
    for (size_t i = 0; i < script->emissions.count; i++) {
        const emission *e = &script->emissions.items[i];
        uint32_t kind = 0;
        NNC_TRY(check_rule_reads(self, e));
        if (!needs_probe(self, e))
            continue;
        NNC_TRY(key_map_number(&kinds, self->pool, hash_emission(self, e), &kind));
        if (kind == self->probes.count)
            NNC_TRY(LIST_PUSH(self->pool, &self->probes, e));
    }
    return check_other_reads(self, script);
}
