/* ONNX's operators that are not canonical, their older opsets and ONNX Runtime's own operators, all
 * lowered to canonical ones. */
#include "ops_onnx/attention.h"
#include "ops_onnx/families.h"
#include "ops_onnx/frame.h"
#include "ops_onnx/sequences.h"
#include "ops_onnx/whole.h"

#include <nncore/backend.h>

static int32_t covers(const char *domain, const char *op, int32_t version) {
    return find_rule(onnx_families, domain, op, version) != NULL;
}

static nnc_status lower_node(const nnc_host *host, nnc_graph *graph, const nnc_node_spec *spec,
                             const nnc_tensor **outputs) {
    const op_rule *rule = find_rule(onnx_families, spec->domain, spec->op, spec->version);
    return run_rule(host, graph, rule, spec, outputs);
}

static nnc_status decompose(const nnc_host *host, nnc_graph *graph, const nnc_node *node,
                            const nnc_tensor **outputs) {
    emitter e = {host, graph};
    const nnc_tensor *x = nnc_node_input(node, 0);
    if (nnc_node_is(node, "Attention")) {
        const attention a = read_attention(node);
        const nnc_tensor *stages[STAGE_COUNT];
        outputs[0] = spell_attention(&e, &a, stages);
    } else if (nnc_node_is(node, "RotaryEmbedding")) {
        outputs[0] = spell_rotary(&e, node->inputs, nnc_attr_int(node, "interleaved", 0));
    } else if (nnc_node_is(node, "RMSNormalization")) {
        const nnc_tensor *factor = spell_rms_factor(&e, x, nnc_attr_int(node, "axis", 0),
                                                    nnc_attr_float(node, "epsilon", 0));
        outputs[0] = binary(&e, "Mul", binary(&e, "Mul", x, factor), node->inputs[1]);
    } else if (nnc_node_is(node, "SequenceConstruct")) {
        outputs[0] = stack_sequence(&e, node);
    }
    return e.status;
}

static int32_t covers_all(const char *domain, const char *op, int32_t version) {
    (void)domain;
    (void)op;
    (void)version;
    return true;
}

static nnc_status refuse_blocked(const nnc_host *host, nnc_graph *graph, const nnc_node_spec *spec,
                                 const nnc_tensor **outputs) {
    (void)graph;
    (void)spec;
    (void)outputs;
    return host->fail(
        NNC_ERROR_UNSUPPORTED,
        "ONNX Runtime saved this model in a layout for one processor: use the original, "
        "or save it at the optimization level ORT_ENABLE_EXTENDED");
}

static const nnc_operator standard = {
    sizeof standard, "", "*", .covers = covers, .lower = lower_node, .decompose = decompose};
static const nnc_operator microsoft = {sizeof microsoft, "com.microsoft", "*", .covers = covers,
                                       .lower = lower_node};
static const nnc_operator features = {sizeof features, "ai.onnx.ml", "*", .covers = covers,
                                      .lower = lower_node};
static const nnc_operator blocked = {sizeof blocked, "com.microsoft.nchwc", "*",
                                     .covers = covers_all, .lower = refuse_blocked};

static const nnc_table tables[] = {
    {NNC_TABLE_OPERATOR, &standard},       {NNC_TABLE_OPERATOR, &microsoft},
    {NNC_TABLE_OPERATOR, &features},       {NNC_TABLE_OPERATOR, &blocked},
    {NNC_TABLE_OPERATOR, &frame_operator}, {NULL, NULL}};

NNC_PLUGIN(.name = "ops_onnx", .version = NNCORE_VERSION, .tables = tables)
