/* nncore-run MODEL */
#include "commands.h"
#include "data/labels.h"
#include "describe.h"
#include "inputs.h"
#include "session.h"
#include "text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { TOP_COUNT = 5, VALUES_SHOWN = 8 };

typedef struct output {
    const nnc_tensor *tensor;
    const void *data;
    size_t count;
} output;

/* Of the real values, NaN left out. */
typedef struct summary {
    double least;
    double most;
    double mean;
    size_t most_at;
    size_t nan_count;
} summary;

static output output_at(nnc_graph *graph, size_t index) {
    output result = {0};
    result.data = nnc_context_output(nnc_graph_context(graph), index, &result.tensor);
    result.count = (size_t)nnc_shape_count(&result.tensor->shape);
    return result;
}

static double value_at(const output *from, size_t index) {
    return element_real(from->tensor, from->data, index);
}

static summary summarize(const output *from) {
    summary result = {NAN, NAN};
    for (size_t i = 0; i < from->count; i++) {
        const double value = value_at(from, i);
        result.nan_count += isnan(value) != 0;
        result.mean += isnan(value) ? 0 : value;
        if (!isnan(value) && !(value <= result.most))
            result.most_at = i;
        result.least = fmin(result.least, value);
        result.most = fmax(result.most, value);
    }
    result.mean /= (double)(from->count - result.nan_count);
    return result;
}

static void print_summary(const output *from) {
    const summary facts = summarize(from);
    print_tensor(from->tensor);
    if (from->count > 1)
        printf("\n  min %g, max %g at %zu, mean %g", facts.least, facts.most, facts.most_at,
               facts.mean);
    if (from->count > 1 && facts.nan_count)
        printf(", %zu NaN", facts.nan_count);
    for (size_t i = 0; i < from->count && i < VALUES_SHOWN; i++)
        printf(nnc_type_size(from->tensor->type) > 1 && !nnc_type_is_float(from->tensor->type)
                   ? "%s%.15g"
                   : "%s%g",
               i ? " " : "\n  ", value_at(from, i));
    puts(from->count > VALUES_SHOWN ? " ..." : "");
}

static void json_summary(json *out, const output *from) {
    const summary facts = summarize(from);
    json_begin_object(out, NULL);
    json_tensor(out, from->tensor);
    json_number(out, "min", facts.least);
    json_number(out, "max", facts.most);
    json_number(out, "mean", facts.mean);
    json_unsigned(out, "argmax", facts.most_at);
    json_unsigned(out, "nan_count", facts.nan_count);
    json_begin_array(out, "first_values");
    for (size_t i = 0; i < from->count && i < VALUES_SHOWN; i++)
        json_number(out, NULL, value_at(from, i));
    json_end_array(out);
    json_end_object(out);
}

/* The first axis is the batch, unless it is the only one that is longer than 1. */
static size_t class_count(const output *scores) {
    const nnc_shape *shape = &scores->tensor->shape;
    const size_t per_item = (size_t)nnc_shape_span(shape, 1, shape->rank);
    return per_item > 1 ? per_item : scores->count;
}

static nnc_status find_scores(nnc_graph *graph, const char *path, labels *names, output *scores) {
    const size_t output_count = nnc_graph_output_count(graph);
    for (size_t i = 0; i < output_count; i++) {
        *scores = output_at(graph, i);
        if (scores->count > 0 && labels_fit(names, class_count(scores)))
            return NNC_OK;
    }
    if (output_count == 0)
        return fail("the model has no output to label");
    const output first = output_at(graph, 0);
    const size_t count = names->count - names->blank_count;
    size_t line = 0;
    while (line + 1 < names->count && !*names->names[line])
        line++;
    fail("%s: it has %zu labels, but output '%s' (%s) has %zu classes", path, count,
         printable(first.tensor->name).text, shape_text(&first.tensor->shape).text,
         class_count(&first));
    if (count == class_count(&first) + 1)
        fail("%s; if line %zu, '%s', is a title or a background class, remove it",
             failure_message(TOOL_FAILED), line + 1, printable(names->names[line]).text);
    return TOOL_FAILED;
}

