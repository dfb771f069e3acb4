/* Allocates a context's arenas, inputs and outputs, on the host and on devices. */
#include "exec/arenas.h"

#include "base/error.h"
#include "base/numbers.h"
#include "ir/footprint.h"

#include <inttypes.h>

typedef struct device_block {
    nnc_buffer_spec spec;
    nnc_buffer_spec required;
    void *handle;
    bool is_short;
} device_block;

/* The blocks of one device's memory type. The n-th serves each plan's n-th arena of that type. */
typedef struct shelf {
    space space;
    LIST(device_block) blocks;
    size_t next; /* during a walk over a plan */
} shelf;

typedef struct port_need {
    uint64_t size;
    const target *device; /* one that can work in the port's memory; else NULL */
} port_need;

/* An input or an output. */
typedef struct port_block {
    pages memory;
    void *handle; /* the same memory, as the device sees it */
    port_need has;
    port_need required;
    bool is_short;
} port_block;

struct arenas {
    nnc_pool *pool;
    model_state *model;
    size_t input_count;
    size_t state_count;
    bool is_for_stages;
    bool has_headroom; /* blocks that grow get more than they need */
    bool is_short;     /* some block is, of what was last required */
    bool rounds_up;    /* the host's block, to huge pages */
    uint64_t host_size;
    uint64_t host_required;
    uint64_t lent_size; /* of the caller's memory, if `host` is that */
    char *host;
    pages own_host;
    LIST(shelf) shelves;
    LIST(port_block) ports;
};

uint64_t arenas_host_size(executable *const *all, size_t count) {
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const nnc_plan *plan = &executable_schedule(all[i])->plan;
        uint64_t size = 0;
        for (uint32_t a = 0; a < plan->arena_count; a++)
            size += plan->arenas[a].memory_type ? 0 : align_to_line(plan->arenas[a].size);
        most = larger_of(most, size);
    }
    return most;
}

static shelf *find_shelf(const arenas *self, const space *where) {
    for (size_t i = 0; i < self->shelves.count; i++) {
        shelf *candidate = &self->shelves.items[i];
        if (spaces_alike(&candidate->space, where))
            return candidate;
    }
    return NULL;
}

static void begin_walk(arenas *self) {
    for (size_t i = 0; i < self->shelves.count; i++)
        self->shelves.items[i].next = 0;
}

/* ---- Requiring ---- */

static nnc_status require_on_devices(arenas *self, const schedule *s) {
    begin_walk(self);
    for (uint32_t a = 0; a < s->plan.arena_count; a++) {
        const nnc_arena *arena = &s->plan.arenas[a];
        const space *where = &s->spaces.items[arena->memory_type];
        if (!where->device)
            continue;
        if (!find_shelf(self, where))
            NNC_TRY(LIST_PUSH(self->pool, &self->shelves, (shelf){.space = *where}));
        shelf *found = find_shelf(self, where);
        const nnc_buffer_spec empty = {sizeof empty, .name = "arena", .memory_type = where->type};
        if (found->next == found->blocks.count)
            NNC_TRY(LIST_PUSH(self->pool, &found->blocks, (device_block){empty, empty}));
        device_block *block = &found->blocks.items[found->next++];
        nnc_buffer_spec *spec = &block->required;
        block->is_short |= !block->handle || arena->size > spec->size;
        spec->size = larger_of(spec->size, arena->size);
        for (size_t axis = 0; axis < NNC_COUNT(spec->extent); axis++) {
            block->is_short |= arena->extent[axis] > spec->extent[axis];
            spec->extent[axis] = larger_of(spec->extent[axis], arena->extent[axis]);
        }
        self->is_short |= block->is_short;
    }
    return NNC_OK;
}

/* The device that uses a copy of a port, if it could use the port itself. */
static const target *sharing_device(const schedule *s, size_t index) {
    const buffer *copy = buffer_at(s, s->ports[index].device);
    const target *device = copy->use_count && copy->size ? buffer_device(s, copy) : NULL;
    return device && device->info.device->wrap ? device : NULL;
}

