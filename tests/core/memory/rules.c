/* What the core does for every planner, and what it refuses. */
#include "plan_rig.h"

static nnc_plan_problem in_memory(nnc_plan_problem problem, const nnc_plan_memory *memory) {
    problem.memories = memory;
    problem.memory_count = 1;
    return problem;
}

TEST(sizes_are_padded_and_groups_guarded) {
    rig_runtime(NULL);
    const nnc_plan_memory memory = {.alignment = 512, .padding = 32, .guard = 512};
    const nnc_plan_buffer one[] = {{.size = 802816}};
    const nnc_plan *plan = rig_offsets(in_memory(ALL_OF(one), &memory), "blockreuse");
    CU_ASSERT(plan->arena_bytes == 803328 && plan->real_bytes == 802816);
    const nnc_plan_buffer group[] = {{.size = 100, .group = 5, .group_position = 1},
                                     {.size = 481, .group = 5}};
    plan = rig_offsets(in_memory(ALL_OF(group), &memory), "blockreuse");
    CU_ASSERT(plan_address(plan, 1) == 512 && plan_address(plan, 0) == 512 + 1024);
    CU_ASSERT_EQUAL(plan->arena_bytes, 512 + 1024 + 512 + 512);
}

TEST(profiles_overlay_and_special_buffers_come_last) {
    rig_runtime(NULL);
    const nnc_plan_buffer buffers[] = {
        {.size = 1000, .flags = NNC_PLAN_BOUND},
        {.size = 3, .flags = NNC_PLAN_ZEROED},
        {.size = 50, .profile = 1},
        {.size = 30, .profile = 2},
        {.size = 40, .profile = 2},
        {.size = 5, .first = 4, .last = 4, .flags = NNC_PLAN_ZEROED},
        {.size = 200},
        {.size = 0},
    };
    const nnc_plan *plan = rig_offsets(ALL_OF(buffers), "blockreuse");
    const uint64_t addresses[] = {278, 270, 200, 200, 230, 273, 0};
    for (size_t i = 0; i < NNC_COUNT(addresses); i++)
        CU_ASSERT_EQUAL(plan_address(plan, i), addresses[i]);
    const nnc_arena *zeroed = &plan->arenas[plan->placements[5].arena];
    CU_ASSERT(zeroed->flags == NNC_PLAN_ZEROED && zeroed->size == 8);
    CU_ASSERT(plan->arena_bytes == 278 && plan->caller_bytes == 1000 && plan->optimal);
    CU_ASSERT_EQUAL(plan->placements[7].arena, NNC_NO_ARENA);
}

TEST(arenas_are_split_at_the_largest_allocation) {
    rig_runtime(NULL);
    const nnc_plan_buffer buffers[] = {{"a", 60}, {"b", 60}, {"c", 40}};
    nnc_plan_memory memory = {.largest_allocation = 100};
    const nnc_plan_problem problem = in_memory(ALL_OF(buffers), &memory);
    const char *const planners[] = {"greedy_by_size", "naive"};
    for (size_t i = 0; i < NNC_COUNT(planners); i++) {
        const nnc_plan *plan = rig_offsets(problem, planners[i]);
        CU_ASSERT(plan->arena_count == 2 && plan->arena_bytes == 160);
    }
    memory.largest_allocation = 59;
    CHECK_FAILS(rig_try(&problem, (nnc_plan_options){0}, NULL), NNC_ERROR_NO_FIT,
                "'a' needs 60 bytes, but the largest allocation of its memory type is 59");
}

