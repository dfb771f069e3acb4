/* Measures the figures of plugins/cpu/costs.h with the kernels themselves. Each is the time of a
 * call, or the difference between two calls that differ in just the thing that is costed. */
#include "timing.h"

#include "cpu/costs.h"
#include "cpu/processor.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MEMORY_FLOATS = 64 << 20, /* more than any cache holds */
    DISTANT_FLOATS = 2 << 20, /* more than L2 does */
    NEAR_FLOATS = 48 << 10,   /* more than L1 does */
    DEPTH = 64,
    CHANNELS = 64,
};

typedef struct probe probe;
struct probe {
    void (*run)(const workbench *w, probe *p);
    int64_t rows, columns, depth, taps;
    int64_t span, at; /* it works its way round this many floats of `memory`, and has got so far */
    float *memory;
};

static float *advance(probe *p, int64_t floats) {
    p->at = p->at + 3 * floats > p->span ? 0 : p->at + floats;
    return p->memory + p->at;
}

/* The cycles of one run: the least of many bursts, each as long as `calls` runs. */
static double cycles_of(const workbench *w, double frequency, int calls, probe p) {
    double least = INFINITY;
    for (const double end = seconds() + 0.25; isinf(least) || seconds() < end;) {
        const double start = seconds();
        for (int i = 0; i < calls; i++)
            p.run(w, &p);
        least = fmin(least, seconds() - start);
    }
    return least * frequency / calls;
}

/* Each waits for the one before, so they take a cycle each on any core. */
static void add_serially(const workbench *w, probe *p) {
    (void)w;
    uint64_t sum = 1;
#pragma GCC unroll 16
    for (int64_t i = 0, count = p->rows; i < count; i++) {
        sum += (uint64_t)count;
        __asm__ volatile("" : "+r"(sum), "+r"(count));
    }
}

static void multiply(const workbench *w, probe *p) {
    const float *b = p->span ? advance(p, p->columns * p->depth) : w->b;
    w->kernels->gemm(&(gemm_job){p->rows, p->columns, 1, p->depth, w->a, p->depth, .b = b,
                                 .c = w->out, .c_stride = p->columns, .min = -INFINITY,
                                 .max = INFINITY, .ahead = b + p->columns * p->depth,
                                 .ahead_floats = p->span ? p->columns * p->depth : 0});
}

static void dot(const workbench *w, probe *p) {
    w->kernels->dots(&(gemm_job){p->rows, 1, p->taps, w->kernels->lanes,
                                 .indirection = (const float **)w->scratch, .b = w->b, .c = w->out,
                                 .c_stride = 1, .min = -INFINITY, .max = INFINITY});
}

static void apply(const workbench *w, probe *p) {
    const activation then = {.op = (unary_op)p->taps, .alpha = 1};
    w->kernels->unary[then.op](&(map_job){1, p->columns, w->out, 0, {{w->a, 0, 1}}, &then});
}

static void sum(const workbench *w, probe *p) {
    w->kernels->along[LINE_SUM](&(line_job){1, p->columns, advance(p, p->columns), 0, w->out});
}

static void transform_input(const workbench *w, probe *p) {
    const float *pixels[WINOGRAD_MOST_POINTS];
    for (int i = 0; i < WINOGRAD_MOST_POINTS; i++)
        pixels[i] = w->a + i * CHANNELS;
    w->kernels->winograd->input(pixels, p->columns, w->out, CHANNELS + CACHE_LINE_FLOATS);
}

static void transform_output(const workbench *w, probe *p) {
    const winograd_form f = w->kernels->winograd->form;
    float *rows[WINOGRAD_LONGEST_SIDE];
    for (int i = 0; i < f.m_y; i++)
        rows[i] = w->out + i * f.m_x * CHANNELS;
    w->kernels->winograd->output(&(winograd_output){p->columns, w->a, CHANNELS + CACHE_LINE_FLOATS,
                                                    w->b, 0, f.m_y, f.m_x, rows, CHANNELS, .min = 0,
                                                    .max = INFINITY});
}

static void transform_weights(const workbench *w, probe *p) {
    for (int row = 0; row < winograd_height(w->kernels->winograd->form); row++)
        w->kernels->winograd->weights(w->b, p->columns, p->columns, row, w->out,
                                      p->columns + CACHE_LINE_FLOATS);
}

static bool move_to(int cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

/* The seconds to read what the core `writer` has just written, from the core `reader`. */
static double handover(const workbench *w, int writer, int reader, float *memory) {
    double least = INFINITY;
    for (int round = 0; round < 100; round++) {
        if (!move_to(writer))
            return NAN;
        memset(memory, 0, NEAR_FLOATS * sizeof *memory);
        if (!move_to(reader))
            return NAN;
        const double start = seconds();
        sum(w, &(probe){.columns = NEAR_FLOATS, .memory = memory});
        least = fmin(least, seconds() - start);
    }
    return least;
}

/* Between the first and the last core that the process may use. NaN if it has only one. */
static double shared_seconds(const workbench *w, float *memory) {
    cpu_set_t allowed;
    int first = -1, last = -1;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return NAN;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed)) {
            first = first < 0 ? cpu : first;
            last = cpu;
        }
    const double extra =
        first < last ? handover(w, first, last, memory) - handover(w, last, last, memory) : NAN;
    sched_setaffinity(0, sizeof allowed, &allowed);
    return extra;
}

