/* Each root counts the uses of itself and its sub-tensors, and lives from the first of them until
 * the count is spent. */
#include "compile/schedule/schedule.h"

#include "base/error.h"

#include <stdlib.h>

static buffer *root_of(const schedule *s, nnc_buffer id) {
    return buffer_at(s, schedule_root(s, id));
}

/* ---- Weights ---- */

typedef struct keyed_buffer {
    weight_id key;
    nnc_buffer id;
} keyed_buffer;

static nnc_status merge_equal_weights(schedule *s) {
    keyed_buffer *all = POOL_NEW(s->pool, keyed_buffer, s->buffers.count);
    size_t count = 0;
    if (!all)
        return NNC_ERROR_NO_MEMORY;
    for (nnc_buffer id = 1; id < s->buffers.count; id++)
        if (buffer_at(s, id)->role == BUFFER_WEIGHTS)
            all[count++] = (keyed_buffer){weight_id_of(s, buffer_at(s, id)), id};
    qsort(all, count, sizeof *all, weight_id_compare);
    for (size_t i = 1; i < count; i++)
        if (weight_id_compare(&all[i], &all[i - 1]) == 0)
            buffer_at(s, all[i].id)->parent = all[i - 1].id;
    return NNC_OK;
}

/* ---- Lifetimes ---- */

static nnc_status spend_use(schedule *s, uint32_t index, const nnc_use *use, uint32_t *references) {
    const task *t = &s->tasks.items[index];
    const nnc_buffer id = schedule_root(s, use->buffer);
    buffer *root = buffer_at(s, id);
    const bool starts = references[id] == root->use_count;
    const bool writable = root->role == BUFFER_PLANNED || root->role == BUFFER_OUTPUT;
    const bool writes = use->access & NNC_WRITE;
    if (buffer_at(s, use->buffer)->size && (writable ? starts && !writes : writes))
        return error_set(NNC_ERROR_PLUGIN, "task %s on %s %s %s", t->report.name, t->report.target,
                         writes ? "writes the read-only" : "reads the unwritten",
                         buffer_at(s, use->buffer)->name);
    if (starts)
        root->first = index;
    if (--references[id] == 0)
        root->last = index;
    root->crosses_lanes |= s->tasks.items[root->first].lane != t->lane;
    return starts && root->role == BUFFER_WEIGHTS ? LIST_PUSH(s->pool, &s->weights, id) : NNC_OK;
}

nnc_status schedule_find_lifetimes(schedule *s) {
    NNC_TRY(merge_equal_weights(s));
    uint32_t *references = POOL_NEW(s->pool, uint32_t, s->buffers.count);
    if (!references)
        return NNC_ERROR_NO_MEMORY;
    for (size_t t = 0; t < s->tasks.count; t++)
        for (uint32_t u = 0; u < s->tasks.items[t].spec.use_count; u++)
            root_of(s, s->tasks.items[t].spec.uses[u].buffer)->use_count++;
    for (nnc_buffer id = 0; id < s->buffers.count; id++) {
        references[id] = buffer_at(s, id)->use_count;
        root_of(s, id)->unshared |= buffer_at(s, id)->unshared;
    }
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        const nnc_task_spec *spec = &s->tasks.items[index].spec;
        /* Writes first, since a task may read back what it writes. */
        for (uint32_t u = 0; u < spec->use_count; u++)
            if (spec->uses[u].access & NNC_WRITE)
                NNC_TRY(spend_use(s, index, &spec->uses[u], references));
        for (uint32_t u = 0; u < spec->use_count; u++)
            if (!(spec->uses[u].access & NNC_WRITE))
                NNC_TRY(spend_use(s, index, &spec->uses[u], references));
    }
    for (size_t i = s->graph->inputs.count; i < s->port_count; i++) {
        const buffer *output = buffer_at(s, s->ports[i].host);
        if (output->size && !output->use_count)
            return error_set(NNC_ERROR_PLUGIN, "no task writes the output %s", output->name);
    }
    return NNC_OK;
}
