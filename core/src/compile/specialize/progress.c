/* The tables that a tree's stages share, and moving them from one stage's state to another's. */
#include "compile/specialize/progress.h"

#include "ir/control.h"
#include "ir/node_list.h"

#include <nncore/util.h>

static nnc_status add_readers(compiler *self, nnc_pool *pool, const nnc_node *node,
                              const nnc_tensor *const *tensors, size_t count) {
    source_reader *entries = POOL_NEW(pool, source_reader, count);
    if (!entries)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i])
            continue;
        entries[i] = (source_reader){node, self->readers[tensors[i]->index]};
        self->readers[tensors[i]->index] = &entries[i];
    }
    return NNC_OK;
}

static nnc_status index_readers(compiler *self, const nnc_graph *source, nnc_pool *pool) {
    self->control_count = 0;
    node_list nodes = {0};
    self->readers = POOL_NEW(pool, const source_reader *, source->tensor_limit);
    if (!self->readers)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(graph_list_nodes(source, pool, &nodes));
    for (size_t n = 0; n < nodes.count; n++) {
        const nnc_node *node = nodes.items[n];
        const node_state *state = node_state_of(node);
        NNC_TRY(add_readers(self, pool, node, node->inputs, node->input_count));
        if (!node_is_control_flow(node))
            continue;
        NNC_TRY(add_readers(self, pool, node, state->captures.items, state->captures.count));
        self->control_count++;
    }
    return NNC_OK;
}

nnc_status progress_begin(progress *self, compiler *owner, nnc_pool *pool, bool in_stages) {
    const nnc_graph *source = owner->source;
    *self = (progress){POOL_NEW(pool, const nnc_tensor *, source->tensor_limit),
                       pool_copy(pool, owner->unused_nodes, source->node_limit, sizeof(bool))};
    if (!self->bound || !self->done)
        return NNC_ERROR_NO_MEMORY;
    if (in_stages && !owner->has_readers) {
        NNC_TRY(index_readers(owner, source, source->pool));
        owner->has_readers = true;
    }
    self->readers = in_stages ? owner->readers : NULL;
    return NNC_OK;
}

static void undo(progress *self) {
    const progress_log *log = self->at;
    for (size_t i = log->rebindings.count; i > 0; i--)
        self->bound[log->rebindings.items[i - 1].source->index] =
            log->rebindings.items[i - 1].before;
    for (size_t i = 0; i < log->finished.count; i++)
        self->done[log->finished.items[i]] = false;
    self->at = log->earlier;
}

static void redo(progress *self, progress_log *log) {
    for (size_t i = 0; i < log->rebindings.count; i++)
        self->bound[log->rebindings.items[i].source->index] = log->rebindings.items[i].after;
    for (size_t i = 0; i < log->finished.count; i++)
        self->done[log->finished.items[i]] = true;
    self->at = log;
}

/* Climbs from both ends to their common ancestor, noting the way back down. */
void progress_move_to(progress *self, progress_log *log) {
    progress_log *below = NULL;
    while (self->at != log) {
        if (self->at && (!log || self->at->depth >= log->depth)) {
            undo(self);
        } else {
            log->onward = below;
            below = log;
            log = log->earlier;
        }
    }
    for (; below; below = below->onward)
        redo(self, below);
}

void progress_forget(progress *self, progress_log *log) {
    if (self->at == log)
        undo(self);
}
