/* Calls planners, and keeps the best verified answer. */
#include "plan/strategy.h"

#include "base/error.h"
#include "plan/verify.h"

#include <inttypes.h>

enum {
    DEFAULT_AUTO_LIMIT = 300,
    UNDERSTANDS_ALL = NNC_UNDERSTANDS_ALIGNMENTS | NNC_UNDERSTANDS_STREAMS | NNC_UNDERSTANDS_GROUPS,
};

/* The core's own way, which shares nothing. */
static nnc_status plan_apart(const nnc_host *host, const nnc_plan_request *request,
                             uint32_t *objects) {
    (void)host;
    for (uint32_t i = 0; i < request->record_count; i++)
        objects[i] = i;
    return NNC_OK;
}

static const offer no_reuse = {&(const nnc_planner){.understands = UNDERSTANDS_ALL,
                                                    .name = "none",
                                                    .size_kinds = UINT32_MAX,
                                                    .plan_objects = plan_apart}};

/* ---- Finding strategies ---- */

static const nnc_planner *table_of(const offer *planner) {
    return planner ? planner->table : NULL;
}

nnc_status strategy_find(const nnc_runtime *runtime, const char *name, bool reuse,
                         const offer **planner) {
    *planner = reuse ? NULL : &no_reuse;
    if (!reuse || strcmp(name, "auto") == 0)
        return NNC_OK;
    for (size_t i = 0; (*planner = runtime_offer(runtime, NNC_TABLE_PLANNER, i)); i++)
        if (strcmp(table_of(*planner)->name, name) == 0)
            return NNC_OK;
    error_set(NNC_ERROR_CONFIG, "no planner '%s' is loaded; there are auto", name);
    for (size_t i = 0; nnc_runtime_planner(runtime, i); i++)
        error_append(", %s", nnc_runtime_planner(runtime, i)->name);
    return NNC_ERROR_CONFIG;
}

/* Visits the planners by descending priority, then as they were loaded. `rank` starts at zero. */
static const offer *next_planner(const nnc_runtime *runtime, uint64_t *rank) {
    const offer *next = NULL;
    const offer *planner = NULL;
    uint64_t next_rank = UINT64_MAX;
    for (size_t i = 0; (planner = runtime_offer(runtime, NNC_TABLE_PLANNER, i)); i++) {
        const uint64_t own = (uint64_t)((int64_t)INT32_MAX - table_of(planner)->priority) << 32;
        if (own + i + 1 > *rank && own + i + 1 < next_rank) {
            next_rank = own + i + 1;
            next = planner;
        }
    }
    *rank = next_rank;
    return next;
}

/* ---- Running one ---- */

static int32_t size_kind(const plan_problem *problem, const plan_part *part) {
    return problem->memories[part->memory_type].size_kind;
}

/* Zeroed bytes stay in one arena whatever the assignment, so that one fill clears them. */
static bool wants_objects(const plan_goal *goal, const plan_problem *problem,
                          const plan_part *part) {
    return size_kind(problem, part) != NNC_SIZE_BYTES || (goal->objects && !part->flags);
}

static nnc_status check_kind(const nnc_planner *planner, int32_t kind) {
    static const char *const kinds[] = {[NNC_SIZE_2D] = "2-D extents",
                                        [NNC_SIZE_3D] = "3-D extents",
                                        [NNC_SIZE_BHWC] = "BHWC shapes"};
    if (kind == NNC_SIZE_BYTES || planner->size_kinds >> kind & 1)
        return NNC_OK;
    return error_set(NNC_ERROR_UNSUPPORTED, "it cannot plan %s", kinds[kind]);
}

