/* What is live, what is shared, and what a budget does. */
#include "rig.h"

#include <stdalign.h>

enum { LENGTH = 256, BYTES = LENGTH * sizeof(float) };

static uint64_t arena_bytes(nnc_graph *graph, const char *const *settings) {
    finalize(graph, settings);
    return figures_of(graph).arena_bytes;
}

TEST(a_chain_runs_in_place_unless_reuse_is_off) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(LENGTH));
    for (char name[] = "a"; name[0] <= 'f'; name[0]++)
        x = binary(t.graph, name, "Add", x, x);
    nnc_graph_add_output(t.graph, x, NULL);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("graph.target=hosted")), BYTES);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("node.c.reuse=off")), 2 * BYTES);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("memory.reuse=off")), 5 * BYTES);
    trial_end(&t);
    rig_end(r);
}

static const nnc_tensor *first_elements(trial *t, const char *name, const nnc_tensor *x,
                                        int64_t count) {
    const nnc_tensor *result = NULL;
    const nnc_tensor *inputs[] = {x, trial_constant(t, NNC_INT64, NNC_SHAPE(1), &(int64_t){0}),
                                  trial_constant(t, NNC_INT64, NNC_SHAPE(1), &count)};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .name = name,
                                .op = "Slice",
                                .input_count = 3,
                                .output_count = 1,
                                .inputs = inputs};
    nnc_graph_add_node(t->graph, &spec, &result);
    return result;
}

TEST(an_output_overwrites_a_larger_input_only_if_that_lowers_the_peak) {
    rig *r = rig_begin();
    for (int grows_again = 0; grows_again < 2; grows_again++) {
        trial t = trial_begin(r->runtime, 1);
        const nnc_tensor *large =
            unary(t.graph, "large", "Neg", trial_input(&t, NNC_SHAPE(8 * LENGTH)));
        const nnc_tensor *y = first_elements(&t, "d", large, LENGTH);
        if (grows_again) {
            const nnc_tensor *wide =
                binary(t.graph, "wide", "Add", y, trial_weights(&t, NNC_SHAPE(8, 1), 1));
            y = unary(t.graph, "most", "ReduceMax", wide);
        }
        nnc_graph_add_output(t.graph, unary(t.graph, "y", "Neg", y), NULL);
        CU_ASSERT_EQUAL(
            arena_bytes(t.graph, SETTINGS("graph.target=reference", "node.large.target=hosted",
                                          "node.d.target=hosted")),
            (grows_again ? 9 : 8) * BYTES);
        trial_end(&t);
    }
    rig_end(r);
}

TEST(concatenated_tensors_are_written_where_they_belong) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(LENGTH));
    const nnc_tensor *a = unary(t.graph, "a", "Neg", x);
    const nnc_tensor *inner =
        binary(t.graph, "inner", "Concat", a, binary(t.graph, "b", "Add", x, a));
    nnc_graph_add_output(
        t.graph, binary(t.graph, "y", "Concat", binary(t.graph, "c", "Mul", x, x), inner), NULL);
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=hosted"), 0));
    CU_ASSERT(figures_of(t.graph).arena_bytes == 0 && figures_of(t.graph).task_count == 3);
    trial_end(&t);
    rig_end(r);
}

TEST(branches_are_ordered_for_their_peak) {
    rig *r = rig_begin();
    for (int count = 2; count <= 32; count *= 4) {
        trial t = trial_begin(r->runtime, 1);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(LENGTH));
        const nnc_tensor *wide[32];
        for (int i = 0; i < count; i++)
            wide[i] = binary(t.graph, NULL, "Add", x, trial_weights(&t, NNC_SHAPE(16, 1), 1));
        const nnc_tensor *sum = x;
        for (int i = 0; i < count; i++) {
            const nnc_tensor *most = unary(t.graph, NULL, "ReduceMax", wide[i]);
            sum = binary(t.graph, NULL, "Add", binary(t.graph, NULL, "Mul", sum, most),
                         unary(t.graph, NULL, "ReduceMin", wide[i]));
        }
        nnc_graph_add_output(t.graph, sum, NULL);
        CU_ASSERT(arena_bytes(t.graph, SETTINGS("graph.target=reference")) < 20 * BYTES);
        trial_end(&t);
    }
    rig_end(r);
}

