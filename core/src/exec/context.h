/* A context runs one variant of the model at a time, and all of them in the same memory. Ports are
 * numbered as in ir/ports.h, those of the state included. */
#ifndef CORE_EXEC_CONTEXT_H
#define CORE_EXEC_CONTEXT_H

#include "exec/arenas.h"
#include "exec/carried.h"
#include "exec/profiles.h"
#include "exec/variants.h"

typedef struct context_profile {
    variant own;
    nnc_binding *bindings; /* by port, as the caller gave them */
} context_profile;

typedef struct context_state {
    const profile_set *shared;
    nnc_pool *pool;
    context_profile *profiles;
    context_profile *selected; /* whose bindings apply */
    variant_cache others;
    variant *current;
    bool bindings_changed; /* since they were last checked against the current variant */
    arenas *memory;
    site_memories sites;
    carried *states;
    size_t state_count;
    nnc_shape *shapes; /* scratch, two for each input */
    atomic_bool cancelled;
    task_observer observer;
} context_state;

/* How many the application sees. */
static inline size_t context_input_count(const context_state *self) {
    return self->current->ports->input_count - self->state_count;
}

static inline size_t context_output_count(const context_state *self) {
    return self->current->ports->output_count - self->state_count;
}

/* Calls that have a namesake in nncore.h do as that does. */

/* ---- context.c ---- */

/* The graph's own context, which `is_first`, takes over the stages that finalizing made. `arena`
 * is the caller's memory, or NULL. Call context_end() even after a failure. */
nnc_status context_begin(context_state *self, const profile_set *shared, bool is_first, void *arena,
                         size_t arena_size);
void context_end(context_state *self);

void context_select_profile(context_state *self, size_t index);
nnc_status context_set_shapes(context_state *self, const nnc_shape *given);
/* Changes to the variant for the same inputs and the state's present shapes, if need be. */
nnc_status context_follow_state(context_state *self);
/* Gives the current variant an instance, if it has none. */
nnc_status context_instantiate(context_state *self);
nnc_status context_set_arena(context_state *self, void *memory, size_t size);

/* ---- context_ports.c ---- */

const void *context_port(const context_state *self, size_t port_index);
/* A binding of all zeros gives the context's own memory back. */
nnc_status context_bind(context_state *self, size_t port_index, const nnc_binding *binding);
/* Checks the selected profile's bindings, and binds the current variant's instance to them. */
nnc_status context_apply_bindings(context_state *self);
/* Copies the outputs of the stages that have just run to the memory that is bound to them. */
nnc_status context_deliver_outputs(context_state *self);
/* Makes a variant forget the caller's memory, which may be gone before it runs again. */
void variant_unbind(variant *self);

/* ---- context_run.c ---- */

/* Makes room for what the current variant, which runs whole, will make of a value of the state. */
nnc_status context_expect_state(context_state *self, size_t index);
nnc_status context_run(context_state *self);

#endif
