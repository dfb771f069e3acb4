/* Setting up a context, binding the caller's memory to it, and running it. */
#include "exec/context.h"

#include "base/error.h"
#include "exec/binding.h"

static nnc_status begin_profile(context_state *self, size_t index, bool is_first) {
    const profile_set *shared = self->shared;
    const executable *exe = shared->executables[index];
    context_profile *profile = &self->profiles[index];
    profile->tree = is_first ? shared->staged[index] : NULL;
    if (shared->staged[index] && !is_first) {
        NNC_TRY(stages_create(shared->compiler, executable_graph(exe), &profile->tree));
        NNC_TRY(stages_prepare(profile->tree, false));
    }
    profile->ports = profile->tree ? stages_latest_ports(profile->tree) : executable_ports(exe);
    profile->bindings = POOL_NEW(self->pool, nnc_binding, port_count(profile->ports));
    if (!profile->bindings)
        return NNC_ERROR_NO_MEMORY;
    return instance_create_in(exe, self->memory, &profile->instance);
}

nnc_status context_begin(context_state *self, const profile_set *shared, bool is_first, void *arena,
                         size_t arena_size) {
    *self = (context_state){shared, pool_create(compiler_allocator(shared->compiler))};
    self->profiles = self->pool ? POOL_NEW(self->pool, context_profile, shared->count) : NULL;
    if (!self->profiles)
        return NNC_ERROR_NO_MEMORY;
    self->selected = &self->profiles[0];
    NNC_TRY(arenas_create(shared->executables, shared->count, arena, arena_size, &self->memory));
    for (size_t i = 0; i < shared->count; i++)
        NNC_TRY(begin_profile(self, i, is_first));
    return NNC_OK;
}

void context_end(context_state *self) {
    for (size_t i = 0; self->profiles && i < self->shared->count; i++) {
        instance_destroy(self->profiles[i].instance);
        if (self->profiles[i].tree != self->shared->staged[i])
            stages_destroy(self->profiles[i].tree);
    }
    arenas_destroy(self->memory);
    pool_destroy(self->pool);
}

/* ---- The caller's memory ---- */

static bool is_staged_output(const context_profile *profile, size_t port_index) {
    return profile->tree && port_index >= profile->ports->input_count;
}

const void *context_port(const context_state *self, size_t port_index) {
    const context_profile *profile = self->selected;
    if (profile->bindings[port_index].data)
        return profile->bindings[port_index].data;
    return is_staged_output(profile, port_index)
               ? stages_output(profile->tree, port_index - profile->ports->input_count)
               : arenas_port(self->memory, port_index);
}

nnc_status context_bind(context_state *self, size_t port_index, const nnc_binding *binding) {
    context_profile *profile = self->selected;
    const bool is_given = binding->struct_size != 0;
    nnc_binding checked = *binding;
    const bool is_copied = is_staged_output(profile, port_index);
    if (is_given && is_copied && (!binding->data || binding->native))
        return error_set(NNC_ERROR_UNSUPPORTED,
                         "a graph that runs in stages writes only to host memory");
    if (is_given && !is_copied)
        NNC_TRY(binding_check(port_at(profile->ports, port_index), &checked));
    nnc_binding imported = checked;
    if (checked.native)
        NNC_TRY(instance_import(profile->instance, port_index, checked.native, &imported.native));
    profile->bindings[port_index] = checked;
    profile->bindings_changed = true;
    return is_copied ? NNC_OK : instance_bind(profile->instance, port_index, &imported);
}

nnc_status context_set_arena(context_state *self, void *memory, size_t size) {
    NNC_TRY(arenas_replace_host(self->memory, memory, size));
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < self->shared->count; i++) {
        const nnc_status moved = instance_relocate(self->profiles[i].instance);
        status = moved == NNC_OK ? status : moved;
        self->profiles[i].bindings_changed = true;
    }
    return status;
}

