/* Operators that carry a state along a sequence. */
#include "base/text.h"
#include "ir/ops/rule.h"

typedef struct activation {
    const char *name;
    int parameter_count;
    float defaults[2];
} activation;

static const activation activations[] = {
    {"Sigmoid"},
    {"Tanh"},
    {"Relu"},
    {"Softsign"},
    {"Softplus"},
    {"LeakyRelu", 1, {0.01F}},
    {"ThresholdedRelu", 1, {1}},
    {"Elu", 1, {1}},
    {"HardSigmoid", 2, {0.2F, 0.5F}},
    {"Affine", 2, {1, 0}},
    {"ScaledTanh", 2, {1, 1}},
};

static const activation *find_activation(const char *name) {
    for (size_t i = 0; i < NNC_COUNT(activations); i++)
        if (text_equal_folded(activations[i].name, name))
            return &activations[i];
    return NULL;
}

/* Names every activation, and lists every alpha and beta that those take. */
static nnc_status settle_activations(emitter *e, int64_t directions, int64_t each) {
    static const char *const lists[] = {"activation_alpha", "activation_beta"};
    const nnc_attr *named = find_attr(e, "activations");
    const int64_t count = directions * each, named_count = named ? named->count : 0;
    const char *names[MAX_LISTED] = {0};
    float values[2][MAX_LISTED] = {0};
    uint32_t used[2] = {0};
    EXPECT(e, named_count == 0 || named_count == count || (each == 1 && named_count == 2),
           "activations must name %" PRId64 " functions", count);
    for (int64_t i = 0; i < count; i++) {
        const char *name = each > 1 && i % each == 0 ? "Sigmoid" : "Tanh";
        const activation *a = find_activation(named_count ? named->strings[i] : name);
        EXPECT(e, a, "%s is not an activation", named_count ? named->strings[i] : name);
        names[i] = a->name;
        for (int p = 0; p < 2 && p < a->parameter_count; p++) {
            const nnc_attr *given = find_attr(e, lists[p]);
            const uint32_t at = used[p]++;
            values[p][at] = given && at < given->count ? given->floats[at] : a->defaults[p];
        }
    }
    set_strings(e, "activations", count, names);
    for (int p = 0; p < 2; p++)
        set_reals(e, lists[p], used[p], values[p]);
    return NNC_OK;
}

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };

static nnc_status emit_recurrence(emitter *e, bool batch_first, int64_t directions,
                                  int64_t hidden) {
    const int64_t steps = dim(input(e, X), 0), batch = dim(input(e, X), 1);
    const result state = {e->type, NNC_SHAPE(directions, batch, hidden)};
    const result results[] = {{e->type, NNC_SHAPE(steps, directions, batch, hidden)}, state, state};
    const nnc_tensor *made[MAX_RESULTS] = {0};
    NNC_TRY(expect_shape(e, input(e, LENGTHS), "sequence_lens", NNC_SHAPE(batch)));
    NNC_TRY(expect_shape(e, input(e, INITIAL_H), "initial_h", state.shape));
    NNC_TRY(expect_shape(e, input(e, INITIAL_C), "initial_c", state.shape));
    if (!batch_first)
        return emit_all(e, e->rule->outputs, results);
    NNC_TRY(emit_step(e, e->rule->outputs, results, made));
    for (uint32_t i = 0; i < e->node.output_count; i++)
        give(e, i, transpose(e, made[i], i == 0 ? NNC_SHAPE(2, 0, 1, 3) : NNC_SHAPE(1, 0, 2)));
    return e->status;
}

static int64_t gate_count(const emitter *e) {
    if (op_is(e, "LSTM"))
        return 4;
    return op_is(e, "GRU") ? 3 : 1;
}