/* Highest first; of equals, the lower class. Returns how many there are. */
static size_t find_top(const output *scores, size_t start, size_t classes, size_t top[TOP_COUNT]) {
    size_t count = 0;
    for (size_t candidate = 0; candidate < classes; candidate++) {
        const double score = value_at(scores, start + candidate);
        if (isnan(score))
            continue;
        size_t place = count < TOP_COUNT ? count++ : TOP_COUNT;
        for (; place > 0 && value_at(scores, start + top[place - 1]) < score; place--)
            if (place < TOP_COUNT)
                top[place] = top[place - 1];
        if (place < TOP_COUNT)
            top[place] = candidate;
    }
    return count;
}

/* `out` is NULL for plain text. */
static void show_top(json *out, const output *scores, const labels *names) {
    for (size_t item = 0; item < scores->count / names->count; item++) {
        const size_t start = item * names->count;
        size_t top[TOP_COUNT];
        const size_t count = find_top(scores, start, names->count, top);
        if (!out && scores->count > names->count)
            printf("Batch item %zu:\n", item);
        if (!out && count == 0)
            puts("Every score is NaN.");
        for (size_t rank = 0; rank < count; rank++) {
            const double score = value_at(scores, start + top[rank]);
            if (!out) {
                printf("%zu. %9.4f  %s (class %zu)\n", rank + 1, score,
                       printable(names->names[top[rank]]).text, top[rank]);
                continue;
            }
            json_begin_object(out, NULL);
            json_string(out, "label", names->names[top[rank]]);
            json_number(out, "score", score);
            json_unsigned(out, "class", top[rank]);
            json_unsigned(out, "batch_item", item);
            json_end_object(out);
        }
    }
}

static nnc_status show_results(const options *given, nnc_graph *graph, labels *names) {
    output scores = {0};
    json out = {stdout};
    if (given->labels)
        NNC_TRY(find_scores(graph, given->labels, names, &scores));
    if (given->labels && !given->json) {
        show_top(NULL, &scores, names);
        return NNC_OK;
    }
    if (given->json) {
        json_begin_object(&out, NULL);
        json_begin_array(&out, "outputs");
    }
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const output result = output_at(graph, i);
        given->json ? json_summary(&out, &result) : print_summary(&result);
    }
    if (!given->json)
        return NNC_OK;
    json_end_array(&out);
    if (given->labels) {
        json_begin_array(&out, "top");
        show_top(&out, &scores, names);
        json_end_array(&out);
    }
    json_end_object(&out);
    return NNC_OK;
}

static nnc_status make_folders(const char *path) {
    char *partial = format_text("%s/", path);
    nnc_status status = NNC_OK;
    for (char *slash = partial; status == NNC_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            status = fail_on_file(partial, "make the folder");
        *slash = '/';
    }
    free(partial);
    return status;
}

static nnc_status write_outputs(nnc_graph *graph, const char *folder) {
    nnc_status status = make_folders(folder);
    for (size_t i = 0; i < nnc_graph_output_count(graph) && status == NNC_OK; i++) {
        const output result = output_at(graph, i);
        char *path = format_text("%s/output_%zu.npy", folder, i);
        status = npy_write(path, result.tensor, result.data);
        free(path);
    }
    return status;
}

static nnc_status run(const options *given, nnc_runtime *runtime, nnc_graph **graph,
                      labels *names) {
    NNC_TRY(open_model(given, runtime, graph));
    if (given->labels)
        NNC_TRY(labels_read(given->labels, names));
    NNC_TRY(inputs_from_options(given, *graph, FILL_ZEROS));
    NNC_TRY(nnc_context_run(nnc_graph_context(*graph)));
    if (given->output_dir)
        NNC_TRY(write_outputs(*graph, given->output_dir));
    return show_results(given, *graph, names);
}

nnc_status command_run(const options *given, nnc_runtime *runtime) {
    nnc_graph *graph = NULL;
    labels names = {0};
    const nnc_status status = run(given, runtime, &graph, &names);
    labels_release(&names);
    nnc_graph_destroy(graph);
    return status;
}
