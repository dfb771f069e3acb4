/* nncore-run inspect MODEL */
#include "cli/describe.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "commands/profile.h"
#include "support/allocate.h"
#include "support/text.h"

#include <nncore/report.h>

#include <inttypes.h>
#include <stdlib.h>

/* Each part of the result is added to JSON, or where that is NULL printed as text. */

static json_object *begin_list(json_object *out, const char *key, const char *heading) {
    if (out)
        return json_add_array(out, key);
    printf("%s:\n", heading);
    return NULL;
}

/* As " (declared as batch x 3 x ? x ?)", where an open dimension without a symbol is a question
 * mark. */
static void print_declared(const nnc_graph *graph, size_t index) {
    const nnc_shape *declared = &nnc_graph_input(graph, index)->shape;
    for (int64_t axis = 0; axis < declared->rank; axis++) {
        const char *symbol = nnc_graph_input_symbol(graph, index, axis);
        printf("%s", axis ? " x " : " (declared as ");
        if (declared->dims[axis] >= 0)
            printf("%" PRId64, declared->dims[axis]);
        else
            printf("%s", symbol ? printable(symbol).text : "?");
    }
    printf("%s", declared->rank > 0 ? ")" : "");
}

static void show_input(json_object *list, const nnc_graph *graph, size_t index,
                       const nnc_tensor *tensor) {
    const nnc_shape *declared = &nnc_graph_input(graph, index)->shape;
    const bool is_open = !nnc_checked_bytes(NNC_UINT8, declared, &(size_t){0});
    if (!list) {
        printf("  ");
        print_tensor(tensor);
        if (is_open)
            print_declared(graph, index);
        puts("");
        return;
    }
    json_object *out = json_add_tensor(list, tensor);
    if (!nnc_shape_equal(declared, &tensor->shape))
        json_add_shape(out, "declared_shape", declared);
    json_object *symbols = is_open ? json_add_array(out, "symbols") : NULL;
    for (int64_t axis = 0; symbols && axis < declared->rank; axis++) {
        const char *symbol = nnc_graph_input_symbol(graph, index, axis);
        json_add_string(symbols, NULL, symbol ? symbol : "");
    }
}

static void show_output(json_object *list, const nnc_tensor *tensor) {
    if (list) {
        json_add_tensor(list, tensor);
        return;
    }
    printf("  ");
    print_tensor(tensor);
    puts("");
}

/* Without a report, shapes are as the model declares them. */
static void show_interface(json_object *out, const nnc_graph *graph, const nnc_report *report) {
    json_object *inputs = begin_list(out, "inputs", "Inputs");
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        show_input(inputs, graph, i, report ? report->inputs[i] : nnc_graph_input(graph, i));
    json_object *outputs = begin_list(out, "outputs", "Outputs");
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++)
        show_output(outputs, report ? report->outputs[i] : nnc_graph_output(graph, i));
}

