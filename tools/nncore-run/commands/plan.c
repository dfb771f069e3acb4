/* nncore-run plan MODEL, or FILE.csv */
#include "cli/session.h"
#include "commands/commands.h"
#include "plan/picture.h"
#include "plan/sheet.h"
#include "support/allocate.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

#include <nncore/report.h>

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A problem, from a model or from a sheet, and its plan. */
typedef struct subject {
    const options *given;
    nnc_runtime *runtime;
    const nnc_report *report;
    const sheet *file;
    const nnc_plan_problem *problem;
    const nnc_plan *plan;
} subject;

static double ratio_to_bound(uint64_t bytes, uint64_t bound) {
    return bound ? (double)bytes / (double)bound : 1;
}

/* ---- Planning ---- */

static int32_t show_progress(void *shown, const nnc_plan_progress *progress) {
    *(bool *)shown = true;
    fprintf(stderr, "\rsearching: %3.0f%%, best %" PRIu64 " bytes, %.3f%% over the bound\033[K",
            100 * progress->fraction, progress->best_bytes,
            100 * (ratio_to_bound(progress->best_bytes, progress->lower_bound_bytes) - 1));
    return 1;
}

static nnc_status make_plan(const subject *about, const char *planner, uint64_t capacity,
                            nnc_plan **plan) {
    bool shown = false;
    const nnc_plan_options wishes = {.struct_size = sizeof wishes,
                                     .planner = planner,
                                     .capacity = capacity,
                                     .time_limit = about->given->time_limit,
                                     .observer = isatty(STDERR_FILENO) ? show_progress : NULL,
                                     .observer_user = &shown};
    const nnc_status status = nnc_plan_create(about->runtime, about->problem, &wishes, plan);
    if (shown)
        fputs("\r\033[K", stderr);
    return status;
}

/* ---- Results: as JSON, or for a NULL `out` as text ---- */

static void show_bytes(json_object *out, const char *key, const char *caption, uint64_t bytes,
                       const char *note) {
    if (out)
        json_add_unsigned(out, key, bytes);
    else
        printf("%-12s %12s %14" PRIu64 "%s%s\n", caption, size_text(bytes).text, bytes,
               *note ? "  " : "", note);
}

static void json_plan(json_object *out, const nnc_plan *plan) {
    json_add_string(out, "planner", plan->planner);
    json_add_number(out, "ratio", ratio_to_bound(plan->arena_bytes, plan->lower_bound_bytes));
    json_add_bool(out, "optimal", plan->optimal);
    json_add_number(out, "plan_ms", plan->milliseconds);
}

static void show_plan(json_object *out, const subject *about) {
    const nnc_plan *plan = about->plan;
    if (out) {
        json_plan(out, plan);
        json_add_string(out, "assignment", plan->objects ? "objects" : "offsets");
        json_add_unsigned(out, "buffers", about->problem->buffer_count);
        json_add_unsigned(out, "arenas", plan->arena_count);
    } else {
        printf("%" PRIu32 " buffer%s in %" PRIu32 " %s%s, planned by %s in %.2f ms\n\n",
               about->problem->buffer_count, plural(about->problem->buffer_count),
               plan->arena_count, plan->objects ? "object" : "arena", plural(plan->arena_count),
               plan->planner, plan->milliseconds);
    }
    char *verdict = format_text("%.4f times the bound, %s",
                                ratio_to_bound(plan->arena_bytes, plan->lower_bound_bytes),
                                plan->optimal ? "proven optimal" : "not proven optimal");
    show_bytes(out, "arena_bytes", "Arenas", plan->arena_bytes, verdict);
    free(verdict);
    show_bytes(out, "lower_bound_bytes", "Lower bound", plan->lower_bound_bytes, "");
    show_bytes(out, "naive_bytes", "No reuse", plan->naive_bytes, "");
    if (out || plan->real_bytes != plan->naive_bytes)
        show_bytes(out, "real_bytes", "  unpadded", plan->real_bytes, "");
    if (out || plan->caller_bytes)
        show_bytes(out, "caller_bytes", "Caller's", plan->caller_bytes,
                   "bound, and not in the arenas");
}

static void show_cost(json_object *out, const nnc_report *report, uint64_t arena_bytes) {
    if (!out)
        puts("");
    show_bytes(out, "workspace_bytes", "Workspace", report->workspace_bytes,
               "the most of one task, within the arenas");
    show_bytes(out, "weight_bytes", "Weights", report->weight_bytes, "shared by all contexts");
    show_bytes(out, "input_bytes", "Inputs", report->input_bytes, "");
    show_bytes(out, "output_bytes", "Outputs", report->output_bytes, "");
    if (out || report->constant_bytes)
        show_bytes(out, "constant_bytes", "Constants", report->constant_bytes,
                   "kept besides the weights");
    if (out || report->folding_bytes)
        show_bytes(out, "folding_bytes", "Folding", report->folding_bytes,
                   "the most at once, while finalizing");
    const uint64_t context = arena_bytes + report->input_bytes + report->output_bytes;
    const bool folding_leads = report->folding_bytes > context;
    show_bytes(out, "total_bytes", "Total",
               report->weight_bytes + report->constant_bytes +
                   (folding_leads ? report->folding_bytes : context),
               folding_leads ? "at the peak, while finalizing" : "at the peak, with one context");
    if (out)
        json_add_bool(out, "partial", report->partial);
    else if (report->partial)
        puts("\nThese figures are partial: some shapes are known only at run time.");
}

