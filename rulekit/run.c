/* Finds a node's rule and runs it. */
#include "rulekit/rule.h"

static bool covers(const op_rule *rule, const char *domain, int32_t version) {
    version = version ? version : NEWEST_OPSET;
    return version >= rule->since &&
           (rule->until ? version < rule->until : *domain || version <= NEWEST_OPSET);
}

const op_rule *find_rule(const op_family *const *families, const char *domain, const char *op,
                         int32_t version) {
    for (const op_family *const *family = families; *family; family++) {
        const op_rule *rules = (*family)->rules;
        const size_t count = strcmp((*family)->domain, domain) == 0 ? (*family)->count : 0;
        for (size_t i = 0; i < count; i++)
            if (rules[i].op[0] == op[0] && strcmp(rules[i].op, op) == 0)
                return covers(&rules[i], domain, version) ? &rules[i] : NULL;
    }
    return NULL;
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

nnc_status run_rule(const nnc_host *host, nnc_graph *graph, const op_rule *rule,
                    const nnc_node_spec *spec, const nnc_tensor **outputs) {
    emitter *e = &(emitter){.host = host,
                            .graph = graph,
                            .rule = rule,
                            .version = spec->version ? spec->version : NEWEST_OPSET,
                            .node = {.struct_size = sizeof(nnc_node),
                                     .name = spec->name,
                                     .domain = spec->domain,
                                     .op = spec->op,
                                     .output_count = spec->output_count},
                            .wanted = spec->outputs,
                            .outputs = outputs};
    NNC_TRY(schema_apply(e, spec));
    const nnc_type float_type = widen_inputs(e);
    NNC_TRY(e->status);
    const nnc_status status = rule->emit(e);
    NNC_TRY(e->status);
    NNC_TRY(status);
    for (uint32_t i = 0; i < spec->output_count; i++)
        EXPECT(e, outputs[i], "cannot give output %u", i);
    narrow_outputs(e, float_type);
    return e->status;
}
