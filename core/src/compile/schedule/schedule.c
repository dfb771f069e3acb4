/* What the steps share: adding buffers and the core's own tasks, and finding a buffer's root. */
#include "compile/schedule/schedule.h"

#include "base/error.h"

#include <inttypes.h>

nnc_status schedule_add_buffer(schedule *s, const buffer *b, nnc_buffer *id) {
    if (b->size > INT64_MAX / 2)
        return error_set(NNC_ERROR_LIMIT, "%s: %" PRIu64 " bytes are too many", b->name, b->size);
    *id = (nnc_buffer)s->buffers.count;
    return LIST_PUSH(s->pool, &s->buffers, *b);
}

nnc_buffer schedule_root(const schedule *s, nnc_buffer id) {
    nnc_buffer root = id;
    uint64_t offset = 0;
    for (; buffer_at(s, root)->parent; root = buffer_at(s, root)->parent)
        offset += buffer_at(s, root)->offset;
    while (id != root) {
        buffer *b = buffer_at(s, id);
        const uint64_t step = b->offset;
        id = b->parent;
        b->parent = root;
        b->offset = offset;
        offset -= step;
    }
    return root;
}

nnc_status schedule_add_own_task(schedule *s, task_kind kind, const target *device,
                                 const nnc_use *uses, uint32_t use_count) {
    static const char *const kernels[] = {
        [TASK_COMPUTE] = "copy",      [TASK_ZERO] = "zero", [TASK_UPLOAD] = "upload",
        [TASK_DOWNLOAD] = "download", [TASK_MAP] = "map",   [TASK_UNMAP] = "unmap",
    };
    const task own = {
        .spec = {.use_count = use_count, .uses = pool_copy(s->pool, uses, use_count, sizeof *uses)},
        .report = {.name = buffer_at(s, uses[use_count - 1].buffer)->name,
                   .op = "",
                   .target = device ? device->table->target : "host",
                   .kernel = kernels[kind]},
        .kind = kind,
        .device = device,
    };
    return own.spec.uses ? LIST_PUSH(s->pool, &s->tasks, own) : NNC_ERROR_NO_MEMORY;
}

static nnc_status run_copy(const nnc_call *call) {
    memmove(call->buffers[1], call->buffers[0], *(const uint64_t *)call->data);
    return NNC_OK;
}

nnc_status schedule_add_copy(schedule *s, nnc_buffer from, nnc_buffer to) {
    const nnc_use uses[] = {{from, NNC_READ}, {to, NNC_WRITE}};
    const target *sender = buffer_device(s, buffer_at(s, schedule_root(s, from)));
    const target *receiver = buffer_device(s, buffer_at(s, to));
    if (!buffer_at(s, to)->size)
        return NNC_OK;
    if (sender && !receiver)
        return schedule_add_own_task(s, TASK_DOWNLOAD, sender, uses, 2);
    if (receiver && !sender)
        return schedule_add_own_task(s, TASK_UPLOAD, receiver, uses, 2);
    /* Between two devices, both ends get mapped like those of any other host task. */
    NNC_TRY(schedule_add_own_task(s, TASK_COMPUTE, NULL, uses, 2));
    nnc_task_spec *spec = &s->tasks.items[s->tasks.count - 1].spec;
    spec->run = run_copy;
    spec->data = pool_copy(s->pool, &buffer_at(s, to)->size, 1, sizeof(uint64_t));
    return spec->data ? NNC_OK : NNC_ERROR_NO_MEMORY;
}
