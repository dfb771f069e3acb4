/* A context is an instance of each profile, all in the same memory. */
#include "run/context.h"

#include "run/arenas.h"
#include "run/binding.h"
#include "run/instance.h"
#include "run/stages/stages.h"
#include "support/error.h"
#include "support/sized.h"

typedef struct port_accessor {
    nnc_accessor call;
    void *user;
} port_accessor;

/* A profile that runs in stages. Its outputs move, so those that are bound are copied. */
typedef struct staged_profile {
    stages *tree;
    nnc_binding *outputs;
} staged_profile;

struct nnc_context {
    instance *selected;
    const nnc_graph *working; /* the selected profile's */
    staged_profile *staged;   /* the selected profile, if it has a tree */
    staged_profile *staged_profiles;
    thread_pool *threads;
    run_control control;
    const finalized *made;
    arenas *memory;
    port_accessor *accessors; /* the inputs', then the outputs' */
    instance *instances[];
};

static const nnc_allocator *allocator_of(const finalized *made) {
    return runtime_allocator(made->source->family->runtime);
}

static nnc_status check(const nnc_context *context, const char *call) {
    return context ? NNC_OK
                   : error_set(NNC_ERROR_ARGUMENT, "%s: no context; is the graph finalized?", call);
}

static nnc_status set_up_stages(nnc_context *self, size_t profile) {
    const finalized *made = self->made;
    staged_profile *staged = &self->staged_profiles[profile];
    staged->outputs =
        heap_allocate(allocator_of(made), made->source->outputs.count, sizeof *staged->outputs);
    if (!staged->outputs)
        return NNC_ERROR_NO_MEMORY;
    /* The graph's own context takes over the stages that finalizing made. */
    if (!made->source->family->finalized) {
        staged->tree = made->staged[profile];
        return NNC_OK;
    }
    NNC_TRY(stages_create(made->source, executable_graph(made->profiles[profile]), &staged->tree));
    return stages_prepare(staged->tree, false);
}

static nnc_status set_up(nnc_context *self, void *arena, size_t arena_size) {
    const finalized *made = self->made;
    const size_t port_count = made->source->inputs.count + made->source->outputs.count;
    self->threads = runtime_threads(made->source->family->runtime);
    self->accessors = heap_allocate(allocator_of(made), port_count, sizeof *self->accessors);
    self->staged_profiles =
        heap_allocate(allocator_of(made), made->profile_count, sizeof *self->staged_profiles);
    if (!self->accessors || !self->staged_profiles)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < made->profile_count; i++)
        if (made->staged[i])
            NNC_TRY(set_up_stages(self, i));
    NNC_TRY(arenas_create(made->profiles, made->profile_count, arena, arena_size, &self->memory));
    for (size_t i = 0; i < made->profile_count; i++)
        NNC_TRY(instance_create_in(made->profiles[i], self->memory, &self->instances[i]));
    return nnc_context_select_profile(self, 0);
}

nnc_status context_create(const finalized *made, void *arena, size_t arena_size,
                          nnc_context **result) {
    nnc_context *self = *result = heap_allocate(
        allocator_of(made), 1, sizeof *self + made->profile_count * sizeof *self->instances);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->made = made;
    const nnc_status status = set_up(self, arena, arena_size);
    if (status != NNC_OK) {
        context_destroy(self);
        *result = NULL;
    }
    return status;
}

void context_destroy(nnc_context *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->made->profile_count; i++)
        instance_destroy(self->instances[i]);
    for (size_t i = 0; self->staged_profiles && i < self->made->profile_count; i++) {
        if (self->staged_profiles[i].tree != self->made->staged[i])
            stages_destroy(self->staged_profiles[i].tree);
        heap_release(allocator_of(self->made), self->staged_profiles[i].outputs);
    }
    heap_release(allocator_of(self->made), self->staged_profiles);
    arenas_destroy(self->memory);
    heap_release(allocator_of(self->made), self->accessors);
    heap_release(allocator_of(self->made), self);
}

