/* Every planner on random problems with every feature, against the brute-force checker. */
#include "plan_rig.h"

#include <stdio.h>

#define FEW_STEPS "plugin.search.steps=30000"

static bool is_able(const nnc_planner *planner, const test_problem *made, bool objects) {
    const int32_t kind = made->memories[TEST_MEMORY_COUNT - 1].size_kind;
    return (!objects || planner->plan_objects) && (!kind || planner->size_kinds >> kind & 1);
}

/* Returns the plan's size. */
static uint64_t check_plan(const test_problem *made, const char *planner, bool objects,
                           uint64_t seed) {
    const nnc_plan *plan = (objects ? rig_objects : rig_offsets)(made->problem, planner);
    const char *fault = plan_fault(made, plan);
    if (fault)
        printf("seed %u, planner %s: %s\n", (unsigned)seed, planner, fault);
    REQUIRE(!fault);
    REQUIRE(plan->arena_bytes >= plan->lower_bound_bytes);
    REQUIRE(plan->naive_bytes >= plan->real_bytes);
    REQUIRE(plan->optimal || plan->arena_bytes > plan->lower_bound_bytes);
    return plan->arena_bytes;
}

TEST(every_planner_is_safe_and_auto_is_the_best) {
    const nnc_runtime *runtime = rig_runtime(FEW_STEPS);
    size_t plans = 0;
    for (uint64_t seed = 0; seed < 1200; seed++) {
        test_random random = {seed};
        test_problem made;
        const uint32_t features =
            seed % 8 ? (uint32_t)random_bits(&random) : ~(uint32_t)WITH_IMAGES;
        random_problem(&random, features, (uint32_t)random_int(&random, 0, 48), &made);
        const bool objects = seed % 3 == 0;
        const uint64_t best = check_plan(&made, "auto", objects, seed);
        const nnc_planner *planner = NULL;
        for (size_t i = 0; (planner = nnc_runtime_planner(runtime, i)); i++)
            if (is_able(planner, &made, objects)) {
                const uint64_t bytes = check_plan(&made, planner->name, objects, seed);
                /* `auto` leaves these two out, as they can win only by luck with alignment. */
                REQUIRE(best <= bytes || planner->auto_limit == 1);
                plans++;
            }
    }
    CU_ASSERT(plans > 6000);
}

TEST(reuse_off_shares_nothing) {
    rig_runtime("memory.reuse=off");
    for (uint64_t seed = 0; seed < 100; seed++) {
        test_random random = {seed};
        test_problem made;
        random_problem(&random, WITH_EVERYTHING, 30, &made);
        const nnc_plan *plan = (seed % 2 ? rig_objects : rig_offsets)(made.problem, NULL);
        for (uint32_t i = 0; i < made.problem.buffer_count; i++) {
            made.buffers[i].flags |= NNC_PLAN_KEEP;
            made.buffers[i].profile = 0;
        }
        CU_ASSERT_PTR_NULL(plan_fault(&made, plan));
        CU_ASSERT(plan->arena_bytes >= plan->naive_bytes);
    }
}

TEST(bounds_equal_their_definitions) {
    rig_runtime(NULL);
    for (uint64_t seed = 0; seed < 200; seed++) {
        test_random random = {seed};
        test_problem made;
        random_problem(&random, 0, 1 + seed % MOST_TEST_BUFFERS, &made);
        const nnc_plan_buffer *end = made.buffers + made.problem.buffer_count;
        uint64_t breadth = 0;
        uint64_t maximums = 0;
        /* Each byte of height adds the deepest pile of buffers that reach it. */
        for (uint64_t height = 0; height < 256; height++) {
            uint64_t deepest = 0;
            for (uint32_t task = 0; task < MOST_TEST_TASKS; task++) {
                uint64_t bytes = 0;
                uint64_t depth = 0;
                for (const nnc_plan_buffer *one = made.buffers; one < end; one++) {
                    const bool counts =
                        one->first <= task && task <= one->last && one->size > height;
                    bytes += counts ? one->size : 0;
                    depth += counts;
                }
                breadth = bytes > breadth ? bytes : breadth;
                deepest = depth > deepest ? depth : deepest;
            }
            maximums += deepest;
        }
        CU_ASSERT_EQUAL(rig_offsets(made.problem, "naive")->lower_bound_bytes, breadth);
        CU_ASSERT_EQUAL(rig_objects(made.problem, "naive")->lower_bound_bytes, maximums);
    }
}

static void fail_each_allocation(const nnc_plan_problem *problem, nnc_plan_options options) {
    rig_try(NULL, options, NULL);
    const long live = rig_ration.live;
    for (long turn = 0;; turn++) {
        rig_ration.left = turn;
        const nnc_status status = rig_try(problem, options, NULL);
        if (rig_ration.left >= 0) {
            rig_ration.left = -1;
            REQUIRE_OK(status);
            return;
        }
        REQUIRE(test_status_is(status, NNC_ERROR_NO_MEMORY, "out of memory"));
        REQUIRE(rig_ration.live == live);
    }
}

TEST(each_allocation_may_fail) {
    const nnc_runtime *runtime = rig_runtime(FEW_STEPS);
    for (uint64_t seed = 0; seed < 2; seed++) {
        test_random random = {seed};
        test_problem made;
        random_problem(&random, seed ? WITH_STREAMS | WITH_GROUPS | WITH_LIMITS : 0, 30, &made);
        fail_each_allocation(&made.problem, (nnc_plan_options){0});
        const nnc_planner *planner = NULL;
        for (size_t i = 0; (planner = nnc_runtime_planner(runtime, i)); i++)
            fail_each_allocation(&made.problem, (nnc_plan_options){.planner = planner->name});
    }
}
