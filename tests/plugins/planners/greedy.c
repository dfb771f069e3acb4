/* The strategies that take short cuts, against their definitions written the slow way. */
#include "plan_rig.h"

enum { COUNT = MOST_TEST_BUFFERS, NONE = COUNT, INFINITE = 1000 };

static bool overlap(const nnc_plan_buffer *a, const nnc_plan_buffer *b) {
    return a->first <= b->last && b->first <= a->last;
}

/* How many buffers come before this one, by descending size and then index. */
static uint32_t rank_by_size(const nnc_plan_buffer *buffers, uint32_t index) {
    uint32_t rank = 0;
    for (uint32_t i = 0; i < COUNT; i++)
        rank += buffers[i].size + (i < index) > buffers[index].size;
    return rank;
}

/* The room above this address, among the buffers placed before this one; zero if it is taken. */
static uint64_t room_at(const nnc_plan *plan, const nnc_plan_buffer *buffers, const uint32_t *ranks,
                        uint32_t index, uint64_t address) {
    uint64_t room = UINT64_MAX;
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint64_t start = plan_address(plan, i);
        if (ranks[i] < ranks[index] && overlap(&buffers[i], &buffers[index]) &&
            start + buffers[i].size > address && (start <= address || start - address < room))
            room = start <= address ? 0 : start - address;
    }
    return room;
}

TEST(offsets_take_the_smallest_gap) {
    rig_runtime(NULL);
    for (uint64_t seed = 0; seed < 100; seed++) {
        test_random random = {seed};
        test_problem made;
        uint32_t ranks[COUNT];
        random_problem(&random, 0, COUNT, &made);
        const nnc_plan_buffer *buffers = made.buffers;
        const nnc_plan *plan = rig_offsets(made.problem, "greedy_by_size");
        for (uint32_t i = 0; i < COUNT; i++)
            ranks[i] = rank_by_size(buffers, i);
        for (uint32_t i = 0; i < COUNT; i++) {
            uint64_t best = UINT64_MAX;
            uint64_t best_room = UINT64_MAX;
            for (uint32_t under = 0; under <= COUNT; under++) {
                if (under < COUNT &&
                    (ranks[under] >= ranks[i] || !overlap(&buffers[under], &buffers[i])))
                    continue;
                const uint64_t at =
                    under < COUNT ? plan_address(plan, under) + buffers[under].size : 0;
                const uint64_t room = room_at(plan, buffers, ranks, i, at);
                if (room >= buffers[i].size &&
                    (room < best_room || (room == best_room && at < best))) {
                    best = at;
                    best_room = room;
                }
            }
            REQUIRE(plan_address(plan, i) == best);
        }
    }
}

typedef struct by_size {
    const nnc_plan_buffer *buffers;
    uint32_t objects[COUNT];
    uint32_t best[COUNT];
    uint32_t distances[COUNT];
    uint32_t object_count;
} by_size;