nnc_status nnc_context_create(nnc_graph *graph, nnc_context **context) {
    if (!context)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the context", __func__);
    *context = NULL;
    NNC_TRY(finalized_check_source(graph, __func__));
    if (!graph->family->finalized)
        return error_set(NNC_ERROR_STATE, "%s: the graph is not finalized", __func__);
    return context_create(graph->family->finalized, NULL, 0, context);
}

void nnc_context_destroy(nnc_context *context) {
    if (context && context != context->made->context)
        context_destroy(context);
}

nnc_status nnc_context_select_profile(nnc_context *context, size_t profile) {
    NNC_TRY(check(context, __func__));
    if (profile >= context->made->profile_count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no profile %zu: the graph has %zu", profile,
                         context->made->profile_count);
    context->selected = context->instances[profile];
    context->staged = context->made->staged[profile] ? &context->staged_profiles[profile] : NULL;
    context->working = context->staged ? stages_latest_ports(context->staged->tree)
                                       : executable_graph(context->made->profiles[profile]);
    return NNC_OK;
}

/* ---- Running ---- */

void *nnc_context_input(nnc_context *context, size_t index) {
    if (!context || index >= context->working->inputs.count)
        return NULL;
    return instance_input(context->selected, index);
}

const void *nnc_context_output(nnc_context *context, size_t index, const nnc_tensor **tensor) {
    const bool exists = context && index < context->working->outputs.count;
    if (tensor)
        *tensor = exists ? &context->working->outputs.items[index].view : NULL;
    if (!exists)
        return NULL;
    if (!context->staged)
        return instance_output(context->selected, index);
    const void *bound = context->staged->outputs[index].data;
    return bound ? bound : stages_output(context->staged->tree, index);
}

static nnc_status run_stages(nnc_context *self) {
    NNC_TRY(stages_run(self->staged->tree, self->selected, &self->control));
    for (size_t i = 0; i < self->working->outputs.count; i++) {
        const nnc_tensor *tensor = &self->working->outputs.items[i].view;
        nnc_binding binding = self->staged->outputs[i];
        if (!binding.data)
            continue;
        NNC_TRY(error_explain(binding_check(tensor, &binding), "output %s", tensor->name));
        binding_write(&binding, stages_output(self->staged->tree, i), nnc_tensor_bytes(tensor));
    }
    return NNC_OK;
}

nnc_status nnc_context_run(nnc_context *context) {
    NNC_TRY(check(context, __func__));
    run_control *outer = run_control_swap(&context->control);
    threads_hold(context->threads);
    nnc_status status = instance_run(context->selected);
    if (status == NNC_OK && context->staged)
        status = run_stages(context);
    threads_release(context->threads);
    run_control_swap(outer);
    if (!atomic_load_explicit(&context->control.cancelled, memory_order_relaxed))
        return status;
    atomic_store(&context->control.cancelled, false);
    return error_set(NNC_ERROR_CANCELLED, "the run was cancelled");
}

void nnc_context_cancel(nnc_context *context) {
    if (context)
        atomic_store(&context->control.cancelled, true);
}

void nnc_context_observe(nnc_context *context, nnc_observer observer, void *user) {
    if (!context)
        return;
    context->control.observer = observer;
    context->control.observer_user = user;
}

/* ---- Accessors ---- */

/* Turns the index of an input or an output into that of a port. */
static nnc_status find_port(const nnc_context *context, bool output, size_t *index) {
    const nnc_graph *source = context->made->source;
    const size_t count = output ? source->outputs.count : source->inputs.count;
    if (*index >= count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no %s %zu: the graph has %zu",
                         output ? "output" : "input", *index, count);
    *index += output ? source->inputs.count : 0;
    return NNC_OK;
}

nnc_status nnc_context_set_input_accessor(nnc_context *context, size_t index, nnc_accessor accessor,
                                          void *user) {
    NNC_TRY(check(context, __func__));
    NNC_TRY(find_port(context, false, &index));
    context->accessors[index] = (port_accessor){accessor, user};
    return NNC_OK;
}

