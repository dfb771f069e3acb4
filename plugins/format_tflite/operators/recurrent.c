/* LSTM, RNN and SVDF. ONNX's own recurrent operators lack the cell's clipping, projection, layer
 * normalization and quantized weights, so a cell is spelt out and scanned over the sequence. */
#include "operators/converters.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATE_COUNT, NO_OPERAND = 1000 };

/* An LSTM's operands, counted from its first weights. */
enum {
    WEIGHTS = 0,
    RECURRENT = 4,
    PEEPHOLES = 8,
    BIASES = 11,
    PROJECTION = 15,
    PROJECTION_BIAS = 16
};

/* An RNN's, counted the same way. */
enum { RNN_RECURRENT = 1, RNN_BIAS, RNN_STATE };

typedef struct cell {
    bool is_lstm;
    uint32_t first;  /* operand of the first weights */
    uint32_t states; /* operand of the hidden state, which an LSTM's cell state follows */
    uint32_t norms;  /* operand of the first gate's normalization weights */
    int32_t activation;
    float cell_clip, projection_clip;
    bool asymmetric;
} cell;

static value clip_if_set(reader *r, value x, float limit) {
    return limit > 0 ? clip(r, x, -limit, limit) : x;
}

/* Without input weights, the input gate is the forget gate's complement. */
static int first_gate(reader *r, const cell *c) {
    return !c->is_lstm || has_operand(r, c->first + WEIGHTS) ? 0 : 1;
}

/* Weights that no matrix product reads. */
static value factors(reader *r, uint32_t position) {
    return weights_operand(r, position, AXIS_AS_STATED, true);
}

/* Unlike a layer's, it has a scale of its own. */
static value cell_bias(reader *r, uint32_t position) {
    if (!has_operand(r, position))
        return NULL;
    const nnc_tensor_spec spec = tensor_spec(r, operand_table(r, position));
    return is_quantized(&spec) ? operand(r, position) : encode(r, operand(r, position), &spec);
}

static int gate_count(const cell *c) {
    return c->is_lstm ? GATE_COUNT : 1;
}

/* What the input gives each gate. It needs no state, so it is computed for all steps at once. */
static void feed_gates(reader *r, const cell *c, value x, value *fed) {
    for (int gate = first_gate(r, c); gate < gate_count(c); gate++) {
        const uint32_t bias = c->first + (c->is_lstm ? BIASES + gate : RNN_BIAS);
        const value added = has_operand(r, c->norms + gate) ? NULL : cell_bias(r, bias);
        fed[gate] = dense(r, x, c->first + WEIGHTS + gate, added, c->asymmetric);
    }
}

static value lstm_gate(reader *r, const cell *c, int gate, value fed, value hidden, value memory) {
    const uint32_t peephole = c->first + PEEPHOLES + (gate == OUTPUT_GATE ? 2 : gate);
    value x =
        APPLY(r, "Add", fed, dense(r, hidden, c->first + RECURRENT + gate, NULL, c->asymmetric));
    if (gate != CELL_GATE && has_operand(r, peephole))
        x = APPLY(r, "Add", x, APPLY(r, "Mul", memory, factors(r, peephole)));
    if (has_operand(r, c->norms + gate))
        x = apply(
            r, "LayerNormalization",
            NNC_INPUTS(x, operand(r, c->norms + gate), cell_bias(r, c->first + BIASES + gate)),
            NNC_ATTRS(NNC_FLOATS("epsilon", 1e-8F)));
    return gate == CELL_GATE ? activate(r, x, c->activation) : APPLY(r, "Sigmoid", x);
}

/* Rounds and saturates a value as the state that is this operand would. */
static value as_state(reader *r, uint32_t position, value x) {
    if (!operand_is_quantized(r, position))
        return x;
    return cast(r, quantize_as(r, operand_table(r, position), x), NNC_FLOAT32);
}

static void step(reader *r, const cell *c, const value *fed, value state[2]) {
    if (!c->is_lstm) {
        const value recalled = dense(r, state[0], c->first + RNN_RECURRENT, NULL, c->asymmetric);
        state[0] = activate(r, APPLY(r, "Add", fed[0], recalled), c->activation);
        return;
    }
    value gates[GATE_COUNT] = {0};
    for (int gate = first_gate(r, c); gate < OUTPUT_GATE; gate++)
        gates[gate] = lstm_gate(r, c, gate, fed[gate], state[0], state[1]);
    if (first_gate(r, c))
        gates[INPUT_GATE] = APPLY(r, "Sub", float_scalar(r, 1), gates[FORGET_GATE]);
    const value kept = APPLY(r, "Mul", gates[FORGET_GATE], state[1]);
    state[1] =
        clip_if_set(r, APPLY(r, "Add", kept, APPLY(r, "Mul", gates[INPUT_GATE], gates[CELL_GATE])),
                    c->cell_clip);
    state[1] = as_state(r, c->states + 1, state[1]);
    gates[OUTPUT_GATE] = lstm_gate(r, c, OUTPUT_GATE, fed[OUTPUT_GATE], state[0], state[1]);
    state[0] = APPLY(r, "Mul", gates[OUTPUT_GATE], activate(r, state[1], c->activation));
    if (has_operand(r, c->first + PROJECTION)) {
        const value bias = cell_bias(r, c->first + PROJECTION_BIAS);
        state[0] = clip_if_set(r, dense(r, state[0], c->first + PROJECTION, bias, c->asymmetric),
                               c->projection_clip);
    }
    state[0] = as_state(r, c->states, state[0]);
}

