/* One run of a context: its variant, with the state before and after. */
#include "base/error.h"
#include "exec/context.h"

#include <nncore/util.h>

static size_t state_input_port(const context_state *self, size_t index) {
    return context_input_count(self) + index;
}

static size_t state_output(const context_state *self, size_t index) {
    return context_output_count(self) + index;
}

/* The tensor that a run writes a state's next value into, which may have entries to spare. */
static const nnc_tensor *held_output(const context_state *self, size_t index) {
    const variant *current = self->current;
    const size_t output = state_output(self, index);
    return current->tree ? &current->ports->outputs[output]
                         : executable_graph(current->exe)->outputs.items[output].tensor;
}

static nnc_status bind_room(const context_state *self, size_t port_index, const room *place) {
    return instance_bind(self->current->instance, port_index,
                         &(nnc_binding){.data = place ? place->memory.start : NULL});
}

nnc_status context_expect_state(context_state *self, size_t index) {
    const port_list *ports = self->current->ports;
    const size_t output = state_output(self, index);
    const schedule *s = executable_schedule(self->current->exe);
    if (buffer_at(s, s->ports[ports->input_count + output].host)->appends_to !=
        s->ports[state_input_port(self, index)].host)
        return carried_expect(&self->states[index], &ports->outputs[output],
                              nnc_tensor_bytes(held_output(self, index)));
    carried_expect_in_place(&self->states[index]);
    return NNC_OK;
}

static nnc_status lend_state(context_state *self) {
    const port_list *ports = self->current->ports;
    for (size_t i = 0; i < self->state_count; i++) {
        carried *value = &self->states[i];
        NNC_TRY(carried_realize(
            value,
            &executable_graph(self->current->exe)->inputs.items[state_input_port(self, i)]->shape));
        NNC_TRY(bind_room(self, state_input_port(self, i), &value->present));
        if (self->current->tree)
            continue;
        NNC_TRY(context_expect_state(self, i));
        NNC_TRY(bind_room(self, ports->input_count + state_output(self, i),
                          value->in_place ? &value->present : &value->next));
    }
    return NNC_OK;
}

/* The rooms may move before the instance runs again. */
static void take_state_back(const context_state *self) {
    for (size_t i = 0; i < self->state_count; i++) {
        bind_room(self, state_input_port(self, i), NULL);
        if (!self->current->tree)
            bind_room(self, self->current->ports->input_count + state_output(self, i), NULL);
    }
}

static nnc_status copy_state_from_stages(context_state *self) {
    for (size_t i = 0; i < self->state_count; i++) {
        const size_t output = state_output(self, i);
        const nnc_tensor *next = &self->current->ports->outputs[output];
        NNC_TRY(carried_expect(&self->states[i], next, nnc_tensor_bytes(next)));
        if (nnc_tensor_bytes(next))
            memcpy(self->states[i].next.memory.start, stages_output(self->current->tree, output),
                   nnc_tensor_bytes(next));
    }
    return NNC_OK;
}

/* In stages, the outputs' sizes are known only afterwards, and nothing is written to the caller
 * till then. */
static nnc_status compute(context_state *self) {
    const variant *current = self->current;
    NNC_TRY(lend_state(self));
    NNC_TRY(instance_run(current->instance));
    if (!current->tree)
        return NNC_OK;
    NNC_TRY(stages_run(current->tree, current->instance, &self->sites));
    NNC_TRY(copy_state_from_stages(self));
    return context_deliver_outputs(self);
}

static nnc_status get_ready(context_state *self) {
    if (self->state_count)
        NNC_TRY(context_follow_state(self));
    NNC_TRY(context_instantiate(self));
    if (self->bindings_changed)
        NNC_TRY(context_apply_bindings(self));
    self->bindings_changed = false;
    return NNC_OK;
}

nnc_status context_run(context_state *self) {
    NNC_TRY(get_ready(self));
    thread_pool *threads = runtime_threads(self->shared->compiler->source->model->runtime);
    const atomic_bool *outer_flag = threads_swap_cancel_flag(&self->cancelled);
    const task_observer *outer =
        instance_swap_observer(self->observer.call ? &self->observer : NULL);
    threads_hold(threads);
    const nnc_status status = compute(self);
    threads_release(threads);
    instance_swap_observer(outer);
    threads_swap_cancel_flag(outer_flag);
    take_state_back(self);
    if (atomic_load_explicit(&self->cancelled, memory_order_relaxed)) {
        atomic_store(&self->cancelled, false);
        return error_set(NNC_ERROR_CANCELLED, "the run was cancelled");
    }
    for (size_t i = 0; status == NNC_OK && i < self->state_count; i++)
        carried_advance(&self->states[i],
                        &self->current->ports->outputs[state_output(self, i)].shape,
                        &held_output(self, i)->shape);
    return status;
}