nnc_status nnc_context_set_output_accessor(nnc_context *context, size_t index,
                                           nnc_accessor accessor, void *user) {
    NNC_TRY(check(context, __func__));
    NNC_TRY(find_port(context, true, &index));
    context->accessors[index] = (port_accessor){accessor, user};
    return NNC_OK;
}

static bool access_inputs(nnc_context *self) {
    for (size_t i = 0; i < self->made->source->inputs.count; i++) {
        const port_accessor *next = &self->accessors[i];
        if (next->call &&
            !next->call(next->user, self->working->inputs.items[i], nnc_context_input(self, i)))
            return false;
    }
    return true;
}

/* Every output of a run is delivered, even after one accessor has said stop. */
static bool access_outputs(nnc_context *self) {
    const nnc_graph *source = self->made->source;
    bool goes_on = true;
    for (size_t i = 0; i < source->outputs.count; i++) {
        const port_accessor *next = &self->accessors[source->inputs.count + i];
        const nnc_tensor *tensor = NULL;
        void *data = (void *)nnc_context_output(self, i, &tensor);
        if (next->call && !next->call(next->user, tensor, data))
            goes_on = false;
    }
    return goes_on;
}

nnc_status nnc_context_run_loop(nnc_context *context) {
    NNC_TRY(check(context, __func__));
    const nnc_graph *source = context->made->source;
    bool can_stop = false;
    for (size_t i = 0; i < source->inputs.count + source->outputs.count; i++)
        can_stop |= context->accessors[i].call != NULL;
    if (!can_stop)
        return error_set(NNC_ERROR_STATE, "a loop needs an accessor, or it would never end");
    while (access_inputs(context)) {
        NNC_TRY(nnc_context_run(context));
        if (!access_outputs(context))
            break;
    }
    return NNC_OK;
}

/* ---- The caller's memory ---- */

static nnc_status bind_port(nnc_context *self, bool output, size_t index,
                            const nnc_binding *given) {
    size_t port_index = index;
    NNC_TRY(find_port(self, output, &port_index));
    const nnc_tensor *tensor =
        output ? &self->working->outputs.items[index].view : self->working->inputs.items[index];
    nnc_binding binding = {0};
    if (given && !copy_sized(&binding, sizeof binding, given))
        return error_set(NNC_ERROR_ARGUMENT, "nnc_binding.struct_size is not set");
    if (output && self->staged) {
        if (given && (!binding.data || binding.native))
            return error_set(NNC_ERROR_UNSUPPORTED,
                             "binding %s: a graph that runs in stages writes only to host memory",
                             tensor->name);
        self->staged->outputs[index] = binding;
        return NNC_OK;
    }
    nnc_status status = given ? binding_check(tensor, &binding) : NNC_OK;
    if (status == NNC_OK)
        status = instance_bind(self->selected, port_index, &binding);
    return error_explain(status, "binding %s", tensor->name);
}

nnc_status nnc_context_bind_input(nnc_context *context, size_t index, const nnc_binding *binding) {
    NNC_TRY(check(context, __func__));
    return bind_port(context, false, index, binding);
}

nnc_status nnc_context_bind_output(nnc_context *context, size_t index, const nnc_binding *binding) {
    NNC_TRY(check(context, __func__));
    return bind_port(context, true, index, binding);
}

size_t nnc_context_arena_size(const nnc_context *context) {
    return context ? arenas_host_size(context->made->profiles, context->made->profile_count) : 0;
}

nnc_status nnc_context_set_arena(nnc_context *context, void *memory, size_t size) {
    NNC_TRY(check(context, __func__));
    NNC_TRY(arenas_replace_host(context->memory, memory, size));
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < context->made->profile_count; i++) {
        const nnc_status moved = instance_relocate(context->instances[i]);
        status = moved == NNC_OK ? status : moved;
    }
    return status;
}