/* Depth first, the branch that keeps much would be live during the one that peaks high. */
TEST(the_branch_with_the_higher_peak_and_smaller_result_goes_first) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(LENGTH));
    const nnc_tensor *kept =
        binary(t.graph, "kept", "Add", x, trial_weights(&t, NNC_SHAPE(8, 1), 1));
    const nnc_tensor *high =
        binary(t.graph, "high", "Mul", x, trial_weights(&t, NNC_SHAPE(16, 1), 1));
    nnc_graph_add_output(
        t.graph, binary(t.graph, "y", "Div", kept, unary(t.graph, "low", "ReduceMax", high)), NULL);
    CU_ASSERT(arena_bytes(t.graph, SETTINGS("graph.target=reference")) < 17 * BYTES);
    trial_end(&t);
    rig_end(r);
}

TEST(a_budget_takes_the_fastest_level_that_fits_or_names_the_least) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    nnc_graph_add_output(t.graph, unary(t.graph, "y", "Relu", trial_input(&t, NNC_SHAPE(8))), NULL);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("graph.target=hosted")), MOCK_SCRATCH);
    CU_ASSERT_EQUAL(figures_of(t.graph).workspace_bytes, MOCK_SCRATCH);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("memory.budget=32KiB")), MOCK_SCRATCH);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("memory.budget=31KiB")), MOCK_SCRATCH / 2);
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("graph.optimize=memory")), MOCK_SCRATCH / 4);
    nnc_graph_invalidate(t.graph);
    REQUIRE_OK(nnc_graph_set(t.graph, "memory.budget", "4095"));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_NO_FIT, "the least that would fit is 4096");
    CU_ASSERT_EQUAL(arena_bytes(t.graph, SETTINGS("memory.budget=4096")), 4096);
    CU_ASSERT_EQUAL(figures_of(t.graph).thrift, NNC_THRIFT_UTMOST);
    trial_end(&t);
    rig_end(r);
}

TEST(zeroed_buffers_are_cleared_by_one_task) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(LENGTH));
    const nnc_tensor *y = unary(t.graph, "n", "Neg", x);
    for (int i = 0; i < 3; i++)
        y = binary(t.graph, NULL, "Sub", x, y);
    nnc_graph_add_output(t.graph, y, NULL);
    finalize(t.graph, SETTINGS("graph.target=hosted"));
    const char *first = strstr(tasks_of(t.graph), ":zero");
    CU_ASSERT(first && !strstr(first + 1, ":zero"));
    const uint64_t once = result_of(t.graph, 1);
    CU_ASSERT_EQUAL(result_of(t.graph, 1), once);
    trial_end(&t);
    rig_end(r);
}

TEST(weights_are_packed_once_for_all_nodes_contexts_and_finalizations) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *w = trial_weights(&t, NNC_SHAPE(LENGTH), 1);
    const nnc_tensor *x = binary(t.graph, "a", "Mul", trial_input(&t, NNC_SHAPE(LENGTH)), w);
    nnc_graph_add_output(t.graph, binary(t.graph, "b", "Mul", unary(t.graph, "n", "Abs", x), w),
                         NULL);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "distant"));
    CU_ASSERT_EQUAL(figures_of(t.graph).weight_bytes, BYTES);
    CU_ASSERT(r->mock->packs == 0 && r->mock->live == 0);
    finalize(t.graph, NULL);
    nnc_context *other = NULL;
    REQUIRE_OK(nnc_context_create(t.graph, &other));
    nnc_context_destroy(other);
    finalize(t.graph, NULL);
    CU_ASSERT_EQUAL(r->mock->packs, 1);
    finalize(t.graph, SETTINGS("graph.target=reference"));
    CU_ASSERT_EQUAL(r->mock->live, 0);
    trial_end(&t);
    rig_end(r);
}

