/* A graph that is run on one target for its expected outputs, and then on another. */
#ifndef NNCORE_RUN_VERIFY_TRIAL_H
#define NNCORE_RUN_VERIFY_TRIAL_H

#include "data/compare.h"
#include "verify/samples.h"

typedef struct trial_output {
    array expected;
    uint8_t *guarded; /* bound as the output, with guard bytes on both sides */
} trial_output;

typedef struct trial {
    nnc_graph *graph;
    const variant *as; /* NULL for a model, whose other nodes may fall back */
    tolerance floats;
    size_t output_count;
    trial_output *outputs;
} trial;

/* Takes the graph. */
trial trial_begin(nnc_graph *graph, const variant *as, tolerance floats);
void trial_end(trial *t);

/* `rewrites` is "on" or "off". */
nnc_status trial_finalize(trial *t, const char *target, const char *rewrites);
/* Finalizes and runs, and keeps the outputs as the expected ones. */
nnc_status trial_expect_from(trial *t, const char *target);
/* Runs twice, since a task may keep something from one run to the next. */
nnc_status trial_check(trial *t);

#endif
