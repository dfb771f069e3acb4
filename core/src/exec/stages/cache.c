/* The stages that a context keeps: finding one by its key, and evicting idle ones. */
#include "exec/stages/tree.h"

/* Stages that the present run does not use are kept while their memory is below this. */
#define IDLE_BYTES (UINT64_C(16) << 20)

/* Idle stages are queued in the order in which they were left. A stage is left before its parent,
 * so the first in the queue never has children. */
static void join_idle(stages *self, stage *s) {
    s->left_before = self->last_idle;
    s->left_after = NULL;
    *(self->last_idle ? &self->last_idle->left_after : &self->first_idle) = s;
    self->last_idle = s;
    self->idle_bytes += stage_bytes(s);
}

static void leave_idle(stages *self, const stage *s) {
    *(s->left_before ? &s->left_before->left_after : &self->first_idle) = s->left_after;
    *(s->left_after ? &s->left_after->left_before : &self->last_idle) = s->left_before;
    self->idle_bytes -= stage_bytes(s);
}

static void remove_first_idle(stages *self) {
    stage *s = self->first_idle;
    leave_idle(self, s);
    *(s->newer ? &s->newer->older : &self->newest) = s->older;
    if (s->older)
        s->older->newer = s->newer;
    stage **child = &s->parent->first_child;
    while (*child != s)
        child = &(*child)->sibling;
    *child = s->sibling;
    self->count--;
    stage_destroy(self, s);
}

void tree_clear(stages *self) {
    while (self->first_idle)
        remove_first_idle(self);
}

bool tree_evict(stages *self, size_t count, uint64_t bytes) {
    const size_t before = self->count;
    while (!self->reviews && self->first_idle && (self->count > count || self->idle_bytes > bytes))
        remove_first_idle(self);
    return self->count < before;
}

static nnc_status add_stage(stages *self, stage *parent, const nnc_graph *body,
                            const live_ins *given, stage **result) {
    NNC_TRY(stage_create(self, parent, body, given, result));
    (*result)->sibling = parent->first_child;
    (*result)->older = self->newest;
    if (self->newest)
        self->newest->newer = *result;
    self->newest = parent->first_child = *result;
    self->count++;
    self->grew = true;
    return NNC_OK;
}

static nnc_status make_room_and_add(stages *self, stage *parent, const nnc_graph *body,
                                    const live_ins *given, stage **result) {
    const size_t limit = self->count_limit;
    if (!self->has_run)
        return self->count < limit ? add_stage(self, parent, body, given, result) : STATUS_DEFERRED;
    tree_evict(self, limit - 1, IDLE_BYTES);
    const nnc_status status = add_stage(self, parent, body, given, result);
    if (status == NNC_ERROR_NO_FIT && tree_evict(self, 0, 0))
        return add_stage(self, parent, body, given, result);
    return status;
}

static nnc_status add_to_key(stages *self, const void *data, size_t size) {
    NNC_TRY(
        pool_reserve(self->pool, &self->key.items, &self->key.capacity, self->key.count + size, 1));
    memcpy(self->key.items + self->key.count, data, size);
    self->key.count += size;
    return NNC_OK;
}

static nnc_status make_key(stages *self, const stage *parent, const nnc_graph *body,
                           const live_ins *given) {
    self->key.count = 0;
    NNC_TRY(add_to_key(self, &body, sizeof body));
    for (size_t i = 0; i < given->count; i++) {
        const run_value *v = &given->values[i];
        if (self->inferring && !value_is_sized(v))
            return STATUS_DEFERRED;
        NNC_TRY(add_to_key(self, &v->type, sizeof v->type));
        NNC_TRY(add_to_key(self, &v->shape, (size_t)(1 + v->shape.rank) * sizeof(int64_t)));
    }
    for (size_t i = 0; parent->graph.body == body && i < parent->graph.awaited.count; i++) {
        const nnc_tensor *awaited = parent->graph.awaited.items[i];
        if (self->inferring)
            return STATUS_DEFERRED;
        NNC_TRY(
            add_to_key(self, self->addresses.items[slot_of(awaited)], nnc_tensor_bytes(awaited)));
    }
    return NNC_OK;
}

nnc_status tree_enter(stages *self, stage *parent, const nnc_graph *body, const live_ins *given,
                      stage **result) {
    NNC_TRY(make_key(self, parent, body, given));
    stage *s = parent->first_child;
    while (s &&
           (s->key_size != self->key.count || memcmp(s->key, self->key.items, s->key_size) != 0))
        s = s->sibling;
    if (s) {
        leave_idle(self, s);
    } else {
        NNC_TRY(lock_acquire(&self->compiler->lock));
        /* What is compiled outlives the run, so a cancel must not cut its constants short. */
        const atomic_bool *cancelled = threads_swap_cancel_flag(NULL);
        const nnc_status status = make_room_and_add(self, parent, body, given, &s);
        threads_swap_cancel_flag(cancelled);
        lock_release(&self->compiler->lock);
        NNC_TRY(status);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): error_set() never gives NNC_OK */
    s->below = self->in_use;
    self->in_use = *result = s;
    return NNC_OK;
}

void tree_leave(stages *self, const stage *mark) {
    for (; self->in_use != mark; self->in_use = self->in_use->below)
        join_idle(self, self->in_use);
}
