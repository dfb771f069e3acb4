/* Allocates a context's arenas, inputs and outputs, on the host and on devices. */
#include "exec/arenas.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/pages.h"

#include <inttypes.h>

typedef struct device_block {
    nnc_buffer_spec spec;
    void *handle;
} device_block;

/* The blocks of one device's memory type. The n-th serves each plan's n-th arena of that type. */
typedef struct shelf {
    space space;
    LIST(device_block) blocks;
    size_t next; /* during a walk over a plan */
} shelf;

/* An input or an output. */
typedef struct port_block {
    pages memory;
    const target *device; /* one that can work in that memory, through `handle`; else NULL */
    void *handle;
} port_block;

struct arenas {
    nnc_pool *pool;
    const nnc_allocator *allocator;
    uint64_t host_size;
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

static nnc_status make_room_on_devices(arenas *self, const schedule *s) {
    begin_walk(self);
    for (uint32_t a = 0; a < s->plan.arena_count; a++) {
        const nnc_arena *arena = &s->plan.arenas[a];
        const space *where = &s->spaces.items[arena->memory_type];
        if (!where->device)
            continue;
        if (!find_shelf(self, where))
            NNC_TRY(LIST_PUSH(self->pool, &self->shelves, (shelf){.space = *where}));
        shelf *found = find_shelf(self, where);
        const device_block empty = {
            {.struct_size = sizeof empty.spec, .name = "arena", .memory_type = where->type}};
        if (found->next == found->blocks.count)
            NNC_TRY(LIST_PUSH(self->pool, &found->blocks, empty));
        nnc_buffer_spec *spec = &found->blocks.items[found->next++].spec;
        spec->size = larger_of(spec->size, arena->size);
        for (size_t axis = 0; axis < NNC_COUNT(spec->extent); axis++)
            spec->extent[axis] = larger_of(spec->extent[axis], arena->extent[axis]);
    }
    return NNC_OK;
}

static nnc_status allocate_on_devices(arenas *self) {
    for (size_t i = 0; i < self->shelves.count; i++) {
        const target *owner = self->shelves.items[i].space.device;
        for (size_t k = 0; k < self->shelves.items[i].blocks.count; k++) {
            device_block *block = &self->shelves.items[i].blocks.items[k];
            void *handle = NULL;
            NNC_TRY(
                error_explain(owner->info.device->allocate(owner->backend, &block->spec, &handle),
                              "an arena on %s", owner->table->target));
            block->handle = handle;
        }
    }
    return NNC_OK;
}

/* The device that uses a copy of a port, if it could use the port itself. */
static const target *sharing_device(const schedule *s, size_t index) {
    const buffer *copy = buffer_at(s, s->ports[index].device);
    const target *device = copy->use_count && copy->size ? buffer_device(s, copy) : NULL;
    return device && device->info.device->wrap ? device : NULL;
}

static nnc_status wrap_port(port_block *block, executable *const *all, size_t count, size_t index) {
    const target *device = NULL;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const schedule *s = executable_schedule(all[i]);
        const target *own = sharing_device(s, index);
        if (own && (!device || own == device)) {
            device = own;
            size = larger_of(size, buffer_at(s, s->ports[index].host)->size);
        }
    }
    if (!device)
        return NNC_OK;
    const nnc_status status = device->info.device->wrap(device->backend, block->memory.start,
                                                        align_to_line(size), &block->handle);
    block->device = status == NNC_OK ? device : NULL;
    return error_explain(status, "an input or output on %s", device->table->target);
}

static nnc_status allocate_ports(arenas *self, executable *const *all, size_t count) {
    for (size_t index = 0; index < executable_schedule(all[0])->port_count; index++) {
        uint64_t size = 0;
        for (size_t i = 0; i < count; i++) {
            const schedule *s = executable_schedule(all[i]);
            const uint64_t own = buffer_at(s, s->ports[index].host)->size;
            size = larger_of(size, sharing_device(s, index) ? align_to_line(own) : own);
        }
        NNC_TRY(LIST_PUSH(self->pool, &self->ports, (port_block){0}));
        port_block *block = &self->ports.items[index];
        NNC_TRY(pages_allocate(self->allocator, size, false, &block->memory));
        if (!block->memory.mapped_size)
            memset(block->memory.start, 0, size);
        NNC_TRY(wrap_port(block, all, count, index));
    }
    return NNC_OK;
}

nnc_status arenas_replace_host(arenas *self, void *host, size_t host_size) {
    if (!host || (uintptr_t)host % NNC_HOST_ALIGNMENT)
        return error_set(NNC_ERROR_ARGUMENT, "an arena must be aligned to %d bytes",
                         NNC_HOST_ALIGNMENT);
    if (host_size < self->host_size)
        return error_set(NNC_ERROR_NO_FIT, "the arena has %zu bytes, and the graph needs %" PRIu64,
                         host_size, self->host_size);
    pages_release(self->allocator, &self->own_host);
    self->host = host;
    return NNC_OK;
}

static nnc_status allocate_all(arenas *self, executable *const *all, size_t count, void *host,
                               size_t host_size) {
    const schedule *first = executable_schedule(all[0]);
    self->host_size = arenas_host_size(all, count);
    if (host) {
        NNC_TRY(arenas_replace_host(self, host, host_size));
    } else {
        const bool round_up = first->thrift == NNC_THRIFT_NONE &&
                              !settings_text(first->graph->model->settings, "memory.budget");
        NNC_TRY(pages_allocate(self->allocator, self->host_size, round_up, &self->own_host));
        self->host = self->own_host.start;
    }
    for (size_t i = 0; i < count; i++)
        NNC_TRY(make_room_on_devices(self, executable_schedule(all[i])));
    NNC_TRY(allocate_on_devices(self));
    return allocate_ports(self, all, count);
}

nnc_status arenas_create(executable *const *all, size_t count, void *host, size_t host_size,
                         arenas **result) {
    const nnc_allocator *allocator = runtime_allocator(executable_graph(all[0])->model->runtime);
    nnc_pool *pool = NULL;
    arenas *self = *result = pool_create_with(allocator, sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    *self = (arenas){.pool = pool, .allocator = allocator};
    const nnc_status status = allocate_all(self, all, count, host, host_size);
    if (status != NNC_OK) {
        arenas_destroy(self);
        *result = NULL;
    }
    return status;
}

void arenas_destroy(arenas *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->shelves.count; i++) {
        const shelf *next = &self->shelves.items[i];
        const target *owner = next->space.device;
        for (size_t k = 0; k < next->blocks.count && next->blocks.items[k].handle; k++)
            owner->info.device->release(owner->backend, next->blocks.items[k].handle);
    }
    for (size_t i = 0; i < self->ports.count; i++) {
        port_block *block = &self->ports.items[i];
        if (block->device)
            block->device->info.device->release(block->device->backend, block->handle);
        pages_release(self->allocator, &block->memory);
    }
    pages_release(self->allocator, &self->own_host);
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
    return block->device && block->device == sharing_device(s, index) ? block->handle : NULL;
}
