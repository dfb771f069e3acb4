/* Points the ICD loader at the mock driver, and starts graphs on it. */
#include "mock_harness.h"

#include <stdlib.h>

__attribute__((constructor)) static void choose_the_mock(void) {
    trusts_the_driver = true;
    setenv("OCL_ICD_VENDORS", MOCK_ICD, 1);
    setenv("OCL_ICD_PLATFORM_SORT", "none", 1);
    /* The loader makes calls of its own at first, which no test should count. */
    cl_uint count = 0;
    clGetPlatformIDs(0, NULL, &count);
}

void mock_reset(void) {
    CU_ASSERT_EQUAL(mock_live_objects, 0);
    CU_ASSERT_EQUAL(mock.misuses, 0);
    mock_live_objects = 0;
    mock = (mock_state){.devices = {{{"Mock GPU"}}}};
}

void insist_on_opencl(trial *t) {
    REQUIRE_OK(nnc_graph_set(t->graph, "graph.target", "opencl"));
    REQUIRE_OK(nnc_graph_set(t->graph, "graph.fallback", "off"));
}

nnc_status start_graph(nnc_graph *graph) {
    NNC_TRY(nnc_graph_finalize(graph));
    return nnc_context_run(nnc_graph_context(graph));
}

nnc_status start_small_network(const char *const *settings) {
    nnc_runtime *runtime = logging_runtime(settings);
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    insist_on_opencl(&t);
    const nnc_status status = start_graph(t.graph);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    return status;
}
