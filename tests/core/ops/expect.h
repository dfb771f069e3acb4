/* Compares a graph's output with values that were worked out without nncore. */
#ifndef TESTS_OPS_EXPECT_H
#define TESTS_OPS_EXPECT_H

#include "support/trial.h"

#define VALUES(...) NNC_LIST_COUNT(double, __VA_ARGS__), NNC_LIST(double, __VA_ARGS__)

/* A graph with one output. Its inputs hold fixed values, but are not constants, so that the
 * backends compute it and the core does not fold it. */
typedef struct example {
    nnc_runtime *runtime;
    trial trial;
    nnc_graph *graph;
    size_t input_count;
    void *inputs[8];
} example;

example example_begin(void);
/* The values repeat to fill the shape. */
const nnc_tensor *example_input(example *x, nnc_type type, nnc_shape shape, size_t count,
                                const double *values);
/* A float input that counts `first`, `first + step` and so on. */
const nnc_tensor *example_ramp(example *x, nnc_shape shape, double first, double step);
const nnc_tensor *example_constant(example *x, nnc_type type, nnc_shape shape, size_t count,
                                   const double *values);
const nnc_tensor *example_apply(example *x, const char *op, int32_t version, uint32_t input_count,
                                const nnc_tensor *const *inputs, uint32_t attr_count,
                                const nnc_attr *attrs);

/* These two end the example. */

/* Whether y has these values, which repeat, on every target that is available, with reuse on and
 * off. */
bool example_gives(example *x, const nnc_tensor *y, nnc_shape shape, size_t count,
                   const double *values);
/* Whether finalizing or running fails so, on the reference and the tuned CPU backend. */
bool example_fails(example *x, const nnc_tensor *y, nnc_status status, const char *text);

#endif
