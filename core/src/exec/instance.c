/* Making an instance, and keeping its steps bound to where the buffers are. */
#include "base/error.h"
#include "exec/steps.h"

#include <stdalign.h>

/* The address of what has no bytes. */
static alignas(NNC_HOST_ALIGNMENT) char nothing[1];

/* A use as its task sees it. */
static location see(const instance *self, const task *t, nnc_buffer id) {
    const schedule *s = self->schedule;
    const nnc_buffer root = settled_root(s, id);
    const location at = locate(self, id);
    if (!id || !buffer_at(s, root)->space)
        return (location){id ? (char *)at.base + at.offset : NULL};
    if (t->device)
        return at;
    char *mapping = self->sites[root].mapping;
    return (location){mapping ? mapping + buffer_at(s, id)->offset : nothing};
}

static void unbind_step(step *next, const task *t) {
    if (next->bound && t->spec.bind && t->spec.unbind)
        t->spec.unbind(&next->call);
    next->bound = false;
}

nnc_status step_refresh(instance *self, size_t index) {
    const task *t = &self->schedule->tasks.items[index];
    step *next = &self->steps[index];
    void **buffers = (void **)next->call.buffers;
    uint64_t *offsets = (uint64_t *)next->call.offsets;
    for (uint32_t u = 0; u < t->spec.use_count; u++) {
        const location at = see(self, t, t->spec.uses[u].buffer);
        if (at.base == buffers[u] && at.offset == offsets[u])
            continue;
        unbind_step(next, t);
        buffers[u] = at.base;
        offsets[u] = at.offset;
    }
    if (!next->bound && t->spec.bind) {
        next->call.state = NULL;
        void *state = NULL;
        const nnc_status status = t->spec.bind(&next->call, &state);
        self->stale |= status != NNC_OK;
        NNC_TRY(error_explain(status, "binding %s on %s", t->report.name, t->report.target));
        next->call.state = state;
    }
    next->bound = true;
    return NNC_OK;
}

static void place_planned(instance *self, nnc_buffer id) {
    const buffer *b = buffer_at(self->schedule, id);
    const nnc_placement *placement =
        b->use_count ? &self->schedule->plan.placements[b->plan_index] : NULL;
    self->sites[id].at = placement && placement->arena != NNC_NO_ARENA
                             ? (location){self->bases[placement->arena], placement->offset}
                             : (location){nothing};
}

/* A device's copy of a port is the caller's handle, else the port's own memory if that is in use
 * and the device can share it, else where the plan says. */
static void place_port_copy(instance *self, size_t index) {
    const port *p = &self->schedule->ports[index];
    const site *host = &self->sites[p->host];
    void *handle = NULL;
    if (host->replaced)
        handle = self->bindings[index].native;
    else if (host->at.base == arenas_port(self->memory, index))
        handle = arenas_port_handle(self->memory, self->schedule, index);
    site *copy = &self->sites[p->device];
    if (handle)
        copy->at = (location){handle};
    else if (copy->replaced)
        place_planned(self, p->device);
    copy->replaced = handle != NULL;
}

/* Maps a host task's device buffers once, so that it can be bound before the first run. */
static nnc_status learn_mappings(instance *self, size_t index) {
    const schedule *s = self->schedule;
    const task *t = &s->tasks.items[index];
    for (uint32_t u = 0; u < t->spec.use_count; u++) {
        const nnc_buffer root = settled_root(s, t->spec.uses[u].buffer);
        const buffer *b = buffer_at(s, root);
        if (!b->mapped || self->sites[root].mapping)
            continue;
        const uint32_t lane_index = s->tasks.items[b->first].lane;
        NNC_TRY(transfer_map(self, root, NNC_READ, lane_index));
        NNC_TRY(transfer_settle(self, transfer_unmap(self, root, lane_index)));
    }
    return NNC_OK;
}

nnc_status instance_relocate(instance *self) {
    const schedule *s = self->schedule;
    self->stale = true;
    arenas_locate(self->memory, s, self->bases);
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        const buffer *b = buffer_at(s, id);
        if (b->role == BUFFER_PLANNED && !self->sites[id].replaced)
            place_planned(self, id);
        else if (b->role == BUFFER_CONSTANT || b->role == BUFFER_WEIGHTS)
            self->sites[id].at = b->fixed;
    }
    for (size_t index = 0; index < s->tasks.count; index++) {
        if (s->tasks.items[index].uses_mapped && s->tasks.items[index].spec.bind)
            NNC_TRY(learn_mappings(self, index));
        NNC_TRY(step_refresh(self, index));
    }
    self->stale = false;
    return NNC_OK;
}

static nnc_status create_steps(instance *self) {
    const schedule *s = self->schedule;
    size_t use_count = 0;
    for (size_t index = 0; index < s->tasks.count; index++)
        use_count += s->tasks.items[index].spec.use_count;
    void **buffers = POOL_NEW(self->pool, void *, use_count);
    uint64_t *offsets = POOL_NEW(self->pool, uint64_t, use_count);
    if (!buffers || !offsets)
        return NNC_ERROR_NO_MEMORY;
    for (size_t index = 0; index < s->tasks.count; index++) {
        const task *t = &s->tasks.items[index];
        const bool own = t->kind != TASK_COMPUTE;
        self->steps[index] = (step){own ? transfer_run : t->spec.run,
                                    {.struct_size = sizeof(nnc_call),
                                     .host = t->target ? t->target->host : NULL,
                                     .data = own ? t : t->spec.data,
                                     .state = own ? self : NULL,
                                     .buffers = buffers,
                                     .offsets = offsets,
                                     .queue = self->queues[t->lane]}};
        buffers += t->spec.use_count;
        offsets += t->spec.use_count;
    }
    return NNC_OK;
}

