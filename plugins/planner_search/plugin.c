/* Starts from the greedy plan, then makes ever longer attempts at smaller ones: by turns on a glued
 * problem, which finds plans quickly, and on the whole one, which can prove that there are none. */
#include "common/gaps.h"
#include "descent.h"

enum {
    FIRST_PATIENCE = 150, /* in failures */
    /* Prime to the turns of choose_target(), so that each kind of attempt gets its long ones. */
    ATTEMPTS_PER_PATIENCE = 5,
    DESCENTS_PER_GLUING = 3,
    HURRIED_RECORD_LIMIT = 2000,
};

#define MOST_JOINTS_LEFT_OPEN 0.3
#define CHANCE_OF_LOOSE_GLUING 0.5

typedef struct solver {
    planning job;
    effort work;
    clustering clusters;
    skyline glued;
    skyline whole; /* keeps its weights from attempt to attempt */
    descent search;
    uint64_t *offsets;
    uint64_t unit; /* divides the size of every plan that is pushed down */
    uint64_t best;
    uint64_t lower_bound;
} solver;

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static void measure(solver *state) {
    state->best = 0;
    for (uint32_t i = 0; i < state->job.count; i++)
        state->best = most_bytes(state->best, state->offsets[i] + record_at(&state->job, i)->size);
    state->work.progress.best_bytes = state->best;
    state->work.progress.lower_bound_bytes = state->job.request->lower_bound;
}

/* 1, 1, 2, 1, 1, 2, 4, ...: the restart schedule of Luby, Sinclair and Zuckerman. */
static uint64_t luby(uint64_t index) {
    const uint64_t power = UINT64_C(1) << (63 - __builtin_clzll(index));
    return index == 2 * power - 1 ? power : luby(index - power + 1);
}

/* Without a capacity, aims by turns at the bound, in between, and just under the best. */
static uint64_t choose_target(solver *state, uint64_t attempt) {
    const uint64_t capacity = state->job.request->capacity;
    if (capacity)
        return capacity - capacity % state->unit;
    const uint64_t choices = (state->best - state->lower_bound) / state->unit;
    const uint64_t between = (uint64_t)(effort_random(&state->work) * (double)(choices - 1));
    const uint64_t turns[] = {0, 0, between, choices - 1, choices - 1, between};
    return state->lower_bound + turns[attempt % NNC_COUNT(turns)] * state->unit;
}

static void adopt(solver *state, const skyline *line) {
    for (uint32_t i = 0; i < line->piece_count; i++)
        state->offsets[line->pieces[i].record] = line->pieces[i].offset;
    if (line == &state->glued)
        clusters_expand(&state->clusters, state->offsets);
    measure(state);
}

static nnc_status try_whole(solver *state, goal aim) {
    verdict outcome = UNDECIDED;
    NNC_TRY(descend(&state->search, &state->whole, aim, &outcome));
    if (outcome == PACKED)
        adopt(state, &state->whole);
    if (outcome == IMPOSSIBLE)
        state->lower_bound = aim.capacity + state->unit;
    return NNC_OK;
}

/* The first attempt glues all that it can. Later ones leave some joints open. */
static nnc_status try_glued(solver *state, goal aim, bool first) {
    effort *work = &state->work;
    const double restraint = first ? 0 : MOST_JOINTS_LEFT_OPEN * effort_random(work);
    const double chance = 1 - restraint * effort_random(work);
    const bool loosely = !first && effort_random(work) < CHANCE_OF_LOOSE_GLUING;
    clusters_reset(&state->clusters);
    clusters_glue(&state->clusters, chance, loosely, work);
    skyline_load(&state->glued, &state->clusters);
    verdict outcome = UNDECIDED;
    for (int i = 0; i < DESCENTS_PER_GLUING && outcome == UNDECIDED && !work->spent; i++)
        NNC_TRY(descend(&state->search, &state->glued, aim, &outcome));
    if (outcome == PACKED)
        adopt(state, &state->glued);
    return NNC_OK;
}

static bool is_settled(const solver *state) {
    const uint64_t capacity = state->job.request->capacity;
    return state->best <= most_bytes(state->lower_bound, capacity) ||
           (capacity && state->lower_bound > capacity);
}

static nnc_status prepare(solver *state) {
    const planning *job = &state->job;
    state->search.job = job;
    NNC_TRY(clusters_create(job, &state->clusters));
    NNC_TRY(skyline_create(job, &state->work, &state->glued));
    NNC_TRY(skyline_create(job, &state->work, &state->whole));
    clusters_reset(&state->clusters);
    skyline_load(&state->whole, &state->clusters);
    uint64_t unit = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        unit = common_divisor(unit, record_at(job, i)->size);
        if (!state->whole.uniform)
            unit = common_divisor(unit, record_at(job, i)->alignment);
    }
    state->unit = unit ? unit : 1;
    return NNC_OK;
}

static nnc_status improve(solver *state) {
    NNC_TRY(prepare(state));
    for (uint64_t attempt = 0; !is_settled(state) && !effort_is_spent(&state->work); attempt++) {
        const uint64_t target = choose_target(state, attempt);
        const uint64_t patience = FIRST_PATIENCE * luby(attempt / ATTEMPTS_PER_PATIENCE + 1);
        const uint64_t utmost = state->job.request->capacity ? target : state->best - state->unit;
        const goal aim = {target, utmost, patience};
        NNC_TRY(attempt % 2 ? try_whole(state, aim) : try_glued(state, aim, attempt == 0));
    }
    return NNC_OK;
}

static nnc_status search_offsets(const nnc_host *host, const nnc_plan_request *request,
                                 uint64_t *offsets) {
    solver state = {.offsets = offsets, .lower_bound = request->lower_bound};
    NNC_TRY(planning_begin(&state.job, host, request));
    if (request->hurry && request->record_count > HURRIED_RECORD_LIMIT)
        return planning_too_slow(&state.job);
    NNC_TRY(effort_begin(&state.job, &state.work));
    NNC_TRY(place_by_size(&state.job, offsets));
    measure(&state);
    if (!is_settled(&state))
        NNC_TRY(improve(&state));
    *request->proven_bound = state.lower_bound;
    return NNC_OK;
}

static const nnc_planner planner = {
    .struct_size = sizeof planner,
    .understands = NNC_UNDERSTANDS_ALIGNMENTS,
    .name = "search",
    .description = "an exact search for offsets within a capacity, or for the smallest plan",
    .auto_limit = UINT32_MAX,
    .priority = 90,
    .plan_offsets = search_offsets,
};

static const nnc_table tables[] = {{NNC_TABLE_PLANNER, &planner}, {NULL, NULL}};
static const char *const options[] = {"steps", NULL};

NNC_PLUGIN(.name = "planner_search", .version = NNCORE_VERSION, .tables = tables,
           .options = options)
