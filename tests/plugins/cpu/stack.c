/* Finalizing and running fit the stack that musl gives a thread. */
#include "tensors.h"

#include <pthread.h>

enum { STACK_BYTES = 128 << 10, NESTING = 600 };

typedef struct attempt {
    trial trial;
    bool matches;
} attempt;

static void *compare(void *argument) {
    attempt *a = argument;
    a->matches = trial_matches_reference(&a->trial,
                                         SETTINGS("graph.target=cpu", "graph.fallback=off"), 5e-5);
    return NULL;
}

static void check_on_small_stack(const nnc_tensor *(*build)(trial *t)) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=1"));
    attempt a = {trial_begin(runtime, 0)};
    nnc_graph_add_output(a.trial.graph, build(&a.trial), NULL);
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    REQUIRE(pthread_create(&thread, &attributes, compare, &a) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    CU_ASSERT(a.matches);
    trial_end(&a.trial);
    nnc_runtime_destroy(runtime);
}

/* Each result can be computed inside the next, now and then through a Transpose or a Reshape. */
static const nnc_tensor *nested_concatenations(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(1, 1, 2, 2));
    const nnc_tensor *y = APPLY(t, "Relu", x);
    for (int64_t channels = 1; channels < NESTING; channels++) {
        const nnc_tensor *more = APPLY(t, "Mul", x, scalar(t, (float)channels / NESTING));
        if (channels % 70 == 0)
            y = transposed(t, y, NNC_SHAPE(0, 1, 3, 2));
        if (channels % 90 == 0)
            y = reshaped(t, transposed(t, y, NNC_SHAPE(0, 2, 1, 3)), NNC_SHAPE(1, channels, 2, 2));
        y = nnc_graph_apply(t->graph, "Concat", NNC_INPUTS(y, more),
                            NNC_ATTRS(NNC_INTS("axis", 1)));
    }
    return y;
}

TEST(nested_concatenations_fit_a_small_stack) {
    check_on_small_stack(nested_concatenations);
}

static const nnc_tensor *longest_chains(trial *t) {
    image x = image_input(t, 1, 16, 40, 12);
    for (int i = 0; i < 40; i++)
        x = convolve(t, x, 16, same_window(i % 4 ? 1 : 3, 1));
    return x.tensor;
}

TEST(long_chains_fit_a_small_stack) {
    check_on_small_stack(longest_chains);
}
