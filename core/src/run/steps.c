/* Running an instance. */
#include "run/steps.h"

#include "support/clock.h"
#include "support/error.h"
#include "support/poison.h"

static _Thread_local run_control *current_control;

run_control *run_control_swap(run_control *control) {
    run_control *before = current_control;
    current_control = control;
    return before;
}

static nnc_status check_cancelled(const run_control *control) {
    return atomic_load_explicit(&control->cancelled, memory_order_relaxed)
               ? error_set(NNC_ERROR_CANCELLED, "the run was cancelled")
               : NNC_OK;
}

static nnc_status blame(const instance *self, size_t index, nnc_status status) {
    const nnc_task_report *failed = &self->schedule->tasks.items[index].report;
    return error_explain(status, "%s (%s on %s)", failed->name,
                         failed->op[0] ? failed->op : failed->kernel, failed->target);
}

static nnc_status run_plain(instance *self, const run_control *control) {
    const step *steps = self->steps;
    const size_t count = self->schedule->tasks.count;
    for (size_t index = 0; index < count; index++) {
        NNC_TRY(check_cancelled(control));
        const nnc_status status = steps[index].run(&steps[index].call);
        if (status != NNC_OK)
            return blame(self, index, status);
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

static nnc_status run_step(instance *self, size_t index, const run_control *control) {
    const task *t = &self->schedule->tasks.items[index];
    step *next = &self->steps[index];
    NNC_TRY(check_cancelled(control));
    if (t->uses_mapped)
        NNC_TRY(step_refresh(self, index));
    const uint64_t start = control->observer ? now_ns() : 0;
    if (POISONS)
        poison_uses(self, t, &next->call, false);
    const nnc_status status =
        t->device ? enqueue(self, t, next, control->observer != NULL) : next->run(&next->call);
    if (POISONS)
        poison_uses(self, t, &next->call, true);
    if (status == NNC_OK && control->observer)
        control->observer(control->observer_user, &t->report, start, now_ns());
    return blame(self, index, status);
}

static nnc_status run_carefully(instance *self, const run_control *control) {
    nnc_status status = transfer_inputs(self);
    if (POISONS)
        poison_arenas(self, true);
    for (size_t index = 0; status == NNC_OK && index < self->schedule->tasks.count; index++)
        status = run_step(self, index, control);
    if (POISONS)
        poison_arenas(self, false);
    NNC_TRY(transfer_settle(self, status));
    return transfer_outputs(self);
}

nnc_status instance_run(instance *self) {
    static const run_control none;
    const run_control *control = current_control ? current_control : &none;
    if (self->stale)
        NNC_TRY(instance_relocate(self));
    return self->plain && !control->observer && !POISONS ? run_plain(self, control)
                                                         : run_carefully(self, control);
}