#define CYCLES(calls, ...) cycles_of(w, frequency, calls, (probe){__VA_ARGS__, .memory = memory})

static void measure_products(const workbench *w, double frequency, float *memory, cpu_costs *c) {
    const int64_t rows = 8 * w->kernels->gemm_rows, width = w->kernels->panel_width;
    const int64_t few = 3 * w->kernels->gemm_rows, panel = DEPTH * width;
    const double sums = (double)(rows * width) / (double)w->kernels->lanes;
    const double shallow = CYCLES(50, multiply, rows, width, 16);
    c->fma = (CYCLES(50, multiply, rows, width, 16 + DEPTH) - shallow) / sums / DEPTH;
    c->gemm_call = CYCLES(500, multiply, 1, width, 1);
    c->gemm_sum = (shallow - c->gemm_call) / sums - 16 * c->fma;

    const double hot = CYCLES(200, multiply, few, width, DEPTH);
    const double bytes = (double)panel * sizeof(float);
    c->near_weight_byte =
        (CYCLES(200, multiply, few, width, DEPTH, .span = NEAR_FLOATS) - hot) / bytes;
    c->distant_weight_byte =
        (CYCLES(200, multiply, few, width, DEPTH, .span = DISTANT_FLOATS) - hot) / bytes;
    c->winograd_stored_weight = c->near_weight_byte * sizeof(float) * (double)w->kernels->lanes;
    const double fetching = CYCLES(500, multiply, 1, width, DEPTH, .span = MEMORY_FLOATS);
    const double both = CYCLES(500, multiply, few, width, DEPTH, .span = MEMORY_FLOATS);
    c->cold_float = fetching / (double)panel;
    c->unhidden_share = (both - fmax(hot, fetching)) / fmin(hot, fetching);

    for (int64_t i = 0; i < 9 * rows; i++)
        ((const float **)w->scratch)[i] = w->a + i * w->kernels->lanes;
    const double one_tap = CYCLES(200, dot, rows, .taps = 1) / (double)rows;
    c->dots_tap = (CYCLES(200, dot, rows, .taps = 9) / (double)rows - one_tap) / 8 - c->fma;
    c->dots_result = one_tap - c->dots_tap - c->fma;
}

static void measure_the_rest(const workbench *w, double frequency, float *memory, cpu_costs *c) {
    const int64_t lanes = w->kernels->lanes, run = 2048;
    const winograd_form f = w->kernels->winograd->form;
    const double points = winograd_height(f) * winograd_width(f);
    const double more_vectors = (double)(CHANNELS - lanes) / (double)lanes;
    const double input = CYCLES(200, transform_input, .columns = lanes) / points;
    const double output = CYCLES(200, transform_output, .columns = lanes) / points;
    c->winograd_input =
        (CYCLES(100, transform_input, .columns = CHANNELS) / points - input) / more_vectors;
    c->winograd_output =
        (CYCLES(100, transform_output, .columns = CHANNELS) / points - output) / more_vectors;
    c->winograd_point = input - c->winograd_input + output - c->winograd_output;
    c->winograd_live_weight = CYCLES(100, transform_weights, .columns = 32 * lanes) / points / 32;

    c->cheap_function = CYCLES(50, apply, .columns = run, .taps = UNARY_HARD_SWISH) / (double)run;
    c->costly_function = CYCLES(50, apply, .columns = run, .taps = UNARY_SWISH) / (double)run;
    c->distant_byte = (CYCLES(200, sum, .columns = run, .span = DISTANT_FLOATS) -
                       CYCLES(200, sum, .columns = run, .span = NEAR_FLOATS)) /
                      (double)run / sizeof(float);
    const double shared = shared_seconds(w, memory) * frequency / NEAR_FLOATS / sizeof(float);
    c->shared_byte = isnan(shared) ? c->shared_byte : shared;
}

bool print_costs(const workbench *w) {
    enum { ADDITIONS = 100000 };
    float *memory = aligned_alloc(CACHE_LINE_BYTES, MEMORY_FLOATS * sizeof *memory);
    if (!memory)
        return false;
    for (int64_t i = 0; i < MEMORY_FLOATS; i++)
        memory[i] = w->b[i % ARRAY_FLOATS];
    const double frequency = ADDITIONS / cycles_of(w, 1, 1, (probe){add_serially, ADDITIONS});
    core_list cores;
    cpu_list_cores(&cores);
    const cpu_costs *used = cpu_costs_for(cores.kinds[cores.big], w->kernels);
    cpu_costs costs = *used;
    measure_products(w, frequency, memory, &costs);
    measure_the_rest(w, frequency, memory, &costs);
    free(memory);

    printf("/* Measured with the %s kernels at %.2f GHz. Beside each is the figure in use, from "
           "the row \"%s\". */\n",
           w->kernels->name, frequency * 1e-9, used->name);
    printf(".core = %#x,\n.lanes = %d,\n", cores.kinds[cores.big], (int)w->kernels->lanes);
#define PRINT(name) printf("." #name " = %.3g, /* %.3g */\n", fmax(costs.name, 0), used->name);
    EACH_CPU_COST(PRINT)
    return true;
}
