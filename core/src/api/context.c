/* Contexts, as applications call them. */
#include "api/context.h"

#include "base/error.h"
#include "base/sized.h"

static const port_list *ports_of(const nnc_context *context) {
    return context->state.current->ports;
}

static void destroy(nnc_context *self) {
    main_graph *owner = self->made->owner;
    if (runtime_check_process(owner->model.runtime) != NNC_OK)
        return;
    context_end(&self->state);
    heap_release(compiler_allocator(&owner->compiler), self);
}

static nnc_status create(finalization *made, bool is_own, nnc_context **result) {
    const main_graph *owner = made->owner;
    const size_t count = port_count(profiles_ports(&made->profiles, 0));
    nnc_context *self = heap_allocate(compiler_allocator(&owner->compiler), 1,
                                      sizeof *self + count * sizeof *self->accessors);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->made = made;
    self->is_own = is_own;
    const nnc_status status = context_begin(&self->state, &made->profiles, is_own,
                                            is_own ? owner->arena : NULL, owner->arena_size);
    if (status == NNC_OK)
        *result = self;
    else
        destroy(self);
    return status;
}

nnc_status context_create_own(finalization *made) {
    return create(made, true, &made->context);
}

void context_destroy_own(finalization *made) {
    destroy(made->context);
}

nnc_status nnc_context_create(nnc_graph *graph, nnc_context **context) {
    if (!context)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the context", __func__);
    *context = NULL;
    NNC_TRY(check_main_graph(graph, __func__));
    finalization *made = main_graph_of(graph)->finalized;
    if (!made)
        return error_set(NNC_ERROR_STATE, "%s: the graph is not finalized", __func__);
    NNC_TRY(create(made, false, context));
    made->references++;
    return NNC_OK;
}

void nnc_context_destroy(nnc_context *context) {
    if (!context || context->is_own)
        return;
    finalization *made = context->made;
    destroy(context);
    finalization_release(made);
}

nnc_status check_context(const nnc_context *context, const char *call) {
    if (!context)
        return error_set(NNC_ERROR_ARGUMENT, "%s: no context; is the graph finalized?", call);
    if (atomic_load_explicit(&context->made->retired, memory_order_relaxed))
        return error_set(NNC_ERROR_STATE,
                         "%s: the context's graph has been invalidated or destroyed", call);
    return runtime_check_process(context->made->owner->model.runtime);
}

nnc_status nnc_context_select_profile(nnc_context *context, size_t profile) {
    NNC_TRY(check_context(context, __func__));
    if (profile >= context->made->profiles.count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no profile %zu: the graph has %zu", profile,
                         context->made->profiles.count);
    context_select_profile(&context->state, profile);
    return NNC_OK;
}

nnc_status nnc_context_set_input_shapes(nnc_context *context, const nnc_shape *shapes) {
    NNC_TRY(check_context(context, __func__));
    if (!shapes && context_input_count(&context->state))
        return error_set(NNC_ERROR_ARGUMENT, "%s needs a shape for each input", __func__);
    return context_set_shapes(&context->state, shapes);
}

/* ---- Running ---- */

const nnc_tensor *nnc_context_input_tensor(const nnc_context *context, size_t index) {
    const bool exists = context && index < context_input_count(&context->state);
    return exists ? ports_of(context)->inputs[index] : NULL;
}

void *nnc_context_input(nnc_context *context, size_t index) {
    if (!nnc_context_input_tensor(context, index))
        return NULL;
    return (void *)context_port(&context->state, index);
}

const void *nnc_context_output(nnc_context *context, size_t index, const nnc_tensor **tensor) {
    const bool exists = context && index < context_output_count(&context->state);
    if (tensor)
        *tensor = exists ? &ports_of(context)->outputs[index] : NULL;
    return exists ? context_port(&context->state, ports_of(context)->input_count + index) : NULL;
}

