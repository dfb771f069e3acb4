/* Rounds of seeded graphs on the CPU backend, against the reference. NNCORE_TEST_ROUNDS multiplies
 * their number; NNCORE_TEST_TARGET and NNCORE_TEST_SETTING choose another instruction level. */
#ifndef TESTS_CPU_ROUNDS_H
#define TESTS_CPU_ROUNDS_H

#include "support/trial.h"

typedef struct rounds {
    int count;
    /* Builds a graph, and returns an output that is still to be added, or NULL. */
    const nnc_tensor *(*build)(trial *t);
    double tolerance;      /* zero: 2e-5 */
    const char *setting;   /* one more for the graph; may be NULL */
    const char *kernel;    /* some task in some round must have this in its kernel's name */
    bool allows_reference; /* else every node must be claimed */
} rounds;

/* Seeds take turns on one thread and on three, optimizing for speed and for memory. */
void run_rounds(const rounds *r);

static inline int64_t pick(trial *t, int64_t low, int64_t high) {
    return random_int(&t->random, low, high);
}

#define PICK_FROM(t, type, ...)                                                                    \
    (NNC_LIST(type, __VA_ARGS__)[pick(t, 0, NNC_LIST_COUNT(type, __VA_ARGS__) - 1)])

/* The attributes of a window in two dimensions. */
#define WINDOW_ATTRS(w)                                                                            \
    NNC_INT_ARRAY("kernel_shape", 2, (w).kernel), NNC_INT_ARRAY("strides", 2, (w).strides),        \
        NNC_INT_ARRAY("dilations", 2, (w).dilations), NNC_INT_ARRAY("pads", 4, (w).pads)

#endif
