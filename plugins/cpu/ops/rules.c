/* The operators that CPU backends run, and the rule for each. */
#include "cpu/compile/compiler.h"

/* X(operator, rule), in strcmp()'s order of the names without their domains. An operator may be
 * listed with several rules, of which the first to accept a node takes it. The rules are defined in
 * this folder and in int8/. */
#define EACH_OPERATOR(X)                                                                           \
    X("Abs", typed_rule)                                                                           \
    X("Abs", unary_rule)                                                                           \
    X("Acos", unary_rule)                                                                          \
    X("Acosh", unary_rule)                                                                         \
    X("Add", byte_binary_rule)                                                                     \
    X("Add", binary_rule)                                                                          \
    X("Add", typed_rule)                                                                           \
    X("And", typed_rule)                                                                           \
    X("ArgMax", arg_max_rule)                                                                      \
    X("ArgMin", arg_max_rule)                                                                      \
    X("Asin", unary_rule)                                                                          \
    X("Asinh", unary_rule)                                                                         \
    X("Atan", unary_rule)                                                                          \
    X("Atanh", unary_rule)                                                                         \
    X("Attention", attention_rule)                                                                 \
    X("AveragePool", byte_pool_rule)                                                               \
    X("AveragePool", pool_rule)                                                                    \
    X("BitCast", bit_cast_rule)                                                                    \
    X("BitwiseAnd", typed_rule)                                                                    \
    X("BitwiseNot", typed_rule)                                                                    \
    X("BitwiseOr", typed_rule)                                                                     \
    X("BitwiseXor", typed_rule)                                                                    \
    X("Cast", typed_rule)                                                                          \
    X("Ceil", unary_rule)                                                                          \
    X("Celu", unary_rule)                                                                          \
    X("Clip", byte_clip_rule)                                                                      \
    X("Clip", unary_rule)                                                                          \
    X("Concat", concat_rule)                                                                       \
    X("Conv", conv_rule)                                                                           \
    X("ConvInteger", conv_rule)                                                                    \
    X("ConvTranspose", conv_transpose_rule)                                                        \
    X("Cos", unary_rule)                                                                           \
    X("Cosh", unary_rule)                                                                          \
    X("CumSum", scan_rule)                                                                         \
    X("DFT", fourier_rule)                                                                         \
    X("DeformConv", deform_conv_rule)                                                              \
    X("Dequantize", dequantize_rule)                                                               \
    X("Div", binary_rule)                                                                          \
    X("Div", typed_rule)                                                                           \
    X("DynamicQuantizeLinear", dynamic_quantize_rule)                                              \
    X("Elu", unary_rule)                                                                           \
    X("Equal", typed_rule)                                                                         \
    X("Erf", unary_rule)                                                                           \
    X("Exp", unary_rule)                                                                           \
    X("Expand", expand_rule)                                                                       \
    X("Expm1", unary_rule)                                                                         \
    X("Floor", unary_rule)                                                                         \
    X("nncore.Frame", frame_rule)                                                                  \
    X("GRU", recurrent_rule)                                                                       \
    X("Gather", gather_rule)                                                                       \
    X("GatherElements", exchange_rule)                                                             \
    X("GatherND", exchange_rule)                                                                   \
    X("Gelu", unary_rule)                                                                          \
    X("Greater", typed_rule)                                                                       \
    X("GreaterOrEqual", typed_rule)                                                                \
    X("GridSample", grid_sample_rule)                                                              \
    X("HardSigmoid", unary_rule)                                                                   \
    X("HardSwish", unary_rule)                                                                     \
    X("IsInf", typed_rule)                                                                         \
    X("IsNaN", typed_rule)                                                                         \
    X("LSTM", recurrent_rule)                                                                      \
    X("LayerNormalization", normalization_rule)                                                    \
    X("LeakyRelu", unary_rule)                                                                     \
    X("Less", typed_rule)                                                                          \
    X("LessOrEqual", typed_rule)                                                                   \
    X("Log", unary_rule)                                                                           \
    X("Log1p", unary_rule)                                                                         \
    X("LogSoftmax", softmax_rule)                                                                  \
    X("Lookup", lookup_rule)                                                                       \
    X("MatMul", byte_matmul_rule)                                                                  \
    X("MatMul", matmul_rule)                                                                       \
    X("MatMul", batched_matmul_rule)                                                               \
    X("MatMulInteger", byte_matmul_rule)                                                           \
    X("Max", binary_rule)                                                                          \
    X("Max", typed_rule)                                                                           \
    X("MaxPool", byte_pool_rule)                                                                   \
    X("MaxPool", pool_rule)                                                                        \
    X("Min", binary_rule)                                                                          \
    X("Min", typed_rule)                                                                           \
    X("Mish", unary_rule)                                                                          \
    X("Mod", typed_rule)                                                                           \
    X("Mul", byte_binary_rule)                                                                     \
    X("Mul", binary_rule)                                                                          \
    X("Mul", typed_rule)                                                                           \
    X("Neg", typed_rule)                                                                           \
    X("Neg", unary_rule)                                                                           \
    X("NonMaxSuppression", suppression_rule)                                                       \
    X("NonZero", non_zero_rule)                                                                    \
    X("Not", typed_rule)                                                                           \
    X("Or", typed_rule)                                                                            \
    X("PRelu", byte_binary_rule)                                                                   \
    X("PRelu", binary_rule)                                                                        \
    X("Pad", pad_rule)                                                                             \
    X("Pow", power_rule)                                                                           \
    X("Pow", binary_rule)                                                                          \
    X("Quantize", quantize_rule)                                                                   \
    X("RMSNormalization", normalization_rule)                                                      \
    X("RNN", recurrent_rule)                                                                       \
    X("Reciprocal", unary_rule)                                                                    \
    X("ReduceMax", reduce_rule)                                                                    \
    X("ReduceMean", byte_reduce_rule)                                                              \
    X("ReduceMean", global_pool_rule)                                                              \
    X("ReduceMean", reduce_rule)                                                                   \
    X("ReduceMin", reduce_rule)                                                                    \
    X("ReduceProd", product_rule)                                                                  \
    X("ReduceSum", byte_reduce_rule)                                                               \
    X("ReduceSum", global_pool_rule)                                                               \
    X("ReduceSum", reduce_rule)                                                                    \
    X("Relu", unary_rule)                                                                          \
    X("Reshape", reshape_rule)                                                                     \
    X("Resize", byte_resize_rule)                                                                  \
    X("Resize", resize_rule)                                                                       \
    X("RoiAlign", roi_align_rule)                                                                  \
    X("RotaryEmbedding", rotary_rule)                                                              \
    X("Round", unary_rule)                                                                         \
    X("ScatterElements", exchange_rule)                                                            \
    X("ScatterND", exchange_rule)                                                                  \
    X("Selu", unary_rule)                                                                          \
    X("Shrink", unary_rule)                                                                        \
    X("Sigmoid", unary_rule)                                                                       \
    X("Sign", unary_rule)                                                                          \
    X("Sin", unary_rule)                                                                           \
    X("Sinh", unary_rule)                                                                          \
    X("Slice", slice_rule)                                                                         \
    X("Softmax", byte_softmax_rule)                                                                \
    X("Softmax", softmax_rule)                                                                     \
    X("Softplus", unary_rule)                                                                      \
    X("Softsign", unary_rule)                                                                      \
    X("Sqrt", unary_rule)                                                                          \
    X("Sub", byte_binary_rule)                                                                     \
    X("Sub", binary_rule)                                                                          \
    X("Sub", typed_rule)                                                                           \
    X("Swish", unary_rule)                                                                         \
    X("Tan", unary_rule)                                                                           \
    X("Tanh", unary_rule)                                                                          \
    X("TensorScatter", cache_append_rule)                                                          \
    X("ThresholdedRelu", unary_rule)                                                               \
    X("TopK", top_k_rule)                                                                          \
    X("Transpose", transpose_rule)                                                                 \
    X("Where", typed_rule)                                                                         \
    X("Xor", typed_rule)

