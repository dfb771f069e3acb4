/* Adds the tasks that clear zeroed buffers, and that map a device's buffers for the host's tasks.
 */
#include "compile/schedule/schedule.h"

/* A root's mapping, within one run of host tasks. */
typedef struct mapping {
    uint32_t access;
    uint32_t remaining; /* uses in this run */
    bool open;
    bool written; /* by an earlier task, so its bytes matter */
} mapping;

static nnc_status add_zeroing(schedule *s, const task *tasks, size_t count, mapping *mappings) {
    for (uint32_t index = 0; index < s->spaces.count; index++) {
        LIST(nnc_use) uses = {0};
        for (size_t t = 0; t < count; t++)
            for (uint32_t u = 0; u < tasks[t].spec.use_count; u++) {
                const nnc_buffer root = schedule_root(s, tasks[t].spec.uses[u].buffer);
                const buffer *b = buffer_at(s, root);
                if (!(b->flags & NNC_BUFFER_ZEROED) || b->space != index || mappings[root].written)
                    continue;
                mappings[root].written = true;
                NNC_TRY(LIST_PUSH(s->pool, &uses, (nnc_use){root, NNC_WRITE}));
            }
        if (uses.count)
            NNC_TRY(schedule_add_own_task(s, TASK_ZERO, s->spaces.items[index].device, uses.items,
                                          (uint32_t)uses.count));
    }
    return NNC_OK;
}

/* The root of a use if it is a device's and has bytes, else zero. */
static nnc_buffer device_root(const schedule *s, const nnc_use *use) {
    const nnc_buffer root = schedule_root(s, use->buffer);
    return buffer_device(s, buffer_at(s, root)) && buffer_at(s, root)->size ? root : 0;
}

static nnc_status add_mapping_task(schedule *s, task_kind kind, nnc_buffer root, mapping *m) {
    const nnc_use use = {root, m->access};
    m->open = kind == TASK_MAP;
    buffer_at(s, root)->mapped = true;
    return schedule_add_own_task(s, kind, buffer_device(s, buffer_at(s, root)), &use, 1);
}

static nnc_status add_host_task(schedule *s, task host, mapping *mappings) {
    for (uint32_t u = 0; u < host.spec.use_count; u++) {
        const nnc_buffer root = device_root(s, &host.spec.uses[u]);
        host.uses_mapped |= root != 0;
        if (root && !mappings[root].open)
            NNC_TRY(add_mapping_task(s, TASK_MAP, root, &mappings[root]));
    }
    NNC_TRY(LIST_PUSH(s->pool, &s->tasks, host));
    for (uint32_t u = 0; u < host.spec.use_count; u++) {
        const nnc_buffer root = device_root(s, &host.spec.uses[u]);
        if (root && --mappings[root].remaining == 0) {
            NNC_TRY(add_mapping_task(s, TASK_UNMAP, root, &mappings[root]));
            mappings[root] = (mapping){.written = true};
        }
    }
    return NNC_OK;
}

/* Nothing stays mapped past a run of host tasks, because devices may forbid that. */
static nnc_status add_host_run(schedule *s, const task *tasks, size_t count, mapping *mappings) {
    /* Uses of host memory all count in the first mapping, which nothing reads. */
    for (size_t t = 0; t < count; t++)
        for (uint32_t u = 0; u < tasks[t].spec.use_count; u++) {
            mapping *m = &mappings[device_root(s, &tasks[t].spec.uses[u])];
            m->access |= tasks[t].spec.uses[u].access | (m->written ? NNC_READ : 0);
            m->remaining++;
        }
    for (size_t t = 0; t < count; t++)
        NNC_TRY(add_host_task(s, tasks[t], mappings));
    return NNC_OK;
}

static nnc_status add_device_task(schedule *s, const task *t, mapping *mappings) {
    for (uint32_t u = 0; u < t->spec.use_count; u++)
        mappings[device_root(s, &t->spec.uses[u])].written = true;
    return LIST_PUSH(s->pool, &s->tasks, *t);
}

static bool needs_own_tasks(const schedule *s) {
    for (nnc_buffer id = 1; id < s->buffers.count; id++)
        if (buffer_at(s, id)->space || buffer_at(s, id)->flags & NNC_BUFFER_ZEROED)
            return true;
    return false;
}

nnc_status schedule_add_borders(schedule *s) {
    if (!needs_own_tasks(s))
        return NNC_OK;
    const task *tasks = s->tasks.items;
    const size_t count = s->tasks.count;
    mapping *mappings = POOL_NEW(s->pool, mapping, s->buffers.count);
    if (!mappings)
        return NNC_ERROR_NO_MEMORY;
    /* The list is built anew, with the core's tasks between the others. */
    memset(&s->tasks, 0, sizeof s->tasks);
    NNC_TRY(pool_reserve(s->pool, &s->tasks.items, &s->tasks.capacity, count + 1, sizeof *tasks));
    NNC_TRY(add_zeroing(s, tasks, count, mappings));
    for (size_t t = 0; t < count;) {
        size_t end = t;
        while (end < count && !tasks[end].device)
            end++;
        NNC_TRY(add_host_run(s, tasks + t, end - t, mappings));
        for (t = end; t < count && tasks[t].device; t++)
            NNC_TRY(add_device_task(s, &tasks[t], mappings));
    }
    return NNC_OK;
}