TEST(weights_of_different_sizes_stay_apart_if_their_keys_collide) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    for (int64_t length = 4; length <= LENGTH; length *= 8) {
        const nnc_tensor *w = trial_weights(&t, NNC_SHAPE(length), 1);
        nnc_graph_add_output(
            t.graph, binary(t.graph, "collides", "Mul", trial_input(&t, w->shape), w), NULL);
    }
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=hosted"), 0));
    CU_ASSERT_EQUAL(r->mock->packs, 3);
    trial_end(&t);
    rig_end(r);
}

TEST(a_constant_is_read_in_place_and_copied_only_if_misaligned) {
    enum { COUNT = 1 << 16 };
    static alignas(float) char bytes[COUNT * sizeof(float) + 1];
    rig *r = rig_begin();
    for (size_t shift = 0; shift < 2; shift++) {
        memcpy(bytes + shift + sizeof(float), &(float){7}, sizeof(float));
        trial t = trial_begin(r->runtime, 1);
        const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                      .flags = NNC_TENSOR_BORROW,
                                      .type = NNC_FLOAT32,
                                      .shape = NNC_SHAPE(COUNT),
                                      .data = bytes + shift,
                                      .data_size = sizeof bytes - 1};
        const nnc_tensor *c = nnc_graph_add_constant(t.graph, &spec);
        nnc_graph_add_output(t.graph, binary(t.graph, "y", "Add", trial_input(&t, spec.shape), c),
                             NULL);
        const long before = r->live_bytes;
        nnc_context *context = finalize(t.graph, SETTINGS("graph.target=hosted"));
        CU_ASSERT_EQUAL((r->live_bytes - before) / (long)spec.data_size, 2 + (long)shift);
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(((const float *)nnc_context_output(context, 0, NULL))[1] == 7);
        trial_end(&t);
    }
    rig_end(r);
}

TEST(a_run_allocates_nothing) {
    const char *const *const cases[] = {
        SETTINGS("graph.optimize=speed"), SETTINGS("graph.optimize=memory"),
        SETTINGS("graph.target=reference"), SETTINGS(DEALT, "run.streams=2")};
    rig *r = rig_begin();
    for (size_t i = 0; i < 2 * NNC_COUNT(cases); i++) {
        trial t = {0};
        if (i % 2)
            t = rig_random_graph(r, 1, 40);
        else
            REQUIRE_OK(nnc_graph_load(r->runtime, DEMO_MODEL, &t.graph));
        finalize(t.graph, cases[i / 2]);
        const long before = r->allocations;
        CU_ASSERT_NOT_EQUAL(result_of(t.graph, 1), result_of(t.graph, 2));
        CU_ASSERT_EQUAL(r->allocations, before);
        trial_end(&t);
    }
    rig_end(r);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

static alignas(64) char watched[2 * MOCK_SCRATCH];

static void count_poisoned(void *user, const nnc_task_report *task, uint64_t start_ns,
                           uint64_t end_ns) {
    (void)task;
    (void)start_ns;
    (void)end_ns;
    *(uint32_t *)user += __asan_address_is_poisoned(watched);
}

TEST(the_arena_is_poisoned_between_tasks_and_clean_after_the_run) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 1, 20);
    REQUIRE_OK(nnc_graph_set_arena(t.graph, watched, sizeof watched));
    uint32_t count = 0;
    nnc_context_observe(finalize(t.graph, SETTINGS("graph.target=hosted")), count_poisoned, &count);
    result_of(t.graph, 1);
    CU_ASSERT_EQUAL(count, figures_of(t.graph).task_count);
    CU_ASSERT_PTR_NULL(__asan_region_is_poisoned(watched, sizeof watched));
    trial_end(&t);
    rig_end(r);
}
#endif

TEST(a_strategy_that_refuses_the_problem_is_a_wrong_setting) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 1, 12);
    REQUIRE_OK(nnc_graph_set(t.graph, "memory.planner", "search"));
    REQUIRE_OK(nnc_graph_set(t.graph, "memory.assignment", "objects"));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_CONFIG, "only offsets");
    trial_end(&t);
    rig_end(r);
}
