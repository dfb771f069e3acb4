/* nncore-run MODEL */
#include "cli/describe.h"
#include "cli/inputs.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "data/labels.h"
#include "support/allocate.h"
#include "support/files.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>

enum { TOP_COUNT = 5, VALUES_SHOWN = 8 };

typedef struct output {
    const nnc_tensor *tensor;
    const void *data;
    size_t count;
} output;

/* Of the real values, NaN left out. */
typedef struct summary {
    size_t least_at;
    size_t most_at;
    double mean;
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

static bool is_less(const output *from, size_t i, size_t j) {
    const array stored = {from->tensor->type, .data = (void *)from->data};
    return nnc_tensor_is_quantized(from->tensor) ? value_at(from, i) < value_at(from, j)
                                                 : element_difference(&stored, i, &stored, j) < 0;
}

static summary summarize(const output *from) {
    summary result = {0};
    double sum = 0;
    for (size_t i = 0; i < from->count; i++) {
        const bool is_first = i == result.nan_count;
        if (isnan(value_at(from, i))) {
            result.nan_count++;
            continue;
        }
        sum += value_at(from, i);
        if (is_first || is_less(from, i, result.least_at))
            result.least_at = i;
        if (is_first || is_less(from, result.most_at, i))
            result.most_at = i;
    }
    const size_t number_count = from->count - result.nan_count;
    result.mean = number_count ? sum / (double)number_count : NAN;
    return result;
}

static short_text text_at(const output *from, size_t index) {
    return element_text(from->tensor, from->data, index, 6);
}

static void print_summary(const output *from) {
    print_tensor(from->tensor);
    if (from->count > 1) {
        const summary facts = summarize(from);
        printf("\n  min %s, max %s at %zu, mean %g", text_at(from, facts.least_at).text,
               text_at(from, facts.most_at).text, facts.most_at, facts.mean);
        if (facts.nan_count)
            printf(", %zu NaN", facts.nan_count);
    }
    for (size_t i = 0; i < from->count && i < VALUES_SHOWN; i++)
        printf("%s%s", i ? " " : "\n  ", text_at(from, i).text);
    puts(from->count > VALUES_SHOWN ? " ..." : "");
}

static void json_add_element(json_object *parent, const char *key, const output *from,
                             size_t index) {
    if (index < from->count)
        json_add_digits(parent, key, value_at(from, index),
                        element_text(from->tensor, from->data, index, 9).text);
    else
        json_add_number(parent, key, NAN);
}

static void json_summary(json_object *list, const output *from) {
    const summary facts = summarize(from);
    json_object *out = json_add_tensor(list, from->tensor);
    json_add_element(out, "min", from, facts.least_at);
    json_add_element(out, "max", from, facts.most_at);
    json_add_number(out, "mean", facts.mean);
    json_add_number(out, "argmax", facts.nan_count == from->count ? NAN : (double)facts.most_at);
    json_add_unsigned(out, "nan_count", facts.nan_count);
    json_object *values = json_add_array(out, "first_values");
    for (size_t i = 0; i < from->count && i < VALUES_SHOWN; i++)
        json_add_element(values, NULL, from, i);
}

/* The first axis is the batch, unless it is the only one that is longer than 1. */
static size_t class_count(const output *scores) {
    const nnc_shape *shape = &scores->tensor->shape;
    const size_t per_item = (size_t)nnc_shape_span(shape, 1, shape->rank);
    return per_item > 1 ? per_item : scores->count;
}

/* The usual cause of a difference of one is ImageNet's optional background class. */
static nnc_status fail_on_label_count(const char *path, const labels *names, const output *scores) {
    const size_t count = names->count - names->blank_count;
    const size_t classes = class_count(scores);
    fail("%s: it has %zu label%s, but output '%s' (%s) has %zu classes", path, count, plural(count),
         printable(scores->tensor->name).text, shape_text(&scores->tensor->shape).text, classes);
    if (count + 1 == classes)
        return fail("%s; if the first is a background class, add a line for it",
                    failure_message(TOOL_FAILED));
    if (count != classes + 1)
        return TOOL_FAILED;
    size_t first = 0;
    while (!*names->names[first])
        first++;
    return fail("%s; if line %zu, '%s', is a title or a background class, remove it",
                failure_message(TOOL_FAILED), first + 1, printable(names->names[first]).text);
}

static nnc_status find_scores(nnc_graph *graph, const char *path, labels *names, output *scores) {
    const size_t output_count = nnc_graph_output_count(graph);
    if (output_count == 0)
        return fail("the model has no output to label");
    for (size_t i = 0; i < output_count; i++) {
        *scores = output_at(graph, i);
        if (scores->count > 0 && labels_fit(names, class_count(scores)))
            return NNC_OK;
    }
    *scores = output_at(graph, 0);
    return fail_on_label_count(path, names, scores);
}

/* The best classes of one batch item. */
typedef struct ranking {
    size_t count;
    struct {
        size_t class_index;
        double score;
    } places[TOP_COUNT + 1]; /* the last is for the one that drops out */
} ranking;

/* Highest first; of equals, the lower class. */
static ranking rank_classes(const output *scores, size_t item, size_t classes) {
    ranking top = {0};
    for (size_t candidate = 0; candidate < classes; candidate++) {
        const double score = value_at(scores, item * classes + candidate);
        if (isnan(score))
            continue;
        size_t place = top.count;
        for (; place > 0 && top.places[place - 1].score < score; place--)
            top.places[place] = top.places[place - 1];
        top.places[place].class_index = candidate;
        top.places[place].score = score;
        top.count += top.count < TOP_COUNT;
    }
    return top;
}

static void print_top(const output *scores, const labels *names) {
    const size_t batch = scores->count / names->count;
    for (size_t item = 0; item < batch; item++) {
        const ranking top = rank_classes(scores, item, names->count);
        if (batch > 1)
            printf("Batch item %zu:\n", item);
        if (top.count == 0)
            puts("Every score is NaN.");
        for (size_t i = 0; i < top.count; i++) {
            const size_t index = top.places[i].class_index;
            printf("%zu. %9.4f  %s (class %zu)\n", i + 1, top.places[i].score,
                   printable(names->names[index]).text, index);
        }
    }
}

static void json_top(json_object *list, const output *scores, const labels *names) {
    for (size_t item = 0; item < scores->count / names->count; item++) {
        const ranking top = rank_classes(scores, item, names->count);
        for (size_t i = 0; i < top.count; i++) {
            json_object *out = json_add_object(list, NULL);
            json_add_string(out, "label", names->names[top.places[i].class_index]);
            json_add_number(out, "score", top.places[i].score);
            json_add_unsigned(out, "class", top.places[i].class_index);
            json_add_unsigned(out, "batch_item", item);
        }
    }
}

/* `scores` is NULL without labels. */
static void print_json(nnc_graph *graph, const output *scores, const labels *names) {
    json_object *out = json_create();
    json_object *outputs = json_add_array(out, "outputs");
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const output result = output_at(graph, i);
        json_summary(outputs, &result);
    }
    if (scores)
        json_top(json_add_array(out, "top"), scores, names);
    json_print(out);
}

static void print_summaries(nnc_graph *graph) {
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const output result = output_at(graph, i);
        print_summary(&result);
    }
}

static nnc_status show_results(const options *given, nnc_graph *graph, labels *names) {
    output scores = {0};
    if (given->labels)
        NNC_TRY(find_scores(graph, given->labels, names, &scores));
    if (given->json)
        print_json(graph, given->labels ? &scores : NULL, names);
    else if (given->labels)
        print_top(&scores, names);
    else
        print_summaries(graph);
    return NNC_OK;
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