nnc_status nnc_context_run(nnc_context *context) {
    NNC_TRY(check_context(context, __func__));
    return context_run(&context->state);
}

void nnc_context_cancel(nnc_context *context) {
    if (context)
        atomic_store(&context->state.cancelled, true);
}

void nnc_context_observe(nnc_context *context, nnc_observer observer, void *user) {
    if (context)
        context->state.observer = (task_observer){observer, user};
}

/* ---- Accessors ---- */

/* Turns the index of an input or an output into that of a port. */
static nnc_status find_port(const nnc_context *context, bool output, size_t *index) {
    const context_state *state = &context->state;
    const size_t count = output ? context_output_count(state) : context_input_count(state);
    if (*index >= count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no %s %zu: the graph has %zu",
                         output ? "output" : "input", *index, count);
    *index += output ? ports_of(context)->input_count : 0;
    return NNC_OK;
}

nnc_status nnc_context_set_input_accessor(nnc_context *context, size_t index, nnc_accessor accessor,
                                          void *user) {
    NNC_TRY(check_context(context, __func__));
    NNC_TRY(find_port(context, false, &index));
    context->accessors[index] = (port_accessor){accessor, user};
    return NNC_OK;
}

nnc_status nnc_context_set_output_accessor(nnc_context *context, size_t index,
                                           nnc_accessor accessor, void *user) {
    NNC_TRY(check_context(context, __func__));
    NNC_TRY(find_port(context, true, &index));
    context->accessors[index] = (port_accessor){accessor, user};
    return NNC_OK;
}

/* False if the port's accessor says stop. */
static bool access_port(nnc_context *self, size_t index) {
    const port_accessor *accessor = &self->accessors[index];
    return !accessor->call || accessor->call(accessor->user, port_at(ports_of(self), index),
                                             (void *)context_port(&self->state, index));
}

nnc_status nnc_context_run_loop(nnc_context *context) {
    NNC_TRY(check_context(context, __func__));
    const size_t input_count = ports_of(context)->input_count;
    const size_t count = port_count(ports_of(context));
    bool goes_on = false;
    for (size_t i = 0; i < count; i++)
        goes_on |= context->accessors[i].call != NULL;
    if (!goes_on)
        return error_set(NNC_ERROR_STATE, "a loop needs an accessor, or it would never end");
    while (goes_on) {
        for (size_t i = 0; i < input_count; i++)
            if (!access_port(context, i))
                return NNC_OK;
        NNC_TRY(nnc_context_run(context));
        /* Every output of a run is delivered, even after one accessor has said stop. */
        for (size_t i = input_count; i < count; i++)
            goes_on &= access_port(context, i);
    }
    return NNC_OK;
}

/* ---- The caller's memory ---- */

static nnc_status bind_port(nnc_context *self, bool output, size_t index,
                            const nnc_binding *given) {
    NNC_TRY(find_port(self, output, &index));
    nnc_binding binding = {0};
    if (given && !copy_sized(&binding, sizeof binding, given))
        return error_set(NNC_ERROR_ARGUMENT, "nnc_binding.struct_size is not set");
    return error_explain(context_bind(&self->state, index, &binding), "binding %s",
                         port_at(ports_of(self), index)->name);
}

nnc_status nnc_context_bind_input(nnc_context *context, size_t index, const nnc_binding *binding) {
    NNC_TRY(check_context(context, __func__));
    return bind_port(context, false, index, binding);
}

nnc_status nnc_context_bind_output(nnc_context *context, size_t index, const nnc_binding *binding) {
    NNC_TRY(check_context(context, __func__));
    return bind_port(context, true, index, binding);
}

size_t nnc_context_arena_size(const nnc_context *context) {
    return context ? arenas_host_extent(context->state.memory).size : 0;
}

nnc_status nnc_context_set_arena(nnc_context *context, void *memory, size_t size) {
    NNC_TRY(check_context(context, __func__));
    return context_set_arena(&context->state, memory, size);
}
