/* Gathers a graph's tasks and memory figures into an nnc_report. */
#include "api/graph.h"
#include "api/report/placement.h"
#include "base/error.h"
#include "base/numbers.h"
#include "compile/schedule/schedule.h"
#include "exec/arenas.h"
#include "exec/stages/stages.h"
#include "ir/fold_order.h"

typedef struct owned_report {
    nnc_report report;
    nnc_pool *pool;
    finalization *made; /* the graph's, or one for the report alone */
    stages *reviewed;   /* if the graph runs in stages */
} owned_report;

/* Adds to the report's tasks. */
static void describe_tasks(const schedule *s, const nnc_task_report **tasks, nnc_report *report) {
    for (size_t index = 0; index < s->tasks.count; index++) {
        const task *t = &s->tasks.items[index];
        uint64_t scratch = 0;
        for (uint32_t u = 0; u < t->spec.use_count; u++) {
            const buffer *b = buffer_at(s, t->spec.uses[u].buffer);
            scratch += b->flags & NNC_BUFFER_WORKSPACE ? b->size : 0;
        }
        if (scratch > report->workspace_bytes)
            report->workspace_bytes = scratch;
        tasks[report->task_count++] = &t->report;
    }
}

/* Adds to the report's figures. The plan shown is that of the largest arenas. */
static void describe_memory(const schedule *s, nnc_report *report) {
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        const buffer *b = buffer_at(s, id);
        if ((b->role == BUFFER_CONSTANT || b->role == BUFFER_WEIGHTS) && b->use_count)
            report->weight_bytes += b->size;
    }
    report->thrift = s->thrift > report->thrift ? s->thrift : report->thrift;
    report->arena_bytes += s->plan.arena_bytes;
    report->lower_bound_bytes += s->plan.lower_bound_bytes;
    report->naive_bytes += s->plan.naive_bytes;
    report->plan_ms += s->plan.milliseconds;
    if (report->plan && report->plan->arena_bytes >= s->plan.arena_bytes)
        return;
    report->planner = s->plan.planner;
    report->problem = &s->problem;
    report->plan = &s->plan;
}

static nnc_status describe_parts(nnc_pool *pool, const stages_review *parts, nnc_report *report) {
    size_t task_count = 0;
    for (size_t i = 0; i < parts->count; i++)
        task_count += executable_schedule(parts->executables[i])->tasks.count;
    const nnc_task_report **tasks = POOL_NEW(pool, const nnc_task_report *, task_count);
    if (!tasks)
        return NNC_ERROR_NO_MEMORY;
    report->tasks = tasks;
    for (size_t i = 0; i < parts->count; i++) {
        describe_memory(executable_schedule(parts->executables[i]), report);
        describe_tasks(executable_schedule(parts->executables[i]), tasks, report);
    }
    /* What lies between stages is not planned. */
    const uint64_t between = parts->bytes - report->arena_bytes;
    report->arena_bytes += between;
    report->lower_bound_bytes += between;
    report->naive_bytes += between;
    report->partial = parts->partial;
    return NNC_OK;
}

/* Runs read some of the kept constants in place, and those count as weights. */
static nnc_status describe_constants(const nnc_graph *source, const stages_review *parts,
                                     nnc_report *report) {
    uint64_t kept = source->constant_bytes;
    uint64_t in_place = 0;
    report->folding_bytes = source->model->folding_peak;
    for (size_t i = 0; i < parts->count; i++) {
        const schedule *s = executable_schedule(parts->executables[i]);
        uint64_t peak = 0;
        NNC_TRY(fold_order_peak(s->graph, &peak));
        report->folding_bytes = larger_of(report->folding_bytes, peak);
        kept += s->graph->constant_bytes;
        for (nnc_buffer id = 1; id < s->buffers.count; id++)
            if (buffer_at(s, id)->role == BUFFER_CONSTANT && buffer_at(s, id)->use_count)
                in_place += buffer_at(s, id)->size;
    }
    report->constant_bytes = kept > in_place ? kept - in_place : 0;
    return NNC_OK;
}

/* Zero if only a run can tell. */
static uint64_t port_bytes(const nnc_tensor *tensor) {
    size_t bytes = 0;
    return nnc_checked_bytes(tensor->type, &tensor->shape, &bytes) ? bytes : 0;
}

static nnc_status describe_ports(nnc_pool *pool, const port_list *ports, nnc_report *report) {
    const nnc_tensor **outputs = POOL_NEW(pool, const nnc_tensor *, ports->output_count);
    if (!outputs)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < ports->output_count; i++) {
        outputs[i] = &ports->outputs[i];
        report->output_bytes += port_bytes(outputs[i]);
    }
    for (size_t i = 0; i < ports->input_count; i++)
        report->input_bytes += port_bytes(ports->inputs[i]);
    report->inputs = ports->inputs;
    report->outputs = outputs;
    return NNC_OK;
}

static nnc_status describe(owned_report *self, nnc_graph *graph) {
    self->made = main_graph_of(graph)->finalized;
    if (self->made)
        self->made->references++;
    else
        NNC_TRY(finalization_create(main_graph_of(graph), &self->made));
    const profile_set *made = &self->made->profiles;
    size_t largest = 0;
    for (size_t i = 1; i < made->count; i++)
        if (executable_arena_bytes(made->executables[i]) >
            executable_arena_bytes(made->executables[largest]))
            largest = i;
    const executable *whole = made->executables[largest];
    stages_review parts = {&whole, 1, .bytes = executable_arena_bytes(whole)};
    nnc_report *report = &self->report;
    report->struct_size = sizeof *report;
    report->host_arena_bytes = arenas_host_size(made->executables, made->count);
    if (made->staged[largest]) {
        NNC_TRY(stages_begin_review(made->staged[largest], self->pool, &parts));
        self->reviewed = made->staged[largest];
        /* So that there is a plan to show, even if no stage computes. */
        describe_memory(executable_schedule(whole), report);
    }
    NNC_TRY(describe_parts(self->pool, &parts, report));
    NNC_TRY(lock_acquire(&made->compiler->lock));
    const nnc_status status = describe_constants(graph, &parts, report);
    const template_tally tally = templates_tally(made->templates);
    report->specialized_count = tally.specialized;
    report->instantiated_count = tally.instantiated;
    report->template_obstacle = pool_text(self->pool, tally.obstacle);
    lock_release(&made->compiler->lock);
    NNC_TRY(report->template_obstacle ? status : NNC_ERROR_NO_MEMORY);
    NNC_TRY(describe_ports(self->pool, profiles_ports(made, largest), report));
    return describe_placement(self->pool, graph, &parts, report);
}

nnc_status nnc_report_create(nnc_graph *graph, const nnc_report **report) {
    if (!report)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs somewhere to put the report", __func__);
    *report = NULL;
    NNC_TRY(check_main_graph(graph, __func__));
    nnc_pool *pool = NULL;
    owned_report *self =
        pool_create_with(runtime_allocator(graph->model->runtime), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->pool = pool;
    const nnc_status status = describe(self, graph);
    if (status == NNC_OK)
        *report = &self->report;
    else
        nnc_report_destroy(&self->report);
    return status;
}

void nnc_report_destroy(const nnc_report *report) {
    const owned_report *self = (const owned_report *)report;
    if (!self)
        return;
    if (self->reviewed)
        stages_end_review(self->reviewed);
    /* The allocator may go with the last reference. */
    finalization *made = self->made;
    pool_destroy(self->pool);
    finalization_release(made);
}
