/* Backends and passes, against the reference backend. */
#include "support/allocate.h"
#include "support/text.h"
#include "verify/suite.h"
#include "verify/trial.h"

#include <nncore/report.h>

#include <math.h>
#include <stdlib.h>

enum { FLOAT32_BITS = 24, HALF_BITS = 11 };

/* The first is the sample as it is written. */
static const variant variants[] = {{NNC_FLOAT32},
                                   {NNC_FLOAT16},
                                   {NNC_FLOAT64},
                                   {NNC_INT8},
                                   {NNC_UINT8},
                                   {NNC_INT16},
                                   {NNC_INT32},
                                   {NNC_INT64},
                                   {NNC_INT8, .quantized = true},
                                   {NNC_UINT8, .quantized = true}};

typedef struct candidate {
    const char *target;
    int64_t bits; /* of its floats' significands */
} candidate;

typedef struct coverage {
    size_t compared;
    size_t repeated; /* for lack of a reference */
    size_t refused;
} coverage;

/* Narrow floats may lose four bits of the largest result, and a whole model two more. */
static tolerance tolerance_for(int64_t bits, bool is_model) {
    const double share = bits < FLOAT32_BITS ? ldexp(is_model ? 64 : 16, -(int)bits)
                         : is_model          ? 1e-3
                                             : 0;
    return (tolerance){.relative = 1e-3, .absolute = 1e-4, .of_largest = share};
}

static trial begin_sample(suite *s, const sample *chosen, const variant *as, const char *form,
                          int64_t bits) {
    nnc_graph *graph = NULL;
    nnc_graph_create(s->runtime, &graph);
    sample_build(chosen, as, form, graph);
    bits = as->type == NNC_FLOAT16 && bits > HALF_BITS ? HALF_BITS : bits;
    return trial_begin(graph, as, tolerance_for(bits, false));
}

/* Without a reference, the target's own first run is what its later ones must repeat. A guess may
 * break its operator's rules. */
static nnc_status try_out(trial *t, const char *target, bool is_guess, coverage *covered) {
    const nnc_status reference = trial_expect_from(t, "reference");
    const bool lacks_reference =
        reference == NNC_ERROR_UNSUPPORTED || reference == NNC_ERROR_CONFIG;
    if (!lacks_reference && reference != NNC_OK)
        return is_guess ? NNC_OK : fail("the reference failed: %s", failure_message(reference));
    const nnc_status status = lacks_reference ? trial_expect_from(t, target)
                                              : trial_finalize(t, target, t->as ? "off" : "on");
    if (status == NNC_ERROR_UNSUPPORTED && t->as) {
        covered->refused += !lacks_reference || !is_guess;
        return NNC_OK;
    }
    NNC_TRY(status);
    NNC_TRY(trial_check(t));
    covered->compared += !lacks_reference;
    covered->repeated += lacks_reference;
    return NNC_OK;
}

/* ---- The vendor's own models ---- */

static bool has_form(const nnc_node *node, const char *form) {
    const char *dot = strrchr(form, '.');
    return strcmp(node->op, dot ? dot + 1 : form) == 0;
}

/* Of the model's nodes of one operator, or for NULL of any. */
static size_t nodes_on(nnc_graph *graph, const char *target, const char *form) {
    const nnc_report *report = NULL;
    size_t count = 0;
    if (nnc_report_create(graph, &report) != NNC_OK)
        return 0;
    for (uint32_t i = 0; i < report->node_count; i++) {
        const nnc_node_report *n = report->nodes[i];
        count += n->target && strcmp(n->target, target) == 0 && (!form || has_form(n->node, form));
    }
    for (uint32_t i = 0; form && i < report->task_count; i++) /* under their canonical names */
        count += strcmp(report->tasks[i]->target, target) == 0 &&
                 strcmp(report->tasks[i]->op, form) == 0;
    nnc_report_destroy(report);
    return count;
}

static nnc_status check_model(suite *s, candidate c, const char *path) {
    nnc_graph *graph = NULL;
    coverage covered = {0};
    nnc_status status = nnc_graph_load(s->runtime, path, &graph);
    trial t = trial_begin(graph, NULL, tolerance_for(c.bits, true));
    if (status == NNC_OK)
        status = try_out(&t, c.target, false, &covered);
    const size_t count = status == NNC_OK ? nodes_on(graph, c.target, NULL) : 0;
    if (status != NNC_OK)
        status = fail("%s", failure_message(status));
    else if (count == 0)
        status = fail("it ran none of the nodes");
    else
        check_note(s, "%zu node%s%s", count, plural(count),
                   covered.compared ? ""
                                    : "; no reference, so checked for bounds and repeatability");
    trial_end(&t);
    return status;
}

