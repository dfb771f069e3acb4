/* Plans each part of a problem and puts the results together. */
#include "plan/plan.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/sized.h"
#include "plan/strategy.h"
#include "plan/verify.h"

#include <inttypes.h>

static double seconds_now(void) {
    return (double)now_ns() * 1e-9;
}

static nnc_status make_goal(const nnc_runtime *runtime, const settings *layer,
                            const nnc_plan_options *given, plan_goal *goal) {
    *goal = (plan_goal){.runtime = runtime};
    const nnc_plan_options *options = &goal->options;
    if (given && !copy_sized(&goal->options, sizeof goal->options, given))
        return error_set(NNC_ERROR_ARGUMENT, "nnc_plan_options.struct_size is not set");
    if (!(options->time_limit >= 0))
        return error_set(NNC_ERROR_ARGUMENT, "the time limit must not be negative");
    const char *assignment =
        options->assignment ? options->assignment : settings_text(layer, "memory.assignment");
    goal->objects = strcmp(assignment, "objects") == 0;
    if (!goal->objects && strcmp(assignment, "offsets") != 0)
        return error_set(NNC_ERROR_ARGUMENT, "the assignment is offsets or objects, not '%s'",
                         assignment);
    goal->patient = options->capacity || options->time_limit > 0;
    if (options->planner)
        return strategy_find(runtime, options->planner, true, &goal->planner);
    return strategy_find(runtime, settings_text(layer, "memory.planner"),
                         settings_number(layer, "memory.reuse"), &goal->planner);
}

static bool is_counted(const plan_part *part) {
    return !(part->flags & NNC_PLAN_BOUND);
}

/* The largest part comes last, and gets the capacity and the time that the others leave. */
static nnc_status plan_parts(const plan_goal *goal, const plan_problem *problem, part_plan *plans) {
    const plan_part *parts = problem->parts.items;
    const size_t count = problem->parts.count;
    const uint64_t capacity = goal->options.capacity;
    const double start = seconds_now();
    size_t largest = 0;
    uint64_t bound = 0;
    for (size_t i = 0; i < count; i++) {
        NNC_TRY(strategy_bound(goal, problem, &parts[i], &plans[i]));
        bound += is_counted(&parts[i]) ? plans[i].lower_bound : 0;
        if (!parts[i].flags &&
            (parts[largest].flags || plans[i].lower_bound > plans[largest].lower_bound))
            largest = i;
    }
    if (capacity && bound > capacity)
        return error_set(NNC_ERROR_NO_FIT,
                         "no plan fits in %" PRIu64 " bytes: the lower bound is %" PRIu64, capacity,
                         bound);
    uint64_t used = 0;
    for (size_t turn = 1; turn <= count; turn++) {
        const size_t i = (largest + turn) % count;
        plan_goal share = *goal;
        share.options.capacity = i == largest && used < capacity ? capacity - used : 0;
        if (goal->options.time_limit > 0) {
            const double left = goal->options.time_limit - (seconds_now() - start);
            share.options.time_limit = left > 0 ? left / (double)(count - turn + 1) : 1e-9;
        }
        NNC_TRY(strategy_plan(&share, problem, &parts[i], &plans[i]));
        used += is_counted(&parts[i]) ? plans[i].layout.bytes : 0;
    }
    return NNC_OK;
}

static nnc_status add_up(const plan_goal *goal, const plan_problem *problem, const part_plan *plans,
                         nnc_plan *plan) {
    uint64_t proven_bound = 0;
    uint64_t most_placed = 0;
    plan->planner = goal->planner ? ((const nnc_planner *)goal->planner->table)->name : "none";
    for (size_t i = 0; i < problem->parts.count; i++) {
        const plan_part *part = &problem->parts.items[i];
        const uint64_t bytes = plans[i].layout.bytes;
        uint64_t *total = is_counted(part) ? &plan->arena_bytes : &plan->caller_bytes;
        if ((*total += bytes) >= PLAN_SIZE_LIMIT)
            return error_set(NNC_ERROR_LIMIT, "the size of the arenas overflows");
        plan->arena_count += plans[i].layout.arena_count;
        if (!is_counted(part))
            continue;
        plan->lower_bound_bytes += plans[i].lower_bound;
        proven_bound += plans[i].proven_bound;
        for (uint32_t unit = 0; unit < part->count; unit++) {
            plan->naive_bytes += part->units[unit].record.size;
            plan->real_bytes += problem->buffers[part->units[unit].buffer].size;
        }
        if (!part->flags && bytes > most_placed) {
            most_placed = bytes;
            plan->planner = plans[i].planner;
        }
    }
    plan->optimal = plan->arena_bytes <= proven_bound;
    const uint64_t capacity = goal->options.capacity;
    if (!capacity || plan->arena_bytes <= capacity)
        return NNC_OK;
    return error_set(NNC_ERROR_NO_FIT,
                     "no plan %s %" PRIu64 " bytes: the best by '%s' takes %" PRIu64
                     ", and the lower bound is %" PRIu64,
                     proven_bound > capacity ? "can fit in" : "was found within", capacity,
                     plan->planner, plan->arena_bytes, plan->lower_bound_bytes);
}