static char *operator_name(const nnc_node *node) {
    return format_text("%s%s%s", node->domain, *node->domain ? "." : "", node->op);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void show_count(json_object *out, const char *name, uint64_t count) {
    if (out)
        json_add_unsigned(out, name, count);
    else
        printf("  %6" PRIu64 " %s\n", count, printable(name).text);
}

static json_object *begin_counts(json_object *out, const char *key, const char *heading) {
    if (out)
        return json_add_object(out, key);
    printf("%s:\n", heading);
    return NULL;
}

static bool is_text(const nnc_metadata *entry) {
    size_t at = 0;
    while (entry->value[at] && read_character(entry->value + at).valid)
        at += read_character(entry->value + at).length;
    return at == entry->size;
}

/* Text is cut short for a terminal, and whole in JSON. Of other values only the size is shown. */
static void show_metadata(json_object *out, const nnc_graph *graph) {
    const nnc_metadata *entry = nnc_graph_metadata(graph, 0);
    json_object *list = out || entry ? begin_list(out, "metadata", "Metadata") : NULL;
    for (size_t i = 0; (entry = nnc_graph_metadata(graph, i)); i++) {
        if (!list) {
            printf("  %s: %s\n", printable(entry->key).text,
                   is_text(entry) ? printable(entry->value).text : size_text(entry->size).text);
            continue;
        }
        json_object *item = json_add_object(list, NULL);
        json_add_string(item, "key", entry->key);
        json_add_string(item, "value", is_text(entry) ? entry->value : NULL);
        json_add_unsigned(item, "bytes", entry->size);
        json_add_bool(item, "standard", entry->standard);
    }
}

static void show_operators(json_object *out, const nnc_graph *graph) {
    size_t count = 0;
    for (const nnc_node *node = NULL; (node = nnc_graph_next_node(graph, node));)
        count++;
    char **names = allocate(count, sizeof *names);
    const nnc_node *node = NULL;
    for (size_t i = 0; i < count; i++)
        names[i] = operator_name(node = nnc_graph_next_node(graph, node));
    qsort(names, count, sizeof *names, compare_names);
    json_object *counts = begin_counts(out, "operators", "Operators");
    for (size_t i = 0, first = 0; i < count; i++) {
        if (i + 1 == count || strcmp(names[i], names[i + 1]) != 0) {
            show_count(counts, names[i], i + 1 - first);
            first = i + 1;
        }
        free(names[i]);
    }
    free(names);
}

static void show_node(json_object *list, const nnc_node_report *placed) {
    char *op = operator_name(placed->node);
    if (list) {
        json_object *out = json_add_object(list, NULL);
        json_add_string(out, "name", placed->node->name);
        json_add_string(out, "op", op);
        json_add_string(out, "target", placed->target);
        json_add_string(out, "reason", placed->reason);
    } else {
        char *reason = format_text("%s", placed->reason ? placed->reason : "");
        printf("  %-10s %-20s %-32s %s\n", placed->target ? placed->target : "-",
               printable(op).text, printable(placed->node->name).text, make_printable(reason, ""));
        free(reason);
    }
    free(op);
}

static void show_placement(json_object *out, const nnc_report *report) {
    json_object *nodes = begin_list(out, "nodes", "Nodes (target, operator, name, reason)");
    for (uint32_t i = 0; i < report->node_count; i++)
        show_node(nodes, report->nodes[i]);
    json_object *counts = begin_counts(out, "nodes_by_target", "Nodes by target");
    for (uint32_t i = 0; i < report->target_count; i++)
        show_count(counts, report->targets[i]->target, report->targets[i]->node_count);
    const double share = reference_work_share(report);
    if (out)
        json_add_number(out, "reference_work_share", share);
    else
        printf("Left on the reference backend: %.3g%% of the work\n", 100 * share);
}

/* Compiles the model for a few sizes of one dimension. Gives NULL if they come to need no rules or
 * passes, and else the reason, to be freed. */
static char *find_obstacle(const options *given, nnc_runtime *runtime, const char *symbol) {
    char *range = format_text("%s = 32..160/32", symbol);
    nnc_graph *graph = NULL;
    const nnc_report *report = NULL;
    char *obstacle = NULL;
    if (load_model(given, runtime, &graph) != NNC_OK ||
        nnc_graph_set(graph, "graph.ranges", range) != NNC_OK ||
        nnc_report_create(graph, &report) != NNC_OK)
        obstacle = format_text("does not change alone: %s", nnc_last_error());
    else if (report->instantiated_count == 0)
        obstacle = format_text("is specialized for each size: %s", report->template_obstacle);
    nnc_report_destroy(report);
    nnc_graph_destroy(graph);
    free(range);
    return obstacle;
}

static bool is_first_use(const nnc_graph *graph, size_t input, int64_t axis, const char *symbol) {
    for (size_t i = 0; i <= input; i++)
        for (int64_t a = 0; a < (i < input ? NNC_MAX_RANK : axis); a++) {
            const char *other = nnc_graph_input_symbol(graph, i, a);
            if (other && strcmp(other, symbol) == 0)
                return false;
        }
    return true;
}

static void show_symbol(json_object *list, const char *symbol, char *obstacle) {
    if (list) {
        json_object *out = json_add_object(list, NULL);
        json_add_string(out, "name", symbol);
        json_add_bool(out, "symbolic", !obstacle);
        json_add_string(out, "reason", obstacle);
    } else {
        printf("  %s %s\n", printable(symbol).text,
               obstacle ? make_printable(obstacle, "") : "is symbolic");
    }
    free(obstacle);
}

static void show_symbols(json_object *out, const options *given, nnc_runtime *runtime,
                         const nnc_graph *graph) {
    json_object *list = NULL;
    bool has_begun = false;
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        for (int64_t axis = 0; axis < NNC_MAX_RANK; axis++) {
            const char *symbol = nnc_graph_input_symbol(graph, i, axis);
            if (!symbol || !is_first_use(graph, i, axis, symbol))
                continue;
            list = has_begun ? list : begin_list(out, "dimensions", "Open dimensions");
            has_begun = true;
            show_symbol(list, symbol, find_obstacle(given, runtime, symbol));
        }
    }
}

/* Whether finalizing takes some dimension as 1, for want of a --shape. */
static bool has_open_shape(const options *given, const nnc_graph *graph) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        nnc_shape shape;
        if (wanted_shape(given, graph, i, &shape) != NNC_OK)
            continue;
        bool open = shape.rank < 0;
        for (int64_t axis = 0; axis < shape.rank; axis++)
            open = open || shape.dims[axis] < 0;
        if (open)
            return true;
    }
    return false;
}

/* A model that cannot be finalized still shows what it is made of, and then the reason. That is no
 * failure if the model may only be waiting for its shapes. */
static nnc_status inspect(const options *given, nnc_runtime *runtime, nnc_graph *graph) {
    const nnc_report *report = NULL;
    const nnc_status status = nnc_report_create(graph, &report);
    if (status != NNC_OK)
        fail("%s", nnc_last_error());
    json_object *out = given->json ? json_create() : NULL;
    show_interface(out, graph, report);
    if (report)
        show_symbols(out, given, runtime, graph);
    show_metadata(out, graph);
    show_operators(out, graph);
    if (report)
        show_placement(out, report);
    else if (out)
        json_add_string(out, "reason", failure_message(TOOL_FAILED));
    if (out)
        json_print(out);
    nnc_report_destroy(report);
    if (status == NNC_OK)
        return NNC_OK;
    if ((status != NNC_ERROR_MODEL && status != NNC_ERROR_ARGUMENT) ||
        !has_open_shape(given, graph))
        return TOOL_FAILED;
    fflush(stdout);
    print_message("warning: give --shape to see where each node runs; with 1 for each open "
                  "dimension, %s",
                  failure_message(TOOL_FAILED));
    return NNC_OK;
}

nnc_status command_inspect(const options *given, nnc_runtime *runtime) {
    nnc_graph *graph = NULL;
    nnc_status status = open_model(given, runtime, &graph);
    if (status == NNC_OK)
        status = inspect(given, runtime, graph);
    nnc_graph_destroy(graph);
    return status;
}
