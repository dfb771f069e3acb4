/* Takes one working graph through targets, compiling, planning and packing. */
#include "finalize/executable.h"

#include "cache/model_entries.h"
#include "cache/plans.h"
#include "finalize/weights.h"
#include "memory/plan.h"
#include "support/error.h"

#include <inttypes.h>

struct executable {
    nnc_graph *working;
    schedule schedule;
    bool plan_is_cached;
    weight_lease weights;
    size_t prepared; /* how many tasks are */
};

static const nnc_allocator *allocator_of(const nnc_graph *graph) {
    return runtime_allocator(graph->family->runtime);
}

static nnc_status place_nodes(nnc_graph *working, nnc_pool *scratch, flow *nodes) {
    NNC_TRY(graph_run_passes(working, NNC_PHASE_BEFORE_TARGETS));
    NNC_TRY(flow_create(working, scratch, nodes));
    NNC_TRY(flow_choose_targets(nodes));
    NNC_TRY(graph_run_passes(working, NNC_PHASE_AFTER_TARGETS));
    NNC_TRY(flow_create(working, scratch, nodes));
    NNC_TRY(flow_choose_targets(nodes));
    NNC_TRY(flow_order_for_peak(nodes));
    return flow_group_by_target(nodes,
                                settings_number(working->family->settings, "run.streams") > 1);
}

/* Replaces the executable's schedule. */
static nnc_status compile(executable *exe, const flow *nodes, int32_t thrift) {
    const graph_family *family = exe->working->family;
    schedule *s = &exe->schedule;
    pool_destroy(s->pool);
    s->pool = pool_create(allocator_of(exe->working));
    if (!s->pool)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(schedule_compile(nodes, thrift, s->pool, s));
    NNC_TRY(schedule_add_borders(s));
    NNC_TRY(schedule_assign_lanes(s, settings_number(family->settings, "run.streams")));
    NNC_TRY(schedule_find_lifetimes(s));
    NNC_TRY(schedule_overwrite_inputs(s));
    NNC_TRY(schedule_state_problem(s));
    NNC_TRY(plan_cache_load(s, &exe->plan_is_cached));
    if (exe->plan_is_cached)
        return NNC_OK;
    const nnc_status status =
        plan_memory(family->runtime, family->settings, &s->problem, NULL, s->pool, &s->plan);
    /* A strategy that refuses the problem is a wrong setting: the model itself is supported. */
    return status == NNC_ERROR_UNSUPPORTED ? NNC_ERROR_CONFIG : status;
}

static nnc_status compile_within_budget(executable *exe, const flow *nodes, uint64_t spent) {
    const settings *layer = exe->working->family->settings;
    const uint64_t budget = settings_number(layer, "memory.budget");
    const bool frugal = strcmp(settings_text(layer, "graph.optimize"), "memory") == 0;
    uint64_t least = UINT64_MAX;
    for (int32_t thrift = frugal ? NNC_THRIFT_MUCH : NNC_THRIFT_NONE; thrift <= NNC_THRIFT_UTMOST;
         thrift++) {
        NNC_TRY(compile(exe, nodes, thrift));
        const uint64_t needed = spent + executable_arena_bytes(exe);
        if (!settings_text(layer, "memory.budget") || needed <= budget)
            return NNC_OK;
        least = needed < least ? needed : least;
    }
    return error_set(NNC_ERROR_NO_FIT,
                     "memory.budget is %" PRIu64 " bytes, and the least that would fit is %" PRIu64
                     " (%" PRIu64 "KiB)",
                     budget, least, (least + 1023) / 1024);
}

nnc_status executable_create(nnc_graph *working, uint64_t spent, executable **result) {
    executable *exe = *result = heap_allocate(allocator_of(working), 1, sizeof *exe);
    if (!exe) {
        nnc_graph_destroy(working);
        return NNC_ERROR_NO_MEMORY;
    }
    exe->working = working;
    nnc_pool *scratch = pool_create(allocator_of(working));
    flow nodes;
    nnc_status status = scratch ? place_nodes(working, scratch, &nodes) : NNC_ERROR_NO_MEMORY;
    if (status == NNC_OK)
        status = compile_within_budget(exe, &nodes, spent);
    pool_destroy(scratch);
    graph_drop_folded_values(working);
    if (status != NNC_OK) {
        executable_destroy(exe);
        *result = NULL;
    }
    return status;
}

/* A cache that cannot be written only makes the next start slower. */
static nnc_status warn_if_not_cached(const executable *exe, nnc_status status, bool compiling) {
    if (status != NNC_ERROR_IO || compiling)
        return status;
    runtime_log(exe->working->family->runtime, NNC_LOG_WARNING, "not cached: %s", nnc_last_error());
    return NNC_OK;
}

static nnc_status prepare(executable *exe, bool compiling) {
    const graph_family *family = exe->working->family;
    schedule *s = &exe->schedule;
    NNC_TRY(weights_acquire(s, compiling || settings_number(family->settings, "cache.verify"),
                            &exe->weights));
    if (cache_is_on(family) && !exe->weights.cached)
        NNC_TRY(warn_if_not_cached(exe, weights_store(s), compiling));
    for (; exe->prepared < s->tasks.count; exe->prepared++) {
        const task *t = &s->tasks.items[exe->prepared];
        if (!t->spec.prepare)
            continue;
        const nnc_status status = t->spec.prepare(t->target->host, t->spec.data);
        graph_drop_folded_values(exe->working);
        NNC_TRY(error_explain(status, "preparing %s on %s", t->report.name, t->report.target));
    }
    return NNC_OK;
}

nnc_status executable_prepare(executable *exe) {
    return prepare(exe, false);
}

nnc_status executable_prepare_and_store(executable *exe, bool compiling) {
    NNC_TRY(prepare(exe, compiling));
    if (exe->plan_is_cached || !cache_is_on(exe->working->family))
        return NNC_OK;
    return warn_if_not_cached(exe, plan_cache_store(&exe->schedule), compiling);
}

void executable_destroy(executable *exe) {
    if (!exe)
        return;
    const nnc_allocator *allocator = allocator_of(exe->working);
    while (exe->prepared) {
        const task *t = &exe->schedule.tasks.items[--exe->prepared];
        if (t->spec.discard)
            t->spec.discard(t->target->host, t->spec.data);
    }
    weights_end_lease(&exe->weights);
    pool_destroy(exe->schedule.pool);
    nnc_graph_destroy(exe->working);
    heap_release(allocator, exe);
}

const nnc_graph *executable_graph(const executable *exe) {
    return exe->working;
}

const schedule *executable_schedule(const executable *exe) {
    return &exe->schedule;
}

uint64_t executable_arena_bytes(const executable *exe) {
    return exe->schedule.plan.arena_bytes;
}
