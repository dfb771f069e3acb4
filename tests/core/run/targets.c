/* Where nodes run, and in how many partitions. */
#include "rig.h"

#include <stdio.h>

#define CHECK_TASKS(graph, wanted) CU_ASSERT(text_is(tasks_of(graph), wanted))

static bool text_is(const char *actual, const char *wanted) {
    if (strcmp(actual, wanted) != 0)
        printf("\n    wanted %s\n    got    %s\n", wanted, actual);
    return strcmp(actual, wanted) == 0;
}

/* The mocks lack Sin and Cos. */
static trial chain(rig *r, const char *const *ops) {
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(8));
    for (char name[] = "a"; *ops; ops++, name[0]++)
        x = unary(t.graph, name, *ops, x);
    nnc_graph_add_output(t.graph, x, NULL);
    return t;
}

static bool reason_has(nnc_graph *graph, uint32_t node, const char *text) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    const bool found = strstr(report->nodes[node]->reason, text) != NULL;
    nnc_report_destroy(report);
    return found;
}

TEST(an_unavailable_target_gives_way_with_one_line_of_log) {
    static const char *const cases[][2] = {{"absent", "it is unplugged"},
                                           {"gpu", "which is not a GPU"},
                                           {"misspelt", "the targets are cpu, gpu"}};
    rig *r = rig_begin();
    trial t = chain(r, SETTINGS("Neg", "Abs", "Neg"));
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        nnc_graph_invalidate(t.graph);
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", cases[i][0]));
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.fallback", "off"));
        CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_CONFIG, cases[i][1]);
        finalize(t.graph, SETTINGS("graph.fallback=on"));
        CU_ASSERT_EQUAL(rig_logged(r, cases[i][1]), 1);
        CU_ASSERT(reason_has(t.graph, 0, cases[i][1]));
    }
    trial_end(&t);
    rig_end(r);
}

TEST(a_refused_node_falls_back_with_its_reason) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = unary(t.graph, "matrix", "Neg", trial_input(&t, NNC_SHAPE(2, 2)));
    nnc_graph_add_output(t.graph, x, NULL);
    finalize(t.graph, SETTINGS("graph.target=hosted"));
    CU_ASSERT_EQUAL(rig_logged(r, "hosted refused it: only equal vectors"), 1);
    CU_ASSERT(reason_has(t.graph, 0, "only equal vectors"));
    trial_end(&t);
    rig_end(r);
}

TEST(one_message_lists_all_that_is_refused) {
    rig *r = rig_begin();
    trial t = chain(r, SETTINGS("Sin", "Neg", "Cos", "Sin", "Sin", "Sin", "Sin"));
    REQUIRE_OK(set_all(t.graph, SETTINGS("graph.target=hosted", "graph.fallback=off")));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_UNSUPPORTED,
                "refuses Sin, Cos. Sin nodes a, d, e and 2 more: hosted lacks Sin. Cos node c: "
                "hosted lacks Cos");
    trial_end(&t);
    rig_end(r);
}

TEST(a_node_hint_beats_an_operator_hint_and_a_backend_may_overrule_both) {
    rig *r = rig_begin();
    trial t = chain(r, SETTINGS("Neg", "Sin", "Neg"));
    finalize(t.graph, SETTINGS("graph.target=reference", "op.Neg.target=hosted",
                               "op.Sin.target=hosted", "node.c.target=reference"));
    CHECK_TASKS(t.graph, "a@hosted b@reference c@reference");
    trial_end(&t);
    rig_end(r);
}

TEST(a_hint_that_can_have_no_effect_gets_one_warning) {
    rig *r = rig_begin();
    trial t = chain(r, SETTINGS("Neg", "Sin"));
    finalize(t.graph, SETTINGS("op.Nge.target=hosted", "node.c.reuse=off", "node.x*.reuse=off",
                               "op.neg.reuse=off", "op.Conv.reuse=off", "node.a.reuse=off",
                               "node.[ab].reuse=off"));
    finalize(t.graph, NULL);
    CU_ASSERT_EQUAL(
        rig_logged(r, "'op.Nge.target' names no operator; the nearest in the graph is Neg"), 1);
    CU_ASSERT_EQUAL(rig_logged(r, "'node.c.reuse' matches no node"), 1);
    CU_ASSERT_EQUAL(rig_logged(r, "'node.x*.reuse' matches no node"), 1);
    CU_ASSERT_EQUAL(rig_logged(r, "the graph's settings: "), 3);
    trial_end(&t);
    rig_end(r);
}

