/* Block reuse, on problems whose addresses follow from its rules. */
#include "plan_rig.h"

#define LIVES(bytes, from, to) .size = (bytes), .first = (from), .last = (to)

static void expect(nnc_plan_problem problem, size_t count, const uint64_t *addresses,
                   uint64_t total) {
    REQUIRE(count == problem.buffer_count);
    const nnc_plan *plan = rig_offsets(problem, "blockreuse");
    for (uint32_t i = 0; i < count; i++)
        CU_ASSERT_EQUAL(plan_address(plan, i), addresses[i]);
    CU_ASSERT_EQUAL(plan->arena_bytes, total);
}

#define AT(...) NNC_LIST_COUNT(uint64_t, __VA_ARGS__), NNC_LIST(uint64_t, __VA_ARGS__)

TEST(the_newest_free_block_is_taken_first) {
    rig_runtime("plugin.blockreuse.classes=max");
    /* The workspace is freed after the task's input, and the output is served before it. */
    const nnc_plan_buffer buffers[] = {{LIVES(1000, 0, 1)},
                                       {LIVES(3000, 1, 1), .flags = NNC_PLAN_WORKSPACE},
                                       {LIVES(500, 1, 2)},
                                       {LIVES(600, 2, 2), .flags = NNC_PLAN_WORKSPACE},
                                       {LIVES(700, 2, 3)}};
    expect(ALL_OF(buffers), AT(0, 1500, 1000, 0, 1500), 4500);
}

static const nnc_plan_buffer one_then_many[] = {{LIVES(4096, 0, 0)},
                                                {LIVES(1024, 1, 1)},
                                                {LIVES(1024, 1, 1)},
                                                {LIVES(1024, 1, 1)},
                                                {LIVES(4096, 2, 2)}};

TEST(small_blocks_nest_side_by_side) {
    rig_runtime("plugin.blockreuse.classes=binary");
    expect(ALL_OF(one_then_many), AT(0, 0, 1024, 2048, 0), 4096);
    CU_ASSERT_EQUAL(rig_objects(ALL_OF(one_then_many), "blockreuse")->arena_count, 4);
    rig_runtime("plugin.blockreuse.classes=max");
    CU_ASSERT_EQUAL(rig_offsets(ALL_OF(one_then_many), "blockreuse")->arena_bytes, 9216);
}

TEST(hybrid_is_the_better_of_both) {
    size_t wins[2] = {0};
    uint64_t totals[3][100];
    const char *const rules[] = {"plugin.blockreuse.classes=binary",
                                 "plugin.blockreuse.classes=max", NULL};
    for (size_t rule = 0; rule < 3; rule++) {
        rig_runtime(rules[rule]);
        for (uint64_t seed = 0; seed < 100; seed++) {
            test_random random = {seed};
            test_problem made;
            random_problem(&random, 0, 30, &made);
            totals[rule][seed] = rig_offsets(made.problem, "blockreuse")->arena_bytes;
        }
    }
    for (size_t seed = 0; seed < 100; seed++) {
        const bool max_wins = totals[1][seed] < totals[0][seed];
        CU_ASSERT_EQUAL(totals[2][seed], totals[max_wins][seed]);
        wins[max_wins]++;
    }
    CU_ASSERT(wins[0] && wins[1]);
    rig_runtime("plugin.blockreuse.classes=ternary");
    const nnc_plan_problem problem = ALL_OF(one_then_many);
    CHECK_FAILS(rig_try(&problem, (nnc_plan_options){.planner = "blockreuse"}, NULL),
                NNC_ERROR_CONFIG,
                "plugin.blockreuse.classes must be binary, max or hybrid, not 'ternary'");
    rig_runtime("plugin.blockreuse.classes=");
    CU_ASSERT_EQUAL(rig_offsets(problem, "blockreuse")->arena_bytes, 4096);
}

/* Buffers that follow each other share an object exactly if they are of one class. */
TEST(thin_buckets_join_the_next_unless_they_are_large) {
    rig_runtime("plugin.blockreuse.classes=binary");
    nnc_plan_buffer buffers[64];
    const uint64_t rare[] = {2000, 3000, 9 << 20, 10 << 20, 32 << 20};
    for (uint32_t i = 0; i < NNC_COUNT(buffers); i++)
        buffers[i] = (nnc_plan_buffer){LIVES(i < 5 ? rare[i] : i < 30 ? 600 : 8000, i, i)};
    const nnc_plan *plan = rig_objects(ALL_OF(buffers), "blockreuse");
    const uint64_t classes[] = {8000, 10 << 20, 32 << 20, 600};
    REQUIRE(plan->arena_count == NNC_COUNT(classes));
    for (size_t i = 0; i < NNC_COUNT(classes); i++)
        CU_ASSERT_EQUAL(plan->arenas[i].size, classes[i]);
}

TEST(another_stream_nests_only_after_a_dependency) {
    rig_runtime(NULL);
    const nnc_plan_buffer buffers[] = {{LIVES(4096, 0, 1)}, {LIVES(1024, 2, 3)}};
    nnc_plan_problem problem = ALL_OF(buffers);
    problem.task_count = 4;
    problem.task_streams = (const uint32_t[]){0, 0, 1, 1};
    problem.dependencies = &(nnc_plan_dependency){0, 2};
    problem.dependency_count = 1;
    expect(problem, AT(0, 4096), 5120);
    problem.dependencies = &(nnc_plan_dependency){1, 2};
    expect(problem, AT(0, 0), 4096);
    CU_ASSERT_EQUAL(rig_objects(problem, "blockreuse")->arena_count, 2);
}

TEST(too_many_blocks_to_nest_are_refused) {
    static nnc_plan_buffer buffers[20002];
    for (size_t i = 0; i < NNC_COUNT(buffers); i++)
        buffers[i] = (nnc_plan_buffer){LIVES(i % 2 ? 1024 : 2048, 0, 0)};
    rig_runtime(NULL);
    const nnc_plan_problem problem = ALL_OF(buffers);
    CHECK_FAILS(rig_try(&problem, (nnc_plan_options){.planner = "blockreuse"}, NULL),
                NNC_ERROR_UNSUPPORTED, "at most 20000 blocks, and there are 20002");
}

TEST(reuse_flags_hold) {
    rig_runtime(NULL);
    const nnc_plan_buffer buffers[] = {{LIVES(512, 0, 0)},
                                       {LIVES(512, 1, 1), .flags = NNC_PLAN_FRESH},
                                       {LIVES(512, 2, 2), .flags = NNC_PLAN_KEEP},
                                       {LIVES(512, 3, 3)}};
    expect(ALL_OF(buffers), AT(0, 512, 512, 0), 1024);
}

TEST(contiguous_inputs_come_last_and_are_reused_one_by_one) {
    rig_runtime("plugin.blockreuse.classes=max");
    const nnc_plan_buffer inputs[] = {{LIVES(512, 0, 1), .group = 1, .group_position = 1},
                                      {LIVES(512, 1, 3), .group = 1},
                                      {LIVES(512, 2, 3)},
                                      {LIVES(512, 0, 3)}};
    expect(ALL_OF(inputs), AT(1024, 512, 1024, 0), 1536);
    const nnc_plan_buffer outputs[] = {
        {LIVES(1024, 0, 0)}, {LIVES(512, 1, 1), .group = 1}, {LIVES(512, 1, 2), .group = 1}};
    expect(ALL_OF(outputs), AT(0, 0, 512), 1024);
}