/* One less than the deepest pile of buffers that are at least as large. */
static uint32_t position_of(const nnc_plan_buffer *buffers, uint32_t index) {
    uint32_t deepest = 0;
    for (uint32_t task = 0; task < MOST_TEST_TASKS; task++) {
        uint32_t depth = 0;
        for (const nnc_plan_buffer *one = buffers; one < buffers + COUNT; one++)
            depth += one->first <= task && task <= one->last && one->size >= buffers[index].size;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest - 1;
}

static uint32_t distance_to(const by_size *state, uint32_t index, uint32_t object) {
    const nnc_plan_buffer *own = &state->buffers[index];
    uint32_t nearest = INFINITE;
    for (uint32_t i = 0; i < COUNT; i++) {
        const nnc_plan_buffer *other = &state->buffers[i];
        if (state->objects[i] == object && overlap(own, other))
            return INFINITE;
        const uint32_t distance =
            own->first > other->last ? own->first - other->last : other->first - own->last;
        nearest = state->objects[i] == object && distance < nearest ? distance : nearest;
    }
    return nearest;
}

static void reconsider(by_size *state, uint32_t index, uint32_t changed) {
    const bool lost =
        state->best[index] == changed && distance_to(state, index, changed) == INFINITE;
    if (lost) {
        state->best[index] = NONE;
        state->distances[index] = INFINITE;
    }
    for (uint32_t object = 0; object < state->object_count; object++)
        if ((lost || object == changed) &&
            distance_to(state, index, object) < state->distances[index]) {
            state->best[index] = object;
            state->distances[index] = distance_to(state, index, object);
        }
}

TEST(objects_by_size_follow_their_definition) {
    rig_runtime(NULL);
    for (uint64_t seed = 0; seed < 100; seed++) {
        test_random random = {seed};
        test_problem made;
        random_problem(&random, 0, COUNT, &made);
        const nnc_plan *plan = rig_objects(made.problem, "greedy_by_size");
        by_size state = {made.buffers};
        uint32_t keys[COUNT];
        for (uint32_t i = 0; i < COUNT; i++) {
            state.objects[i] = state.best[i] = NONE;
            state.distances[i] = INFINITE;
            keys[i] = position_of(made.buffers, i) << 20 | rank_by_size(made.buffers, i);
        }
        for (uint32_t turn = 0; turn < COUNT; turn++) {
            uint32_t next = NONE;
            for (uint32_t i = 0; i < COUNT; i++)
                if (state.objects[i] == NONE &&
                    (next == NONE || (keys[i] | state.distances[i] << 8) <
                                         (keys[next] | state.distances[next] << 8)))
                    next = i;
            REQUIRE(next != NONE);
            state.objects[next] =
                state.best[next] == NONE ? state.object_count++ : state.best[next];
            REQUIRE(plan->placements[next].arena == state.objects[next]);
            for (uint32_t i = 0; i < COUNT; i++)
                reconsider(&state, i, state.objects[next]);
        }
    }
}

TEST(best_is_by_size_unless_breadth_is_smaller) {
    rig_runtime(NULL);
    size_t breadth_wins = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        test_random random = {seed};
        test_problem made;
        random_problem(&random, 0, 20, &made);
        const uint64_t size = rig_objects(made.problem, "greedy_by_size")->arena_bytes;
        const uint64_t breadth = rig_objects(made.problem, "greedy_by_breadth")->arena_bytes;
        CU_ASSERT_EQUAL(rig_objects(made.problem, "greedy_best")->arena_bytes,
                        breadth < size ? breadth : size);
        breadth_wins += breadth < size;
    }
    CU_ASSERT(breadth_wins > 0);
}

TEST(in_order_breaks_a_tie_downward_only_with_streams) {
    rig_runtime(NULL);
    const nnc_plan_buffer buffers[] = {
        {.size = 30}, {.size = 10}, {.size = 10}, {.size = 20, .first = 1, .last = 1}};
    nnc_plan_problem problem = ALL_OF(buffers);
    CU_ASSERT_EQUAL(rig_objects(problem, "greedy_in_order")->placements[3].arena, 0);
    problem.task_count = 3;
    problem.task_streams = (const uint32_t[]){0, 0, 1};
    CU_ASSERT_EQUAL(rig_objects(problem, "greedy_in_order")->placements[3].arena, 1);
}

TEST(flow_costs_need_more_than_32_bits) {
    rig_runtime(NULL);
    const uint64_t large = UINT64_C(1) << 40;
    const nnc_plan_buffer buffers[] = {{.size = large + 1},
                                       {.size = 2},
                                       {.size = 2, .first = 1, .last = 1},
                                       {.size = large, .first = 1, .last = 1}};
    CU_ASSERT_EQUAL(rig_objects(ALL_OF(buffers), "mincostflow")->arena_bytes, large + 3);
}