#define DECLARE(op, rule) extern const cpu_rule rule;
#define NAME(op, rule) op,
#define ADDRESS(op, rule) &rule,

EACH_OPERATOR(DECLARE) // NOLINT(readability-redundant-declaration): operators share rules
const char *const cpu_operators[] = {EACH_OPERATOR(NAME) NULL};
static const cpu_rule *const rules[] = {EACH_OPERATOR(ADDRESS)};

static bool any_tensor(const nnc_node *node, bool (*is)(const nnc_tensor *tensor)) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && is(node->inputs[i]))
            return true;
    for (uint32_t i = 0; i < node->output_count; i++)
        if (is(node->outputs[i]))
            return true;
    return false;
}

static bool is_empty(const nnc_tensor *tensor) {
    return nnc_shape_count(&tensor->shape) == 0;
}

static bool is_not_float(const nnc_tensor *tensor) {
    return tensor->type != NNC_FLOAT32;
}

const char *unless_float(const nnc_node *node) {
    return any_tensor(node, is_not_float) ? "it has a tensor that is not float32" : NULL;
}

bool same_encoding(const nnc_tensor *a, const nnc_tensor *b) {
    const nnc_quantization *p = &a->quantization;
    const nnc_quantization *q = &b->quantization;
    return a->type == b->type && p->count == q->count && p->count <= 1 &&
           (p->count == 0 || (*p->scales == *q->scales && *p->zero_points == *q->zero_points));
}

/* `name` is "Op" or "domain.Op". */
static bool is_named(const nnc_node *node, const char *name) {
    if (!node->domain[0])
        return name[0] == node->op[0] && strcmp(node->op, name) == 0;
    const size_t length = strlen(node->domain);
    return strncmp(name, node->domain, length) == 0 && name[length] == '.' &&
           strcmp(name + length + 1, node->op) == 0;
}

/* The first row that could be the node's. */
static size_t first_row(const nnc_node *node) {
    size_t low = 0;
    for (size_t high = NNC_COUNT(rules); low < high;) {
        const size_t middle = (low + high) / 2;
        const char *name = cpu_operators[middle];
        const char *op = name[0] < 'a' ? name : strchr(name, '.') + 1;
        if (op[0] == node->op[0] ? strcmp(op, node->op) < 0 : op[0] < node->op[0])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const cpu_rule *rule_for(const nnc_node *node, const char **refusal) {
    if (any_tensor(node, is_empty)) {
        *refusal = "it has an empty tensor";
        return NULL;
    }
    *refusal = "there is no tuned kernel for it";
    for (size_t i = first_row(node); i < NNC_COUNT(rules) && is_named(node, cpu_operators[i]);
         i++) {
        *refusal = rules[i]->refusal ? rules[i]->refusal(node) : NULL;
        if (!*refusal)
            return rules[i];
    }
    return NULL;
}

nnc_status cpu_claim(void *backend, const nnc_node *node) {
    const cpu_backend *cpu = backend;
    const char *refusal = NULL;
    return rule_for(node, &refusal) ? NNC_OK
                                    : cpu->host->fail(NNC_ERROR_UNSUPPORTED, "%s", refusal);
}