static uint32_t state_count(const cell *c) {
    return c->is_lstm ? 2 : 1;
}

/* A stored state starts with the placeholder's batch size, so it is spread over that of the input.
 * The Reshape fails if it was carried over from a larger batch. */
static void read_states(reader *r, const cell *c, value x, int64_t batch_axis, value *state) {
    const value batch = slice(r, APPLY(r, "Shape", x), 0, batch_axis, batch_axis + 1);
    for (uint32_t i = 0; i < state_count(c); i++) {
        const value stored = cast(r, operand(r, c->states + i), NNC_FLOAT32);
        const value shape =
            JOIN(r, 0, batch, slice(r, APPLY(r, "Shape", stored), 0, -1, INT64_MAX));
        state[i] = reshape(r, APPLY(r, "Expand", stored, shape), shape);
    }
}

static void keep_states(reader *r, const cell *c, const value *state) {
    for (uint32_t i = 0; i < state_count(c); i++)
        update_operand(r, c->states + i, state[i]);
}

static value run_once(reader *r, const cell *c) {
    const value x = operand(r, 0);
    value fed[GATE_COUNT] = {0};
    value state[2] = {0};
    read_states(r, c, x, 0, state);
    feed_gates(r, c, x, fed);
    step(r, c, fed, state);
    keep_states(r, c, state);
    return state[0];
}

static value run_sequence(reader *r, const cell *c, bool time_major, bool backwards) {
    const uint32_t states = state_count(c);
    const int skipped = first_gate(r, c);
    const uint32_t scanned = (uint32_t)(gate_count(c) - skipped);
    value x = operand(r, 0);
    value fed[GATE_COUNT] = {0};
    value inputs[2 + GATE_COUNT] = {0};
    value state[3] = {0};
    x = time_major ? x : TRANSPOSE(r, x, 1, 0, 2);
    x = backwards ? reversed(r, x, 0, -1, INT64_MIN) : x;
    read_states(r, c, x, 1, inputs);
    feed_gates(r, c, x, fed);
    /* Weights belong to the outer graph, where other operators may read them too. */
    for (uint32_t i = 1; i < r->inputs.count; i++)
        optional_operand(r, i);

    const body b = begin_body(r);
    for (uint32_t i = 0; i < states; i++)
        state[i] = body_input(r, NNC_FLOAT32);
    for (uint32_t i = 0; i < scanned; i++) {
        inputs[states + i] = fed[skipped + i];
        fed[skipped + i] = body_input(r, NNC_FLOAT32);
    }
    step(r, c, fed, state);
    state[states] = state[0];
    const nnc_attr attrs[] = {end_body(r, &b, "body", states + 1, state),
                              NNC_INTS("num_scan_inputs", scanned)};
    add_node(r,
             (nnc_node_spec){.op = "Scan",
                             .input_count = states + scanned,
                             .inputs = inputs,
                             .output_count = states + 1,
                             .attr_count = 2,
                             .attrs = attrs},
             state);
    keep_states(r, c, state);
    x = backwards ? reversed(r, state[states], 0, -1, INT64_MIN) : state[states];
    return time_major ? x : TRANSPOSE(r, x, 1, 0, 2);
}

static void run_both_ways(reader *r, const cell *forwards, const cell *backwards, bool time_major,
                          bool merge) {
    const value first = run_sequence(r, forwards, time_major, false);
    const value second = run_sequence(r, backwards, time_major, true);
    set_result(r, 0, merge ? JOIN(r, 2, first, second) : first, AS_IN_FILE);
    if (!merge)
        set_result(r, 1, second, AS_IN_FILE);
}

static cell lstm_cell(reader *r, uint32_t first, uint32_t states, uint32_t norms,
                      int asymmetric_field) {
    enum { ACTIVATION, CELL_CLIP, PROJECTION_CLIP };
    const flat_table o = r->options;
    return (cell){.is_lstm = true,
                  .first = first,
                  .states = states,
                  .norms = norms,
                  .activation = flat_byte(o, ACTIVATION),
                  .cell_clip = flat_float(o, CELL_CLIP),
                  .projection_clip = flat_float(o, PROJECTION_CLIP),
                  .asymmetric = flat_byte(o, asymmetric_field)};
}

void convert_lstm(reader *r, const converter *c) {
    enum { BASIC_KERNEL = 3, TIME_MAJOR = 3, ASYMMETRIC, DIAGONAL };
    enum { FIRST_WEIGHTS = 1, STATES = 18, NORMS = 20 };
    const cell lstm = lstm_cell(r, FIRST_WEIGHTS, STATES, NORMS, ASYMMETRIC);
    const bool sequence = c->variant == WHOLE_SEQUENCE;
    if (flat_byte(r->options, sequence ? DIAGONAL : BASIC_KERNEL))
        refuse(r, sequence ? "with diagonal recurrent weights" : "with the basic kernel");
    else
        set_result(r, 0,
                   sequence ? run_sequence(r, &lstm, flat_byte(r->options, TIME_MAJOR), false)
                            : run_once(r, &lstm),
                   AS_IN_FILE);
}

