/* Device memory, borders and streams. */
#include "rig.h"

#include <stdio.h>

enum { GRAPH_COUNT = 80, NODE_COUNT = 40 };

/* Hints outlast a finalization, so the oracle is a second copy of the graph. Each graph runs twice,
 * since the second run finds whatever the first left behind. */
static void check_random_graphs(rig *r, const char *const *settings) {
    for (uint32_t seed = 0; seed < GRAPH_COUNT; seed++) {
        trial oracle = rig_random_graph(r, seed, NODE_COUNT);
        trial t = rig_random_graph(r, seed, NODE_COUNT);
        finalize(oracle.graph, SETTINGS("graph.target=reference", "memory.reuse=off"));
        finalize(t.graph, settings);
        for (uint64_t run = 0; run < 2; run++)
            if (result_of(t.graph, run) != result_of(oracle.graph, run)) {
                printf("\n    seed %u: %s\n", seed, tasks_of(t.graph));
                CU_FAIL("the outputs differ");
            }
        trial_end(&oracle);
        trial_end(&t);
    }
}

TEST(random_graphs_match_on_each_target) {
    rig *r = rig_begin();
    check_random_graphs(r, SETTINGS("graph.target=hosted", "graph.fallback=off"));
    CU_ASSERT_EQUAL(r->mock->images, 0);
    check_random_graphs(r, SETTINGS("graph.target=distant", "graph.fallback=off"));
    CU_ASSERT(r->mock->images > 0 && r->mock->fences == 0);
    rig_end(r);
}

TEST(random_graphs_match_when_dealt_among_the_host_and_two_devices) {
    rig *r = rig_begin();
    check_random_graphs(r, SETTINGS(DEALT));
    check_random_graphs(r, SETTINGS(DEALT, "memory.assignment=objects"));
    check_random_graphs(r, SETTINGS(DEALT, "memory.reuse=off"));
    check_random_graphs(r, SETTINGS(DEALT, "node.*1?.reuse=off", "graph.optimize=memory"));
    CU_ASSERT(r->mock->maps > 0);
    rig_end(r);
}

TEST(random_graphs_match_on_streams_in_any_interleaving) {
    rig *r = rig_begin();
    check_random_graphs(r, SETTINGS("graph.target=shared", "run.streams=3"));
    CU_ASSERT(r->mock->fences > 0);
    check_random_graphs(r, SETTINGS("graph.target=shared", "node.*a.target=hosted",
                                    "graph.fallback=off", "run.streams=2"));
    check_random_graphs(r, SETTINGS(DEALT, "run.streams=2"));
    check_random_graphs(r, SETTINGS(DEALT, "run.streams=4", "memory.planner=greedy_in_order"));
    rig_end(r);
}

TEST(the_host_waits_once_a_run_and_copies_only_inputs_and_outputs) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 5, NODE_COUNT);
    finalize(t.graph, SETTINGS("graph.target=shared"));
    r->mock->host_waits = 0;
    r->mock->copies = 0;
    r->mock->binds = 0;
    result_of(t.graph, 1);
    CU_ASSERT(r->mock->host_waits == 1 && r->mock->maps == 0 && r->mock->binds == 0);
    CU_ASSERT(r->mock->copies <= (int)(2 + nnc_graph_output_count(t.graph)));
    trial_end(&t);
    rig_end(r);
}

static trial two_branches(rig *r) {
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *stem = unary(t.graph, "stem", "Neg", trial_input(&t, NNC_SHAPE(8)));
    const nnc_tensor *left = unary(t.graph, "left", "Relu", stem);
    const nnc_tensor *right = binary(t.graph, "right", "Mul", stem, stem);
    nnc_graph_add_output(t.graph, binary(t.graph, "join", "Add", left, right), NULL);
    return t;
}

TEST(branches_get_streams_of_their_own) {
    rig *r = rig_begin();
    trial t = two_branches(r);
    REQUIRE_OK(set_all(t.graph, SETTINGS("graph.target=shared", "run.streams=2")));
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(t.graph, &report));
    REQUIRE(report->task_count == 6);
    CU_ASSERT_EQUAL(report->tasks[1]->stream, report->tasks[2]->stream);
    CU_ASSERT_NOT_EQUAL(report->tasks[2]->stream, report->tasks[3]->stream);
    CU_ASSERT(report->problem->task_streams && report->problem->dependency_count == 2);
    nnc_report_destroy(report);
    trial_end(&t);
    rig_end(r);
}

TEST(branches_that_write_into_one_tensor_stay_on_one_stream) {
    enum { BRANCHES = 300 };
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *stem = unary(t.graph, "stem", "Neg", trial_input(&t, NNC_SHAPE(4)));
    const nnc_tensor *branches[BRANCHES];
    for (size_t i = 0; i < BRANCHES; i++)
        branches[i] = binary(t.graph, NULL, "Add", stem, trial_weights(&t, NNC_SHAPE(4), 1));
    const nnc_tensor *joined =
        nnc_graph_apply(t.graph, "Concat", BRANCHES, branches, NNC_ATTRS(NNC_INTS("axis", 0)));
    nnc_graph_add_output(t.graph, unary(t.graph, "y", "Neg", joined), NULL);
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=shared", "run.streams=3"), 0));
    CU_ASSERT_EQUAL(r->mock->fences, 0);
    trial_end(&t);
    rig_end(r);
}

TEST(with_streams_a_device_gets_its_branch_before_the_host_starts_on_its_own) {
    rig *r = rig_begin();
    trial t = two_branches(r);
    finalize(t.graph, SETTINGS("graph.target=hosted", "node.right.target=shared", "run.streams=2"));
    const char *tasks = tasks_of(t.graph);
    CU_ASSERT(strstr(tasks, "right@shared") < strstr(tasks, "left@hosted"));
    CU_ASSERT(strstr(tasks, "left@hosted") < strstr(tasks, "right:map"));
    r->mock->binds = 0;
    result_of(t.graph, 1);
    CU_ASSERT(r->mock->copies == 0 && r->mock->binds == 0);
    trial_end(&t);
    rig_end(r);
}

TEST(arenas_respect_the_largest_allocation) {
    enum { LENGTH = MOCK_LARGEST_ALLOCATION / sizeof(float) * 3 / 4 };
    rig *r = rig_begin();
    for (int64_t factor = 1; factor <= 2; factor++) {
        trial t = trial_begin(r->runtime, 1);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(factor * LENGTH));
        nnc_graph_add_output(t.graph, binary(t.graph, "y", "Mul", x, unary(t.graph, "n", "Neg", x)),
                             NULL);
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "shared"));
        if (factor == 1)
            CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=shared"), 0) &&
                      figures_of(t.graph).arena_bytes > MOCK_LARGEST_ALLOCATION);
        if (factor == 2)
            CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_NO_FIT, "largest");
        trial_end(&t);
    }
    rig_end(r);
}
