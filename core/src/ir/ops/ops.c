/* Gives a node to the core's rule for it, or else to a plugin's. */
#include "ir/ops/ops.h"

#include "base/error.h"
#include "ir/build.h"
#include "ir/ops/rules/families.h"
#include "ir/ops/spell_out.h"

/* Lowerings may use each other, but one that leads back to itself must not exhaust the stack. */
enum { DEEPEST_LOWERING = 12 };

static const char *plain_domain(const char *domain) {
    return !domain || strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const offer *find_operator(const nnc_runtime *runtime, const char *domain, const char *op,
                                  int32_t version) {
    const offer *found = NULL;
    for (size_t i = 0; (found = runtime_offer(runtime, NNC_TABLE_OPERATOR, i)); i++) {
        const nnc_operator *table = found->table;
        if (strcmp(plain_domain(table->domain), domain) == 0 &&
            (table->covers ? table->covers(domain, op, version) : strcmp(table->op, op) == 0))
            break;
    }
    return found;
}

static bool is_known(const nnc_runtime *runtime, const char *domain, const char *op,
                     int32_t version) {
    return find_rule(canonical_families, domain, op, version) ||
           find_operator(runtime, domain, op, version);
}

nnc_status ops_known(const nnc_runtime *runtime, const char *domain, const char *op,
                     int32_t version) {
    domain = plain_domain(domain);
    if (is_known(runtime, domain, op, version))
        return NNC_OK;
    if (is_known(runtime, domain, op, 0))
        return error_set(NNC_ERROR_UNSUPPORTED, "%s of opset %d", op, version);
    return error_set(NNC_ERROR_UNSUPPORTED, "%s", format_operator(domain, op).text);
}

/* ---- Plugins' operators ---- */

static nnc_status infer_and_append(nnc_graph *working, const offer *rule, nnc_node_spec spec,
                                   const nnc_tensor **outputs) {
    const nnc_node node = {.struct_size = sizeof node,
                           .name = spec.name,
                           .domain = spec.domain,
                           .op = spec.op,
                           .version = spec.version,
                           .input_count = spec.input_count,
                           .output_count = spec.output_count,
                           .attr_count = spec.attr_count,
                           .inputs = spec.inputs,
                           .attrs = spec.attrs};
    nnc_type types[MAX_RESULTS] = {0};
    nnc_shape shapes[MAX_RESULTS] = {0};
    nnc_tensor_spec results[MAX_RESULTS];
    const nnc_tensor_spec *pointers[MAX_RESULTS];
    if (spec.output_count > MAX_RESULTS)
        return error_set(NNC_ERROR_UNSUPPORTED, "a plugin's operator may have up to %d outputs",
                         MAX_RESULTS);
    NNC_TRY(((const nnc_operator *)rule->table)->infer(rule->host, &node, types, shapes));
    for (uint32_t i = 0; i < spec.output_count; i++) {
        const nnc_tensor_spec *wanted =
            spec.outputs && spec.outputs[i] ? spec.outputs[i] : &(nnc_tensor_spec){0};
        size_t bytes = 0;
        if (!nnc_checked_bytes(types[i], &shapes[i], &bytes))
            return error_set(NNC_ERROR_PLUGIN, "plugin %s gave output %u no valid type and shape",
                             rule->plugin->name, i);
        results[i] = (nnc_tensor_spec){.struct_size = sizeof results[i],
                                       .name = wanted->name,
                                       .type = wanted->quantization.count ? wanted->type : types[i],
                                       .shape = shapes[i],
                                       .quantization = wanted->quantization};
        pointers[i] = &results[i];
    }
    spec.outputs = pointers;
    return graph_append(working, &spec, outputs);
}

/* A failure of one of the plugin's steps has stuck to the graph, whatever the plugin returned. */
static nnc_status check_results(const nnc_graph *working, const offer *rule, nnc_status status,
                                uint32_t count, const nnc_tensor *const *outputs) {
    NNC_TRY(status);
    NNC_TRY(nnc_graph_status(working));
    for (uint32_t i = 0; i < count; i++)
        if (!outputs[i] || !graph_can_read(working, outputs[i]))
            return error_set(NNC_ERROR_PLUGIN, "plugin %s gave no tensor of the graph as output %u",
                             rule->plugin->name, i);
    return NNC_OK;
}

static nnc_status lower_by_plugin(nnc_graph *working, const offer *rule, const nnc_node_spec *spec,
                                  const nnc_tensor **outputs) {
    const nnc_operator *table = rule->table;
    uint32_t *depth = &working_graph_of(working)->lowering_depth;
    if (*depth == DEEPEST_LOWERING)
        return error_set(NNC_ERROR_PLUGIN, "plugin %s lowers %s without end", rule->plugin->name,
                         spec->op);
    ++*depth;
    const nnc_status status = table->lower(rule->host, working, spec, outputs);
    --*depth;
    return check_results(working, rule, status, spec->output_count, outputs);
}

static const offer *find_decomposer(const nnc_node *node) {
    const nnc_runtime *runtime = node_state_of(node)->graph->model->runtime;
    if (find_rule(canonical_families, node->domain, node->op, node->version))
        return NULL;
    const offer *rule = find_operator(runtime, node->domain, node->op, node->version);
    return rule && ((const nnc_operator *)rule->table)->decompose ? rule : NULL;
}

bool ops_can_decompose(const nnc_node *node) {
    return find_decomposer(node) != NULL;
}

nnc_status ops_decompose(nnc_graph *working, const nnc_node *node) {
    const offer *rule = find_decomposer(node);
    const nnc_tensor **outputs = POOL_NEW(working->pool, const nnc_tensor *, node->output_count);
    if (!outputs)
        return NNC_ERROR_NO_MEMORY;
    const nnc_operator *table = rule->table;
    const nnc_status status = table->decompose(rule->host, working, node, outputs);
    if (status == NNC_OK && !outputs[0])
        return nnc_graph_status(working);
    if (status == NNC_DEFERRED)
        return NNC_ERROR_UNSUPPORTED;
    NNC_TRY(check_results(working, rule, status, node->output_count, outputs));
    working_graph_of(working)->is_particular |= !rule->linked;
    for (uint32_t i = 0; i < node->output_count; i++)
        NNC_TRY(nnc_graph_replace(working, node->outputs[i], outputs[i]));
    return NNC_OK;
}

/* ---- Any operator ---- */

static nnc_status dispatch(nnc_graph *working, const nnc_node_spec *spec,
                           const nnc_tensor **outputs) {
    const nnc_runtime *runtime = working->model->runtime;
    const op_rule *own = find_rule(canonical_families, spec->domain, spec->op, spec->version);
    const offer *rule = own ? NULL : find_operator(runtime, spec->domain, spec->op, spec->version);
    if (!own && !rule)
        return error_explain(ops_known(runtime, spec->domain, spec->op, spec->version),
                             "unsupported operator");
    if (rule && !((const nnc_operator *)rule->table)->lower)
        return infer_and_append(working, rule, *spec, outputs);
    if (has_quantized_tensors(spec))
        return spell_out(working, spec, outputs);
    return own ? run_rule(runtime_host(runtime), working, own, spec, outputs)
               : lower_by_plugin(working, rule, spec, outputs);
}

/* An output that is trimmed at each run has no shape to check yet. */
static nnc_status check_stated_shapes(const nnc_node_spec *spec, const nnc_tensor *const *outputs) {
    for (uint32_t i = 0; spec->outputs && i < spec->output_count; i++) {
        const nnc_tensor_spec *stated = spec->outputs[i];
        const nnc_tensor *y = outputs[i];
        if (y && stated && stated->flags & NNC_TENSOR_HAS_SHAPE && !tensor_state_of(y)->trim &&
            !shape_fits(&y->shape, &stated->shape))
            return error_set(NNC_ERROR_MODEL, "output %u is %s, but was stated to be %s", i,
                             format_shape(&y->shape).text, format_shape(&stated->shape).text);
    }
    return NNC_OK;
}

nnc_status ops_emit(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs) {
    nnc_node_spec plain = *spec;
    plain.domain = plain_domain(spec->domain);
    if (!spec->name && spec->output_count && spec->outputs && spec->outputs[0])
        plain.name = spec->outputs[0]->name;
    /* The caller may store results where its inputs are. */
    const nnc_tensor *few[MAX_RESULTS] = {0};
    const nnc_tensor **made = spec->output_count <= MAX_RESULTS
                                  ? few
                                  : POOL_NEW(working->pool, const nnc_tensor *, spec->output_count);
    if (!made)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(dispatch(working, &plain, made));
    NNC_TRY(check_stated_shapes(spec, made));
    memcpy(outputs, made, spec->output_count * sizeof *made);
    return NNC_OK;
}
