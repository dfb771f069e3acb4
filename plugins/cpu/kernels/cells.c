/* The gates of recurrent cells, with their default functions. */
#include "cpu/kernels/functions.h"

enum { LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_CANDIDATE };
enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

INLINE vec gate(const cell_job *job, int which, int64_t i) {
    return vec_load_upto(job->gates + which * job->size + i, job->size - i);
}

INLINE vec lstm(const cell_job *job, int64_t i) {
    const vec admitted =
        vec_mul(vec_sigmoid(gate(job, LSTM_INPUT, i)), vec_tanh(gate(job, LSTM_CANDIDATE, i)));
    const vec memory = vec_fma(vec_sigmoid(gate(job, LSTM_FORGET, i)),
                               vec_load_upto(job->memory + i, job->size - i), admitted);
    vec_store_upto(job->memory + i, memory, job->size - i);
    return vec_mul(vec_sigmoid(gate(job, LSTM_OUTPUT, i)), vec_tanh(memory));
}

INLINE vec gru(const cell_job *job, int64_t i, const cell_op op) {
    const vec hidden = vec_load_upto(job->hidden + i, job->size - i);
    if (op == CELL_GRU_RESET)
        return vec_mul(vec_sigmoid(gate(job, GRU_RESET, i)), hidden);
    vec candidate = vec_load_upto(job->candidate + i, job->size - i);
    if (op == CELL_GRU_WHOLE)
        candidate =
            vec_fma(vec_sigmoid(gate(job, GRU_RESET, i)), gate(job, GRU_CANDIDATE, i), candidate);
    candidate = vec_tanh(candidate);
    return vec_fma(vec_sigmoid(gate(job, GRU_UPDATE, i)), vec_sub(hidden, candidate), candidate);
}

#define DEFINE_CELL(op, formula)                                                                   \
    static void run_##op(const cell_job *shared) {                                                 \
        const cell_job job = *shared;                                                              \
        for (int64_t i = 0; i < job.size; i += LANES)                                              \
            vec_store_upto(job.out + i, formula, job.size - i);                                    \
    }
#define FILL_CELL(op, formula) kernels->cell[op] = run_##op;
#define EACH_CELL(X)                                                                               \
    X(CELL_TANH, vec_tanh(gate(&job, 0, i)))                                                       \
    X(CELL_RELU, vec_max(vec_splat(0), gate(&job, 0, i)))                                          \
    X(CELL_LSTM, lstm(&job, i))                                                                    \
    X(CELL_GRU_RESET, gru(&job, i, CELL_GRU_RESET))                                                \
    X(CELL_GRU_UPDATE, gru(&job, i, CELL_GRU_UPDATE))                                              \
    X(CELL_GRU_WHOLE, gru(&job, i, CELL_GRU_WHOLE))

EACH_CELL(DEFINE_CELL)

void ISA(fill_cells)(cpu_kernels *kernels) {
    EACH_CELL(FILL_CELL)
}
