/* Wrong plans are refused, and right ones are not. */
#include "plan/plan.h"
#include "plan_rig.h"

static const nnc_plan_buffer trio[] = {{"early", 32, .first = 0, .last = 1},
                                       {"middle", 32, .first = 1, .last = 2},
                                       {"late", 32, .first = 2, .last = 3}};

static void expect_refusal(const nnc_plan_problem *problem, const char *planner, const char *answer,
                           const char *text) {
    rig_script(answer);
    CHECK_FAILS(rig_try(problem, (nnc_plan_options){.planner = planner}, NULL), NNC_ERROR_PLUGIN,
                text);
    CU_ASSERT_PTR_NOT_NULL(strstr(nnc_last_error(), planner));
}

TEST(names_the_planner_and_both_buffers) {
    nnc_plan_problem problem = ALL_OF(trio);
    expect_refusal(&problem, "scripted_offsets", "0 32 63", "'middle' and 'late' share bytes");
    expect_refusal(&problem, "scripted_objects", "0 0 1", "'early' and 'middle' share bytes");
    expect_refusal(&problem, "scripted_offsets", "0 32", "'late' has no offset");
    expect_refusal(&problem, "scripted_objects", "0 3 0", "'middle' has no object");
    problem.memories = &(nnc_plan_memory){.alignment = 16};
    problem.memory_count = 1;
    expect_refusal(&problem, "scripted_offsets", "0 40 0", "'middle' is not aligned");
}

TEST(groups_must_be_contiguous_and_shapes_equal) {
    const nnc_plan_buffer pair[] = {{"a", 8, .group = 1}, {"b", 8, .group = 1}};
    nnc_plan_problem problem = ALL_OF(pair);
    expect_refusal(&problem, "scripted_offsets", "0 9", "'a' and 'b' must lie side by side");
    expect_refusal(&problem, "scripted_offsets", "8 0", "'a' and 'b' must lie side by side");
    const nnc_plan_buffer shapes[] = {{"a", .extent = {1, 1, 2, 8}},
                                      {"b", .extent = {1, 1, 8, 2}, .first = 1, .last = 1}};
    problem = ALL_OF(shapes);
    problem.memories = &(nnc_plan_memory){.size_kind = NNC_SIZE_BHWC};
    problem.memory_count = 1;
    expect_refusal(&problem, "scripted_objects", "0 0", "'a' is in an object of another shape");
}

TEST(streams_need_a_dependency_to_share) {
    nnc_plan_problem problem = ALL_OF(trio);
    problem.task_count = 4;
    problem.task_streams = (const uint32_t[]){0, 0, 1, 1};
    expect_refusal(&problem, "scripted_offsets", "0 32 0", "'early' and 'late' share bytes");
    problem.dependencies = &(nnc_plan_dependency){1, 2};
    problem.dependency_count = 1;
    CU_ASSERT_EQUAL(rig_offsets(problem, "scripted_offsets")->arena_bytes, 64);
}

TEST(auto_passes_over_a_wrong_plan) {
    rig_script("0 0 0");
    const nnc_plan *plan = rig_offsets(ALL_OF(trio), "auto");
    CU_ASSERT_STRING_EQUAL(plan->planner, "greedy_by_size");
    CU_ASSERT_EQUAL(plan->arena_bytes, 64);
    rig_script("32 0 32");
    CU_ASSERT_STRING_EQUAL(rig_offsets(ALL_OF(trio), "auto")->planner, "scripted_offsets");
}

TEST(auto_goes_on_to_a_quick_planner_when_the_first_declines) {
    static nnc_plan_buffer fan[2000];
    for (uint32_t i = 0; i < NNC_COUNT(fan); i++)
        fan[i] = (nnc_plan_buffer){.size = 16, .first = i, .last = NNC_COUNT(fan)};
    rig_runtime(NULL);
    CU_ASSERT_STRING_EQUAL(rig_objects(ALL_OF(fan), "auto")->planner, "greedy_in_order");
}

/* Without rounding the two must agree both ways; with it, the core is the stricter. */
TEST(agrees_with_brute_force_on_moved_buffers) {
    nnc_runtime *runtime = rig_runtime("plugin.search.steps=1000");
    size_t verdicts[2] = {0};
    for (uint64_t seed = 0; seed < 4000; seed++) {
        test_random random = {seed};
        test_problem made;
        const bool exact = seed % 2;
        const uint32_t allowed =
            exact ? WITH_STREAMS | WITH_ALIASES | WITH_LIMITS | WITH_MEMORIES : WITH_EVERYTHING;
        random_problem(&random, (uint32_t)random_bits(&random) & allowed, 16, &made);
        nnc_plan plan = *rig_offsets(made.problem, "auto");
        REQUIRE_OK(plan_verify(runtime, &made.problem, &plan));
        nnc_placement moved[16];
        plan.placements = memcpy(moved, plan.placements, sizeof moved);
        const nnc_placement target = moved[random_int(&random, 0, 15)];
        nnc_placement *victim = &moved[random_int(&random, 0, 15)];
        *victim = target;
        victim->offset += seed % 5 == 0;
        const bool accepted = plan_verify(runtime, &made.problem, &plan) == NNC_OK;
        const bool safe = !plan_fault(&made, &plan);
        REQUIRE(exact ? accepted == safe : safe || !accepted);
        verdicts[accepted]++;
    }
    CU_ASSERT(verdicts[0] > 500 && verdicts[1] > 200);
}
