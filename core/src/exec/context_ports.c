/* Where a context's inputs and outputs are: in its own memory, or in the caller's. */
#include "base/error.h"
#include "exec/binding.h"
#include "exec/context.h"

static bool is_staged_output(const variant *v, size_t port_index) {
    return v->tree && port_index >= v->ports->input_count;
}

static bool is_given(const nnc_binding *binding) {
    return binding->data || binding->native;
}

static const char *role_of(const port_list *ports, size_t port_index) {
    return port_index < ports->input_count ? "input" : "output";
}

const void *context_port(const context_state *self, size_t port_index) {
    const variant *current = self->current;
    if (self->selected->bindings[port_index].data)
        return self->selected->bindings[port_index].data;
    return is_staged_output(current, port_index)
               ? stages_output(current->tree, port_index - current->ports->input_count)
               : arenas_port(self->memory, port_index);
}

/* ---- Overlaps ---- */

/* The bytes that a port takes, bound or not. The stages' own outputs belong to no port, and the
 * caller cannot reach those of the state. */
static nnc_binding port_extent(const context_state *self, size_t port_index) {
    nnc_binding extent = self->selected->bindings[port_index];
    if (!is_given(&extent) && !is_staged_output(self->current, port_index) &&
        !port_is_state(self->current->ports, self->state_count, port_index))
        extent.data = arenas_port(self->memory, port_index);
    extent.size =
        is_given(&extent) ? nnc_tensor_bytes(port_at(self->current->ports, port_index)) : 0;
    return extent;
}

static nnc_status check_overlaps_of(const context_state *self, size_t bound) {
    const port_list *ports = self->current->ports;
    const nnc_binding extent = port_extent(self, bound);
    const nnc_binding arena = arenas_host_extent(self->memory);
    if (bindings_overlap(&extent, &arena))
        return error_set(NNC_ERROR_ARGUMENT, "the memory bound to %s '%s' overlaps the arena",
                         role_of(ports, bound), port_at(ports, bound)->name);
    for (size_t i = bound < ports->input_count ? ports->input_count : 0; i < port_count(ports);
         i++) {
        const nnc_binding other = port_extent(self, i);
        if (i != bound && bindings_overlap(&extent, &other))
            return error_set(NNC_ERROR_ARGUMENT,
                             "the memory bound to %s '%s' overlaps that of %s '%s'",
                             role_of(ports, bound), port_at(ports, bound)->name, role_of(ports, i),
                             port_at(ports, i)->name);
    }
    return NNC_OK;
}

/* Only a run checks this, since swapping an input with an output overlaps them for a moment. */
static nnc_status check_overlaps(const context_state *self) {
    for (size_t i = 0; i < port_count(self->current->ports); i++)
        if (is_given(&self->selected->bindings[i]))
            NNC_TRY(check_overlaps_of(self, i));
    return NNC_OK;
}

/* ---- Binding ---- */

/* `*taken` tells whether the binding holds, which it may even after a failure. */
static nnc_status apply(variant *v, size_t port_index, const nnc_binding *checked, bool *taken) {
    nnc_binding imported = *checked;
    *taken = false;
    if (checked->native)
        NNC_TRY(instance_import(v->instance, port_index, checked->native, &imported.native));
    *taken = true;
    v->applied[port_index] = *checked;
    return instance_bind(v->instance, port_index, &imported);
}

nnc_status context_bind(context_state *self, size_t port_index, const nnc_binding *binding) {
    variant *current = self->current;
    nnc_binding checked = *binding;
    bool taken = true;
    nnc_status status = NNC_OK;
    if (!is_staged_output(current, port_index)) {
        if (binding->struct_size)
            NNC_TRY(binding_check(port_at(current->ports, port_index), &checked));
        NNC_TRY(context_instantiate(self));
        status = apply(current, port_index, &checked, &taken);
    } else if (binding->struct_size && (!binding->data || binding->native)) {
        return error_set(NNC_ERROR_UNSUPPORTED,
                         "a graph that runs in stages writes only to host memory");
    }
    if (taken)
        self->selected->bindings[port_index] = checked;
    self->bindings_changed = true;
    return status;
}

/* The shapes may have changed since the memory was bound. */
static nnc_status check_again(context_state *self, size_t port_index) {
    const port_list *ports = self->current->ports;
    nnc_binding *binding = &self->selected->bindings[port_index];
    if (!is_given(binding))
        return NNC_OK;
    return error_explain(binding_check(port_at(ports, port_index), binding), "%s %s",
                         role_of(ports, port_index), port_at(ports, port_index)->name);
}

static bool bindings_equal(const nnc_binding *a, const nnc_binding *b) {
    return a->data == b->data && a->native == b->native && a->row_size == b->row_size &&
           a->row_stride == b->row_stride;
}

nnc_status context_apply_bindings(context_state *self) {
    variant *current = self->current;
    const size_t count = current->tree ? current->ports->input_count : port_count(current->ports);
    for (size_t i = 0; i < count; i++) {
        bool taken = false;
        NNC_TRY(check_again(self, i));
        if (!bindings_equal(&current->applied[i], &self->selected->bindings[i]))
            NNC_TRY(apply(current, i, &self->selected->bindings[i], &taken));
    }
    return current->tree ? NNC_OK : check_overlaps(self);
}

nnc_status context_deliver_outputs(context_state *self) {
    const port_list *ports = self->current->ports;
    const nnc_binding *bindings = self->selected->bindings + ports->input_count;
    for (size_t i = 0; i < ports->output_count; i++) {
        if (bindings[i].native)
            return error_set(NNC_ERROR_UNSUPPORTED,
                             "output %s: a graph that runs in stages writes only to host memory",
                             ports->outputs[i].name);
        NNC_TRY(check_again(self, ports->input_count + i));
    }
    NNC_TRY(check_overlaps(self));
    for (size_t i = 0; i < ports->output_count; i++)
        if (bindings[i].data)
            binding_write(&bindings[i], stages_output(self->current->tree, i),
                          nnc_tensor_bytes(&ports->outputs[i]));
    return NNC_OK;
}

/* An instance that could not be bound again tries once more when it is run. */
void variant_unbind(variant *self) {
    for (size_t i = 0; i < port_count(self->ports); i++) {
        if (is_given(&self->applied[i]))
            instance_bind(self->instance, i, &(nnc_binding){0});
        self->applied[i] = (nnc_binding){0};
    }
}