static nnc_status set_up(instance *self) {
    const schedule *s = self->schedule;
    self->steps = POOL_NEW(self->pool, step, s->tasks.count);
    self->bases = POOL_NEW(self->pool, void *, s->plan.arena_count);
    self->sites = POOL_NEW(self->pool, site, s->buffers.count);
    self->bindings = POOL_NEW(self->pool, nnc_binding, s->port_count);
    self->queues = POOL_NEW(self->pool, void *, s->lanes.count);
    if (!self->steps || !self->bases || !self->sites || !self->bindings || !self->queues)
        return NNC_ERROR_NO_MEMORY;
    for (self->open_lanes = 1; self->open_lanes < s->lanes.count; self->open_lanes++) {
        const target *owner = s->lanes.items[self->open_lanes].device;
        NNC_TRY(owner->info.device->create_queue(owner->backend, &self->queues[self->open_lanes]));
    }
    for (size_t i = 0; i < s->port_count; i++) {
        self->sites[s->ports[i].host].at.base = arenas_port(self->memory, i);
        place_port_copy(self, i);
    }
    self->plain = s->lanes.count == 1;
    NNC_TRY(create_steps(self));
    return instance_relocate(self);
}

nnc_status instance_create_in(const executable *exe, arenas *memory, instance **result) {
    nnc_pool *pool = NULL;
    instance *self = *result = pool_create_with(
        runtime_allocator(executable_graph(exe)->model->runtime), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    *self = (instance){.schedule = executable_schedule(exe), .pool = pool, .memory = memory};
    const nnc_status status = set_up(self);
    if (status != NNC_OK) {
        instance_destroy(self);
        *result = NULL;
    }
    return status;
}

nnc_status instance_create(executable *exe, instance **result) {
    arenas *memory = NULL;
    *result = NULL;
    NNC_TRY(arenas_create_for_stage(exe, &memory));
    const nnc_status status = instance_create_in(exe, memory, result);
    if (*result)
        (*result)->owns_memory = true;
    else
        arenas_destroy(memory);
    return status;
}

static const target *port_device(const schedule *s, size_t index) {
    return s->lanes.items[transfer_port_lane(s, index)].device;
}

static void release_handle(const schedule *s, size_t index, void *handle) {
    if (handle)
        port_device(s, index)->info.device->release(port_device(s, index)->backend, handle);
}

void instance_destroy(instance *self) {
    if (!self)
        return;
    const schedule *s = self->schedule;
    for (size_t index = 0; self->steps && index < s->tasks.count; index++)
        unbind_step(&self->steps[index], &s->tasks.items[index]);
    for (size_t i = 0; self->bindings && i < s->port_count; i++)
        release_handle(s, i, self->bindings[i].native);
    for (size_t k = 1; k < self->open_lanes; k++) {
        const target *owner = s->lanes.items[k].device;
        owner->info.device->destroy_queue(owner->backend, self->queues[k]);
    }
    if (self->owns_memory)
        arenas_destroy(self->memory);
    pool_destroy(self->pool);
}

uint64_t instance_footprint(const instance *self) {
    return self ? pool_footprint(self->pool) : 0;
}

/* ---- Ports ---- */

const void *instance_output(instance *self, size_t index) {
    return arenas_port(self->memory, self->schedule->graph->inputs.count + index);
}

const void *instance_dense_input(const instance *self, size_t index) {
    return self->sites[self->schedule->ports[index].host].at.base;
}

static nnc_status refresh_users(instance *self, nnc_buffer root) {
    const buffer *b = buffer_at(self->schedule, root);
    for (uint32_t u = 0; root && u < b->use_count; u++)
        NNC_TRY(step_refresh(self, b->users[u]));
    return NNC_OK;
}

static bool is_copied(const nnc_binding *binding) {
    return binding->row_size || binding->native;
}

nnc_status instance_import(const instance *self, size_t index, void *native, void **handle) {
    const schedule *s = self->schedule;
    const target *owner = port_device(s, index);
    const buffer *host = buffer_at(s, s->ports[index].host);
    if (!owner || !owner->info.device->import)
        return error_set(NNC_ERROR_UNSUPPORTED, "the graph uses no device that takes a handle");
    return owner->info.device->import(owner->backend, native, host->size, handle);
}

nnc_status instance_bind(instance *self, size_t index, const nnc_binding *binding) {
    const schedule *s = self->schedule;
    const port *p = &s->ports[index];
    const nnc_binding fresh = *binding;
    const nnc_binding old = self->bindings[index];
    self->bindings[index] = fresh;
    self->copied_ports = self->copied_ports + is_copied(&fresh) - is_copied(&old);
    self->plain = s->lanes.count == 1 && !self->copied_ports;

    site *host = &self->sites[p->host];
    host->at.base = fresh.data && !fresh.row_size ? fresh.data : arenas_port(self->memory, index);
    host->replaced = fresh.native && buffer_at(s, p->device)->use_count && p->device;
    place_port_copy(self, index);
    nnc_status status = refresh_users(self, p->host);
    if (status == NNC_OK)
        status = refresh_users(self, p->device);
    release_handle(s, index, old.native);
    return status;
}

nnc_status instance_bind_input(instance *self, size_t index, const void *data) {
    return instance_bind(self, index, &(nnc_binding){.data = (void *)data});
}
