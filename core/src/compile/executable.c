/* Takes one working graph through targets, compiling, planning and packing. */
#include "compile/executable.h"

#include "base/error.h"
#include "base/numbers.h"
#include "compile/cache/model_entries.h"
#include "compile/cache/plans.h"
#include "compile/weights.h"
#include "ir/files.h"
#include "plan/plan.h"

#include <inttypes.h>

/* It lives in its working graph's pool. */
struct executable {
    compiler *compiler;
    nnc_graph *working;
    port_list ports;
    uint64_t spent; /* of memory.budget, by others */
    schedule schedule;
    LIST(nnc_pool *) earlier_pools; /* of schedules that a report may still show */
    bool plan_is_cached;
    weight_lease weights;
    LIST(const task *) prepared;
};

static const nnc_allocator *allocator_of(const nnc_graph *graph) {
    return runtime_allocator(graph->model->runtime);
}

static nnc_status place_nodes(nnc_graph *working, nnc_pool *scratch, flow *nodes) {
    NNC_TRY(flow_create(working, scratch, nodes));
    NNC_TRY(flow_choose_targets(nodes));
    return flow_group_by_target(nodes,
                                settings_number(working->model->settings, "run.streams") > 1);
}

/* Replaces the executable's schedule. */
static nnc_status compile(executable *exe, const flow *nodes, int32_t thrift) {
    const model_state *model = exe->working->model;
    schedule *s = &exe->schedule;
    pool_destroy(s->pool);
    s->pool = pool_create(allocator_of(exe->working));
    if (!s->pool)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(schedule_compile(nodes, thrift, s->pool, s));
    NNC_TRY(schedule_add_borders(s));
    NNC_TRY(schedule_assign_lanes(s, settings_number(model->settings, "run.streams")));
    NNC_TRY(schedule_find_lifetimes(s));
    NNC_TRY(schedule_overwrite_inputs(s));
    NNC_TRY(schedule_state_problem(s));
    NNC_TRY(plan_cache_load(s, &exe->plan_is_cached));
    if (exe->plan_is_cached)
        return NNC_OK;
    const nnc_status status =
        plan_memory(model->runtime, model->settings, &s->problem, NULL, s->pool, &s->plan);
    /* A strategy that refuses the problem is a wrong setting: the model itself is supported. */
    return status == NNC_ERROR_UNSUPPORTED ? NNC_ERROR_CONFIG : status;
}

static nnc_status compile_within_budget(executable *exe, const flow *nodes) {
    const settings *layer = exe->working->model->settings;
    const uint64_t budget = settings_number(layer, "memory.budget");
    const bool frugal = strcmp(settings_text(layer, "graph.optimize"), "memory") == 0;
    uint64_t least = UINT64_MAX;
    for (int32_t thrift = frugal ? NNC_THRIFT_MUCH : NNC_THRIFT_NONE; thrift <= NNC_THRIFT_UTMOST;
         thrift++) {
        NNC_TRY(compile(exe, nodes, thrift));
        const uint64_t needed = exe->spent + executable_arena_bytes(exe);
        if (!settings_text(layer, "memory.budget") || needed <= budget)
            return NNC_OK;
        least = needed < least ? needed : least;
    }
    return error_set(NNC_ERROR_NO_FIT,
                     "memory.budget is %" PRIu64 " bytes, and the least that would fit is %" PRIu64
                     " (%" PRIu64 "KiB)",
                     budget, least, (least + 1023) / 1024);
}

static nnc_status build(executable *exe) {
    nnc_pool *scratch = pool_create(allocator_of(exe->working));
    if (!scratch)
        return NNC_ERROR_NO_MEMORY;
    model_state *model = exe->working->model;
    flow nodes;
    files_begin_reading(model->files);
    nnc_status status = place_nodes(exe->working, scratch, &nodes);
    if (status == NNC_OK)
        status = compile_within_budget(exe, &nodes);
    pool_destroy(scratch);
    model_drop_folded_values(model);
    return files_end_reading(model->files, status);
}

nnc_status executable_create(compiler *owner, nnc_graph *working, const port_list *ports,
                             uint64_t spent, executable **result) {
    executable *exe = POOL_NEW(working->pool, executable, 1);
    if (!exe)
        return NNC_ERROR_NO_MEMORY;
    *exe = (executable){owner, working, *ports, spent};
    const nnc_status status = build(exe);
    if (status == NNC_OK)
        *result = exe;
    else
        pool_destroy(exe->schedule.pool);
    return status;
}

/* A cache that cannot be written only makes the next start slower. */
static nnc_status warn_if_not_cached(const executable *exe, nnc_status status, bool compiling) {
    if (status != NNC_ERROR_IO || compiling)
        return status;
    runtime_log(exe->working->model->runtime, NNC_LOG_WARNING, "not cached: %s", nnc_last_error());
    return NNC_OK;
}

