/* nncore-run bench MODEL */
#include "cli/inputs.h"
#include "cli/ranges.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "commands/profile.h"
#include "support/allocate.h"
#include "support/clock.h"
#include "support/process.h"
#include "support/text.h"

#include <nncore/inventory.h>
#include <nncore/report.h>

#include <stdlib.h>

enum { DEFAULT_REPEAT = 20, FEW_OBSERVED_RUNS = 3, MOST_OBSERVED_RUNS = 100 };

typedef struct measurement {
    size_t repeat;
    uint32_t threads;
    double first_result_ms;
    double min_ms;
    double median_ms;
    double p99_ms;
    double mean_ms;
    double reshape_ms; /* the part of the mean that went into new shapes */
    uint64_t peak_rss_bytes;
    const nnc_report *report;
    profile tasks;
} measurement;

static int compare_times(const void *a, const void *b) {
    const double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

/* Gives the context new shapes and inputs, and adds the time that the shapes took. */
static nnc_status vary(const options *given, nnc_graph *graph, uint64_t *seed, double *ms) {
    nnc_context *context = nnc_graph_context(graph);
    const size_t count = nnc_graph_input_count(graph);
    nnc_shape *shapes = allocate(count, sizeof *shapes);
    ranges_draw(given, graph, seed, shapes);
    const uint64_t start_ns = now_ns();
    const nnc_status status = nnc_context_set_input_shapes(context, shapes);
    *ms += ms_since(start_ns);
    for (size_t i = 0; status == NNC_OK && i < count; i++)
        fill_seeded(nnc_graph_input(graph, i)->type, (size_t)nnc_shape_count(&shapes[i]),
                    nnc_context_input(context, i), &(uint64_t){i + 1});
    free(shapes);
    return status;
}

static nnc_status time_runs(const options *given, nnc_graph *graph, measurement *result) {
    uint64_t seed = 1;
    const size_t count = result->repeat;
    double *times = allocate(count, sizeof *times);
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < count && status == NNC_OK; i++) {
        status = given->ranges.count ? vary(given, graph, &seed, &times[i]) : NNC_OK;
        result->reshape_ms += times[i] / (double)count;
        const uint64_t start_ns = now_ns();
        status = status == NNC_OK ? nnc_context_run(nnc_graph_context(graph)) : status;
        times[i] += ms_since(start_ns);
        result->mean_ms += times[i] / (double)count;
    }
    qsort(times, count, sizeof *times, compare_times);
    result->min_ms = times[0];
    result->median_ms = (times[(count - 1) / 2] + times[count / 2]) / 2;
    result->p99_ms = times[(count * 99 + 99) / 100 - 1]; /* by nearest rank */
    free(times);
    return status;
}

/* Tasks are observed in runs of their own, so that observing does not slow the timed ones. */
static nnc_status measure(const options *given, nnc_graph *graph, measurement *result) {
    if (given->ranges.count && (given->profile || given->trace))
        return fail_usage("a profile is of one set of shapes, so it takes no --vary");
    NNC_TRY(ranges_begin(given, graph));
    NNC_TRY(inputs_from_options(given, graph, FILL_SEEDED));
    nnc_context *context = nnc_graph_context(graph);
    NNC_TRY(nnc_context_run(context));
    result->first_result_ms = ms_since(given->start_ns);
    NNC_TRY(time_runs(given, graph, result));
    result->peak_rss_bytes = peak_rss_bytes();
    NNC_TRY(nnc_report_create(graph, &result->report));
    const size_t most = given->profile || given->trace             ? MOST_OBSERVED_RUNS
                        : reference_work_share(result->report) > 0 ? FEW_OBSERVED_RUNS
                                                                   : 0;
    const size_t observed = result->repeat < most ? result->repeat : most;
    return profile_runs(context, observed, given->trace, &result->tasks);
}

static void print_text(const options *given, const measurement *result) {
    printf("first result  %.3f ms\n", result->first_result_ms);
    printf("run           min %.3f ms, median %.3f ms, p99 %.3f ms (%zu run%s, %u thread%s)\n",
           result->min_ms, result->median_ms, result->p99_ms, result->repeat,
           plural(result->repeat), result->threads, plural(result->threads));
    if (given->ranges.count)
        printf("stream        mean %.3f ms, of which %.3f ms went into new shapes\n",
               result->mean_ms, result->reshape_ms);
    printf("reference     %.3g%% of the time, %.3g%% of the work\n",
           100 * reference_time_share(&result->tasks), 100 * reference_work_share(result->report));
    printf("arena         %s (%s with no reuse)\n", size_text(result->report->arena_bytes).text,
           size_text(result->report->naive_bytes).text);
    printf("peak resident %s\n", size_text(result->peak_rss_bytes).text);
    if (given->profile)
        profile_print(&result->tasks);
}

static void print_json(const options *given, const measurement *result) {
    json_object *out = json_create();
    json_add_string(out, "model", given->operands.words[0]);
    json_add_unsigned(out, "repeat", result->repeat);
    json_add_unsigned(out, "threads", result->threads);
    json_add_number(out, "first_result_ms", result->first_result_ms);
    json_add_number(out, "min_ms", result->min_ms);
    json_add_number(out, "median_ms", result->median_ms);
    json_add_number(out, "p99_ms", result->p99_ms);
    json_add_number(out, "mean_ms", result->mean_ms);
    if (given->ranges.count)
        json_add_number(out, "reshape_ms", result->reshape_ms);
    json_add_number(out, "reference_time_share", reference_time_share(&result->tasks));
    json_add_number(out, "reference_work_share", reference_work_share(result->report));
    json_add_unsigned(out, "peak_rss_bytes", result->peak_rss_bytes);
    json_add_unsigned(out, "arena_bytes", result->report->arena_bytes);
    json_add_unsigned(out, "naive_bytes", result->report->naive_bytes);
    if (given->profile)
        profile_json(out, &result->tasks);
    json_print(out);
}

nnc_status command_bench(const options *given, nnc_runtime *runtime) {
    measurement result = {.repeat = given->repeat ? (size_t)given->repeat : DEFAULT_REPEAT,
                          .threads = nnc_runtime_thread_count(runtime)};
    nnc_graph *graph = NULL;
    nnc_status status = open_model(given, runtime, &graph);
    if (status == NNC_OK)
        status = measure(given, graph, &result);
    if (status == NNC_OK && result.report)
        given->json ? print_json(given, &result) : print_text(given, &result);
    profile_release(&result.tasks);
    nnc_report_destroy(result.report);
    nnc_graph_destroy(graph);
    return status;
}
