/* A trial builds a graph with seeded inputs and weights, then compares what some settings compute
 * with what the reference backend does with no rewrite and no reuse. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include "support/test.h"

/* The NEON of ARMv7 flushes denormals to zero, in intermediate results too. */
#ifdef __arm__
#define FLUSHED_BELOW 0x1p-118F
#else
#define FLUSHED_BELOW 0.0F
#endif

typedef struct trial {
    nnc_graph *graph;
    test_random random;
    uint64_t seed;
    /* Outputs count as at least this large: for those that may be a small difference of larger
     * values. */
    double least_magnitude;
    /* Optional. Changes a float input once it is filled, in the same way for each run. */
    void (*adjust)(test_random *random, const nnc_shape *shape, float *values);
    /* Each float is judged by its own magnitude, rather than by its output's largest. */
    bool elementwise;
    /* Optional. For each output, how much further each float may be off; infinity allows any. */
    float *const *allowances;
} trial;

/* "key=value" strings, ending with NULL. */
#define SETTINGS(...) NNC_LIST(const char *, __VA_ARGS__, NULL)

/* A runtime with these settings over the build's own; `settings` may be NULL. */
nnc_runtime *test_runtime(const char *const *settings);

trial trial_begin(nnc_runtime *runtime, uint64_t seed);
void trial_end(trial *t);

/* A float input. Runs fill floats from [-1, 1], 8-bit types from their whole range, and other
 * integers with 0 or 1. */
const nnc_tensor *trial_input(trial *t, nnc_shape shape);
/* A float constant drawn from [-scale, scale]. */
const nnc_tensor *trial_weights(trial *t, nnc_shape shape, float scale);
const nnc_tensor *trial_constant(trial *t, nnc_type type, nnc_shape shape, const void *data);

/* Runs the graph on the reference backend, or prints why it could not and returns NULL. */
nnc_context *trial_run_reference(trial *t);

/* Whether every output agrees under these graph settings: floats to within `tolerance` times the
 * output's largest magnitude, other types exactly. Prints the seed and the first difference if
 * not. The graph is left finalized with the settings, for a look at what became of it. */
bool trial_matches_reference(trial *t, const char *const *settings, double tolerance);

#endif
