/* Compiles each profile whole if it can, and else in stages. */
#include "exec/profiles.h"

#include "compile/specialize/specialize.h"
#include "compile/weights.h"

nnc_status profiles_begin(profile_set *self, compiler *owner, size_t capacity) {
    *self = (profile_set){owner};
    self->executables = heap_allocate(compiler_allocator(owner), capacity,
                                      sizeof *self->executables + sizeof *self->staged);
    if (!self->executables)
        return NNC_ERROR_NO_MEMORY;
    self->staged = (stages **)&self->executables[capacity];
    return NNC_OK;
}

void profiles_end(profile_set *self) {
    for (size_t i = 0; i < self->count; i++)
        stages_destroy(self->staged[i]);
    if (lock_acquire(&self->compiler->lock) != NNC_OK)
        return;
    for (size_t i = 0; i < self->count; i++)
        executable_destroy(self->executables[i]);
    lock_release(&self->compiler->lock);
    heap_release(compiler_allocator(self->compiler), self->executables);
}

static nnc_status compile(compiler *owner, const nnc_shape *input_shapes, bool *in_stages,
                          executable **result) {
    nnc_graph *working = NULL;
    const nnc_status status = specialize_whole(owner, input_shapes, &working);
    *in_stages = status == STATUS_DEFERRED;
    NNC_TRY(*in_stages ? specialize_inputs(owner, input_shapes, &working) : status);
    return executable_create(owner, working, 0, result);
}

nnc_status profile_compile(compiler *owner, const nnc_shape *input_shapes, executable **exe,
                           stages **tree) {
    bool in_stages = false;
    NNC_TRY(lock_acquire(&owner->lock));
    const nnc_status status = compile(owner, input_shapes, &in_stages, exe);
    lock_release(&owner->lock);
    if (status != NNC_OK || !in_stages)
        return status;
    return stages_create(owner, executable_graph(*exe), tree);
}

nnc_status profiles_add(profile_set *self, const nnc_shape *input_shapes) {
    const size_t index = self->count++;
    return profile_compile(self->compiler, input_shapes, &self->executables[index],
                           &self->staged[index]);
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
        weights_trim(&self->compiler->weights);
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
