/* Running a trial's graph on seeded inputs, and judging its outputs. */
#include "verify/trial.h"

#include "support/allocate.h"

#include <stdlib.h>

enum { GUARD_SIZE = 256, GUARD_BYTE = 0xa5 };

trial trial_begin(nnc_graph *graph, const variant *as, tolerance floats) {
    const size_t count = nnc_graph_output_count(graph);
    return (trial){graph, as, floats, count, allocate(count, sizeof(trial_output))};
}

void trial_end(trial *t) {
    nnc_graph_destroy(t->graph);
    for (size_t i = 0; i < t->output_count; i++) {
        array_release(&t->outputs[i].expected);
        free(t->outputs[i].guarded);
    }
    free(t->outputs);
}

nnc_status trial_finalize(trial *t, const char *target, const char *rewrites) {
    NNC_TRY(nnc_graph_status(t->graph));
    nnc_graph_invalidate(t->graph);
    const bool falls_back = !t->as && strcmp(target, "reference") != 0;
    NNC_TRY(nnc_graph_set(t->graph, "graph.target", falls_back ? "cpu" : target));
    /* A hint keeps a node on its target, even where the transfers cost more than it gains. */
    NNC_TRY(nnc_graph_set(t->graph, "node.*.target", target));
    NNC_TRY(nnc_graph_set(t->graph, "graph.fallback", falls_back ? "on" : "off"));
    NNC_TRY(nnc_graph_set(t->graph, "graph.rewrites", rewrites));
    return nnc_graph_finalize(t->graph);
}

static nnc_status run(const trial *t) {
    nnc_context *context = nnc_graph_context(t->graph);
    uint64_t seed = 1;
    nnc_context_reset_state(context);
    for (size_t i = 0; i < nnc_graph_input_count(t->graph); i++) {
        const nnc_tensor *x = nnc_graph_input(t->graph, i);
        void *data = nnc_context_input(context, i);
        if (t->as)
            sample_fill(x, t->as, data, &seed);
        else
            fill_seeded(x->type, (size_t)nnc_shape_count(&x->shape), data, &seed);
    }
    return nnc_context_run(context);
}

nnc_status trial_expect_from(trial *t, const char *target) {
    NNC_TRY(trial_finalize(t, target, t->as ? "off" : "on"));
    NNC_TRY(run(t));
    for (size_t i = 0; i < t->output_count; i++) {
        const nnc_tensor *tensor = NULL;
        const void *data = nnc_context_output(nnc_graph_context(t->graph), i, &tensor);
        array *expected = &t->outputs[i].expected;
        *expected = (array){tensor->type, tensor->shape};
        NNC_TRY(array_allocate(expected));
        if (nnc_tensor_bytes(tensor))
            memcpy(expected->data, data, nnc_tensor_bytes(tensor));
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
            t->outputs[i].guarded = room;
        else
            free(room);
    }
}

static nnc_status check_output(const trial *t, size_t index) {
    const nnc_tensor *tensor = NULL;
    const void *data = nnc_context_output(nnc_graph_context(t->graph), index, &tensor);
    const uint8_t *room = t->outputs[index].guarded;
    for (size_t i = 0; room && i < GUARD_SIZE; i++)
        if (room[i] != GUARD_BYTE || room[GUARD_SIZE + nnc_tensor_bytes(tensor) + i] != GUARD_BYTE)
            return fail("it writes %s of output %zu",
                        room[i] != GUARD_BYTE ? "before the start" : "past the end", index);
    /* A device may compute quantized nodes in floats, and round the other way. */
    const tolerance allowed = nnc_type_is_float(tensor->type)
                                  ? t->floats
                                  : (tolerance){.absolute = nnc_tensor_is_quantized(tensor)};
    return explain(compare_elements(tensor, data, &t->outputs[index].expected, allowed),
                   "output %zu", index);
}

nnc_status trial_check(trial *t) {
    guard_outputs(t);
    for (int round = 0; round < 2; round++) {
        NNC_TRY(explain(run(t), "the run failed"));
        for (size_t i = 0; i < t->output_count; i++)
            NNC_TRY(explain(check_output(t, i), round ? "in a second run" : "in the first run"));
    }
    return NNC_OK;
}