static nnc_status check_able(const nnc_planner *planner, const nnc_plan_request *request,
                             bool objects) {
    NNC_TRY(check_kind(planner, request->size_kind));
    if (objects && !planner->plan_objects)
        return error_set(NNC_ERROR_UNSUPPORTED, "it plans only offsets, not shared objects");
    if (objects && planner->object_limit && request->record_count > planner->object_limit)
        return error_set(NNC_ERROR_UNSUPPORTED,
                         "it takes at most %" PRIu32 " buffers, and there are %" PRIu32,
                         planner->object_limit, request->record_count);
    return NNC_OK;
}

/* Entries start out of range, so that one that the planner skips is noticed. */
static void *blank_answer(const nnc_plan_request *request, size_t size) {
    void *answer = pool_allocate(request->pool, request->record_count, size);
    return answer ? memset(answer, 0xff, request->record_count * size) : NULL;
}

/* One call of the planner. For offsets it fills in only the places of the layout. */
static nnc_status ask(const plan_goal *goal, const offer *chosen, const plan_problem *problem,
                      const plan_part *part, part_plan *attempt) {
    const nnc_planner *planner = table_of(chosen);
    const bool keep_objects = wants_objects(goal, problem, part);
    const bool objects = keep_objects || !planner->plan_offsets;
    reduction reduced;
    NNC_TRY(reduce_part(problem, part, planner->understands, objects, attempt->pool, &reduced));
    nnc_plan_request *request = &reduced.request;
    NNC_TRY(check_able(planner, request, objects));
    uint64_t proven_bound = 0;
    request->capacity = goal->options.capacity;
    request->time_limit = goal->options.time_limit;
    request->hurry = !goal->planner && !goal->patient;
    request->observer = goal->options.observer;
    request->observer_user = goal->options.observer_user;
    request->proven_bound = &proven_bound;

    void *answer = blank_answer(request, objects ? sizeof(uint32_t) : sizeof(uint64_t));
    if (!answer)
        return NNC_ERROR_NO_MEMORY;
    if (objects) {
        NNC_TRY(planner->plan_objects(chosen->host, request, answer));
        NNC_TRY(layout_objects(part, &reduced, answer, &attempt->layout));
    } else {
        NNC_TRY(planner->plan_offsets(chosen->host, request, answer));
        NNC_TRY(layout_offsets(part, &reduced, answer, &attempt->layout));
    }
    if (objects && !keep_objects)
        layout_join(part, &attempt->layout);
    else if (reduced.lossless)
        attempt->proven_bound = proven_bound;
    return NNC_OK;
}

/* Offsets are planned for each profile on its own, so that the arena is as large as the largest.
 * Objects are planned for all at once, one profile after the other in time. */
static nnc_status lay_out(const plan_goal *goal, const offer *chosen, const plan_problem *problem,
                          const plan_part *part, part_plan *attempt) {
    attempt->layout.places = POOL_NEW(attempt->pool, nnc_placement, part->count);
    if (!attempt->layout.places)
        return NNC_ERROR_NO_MEMORY;
    if (wants_objects(goal, problem, part))
        return ask(goal, chosen, problem, part, attempt);
    for (uint32_t first = 0, end = 0; first < part->count; first = end) {
        while (end < part->count && (goal->planner == &no_reuse ||
                                     part->units[end].profile == part->units[first].profile))
            end++;
        const plan_part profile = {part->units + first, end - first, part->memory_type,
                                   part->flags};
        part_plan own = {attempt->pool, {.places = attempt->layout.places + first}};
        plan_goal share = *goal;
        share.options.time_limit *= (double)profile.count / part->count;
        NNC_TRY(ask(&share, chosen, problem, &profile, &own));
        attempt->proven_bound = larger_of(attempt->proven_bound, own.proven_bound);
    }
    return layout_split(problem, part, attempt->pool, &attempt->layout);
}