void convert_bidirectional_lstm(reader *r, const converter *c) {
    enum { MERGE = 3, TIME_MAJOR, ASYMMETRIC };
    enum {
        FORWARD_WEIGHTS = 1,
        BACKWARD_WEIGHTS = 18,
        FORWARD_STATES = 35,
        BACKWARD_STATES = 37,
        AUXILIARY_INPUT = 39
    };
    (void)c;
    const cell forwards = lstm_cell(r, FORWARD_WEIGHTS, FORWARD_STATES, NO_OPERAND, ASYMMETRIC);
    const cell backwards = lstm_cell(r, BACKWARD_WEIGHTS, BACKWARD_STATES, NO_OPERAND, ASYMMETRIC);
    const bool time_major = !flat_has(r->options, TIME_MAJOR) || flat_byte(r->options, TIME_MAJOR);
    if (has_operand(r, AUXILIARY_INPUT))
        refuse(r, "with an auxiliary input");
    else
        run_both_ways(r, &forwards, &backwards, time_major, flat_byte(r->options, MERGE));
}

static cell rnn_cell(reader *r, uint32_t first, int activation_field, int asymmetric_field) {
    return (cell){.first = first,
                  .states = first + RNN_STATE,
                  .norms = NO_OPERAND,
                  .activation = flat_byte(r->options, activation_field),
                  .asymmetric = flat_byte(r->options, asymmetric_field)};
}

void convert_rnn(reader *r, const converter *c) {
    enum { ACTIVATION, ASYMMETRIC };
    enum { TIME_MAJOR, SEQUENCE_ACTIVATION, SEQUENCE_ASYMMETRIC };
    if (c->variant == WHOLE_SEQUENCE) {
        const cell rnn = rnn_cell(r, 1, SEQUENCE_ACTIVATION, SEQUENCE_ASYMMETRIC);
        set_result(r, 0, run_sequence(r, &rnn, flat_byte(r->options, TIME_MAJOR), false),
                   AS_IN_FILE);
    } else {
        const cell rnn = rnn_cell(r, 1, ACTIVATION, ASYMMETRIC);
        set_result(r, 0, run_once(r, &rnn), AS_IN_FILE);
    }
}

void convert_bidirectional_rnn(reader *r, const converter *c) {
    enum { TIME_MAJOR, ACTIVATION, MERGE, ASYMMETRIC };
    enum { FORWARD_WEIGHTS = 1, BACKWARD_WEIGHTS = 5, AUXILIARY_INPUT = 9 };
    (void)c;
    const cell forwards = rnn_cell(r, FORWARD_WEIGHTS, ACTIVATION, ASYMMETRIC);
    const cell backwards = rnn_cell(r, BACKWARD_WEIGHTS, ACTIVATION, ASYMMETRIC);
    if (has_operand(r, AUXILIARY_INPUT))
        refuse(r, "with an auxiliary input");
    else
        run_both_ways(r, &forwards, &backwards, flat_byte(r->options, TIME_MAJOR),
                      flat_byte(r->options, MERGE));
}

/* Each filter keeps its recent features, and weighs them over time. */
void convert_svdf(reader *r, const converter *c) {
    enum { RANK, ACTIVATION, ASYMMETRIC };
    enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, STATE };
    (void)c;
    const nnc_shape time = operand_shape(r, TIME_WEIGHTS);
    const value features = as_state(
        r, STATE,
        dense(r, operand(r, INPUT), FEATURE_WEIGHTS, NULL, flat_byte(r->options, ASYMMETRIC)));
    const value past =
        APPLY(r, "Reshape", operand(r, STATE), INT_LIST(r, -1, time.dims[0], time.dims[1]));
    const value recent = JOIN(r, 2, slice(r, past, 2, 1, INT64_MAX),
                              APPLY(r, "Unsqueeze", features, INT_LIST(r, 2)));
    update_operand(r, STATE, APPLY(r, "Reshape", recent, INT_LIST(r, 0, -1)));

    const value weighed = APPLY(r, "Mul", recent, factors(r, TIME_WEIGHTS));
    const value by_unit = APPLY(r, "Reshape", weighed,
                                INT_LIST(r, 0, -1, flat_int(r->options, RANK, 0) * time.dims[1]));
    value y = reduce(r, "ReduceSum", by_unit, INT_LIST(r, 2), false);
    if (has_operand(r, BIAS))
        y = APPLY(r, "Add", y, cell_bias(r, BIAS));
    /* The integer kernel applies no activation, whatever the file says. */
    if (!operand_is_quantized(r, INPUT))
        y = activate(r, y, flat_byte(r->options, ACTIVATION));
    set_result(r, 0, y, AS_IN_FILE);
}