TEST(a_node_hinted_to_the_cpu_tries_every_cpu_backend_before_the_graphs_target) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor_spec spec = {
        .struct_size = sizeof spec, .type = NNC_FLOAT64, .shape = NNC_SHAPE(4)};
    nnc_graph_add_output(t.graph, unary(t.graph, "y", "Neg", nnc_graph_add_input(t.graph, &spec)),
                         NULL);
    finalize(t.graph, SETTINGS("graph.target=hosted", "node.y.target=cpu"));
    CHECK_TASKS(t.graph, "y@reference");
    CU_ASSERT_FALSE(reason_has(t.graph, 0, "hosted"));
    trial_end(&t);
    rig_end(r);
}

TEST(interleaved_branches_make_few_partitions) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(8));
    const nnc_tensor *a = unary(t.graph, "a", "Neg", x);
    const nnc_tensor *b = unary(t.graph, "b", "Sin", x);
    const nnc_tensor *c = unary(t.graph, "c", "Relu", x);
    const nnc_tensor *d = binary(t.graph, "d", "Max", b, a);
    nnc_graph_add_output(t.graph, binary(t.graph, "e", "Add", c, d), NULL);
    finalize(t.graph, SETTINGS("graph.target=reference", "op.Neg.target=hosted",
                               "op.Relu.target=hosted", "op.Add.target=hosted"));
    CHECK_TASKS(t.graph, "a@hosted c@hosted b@reference d@reference e@hosted");
    trial_end(&t);
    rig_end(r);
}

TEST(a_small_island_stays_on_the_cpu_unless_a_hint_names_its_target) {
    rig *r = rig_begin();
    trial t = chain(r, SETTINGS("Sin", "Neg", "Cos"));
    finalize(t.graph, SETTINGS("graph.target=shared"));
    CU_ASSERT(reason_has(t.graph, 1, "too little work to repay the transfer to shared"));
    CU_ASSERT_PTR_NULL(strstr(tasks_of(t.graph), "shared"));
    finalize(t.graph, SETTINGS("graph.target=reference", "node.b.target=shared"));
    CHECK_TASKS(t.graph,
                "a:map@shared a@reference a:unmap@shared b@shared b:map@shared c@reference "
                "b:unmap@shared");
    trial_end(&t);
    rig_end(r);
}

TEST(an_island_that_repays_its_transfers_goes_to_the_device) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = unary(t.graph, "first", "Sin", trial_input(&t, NNC_SHAPE(4096)));
    for (int i = 0; i < 100; i++)
        x = binary(t.graph, NULL, "Add", x, x);
    nnc_graph_add_output(t.graph, x, NULL);
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=shared"), 1e-5));
    CU_ASSERT(reason_has(t.graph, 1, "the graph's target"));
    trial_end(&t);
    rig_end(r);
}

TEST(aliased_nodes_count_for_their_target_and_folded_or_unused_ones_do_not) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = unary(t.graph, "same", "Identity", trial_input(&t, NNC_SHAPE(8)));
    const nnc_tensor *w = unary(t.graph, "folded", "Sin", trial_weights(&t, NNC_SHAPE(8), 1));
    unary(t.graph, "unused", "Cos", x);
    const nnc_tensor *y = unary(t.graph, "y", "Identity", binary(t.graph, "sum", "Add", x, w));
    nnc_graph_add_output(t.graph, y, NULL);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "hosted"));
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(t.graph, &report));
    REQUIRE(report->node_count == 5 && report->target_count == 1);
    CU_ASSERT_STRING_EQUAL(report->targets[0]->target, "hosted");
    CU_ASSERT_EQUAL(report->targets[0]->node_count, 3);
    CU_ASSERT_STRING_EQUAL(report->nodes[1]->reason, "folded");
    CU_ASSERT_STRING_EQUAL(report->nodes[2]->reason, "unused");
    CU_ASSERT(report->input_bytes == 32 && report->output_bytes == 32 &&
              report->weight_bytes == 32);
    CU_ASSERT_PTR_NULL(nnc_graph_context(t.graph));
    nnc_report_destroy(report);
    trial_end(&t);
    rig_end(r);
}

TEST(a_task_that_cannot_be_prepared_gives_its_node_to_the_next_target) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = unary(t.graph, "sound", "Neg", trial_input(&t, NNC_SHAPE(8)));
    x = binary(t.graph, "faulty_product", "Mul", x, trial_weights(&t, NNC_SHAPE(8), 1));
    nnc_graph_add_output(t.graph, unary(t.graph, "faulty_end", "Abs", x), NULL);
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("node.*.target=shared"), 0));
    const char *tasks = tasks_of(t.graph);
    CU_ASSERT(strstr(tasks, "sound@shared") && !strstr(tasks, "faulty_product@shared") &&
              !strstr(tasks, "faulty_end@shared"));
    CU_ASSERT_EQUAL(rig_logged(r, "its kernel is faulty; falling back"), 1);
    nnc_graph_invalidate(t.graph);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.fallback", "off"));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_UNSUPPORTED,
                "preparing faulty_product on shared: its kernel is faulty");
    trial_end(&t);
    rig_end(r);
}
