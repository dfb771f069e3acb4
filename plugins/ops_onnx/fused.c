/* The fused operators that ONNX Runtime's optimizer leaves in saved models. They are taken apart
 * again, and backends fuse what suits them. */
#include "rulekit/rule.h"

/* Copies those of the node's attributes that are not about its activation. */
static uint32_t attrs_but_activation(const emitter *e, nnc_attr *attrs) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < e->node.attr_count; i++)
        if (strncmp(e->attrs[i].name, "activation", strlen("activation")) != 0)
            attrs[count++] = e->attrs[i];
    return count;
}

static nnc_status fused_conv(emitter *e) {
    nnc_attr attrs[MAX_ATTRS];
    value_list values;
    const uint32_t count = attrs_but_activation(e, attrs);
    const nnc_tensor *y =
        apply(e, "Conv", NNC_INPUTS(input(e, 0), input(e, 1), input(e, 2)), count, attrs);
    if (input(e, 3))
        y = binary(e, "Add", y, input(e, 3));
    if (attr_is(e, "activation", "Identity"))
        return give(e, 0, y);
    static const char *const bounds[] = {"min", "max"}, *const factors[] = {"alpha", "beta"};
    const char *const *names = attr_is(e, "activation", "Clip") ? bounds : factors;
    NNC_TRY(read_reals(e, "activation_params", NO_INPUT, &values));
    NNC_TRY(expect_range(e, "the number of activation_params", values.count, 0, 2));
    for (int64_t i = 0; i < values.count; i++)
        attrs[i] = NNC_FLOAT_ARRAY(names[i], 1, &values.reals[i]);
    return lower(e, nnc_attr_string(&e->node, "activation", ""), NNC_INPUTS(y),
                 (uint32_t)values.count, attrs);
}

static nnc_status fused_gemm(emitter *e) {
    const size_t prefix = strlen("activation_");
    nnc_attr attrs[MAX_ATTRS];
    uint32_t count = attrs_but_activation(e, attrs);
    const nnc_tensor *y = apply(e, "Gemm", e->node.input_count, e->inputs, count, attrs);
    count = 0;
    for (uint32_t i = 0; i < e->node.attr_count; i++) {
        if (strncmp(e->attrs[i].name, "activation_", prefix) != 0)
            continue;
        attrs[count] = e->attrs[i];
        attrs[count++].name += prefix;
    }
    return lower(e, nnc_attr_string(&e->node, "activation", ""), NNC_INPUTS(y), count, attrs);
}

/* Moves the first axis to just before the last. */
static const nnc_tensor *batch_to_front(emitter *e, const nnc_tensor *x) {
    nnc_shape order = {.rank = x->shape.rank};
    for (int64_t axis = 0; axis < order.rank; axis++)
        order.dims[axis] = axis < order.rank - 2 ? axis + 1 : axis;
    if (order.rank >= 2)
        order.dims[order.rank - 2] = 0;
    return transpose(e, x, order);
}

static nnc_status fused_matmul(emitter *e) {
    const nnc_tensor *a = input(e, 0), *b = input(e, 1);
    if (int_attr(e, "transBatchA"))
        a = batch_to_front(e, a);
    if (int_attr(e, "transBatchB"))
        b = batch_to_front(e, b);
    if (int_attr(e, "transA") && a->shape.rank > 1)
        a = swap_axes(e, a, a->shape.rank - 2, a->shape.rank - 1);
    const nnc_tensor *y = apply(e, "MatMul", NNC_INPUTS(a, b), 1, find_attr(e, "transB"));
    return give(e, 0, scaled(e, y, real_attr(e, "alpha")));
}

/* Adds a tensor, if there is one, that must not make x larger. */
static const nnc_tensor *plus(emitter *e, const nnc_tensor *x, const nnc_tensor *term) {
    expect_fits(e, term, "an addend", &x->shape);
    return term ? binary(e, "Add", x, term) : x;
}

/* Gelu, BiasGelu and FastGelu. */
static nnc_status gelu(emitter *e) {
    return lower(e, "Gelu", NNC_INPUTS(plus(e, input(e, 0), input(e, 1))),
                 NNC_ATTRS(NNC_STRING("approximate", op_is(e, "FastGelu") ? "tanh" : "none")));
}

static nnc_status quick_gelu(emitter *e) {
    return lower(e, "Swish", NNC_INPUTS(input(e, 0)), 1, find_attr(e, "alpha"));
}

static nnc_status skip_normalization(emitter *e) {
    const bool centres = op_is(e, "SkipLayerNormalization");
    const nnc_tensor *sum = plus(e, plus(e, input(e, 0), input(e, centres ? 4 : 3)), input(e, 1));
    const uint32_t with_statistics = centres ? 3 : 2;
    const uint32_t count = e->node.output_count == 1 ? 1 : with_statistics;
    const nnc_tensor *made[3] = {0};
    apply_all(e, centres ? "LayerNormalization" : "SimplifiedLayerNormalization",
              NNC_INPUTS(sum, input(e, 2), centres ? input(e, 3) : NULL), 1,
              find_attr(e, "epsilon"), count, made);
    if (count > 1) {
        give(e, 1, centres ? made[1] : filled(e, e->type, made[1]->shape, 0));
        give(e, 2, made[count - 1]);
        give(e, 3, sum);
    }
    return give(e, 0, made[0]);
}

enum { TOKENS, SEGMENTS, WORDS, PLACES, KINDS, SCALE, BIAS, MASK, POSITIONS };

