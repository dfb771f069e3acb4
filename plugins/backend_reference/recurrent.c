/* LSTM, GRU and RNN. */
#include "functions.h"
#include "kernel.h"

#include <inttypes.h>
#include <math.h>

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum { MAX_GATES = 4, MAX_ACTIVATIONS = 3 };

typedef struct activation {
    row_function row;
    double parameters[2];
} activation;

/* One sequence, in one direction. */
typedef struct cell {
    const kernel_call *call;
    int64_t direction;
    int64_t size;
    double clip;
    activation activations[MAX_ACTIVATIONS];
    double *hidden;
    double *memory; /* an LSTM's cell state; a GRU's hidden state after its reset */
    double *gates;  /* the input's share of each, at first */
    double *recurrent;
} cell;

static size_t recurrence_scratch(const nnc_node *node) {
    const int64_t size = nnc_attr_int(node, "hidden_size", 0),
                  width = node->inputs[X]->shape.dims[2];
    return (size_t)(size * (2 + 2 * MAX_GATES) + width) * sizeof(double);
}

/* Activations take their alpha and beta from two lists, in order. */
static void read_activations(cell *c) {
    const nnc_node *node = c->call->node;
    const nnc_attr *names = nnc_node_attr(node, "activations", NNC_ATTR_STRINGS);
    const float *lists[] = {nnc_attr_floats(node, "activation_alpha"),
                            nnc_attr_floats(node, "activation_beta")};
    const int64_t each = names->count / dim(input(c->call, W), 0);
    for (int64_t i = 0; i < (c->direction + 1) * each; i++) {
        const function *f = find_function(names->strings[i]);
        activation *a = &c->activations[i % each];
        a->row = f->rows[REAL];
        for (int p = 0; p < 2 && f->parameters[p] && lists[p]; p++)
            a->parameters[p] = *lists[p]++;
    }
}

static double activate(const cell *c, int which, double x) {
    number value = {x};
    c->activations[which].row(&value, &value, 1, c->activations[which].parameters);
    return value.real;
}

static double gate(const cell *c, int which, double x) {
    return activate(c, which, x < -c->clip ? -c->clip : x > c->clip ? c->clip : x);
}

/* Rows [first, end) of W or R times a vector, plus that matrix's bias. */
static void project(const cell *c, uint32_t matrix, const double *vector, int64_t first,
                    int64_t end, double *results) {
    const view m = input(c->call, matrix), bias = input(c->call, BIAS);
    const int64_t rows = dim(m, 1), width = dim(m, 2);
    for (int64_t row = first; row < end && goes_on(c->call); row++) {
        const int64_t start = (c->direction * rows + row) * width;
        double sum =
            bias.shape ? get_real(bias, (2 * c->direction + (matrix == R)) * rows + row) : 0;
        for (int64_t k = 0; k < width; k++)
            sum += get_real(m, start + k) * vector[k];
        results[row] = sum;
    }
}

static double both_shares(const cell *c, int which, int64_t i) {
    return c->gates[which * c->size + i] + c->recurrent[which * c->size + i];
}

static void step_rnn(cell *c) {
    project(c, R, c->hidden, 0, c->size, c->recurrent);
    for (int64_t i = 0; i < c->size; i++)
        c->hidden[i] = gate(c, 0, both_shares(c, 0, i));
}

static void step_gru(cell *c) {
    enum { UPDATE, RESET, CANDIDATE };
    const bool resets_after = int_attr(c->call, "linear_before_reset");
    project(c, R, c->hidden, 0, CANDIDATE * c->size, c->recurrent);
    for (int64_t i = 0; i < c->size; i++)
        c->memory[i] = c->hidden[i] * (resets_after ? 1 : gate(c, 0, both_shares(c, RESET, i)));
    project(c, R, c->memory, CANDIDATE * c->size, 3 * c->size, c->recurrent);
    for (int64_t i = 0; i < c->size; i++) {
        const double update = gate(c, 0, both_shares(c, UPDATE, i));
        if (resets_after)
            c->recurrent[CANDIDATE * c->size + i] *= gate(c, 0, both_shares(c, RESET, i));
        c->hidden[i] =
            (1 - update) * gate(c, 1, both_shares(c, CANDIDATE, i)) + update * c->hidden[i];
    }
}

