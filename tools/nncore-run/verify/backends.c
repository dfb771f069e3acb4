/* Backends and passes, against the reference backend. */
#include "data/compare.h"
#include "support/allocate.h"
#include "support/text.h"
#include "verify/samples.h"
#include "verify/suite.h"

#include <stdlib.h>

enum { MOST_OUTPUTS = 8, GUARD_SIZE = 256, GUARD_BYTE = 0xa5 };

static const tolerance float_tolerance = {.relative = 1e-3, .absolute = 1e-4};

/* A sample's graph, and copies of its outputs from some earlier run. */
typedef struct trial {
    nnc_graph *graph;
    size_t output_count;
    array expected[MOST_OUTPUTS];
    uint8_t *guarded[MOST_OUTPUTS]; /* bound as the outputs, with guard bytes on both sides */
} trial;

static trial trial_begin(suite *s, const sample *chosen, const char *form) {
    trial t = {0};
    nnc_graph_create(s->runtime, &t.graph);
    sample_build(chosen, form, t.graph);
    t.output_count = nnc_graph_output_count(t.graph);
    return t;
}

static void trial_end(trial *t) {
    nnc_graph_destroy(t->graph);
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
        array_release(&t->expected[i]);
        free(t->guarded[i]);
    }
}

static nnc_status finalize_on(trial *t, const char *target, const char *rewrites) {
    NNC_TRY(nnc_graph_status(t->graph));
    nnc_graph_invalidate(t->graph);
    NNC_TRY(nnc_graph_set(t->graph, "graph.target", target));
    NNC_TRY(nnc_graph_set(t->graph, "graph.fallback", "off"));
    NNC_TRY(nnc_graph_set(t->graph, "graph.rewrites", rewrites));
    return nnc_graph_finalize(t->graph);
}

static nnc_status run(const trial *t) {
    nnc_context *context = nnc_graph_context(t->graph);
    uint64_t seed = 1;
    for (size_t i = 0; i < nnc_graph_input_count(t->graph); i++)
        sample_fill(nnc_graph_input(t->graph, i), nnc_context_input(context, i), &seed);
    return nnc_context_run(context);
}

static nnc_status run_for_expectation(trial *t) {
    NNC_TRY(run(t));
    for (size_t i = 0; i < t->output_count; i++) {
        const nnc_tensor *tensor = NULL;
        const void *data = nnc_context_output(nnc_graph_context(t->graph), i, &tensor);
        t->expected[i] = (array){tensor->type, tensor->shape};
        NNC_TRY(array_allocate(&t->expected[i]));
        if (nnc_tensor_bytes(tensor))
            memcpy(t->expected[i].data, data, nnc_tensor_bytes(tensor));
    }
    return NNC_OK;
}

/* An output whose shape only a run can tell cannot be bound, and goes without. */
static void guard_outputs(trial *t) {
    for (size_t i = 0; i < t->output_count; i++) {
        size_t size = 0;
        const nnc_tensor *tensor = nnc_graph_output(t->graph, i);
        if (!nnc_checked_bytes(tensor->type, &tensor->shape, &size))
            continue;
        uint8_t *room =
            memset(allocate(size + 2 * GUARD_SIZE, 1), GUARD_BYTE, size + 2 * GUARD_SIZE);
        const nnc_binding binding = {sizeof binding, room + GUARD_SIZE, size};
        if (nnc_context_bind_output(nnc_graph_context(t->graph), i, &binding) == NNC_OK)
            t->guarded[i] = room;
        else
            free(room);
    }
}

static nnc_status check_output(const trial *t, size_t index) {
    const nnc_tensor *tensor = NULL;
    const void *data = nnc_context_output(nnc_graph_context(t->graph), index, &tensor);
    const uint8_t *room = t->guarded[index];
    for (size_t i = 0; room && i < GUARD_SIZE; i++)
        if (room[i] != GUARD_BYTE || room[GUARD_SIZE + nnc_tensor_bytes(tensor) + i] != GUARD_BYTE)
            return fail("it writes %s of output %zu",
                        room[i] != GUARD_BYTE ? "before the start" : "past the end", index);
    /* A device may compute quantized nodes in floats, and round the other way. */
    const tolerance allowed = nnc_type_is_float(tensor->type)
                                  ? float_tolerance
                                  : (tolerance){.absolute = nnc_tensor_is_quantized(tensor)};
    return explain(compare_elements(tensor, data, &t->expected[index], allowed), "output %zu",
                   index);
}

