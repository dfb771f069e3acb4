/* The mock driver computes nothing, so every kernel of it is wrong. */
#include "mock_harness.h"

#define CHECKED OPTION("verify=on")

static void run_on_a_wrong_driver(const char *const *settings) {
    nnc_runtime *runtime = logging_runtime(settings);
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    CU_ASSERT(
        trial_matches_reference(&t, SETTINGS("graph.target=cpu", "node.*.target=opencl"), 1e-4));
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(t.graph, &report));
    for (uint32_t i = 0; i < report->task_count; i++)
        CU_ASSERT_STRING_NOT_EQUAL(report->tasks[i]->target, "opencl");
    nnc_report_destroy(report);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(wrong_numbers_end_in_a_right_result_on_the_cpu) {
    mock_reset();
    run_on_a_wrong_driver(SETTINGS(CHECKED, "log.level=warning"));
    CU_ASSERT_EQUAL(logged("gives wrong results; falling back"), 1);
    CU_ASSERT_EQUAL(logged("\n"), 1);
    mock_reset();
}

TEST(without_fallback_they_are_an_error) {
    mock_reset();
    CHECK_FAILS(start_small_network(SETTINGS(CHECKED)), NNC_ERROR_UNSUPPORTED,
                "gives wrong results");
    mock_reset();
}

TEST(a_second_start_checks_nothing) {
    for (int start = 0; start < 2; start++) {
        mock_reset();
        run_on_a_wrong_driver(SETTINGS(CHECKED, CACHE_IN("verdicts")));
        CU_ASSERT_EQUAL(logged("checked kernel") > 0, start == 0);
        CU_ASSERT_EQUAL(mock.launches > 0, start == 0);
    }
    mock_reset();
}

TEST(the_tuner_keeps_no_wrong_launch) {
    mock_reset();
    run_on_a_wrong_driver(SETTINGS(CHECKED, OPTION("tune=on"), TUNING_FILE("wrong.csv")));
    CU_ASSERT(logged("checked kernel") > 0 && !logged("tuning 1"));
    mock_reset();
}

TEST(every_kernel_is_found_wrong) {
    mock_reset();
    nnc_runtime *runtime =
        logging_runtime(SETTINGS(CHECKED, "node.*.target=opencl", OPTION("family=cpu")));
    trial t = trial_begin(runtime, 1);
    build_every_kernel(&t);
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    CU_ASSERT(logged("it is wrong") > 20 && !logged("it is right"));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    mock_reset();
}
