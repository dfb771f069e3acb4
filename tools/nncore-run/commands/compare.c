/* nncore-run compare MODEL
 *
 * Both sides run once as they are, and once with every tensor as an output. That keeps layers from
 * being fused, and may so hide a fault. The model is then cut short at one tensor after another, by
 * bisection, which leaves all before the cut as it was. */
#include "cli/inputs.h"
#include "cli/session.h"
#include "commands/commands.h"
#include "support/allocate.h"
#include "support/json.h"

#include <math.h>
#include <stdlib.h>

enum { OURS, THEIRS, SIDES };

typedef struct row {
    const nnc_tensor *tensor; /* of the first graph */
    double error;
} row;

typedef struct comparison {
    const options *given;
    nnc_runtime *runtimes[SIDES];
    nnc_graph *first; /* ours as it is, which holds the inputs */
    double tolerance;
    row *layers, *outputs;
    size_t layer_count, output_count;
    const row *culprit;
    bool only_fused; /* bisection found it */
} comparison;

static nnc_status open_theirs(const options *given, nnc_runtime **runtime) {
    const word_list *against = &given->against;
    const size_t count = against->count ? against->count : 1;
    char **overrides = allocate(count + 1, sizeof *overrides);
    for (size_t i = 0; i < count; i++) {
        const char *word = against->count ? against->words[i] : "reference";
        /* As a hint, so that it outranks the hints that the settings have. */
        overrides[i] = format_text("%s%s", strchr(word, '=') ? "" : "node.*.target=", word);
    }
    const nnc_status status = open_runtime_under(given, (const char *const *)overrides, runtime);
    for (size_t i = 0; i < count; i++)
        free(overrides[i]);
    free(overrides);
    return status;
}

/* ---- The tensors worth comparing ---- */

/* Sequences are no tensors, and the floats around an ONNX layer of integers are never computed. */
static bool has_real_results(const nnc_node *node) {
    return !strstr(node->op, "Sequence") && strcmp(node->op, "DequantizeLinear") != 0;
}

enum { VARIES = 1 << 0, GETS_QUANTIZED = 1 << 1 };

static uint8_t *survey(const nnc_graph *graph, size_t *limit) {
    for (const nnc_node *node = NULL; (node = nnc_graph_next_node(graph, node));)
        for (uint32_t i = 0; i < node->output_count; i++)
            *limit = node->outputs[i]->index < *limit ? *limit : node->outputs[i]->index + 1;
    uint8_t *facts = allocate(*limit, 1);
    for (const nnc_node *node = NULL; (node = nnc_graph_next_node(graph, node));) {
        bool varies = nnc_node_is(node, "If") || nnc_node_is(node, "Loop");
        for (uint32_t i = 0; i < node->input_count; i++) {
            const nnc_tensor *x = node->inputs[i];
            varies |= x && (x->producer ? facts[x->index] & VARIES : x->kind == NNC_TENSOR_INPUT);
            if (x && x->producer && nnc_node_is(node, "QuantizeLinear"))
                facts[x->index] |= GETS_QUANTIZED;
        }
        for (uint32_t i = 0; varies && i < node->output_count; i++)
            facts[node->outputs[i]->index] |= VARIES;
    }
    return facts;
}

static void list_layers(comparison *c) {
    size_t limit = 0;
    uint8_t *facts = survey(c->first, &limit);
    c->layers = allocate(limit, sizeof *c->layers);
    for (const nnc_node *node = NULL; (node = nnc_graph_next_node(c->first, node));)
        for (uint32_t i = 0; has_real_results(node) && i < node->output_count; i++) {
            const nnc_tensor *y = node->outputs[i];
            if (y->reader_count > 0 && facts[y->index] == VARIES &&
                nnc_graph_find_tensor(c->first, y->name) == y)
                c->layers[c->layer_count++].tensor = y;
        }
    free(facts);
}

/* ---- Running ---- */

/* Without rows, the outputs stay the model's own. */
static nnc_status run_side(const comparison *c, int side, const row *rows, size_t count,
                           nnc_graph **graph) {
    nnc_context *source = nnc_graph_context(c->first);
    NNC_TRY(load_model(c->given, c->runtimes[side], graph));
    if (rows) {
        const char **names = allocate(count, sizeof *names);
        for (size_t i = 0; i < count; i++)
            names[i] = rows[i].tensor->name;
        const nnc_status status = choose_outputs(*graph, names, count);
        free(names);
        NNC_TRY(status);
    }
    for (size_t i = 0; i < nnc_graph_input_count(*graph); i++)
        NNC_TRY(nnc_graph_set_input_shape(*graph, i, &nnc_context_input_tensor(source, i)->shape));
    NNC_TRY(nnc_graph_finalize(*graph));
    for (size_t i = 0; i < nnc_graph_input_count(*graph); i++)
        memcpy(nnc_context_input(nnc_graph_context(*graph), i), nnc_context_input(source, i),
               nnc_tensor_bytes(nnc_context_input_tensor(source, i)));
    return nnc_context_run(nnc_graph_context(*graph));
}

/* Infinite if the shapes differ, or only one side has a NaN or an infinity somewhere. */
static double error_of(nnc_graph *const graphs[SIDES], size_t index) {
    const nnc_tensor *ours = NULL, *theirs = NULL;
    const void *got = nnc_context_output(nnc_graph_context(graphs[OURS]), index, &ours);
    const void *wanted = nnc_context_output(nnc_graph_context(graphs[THEIRS]), index, &theirs);
    if (!nnc_shape_equal(&ours->shape, &theirs->shape))
        return INFINITY;
    double worst = 0, largest = 0;
    for (size_t i = 0; i < (size_t)nnc_shape_count(&ours->shape); i++) {
        const double a = element_real(ours, got, i), b = element_real(theirs, wanted, i);
        if (isfinite(a) && isfinite(b)) {
            worst = fmax(worst, fabs(a - b));
            largest = fmax(largest, fabs(b));
        } else if (a != b && !(isnan(a) && isnan(b))) {
            return INFINITY;
        }
    }
    return worst > 0 ? worst / largest : 0;
}