static void discard_tasks(executable *exe) {
    while (exe->prepared.count) {
        const task *t = exe->prepared.items[--exe->prepared.count];
        if (t->spec.discard)
            t->spec.discard(t->target->host, t->spec.data);
    }
}

/* Goes on past tasks that are unsupported, so that one new schedule replaces them all. */
static nnc_status prepare_tasks(executable *exe, bool *vetoed) {
    const model_state *model = exe->working->model;
    const schedule *s = &exe->schedule;
    *vetoed = false;
    NNC_TRY(LIST_RESERVE(exe->working->pool, &exe->prepared, s->tasks.count));
    for (size_t index = 0; index < s->tasks.count; index++) {
        const task *t = &s->tasks.items[index];
        const nnc_status status =
            t->spec.prepare ? t->spec.prepare(t->target->host, t->spec.data) : NNC_OK;
        model_drop_folded_values(exe->working->model);
        error_explain(status, "preparing %s on %s", t->report.name, t->report.target);
        if (status == NNC_OK) {
            exe->prepared.items[exe->prepared.count++] = t;
            continue;
        }
        if (status != NNC_ERROR_UNSUPPORTED || !settings_number(model->settings, "graph.fallback"))
            return status;
        if (!*vetoed && exe->earlier_pools.count == 0)
            runtime_log(model->runtime, NNC_LOG_WARNING, "%s; falling back", nnc_last_error());
        NNC_TRY(flow_veto(exe->working, t->spec.node, t->target, nnc_last_error()));
        *vetoed = true;
    }
    return NNC_OK;
}

/* The host memory of one instance, but for an arena that the application supplies. */
static uint64_t context_bytes(const executable *exe) {
    const schedule *s = &exe->schedule;
    uint64_t bytes = 0;
    for (uint32_t a = 0; !exe->compiler->has_callers_arena && a < s->plan.arena_count; a++)
        bytes += s->plan.arenas[a].memory_type == HOST_SPACE ? s->plan.arenas[a].size : 0;
    for (size_t i = 0; i < s->port_count; i++)
        bytes = saturated_sum(bytes, buffer_at(s, s->ports[i].host)->size);
    return bytes;
}

typedef enum occasion { FOR_A_RUN, FOR_FINALIZING, FOR_COMPILING } occasion;

/* Each new shape of a run may bring a few weights of its own, which are packed sooner than a file
 * is written. */
static bool is_worth_caching(const weight_lease *lease, occasion purpose) {
    enum { LEAST_BYTES = 1 << 20 };
    return lease->uncached.count && (purpose != FOR_A_RUN || lease->added_bytes >= LEAST_BYTES);
}

static nnc_status prepare(executable *exe, occasion purpose) {
    const bool compiling = purpose == FOR_COMPILING;
    schedule *s = &exe->schedule;
    for (;;) {
        bool vetoed = false;
        NNC_TRY(weights_acquire(&exe->compiler->weights, s, compiling,
                                purpose == FOR_FINALIZING ? context_bytes(exe) : 0, &exe->weights));
        if (is_worth_caching(&exe->weights, purpose))
            NNC_TRY(warn_if_not_cached(exe, weights_store(s, &exe->weights), compiling));
        NNC_TRY(prepare_tasks(exe, &vetoed));
        if (!vetoed)
            return NNC_OK;
        discard_tasks(exe);
        weights_end_lease(&exe->weights);
        exe->weights = (weight_lease){0};
        NNC_TRY(LIST_PUSH(exe->working->pool, &exe->earlier_pools, s->pool));
        s->pool = NULL;
        NNC_TRY(build(exe));
    }
}

nnc_status executable_prepare(executable *exe) {
    return prepare(exe, FOR_A_RUN);
}

nnc_status executable_prepare_and_store(executable *exe, bool compiling) {
    NNC_TRY(prepare(exe, compiling ? FOR_COMPILING : FOR_FINALIZING));
    if (exe->plan_is_cached || !cache_is_on(exe->working->model))
        return NNC_OK;
    return warn_if_not_cached(exe, plan_cache_store(&exe->schedule), compiling);
}

void executable_destroy(executable *exe) {
    if (!exe)
        return;
    discard_tasks(exe);
    weights_end_lease(&exe->weights);
    pool_destroy(exe->schedule.pool);
    for (size_t i = 0; i < exe->earlier_pools.count; i++)
        pool_destroy(exe->earlier_pools.items[i]);
    graph_destroy_working(exe->working);
}

const nnc_graph *executable_graph(const executable *exe) {
    return exe->working;
}

const port_list *executable_ports(const executable *exe) {
    return &exe->ports;
}

const schedule *executable_schedule(const executable *exe) {
    return &exe->schedule;
}

uint64_t executable_footprint(const executable *exe) {
    return pool_footprint(exe->working->pool) + pool_footprint(exe->schedule.pool) +
           exe->weights.added_bytes;
}

uint64_t executable_arena_bytes(const executable *exe) {
    return exe->schedule.plan.arena_bytes;
}