/* The bytes that a port takes, bound or not. The stages' own outputs belong to no port. */
static nnc_binding port_extent(const context_state *self, size_t port_index) {
    const context_profile *profile = self->selected;
    nnc_binding extent = profile->bindings[port_index];
    if (!extent.data && !extent.native && !is_staged_output(profile, port_index))
        extent.data = arenas_port(self->memory, port_index);
    extent.size =
        extent.data || extent.native ? nnc_tensor_bytes(port_at(profile->ports, port_index)) : 0;
    return extent;
}

static nnc_status check_overlaps_of(const context_state *self, size_t bound) {
    const port_list *ports = self->selected->ports;
    const nnc_binding extent = port_extent(self, bound);
    const nnc_binding arena = arenas_host_extent(self->memory);
    const char *role = bound < ports->input_count ? "input" : "output";
    if (bindings_overlap(&extent, &arena))
        return error_set(NNC_ERROR_ARGUMENT, "the memory bound to %s '%s' overlaps the arena", role,
                         port_at(ports, bound)->name);
    for (size_t i = bound < ports->input_count ? ports->input_count : 0; i < port_count(ports);
         i++) {
        const nnc_binding other = port_extent(self, i);
        if (i != bound && bindings_overlap(&extent, &other))
            return error_set(NNC_ERROR_ARGUMENT,
                             "the memory bound to %s '%s' overlaps that of %s '%s'", role,
                             port_at(ports, bound)->name,
                             i < ports->input_count ? "input" : "output", port_at(ports, i)->name);
    }
    return NNC_OK;
}

/* Only a run checks this, since swapping an input with an output overlaps them for a moment. */
static nnc_status check_overlaps(const context_state *self) {
    const context_profile *profile = self->selected;
    for (size_t i = 0; i < port_count(profile->ports); i++)
        if (profile->bindings[i].data || profile->bindings[i].native)
            NNC_TRY(check_overlaps_of(self, i));
    return NNC_OK;
}

/* ---- Running ---- */

static nnc_status run_whole(context_state *self) {
    context_profile *profile = self->selected;
    if (profile->bindings_changed)
        NNC_TRY(check_overlaps(self));
    profile->bindings_changed = false;
    return instance_run(profile->instance);
}

/* The outputs' sizes are known only afterwards, and nothing is written to the caller till then. */
static nnc_status run_in_stages(context_state *self) {
    const context_profile *profile = self->selected;
    const port_list *ports = profile->ports;
    nnc_binding *bindings = profile->bindings + ports->input_count;
    NNC_TRY(instance_run(profile->instance));
    NNC_TRY(stages_run(profile->tree, profile->instance));
    for (size_t i = 0; i < ports->output_count; i++)
        if (bindings[i].data)
            NNC_TRY(error_explain(binding_check(&ports->outputs[i], &bindings[i]), "output %s",
                                  ports->outputs[i].name));
    NNC_TRY(check_overlaps(self));
    for (size_t i = 0; i < ports->output_count; i++)
        if (bindings[i].data)
            binding_write(&bindings[i], stages_output(profile->tree, i),
                          nnc_tensor_bytes(&ports->outputs[i]));
    return NNC_OK;
}

nnc_status context_run(context_state *self) {
    thread_pool *threads = runtime_threads(self->shared->compiler->source->model->runtime);
    const atomic_bool *outer_flag = threads_swap_cancel_flag(&self->cancelled);
    const task_observer *outer =
        instance_swap_observer(self->observer.call ? &self->observer : NULL);
    threads_hold(threads);
    const nnc_status status = self->selected->tree ? run_in_stages(self) : run_whole(self);
    threads_release(threads);
    instance_swap_observer(outer);
    threads_swap_cancel_flag(outer_flag);
    if (!atomic_load_explicit(&self->cancelled, memory_order_relaxed))
        return status;
    atomic_store(&self->cancelled, false);
    return error_set(NNC_ERROR_CANCELLED, "the run was cancelled");
}
