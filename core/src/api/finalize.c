/* Finalizing, compiling to the cache and invalidating, as applications call them. */
#include "api/graph.h"
#include "api/ranges.h"
#include "base/error.h"
#include "compile/cache/model_entries.h"
#include "compile/hints.h"
#include "compile/specialize/specialize.h"
#include "ir/state.h"

/* The inputs' shapes as they were set, or else declared. */
static void list_first_shapes(const nnc_graph *source, nnc_shape *shapes) {
    for (size_t i = 0; i < source->inputs.count; i++) {
        const tensor_state *input = tensor_state_of(source->inputs.items[i]);
        const bool is_set = input->given_shape && i < graph_first_state_input(source);
        shapes[i] = is_set ? *input->given_shape : input->view.shape;
    }
}

static nnc_status add_profile(finalization *self, nnc_shape *shapes, nnc_pool *scratch) {
    NNC_TRY(settle_input_shapes(&self->owner->source.graph, scratch, shapes));
    return profiles_add(&self->profiles, shapes);
}

/* The first profile, those that the application added, and one for each combination of the ranges.
 */
static nnc_status add_profiles(finalization *self, nnc_pool *scratch) {
    main_graph *owner = self->owner;
    const nnc_graph *source = &owner->source.graph;
    range_set ranges = {0};
    self->profiles.compiler = &owner->compiler;
    nnc_shape *shapes = scratch ? POOL_NEW(scratch, nnc_shape, source->inputs.count) : NULL;
    NNC_TRY(shapes ? ranges_read(source, scratch, &ranges) : NNC_ERROR_NO_MEMORY);
    NNC_TRY(profiles_begin(&self->profiles, &owner->compiler,
                           1 + owner->profiles.count + ranges.combinations));
    NNC_TRY(hints_warn_of_unmatched(&owner->compiler));
    NNC_TRY(survey_source(&owner->compiler));
    list_first_shapes(source, shapes);
    ranges_apply(&ranges, 0, true, source, shapes);
    NNC_TRY(add_profile(self, shapes, scratch));
    for (size_t k = 0; k < owner->profiles.count; k++) {
        const shape_list *given = &owner->profiles.items[k];
        for (size_t i = 0; i < source->inputs.count; i++)
            shapes[i] = i < given->count ? given->items[i] : source->inputs.items[i]->shape;
        NNC_TRY(error_explain(add_profile(self, shapes, scratch), "profile %zu", k + 1));
    }
    for (size_t k = 0; k < ranges.combinations; k++) {
        list_first_shapes(source, shapes);
        ranges_apply(&ranges, k, false, source, shapes);
        NNC_TRY(error_explain(add_profile(self, shapes, scratch), "within graph.ranges"));
    }
    return NNC_OK;
}

nnc_status finalization_create(main_graph *owner, finalization **result) {
    const nnc_allocator *allocator = compiler_allocator(&owner->compiler);
    finalization *self = *result = heap_allocate(allocator, 1, sizeof *self);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->owner = owner;
    self->references = 1;
    owner->references++;
    nnc_pool *scratch = pool_create(allocator);
    const nnc_status status = add_profiles(self, scratch);
    pool_destroy(scratch);
    if (status != NNC_OK) {
        finalization_release(self);
        *result = NULL;
    }
    return status;
}

void finalization_release(finalization *self) {
    if (!self || --self->references > 0)
        return;
    main_graph *owner = self->owner;
    if (runtime_check_process(owner->model.runtime) != NNC_OK)
        return;
    profiles_end(&self->profiles);
    heap_release(compiler_allocator(&owner->compiler), self);
    main_graph_release(owner);
}

static nnc_status check_not_finalized(const nnc_graph *graph, const char *call) {
    NNC_TRY(check_main_graph(graph, call));
    if (main_graph_of(graph)->finalized)
        return error_set(NNC_ERROR_STATE, "%s: the graph is already finalized; invalidate it first",
                         call);
    return NNC_OK;
}

nnc_status nnc_graph_finalize(nnc_graph *graph) {
    NNC_TRY(check_not_finalized(graph, __func__));
    main_graph *owner = main_graph_of(graph);
    finalization *self = NULL;
    NNC_TRY(finalization_create(owner, &self));
    nnc_status status = profiles_prepare(&self->profiles, false);
    if (status == NNC_OK)
        status = context_create_own(self);
    if (status != NNC_OK) {
        finalization_release(self);
        return status;
    }
    owner->finalized = self;
    owner->source.frozen = true;
    return NNC_OK;
}

nnc_status nnc_graph_compile(nnc_graph *graph) {
    NNC_TRY(check_not_finalized(graph, __func__));
    if (!graph->model->is_wholly_in_files)
        return error_set(NNC_ERROR_UNSUPPORTED, "only a model loaded from a file can be cached");
    if (!cache_is_on(graph->model))
        return error_set(NNC_ERROR_CONFIG, "there is nowhere to compile to: set cache.directory");
    finalization *self = NULL;
    NNC_TRY(finalization_create(main_graph_of(graph), &self));
    const nnc_status status = profiles_prepare(&self->profiles, true);
    finalization_release(self);
    return status;
}

void nnc_graph_invalidate(nnc_graph *graph) {
    if (!nnc_graph_context(graph))
        return;
    main_graph *owner = main_graph_of(graph);
    finalization *self = owner->finalized;
    owner->finalized = NULL;
    owner->source.frozen = false;
    self->retired = true;
    context_destroy_own(self);
    finalization_release(self);
}

nnc_context *nnc_graph_context(nnc_graph *graph) {
    if (!graph || graph->role != GRAPH_MAIN || !main_graph_of(graph)->finalized)
        return NULL;
    return main_graph_of(graph)->finalized->context;
}

nnc_status nnc_graph_set_arena(nnc_graph *graph, void *memory, size_t size) {
    NNC_TRY(check_not_finalized(graph, __func__));
    main_graph_of(graph)->arena = memory;
    main_graph_of(graph)->arena_size = size;
    main_graph_of(graph)->compiler.has_callers_arena = memory != NULL;
    return NNC_OK;
}