/* Twice, since a task may keep something from one run to the next. */
static nnc_status check_runs(trial *t) {
    guard_outputs(t);
    for (int round = 0; round < 2; round++) {
        NNC_TRY(explain(run(t), "the run failed"));
        for (size_t i = 0; i < t->output_count; i++)
            NNC_TRY(explain(check_output(t, i), round ? "in a second run" : "in the first run"));
    }
    return NNC_OK;
}

typedef struct coverage {
    size_t compared;
    size_t repeated; /* for lack of a reference */
    size_t refused;
} coverage;

static nnc_status expect_from(trial *t, const char *target) {
    NNC_TRY(finalize_on(t, target, "off"));
    return run_for_expectation(t);
}

/* Without a reference, the target's own first run is what its later ones must repeat. */
static nnc_status try_sample(trial *t, const sample *chosen, const char *target,
                             coverage *covered) {
    const nnc_status reference = expect_from(t, "reference");
    const bool lacks_reference =
        reference == NNC_ERROR_UNSUPPORTED || reference == NNC_ERROR_CONFIG;
    if (!lacks_reference && reference != NNC_OK)
        return sample_is_a_guess(chosen)
                   ? NNC_OK
                   : fail("the reference failed: %s", failure_message(reference));
    const nnc_status status =
        lacks_reference ? expect_from(t, target) : finalize_on(t, target, "off");
    if (status == NNC_ERROR_UNSUPPORTED) {
        covered->refused += !lacks_reference || !sample_is_a_guess(chosen);
        return NNC_OK;
    }
    NNC_TRY(status);
    NNC_TRY(check_runs(t));
    covered->compared += !lacks_reference;
    covered->repeated += lacks_reference;
    return NNC_OK;
}

static nnc_status check_operator(suite *s, const char *target, const char *form) {
    coverage covered = {0};
    const sample *chosen = NULL;
    if (starts_with(form, "Random") || strcmp(form, "Multinomial") == 0) {
        fail("its results are random");
        return CHECK_SKIPPED;
    }
    for (size_t i = 0; (chosen = sample_for(form, i)); i++) {
        trial t = trial_begin(s, chosen, form);
        const nnc_status status =
            explain(try_sample(&t, chosen, target, &covered), "on %s%s%s", chosen->inputs,
                    chosen->attrs ? " with " : "", chosen->attrs ? chosen->attrs : "");
        trial_end(&t);
        NNC_TRY(status);
    }
    if (covered.compared)
        check_note(s, "%zu compared, %zu refused", covered.compared, covered.refused);
    else if (covered.repeated)
        check_note(s, "no reference; %zu checked for bounds and repeatability", covered.repeated);
    else
        fail(covered.refused ? "it refused every sample" : "the suite has no sample that fits");
    return covered.compared || covered.repeated ? NNC_OK : CHECK_SKIPPED;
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
    for (const char *const *form = target->operators; device && *form; form++)
        if (check_begin(s, "target %s, %s", target->name, *form))
            check_end(s, check_operator(s, target->name, *form));
}

static nnc_status try_with_passes(trial *t) {
    NNC_TRY(expect_from(t, "reference"));
    NNC_TRY(finalize_on(t, "reference", "on"));
    return check_runs(t);
}

static nnc_status check_pass(suite *s) {
    static const char *const forms[] = {"Conv",    "MatMul",  "MaxPool", "Concat", "Transpose",
                                        "Reshape", "Softmax", "Clip",    "Relu",   "Sigmoid"};
    for (size_t i = 0; i < NNC_COUNT(forms); i++) {
        trial t = trial_begin(s, sample_for(forms[i], 0), forms[i]);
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