static nnc_status measure(const comparison *c, row *rows, size_t count) {
    const row *chosen = rows == c->outputs ? NULL : rows;
    nnc_graph *graphs[SIDES] = {0};
    nnc_status status = run_side(c, OURS, chosen, count, &graphs[OURS]);
    if (status == NNC_OK)
        status = explain(run_side(c, THEIRS, chosen, count, &graphs[THEIRS]), "the other run");
    for (size_t i = 0; status == NNC_OK && i < count; i++)
        rows[i].error = error_of(graphs, i);
    if (status > NNC_OK)
        status = fail("%s", nnc_last_error());
    nnc_graph_destroy(graphs[OURS]);
    nnc_graph_destroy(graphs[THEIRS]);
    return status;
}

static const row *first_past(const row *rows, size_t count, double tolerance) {
    for (size_t i = 0; i < count; i++)
        if (rows[i].error > tolerance)
            return &rows[i];
    return NULL;
}

static nnc_status bisect(comparison *c) {
    for (size_t low = 0, high = c->layer_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        NNC_TRY(measure(c, &c->layers[middle], 1));
        if (c->layers[middle].error > c->tolerance) {
            c->culprit = &c->layers[high = middle];
            c->only_fused = true;
        } else {
            low = middle + 1;
        }
    }
    return NNC_OK;
}

static nnc_status investigate(comparison *c) {
    NNC_TRY(open_theirs(c->given, &c->runtimes[THEIRS]));
    NNC_TRY(open_model(c->given, c->runtimes[OURS], &c->first));
    NNC_TRY(inputs_from_options(c->given, c->first, FILL_SEEDED));
    c->output_count = nnc_graph_output_count(c->first);
    c->outputs = allocate(c->output_count, sizeof *c->outputs);
    for (size_t i = 0; i < c->output_count; i++)
        c->outputs[i].tensor = nnc_graph_output(c->first, i);
    NNC_TRY(measure(c, c->outputs, c->output_count));
    if (!c->given->outputs.count)
        list_layers(c);
    if (c->layer_count)
        NNC_TRY(measure(c, c->layers, c->layer_count));
    c->culprit = first_past(c->layers, c->layer_count, c->tolerance);
    if (c->culprit)
        return NNC_OK;
    c->culprit = first_past(c->outputs, c->output_count, c->tolerance);
    return c->culprit ? bisect(c) : NNC_OK;
}

/* ---- Reporting ---- */

static const char *op_of(const row *r) {
    return r->tensor->producer ? r->tensor->producer->op : "";
}

static void print_rows(const char *title, const row *rows, size_t count, double tolerance) {
    printf("%s:\n", title);
    for (const row *r = rows; r < rows + count; r++)
        printf("%c %9.2e  %-20s %s\n", r->error > tolerance ? '!' : ' ', r->error,
               printable(op_of(r)).text, printable(r->tensor->name).text);
}

static void print_text(const comparison *c) {
    if (c->layer_count)
        print_rows("Errors, layer by layer", c->layers, c->layer_count, c->tolerance);
    print_rows("Errors of the outputs, with layers fused", c->outputs, c->output_count,
               c->tolerance);
    if (!c->culprit) {
        printf("No tensor differs by more than %g of its largest value.\n", c->tolerance);
        return;
    }
    const nnc_node *node = c->culprit->tensor->producer;
    printf("The first tensor that differs is '%s'", printable(c->culprit->tensor->name).text);
    if (node)
        printf(", from node '%s' (%s)", printable(node->name).text, printable(node->op).text);
    printf(", by %.3g%s.\n", c->culprit->error,
           c->only_fused ? ", but only while the layers before it are fused" : "");
}

static void json_rows(json_object *list, const row *rows, size_t count, double tolerance) {
    for (const row *r = rows; r < rows + count; r++) {
        json_object *out = json_add_object(list, NULL);
        json_add_string(out, "name", r->tensor->name);
        json_add_string(out, "op", op_of(r));
        json_add_number(out, "error", r->error);
        json_add_bool(out, "differs", r->error > tolerance);
    }
}

static void print_json(const comparison *c) {
    json_object *out = json_create();
    json_rows(json_add_array(out, "layers"), c->layers, c->layer_count, c->tolerance);
    json_rows(json_add_array(out, "outputs"), c->outputs, c->output_count, c->tolerance);
    if (c->culprit) {
        json_add_string(out, "first_difference", c->culprit->tensor->name);
        json_add_bool(out, "only_fused", c->only_fused);
    }
    json_print(out);
}

nnc_status command_compare(const options *given, nnc_runtime *runtime) {
    comparison c = {given, {runtime}, .tolerance = given->tolerance > 0 ? given->tolerance : 1e-3};
    nnc_status status = investigate(&c);
    if (status > NNC_OK)
        status = fail("%s", nnc_last_error());
    if (status == NNC_OK) {
        given->json ? print_json(&c) : print_text(&c);
        status = c.culprit ? TOOL_REPORTED : NNC_OK;
    }
    free(c.layers);
    free(c.outputs);
    nnc_graph_destroy(c.first);
    nnc_runtime_destroy(c.runtimes[THEIRS]);
    return status;
}
