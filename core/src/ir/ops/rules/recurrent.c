/* Operators that carry a state along a sequence. */
#include "base/text.h"
#include "rulekit/schemas.h"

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

static const op_rule rules[] = {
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

OP_FAMILY(recurrent_family, "Recurrent", "", rules);
