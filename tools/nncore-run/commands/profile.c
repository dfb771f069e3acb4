/* Observes runs, and reports each task as a row or a trace event. */
#include "commands/profile.h"

#include "support/allocate.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/text.h"

#include <stdlib.h>

/* The texts are copies, since the tasks of a stage may be gone by the end. */
struct task_times {
    uint32_t index;
    char *name;
    char *op;
    char *target;
    char *kernel;
    uint64_t flops;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t least_ns;
};

/* Tasks mostly repeat in order, so the search starts after the last one found. */
static task_times *times_of(profile *result, const nnc_task_report *task) {
    const bool may_be_known = task->index < result->index_limit;
    for (size_t step = 1; may_be_known && step <= result->task_count; step++) {
        const size_t at = (result->last_seen + step) % result->task_count;
        task_times *known = &result->tasks[at];
        if (known->index == task->index && strcmp(known->name, task->name) == 0) {
            result->last_seen = at;
            return known;
        }
    }
    if (!may_be_known)
        result->index_limit = (size_t)task->index + 1;
    result->last_seen = result->task_count++;
    result->tasks = reallocate(result->tasks, result->task_count, sizeof *result->tasks);
    result->tasks[result->last_seen] = (task_times){
        .index = task->index,
        .name = format_text("%s", task->name),
        .op = format_text("%s", task->op),
        .target = format_text("%s", task->target),
        .kernel = format_text("%s", task->kernel ? task->kernel : ""),
        .flops = task->flops,
        .least_ns = UINT64_MAX,
    };
    return &result->tasks[result->last_seen];
}

/* Events are written one by one, since a trace may hold millions. */
static void trace_task(profile *result, const nnc_task_report *task, uint64_t start_ns,
                       uint64_t end_ns) {
    json_object *out = json_create();
    json_add_string(out, "name", task->name);
    json_add_string(out, "cat", task->target);
    json_add_string(out, "ph", "X");
    json_add_number(out, "ts", (double)(start_ns - result->start_ns) / 1e3);
    json_add_number(out, "dur", (double)(end_ns - start_ns) / 1e3);
    json_add_integer(out, "pid", 1);
    json_add_integer(out, "tid", task->stream);
    json_object *arguments = json_add_object(out, "args");
    json_add_string(arguments, "op", task->op);
    json_add_string(arguments, "kernel", task->kernel);
    fputs(result->traced_count++ ? ",\n" : "\n", result->trace);
    json_write_compact(result->trace, out);
}

static void observe(void *user, const nnc_task_report *task, uint64_t start_ns, uint64_t end_ns) {
    profile *result = user;
    task_times *times = times_of(result, task);
    const uint64_t elapsed = end_ns - start_ns;
    times->calls++;
    times->total_ns += elapsed;
    times->least_ns = elapsed < times->least_ns ? elapsed : times->least_ns;
    if (result->trace)
        trace_task(result, task, start_ns, end_ns);
}

nnc_status profile_runs(nnc_context *context, size_t run_count, const char *trace_path,
                        profile *result) {
    *result = (profile){.run_count = run_count, .start_ns = now_ns()};
    if (trace_path) {
        NNC_TRY(create_file(trace_path, &result->trace));
        fputs("{\"traceEvents\": [", result->trace);
    }
    nnc_status status = NNC_OK;
    nnc_context_observe(context, observe, result);
    for (size_t run = 0; run < run_count && status == NNC_OK; run++)
        status = nnc_context_run(context);
    nnc_context_observe(context, NULL, NULL);
    if (trace_path) {
        fputs("\n]}\n", result->trace);
        NNC_TRY(close_file(trace_path, result->trace));
    }
    return status;
}

void profile_release(profile *result) {
    for (task_times *task = result->tasks; result->task_count-- > 0; task++) {
        free(task->name);
        free(task->op);
        free(task->target);
        free(task->kernel);
    }
    free(result->tasks);
}

typedef struct task_figures {
    double mean_ms; /* for each run of the graph */
    double min_ms;  /* of one call */
    double share;
    double gflops; /* at its fastest */
} task_figures;

static uint64_t total_ns(const profile *result) {
    uint64_t total = 1;
    for (size_t i = 0; i < result->task_count; i++)
        total += result->tasks[i].total_ns;
    return total;
}

static task_figures figures_of(const profile *result, const task_times *task, uint64_t whole_ns) {
    return (task_figures){
        .mean_ms = (double)task->total_ns / 1e6 / (double)result->run_count,
        .min_ms = (double)task->least_ns / 1e6,
        .share = (double)task->total_ns / (double)whole_ns,
        .gflops = task->least_ns ? (double)task->flops / (double)task->least_ns : 0,
    };
}

static bool is_reference(const char *target) {
    return strcmp(target, "reference") == 0;
}

double reference_work_share(const nnc_report *report) {
    double left = 0, all = 0;
    for (uint32_t i = 0; i < report->task_count; i++) {
        all += (double)report->tasks[i]->work;
        left += is_reference(report->tasks[i]->target) ? (double)report->tasks[i]->work : 0;
    }
    return left > 0 ? left / all : 0;
}

double reference_time_share(const profile *result) {
    uint64_t left = 0;
    for (size_t i = 0; i < result->task_count; i++)
        left += is_reference(result->tasks[i].target) ? result->tasks[i].total_ns : 0;
    return (double)left / (double)total_ns(result);
}

void profile_print(const profile *result) {
    const uint64_t whole_ns = total_ns(result);
    printf("\n%9s %9s %6s %8s  %-9s %-18s %-22s %s\n", "mean ms", "min ms", "share", "GFLOP/s",
           "target", "operator", "kernel", "name");
    for (size_t i = 0; i < result->task_count; i++) {
        const task_times *task = &result->tasks[i];
        const task_figures figures = figures_of(result, task, whole_ns);
        printf("%9.4f %9.4f %5.1f%% %8.1f  %-9s %-18s %-22s %s\n", figures.mean_ms, figures.min_ms,
               100 * figures.share, figures.gflops, task->target, printable(task->op).text,
               task->kernel, printable(task->name).text);
    }
}

void profile_json(json_object *parent, const profile *result) {
    const uint64_t whole_ns = total_ns(result);
    json_object *rows = json_add_array(parent, "profile");
    for (size_t i = 0; i < result->task_count; i++) {
        const task_times *task = &result->tasks[i];
        const task_figures figures = figures_of(result, task, whole_ns);
        json_object *out = json_add_object(rows, NULL);
        json_add_string(out, "name", task->name);
        json_add_string(out, "op", task->op);
        json_add_string(out, "target", task->target);
        json_add_string(out, "kernel", task->kernel);
        json_add_number(out, "mean_ms", figures.mean_ms);
        json_add_number(out, "min_ms", figures.min_ms);
        json_add_number(out, "share", figures.share);
        json_add_unsigned(out, "calls", task->calls);
        json_add_unsigned(out, "flops", task->flops);
        json_add_number(out, "gflops", figures.gflops);
    }
}
