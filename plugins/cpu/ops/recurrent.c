/* LSTM, GRU and RNN with their usual functions. One GEMM gives the inputs' share of every gate at
 * every time; each time step then adds the state's share, and a cell kernel finishes it. */
#include "cpu/ops/matrix.h"

#include "common/cancel.h"

#include <inttypes.h>

enum { X, W, R, B, SEQUENCE_LENS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum { Y, LAST_H, LAST_C, PROJECTED, WEIGHTS, LENGTHS, FIRST_H, FIRST_C, OPERAND_COUNT };
enum { RNN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };
enum { MOST_SEQUENCES = 12 }; /* that advance together */

/* Part of the key of packed weights. Each direction has two products, each a bias and its panels,
 * and then the inputs' bias of a GRU's candidate. */
typedef struct cell_shape {
    int64_t directions, gates, size;
    int64_t first_gates; /* in the first product; a GRU's candidate has the second */
    int64_t resets_after;
} cell_shape;

typedef struct recurrence {
    cell_shape cell;
    int64_t steps, batch, block;
    bool reverse;
    bool rectifies; /* an RNN's function is Relu rather than Tanh */
} recurrence;

static int64_t gates_of(const nnc_node *node) {
    return nnc_node_is(node, "LSTM")  ? LSTM_GATES
           : nnc_node_is(node, "GRU") ? GRU_GATES
                                      : RNN_GATES;
}

/* An RNN has Tanh, or else Relu, in each direction. Other cells have a Sigmoid, then Tanh. */
static bool has_usual_activations(const nnc_node *node) {
    const nnc_attr *names = nnc_node_attr(node, "activations", NNC_ATTR_STRINGS);
    const int64_t each = greater(gates_of(node) - 1, 1);
    const bool rectifies = each == 1 && strcmp(names->strings[0], "Relu") == 0;
    for (uint32_t i = 0; i < names->count; i++) {
        const bool is_gate = each > 1 && i % each == 0;
        const char *usual = is_gate ? "Sigmoid" : rectifies ? "Relu" : "Tanh";
        if (strcmp(names->strings[i], usual) != 0)
            return false;
    }
    return true;
}

static const char *recurrent_refusal(const nnc_node *node) {
    if (!has_usual_activations(node))
        return "its activations are not the usual ones";
    if (nnc_node_input(node, PEEPHOLES) || nnc_node_attr(node, "clip", NNC_ATTR_FLOATS) ||
        nnc_attr_int(node, "input_forget", 0))
        return "it has peepholes, a clip or coupled gates";
    for (uint32_t i = W; i <= B; i++)
        if (nnc_node_input(node, i) && !nnc_tensor_is_constant(node->inputs[i]))
            return "its weights are not constant";
    return node->inputs[X]->type == NNC_FLOAT32 ? NULL : "it is not float32";
}

/* ---- Weights ---- */

static int64_t product_floats(const cpu_kernels *kernels, const cell_shape *cell, int64_t gates) {
    return packed_floats(kernels, 1 + cell->size, gates * cell->size);
}

static int64_t direction_floats(const cpu_kernels *kernels, const cell_shape *cell) {
    return product_floats(kernels, cell, cell->first_gates) +
           product_floats(kernels, cell, cell->gates - cell->first_gates) +
           packed_floats(kernels, 1, cell->size);
}

static nnc_status pack_cell(const packing *p, const char *const *data, void *destination) {
    const cell_shape *cell = p->params;
    const int64_t size = cell->size;
    const int64_t rows = cell->gates * size;
    const int64_t bounds[] = {0, cell->first_gates * size, rows};
    const int64_t apart = cell->resets_after ? rows - size : rows;
    float *to = memset(destination, 0, (size_t)p->bytes);
    for (int64_t d = 0; d < cell->directions; d++, to += packed_floats(p->kernels, 1, size)) {
        for (int k = 0; k < 2; k++) {
            const int64_t count = bounds[k + 1] - bounds[k];
            for (int64_t row = bounds[k]; data[1] && row < bounds[k + 1]; row++)
                to[row - bounds[k]] =
                    packing_float(data[1], (2 * d + 1) * rows + row) +
                    (row < apart ? packing_float(data[1], 2 * d * rows + row) : 0);
            const char *first = data[0] + (d * rows + bounds[k]) * size * (int64_t)sizeof *to;
            pack_matrix(p->kernels, (matrix){first, size, count, 1, size},
                        to + packed_floats(p->kernels, 1, count));
            to += product_floats(p->kernels, cell, count / size);
        }
        for (int64_t row = apart; data[1] && row < rows; row++)
            to[row - apart] = packing_float(data[1], 2 * d * rows + row);
    }
    return NNC_OK;
}

/* ---- Running ---- */

/* Some sequences of one direction. Rows of these matrices are sequences. */
typedef struct sweep {
    const step *step;
    const float *weights;
    matrix projected, gates, hidden, memory; /* a GRU's memory is its reset state or candidate */
} sweep;

/* gates = state R + bias, for `count` gates from `first` on, with the inputs' share if `adds`. */
static void add_state(const sweep *w, const matrix *state, const float *weights, int64_t first,
                      int64_t count, bool adds) {
    const cpu_kernels *kernels = w->step->kernels;
    gemm_job job = gemm_job_for(state, weights + packed_floats(kernels, 1, count * state->columns),
                                &w->gates, (row_range){0, state->rows});
    job.columns = count * state->columns;
    job.c += first * state->columns;
    job.bias = weights;
    job.addend = adds ? matrix_row(&w->projected, 0) + first * state->columns : NULL;
    job.addend_stride = w->projected.row_stride;
    kernels->gemm(&job);
}

static void run_cells(const sweep *w, cell_op op, const matrix *out) {
    const int64_t size = w->hidden.columns;
    for (int64_t i = 0; i < w->hidden.rows; i++) {
        const float *gates = matrix_row(&w->gates, i);
        float *memory = matrix_row(&w->memory, i);
        w->step->kernels->cell[op](
            &(cell_job){size, gates, op == CELL_GRU_UPDATE ? gates + 2 * size : memory,
                        matrix_row(&w->hidden, i), memory, matrix_row(out, i)});
    }
}

/* The inputs' share of the candidate escapes the reset, so it stays out of the sum. */
static void set_candidates_apart(const sweep *w, const float *bias) {
    const int64_t size = w->hidden.columns;
    const matrix *in = &w->projected;
    w->step->kernels->binary[BINARY_ADD](
        &(map_job){in->rows,
                   size,
                   matrix_row(&w->memory, 0),
                   size,
                   {{matrix_row(in, 0) + 2 * size, in->row_stride, 1}, {bias, 0, 1}},
                   &NO_ACTIVATION});
}

static void advance(const sweep *w) {
    const recurrence *r = w->step->params;
    const cpu_kernels *kernels = w->step->kernels;
    const cell_shape *cell = &r->cell;
    const float *second = w->weights + product_floats(kernels, cell, cell->first_gates);
    add_state(w, &w->hidden, w->weights, 0, cell->first_gates, true);
    if (cell->gates == LSTM_GATES) {
        run_cells(w, CELL_LSTM, &w->hidden);
    } else if (cell->gates == RNN_GATES) {
        run_cells(w, r->rectifies ? CELL_RELU : CELL_TANH, &w->hidden);
    } else if (cell->resets_after) {
        add_state(w, &w->hidden, second, 2, 1, false);
        set_candidates_apart(w, second + product_floats(kernels, cell, 1));
        run_cells(w, CELL_GRU_WHOLE, &w->hidden);
    } else {
        run_cells(w, CELL_GRU_RESET, &w->memory);
        add_state(w, &w->memory, second, 2, 1, true);
        run_cells(w, CELL_GRU_UPDATE, &w->hidden);
    }
}

/* Reads the states of the sequences from `first` on, from an operand's matrix `index`. One that is
 * left out stands for zeros. */
static void load_states(const step *s, const frame *f, int operand, int64_t index, int64_t first,
                        const matrix *state) {
    const size_t bytes = (size_t)state->columns * sizeof(float);
    if (!f->data[operand]) {
        memset(matrix_row(state, 0), 0, (size_t)state->rows * bytes);
        return;
    }
    const matrix from = matrix_at(s, f, operand, index);
    for (int64_t i = 0; i < state->rows; i++)
        memcpy(matrix_row(state, i), matrix_row(&from, first + i), bytes);
}

/* The other way round. */
static void store_states(const step *s, const frame *f, int operand, int64_t index, int64_t first,
                         const matrix *state) {
    if (!f->data[operand])
        return;
    const matrix to = matrix_at(s, f, operand, index);
    for (int64_t i = 0; i < state->rows; i++)
        memcpy(matrix_row(&to, first + i), matrix_row(state, i),
               (size_t)state->columns * sizeof(float));
}

static int64_t length_of(const step *s, const frame *f, int64_t sequence) {
    if (!f->data[LENGTHS])
        return ((const recurrence *)s->params)->steps;
    return s->operands[LENGTHS].type == NNC_INT32 ? ((const int32_t *)f->data[LENGTHS])[sequence]
                                                  : ((const int64_t *)f->data[LENGTHS])[sequence];
}

/* The sequences are all of one length. Outputs beyond it are zeros. */
static void run_sequences(const step *s, const frame *f, int64_t direction, row_range sequences) {
    const recurrence *r = s->params;
    const int64_t size = r->cell.size;
    const int64_t count = sequences.end - sequences.begin;
    const int64_t length = length_of(s, f, sequences.begin);
    const float *scratch = f->scratch;
    sweep w = {
        s, (const float *)f->data[WEIGHTS] + direction * direction_floats(s->kernels, &r->cell),
        .hidden = {(const char *)scratch, count, size, size},
        .memory = {(const char *)(scratch + count * size), count, size, size},
        .gates = {(const char *)(scratch + 2 * count * size), count, 0, r->cell.gates * size}};
    load_states(s, f, FIRST_H, direction, sequences.begin, &w.hidden);
    load_states(s, f, FIRST_C, direction, sequences.begin, &w.memory);
    for (int64_t i = 0; i < length && !is_cancelled(f->host); i++) {
        const int64_t time = r->reverse || direction == 1 ? length - 1 - i : i;
        w.projected = matrix_at(s, f, PROJECTED, time);
        w.projected.data = (const char *)(matrix_row(&w.projected, sequences.begin) +
                                          direction * w.gates.row_stride);
        w.projected.rows = count;
        advance(&w);
        store_states(s, f, Y, time * r->cell.directions + direction, sequences.begin, &w.hidden);
    }
    const size_t bytes = 2 * (size_t)(count * size) * sizeof(float);
    if (length == 0)
        memset(f->scratch, 0, bytes);
    store_states(s, f, LAST_H, direction, sequences.begin, &w.hidden);
    store_states(s, f, LAST_C, direction, sequences.begin, &w.memory);
    memset(f->scratch, 0, bytes);
    for (int64_t time = length; time < r->steps; time++)
        store_states(s, f, Y, time * r->cell.directions + direction, sequences.begin, &w.hidden);
}

static void run(const step *s, const frame *f, int64_t part) {
    const recurrence *r = s->params;
    const row_range share = share_of(r->cell.directions * r->batch, 1, part, s->parts);
    for (int64_t at = share.begin, count = 0; at < share.end; at += count) {
        const int64_t first = at % r->batch;
        const int64_t most = lesser(r->block, lesser(r->batch - first, share.end - at));
        for (count = 1; count < most && length_of(s, f, first + count) == length_of(s, f, first);)
            count++;
        run_sequences(s, f, at / r->batch, (row_range){first, first + count});
    }
}

static nnc_status check_lengths(const step *s, const frame *f) {
    const recurrence *r = s->params;
    for (int64_t i = 0; i < r->batch; i++)
        if (length_of(s, f, i) < 0 || length_of(s, f, i) > r->steps)
            return f->host->fail(NNC_ERROR_ARGUMENT,
                                 "a sequence cannot have %" PRId64 " of %" PRId64 " steps",
                                 length_of(s, f, i), r->steps);
    return NNC_OK;
}

/* ---- Lowering ---- */

/* [time, sequence, every direction's gates] */
static view project_inputs(compiler *c, const nnc_node *node, const recurrence *r) {
    const int64_t columns = r->cell.directions * r->cell.gates * r->cell.size;
    view rows;
    const view in = input_pixels(c, node->inputs[X]);
    const view out = new_pixels(c, &NNC_SHAPE(r->steps, r->batch, columns), &rows);
    const conv_layer layer = dense_layer(out, in, node->inputs[W], true);
    add_gemm_convolution(c, &layer);
    return rows;
}

static void lower_recurrent(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run, .begin = check_lengths};
    const int64_t *dims = node->inputs[X]->shape.dims;
    const int64_t gates = gates_of(node);
    const cell_shape cell = {node->inputs[W]->shape.dims[0], gates,
                             nnc_attr_int(node, "hidden_size", 0), gates == GRU_GATES ? 2 : gates,
                             nnc_attr_int(node, "linear_before_reset", 0) != 0};
    recurrence r = {cell,
                    dims[0],
                    dims[1],
                    lesser(dims[1], MOST_SEQUENCES),
                    strcmp(nnc_attr_string(node, "direction", ""), "reverse") == 0,
                    strcmp(nnc_attr_string(node, "activations", ""), "Relu") == 0};

