/* Runs seeded graphs on the CPU backend, and compares them with the reference. */
#include "rounds.h"

#include <nncore/report.h>

#include <stdio.h>
#include <stdlib.h>

static bool uses_kernel(nnc_graph *graph, const char *kernel) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    bool found = false;
    for (uint32_t i = 0; i < report->task_count; i++)
        found = found || strstr(report->tasks[i]->kernel, kernel);
    nnc_report_destroy(report);
    return found;
}

void run_rounds(const rounds *r) {
    const char *factor = getenv("NNCORE_TEST_ROUNDS");
    const char *target = getenv("NNCORE_TEST_TARGET");
    const char *extra = getenv("NNCORE_TEST_SETTING");
    nnc_runtime *runtimes[] = {test_runtime(SETTINGS("run.threads=1", extra)),
                               test_runtime(SETTINGS("run.threads=3", extra))};
    char target_setting[64];
    snprintf(target_setting, sizeof target_setting, "graph.target=%s", target ? target : "cpu");

    bool kernel_seen = !r->kernel;
    const int64_t count = r->count * (factor ? strtol(factor, NULL, 10) : 1);
    for (int64_t seed = 0; seed < count; seed++) {
        trial t = trial_begin(runtimes[seed % 2], (uint64_t)seed);
        const nnc_tensor *output = r->build(&t);
        if (output)
            nnc_graph_add_output(t.graph, output, NULL);
        const bool matches = trial_matches_reference(
            &t,
            SETTINGS(target_setting,
                     seed / 2 % 2 ? "graph.optimize=memory" : "graph.optimize=speed",
                     r->allows_reference ? "graph.fallback=on" : "graph.fallback=off", r->setting),
            r->tolerance ? r->tolerance : 2e-5);
        CU_ASSERT(matches);
        kernel_seen = kernel_seen || (matches && uses_kernel(t.graph, r->kernel));
        trial_end(&t);
    }
    CU_ASSERT(kernel_seen);
    nnc_runtime_destroy(runtimes[0]);
    nnc_runtime_destroy(runtimes[1]);
}