/* Replaces `best` if the planner does better. */
static nnc_status try_planner(const plan_goal *goal, const offer *chosen,
                              const plan_problem *problem, const plan_part *part, part_plan *best) {
    const char *name = table_of(chosen)->name;
    part_plan attempt = {.pool = pool_create(runtime_allocator(goal->runtime))};
    if (!attempt.pool)
        return NNC_ERROR_NO_MEMORY;
    nnc_status status = lay_out(goal, chosen, problem, part, &attempt);
    if (status == NNC_OK && (!best->pool || attempt.layout.bytes < best->layout.bytes)) {
        status = verify_layout(problem, part, &attempt.layout, attempt.pool);
        if (status == NNC_OK) {
            nnc_pool *beaten = best->pool;
            best->pool = attempt.pool;
            best->layout = attempt.layout;
            best->planner = name;
            attempt.pool = beaten;
        }
    }
    if (status == NNC_OK && attempt.proven_bound <= best->layout.bytes)
        best->proven_bound = larger_of(best->proven_bound, attempt.proven_bound);
    pool_destroy(attempt.pool);
    return error_explain(
        status, status == NNC_ERROR_PLUGIN ? "planner '%s' made a wrong plan" : "planner '%s'",
        name);
}

/* Tries the planners that are quick at this size or, as a last resort, the others until one works.
 */
static nnc_status try_round(const plan_goal *goal, const plan_problem *problem,
                            const plan_part *part, bool last_resort, part_plan *best) {
    uint64_t rank = 0;
    for (const offer *next = NULL; (next = next_planner(goal->runtime, &rank));) {
        const nnc_planner *planner = table_of(next);
        const uint32_t limit = planner->auto_limit ? planner->auto_limit : DEFAULT_AUTO_LIMIT;
        const bool is_slow = part->count > limit;
        if (is_slow != last_resort)
            continue;
        const nnc_status status = try_planner(goal, next, problem, part, best);
        if (status == NNC_ERROR_NO_MEMORY)
            return status;
        if (status != NNC_OK)
            runtime_log(goal->runtime,
                        status == NNC_ERROR_UNSUPPORTED ? NNC_LOG_DEBUG : NNC_LOG_WARNING, "%s",
                        nnc_last_error());
        const uint64_t good_enough = larger_of(best->proven_bound, goal->options.capacity);
        if (best->pool && (last_resort || best->layout.bytes <= good_enough))
            break;
    }
    return NNC_OK;
}

static nnc_status try_all(const plan_goal *goal, const plan_problem *problem, const plan_part *part,
                          part_plan *best) {
    NNC_TRY(try_round(goal, problem, part, false, best));
    if (!best->pool)
        NNC_TRY(try_round(goal, problem, part, true, best));
    if (best->pool)
        return NNC_OK;
    runtime_log(goal->runtime, NNC_LOG_WARNING, "no planner made a plan, so no memory is reused");
    return try_planner(goal, &no_reuse, problem, part, best);
}

nnc_status strategy_bound(const plan_goal *goal, const plan_problem *problem, const plan_part *part,
                          part_plan *plan) {
    nnc_pool *pool = pool_create(runtime_allocator(goal->runtime));
    if (!pool)
        return NNC_ERROR_NO_MEMORY;
    reduction reduced;
    const nnc_status status = reduce_part(problem, part, UNDERSTANDS_ALL,
                                          wants_objects(goal, problem, part), pool, &reduced);
    plan->lower_bound = plan->proven_bound = reduced.request.lower_bound;
    pool_destroy(pool);
    return status;
}

nnc_status strategy_plan(const plan_goal *goal, const plan_problem *problem, const plan_part *part,
                         part_plan *plan) {
    const offer *chosen = goal->planner;
    if (part->flags)
        chosen = &no_reuse;
    if (chosen && goal->lenient &&
        check_kind(table_of(chosen), size_kind(problem, part)) != NNC_OK) {
        runtime_log(goal->runtime, NNC_LOG_WARNING, "planner '%s': %s, so 'auto' does",
                    table_of(chosen)->name, nnc_last_error());
        chosen = NULL;
    }
    return chosen ? try_planner(goal, chosen, problem, part, plan)
                  : try_all(goal, problem, part, plan);
}