static double lstm_gate(const cell *c, int which, int64_t i) {
    const view peepholes = input(c->call, PEEPHOLES);
    const int64_t at = (3 * c->direction + which) * c->size + i;
    return gate(c, 0,
                both_shares(c, which, i) +
                    (peepholes.shape ? get_real(peepholes, at) * c->memory[i] : 0));
}

static void step_lstm(cell *c) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const bool coupled = int_attr(c->call, "input_forget");
    project(c, R, c->hidden, 0, MAX_GATES * c->size, c->recurrent);
    for (int64_t i = 0; i < c->size; i++) {
        const double admitted = lstm_gate(c, INPUT, i);
        const double retained = coupled ? 1 - admitted : lstm_gate(c, FORGET, i);
        c->memory[i] =
            retained * c->memory[i] + admitted * gate(c, 1, both_shares(c, CANDIDATE, i));
        c->hidden[i] = lstm_gate(c, OUTPUT, i) * activate(c, 2, c->memory[i]);
    }
}

static void load_reals(view x, int64_t start, int64_t count, double *values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = x.shape ? get_real(x, start + i) : 0;
}

static void store_reals(view y, int64_t start, int64_t count, const double *values) {
    for (int64_t i = 0; i < count; i++)
        set_real(y, start + i, values ? values[i] : 0);
}

static void run_sequence(cell *c, int64_t sequence, int64_t length) {
    const kernel_call *call = c->call;
    const view x = input(call, X);
    const int64_t batch = dim(x, 1), width = dim(x, 2), rows = dim(input(call, W), 1);
    const int64_t state = (c->direction * batch + sequence) * c->size;
    const bool backward = c->direction == 1 || attr_is(call, "direction", "reverse");
    void (*step)(cell *) = rows == c->size ? step_rnn : rows == 3 * c->size ? step_gru : step_lstm;
    double *token = c->recurrent + MAX_GATES * c->size;
    load_reals(input(call, INITIAL_H), state, c->size, c->hidden);
    load_reals(input(call, INITIAL_C), state, c->size, c->memory);
    for (int64_t i = 0; i < dim(x, 0) && goes_on(call); i++) {
        const int64_t time = backward && i < length ? length - 1 - i : i;
        if (i < length) {
            load_reals(x, (time * batch + sequence) * width, width, token);
            project(c, W, token, 0, rows, c->gates);
            step(c);
        }
        store_reals(output(call, 0), time * stride_of(output(call, 0), 0) + state, c->size,
                    i < length ? c->hidden : NULL);
    }
    const bool left_out = length == 0 && input(call, LENGTHS).shape;
    for (uint32_t i = 1; i < call->node->output_count; i++)
        store_reals(output(call, i), state, c->size,
                    left_out ? NULL
                    : i == 1 ? c->hidden
                             : c->memory);
}

static nnc_status recurrence(const kernel_call *call) {
    const view x = input(call, X), lengths = input(call, LENGTHS);
    cell c = {.call = call,
              .size = int_attr(call, "hidden_size"),
              .clip = nnc_attr_float(call->node, "clip", INFINITY),
              .hidden = call->scratch};
    c.memory = c.hidden + c.size;
    c.gates = c.memory + c.size;
    c.recurrent = c.gates + MAX_GATES * c.size;
    for (; c.direction < dim(input(call, W), 0); c.direction++) {
        read_activations(&c);
        for (int64_t sequence = 0; sequence < dim(x, 1); sequence++) {
            const int64_t length = lengths.shape ? get_index(lengths, sequence) : dim(x, 0);
            if (length < 0 || length > dim(x, 0))
                return call->host->fail(NNC_ERROR_ARGUMENT,
                                        "a sequence cannot have %" PRId64 " of %" PRId64 " steps",
                                        length, dim(x, 0));
            run_sequence(&c, sequence, length);
        }
    }
    return NNC_OK;
}

const kernel recurrent_kernels[] = {
    {"GRU", recurrence, recurrence_scratch},
    {"LSTM", recurrence, recurrence_scratch},
    {"RNN", recurrence, recurrence_scratch},
    {NULL},
};