TEST(a_strategy_says_what_it_lacks) {
    rig_runtime(NULL);
    const nnc_plan_buffer image[] = {{.size = 8, .extent = {1, 2, 3, 4}}};
    const struct {
        int32_t kind;
        nnc_plan_options options;
        nnc_status status;
        const char *text;
    } cases[] = {
        {NNC_SIZE_BHWC, {.planner = "greedy_in_order"}, NNC_ERROR_UNSUPPORTED, "plan BHWC shapes"},
        {NNC_SIZE_2D, {.planner = "mincostflow"}, NNC_ERROR_UNSUPPORTED, "cannot plan 2-D extents"},
        {0, {.planner = "search", .assignment = "objects"}, NNC_ERROR_UNSUPPORTED, "only offsets"},
        {0, {.planner = "gready"}, NNC_ERROR_CONFIG, "greedy_by_size"},
        {0, {.assignment = "blobs"}, NNC_ERROR_ARGUMENT, "not 'blobs'"},
        {0, {.time_limit = -1}, NNC_ERROR_ARGUMENT, "time limit"},
        {0, {.capacity = 7}, NNC_ERROR_NO_FIT, "the lower bound is 8"},
        {1, {0}, NNC_ERROR_ARGUMENT, "not a kind of size"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        const nnc_plan_memory memory = {.size_kind = cases[i].kind};
        const nnc_plan_problem problem = in_memory(ALL_OF(image), &memory);
        CHECK_FAILS(rig_try(&problem, cases[i].options, NULL), cases[i].status, cases[i].text);
    }
}

TEST(bad_buffers_are_named) {
    rig_runtime(NULL);
    const uint64_t huge = UINT64_C(1) << 61;
    const struct {
        nnc_plan_buffer buffers[2];
        nnc_status status;
        const char *text;
    } cases[] = {
        {{{"a", 1, .first = 2, .last = 1}}, NNC_ERROR_ARGUMENT, "'a': its last task, 1, comes"},
        {{{.size = 1}, {.last = UINT32_MAX}}, NNC_ERROR_ARGUMENT, "buffer 1: there is no task"},
        {{{"a", 1, .use_count = 1}}, NNC_ERROR_ARGUMENT, "uses are missing"},
        {{{"a", 1, .uses = &(uint32_t){1}, .use_count = 1}}, NNC_ERROR_ARGUMENT, "outside its"},
        {{{"a", 1, .memory_type = 1}}, NNC_ERROR_ARGUMENT, "no memory type 1"},
        {{{"a", 1, .alignment = 24}}, NNC_ERROR_ARGUMENT, "not a power of two"},
        {{{"a", 1, .alias = 3}}, NNC_ERROR_ARGUMENT, "does not exist"},
        {{{"a", 1, .alias = 2}, {"b", 1, .alias = 1}}, NNC_ERROR_ARGUMENT, "cycle"},
        {{{"a", 1, .alias = 2, .group = 1}}, NNC_ERROR_ARGUMENT, "cannot be in a group"},
        {{{"a", 1, .alias = 2}, {"b", 1, .profile = 1}}, NNC_ERROR_ARGUMENT, "profile than 'b'"},
        {{{"a", 1, .alignment = 4, .alias = 2, .alias_offset = 2}}, NNC_ERROR_ARGUMENT, "breaks"},
        {{{"a", 1, .group = 1}, {"b", 1, .group = 1, .profile = 1}}, NNC_ERROR_ARGUMENT, "group"},
        {{{"a", UINT64_MAX}}, NNC_ERROR_LIMIT, "overflows"},
        {{{"a", huge}, {"b", huge}}, NNC_ERROR_LIMIT, "'b': the sum of the sizes overflows"},
        {{{"a", 1, .alignment = huge}, {"b", 1}}, NNC_ERROR_LIMIT, "overflows"},
        {{{"a", 1, .alias = 2, .alias_offset = UINT64_MAX}}, NNC_ERROR_LIMIT, "offset overflows"},
        {{{"a", huge, .alias = 2, .alias_offset = huge}}, NNC_ERROR_LIMIT, "size overflows"},
        {{{"a", 1, .last = 1U << 31, .profile = 1}, {"b", 1, .last = 1U << 31, .profile = 2}},
         NNC_ERROR_LIMIT,
         "too many tasks"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        const nnc_plan_problem problem = ALL_OF(cases[i].buffers);
        CHECK_FAILS(rig_try(&problem, (nnc_plan_options){0}, NULL), cases[i].status, cases[i].text);
    }
}

TEST(bad_problems_are_refused) {
    rig_runtime(NULL);
    const nnc_plan_options none = {0};
    const nnc_plan_buffer buffers[] = {{"a", 1, {UINT64_MAX, 2}, .last = 1}};
    nnc_plan_problem problem = plain_problem(NULL, 1);
    CHECK_FAILS(nnc_plan_create(NULL, &problem, NULL, NULL), NNC_ERROR_ARGUMENT, "a runtime");
    CHECK_FAILS(rig_try(&problem, none, NULL), NNC_ERROR_ARGUMENT, "lacks an array");
    problem = in_memory(ALL_OF(buffers), &(nnc_plan_memory){.size_kind = NNC_SIZE_2D});
    CHECK_FAILS(rig_try(&problem, none, NULL), NNC_ERROR_LIMIT, "extent overflows");
    problem.memories = &(nnc_plan_memory){.alignment = 3};
    CHECK_FAILS(rig_try(&problem, none, NULL), NNC_ERROR_ARGUMENT, "memory type 0: the alignment");
    problem = ALL_OF(buffers);
    problem.task_count = 2;
    problem.task_streams = (const uint32_t[]){0, UINT32_MAX};
    CHECK_FAILS(rig_try(&problem, none, NULL), NNC_ERROR_LIMIT, "too many to order");
    problem.task_streams = (const uint32_t[]){0, 1};
    problem.dependencies = &(nnc_plan_dependency){1, 0};
    problem.dependency_count = 1;
    CHECK_FAILS(rig_try(&problem, none, NULL), NNC_ERROR_ARGUMENT, "0 cannot wait for task 1");
}

TEST(older_and_shorter_structs_are_read) {
    rig_runtime(NULL);
    const struct {
        const char *name;
        uint64_t size;
    } brief[] = {{"a", 5}, {"b", 7}};
    nnc_plan_problem problem = plain_problem((const void *)brief, 2);
    problem.struct_size = offsetof(nnc_plan_problem, memory_stride);
    problem.buffer_stride = sizeof brief[0];
    problem.memory_count = 99;
    CU_ASSERT_EQUAL(rig_offsets(problem, NULL)->arena_bytes, 12);
}

TEST(without_planners_nothing_is_reused) {
    nnc_runtime *bare = NULL;
    nnc_plan *plan = NULL;
    const nnc_runtime_options options = {
        sizeof options, NULL, (const char *[]){"plugins.installed=off", "plugins.path=", NULL}};
    const nnc_plan_buffer buffers[] = {{.size = 4}, {.size = 4, .first = 1, .last = 1}};
    const nnc_plan_problem problem = ALL_OF(buffers);
    REQUIRE_OK(nnc_runtime_create(&options, &bare));
    REQUIRE_OK(nnc_plan_create(bare, &problem, NULL, &plan));
    CU_ASSERT(plan->arena_bytes == 8 && strcmp(plan->planner, "none") == 0);
    nnc_plan_destroy(plan);
    nnc_runtime_destroy(bare);
}

/* Lifetimes of 2 are a chain, those of `count` a fan, and those between the hardest for gaps. */
TEST(large_problems_are_planned_or_refused) {
    enum { COUNT = 30000 };
    static nnc_plan_buffer buffers[COUNT];
    const uint32_t lifetimes[] = {2, COUNT, COUNT / 3};
    const nnc_plan_problem problem = ALL_OF(buffers);
    test_random random = {1};
    rig_runtime(NULL);
    for (size_t kind = 0; kind < NNC_COUNT(lifetimes); kind++) {
        for (uint32_t i = 0; i < COUNT; i++)
            buffers[i] = (nnc_plan_buffer){.size = (uint64_t)random_int(&random, 1, 5000),
                                           .first = i,
                                           .last = i + lifetimes[kind] - 1};
        const nnc_plan *plan = rig_offsets(problem, "auto");
        CU_ASSERT(plan->arena_bytes < 2 * plan->lower_bound_bytes);
    }
    const char *const limited[] = {"greedy_by_breadth", "greedy_best", "mincostflow"};
    for (size_t i = 0; i < NNC_COUNT(limited); i++)
        CHECK_FAILS(rig_try(&problem, (nnc_plan_options){.planner = limited[i]}, NULL),
                    NNC_ERROR_UNSUPPORTED, "buffers, and there are 30000");
}
