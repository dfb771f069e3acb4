/* The search: against brute force, on problems that are known to fit, and within its effort. */
#include "plan_rig.h"

enum { SMALL = 9, SIDE = 1024, MOST_TILES = 250 };

/* ---- Against brute force ---- */

typedef struct enumeration {
    const nnc_plan_buffer *buffers;
    uint64_t tops[SMALL]; /* zero until placed */
    uint64_t best;
} enumeration;

/* Drops the buffers in every order. That of an optimal plan's offsets gives one as good. */
static void try_orders(enumeration *state, uint64_t last_offset, uint64_t height) {
    bool all_placed = true;
    for (uint32_t i = 0; i < SMALL && height < state->best; i++) {
        const nnc_plan_buffer *one = &state->buffers[i];
        if (state->tops[i])
            continue;
        all_placed = false;
        uint64_t offset = 0;
        for (uint32_t j = 0; j < SMALL; j++)
            if (state->buffers[j].first <= one->last && one->first <= state->buffers[j].last &&
                state->tops[j] > offset)
                offset = state->tops[j];
        offset += (one->alignment - offset % one->alignment) % one->alignment;
        uint64_t top = last_offset;
        for (const nnc_plan_buffer *other = state->buffers; other < state->buffers + SMALL; other++)
            if (!state->tops[other - state->buffers] && other->first <= one->first &&
                one->first <= other->last)
                top += other->size;
        if (top >= state->best || offset + one->size >= state->best)
            return;
        state->tops[i] = offset + one->size;
        if (offset >= last_offset)
            try_orders(state, offset, state->tops[i] > height ? state->tops[i] : height);
        state->tops[i] = 0;
    }
    if (all_placed && height < state->best)
        state->best = height;
}

/* Returns whether the optimum is above the lower bound. */
static bool check_optimum(const nnc_plan_buffer *buffers) {
    enumeration state = {buffers, .best = UINT64_MAX};
    try_orders(&state, 0, 0);
    const nnc_plan_problem problem = plain_problem(buffers, SMALL);
    const nnc_plan *plan = rig_offsets(problem, "search");
    REQUIRE(plan->arena_bytes == state.best && plan->optimal);
    const bool has_gap = state.best > plan->lower_bound_bytes;
    nnc_plan_options options = {.planner = "search", .capacity = state.best};
    REQUIRE_OK(rig_try(&problem, options, NULL));
    options.capacity--;
    CHECK_FAILS(rig_try(&problem, options, NULL), NNC_ERROR_NO_FIT,
                has_gap ? "no plan can fit" : "no plan fits");
    return has_gap;
}

TEST(equals_brute_force_with_mixed_alignments) {
    rig_runtime(NULL);
    size_t gaps = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        test_random random = {seed};
        nnc_plan_buffer buffers[SMALL];
        for (uint32_t i = 0; i < SMALL; i++) {
            const uint64_t alignment = seed % 3 ? 1U << random_int(&random, 0, 3) : 1;
            const uint32_t first = (uint32_t)random_int(&random, 0, 6);
            buffers[i] = (nnc_plan_buffer){
                .size = alignment * (uint64_t)random_int(&random, 1, 12 / (int64_t)alignment + 1),
                .alignment = alignment,
                .first = first,
                .last = first + (uint32_t)random_int(&random, 0, 3)};
        }
        gaps += check_optimum(buffers);
    }
    CU_ASSERT(gaps >= 10);
}

static nnc_plan_buffer tile(uint64_t size, int64_t first, int64_t end) {
    return (nnc_plan_buffer){
        .size = size, .alignment = 1, .first = (uint32_t)first, .last = (uint32_t)end - 1};
}

/* Few random problems fall short of their bound, so this walks among those that do. */
TEST(equals_brute_force_where_the_bound_cannot_be_reached) {
    rig_runtime(NULL);
    test_random random = {1};
    nnc_plan_buffer current[SMALL] = {tile(3, 0, 4), tile(3, 0, 2), tile(6, 0, 1),
                                      tile(3, 1, 5), tile(6, 2, 3), tile(3, 3, 7),
                                      tile(3, 3, 4), tile(6, 4, 5), tile(9, 5, 7)};
    size_t gaps = 0;
    for (int step = 0; step < 1500; step++) {
        nnc_plan_buffer next[SMALL];
        memcpy(next, current, sizeof next);
        nnc_plan_buffer *one = &next[random_int(&random, 0, SMALL - 1)];
        const int64_t size = (int64_t)one->size + random_int(&random, -1, 2);
        const int64_t first = one->first + random_int(&random, -4, 4) / 4;
        const int64_t end = one->last + 1 + random_int(&random, -4, 4) / 4;
        if (size > 0 && first >= 0 && end > first)
            *one = tile((uint64_t)size, first, end);
        if (check_optimum(next)) {
            memcpy(current, next, sizeof next);
            gaps++;
        }
    }
    CU_ASSERT(gaps >= 300);
}

/* ---- Problems that are known to fit ---- */

