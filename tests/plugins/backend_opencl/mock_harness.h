/* For the tests that run on the mock driver alone. */
#ifndef TESTS_OPENCL_MOCK_HARNESS_H
#define TESTS_OPENCL_MOCK_HARNESS_H

#include "harness.h"
#include "mock_icd.h"

/* Starts afresh with one ordinary GPU, after checking that the last test left nothing behind. */
void mock_reset(void);
/* Sets the graph's target to OpenCL, with no fallback. */
void insist_on_opencl(trial *t);
/* Finalizes and runs once. */
nnc_status start_graph(nnc_graph *graph);
/* Starts the small network wholly on OpenCL, in a runtime of its own. */
nnc_status start_small_network(const char *const *settings);

#endif