static bool runs_in_a_model(suite *s, const char *target, const char *form) {
    bool runs = false;
    for (size_t i = 0; i < s->given->models.count && !runs; i++) {
        nnc_graph *graph = NULL;
        runs = nnc_graph_load(s->runtime, s->given->models.words[i], &graph) == NNC_OK &&
               nnc_graph_set(graph, "node.*.target", target) == NNC_OK &&
               nodes_on(graph, target, form) > 0;
        nnc_graph_destroy(graph);
    }
    return runs;
}

/* ---- One operator at a time ---- */

static nnc_status try_variants(suite *s, candidate c, const sample *chosen, const char *form,
                               coverage *covered) {
    const size_t count = strpbrk(chosen->inputs, "fpw") ? NNC_COUNT(variants) : 1;
    for (size_t i = 0; i < count; i++) {
        variant as = variants[i];
        as.coarse = c.bits < FLOAT32_BITS;
        trial t = begin_sample(s, chosen, &as, form, c.bits);
        const nnc_status status = explain(
            try_out(&t, c.target, i > 0 || sample_is_a_guess(chosen), covered), "on %s%s%s%s%s",
            chosen->inputs, chosen->attrs ? " with " : "", chosen->attrs ? chosen->attrs : "",
            i == 0         ? ""
            : as.quantized ? " as quantized "
                           : " as ",
            i ? nnc_type_name(as.type) : "");
        trial_end(&t);
        NNC_TRY(status);
    }
    return NNC_OK;
}

/* Some samples need the reference to fold their constants, so without it this proves no fault. */
static nnc_status fail_for_nothing(suite *s, const coverage *covered) {
    const bool has_reference = nnc_runtime_probe_target(s->runtime, "reference",
                                                        &(const nnc_target_info *){NULL}) == NNC_OK;
    const nnc_status status = fail("nothing ran, as %s; give a --model in which it runs",
                                   covered->refused ? "it refused every sample" : "no sample fits");
    return has_reference ? status : CHECK_SKIPPED;
}

static nnc_status check_operator(suite *s, candidate c, const char *form) {
    coverage covered = {0};
    const sample *chosen = NULL;
    if (starts_with(form, "Random") || strcmp(form, "Multinomial") == 0) {
        fail("its results are random");
        return CHECK_SKIPPED;
    }
    for (size_t i = 0; (chosen = sample_for(form, i)); i++)
        NNC_TRY(try_variants(s, c, chosen, form, &covered));
    if (covered.compared)
        check_note(s, "%zu compared, %zu refused", covered.compared, covered.refused);
    else if (covered.repeated)
        check_note(s, "no reference; %zu checked for bounds and repeatability", covered.repeated);
    else if (runs_in_a_model(s, c.target, form))
        check_note(s, "only within a --model");
    else
        return fail_for_nothing(s, &covered);
    return NNC_OK;
}

static bool is_listed_before(const char *const *first, const char *const *form) {
    while (strcmp(*first, *form) != 0)
        first++;
    return first < form;
}

void verify_backend(suite *s, const nnc_feature *target) {
    char *title = format_text("target %s opens", target->name);
    const bool first_time = check_begin_essential(s, title);
    free(title);
    const nnc_target_info *device = NULL;
    const nnc_status status = nnc_runtime_probe_target(s->runtime, target->name, &device);
    if (device)
        check_note(s, "%s", device->description);
    if (first_time)
        check_end(s, status);
    if (!device)
        return;
    const candidate c = {target->name, device->significand_bits};
    for (const char *const *form = target->operators; *form; form++)
        if (!is_listed_before(target->operators, form) &&
            check_begin(s, "target %s, %s", target->name, *form))
            check_end(s, check_operator(s, c, *form));
    for (size_t i = 0; i < s->given->models.count; i++)
        if (check_begin(s, "target %s, model %s", target->name, s->given->models.words[i]))
            check_end(s, check_model(s, c, s->given->models.words[i]));
}

/* ---- Passes ---- */

static nnc_status try_with_passes(trial *t) {
    NNC_TRY(trial_expect_from(t, "reference"));
    NNC_TRY(trial_finalize(t, "reference", "on"));
    return trial_check(t);
}

static nnc_status check_pass(suite *s) {
    static const char *const forms[] = {"Conv",    "MatMul",  "MaxPool", "Concat", "Transpose",
                                        "Reshape", "Softmax", "Clip",    "Relu",   "Sigmoid"};
    for (size_t i = 0; i < NNC_COUNT(forms); i++) {
        trial t = begin_sample(s, sample_for(forms[i], 0), variants, forms[i], FLOAT32_BITS);
        const nnc_status status = explain(try_with_passes(&t), "on %s", forms[i]);
        trial_end(&t);
        NNC_TRY(status);
    }
    check_note(s, "%zu graphs", NNC_COUNT(forms));
    return NNC_OK;
}

void verify_pass(suite *s, const nnc_feature *pass) {
    if (check_begin(s, "pass %s keeps results", pass->name))
        check_end(s, check_pass(s));
}
