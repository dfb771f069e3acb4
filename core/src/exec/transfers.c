/* Runs the core's own tasks, and whatever else moves bytes for an instance. */
#include "base/error.h"
#include "base/poison.h"
#include "exec/binding.h"
#include "exec/steps.h"

#include <stdio.h>

/* A lane's device and queue. */
typedef struct channel {
    const nnc_device *device;
    void *backend;
    void *queue;
} channel;

static channel open_channel(const instance *self, uint32_t lane_index) {
    const target *owner = self->schedule->lanes.items[lane_index].device;
    return (channel){owner->info.device, owner->backend, self->queues[lane_index]};
}

static uint32_t lane_of_device(const schedule *s, const target *device) {
    for (uint32_t k = 1; k < s->lanes.count; k++)
        if (!device || s->lanes.items[k].device == device)
            return k;
    return 0;
}

nnc_status transfer_map(instance *self, nnc_buffer root, uint32_t access, uint32_t lane_index) {
    const channel c = open_channel(self, lane_index);
    site *where = &self->sites[root];
    void *address = NULL;
    NNC_TRY(c.device->map(c.backend, c.queue, where->at.base, where->at.offset,
                          buffer_at(self->schedule, root)->size, access, &address));
    where->mapping = address;
    where->open = true;
    return NNC_OK;
}

nnc_status transfer_unmap(instance *self, nnc_buffer root, uint32_t lane_index) {
    const channel c = open_channel(self, lane_index);
    site *where = &self->sites[root];
    NNC_TRY(c.device->unmap(c.backend, c.queue, where->at.base, where->mapping));
    where->open = false;
    return NNC_OK;
}

/* ---- Tasks ---- */

/* With streams, one memory type may have several spaces. */
static nnc_status run_zero(instance *self, const task *t) {
    const schedule *s = self->schedule;
    const space *own = &s->spaces.items[buffer_at(s, t->spec.uses[0].buffer)->space];
    for (uint32_t a = 0; a < s->plan.arena_count; a++) {
        const nnc_arena *arena = &s->plan.arenas[a];
        if (!(arena->flags & NNC_PLAN_ZEROED) ||
            !spaces_alike(&s->spaces.items[arena->memory_type], own))
            continue;
        if (t->device) {
            const channel c = open_channel(self, t->lane);
            NNC_TRY(c.device->zero(c.backend, c.queue, self->bases[a], 0, arena->size));
        } else {
            poison(self->bases[a], arena->size, false);
            memset(self->bases[a], 0, arena->size);
            poison(self->bases[a], arena->size, true);
        }
    }
    return NNC_OK;
}

/* Whether both ends of a copy are the same handle of the caller's. */
static bool copies_onto_itself(const instance *self, const task *t) {
    return self->sites[t->spec.uses[0].buffer].replaced &&
           self->sites[t->spec.uses[1].buffer].replaced;
}

static nnc_status run_upload(instance *self, const task *t, const nnc_call *call) {
    const channel c = open_channel(self, t->lane);
    const uint64_t size = buffer_at(self->schedule, t->spec.uses[0].buffer)->size;
    return copies_onto_itself(self, t) ? NNC_OK
                                       : c.device->upload(c.backend, c.queue, call->buffers[1],
                                                          call->offsets[1], call->buffers[0], size);
}

static nnc_status run_download(instance *self, const task *t, const nnc_call *call) {
    const channel c = open_channel(self, t->lane);
    const uint64_t size = buffer_at(self->schedule, t->spec.uses[1].buffer)->size;
    return copies_onto_itself(self, t)
               ? NNC_OK
               : c.device->download(c.backend, c.queue, call->buffers[0], call->offsets[0],
                                    call->buffers[1], size);
}

nnc_status transfer_run(const nnc_call *call) {
    instance *self = call->state;
    const task *t = call->data;
    const nnc_buffer root = settled_root(self->schedule, t->spec.uses[0].buffer);
    switch (t->kind) {
    case TASK_ZERO:
        return run_zero(self, t);
    case TASK_UPLOAD:
        return run_upload(self, t, call);
    case TASK_DOWNLOAD:
        return run_download(self, t, call);
    case TASK_MAP:
        return transfer_map(self, root, t->spec.uses[0].access, t->lane);
    default:
        return transfer_unmap(self, root, t->lane);
    }
}

/* ---- Ports ---- */

uint32_t transfer_port_lane(const schedule *s, size_t index) {
    const buffer *copy = buffer_at(s, s->ports[index].device);
    return lane_of_device(s, copy->use_count ? buffer_device(s, copy) : NULL);
}

static nnc_status copy_port(instance *self, size_t index, bool inward) {
    const schedule *s = self->schedule;
    const nnc_binding *binding = &self->bindings[index];
    const buffer *host = buffer_at(s, s->ports[index].host);
    char *dense = arenas_port(self->memory, index);
    if (binding->row_size && inward)
        binding_read(binding, dense, host->size);
    else if (binding->row_size)
        binding_write(binding, dense, host->size);
    /* A handle needs a copy only for the tasks that use the host's buffer in its place. */
    const uint32_t skipped_copies = self->sites[s->ports[index].host].replaced;
    if (!binding->native || !host->size || host->use_count <= skipped_copies)
        return NNC_OK;
    const channel c = open_channel(self, transfer_port_lane(s, index));
    NNC_TRY(inward ? c.device->download(c.backend, c.queue, binding->native, 0, dense, host->size)
                   : c.device->upload(c.backend, c.queue, binding->native, 0, dense, host->size));
    return c.device->finish(c.backend, c.queue);
}

nnc_status transfer_inputs(instance *self) {
    for (size_t i = 0; self->copied_ports && i < self->schedule->graph->inputs.count; i++)
        NNC_TRY(copy_port(self, i, true));
    return NNC_OK;
}

nnc_status transfer_outputs(instance *self) {
    const schedule *s = self->schedule;
    for (size_t i = s->graph->inputs.count; self->copied_ports && i < s->port_count; i++)
        NNC_TRY(copy_port(self, i, false));
    return NNC_OK;
}

nnc_status transfer_settle(instance *self, nnc_status status) {
    const schedule *s = self->schedule;
    char message[ERROR_CAPACITY];
    if (status != NNC_OK) {
        snprintf(message, sizeof message, "%s", nnc_last_error());
        for (nnc_buffer id = 1; id < s->buffers.count; id++)
            if (self->sites[id].open)
                transfer_unmap(self, id, lane_of_device(s, buffer_device(s, buffer_at(s, id))));
    }
    nnc_status waited = NNC_OK;
    for (uint32_t k = 1; k < s->lanes.count; k++) {
        const channel c = open_channel(self, k);
        const nnc_status finished = c.device->finish(c.backend, c.queue);
        waited = finished == NNC_OK ? waited : finished;
    }
    for (size_t index = 0; s->has_streams && index < s->tasks.count; index++) {
        if (!self->steps[index].fence)
            continue;
        const channel c = open_channel(self, s->tasks.items[index].lane);
        c.device->release_fence(c.backend, self->steps[index].fence);
        self->steps[index].fence = NULL;
    }
    return status == NNC_OK ? waited : error_set(status, "%s", message);
}
