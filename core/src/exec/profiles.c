/* Compiles each profile whole if it can, and else in stages. */
#include "exec/profiles.h"

#include "compile/weights.h"

nnc_status profiles_begin(profile_set *self, compiler *owner, size_t capacity) {
    *self = (profile_set){owner};
    self->executables = heap_allocate(compiler_allocator(owner), capacity,
                                      sizeof *self->executables + sizeof *self->staged);
    if (!self->executables)
        return NNC_ERROR_NO_MEMORY;
    self->staged = (stages **)&self->executables[capacity];
    return templates_create(owner, &self->templates);
}

void profiles_end(profile_set *self) {
    for (size_t i = 0; i < self->count; i++)
        stages_destroy(self->staged[i]);
    if (lock_acquire(&self->compiler->lock) != NNC_OK)
        return;
    for (size_t i = 0; i < self->count; i++)
        executable_destroy(self->executables[i]);
    templates_destroy(self->templates);
    lock_release(&self->compiler->lock);
    heap_release(compiler_allocator(self->compiler), self->executables);
}

static nnc_status compile_model(const profile_set *self, stage_extent extent, const live_ins *given,
                                nnc_pool *scratch, executable **result) {
    progress so_far;
    NNC_TRY(progress_begin(&so_far, self->compiler, scratch, false));
    const stage_request request = {self->compiler, extent, &so_far, self->compiler->source, given};
    return compile_stage(&request, self->templates, 0, &(stage_graph){0}, result);
}

/* Stages can run any model. So if the first profile needs them, no other is tried whole. */
static nnc_status compile(const profile_set *self, const nnc_shape *input_shapes, nnc_pool *scratch,
                          bool *in_stages, executable **result) {
    const nnc_graph *source = self->compiler->source;
    const live_ins given = {source->inputs.count, source->inputs.items,
                            POOL_NEW(scratch, run_value, source->inputs.count)};
    if (!given.values)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < given.count; i++)
        given.values[i] = (run_value){given.tensors[i]->type, input_shapes[i]};
    const nnc_status status = self->staged[0]
                                  ? STATUS_DEFERRED
                                  : compile_model(self, WHOLE_MODEL, &given, scratch, result);
    *in_stages = status == STATUS_DEFERRED;
    return *in_stages ? compile_model(self, INPUTS_ALONE, &given, scratch, result) : status;
}

nnc_status profile_compile(const profile_set *self, const nnc_shape *input_shapes, bool is_profile,
                           executable **exe, stages **tree) {
    compiler *owner = self->compiler;
    bool in_stages = false;
    NNC_TRY(lock_acquire(&owner->lock));
    nnc_pool *scratch = pool_create(compiler_allocator(owner));
    const nnc_status status =
        scratch ? compile(self, input_shapes, scratch, &in_stages, exe) : NNC_ERROR_NO_MEMORY;
    pool_destroy(scratch);
    lock_release(&owner->lock);
    if (status != NNC_OK || !in_stages)
        return status;
    return stages_create(owner, self->templates, executable_graph(*exe), is_profile, tree);
}

nnc_status profiles_add(profile_set *self, const nnc_shape *input_shapes) {
    const size_t index = self->count++;
    NNC_TRY(
        profile_compile(self, input_shapes, true, &self->executables[index], &self->staged[index]));
    templates_start(self->templates);
    return NNC_OK;
}

static nnc_status prepare_whole_ones(profile_set *self, bool compiling) {
    /* The cache must get even those weights that an earlier finalization left in memory. */
    if (compiling)
        weights_forget(&self->compiler->weights);
    bool all_whole = true;
    for (size_t i = 0; i < self->count; i++) {
        all_whole = all_whole && !self->staged[i];
        if (!self->staged[i])
            NNC_TRY(executable_prepare_and_store(self->executables[i], compiling));
    }
    /* Stages that the first run makes may want what was packed for earlier shapes. */
    if (all_whole)
        weights_trim(&self->compiler->weights, 0);
    return NNC_OK;
}

nnc_status profiles_prepare(profile_set *self, bool compiling) {
    NNC_TRY(lock_acquire(&self->compiler->lock));
    nnc_status status = prepare_whole_ones(self, compiling);
    lock_release(&self->compiler->lock);
    for (size_t i = 0; status == NNC_OK && i < self->count; i++)
        if (self->staged[i])
            status = stages_prepare(self->staged[i], compiling);
    return status;
}

const port_list *profiles_ports(const profile_set *self, size_t index) {
    return self->staged[index] ? stages_foreseen_ports(self->staged[index])
                               : executable_ports(self->executables[index]);
}
