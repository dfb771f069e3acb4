/* Each root counts the uses of itself and its sub-tensors. It lives from the first until the count
 * is spent, when a task that allows it may put its output in the same bytes. */
#include "finalize/schedule.h"

#include "support/error.h"

#include <stdlib.h>

/* A root, during the walk over the tasks. */
typedef struct tenancy {
    uint32_t references; /* uses still to come */
    bool started;
    bool crosses_lanes;
    uint64_t size; /* of the latest buffer to take its bytes whole */
} tenancy;

static buffer *root_of(const schedule *s, nnc_buffer id) {
    return buffer_at(s, schedule_root(s, id));
}

static const nnc_memory_type *device_memory(const space *where) {
    return where->device->info.device->memory_types[where->type - 1];
}

static bool is_of_bytes(const space *where) {
    return !where->device || device_memory(where)->extent_kind == NNC_EXTENT_BYTES;
}

/* ---- Weights ---- */

typedef struct keyed_buffer {
    uint64_t key;
    nnc_buffer id;
} keyed_buffer;

static int by_key(const void *a, const void *b) {
    const keyed_buffer *x = a;
    const keyed_buffer *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->id > y->id) - (x->id < y->id);
}

/* Makes keys unique across backends, and weights with equal keys one buffer. */
static nnc_status merge_equal_weights(schedule *s) {
    keyed_buffer *all = POOL_NEW(s->pool, keyed_buffer, s->buffers.count);
    size_t count = 0;
    if (!all)
        return NNC_ERROR_NO_MEMORY;
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        buffer *b = buffer_at(s, id);
        if (b->role != BUFFER_WEIGHTS)
            continue;
        const char *packer = b->packer ? b->packer->table->target : "";
        const uint64_t parts[] = {b->weights.key, b->size, s->spaces.items[b->space].type};
        b->weights.key =
            nnc_hash(nnc_hash(NNC_HASH_SEED, parts, sizeof parts), packer, strlen(packer));
        all[count++] = (keyed_buffer){b->weights.key, id};
    }
    qsort(all, count, sizeof *all, by_key);
    for (size_t i = 1; i < count; i++)
        if (all[i].key == all[i - 1].key)
            buffer_at(s, all[i].id)->parent = all[i - 1].id;
    return NNC_OK;
}

/* ---- Lifetimes ---- */

static bool can_share(const schedule *s, const buffer *b) {
    return b->role == BUFFER_PLANNED && !b->pinned && !b->unshared &&
           !(b->flags & NNC_BUFFER_ZEROED) && is_of_bytes(&s->spaces.items[b->space]);
}

/* Whether the task holds all the remaining uses of `id`'s root, and all through `id` itself. */
static bool dies_in(const schedule *s, const task *t, nnc_buffer id, const tenancy *root) {
    uint32_t uses = 0;
    for (uint32_t u = 0; u < t->spec.use_count; u++)
        uses += t->spec.uses[u].buffer == id;
    const buffer *b = buffer_at(s, id);
    return uses == root->references && b->offset == 0 && b->size == root->size;
}

static void try_overwrite(schedule *s, const task *t, const nnc_use *use, tenancy *roots) {
    const nnc_buffer old_id = schedule_root(s, use->may_overwrite);
    const nnc_buffer new_id = schedule_root(s, use->buffer);
    buffer *old = buffer_at(s, old_id);
    buffer *new = buffer_at(s, new_id);
    tenancy *held = &roots[old_id];
    if (!can_share(s, old) || !can_share(s, new) || old->space != new->space || !held->started ||
        roots[new_id].started || buffer_at(s, use->buffer)->size != new->size ||
        !dies_in(s, t, use->may_overwrite, held))
        return;
    if (s->has_streams && (held->crosses_lanes || s->tasks.items[old->first].lane != t->lane))
        return;
    new->parent = old_id;
    old->size = new->size > old->size ? new->size : old->size;
    old->use_count += new->use_count;
    old->mapped |= new->mapped;
    old->flags &= new->flags;
    held->references += roots[new_id].references;
    held->size = new->size;
}

static nnc_status spend_use(schedule *s, uint32_t index, const nnc_use *use, tenancy *roots) {
    const task *t = &s->tasks.items[index];
    const nnc_buffer id = schedule_root(s, use->buffer);
    buffer *root = buffer_at(s, id);
    const bool writable = root->role == BUFFER_PLANNED || root->role == BUFFER_OUTPUT;
    const bool writes = use->access & NNC_WRITE;
    if (buffer_at(s, use->buffer)->size && (writable ? !writes && !roots[id].started : writes))
        return error_set(NNC_ERROR_PLUGIN, "task %s on %s %s %s", t->report.name, t->report.target,
                         writes ? "writes the read-only" : "reads the unwritten",
                         buffer_at(s, use->buffer)->name);
    if (!roots[id].started) {
        root->first = index;
        if (root->role == BUFFER_WEIGHTS)
            NNC_TRY(LIST_PUSH(s->pool, &s->weights, id));
    }
    roots[id].started = true;
    roots[id].crosses_lanes |= s->tasks.items[root->first].lane != t->lane;
    if (--roots[id].references == 0)
        root->last = index;
    return NNC_OK;
}