    view operands[OPERAND_COUNT] = {0};
    const int64_t floats = cell.directions * direction_floats(c->kernels, &cell);
    operands[PROJECTED] = project_inputs(c, node, &r);
    operands[WEIGHTS] = add_weights(c, &(packing){"cell",
                                                  pack_cell,
                                                  {node->inputs[R], nnc_node_input(node, B)},
                                                  PARAMS(cell),
                                                  .bytes = floats * (int64_t)sizeof(float)});
    operands[LENGTHS] = input_in(c, nnc_node_input(node, SEQUENCE_LENS), layout_rows(1));
    operands[FIRST_H] = input_in(c, nnc_node_input(node, INITIAL_H), layout_rows(3));
    operands[FIRST_C] = input_in(c, nnc_node_input(node, INITIAL_C), layout_rows(3));
    for (uint32_t i = 0; i < node->output_count; i++)
        operands[i] = output_matrices(c, node->outputs[i]);
    const double products = (double)(r.steps * r.batch) * (double)floats;
    const double cycles = products / (double)c->kernels->lanes;
    add_step(c,
             &(step){&kind, "recurrent", PARAMS(r), .operand_count = OPERAND_COUNT,
                     .operands = operands, .more_outputs = LAST_C,
                     .parts = parts_for(c, cycles, lesser(cell.directions * r.batch, c->threads)),
                     .scratch_bytes = r.block * (2 + gates) * cell.size * (int64_t)sizeof(float),
                     .cycles = cycles, .flops = (uint64_t)(2 * products)});
}

const cpu_rule recurrent_rule = {recurrent_refusal, lower_recurrent};
