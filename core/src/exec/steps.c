/* Running an instance. */
#include "exec/steps.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/poison.h"

static _Thread_local const task_observer *current_observer;

const task_observer *instance_swap_observer(const task_observer *observer) {
    const task_observer *before = current_observer;
    current_observer = observer;
    return before;
}

/* Asked after every task, since a cancelled one may have left its outputs unwritten. */
static nnc_status check_cancelled(void) {
    return threads_cancelled() ? error_set(NNC_ERROR_CANCELLED, "the run was cancelled") : NNC_OK;
}

static nnc_status blame(const instance *self, size_t index, nnc_status status) {
    const nnc_task_report *failed = &self->schedule->tasks.items[index].report;
    return error_explain(status, "%s (%s on %s)", failed->name,
                         failed->op[0] ? failed->op : failed->kernel, failed->target);
}

static nnc_status run_plain(instance *self) {
    const step *steps = self->steps;
    const size_t count = self->schedule->tasks.count;
    for (size_t index = 0; index < count; index++) {
        const nnc_status status = steps[index].run(&steps[index].call);
        if (status != NNC_OK)
            return blame(self, index, status);
        NNC_TRY(check_cancelled());
    }
    return NNC_OK;
}

/* ---- With devices, copies, an observer or AddressSanitizer ---- */

static void poison_arenas(const instance *self, bool dead) {
    const nnc_plan *plan = &self->schedule->plan;
    for (uint32_t a = 0; a < plan->arena_count; a++)
        if (!plan->arenas[a].memory_type)
            poison(self->bases[a], plan->arenas[a].size, dead);
}

/* A task may touch only the part of the host's arenas that it lists. */
static void poison_uses(const instance *self, const task *t, const nnc_call *call, bool dead) {
    const schedule *s = self->schedule;
    for (uint32_t u = 0; u < t->spec.use_count; u++) {
        const buffer *root = buffer_at(s, settled_root(s, t->spec.uses[u].buffer));
        if (root->role == BUFFER_PLANNED && !root->space)
            poison(call->buffers[u], buffer_at(s, t->spec.uses[u].buffer)->size, dead);
    }
}

static nnc_status enqueue(instance *self, const task *t, step *next, bool wait) {
    const nnc_device *device = t->device->info.device;
    void *backend = t->device->backend;
    void *fence = NULL;
    for (size_t i = 0; i < t->waits.count; i++)
        NNC_TRY(device->wait(backend, next->call.queue, self->steps[t->waits.items[i]].fence));
    NNC_TRY(next->run(&next->call));
    if (t->signals)
        NNC_TRY(device->signal(backend, next->call.queue, &fence));
    next->fence = fence;
    return wait ? device->finish(backend, next->call.queue) : NNC_OK;
}

static nnc_status run_step(instance *self, size_t index, const task_observer *observer) {
    const task *t = &self->schedule->tasks.items[index];
    step *next = &self->steps[index];
    if (t->uses_mapped)
        NNC_TRY(step_refresh(self, index));
    const uint64_t start = observer ? now_ns() : 0;
    if (POISONS)
        poison_uses(self, t, &next->call, false);
    const nnc_status status =
        t->device ? enqueue(self, t, next, observer != NULL) : next->run(&next->call);
    if (POISONS)
        poison_uses(self, t, &next->call, true);
    if (status == NNC_OK && observer)
        observer->call(observer->user, &t->report, start, now_ns());
    NNC_TRY(blame(self, index, status));
    return check_cancelled();
}

static nnc_status run_carefully(instance *self, const task_observer *observer) {
    nnc_status status = transfer_inputs(self);
    if (POISONS)
        poison_arenas(self, true);
    for (size_t index = 0; status == NNC_OK && index < self->schedule->tasks.count; index++)
        status = run_step(self, index, observer);
    if (POISONS)
        poison_arenas(self, false);
    NNC_TRY(transfer_settle(self, status));
    return transfer_outputs(self);
}

nnc_status instance_run(instance *self) {
    const task_observer *observer = current_observer;
    NNC_TRY(check_cancelled());
    if (self->stale)
        NNC_TRY(instance_relocate(self));
    return self->plain && !observer && !POISONS ? run_plain(self) : run_carefully(self, observer);
}