static nnc_status walk_tasks(schedule *s) {
    tenancy *roots = POOL_NEW(s->pool, tenancy, s->buffers.count);
    if (!roots)
        return NNC_ERROR_NO_MEMORY;
    for (size_t t = 0; t < s->tasks.count; t++)
        for (uint32_t u = 0; u < s->tasks.items[t].spec.use_count; u++)
            root_of(s, s->tasks.items[t].spec.uses[u].buffer)->use_count++;
    for (nnc_buffer id = 0; id < s->buffers.count; id++) {
        roots[id] = (tenancy){buffer_at(s, id)->use_count, .size = buffer_at(s, id)->size};
        root_of(s, id)->unshared |= buffer_at(s, id)->unshared;
    }
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        const task *t = &s->tasks.items[index];
        for (uint32_t u = 0; s->reuse && u < t->spec.use_count; u++)
            if (t->spec.uses[u].may_overwrite)
                try_overwrite(s, t, &t->spec.uses[u], roots);
        /* Writes first, since a task may read back what it writes. */
        for (uint32_t writes = 2; writes-- > 0;)
            for (uint32_t u = 0; u < t->spec.use_count; u++)
                if (!!(t->spec.uses[u].access & NNC_WRITE) == writes)
                    NNC_TRY(spend_use(s, index, &t->spec.uses[u], roots));
    }
    for (size_t i = s->graph->inputs.count; i < s->port_count; i++) {
        const buffer *output = buffer_at(s, s->ports[i].host);
        if (output->size && !output->use_count)
            return error_set(NNC_ERROR_PLUGIN, "no task writes the output %s", output->name);
    }
    return NNC_OK;
}

static nnc_status list_users(schedule *s) {
    for (nnc_buffer id = 0; id < s->buffers.count; id++) {
        buffer *b = buffer_at(s, id);
        if (schedule_root(s, id) == id && b->use_count &&
            !(b->users = POOL_NEW(s->pool, uint32_t, b->use_count)))
            return NNC_ERROR_NO_MEMORY;
        b->use_count = 0;
    }
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        task *t = &s->tasks.items[index];
        t->report.struct_size = sizeof t->report;
        t->report.index = index;
        for (uint32_t u = 0; u < t->spec.use_count; u++) {
            buffer *root = root_of(s, t->spec.uses[u].buffer);
            root->users[root->use_count++] = index;
        }
    }
    return NNC_OK;
}

/* ---- The problem ---- */

static nnc_plan_memory describe_space(const space *where) {
    if (!where->device)
        return (nnc_plan_memory){.name = "host", .alignment = NNC_HOST_ALIGNMENT};
    const nnc_memory_type *type = device_memory(where);
    return (nnc_plan_memory){.name = type->name,
                             .size_kind = type->extent_kind,
                             .alignment = type->alignment,
                             .largest_allocation = type->largest_allocation,
                             .texel_size = type->texel_size};
}

static nnc_plan_buffer describe_buffer(const schedule *s, const buffer *b) {
    nnc_plan_buffer result = {
        .name = b->name,
        /* A device's task needs a handle even for no bytes. */
        .size = b->size || !b->space ? b->size : 1,
        .first = b->first,
        .last = b->last,
        .memory_type = b->space,
        .flags = (b->flags & NNC_BUFFER_WORKSPACE ? NNC_PLAN_WORKSPACE : 0) |
                 (b->flags & NNC_BUFFER_ZEROED ? NNC_PLAN_ZEROED : 0) |
                 (b->unshared ? NNC_PLAN_FRESH | NNC_PLAN_KEEP : 0),
    };
    const space *where = &s->spaces.items[b->space];
    for (int32_t axis = 0; !is_of_bytes(where) && axis < 3; axis++)
        result.extent[axis] = axis < device_memory(where)->extent_kind ? b->extent[axis] : 0;
    if (s->has_streams) {
        result.uses = b->users;
        result.use_count = b->use_count;
    }
    return result;
}

static nnc_status state_problem(schedule *s) {
    LIST(nnc_plan_buffer) buffers = {0};
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        buffer *b = buffer_at(s, id);
        if (b->role != BUFFER_PLANNED || !b->use_count)
            continue;
        /* Other streams go on while this is mapped, and must not touch the same allocation. */
        if (b->mapped && s->has_streams) {
            const space shared = s->spaces.items[b->space];
            b->space = (uint32_t)s->spaces.count;
            NNC_TRY(LIST_PUSH(s->pool, &s->spaces, shared));
        }
        b->plan_index = (uint32_t)buffers.count;
        NNC_TRY(LIST_PUSH(s->pool, &buffers, describe_buffer(s, b)));
    }
    nnc_plan_memory *memories = POOL_NEW(s->pool, nnc_plan_memory, s->spaces.count);
    uint32_t *streams = POOL_NEW(s->pool, uint32_t, s->tasks.count);
    if (!memories || !streams)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < s->spaces.count; i++)
        memories[i] = describe_space(&s->spaces.items[i]);
    for (size_t t = 0; t < s->tasks.count; t++)
        streams[t] = s->tasks.items[t].report.stream;
    s->problem = (nnc_plan_problem){
        .struct_size = sizeof s->problem,
        .buffer_stride = sizeof *buffers.items,
        .buffer_count = (uint32_t)buffers.count,
        .buffers = buffers.items,
        .memory_stride = sizeof *memories,
        .memory_count = (uint32_t)s->spaces.count,
        .memories = memories,
        .task_count = (uint32_t)s->tasks.count,
        .task_streams = s->has_streams ? streams : NULL,
        .dependency_count = s->dependencies.count,
        .dependencies = s->dependencies.items,
    };
    return NNC_OK;
}

nnc_status schedule_find_lifetimes(schedule *s) {
    NNC_TRY(merge_equal_weights(s));
    NNC_TRY(walk_tasks(s));
    NNC_TRY(list_users(s));
    return state_problem(s);
}
