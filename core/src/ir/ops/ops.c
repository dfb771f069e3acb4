/* Finds a node's rule and runs it. */
#include "ir/ops/quantized/quantized.h"

static const char *plain_domain(const char *domain) {
    return !domain || strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const op_rule *find_rule(const char *domain, const char *op) {
    for (const op_family *const *family = op_families; *family; family++) {
        const op_rule *rules = (*family)->rules;
        const size_t count = strcmp((*family)->domain, domain) == 0 ? (*family)->count : 0;
        for (size_t i = 0; i < count; i++)
            if (rules[i].op[0] == op[0] && strcmp(rules[i].op, op) == 0)
                return &rules[i];
    }
    return NULL;
}

static const offer *find_plugin_rule(const nnc_runtime *runtime, const char *domain,
                                     const char *op) {
    const offer *found = NULL;
    for (size_t i = 0; (found = runtime_offer(runtime, NNC_TABLE_OPERATOR, i)); i++) {
        const nnc_operator *table = found->table;
        if (table->op && table->infer && strcmp(table->op, op) == 0 &&
            strcmp(plain_domain(table->domain), domain) == 0)
            break;
    }
    return found;
}

static bool covers(const op_rule *rule, const char *domain, int32_t version) {
    return rule &&
           (version == 0 || (version >= rule->since && (*domain || version <= NEWEST_OPSET)));
}

nnc_status ops_known(const nnc_runtime *runtime, const char *domain, const char *op,
                     int32_t version) {
    domain = plain_domain(domain);
    const op_rule *rule = find_rule(domain, op);
    if (covers(rule, domain, version) || find_plugin_rule(runtime, domain, op))
        return NNC_OK;
    if (rule)
        return error_set(NNC_ERROR_UNSUPPORTED, "%s of opset %d", op, version);
    return error_set(NNC_ERROR_UNSUPPORTED, "%s%s%s", domain, *domain ? "." : "", op);
}

/* ---- 16-bit floats ----
 * A rule sees them widened, and its results are narrowed again. The next rule looks through that
 * Cast, which then is dead, so that only those at the graph's borders remain. */

static bool is_half(const nnc_tensor *x) {
    return x && (x->type == NNC_FLOAT16 || x->type == NNC_BFLOAT16);
}

/* Returns the type of the first float input, which float results take. */
static nnc_type widen_inputs(emitter *e) {
    nnc_type first = NNC_TYPE_UNKNOWN;
    const bool keeps = e->rule->flags & OP_KEEPS_HALF ||
                       (e->rule->flags & OP_LOOKS_UP && nnc_tensor_is_constant(input(e, 0)));
    for (uint32_t i = 0; !keeps && i < e->node.input_count; i++) {
        const nnc_tensor *x = e->inputs[i];
        if (x && first == NNC_TYPE_UNKNOWN && nnc_type_is_float(x->type))
            first = x->type;
        if (!is_half(x))
            continue;
        e->inputs[i] = cast(e, x, NNC_FLOAT32);
        if (e->type == x->type)
            e->type = NNC_FLOAT32;
    }
    return first;
}

static void narrow_outputs(emitter *e, nnc_type type) {
    const uint32_t count = e->rule->flags & OP_WIDE_EXTRAS ? 1 : e->node.output_count;
    for (uint32_t i = 0; (type == NNC_FLOAT16 || type == NNC_BFLOAT16) && i < count; i++)
        if (e->outputs[i]->type == NNC_FLOAT32)
            e->outputs[i] = apply(e, "Cast", NNC_INPUTS(e->outputs[i]),
                                  NNC_ATTRS(NNC_INTS("to", type), NNC_INTS("implicit", 1)));
}

static nnc_status run_rule(emitter *e, const nnc_node_spec *spec) {
    NNC_TRY(schema_apply(e, spec));
    const nnc_type float_type = widen_inputs(e);
    NNC_TRY(e->status);
    const nnc_status status = e->rule->emit(e);
    NNC_TRY(e->status);
    NNC_TRY(status);
    for (uint32_t i = 0; i < spec->output_count; i++)
        EXPECT(e, e->outputs[i], "cannot give output %u", i);
    narrow_outputs(e, float_type);
    return e->status;
}

static nnc_status run_plugin_rule(emitter *e, const nnc_node_spec *spec, const offer *rule) {
    const uint32_t count = spec->output_count;
    nnc_type types[MAX_RESULTS] = {0};
    nnc_shape shapes[MAX_RESULTS] = {0};
    result results[MAX_RESULTS];
    if (count > MAX_RESULTS)
        return UNSUPPORTED(e, "a plugin's operator may have up to %d outputs", MAX_RESULTS);
    e->node.version = spec->version;
    e->node.inputs = spec->inputs;
    e->node.input_count = spec->input_count;
    e->node.attrs = spec->attrs;
    e->node.attr_count = spec->attr_count;
    NNC_TRY(((const nnc_operator *)rule->table)->infer(rule->host, &e->node, types, shapes));
    for (uint32_t i = 0; i < count; i++) {
        size_t bytes = 0;
        if (!nnc_checked_bytes(types[i], &shapes[i], &bytes))
            return FAIL(e, NNC_ERROR_PLUGIN, "plugin %s gave output %u no valid type and shape",
                        rule->plugin->name, i);
        results[i] = (result){types[i], shapes[i]};
    }
    return emit_all(e, count, results);
}

/* An output that is trimmed at each run has no producer, and no shape to check yet. */
static nnc_status check_stated_shapes(emitter *e) {
    for (uint32_t i = 0; e->wanted && i < e->node.output_count; i++) {
        const nnc_tensor_spec *stated = e->wanted[i];
        const nnc_tensor *y = e->outputs[i];
        const bool is_trimmed = y->kind == NNC_TENSOR_COMPUTED && !y->producer;
        if (stated && stated->flags & NNC_TENSOR_HAS_SHAPE && !is_trimmed)
            EXPECT(e, shape_fits(&y->shape, &stated->shape),
                   "output %u is %s, but was stated to be %s", i, format_shape(&y->shape).text,
                   format_shape(&stated->shape).text);
    }
    return NNC_OK;
}

nnc_status ops_emit(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs) {
    const nnc_runtime *runtime = working->model->runtime;
    const char *domain = plain_domain(spec->domain);
    const bool named_output = spec->output_count && spec->outputs && spec->outputs[0];
    /* The caller may store results where its inputs are. */
    const nnc_tensor *few_outputs[MAX_RESULTS] = {0};
    emitter e = {
        .graph = working,
        .rule = find_rule(domain, spec->op),
        .version = spec->version ? spec->version : NEWEST_OPSET,
        .node = {.struct_size = sizeof e.node,
                 .name = !spec->name && named_output ? spec->outputs[0]->name : spec->name,
                 .domain = domain,
                 .op = spec->op,
                 .output_count = spec->output_count},
        .wanted = spec->outputs,
        .outputs = spec->output_count <= MAX_RESULTS
                       ? few_outputs
                       : POOL_NEW(working->pool, const nnc_tensor *, spec->output_count),
    };
    if (!e.outputs)
        return NNC_ERROR_NO_MEMORY;
    if (covers(e.rule, domain, spec->version)) {
        NNC_TRY(has_quantized_tensors(spec) ? emit_quantized(&e, spec) : run_rule(&e, spec));
    } else {
        NNC_TRY(error_explain(ops_known(runtime, domain, spec->op, spec->version),
                              "unsupported operator"));
        e.rule = NULL;
        NNC_TRY(run_plugin_rule(&e, spec, find_plugin_rule(runtime, domain, spec->op)));
    }
    NNC_TRY(check_stated_shapes(&e));
    for (uint32_t i = 0; i < spec->output_count; i++)
        outputs[i] = e.outputs[i];
    return NNC_OK;
}
