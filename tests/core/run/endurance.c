/* Nothing creeps over many runs and loads, and finalizing grows with the graph and no faster. */
#include "rig.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct usage {
    long resident_bytes;
    size_t threads;
    size_t descriptors;
} usage;

static size_t count_matches(const char *pattern) {
    glob_t found;
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static usage measure(void) {
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    return (usage){strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE),
                   count_matches("/proc/self/task/*"), count_matches("/proc/self/fd/*")};
}

static void check_flat(usage before) {
    const usage after = measure();
    CU_ASSERT(after.resident_bytes - before.resident_bytes < 256 << 10);
    CU_ASSERT(after.threads == before.threads && after.descriptors == before.descriptors);
}

TEST(a_hundred_thousand_runs_leave_the_process_as_it_was) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 1, 12);
    nnc_context *context =
        finalize(t.graph, SETTINGS(DEALT, "run.streams=2", "graph.optimize=memory"));
    const uint64_t wanted = result_of(t.graph, 1);
    usage before = measure();
    for (int run = 0; run < 100000; run++) {
        REQUIRE_OK(nnc_context_run(context));
        before = run == 100 ? measure() : before;
    }
    check_flat(before);
    CU_ASSERT_EQUAL(result_of(t.graph, 1), wanted);
    trial_end(&t);
    rig_end(r);
}

/* On the system's allocator, so that mapped blocks count too. Every other load finds the cache. */
TEST(a_thousand_loads_leave_the_process_as_it_was) {
    rig *r = rig_begin();
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=2"));
    usage before = measure();
    for (int cycle = 0; cycle < 1000; cycle++) {
        nnc_graph *graph = NULL;
        REQUIRE_OK(nnc_graph_load(runtime, DEMO_MODEL, &graph));
        REQUIRE_OK(
            nnc_graph_set(graph, "cache.directory", cycle % 2 ? rig_path(r, "cache") : "none"));
        REQUIRE_OK(nnc_context_run(finalize(graph, NULL)));
        nnc_graph_destroy(graph);
        before = cycle == 20 ? measure() : before;
    }
    check_flat(before);
    nnc_runtime_destroy(runtime);
    rig_end(r);
}

/* The bytes asked for stand in for the work: bench/ has the times. */
static long bytes_to_finalize(rig *r, uint32_t count, bool fan) {
    const nnc_tensor **branches = calloc(count, sizeof *branches);
    REQUIRE(branches);
    r->total_bytes = 0;
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = unary(t.graph, NULL, "Sin", trial_input(&t, NNC_SHAPE(1)));
    for (uint32_t i = 0; i < count; i++)
        branches[i] = binary(t.graph, NULL, "Add", fan || !i ? x : branches[i - 1],
                             trial_weights(&t, NNC_SHAPE(1), 1));
    const nnc_tensor *y =
        fan ? nnc_graph_apply(t.graph, "Concat", count, branches, NNC_ATTRS(NNC_INTS("axis", 0)))
            : branches[count - 1];
    free(branches);
    nnc_graph_add_output(t.graph, y, NULL);
    REQUIRE_OK(nnc_context_run(finalize(t.graph, NULL)));
    trial_end(&t);
    return r->total_bytes;
}

TEST(chains_and_fans_grow_linearly) {
    rig *r = rig_begin();
    for (int fan = 0; fan < 2; fan++)
        CU_ASSERT(bytes_to_finalize(r, 100000, fan) < 150 * bytes_to_finalize(r, 1000, fan));
    rig_end(r);
}
