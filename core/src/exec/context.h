/* A context is an instance of each profile, all in the same memory. Ports are numbered as in
 * ir/ports.h. */
#ifndef CORE_EXEC_CONTEXT_H
#define CORE_EXEC_CONTEXT_H

#include "exec/arenas.h"
#include "exec/profiles.h"

typedef struct context_profile {
    instance *instance;
    stages *tree; /* if it runs in stages; outputs then move, so those that are bound are copied */
    const port_list *ports;
    nnc_binding *bindings; /* by port, as the caller gave them */
    bool bindings_changed; /* since they were last checked for overlaps */
} context_profile;

typedef struct context_state {
    const profile_set *shared;
    nnc_pool *pool;
    context_profile *profiles;
    context_profile *selected;
    arenas *memory;
    atomic_bool cancelled;
    task_observer observer;
} context_state;

/* The graph's own context, which `is_first`, takes over the stages that finalizing made. `arena`
 * is the caller's memory, or NULL. Call context_end() even after a failure. */
nnc_status context_begin(context_state *self, const profile_set *shared, bool is_first, void *arena,
                         size_t arena_size);
void context_end(context_state *self);

/* The rest work on the selected profile, as their namesakes in nncore.h do. */
const void *context_port(const context_state *self, size_t port_index);
/* A binding of all zeros gives the context's own memory back. */
nnc_status context_bind(context_state *self, size_t port_index, const nnc_binding *binding);
nnc_status context_set_arena(context_state *self, void *memory, size_t size);
nnc_status context_run(context_state *self);

#endif
