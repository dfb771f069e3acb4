/* Listing, disabling and adding passes. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <nncore/report.h>

static const char model[] = "in x:float32:2; a = Mul x 1; b = Neg a; y = Add b 10; out y;";

static nnc_status neg_to_abs(void *user, const nnc_builder *builder, nnc_graph *graph) {
    ++*(int *)user;
    for (const nnc_node *node = NULL; (node = builder->next_node(graph, node));)
        if (nnc_node_is(node, "Neg"))
            builder->replace(graph, node->outputs[0],
                             builder->apply(graph, "Abs", 1, node->outputs, NNC_NO_ATTRS));
    return builder->status(graph);
}

static uint32_t task_count(nnc_graph *graph) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    const uint32_t count = report->task_count;
    nnc_report_destroy(report);
    return count;
}

TEST(an_added_pass_runs_in_either_phase_until_it_is_disabled) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (int32_t phase = NNC_PHASE_BEFORE_TARGETS; phase <= NNC_PHASE_AFTER_TARGETS; phase++) {
        nnc_graph *graph = load_text(runtime, model);
        int calls = 0;
        REQUIRE_OK(nnc_graph_add_pass(
            graph, &(nnc_pass){sizeof(nnc_pass), phase, "mine", NULL, neg_to_abs, &calls}));
        CU_ASSERT(gives(graph, "2:1,-2", "2:11,12"));
        nnc_graph_invalidate(graph);
        REQUIRE_OK(nnc_graph_set(graph, "graph.disable_passes", "affine, Mine"));
        CU_ASSERT(gives(graph, "2:1,-2", "2:9,12"));
        CU_ASSERT_EQUAL(calls, 1);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(passes_are_listed_in_running_order) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, model);
    const char *first = nnc_graph_pass(graph, 0)->name;
    nnc_pass pass = {sizeof pass, NNC_PHASE_AFTER_TARGETS, "late", NULL, neg_to_abs};
    REQUIRE_OK(nnc_graph_add_pass(graph, &pass));
    CHECK_FAILS(nnc_graph_add_pass(graph, &pass), NNC_ERROR_ARGUMENT, "a pass 'late' already");
    pass = (nnc_pass){sizeof pass, NNC_PHASE_BEFORE_TARGETS, "early", "late", neg_to_abs};
    CHECK_FAILS(nnc_graph_add_pass(graph, &pass), NNC_ERROR_ARGUMENT, "in the other phase");
    pass.before = "afine";
    CHECK_FAILS(nnc_graph_add_pass(graph, &pass), NNC_ERROR_ARGUMENT, "the nearest is 'affine'");
    pass.before = first;
    REQUIRE_OK(nnc_graph_add_pass(graph, &pass));
    pass = (nnc_pass){sizeof pass, NNC_PHASE_BEFORE_TARGETS, "middle", NULL, neg_to_abs};
    REQUIRE_OK(nnc_graph_add_pass(graph, &pass));
    size_t count = 0;
    while (nnc_graph_pass(graph, count))
        count++;
    CU_ASSERT_STRING_EQUAL(nnc_graph_pass(graph, 0)->name, "early");
    CU_ASSERT_STRING_EQUAL(nnc_graph_pass(graph, count - 2)->name, "middle");
    CU_ASSERT_STRING_EQUAL(nnc_graph_pass(graph, count - 1)->name, "late");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(settings_turn_the_cores_passes_off) {
    nnc_runtime *runtime = test_runtime(SETTINGS("graph.target=reference"));
    nnc_graph *graph = load_text(runtime, model);
    CU_ASSERT_EQUAL(task_count(graph), 2);
    REQUIRE_OK(nnc_graph_set(graph, "graph.disable_passes", "neutral_operations"));
    CU_ASSERT_EQUAL(task_count(graph), 3);
    REQUIRE_OK(nnc_graph_set(graph, "graph.disable_passes", "clip"));
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_CONFIG, "the nearest is 'clips'");
    REQUIRE_OK(nnc_graph_set(graph, "graph.rewrites", "off"));
    CU_ASSERT_EQUAL(task_count(graph), 3);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

enum {
    WRONG_SHAPE,
    CYCLE,
    SILENT_FAILURE,
    NEW_INPUT,
    NEW_OUTPUT,
    NEW_SUBGRAPH,
    NO_REPLACEMENT,
    NO_FAULT
};

/* Without a fault, it makes the input a constant. */
static nnc_status meddle(void *user, const nnc_builder *builder, nnc_graph *graph) {
    const int fault = *(const int *)user;
    const int64_t count = fault == WRONG_SHAPE ? 1 : 2;
    const nnc_tensor *x = nnc_graph_input(graph, 0);
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = NNC_FLOAT32,
                                  .shape = NNC_SHAPE(count),
                                  .data = NNC_LIST(float, 3, 4),
                                  .data_size = (size_t)count * sizeof(float)};
    if (fault == SILENT_FAILURE)
        return NNC_ERROR_PLUGIN;
    if (fault == CYCLE)
        builder->replace(graph, x, nnc_graph_output(graph, 0));
    else if (fault == NEW_INPUT)
        builder->add_input(graph, &spec);
    else if (fault == NEW_OUTPUT)
        builder->add_output(graph, x, NULL);
    else if (fault == NEW_SUBGRAPH)
        builder->add_subgraph(graph);
    else
        builder->replace(graph, x,
                         fault == NO_REPLACEMENT ? NULL : builder->add_constant(graph, &spec));
    return NNC_OK;
}

TEST(a_faulty_pass_is_named_and_leaves_the_graph_usable) {
    static const struct {
        nnc_status status;
        const char *message;
    } failures[] = {
        [WRONG_SHAPE] = {NNC_ERROR_ARGUMENT, "pass 'meddle': 'x' (float32, 2) cannot be replaced"},
        [CYCLE] = {NNC_ERROR_ARGUMENT, "depend on itself"},
        [SILENT_FAILURE] = {NNC_ERROR_PLUGIN, "pass 'meddle': it failed"},
        [NEW_INPUT] = {NNC_ERROR_STATE, "cannot add an input"},
        [NEW_OUTPUT] = {NNC_ERROR_STATE, "cannot add an output"},
        [NEW_SUBGRAPH] = {NNC_ERROR_STATE, "cannot add a subgraph"},
        [NO_REPLACEMENT] = {NNC_ERROR_ARGUMENT, "takes two tensors"},
    };
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, model);
    int fault = 0;
    REQUIRE_OK(nnc_graph_add_pass(
        graph, &(nnc_pass){sizeof(nnc_pass), 0, "meddle", NULL, meddle, &fault}));
    for (; fault < NO_FAULT; fault++)
        CHECK_FAILS(nnc_graph_finalize(graph), failures[fault].status, failures[fault].message);
    CU_ASSERT(gives(graph, "2:1,-2", "2:7,6"));
    CU_ASSERT(task_count(graph) <= 1);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