/* QEmbedLayerNormalization has scales and then zero points for its five tables, after the mask. */
static const nnc_tensor *real_rows(emitter *e, uint32_t table, const nnc_tensor *indices) {
    enum { TABLES = BIAS - WORDS + 1 };
    const uint32_t scale = MASK + 1 + table - WORDS;
    const nnc_tensor *rows =
        indices ? binary(e, "Gather", input(e, table), indices) : input(e, table);
    if (!op_is(e, "QEmbedLayerNormalization"))
        return rows;
    return apply(e, "DequantizeLinear", NNC_INPUTS(rows, input(e, scale), input(e, scale + TABLES)),
                 NNC_NO_ATTRS);
}

static nnc_status embed_normalization(emitter *e) {
    const nnc_tensor *tokens = input(e, TOKENS), *mask = input(e, MASK);
    const nnc_tensor *positions = op_is(e, "QEmbedLayerNormalization") ? NULL : input(e, POSITIONS);
    NNC_TRY(expect_rank(e, tokens, "input_ids", 2, 2));
    NNC_TRY(expect_shape(e, mask, "the mask", tokens->shape));
    const nnc_tensor *sum = real_rows(e, WORDS, tokens);
    positions = positions ? positions : iota(e, dim(tokens, 1), 0);
    sum = plus(e, sum, real_rows(e, PLACES, positions));
    if (input(e, SEGMENTS))
        sum = plus(e, sum, real_rows(e, KINDS, input(e, SEGMENTS)));
    mask = mask ? cast(e, with_number(e, "Equal", mask, 1), NNC_INT32)
                : filled(e, NNC_INT32, tokens->shape, 0);
    give(e, 1, reshape(e, reduce(e, "ReduceSum", mask, 1, 2), NNC_SHAPE(dim(tokens, 0))));
    give(e, 2, sum);
    return lower(e, "LayerNormalization",
                 NNC_INPUTS(sum, real_rows(e, SCALE, NULL), real_rows(e, BIAS, NULL)), 1,
                 find_attr(e, "epsilon"));
}

/* Operators that ONNX has since taken in. */
static nnc_status adopted(emitter *e) {
    return lower_as(e, e->node.op);
}

#define ACTIVATION                                                                                 \
    CHOICE("activation", "Identity", "Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid",        \
           "HardSwish", "Tanh", "Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu")
#define PRODUCT REAL("alpha", 1), INT("transA", 0), INT("transB", 0)
#define EPSILON REAL("epsilon", 1e-12F)

static const op_rule rules[] = {
    {"BiasGelu", "TT", FLOATS, gelu, NULL, OP_LOWERED},
    {"EmbedLayerNormalization", "i|iTTTTTii", FLOATS, embed_normalization,
     ATTRS(EPSILON, OPTIONAL(INTS, "mask_index_type")), OP_LOWERED, .outputs = 3},
    {"FastGelu", "T|T", FLOATS, gelu, NULL, OP_LOWERED},
    {"FusedConv", "TT|TT", FLOATS, fused_conv,
     ATTRS(ACTIVATION, LIST_OF(FLOATS, "activation_params"), OPTIONAL(STRINGS, "auto_pad"),
           OPTIONAL(INTS, "group"), LIST_OF(INTS, "kernel_shape"), LIST_OF(INTS, "strides"),
           LIST_OF(INTS, "dilations"), LIST_OF(INTS, "pads")),
     OP_LOWERED},
    {"FusedGemm", "TT|T", FLOATS, fused_gemm,
     ATTRS(PRODUCT, REAL("beta", 1), ACTIVATION, OPTIONAL(FLOATS, "activation_alpha"),
           OPTIONAL(FLOATS, "activation_beta"), OPTIONAL(FLOATS, "activation_gamma")),
     OP_LOWERED},
    {"FusedMatMul", "TT", FLOATS, fused_matmul,
     ATTRS(PRODUCT, INT("transBatchA", 0), INT("transBatchB", 0)), OP_LOWERED},
    {"Gelu", "T", FLOATS, gelu, NULL, OP_LOWERED},
    {"GridSample", "Tf", ANY_TYPE, adopted,
     ATTRS(OPTIONAL(INTS, "align_corners"), OPTIONAL(STRINGS, "mode"),
           OPTIONAL(STRINGS, "padding_mode")),
     OP_LOWERED},
    {"QEmbedLayerNormalization", "i|innnnnifffffnnnnn", 0, embed_normalization, ATTRS(EPSILON),
     OP_LOWERED, .outputs = 2},
    {"QuickGelu", "T", FLOATS, quick_gelu, ATTRS(REAL("alpha", 1.702F)), OP_LOWERED},
    {"SkipLayerNormalization", "TTT|TT", FLOATS, skip_normalization, ATTRS(EPSILON), OP_LOWERED,
     .outputs = 4},
    {"SkipSimplifiedLayerNormalization", "TTT|T", FLOATS, skip_normalization, ATTRS(EPSILON),
     OP_LOWERED, .outputs = 4},
    {"TransposeMatMul", "TT", FLOATS, fused_matmul, ATTRS(PRODUCT), OP_LOWERED},
    {"Trilu", "T|i", ANY_TYPE, adopted, ATTRS(OPTIONAL(INTS, "upper")), OP_LOWERED},
};

OP_FAMILY(fused_lowerings, "Fused by ONNX Runtime", "com.microsoft", rules);