static void show_strategy(json_object *list, const char *name, const nnc_plan *plan) {
    if (list) {
        json_object *out = json_add_object(list, NULL);
        json_add_string(out, "strategy", name);
        if (plan) {
            json_add_unsigned(out, "arena_bytes", plan->arena_bytes);
            json_plan(out, plan);
        } else {
            json_add_string(out, "reason", nnc_last_error());
        }
    } else if (plan) {
        printf("%-18s %12s %14" PRIu64 " %9.4f %10.2f%s\n", name, size_text(plan->arena_bytes).text,
               plan->arena_bytes, ratio_to_bound(plan->arena_bytes, plan->lower_bound_bytes),
               plan->milliseconds, plan->optimal ? "  optimal" : "");
    } else {
        char *reason = format_text("%s", nnc_last_error());
        printf("%-18s refused: %s\n", name, make_printable(reason, ""));
        free(reason);
    }
}

static void try_strategy(json_object *list, const subject *about, const char *name) {
    nnc_plan *plan = NULL;
    fflush(stdout); /* a search may keep the user waiting */
    make_plan(about, name, 0, &plan);
    show_strategy(list, name, plan);
    nnc_plan_destroy(plan);
}

static void show_comparison(json_object *out, const subject *about) {
    json_object *list = out ? json_add_array(out, "strategies") : NULL;
    if (!list)
        printf("\n%-18s %12s %14s %9s %10s\n", "Strategy", "Size", "Bytes", "Ratio", "ms");
    const nnc_planner *planner = NULL;
    for (size_t i = 0; (planner = nnc_runtime_planner(about->runtime, i)); i++)
        try_strategy(list, about, planner->name);
    try_strategy(list, about, "auto");
}

/* A folder's name says more than "model.onnx". */
static char *short_title(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *start = name - (name > path && starts_with(name, "model."));
    while (start > path && start[-1] != '/')
        start--;
    return format_text("%s", start);
}

static nnc_status write_files(const subject *about) {
    const options *given = about->given;
    FILE *stream = NULL;
    if (given->csv) {
        NNC_TRY(create_file(given->csv, &stream));
        if (about->file)
            sheet_write(stream, about->file, about->plan);
        else
            problem_write(stream, about->problem, about->plan);
        NNC_TRY(close_file(given->csv, stream));
    }
    if (!given->svg)
        return NNC_OK;
    NNC_TRY(create_file(given->svg, &stream));
    char *title = short_title(given->operands.words[0]);
    if (!draw_plan(stream, title, about->problem, about->plan,
                   about->file ? about->file->times : NULL))
        exit_out_of_memory();
    free(title);
    return close_file(given->svg, stream);
}

static nnc_status present(const subject *about) {
    NNC_TRY(write_files(about));
    json_object *out = about->given->json ? json_create() : NULL;
    show_plan(out, about);
    if (about->report)
        show_cost(out, about->report, about->plan->arena_bytes);
    if (about->given->compare)
        show_comparison(out, about);
    if (out)
        json_print(out);
    return NNC_OK;
}

static nnc_status plan_and_present(subject *about) {
    nnc_plan *plan = NULL;
    nnc_status status = make_plan(about, NULL, about->given->capacity, &plan);
    about->plan = plan;
    status =
        status == NNC_OK ? present(about) : explain(status, "%s", about->given->operands.words[0]);
    nnc_plan_destroy(plan);
    return status;
}

/* ---- The two kinds of input ---- */

static void note_unread_columns(const char *path, const sheet *file) {
    const table_row *header = &file->cells.header;
    for (size_t place = 0; place < header->cell_count; place++) {
        size_t column = 0;
        while (column < COLUMN_COUNT && file->places[column] != place)
            column++;
        const char *name = table_cell(&file->cells, header, place);
        if (column == COLUMN_COUNT && *name)
            print_message("warning: %s: the column '%s' has no part in planning", path,
                          printable(name).text);
    }
}

static nnc_status plan_sheet(const options *given, nnc_runtime *runtime) {
    const char *path = given->operands.words[0];
    if (given->shapes.count)
        return fail_usage("--shape applies to a model, not to a CSV file");
    char *text = NULL;
    sheet file;
    NNC_TRY(read_text_file(path, &text));
    nnc_status status = explain(sheet_parse(text, &file), "%s", path);
    free(text);
    if (status == NNC_OK) {
        note_unread_columns(path, &file);
        status = plan_and_present(&(subject){given, runtime, NULL, &file, &file.problem});
    }
    sheet_release(&file);
    return status;
}

/* With limits of its own, the command plans the model's problem again, so the first plan had best
 * be a quick one. */
static nnc_status plan_model(const options *given, nnc_runtime *runtime) {
    const bool again = given->capacity || given->time_limit > 0;
    nnc_graph *graph = NULL;
    const nnc_report *report = NULL;
    nnc_status status = open_model(given, runtime, &graph);
    if (status == NNC_OK && again)
        status = nnc_graph_set(graph, "memory.planner", "auto");
    if (status == NNC_OK)
        status = nnc_report_create(graph, &report);
    if (status == NNC_OK) {
        subject about = {given, runtime, report, NULL, report->problem, report->plan};
        status = again ? plan_and_present(&about) : present(&about);
    }
    nnc_report_destroy(report);
    nnc_graph_destroy(graph);
    return status;
}

nnc_status command_plan(const options *given, nnc_runtime *runtime) {
    const char *path = given->operands.words[0];
    if (has_extension(path, ".csv") || has_extension(path, ".tsv") || has_extension(path, ".txt"))
        return plan_sheet(given, runtime);
    return plan_model(given, runtime);
}