static nnc_status recurrence(emitter *e) {
    const int64_t gates = gate_count(e);
    const int64_t directions = attr_is(e, "direction", "bidirectional") ? 2 : 1;
    const bool batch_first = int_attr(e, "layout");
    NNC_TRY(expect_rank(e, input(e, X), "X", 3, 3));
    NNC_TRY(expect_rank(e, input(e, R), "R", 3, 3));
    const int64_t hidden = nnc_attr_int(&e->node, "hidden_size", dim(input(e, R), 2));
    NNC_TRY(expect_range(e, "hidden_size", hidden, 1, MAX_EXTENT));
    const int64_t rows = gates * hidden;
    NNC_TRY(expect_shape(e, input(e, W), "W", NNC_SHAPE(directions, rows, dim(input(e, X), 2))));
    NNC_TRY(expect_shape(e, input(e, R), "R", NNC_SHAPE(directions, rows, hidden)));
    NNC_TRY(expect_shape(e, input(e, BIAS), "B", NNC_SHAPE(directions, 2 * rows)));
    NNC_TRY(expect_shape(e, input(e, PEEPHOLES), "P", NNC_SHAPE(directions, 3 * hidden)));
    EXPECT(e, !find_attr(e, "clip") || real_attr(e, "clip") > 0, "clip must be positive");
    NNC_TRY(settle_activations(e, directions, gates > 1 ? gates - 1 : 1));
    for (uint32_t i = 0; batch_first && i < e->node.input_count; i++)
        if (input(e, i) && (i == X || i == INITIAL_H || i == INITIAL_C))
            e->inputs[i] = transpose(e, input(e, i), NNC_SHAPE(1, 0, 2));
    set_int(e, "layout", 0);
    set_int(e, "hidden_size", hidden);
    return emit_recurrence(e, batch_first, directions, hidden);
}

/* [directions, depth, rows] of 8 bits, as LSTM's [directions, rows, depth]. The scale, which the
 * zero point follows, is one for each direction or for each row of each. */
static const nnc_tensor *real_weights(emitter *e, uint32_t weights, uint32_t scale) {
    const nnc_tensor *stored = input(e, weights), *parameters[2];
    for (uint32_t i = 0; i < 2; i++) {
        const nnc_tensor *given = input(e, scale + i);
        parameters[i] = reshape(e, cast(e, given, e->type), NNC_SHAPE(dim(stored, 0), 1, -1));
        expect_fits(e, parameters[i], "a scale or zero point", &stored->shape);
    }
    const nnc_tensor *steps = binary(e, "Sub", cast(e, stored, e->type), parameters[1]);
    return swap_axes(e, binary(e, "Mul", steps, parameters[0]), 1, 2);
}

/* What ONNX Runtime's dynamic quantization makes of an LSTM. It computes in float here. */
static nnc_status quantized_lstm(emitter *e) {
    enum { W_SCALE = PEEPHOLES + 1, W_ZERO_POINT, R_SCALE, R_ZERO_POINT };
    const nnc_tensor *made[3];
    EXPECT(e,
           input(e, W_SCALE) && input(e, W_ZERO_POINT) && input(e, R_SCALE) &&
               input(e, R_ZERO_POINT),
           "W and R each need a scale and a zero point");
    NNC_TRY(expect_rank(e, input(e, W), "W", 3, 3));
    NNC_TRY(expect_rank(e, input(e, R), "R", 3, 3));
    e->inputs[W] = real_weights(e, W, W_SCALE);
    e->inputs[R] = real_weights(e, R, R_SCALE);
    apply_all(e, "LSTM", PEEPHOLES + 1, e->inputs, e->node.attr_count, e->attrs, NNC_COUNT(made),
              made);
    for (uint32_t i = 0; i < NNC_COUNT(made); i++)
        give(e, i, made[i]);
    return e->status;
}

static nnc_status expect_gate(emitter *e, uint32_t index, const char *role, bool wanted,
                              int64_t width, int64_t other_width) {
    const nnc_tensor *query = input(e, 0), *gate = input(e, index);
    EXPECT(e, wanted == (gate != NULL), "this update_rule %s %s", wanted ? "needs" : "has no",
           role);
    if (gate && gate->shape.rank == 3 && dim(gate, 2) == other_width)
        width = other_width;
    return expect_shape(e, gate, role, NNC_SHAPE(dim(query, 0), dim(query, 1), width));
}

