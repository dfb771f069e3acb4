/* The payload is a summary, the arenas and the placements. */
#include "compile/cache/plans.h"

#include "compile/cache/model_entries.h"
#include "ir/identity.h"
#include "plan/plan.h"

#include <stdio.h>

typedef struct summary {
    uint64_t arena_count;
    uint64_t lower_bound_bytes;
    uint64_t naive_bytes;
    uint64_t real_bytes;
    int32_t objects;
    int32_t optimal;
    char planner[88];
} summary;

static uint64_t hash_problem(uint64_t key, const nnc_plan_problem *problem) {
    for (uint32_t i = 0; i < problem->buffer_count; i++) {
        const nnc_plan_buffer *b = &problem->buffers[i];
        key = hash_word(hash_word(hash_word(key, b->size), b->first), b->last);
        key = hash_word(hash_word(key, b->memory_type), b->flags);
        key = hash_bytes(key, b->extent, sizeof b->extent);
    }
    for (uint32_t i = 0; i < problem->memory_count; i++) {
        const nnc_plan_memory *m = &problem->memories[i];
        key = hash_word(hash_word(hash_word(key, m->alignment), m->largest_allocation),
                        m->texel_size);
    }
    return hash_bytes(key, problem->dependencies,
                      problem->dependency_count * sizeof *problem->dependencies);
}

static cache_name name_plan(const schedule *s) {
    static const char *const keys[] = {"memory.planner", "memory.assignment", "memory.reuse",
                                       "run.streams"};
    const model_state *model = s->graph->model;
    uint64_t key = NNC_HASH_SEED;
    for (size_t i = 0; i < NNC_COUNT(keys); i++)
        key = cache_hash_text(key, settings_text(model->settings, keys[i]));
    const offer *planner = NULL;
    for (size_t i = 0; (planner = runtime_offer(model->runtime, NNC_TABLE_PLANNER, i)); i++)
        key = cache_hash_plugin(key, planner->plugin);
    return (cache_name){model, CACHE_PLAN, hash_problem(key, &s->problem)};
}

/* The verifier looks at an arena only as far as its buffers reach. */
static bool can_be_allocated(const nnc_plan_problem *problem, const nnc_arena *arena) {
    if (arena->memory_type >= problem->memory_count)
        return false;
    const nnc_plan_memory *memory = &problem->memories[arena->memory_type];
    uint64_t needed = memory->size_kind && memory->texel_size ? memory->texel_size : 1;
    for (int32_t axis = 0; axis < memory->size_kind; axis++)
        if (__builtin_mul_overflow(needed, arena->extent[axis], &needed))
            return false;
    return needed && needed <= arena->size &&
           (!memory->largest_allocation || arena->size <= memory->largest_allocation);
}

/* NNC_ERROR_IO means that the payload is not a plan for this problem. */
static nnc_status read_plan(schedule *s, cache_reader *reader, nnc_plan *plan) {
    summary head;
    if (!cache_read(reader, &head, sizeof head) || head.arena_count > s->problem.buffer_count)
        return NNC_ERROR_IO;
    nnc_arena *arenas = POOL_NEW(s->pool, nnc_arena, (size_t)head.arena_count);
    nnc_placement *placements = POOL_NEW(s->pool, nnc_placement, s->problem.buffer_count);
    *plan = (nnc_plan){
        .struct_size = sizeof *plan,
        .arena_count = (uint32_t)head.arena_count,
        .arenas = arenas,
        .placements = placements,
        .planner = pool_format(s->pool, "%.*s", (int)sizeof head.planner, head.planner),
        .lower_bound_bytes = head.lower_bound_bytes,
        .naive_bytes = head.naive_bytes,
        .real_bytes = head.real_bytes,
        .objects = head.objects,
        .optimal = head.optimal,
    };
    if (!arenas || !placements || !plan->planner)
        return NNC_ERROR_NO_MEMORY;
    cache_read(reader, arenas, plan->arena_count * sizeof *arenas);
    cache_read(reader, placements, s->problem.buffer_count * sizeof *placements);
    return NNC_OK;
}

/* Likewise. */
static nnc_status check_plan(const schedule *s, nnc_plan *plan) {
    for (uint32_t i = 0; i < plan->arena_count; i++)
        if (!can_be_allocated(&s->problem, &plan->arenas[i]) ||
            __builtin_add_overflow(plan->arena_bytes, plan->arenas[i].size, &plan->arena_bytes) ||
            plan->arena_bytes > INT64_MAX / 2)
            return NNC_ERROR_IO;
    return plan_verify(s->graph->model->runtime, &s->problem, plan);
}

nnc_status plan_cache_load(schedule *s, bool *found) {
    const model_state *model = s->graph->model;
    *found = false;
    if (!cache_is_on(model))
        return NNC_OK;
    const cache_name name = name_plan(s);
    cache_reader reader;
    if (!cache_open(&reader, &name, true))
        return NNC_OK;
    nnc_status status = read_plan(s, &reader, &s->plan);
    if (!cache_close(&reader) && status != NNC_ERROR_NO_MEMORY)
        return NNC_OK;
    if (status == NNC_OK)
        status = check_plan(s, &s->plan);
    *found = status == NNC_OK;
    if (status == NNC_ERROR_NO_MEMORY)
        return status;
    if (!*found)
        runtime_log(model->runtime, NNC_LOG_INFO, "the cached plan is wrong, and is made again");
    return NNC_OK;
}

nnc_status plan_cache_store(const schedule *s) {
    const nnc_plan *plan = &s->plan;
    summary head = {plan->arena_count, plan->lower_bound_bytes, plan->naive_bytes,
                    plan->real_bytes,  plan->objects,           plan->optimal};
    _Static_assert(sizeof head % LINE_SIZE == 0, "no padding follows it");
    snprintf(head.planner, sizeof head.planner, "%s", plan->planner ? plan->planner : "");
    const cache_name name = name_plan(s);
    cache_writer writer;
    NNC_TRY(cache_begin(&writer, &name));
    nnc_status status = cache_append(&writer, &head, sizeof head);
    if (status == NNC_OK)
        status = cache_append(&writer, plan->arenas, plan->arena_count * sizeof *plan->arenas);
    if (status == NNC_OK)
        status = cache_append(&writer, plan->placements,
                              s->problem.buffer_count * sizeof *plan->placements);
    return cache_finish(&writer, status);
}