static nnc_status require_ports(arenas *self, const executable *exe) {
    const schedule *s = executable_schedule(exe);
    for (size_t index = 0; index < s->port_count; index++) {
        if (index == self->ports.count)
            NNC_TRY(LIST_PUSH(self->pool, &self->ports, (port_block){0}));
        port_block *block = &self->ports.items[index];
        port_need *need = &block->required;
        const port_list *ports = executable_ports(exe);
        if (!(self->is_for_stages && index < ports->input_count) &&
            !port_is_state(ports, self->state_count, index)) {
            const uint64_t size = buffer_at(s, s->ports[index].host)->size;
            need->device = need->device ? need->device : sharing_device(s, index);
            need->size = larger_of(need->size, size);
        }
        block->is_short = !block->memory.start || need->size > block->has.size ||
                          need->device != block->has.device;
        self->is_short |= block->is_short;
    }
    return NNC_OK;
}

/* What was required, and could not be had, is not asked for again. */
static void forget_requirements(arenas *self) {
    self->is_short = false;
    for (size_t i = 0; i < self->ports.count; i++) {
        self->ports.items[i].required = self->ports.items[i].has;
        self->ports.items[i].is_short = false;
    }
    for (size_t i = 0; i < self->shelves.count; i++) {
        for (size_t k = 0; k < self->shelves.items[i].blocks.count; k++) {
            device_block *block = &self->shelves.items[i].blocks.items[k];
            block->required = block->spec;
            block->is_short = false;
        }
    }
}

static nnc_status check_lent_size(uint64_t lent, uint64_t needed) {
    if (lent >= needed)
        return NNC_OK;
    return error_set(NNC_ERROR_NO_FIT,
                     "the arena has %" PRIu64 " bytes, and the graph needs %" PRIu64, lent, needed);
}

static bool host_is_lent(const arenas *self) {
    return self->host && !self->own_host.start;
}

nnc_status arenas_require(arenas *self, executable *const *all, size_t count, bool *must_grow) {
    forget_requirements(self);
    self->host_required = larger_of(self->host_size, arenas_host_size(all, count));
    if (host_is_lent(self))
        NNC_TRY(check_lent_size(self->lent_size, self->host_required));
    for (size_t i = 0; i < count; i++) {
        NNC_TRY(require_on_devices(self, executable_schedule(all[i])));
        NNC_TRY(require_ports(self, all[i]));
    }
    *must_grow = self->is_short || self->host_required > self->host_size;
    return NNC_OK;
}

/* ---- Growing ---- */

/* Sizes that creep up, as a decoder's do, then seldom move anything. Unused pages cost nothing. */
static uint64_t with_headroom(const arenas *self, uint64_t has, uint64_t required) {
    return self->has_headroom ? larger_of(required, has + has / 2) : required;
}

static nnc_status grow_host(arenas *self) {
    if (!self->host || (!host_is_lent(self) && self->host_required > self->host_size)) {
        self->host_required = with_headroom(self, self->host_size, self->host_required);
        NNC_TRY(footprint_replace(self->model, self->host_required, self->rounds_up, "its arenas",
                                  &self->own_host));
        self->host = self->own_host.start;
    }
    self->host_size = self->host_required;
    return NNC_OK;
}

static void release_block(const shelf *where, const device_block *block) {
    const target *owner = where->space.device;
    if (block->handle)
        owner->info.device->release(owner->backend, block->handle);
}

static nnc_status grow_shelf(const shelf *where) {
    const target *owner = where->space.device;
    for (size_t k = 0; k < where->blocks.count; k++) {
        device_block *block = &where->blocks.items[k];
        void *handle = NULL;
        if (!block->is_short)
            continue;
        NNC_TRY(
            error_explain(owner->info.device->allocate(owner->backend, &block->required, &handle),
                          "an arena on %s", owner->table->target));
        release_block(where, block);
        block->spec = block->required;
        block->handle = handle;
    }
    return NNC_OK;
}

static void release_port(const arenas *self, port_block *block) {
    if (block->handle)
        block->has.device->info.device->release(block->has.device->backend, block->handle);
    footprint_release(self->model, &block->memory);
}

static nnc_status grow_port(const arenas *self, port_block *block, bool keeps_bytes) {
    const target *device = block->required.device;
    port_block larger = {.has = block->required, .required = block->required};
    larger.has.size = with_headroom(self, block->has.size, larger.has.size);
    if (device)
        larger.has.size = align_to_line(larger.has.size);
    NNC_TRY(footprint_allocate(self->model, larger.has.size, false, "its inputs and outputs",
                               &larger.memory));
    if (!larger.memory.mapped_size)
        memset(larger.memory.start, 0, larger.has.size);
    if (keeps_bytes && block->has.size)
        memcpy(larger.memory.start, block->memory.start, block->has.size);
    const nnc_status status = device
                                  ? device->info.device->wrap(device->backend, larger.memory.start,
                                                              larger.has.size, &larger.handle)
                                  : NNC_OK;
    if (status != NNC_OK) {
        footprint_release(self->model, &larger.memory);
        return error_explain(status, "an input or output on %s", device->table->target);
    }
    release_port(self, block);
    *block = larger;
    return NNC_OK;
}