static nnc_status linear_attention(emitter *e) {
    const nnc_tensor *query = input(e, 0), *value = input(e, 2);
    const char *rule = nnc_attr_string(&e->node, "update_rule", "");
    const int64_t query_heads = int_attr(e, "q_num_heads"), key_heads = int_attr(e, "kv_num_heads");
    const int64_t heads = int_attr(e, "v_num_heads") ? int_attr(e, "v_num_heads") : key_heads;
    NNC_TRY(expect_rank(e, query, "the query", 3, 3));
    NNC_TRY(expect_rank(e, value, "the value", 3, 3));
    EXPECT(e,
           key_heads > 0 && heads > 0 && query_heads > 0 && query_heads % key_heads == 0 &&
               heads % key_heads == 0 && (heads == key_heads || query_heads == key_heads) &&
               dim(query, 2) % query_heads == 0 && dim(query, 2) > 0 &&
               dim(value, 2) % heads == 0 && dim(value, 2) > 0,
           "the numbers of heads do not fit each other or the inputs");
    const int64_t batch = dim(query, 0), steps = dim(query, 1);
    const int64_t depth = dim(query, 2) / query_heads, width = dim(value, 2) / heads;
    const nnc_shape state = NNC_SHAPE(batch, heads, depth, width);
    NNC_TRY(expect_shape(e, input(e, 1), "the key", NNC_SHAPE(batch, steps, key_heads * depth)));
    NNC_TRY(expect_shape(e, value, "the value", NNC_SHAPE(batch, steps, heads * width)));
    NNC_TRY(expect_shape(e, input(e, 3), "past_state", state));
    NNC_TRY(expect_gate(e, 4, "decay", strstr(rule, "gated"), heads, times(heads, depth)));
    NNC_TRY(expect_gate(e, 5, "beta", strstr(rule, "delta"), heads, 1));
    drop_attr(e, "chunk_size");
    const nnc_type kept = input(e, 3) ? input(e, 3)->type : e->type;
    const int64_t readers = query_heads > heads ? query_heads : heads;
    return emit_all(e, e->node.output_count > 2 ? 3 : 2,
                    NNC_LIST(result, {e->type, NNC_SHAPE(batch, steps, times(readers, width))},
                             {kept, state}, {kept, NNC_SHAPE(batch, steps, heads, depth, width)}));
}

static nnc_status causal_conv(emitter *e) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1), *past = input(e, 3);
    const int64_t dilation = int_attr(e, "dilation");
    NNC_TRY(expect_rank(e, x, "the input", 3, 3));
    NNC_TRY(expect_rank(e, weights, "the weight", 3, 3));
    NNC_TRY(expect_shape(e, weights, "the weight", NNC_SHAPE(dim(x, 1), 1, dim(weights, 2))));
    NNC_TRY(expect_range(e, "dilation", dilation, 1, MAX_EXTENT));
    const nnc_shape state = NNC_SHAPE(dim(x, 0), dim(x, 1), times(dim(weights, 2) - 1, dilation));
    NNC_TRY(expect_shape(e, past, "past_state", state));
    const nnc_tensor *all = concat(e, past ? past : filled(e, e->type, state, 0), x, 2);
    NNC_TRY(give(e, 1, slice(e, all, 2, dim(x, 2), INT64_MAX)));
    if (count_of(x) == 0)
        return give(e, 0, x);
    x = apply(e, "Conv", NNC_INPUTS(all, weights, input(e, 2)),
              NNC_ATTRS(NNC_INTS("group", dim(x, 1)), NNC_INTS("dilations", dilation)));
    return give(e, 0, attr_is(e, "activation", "none") ? x : unary(e, "Swish", x));
}

#define RECURRENCE                                                                                 \
    LIST_OF(STRINGS, "activations"), LIST_OF(FLOATS, "activation_alpha"),                          \
        LIST_OF(FLOATS, "activation_beta"), OPTIONAL(FLOATS, "clip"),                              \
        CHOICE("direction", "forward", "reverse", "bidirectional"), OPTIONAL(INTS, "hidden_size"), \
        INT("layout", 0)

static const op_rule rules[] = {
    {"CausalConvWithState", "TT|TT", FLOATS, causal_conv,
     ATTRS(CHOICE("activation", "none", "silu", "swish"), INT("dilation", 1)), OP_LOWERED,
     .outputs = 2},
    {"GRU", "TTT|TiT", FLOATS, recurrence, ATTRS(RECURRENCE, INT("linear_before_reset", 0)),
     .outputs = 2, .since = 3},
    {"LinearAttention", "TTT|fTT", FLOATS, linear_attention,
     ATTRS(REQUIRED(INTS, "q_num_heads"), REQUIRED(INTS, "kv_num_heads"), INT("v_num_heads", 0),
           REAL("scale", 0), OPTIONAL(INTS, "chunk_size"),
           CHOICE("update_rule", "gated_delta", "linear", "gated", "delta")),
     OP_KEEPS_HALF, .outputs = 3},
    {"LSTM", "TTT|TiTTT", FLOATS, recurrence, ATTRS(RECURRENCE, INT("input_forget", 0)),
     .outputs = 3},
    {"RNN", "TTT|TiT", FLOATS, recurrence, ATTRS(RECURRENCE), .outputs = 2},
};

static const op_rule microsoft_rules[] = {
    {"DynamicQuantizeLSTM", "Tnn|TiTTTfnfn", FLOATS, quantized_lstm,
     ATTRS(RECURRENCE, INT("input_forget", 0)), OP_LOWERED, .outputs = 3},
};

OP_FAMILY(recurrent_family, "Recurrent", "", rules);
OP_FAMILY(runtime_recurrent_family, "Recurrent", "com.microsoft", microsoft_rules);
