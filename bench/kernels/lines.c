/* Cases for reductions, softmax, normalization and recurrent cells. */
#include "cases.h"

#define PARAMETER 0.25F

/* sizes: lines, their length, and whether the kernel runs across them. */
static line_job job_for(const workbench *w, const int64_t *sizes, bool reduces) {
    const int64_t stride = sizes[2] ? sizes[0] : sizes[1];
    return (line_job){sizes[0],  sizes[1],    w->a, stride, w->out, reduces ? 1 : stride,
                      PARAMETER, w->positive, w->b};
}

static double element(const workbench *w, const int64_t *sizes, int64_t line, int64_t i) {
    return w->a[sizes[2] ? i * sizes[0] + line : line * sizes[1] + i];
}

typedef struct totals {
    double sum, squares, powers, energy, largest, smallest;
} totals;

static totals totals_of(const workbench *w, const int64_t *sizes, int64_t line) {
    totals t = {.largest = -INFINITY, .smallest = INFINITY};
    for (int64_t i = 0; i < sizes[1]; i++) {
        const double x = element(w, sizes, line, i), weighted = x * w->positive[i];
        t = (totals){t.sum + x,          t.squares + x * x,
                     t.powers + exp(x),  t.energy + weighted * weighted,
                     fmax(t.largest, x), fmin(t.smallest, x)};
    }
    return t;
}

static double run_lines(const workbench *w, const int64_t *sizes) {
    const line_job job = job_for(w, sizes, line_op_reduces(w->op));
    (sizes[2] ? w->kernels->across : w->kernels->along)[w->op](&job);
    return (double)(sizes[0] * sizes[1]);
}

static double expect_lines(const workbench *w, const int64_t *sizes, int64_t index) {
    const bool reduces = line_op_reduces(w->op);
    if (index >= sizes[0] * (reduces ? 1 : sizes[1]))
        return NAN;
    const int64_t i = sizes[2] ? index / sizes[0] : index % sizes[1];
    const totals t = totals_of(w, sizes,
                               reduces    ? index
                               : sizes[2] ? index % sizes[0]
                                          : index / sizes[1]);
    const double x = w->a[index], mean = t.sum / (double)sizes[1];
    const double deviation = sqrt(t.squares / (double)sizes[1] - mean * mean + PARAMETER);
    const double values[LINE_COUNT] = {
        [LINE_SUM] = t.sum * PARAMETER,
        [LINE_LARGEST] = t.largest,
        [LINE_SMALLEST] = t.smallest,
        [LINE_SOFTMAX] = exp(x) / t.powers,
        [LINE_LOG_SOFTMAX] = x - log(t.powers),
        [LINE_NORMALIZE] = (x - mean) / deviation * w->positive[i] + w->b[i],
    };
    return values[w->op];
}

static double run_sum_rows(const workbench *w, const int64_t *sizes) {
    w->kernels->sum_rows(w->a, sizes[0], sizes[1], sizes[0], PARAMETER, w->out);
    return (double)(sizes[0] * sizes[1]);
}

static double expect_sum_rows(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] ? totals_of(w, sizes, index).sum * PARAMETER : NAN;
}

static double run_energies(const workbench *w, const int64_t *sizes) {
    const line_job job = job_for(w, sizes, true);
    w->kernels->energies(&job);
    return (double)(sizes[0] * sizes[1]);
}

static double expect_energies(const workbench *w, const int64_t *sizes, int64_t index) {
    return index < sizes[0] ? totals_of(w, sizes, index).energy : NAN;
}

/* In two pieces, the first of which is then shrunk as the second says. */
static double run_softmax_piece(const workbench *w, const int64_t *sizes) {
    running_softmax *lines = (running_softmax *)w->scratch;
    const int64_t first = sizes[1] / 3;
    for (int64_t line = 0; line < sizes[0]; line++)
        lines[line] = (running_softmax){-INFINITY};
    w->kernels->softmax_piece(&(line_job){sizes[0], first, w->a, sizes[1], w->out, sizes[1]},
                              lines);
    w->kernels->softmax_piece(
        &(line_job){sizes[0], sizes[1] - first, w->a + first, sizes[1], w->out + first, sizes[1]},
        lines);
    for (int64_t line = 0; line < sizes[0]; line++)
        for (int64_t i = 0; i < first; i++)
            w->out[line * sizes[1] + i] *= lines[line].shrink;
    return (double)(sizes[0] * sizes[1]);
}

static double expect_softmax_piece(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t line = index / sizes[1];
    return line < sizes[0] ? exp((double)w->a[index]) / totals_of(w, sizes, line).powers : NAN;
}

/* sizes: cells. The memory follows the output. */
static double run_cell(const workbench *w, const int64_t *sizes) {
    float *memory = memcpy(w->out + sizes[0], w->b, (size_t)sizes[0] * sizeof(float));
    w->kernels->cell[w->op](&(cell_job){sizes[0], w->a, w->b, w->positive, memory, w->out});
    return (double)sizes[0];
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double expect_cell(const workbench *w, const int64_t *sizes, int64_t index) {
    const int64_t n = sizes[0], i = index % n;
    const double gates[] = {w->a[i], w->a[n + i], w->a[2 * n + i], w->a[3 * n + i]};
    const double given = w->b[i], hidden = w->positive[i], update = sigmoid(gates[0]);
    const double memory = sigmoid(gates[2]) * given + sigmoid(gates[0]) * tanh(gates[3]);
    if (index >= n)
        return index >= 2 * n ? NAN : w->op == CELL_LSTM ? memory : given;
    const double values[CELL_COUNT] = {
        [CELL_TANH] = tanh(gates[0]),
        [CELL_RELU] = fmax(gates[0], 0),
        [CELL_LSTM] = sigmoid(gates[1]) * tanh(memory),
        [CELL_GRU_RESET] = sigmoid(gates[1]) * hidden,
        [CELL_GRU_UPDATE] = update * hidden + (1 - update) * tanh(given),
        [CELL_GRU_WHOLE] =
            update * hidden + (1 - update) * tanh(given + sigmoid(gates[1]) * gates[2]),
    };
    return values[w->op];
}

/* sizes: lines, and their length. */
static double run_running_sums(const workbench *w, const int64_t *sizes) {
    w->kernels->running_sums(&(line_job){sizes[0], sizes[1], w->a, sizes[0], w->out, sizes[0]});
    return (double)(sizes[0] * sizes[1]);
}

static double expect_running_sums(const workbench *w, const int64_t *sizes, int64_t index) {
    double sum = 0;
    for (int64_t i = index % sizes[0]; i <= index; i += sizes[0])
        sum += w->a[i];
    return index < sizes[0] * sizes[1] ? (float)sum : NAN;
}

const kernel_case line_cases[] = {
    CASE(running_sums, "80x37", running_sums, {80, 37}),
    CASE(lines, "along, 19x197", along, {19, 197, false}, LINE_COUNT, .tolerance = 4e-6),
    CASE(lines, "across, 75x49", across, {75, 49, true}, LINE_COUNT, .tolerance = 4e-6),
    CASE(sum_rows, "49x203", sum_rows, {203, 49, true}, .tolerance = 4e-6),
    CASE(energies, "58x67", energies, {58, 67}, .tolerance = 2e-5),
    CASE(softmax_piece, "19x197", softmax_piece, {19, 197}, .tolerance = 1e-7),
    CASE(cell, "259", cell, {259}, CELL_COUNT, .tolerance = 2e-6),
    {0},
};
