/* Finalizing, compiling to the cache and invalidating, as applications call them. */
#include "finalize/finalize.h"

#include "cache/model_entries.h"
#include "finalize/hints.h"
#include "finalize/weights.h"
#include "run/context.h"
#include "run/stages/stages.h"
#include "support/error.h"

static bool is_source(const nnc_graph *graph) {
    return graph && !graph->working && !graph->parent;
}

nnc_status finalized_check_source(const nnc_graph *graph, const char *call) {
    if (!is_source(graph))
        return error_set(NNC_ERROR_ARGUMENT, "%s needs a graph that was loaded or created", call);
    return nnc_graph_status(graph);
}

static nnc_status check_not_finalized(const nnc_graph *graph, const char *call) {
    NNC_TRY(finalized_check_source(graph, call));
    if (graph->family->finalized)
        return error_set(NNC_ERROR_STATE, "%s: the graph is already finalized; invalidate it first",
                         call);
    return NNC_OK;
}

static nnc_status create_profile(finalized *self, size_t index) {
    const graph_family *family = self->source->family;
    const nnc_shape *shapes = index ? family->profiles.items[index - 1] : NULL;
    nnc_graph *working = NULL;
    const nnc_status status = graph_specialize(self->source, shapes, &working);
    if (status == NNC_OK)
        return executable_create(working, 0, &self->profiles[index]);
    if (status != STATUS_DEFERRED)
        return status;
    NNC_TRY(graph_specialize_inputs(self->source, shapes, &working));
    NNC_TRY(executable_create(working, 0, &self->profiles[index]));
    return stages_create(self->source, working, &self->staged[index]);
}

nnc_status finalized_create(nnc_graph *source, finalized **result) {
    *result = NULL;
    NNC_TRY(hints_warn_of_unmatched(source));
    const size_t count = source->family->profiles.count + 1;
    finalized *self = *result =
        heap_allocate(runtime_allocator(source->family->runtime), 1,
                      sizeof *self + count * (sizeof *self->profiles + sizeof *self->staged));
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->source = source;
    self->profile_count = count;
    self->staged = (stages **)&self->profiles[count];
    for (size_t i = 0; i < count; i++) {
        const nnc_status status = create_profile(self, i);
        if (status != NNC_OK) {
            finalized_destroy(self);
            *result = NULL;
            if (i)
                error_explain(status, "profile %zu", i);
            return status;
        }
    }
    return NNC_OK;
}

void finalized_destroy(finalized *self) {
    if (!self)
        return;
    context_destroy(self->context);
    for (size_t i = 0; i < self->profile_count; i++) {
        stages_destroy(self->staged[i]);
        executable_destroy(self->profiles[i]);
    }
    heap_release(runtime_allocator(self->source->family->runtime), self);
}

static nnc_status prepare_profiles(finalized *self, bool compiling) {
    bool whole = true;
    for (size_t i = 0; i < self->profile_count; i++) {
        whole = whole && !self->staged[i];
        NNC_TRY(self->staged[i] ? stages_prepare(self->staged[i], compiling)
                                : executable_prepare_and_store(self->profiles[i], compiling));
    }
    /* Stages that the first run makes may want what was packed for earlier shapes. */
    if (whole)
        weights_trim(self->source->family);
    return NNC_OK;
}

nnc_status nnc_graph_finalize(nnc_graph *graph) {
    finalized *self = NULL;
    NNC_TRY(check_not_finalized(graph, __func__));
    NNC_TRY(finalized_create(graph, &self));
    graph_family *family = graph->family;
    nnc_status status = prepare_profiles(self, false);
    if (status == NNC_OK)
        status = context_create(self, family->arena, family->arena_size, &self->context);
    if (status == NNC_OK)
        family->finalized = self;
    else
        finalized_destroy(self);
    return status;
}

nnc_status nnc_graph_compile(nnc_graph *graph) {
    finalized *self = NULL;
    NNC_TRY(check_not_finalized(graph, __func__));
    if (!graph->family->file_identity)
        return error_set(NNC_ERROR_UNSUPPORTED, "only a model loaded from a file can be cached");
    if (!cache_is_on(graph->family))
        return error_set(NNC_ERROR_CONFIG, "there is nowhere to compile to: set cache.directory");
    NNC_TRY(finalized_create(graph, &self));
    /* Weights from an earlier finalization may be the mapping of a damaged file. */
    weights_trim(graph->family);
    const nnc_status status = prepare_profiles(self, true);
    finalized_destroy(self);
    return status;
}

void nnc_graph_invalidate(nnc_graph *graph) {
    if (!is_source(graph))
        return;
    finalized_destroy(graph->family->finalized);
    graph->family->finalized = NULL;
}

void finalized_forget(nnc_graph *source) {
    nnc_graph_invalidate(source);
    weights_trim(source->family);
}

const nnc_graph *finalized_graph(const nnc_graph *source) {
    const finalized *self = source->family->finalized;
    if (self && self->staged[0])
        return stages_foreseen_ports(self->staged[0]);
    return self ? executable_graph(self->profiles[0]) : NULL;
}

nnc_context *nnc_graph_context(nnc_graph *graph) {
    return is_source(graph) && graph->family->finalized ? graph->family->finalized->context : NULL;
}

nnc_status nnc_graph_set_arena(nnc_graph *graph, void *memory, size_t size) {
    NNC_TRY(check_not_finalized(graph, __func__));
    graph->family->arena = memory;
    graph->family->arena_size = size;
    return NNC_OK;
}