/* Cuts a square into tiles, by straight cuts and pinwheels, then loses some. */
static nnc_plan_problem cut_square(uint64_t seed, nnc_plan_buffer *tiles) {
    test_random random = {seed};
    uint32_t count = 1;
    tiles[0] = tile(SIDE, 0, SIDE);
    while (count + 4 < MOST_TILES) {
        nnc_plan_buffer *old = &tiles[random_int(&random, 0, count - 1)];
        const int64_t first = old->first;
        const int64_t end = old->last + 1;
        const uint64_t size = old->size;
        if (size < 4 || end - first < 4 ||
            random_int(&random, 0, 20000) > (end - first) * (int64_t)size)
            continue;
        const int64_t early = random_int(&random, first + 1, end - 2);
        const int64_t late = random_int(&random, early + 1, end - 1);
        const uint64_t low = (uint64_t)random_int(&random, 1, (int64_t)size - 2);
        const uint64_t high = (uint64_t)random_int(&random, (int64_t)low + 1, (int64_t)size - 1);
        const int64_t cut = random_int(&random, 0, 14);
        *old = cut == 0  ? tile(low, first, late)
               : cut % 2 ? tile(low, first, end)
                         : tile(size, first, late);
        tiles[count++] =
            cut % 2 ? tile(size - low, first, end) : tile(cut ? size : high, late, end);
        if (cut == 0) {
            tiles[count++] = tile(size - high, early, end);
            tiles[count++] = tile(size - low, first, early);
            tiles[count++] = tile(high - low, early, late);
        }
    }
    for (int lost = 0; lost < 12; lost++) {
        count--;
        tiles[random_int(&random, 0, count)] = tiles[count];
    }
    return plain_problem(tiles, count);
}

TEST(refits_a_square_that_was_cut_up) {
    rig_runtime("plugin.search.steps=200000000");
    for (uint64_t seed = 0; seed < 12; seed++) {
        nnc_plan_buffer tiles[MOST_TILES];
        const nnc_plan_problem problem = cut_square(seed, tiles);
        CU_ASSERT(rig_offsets(problem, "greedy_by_size")->arena_bytes > SIDE);
        REQUIRE_OK(rig_try(&problem, (nnc_plan_options){.capacity = SIDE}, NULL));
    }
}

/* ---- Effort ---- */

static nnc_plan_problem stubborn_problem(void) {
    static nnc_plan_buffer buffers[1500];
    test_random random = {7};
    uint64_t loads[NNC_COUNT(buffers) + 80] = {0};
    for (uint32_t i = 0; i < NNC_COUNT(buffers); i++) {
        const uint64_t size = (100000 - loads[i]) / (uint64_t)random_int(&random, 2, 5) + 1;
        buffers[i] = tile(size, i, i + random_int(&random, 1, 79));
        for (uint32_t at = i; at <= buffers[i].last; at++)
            loads[at] += size;
    }
    return ALL_OF(buffers);
}

TEST(counted_steps_give_the_same_plan_again) {
    rig_runtime("plugin.search.steps=8000000");
    const nnc_plan_problem problem = stubborn_problem();
    uint64_t hashes[2] = {0};
    for (size_t turn = 0; turn < 2; turn++) {
        const nnc_plan *plan = rig_offsets(problem, "search");
        CU_ASSERT(!plan->optimal);
        for (uint32_t i = 0; i < problem.buffer_count; i++)
            hashes[turn] = nnc_hash(hashes[turn], &plan->placements[i].offset, sizeof(uint64_t));
    }
    CU_ASSERT_EQUAL(hashes[0], hashes[1]);
    const uint64_t searched = rig_offsets(problem, "search")->arena_bytes;
    CU_ASSERT(searched < rig_offsets(problem, "greedy_by_size")->arena_bytes);
    const nnc_plan_options tight = {.planner = "search", .capacity = 100000};
    CHECK_FAILS(rig_try(&problem, tight, NULL), NNC_ERROR_NO_FIT, "no plan was found within");
    rig_runtime("plugin.search.steps=many");
    CHECK_FAILS(rig_try(&problem, tight, NULL), NNC_ERROR_CONFIG,
                "plugin.search.steps must be a positive count");
    rig_runtime("plugin.search.steps=");
    REQUIRE_OK(
        rig_try(&problem, (nnc_plan_options){.planner = "search", .time_limit = 0.01}, NULL));
}

static int32_t stop_at_once(void *seen, const nnc_plan_progress *progress) {
    *(nnc_plan_progress *)seen = *progress;
    return 0;
}

TEST(an_observer_or_the_clock_stops_it) {
    rig_runtime(NULL);
    const nnc_plan_problem problem = stubborn_problem();
    const nnc_plan *plan = NULL;
    nnc_plan_progress seen = {0};
    const nnc_plan_options watched = {
        .planner = "search", .time_limit = 1e6, .observer = stop_at_once, .observer_user = &seen};
    REQUIRE_OK(rig_try(&problem, watched, &plan));
    CU_ASSERT(seen.best_bytes >= plan->arena_bytes && seen.fraction > 0);
    CU_ASSERT(seen.lower_bound_bytes >= plan->lower_bound_bytes);
    REQUIRE_OK(rig_try(&problem, (nnc_plan_options){.time_limit = 0.01}, &plan));
    CU_ASSERT(!plan->optimal);
}