static nnc_status gather(const plan_problem *problem, const part_plan *plans, nnc_pool *pool,
                         nnc_plan *plan) {
    nnc_arena *arenas = POOL_NEW(pool, nnc_arena, plan->arena_count);
    nnc_placement *placements = POOL_NEW(pool, nnc_placement, problem->given.buffer_count);
    if (!arenas || !placements)
        return NNC_ERROR_NO_MEMORY;
    uint32_t count = 0;
    for (size_t i = 0; i < problem->parts.count; i++) {
        const plan_part *part = &problem->parts.items[i];
        const part_layout *layout = &plans[i].layout;
        for (uint32_t unit = 0; unit < part->count; unit++)
            placements[part->units[unit].buffer] =
                (nnc_placement){count + layout->places[unit].arena,
                                layout->places[unit].offset + part->units[unit].lead};
        memcpy(arenas + count, layout->arenas, layout->arena_count * sizeof *arenas);
        count += layout->arena_count;
    }
    for (uint32_t i = 1; i < count; i++)
        if (arenas[i].memory_type == arenas[i - 1].memory_type)
            arenas[i].base =
                round_up_to(arenas[i - 1].base + arenas[i - 1].size, arenas[i].alignment);
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const plan_share *share = &problem->shares[i];
        if (share->unit == NO_UNIT) {
            placements[i].arena = NNC_NO_ARENA;
        } else {
            placements[i] = placements[problem->units[share->unit].buffer];
            placements[i].offset += share->offset;
        }
    }
    plan->arenas = arenas;
    plan->placements = placements;
    return NNC_OK;
}

static nnc_status solve(const plan_goal *goal, const plan_problem *problem, nnc_pool *pool,
                        nnc_plan *plan) {
    part_plan *plans = POOL_NEW(problem->pool, part_plan, problem->parts.count);
    if (!plans)
        return NNC_ERROR_NO_MEMORY;
    nnc_status status = plan_parts(goal, problem, plans);
    if (status == NNC_OK)
        status = add_up(goal, problem, plans, plan);
    if (status == NNC_OK)
        status = gather(problem, plans, pool, plan);
    for (size_t i = 0; i < problem->parts.count; i++)
        pool_destroy(plans[i].pool);
    return status;
}

static nnc_status make_plan(const plan_goal *goal, const nnc_plan_problem *problem, nnc_pool *pool,
                            nnc_plan *plan) {
    const double start = seconds_now();
    *plan = (nnc_plan){.struct_size = sizeof *plan, .objects = goal->objects};
    nnc_pool *scratch = pool_create(runtime_allocator(goal->runtime));
    if (!scratch)
        return NNC_ERROR_NO_MEMORY;
    plan_problem prepared;
    nnc_status status = problem_prepare(problem, scratch, &prepared);
    if (status == NNC_OK)
        status = solve(goal, &prepared, pool, plan);
    pool_destroy(scratch);
    plan->milliseconds = (seconds_now() - start) * 1e3;
    return status;
}

nnc_status plan_exactly(nnc_runtime *runtime, const nnc_plan_problem *problem,
                        const nnc_plan_options *options, nnc_pool *pool, nnc_plan *plan) {
    plan_goal goal;
    NNC_TRY(make_goal(runtime, runtime_settings(runtime), options, &goal));
    return make_plan(&goal, problem, pool, plan);
}

nnc_status plan_memory(nnc_runtime *runtime, const settings *layer, const nnc_plan_problem *problem,
                       const nnc_plan_options *options, nnc_pool *pool, nnc_plan *plan) {
    plan_goal goal;
    NNC_TRY(make_goal(runtime, layer, options, &goal));
    goal.lenient = true;
    return make_plan(&goal, problem, pool, plan);
}

static nnc_status verify_whole(const plan_problem *problem, const nnc_plan *plan) {
    const plan_part whole = {problem->units, problem->unit_count};
    const part_layout layout = {(nnc_arena *)plan->arenas, plan->arena_count,
                                POOL_NEW(problem->pool, nnc_placement, whole.count)};
    if (!layout.places)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const plan_share *share = &problem->shares[i];
        nnc_placement expected = {NNC_NO_ARENA, 0};
        if (share->unit != NO_UNIT) {
            const plan_unit *unit = &problem->units[share->unit];
            expected = plan->placements[unit->buffer];
            layout.places[share->unit] =
                (nnc_placement){expected.arena, expected.offset - unit->lead};
        }
        if (plan->placements[i].arena != expected.arena ||
            plan->placements[i].offset != expected.offset + share->offset)
            return error_set(NNC_ERROR_PLUGIN, "buffer %s is not where its size or parent puts it",
                             problem_buffer_name(problem, i).text);
    }
    return verify_layout(problem, &whole, &layout, problem->pool);
}

nnc_status plan_verify(nnc_runtime *runtime, const nnc_plan_problem *problem,
                       const nnc_plan *plan) {
    nnc_pool *scratch = pool_create(runtime_allocator(runtime));
    if (!scratch)
        return NNC_ERROR_NO_MEMORY;
    plan_problem prepared;
    nnc_status status = problem_prepare(problem, scratch, &prepared);
    if (status == NNC_OK)
        status = verify_whole(&prepared, plan);
    pool_destroy(scratch);
    return status;
}