nnc_status arenas_grow(arenas *self) {
    NNC_TRY(grow_host(self));
    for (size_t i = 0; i < self->shelves.count; i++)
        NNC_TRY(grow_shelf(&self->shelves.items[i]));
    for (size_t i = 0; i < self->ports.count; i++) {
        port_block *block = &self->ports.items[i];
        if (block->is_short)
            NNC_TRY(grow_port(self, block, i < self->input_count && !self->is_for_stages));
    }
    return NNC_OK;
}

/* ---- The whole ---- */

nnc_status arenas_replace_host(arenas *self, void *host, size_t host_size) {
    if (!host || (uintptr_t)host % NNC_HOST_ALIGNMENT)
        return error_set(NNC_ERROR_ARGUMENT, "an arena must be aligned to %d bytes",
                         NNC_HOST_ALIGNMENT);
    NNC_TRY(check_lent_size(host_size, self->host_size));
    footprint_release(self->model, &self->own_host);
    self->host = host;
    self->lent_size = host_size;
    return NNC_OK;
}

/* A failure destroys them. */
static nnc_status allocate_all(executable *const *all, size_t count, void *host, size_t host_size,
                               arenas **made) {
    nnc_status status = host ? arenas_replace_host(*made, host, host_size) : NNC_OK;
    if (status == NNC_OK)
        status = arenas_require(*made, all, count, &(bool){false});
    if (status == NNC_OK)
        status = arenas_grow(*made);
    if (status != NNC_OK) {
        arenas_destroy(*made);
        *made = NULL;
    }
    return status;
}

static nnc_status create(const executable *first_exe, arenas **result) {
    const schedule *first = executable_schedule(first_exe);
    model_state *model = first->graph->model;
    nnc_pool *pool = NULL;
    *result = pool_create_with(runtime_allocator(model->runtime), sizeof **result, &pool);
    if (!*result)
        return NNC_ERROR_NO_MEMORY;
    const bool is_generous =
        first->thrift == NNC_THRIFT_NONE && !settings_text(model->settings, "memory.budget");
    **result = (arenas){.pool = pool,
                        .model = model,
                        .input_count = first->graph->inputs.count,
                        .has_headroom = is_generous && !model->limits.total,
                        .rounds_up = is_generous};
    return NNC_OK;
}

nnc_status arenas_create(executable *const *all, size_t count, size_t state_count, void *host,
                         size_t host_size, arenas **result) {
    NNC_TRY(create(all[0], result));
    (*result)->state_count = state_count;
    return allocate_all(all, count, host, host_size, result);
}

nnc_status arenas_create_for_stage(executable *exe, arenas **result) {
    NNC_TRY(create(exe, result));
    (*result)->is_for_stages = true;
    return allocate_all(&exe, 1, NULL, 0, result);
}

void arenas_destroy(arenas *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->shelves.count; i++)
        for (size_t k = 0; k < self->shelves.items[i].blocks.count; k++)
            release_block(&self->shelves.items[i], &self->shelves.items[i].blocks.items[k]);
    for (size_t i = 0; i < self->ports.count; i++)
        release_port(self, &self->ports.items[i]);
    footprint_release(self->model, &self->own_host);
    pool_destroy(self->pool);
}

nnc_binding arenas_host_extent(const arenas *self) {
    return (nnc_binding){.data = self->host, .size = (size_t)self->host_size};
}

void arenas_locate(arenas *self, const schedule *s, void **bases) {
    char *host = self->host;
    begin_walk(self);
    for (uint32_t a = 0; a < s->plan.arena_count; a++) {
        const nnc_arena *arena = &s->plan.arenas[a];
        shelf *found = find_shelf(self, &s->spaces.items[arena->memory_type]);
        bases[a] = found ? found->blocks.items[found->next++].handle : host;
        host += found ? 0 : align_to_line(arena->size);
    }
}

void *arenas_port(const arenas *self, size_t index) {
    return self->ports.items[index].memory.start;
}

void *arenas_port_handle(const arenas *self, const schedule *s, size_t index) {
    const port_block *block = &self->ports.items[index];
    return block->has.device == sharing_device(s, index) ? block->handle : NULL;
}
