/* What plugins add to the operators: lowerings, decompositions and 16-bit arithmetic. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdio.h>

static nnc_runtime *runtime_with_fixture(void) {
    return test_runtime(SETTINGS("plugin.narrow.file=" NARROW_PLUGIN));
}

TEST(a_plugin_lowers_an_operator_by_a_value_of_the_run) {
    nnc_runtime *runtime = runtime_with_fixture();
    nnc_graph *graph = load_text(runtime, "in x:float32:2 n:int64:1; y = my.Repeat x n; out y;");
    CU_ASSERT(gives(graph, "2:1,2 1:2", "4:1,2,1,2"));
    CU_ASSERT(gives(graph, "2:1,2 1:3", "6:1,2,1,2,1,2"));
    nnc_graph_destroy(graph);
    graph = load_text(runtime, "in x:float32:2; y = my.Square x; out y;");
    CU_ASSERT(gives(graph, "2:3,-2", "2:9,4"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_faulty_lowering_is_named) {
    static const char *const faults[][2] = {
        {"in x:float32:2; y = my.Endless x; out y;", "plugin narrow lowers Endless without end"},
        {"in x:float32:2; y = my.Idle x; out y;", "plugin narrow gave no tensor"}};
    nnc_runtime *runtime = runtime_with_fixture();
    for (size_t i = 0; i < NNC_COUNT(faults); i++) {
        nnc_graph *graph = load_text(runtime, faults[i][0]);
        CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_PLUGIN, faults[i][1]);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(canonical_operators_need_neither_standard_plugin) {
    nnc_runtime *runtime =
        test_runtime(SETTINGS("plugin.ops_onnx.enabled=off", "plugin.passes_standard.enabled=off"));
    nnc_graph *graph =
        load_text(runtime, "in x:float32:2; a = Relu x; y = ArgMax a keepdims=0; out y;");
    CU_ASSERT(gives(graph, "2:-3,2", ":1") && !nnc_graph_pass(graph, 0));
    nnc_graph_destroy(graph);
    graph = load_text(runtime, "in x:float32:2; y = Flatten x; out y;");
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_UNSUPPORTED, "operator: Flatten");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

static nnc_status list_types(void *text, const nnc_builder *builder, nnc_graph *graph) {
    enum { CAPACITY = 256 };
    size_t used = 0;
    for (const nnc_node *node = NULL; used < CAPACITY && (node = builder->next_node(graph, node));)
        if (!nnc_tensor_is_constant(node->outputs[0]))
            used +=
                (size_t)snprintf((char *)text + used, CAPACITY - used, "%s%s%zu", used ? " " : "",
                                 node->op, 8 * nnc_type_size(node->outputs[0]->type));
    return NNC_OK;
}

/* The input x is 2048 and 1, in halves. `left` lists each operator with the bits of its result. */
static void check_halves(const char *target, const char *nodes, const char *left, float first) {
    char text[256], listed[256] = "";
    nnc_runtime *runtime = runtime_with_fixture();
    snprintf(text, sizeof text, "in x:float16:2; one = Expand 1 [2]; h = Cast one to=10; %s out y;",
             nodes);
    nnc_graph *graph = load_text(runtime, text);
    const nnc_pass lister = {sizeof lister, NNC_PHASE_AFTER_TARGETS, "list", NULL, list_types,
                             listed};
    REQUIRE_OK(nnc_graph_add_pass(graph, &lister));
    REQUIRE_OK(nnc_graph_set(graph, "graph.target", target));
    REQUIRE_OK(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    uint16_t *x = nnc_context_input(context, 0);
    x[0] = nnc_float_to_half(2048);
    x[1] = nnc_float_to_half(1);
    REQUIRE_OK(nnc_context_run(context));
    const float y = nnc_half_to_float(*(const uint16_t *)nnc_context_output(context, 0, NULL));
    if (y != first || strcmp(listed, left) != 0) {
        printf("\n    %s gave %g by \"%s\"\n", nodes, y, listed);
        CU_FAIL("halves went wrong");
    }
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_backend_may_claim_halves_before_they_are_widened) {
    /* In halves, 2048 + 1 is 2048. */
    check_halves("narrow", "a = Add x h; y = Add a h;", "Add16 Add16", 2048);
    check_halves("cpu", "a = Add x h; y = Add a h;", "Cast32 Add32 Add32 Cast16", 2050);
    check_halves("narrow", "a = Add x h; b = Neg a; y = Add b h;",
                 "Add16 Cast32 Neg32 Cast16 Add16", -2047);
    check_halves("narrow", "m = ReduceMin x; y = Add x m;", "Cast32 ReduceMin32 Add32 Cast16",
                 2048);
}

TEST(the_steps_of_a_lowering_stay_wide) {
    check_halves("narrow", "y = Sum x h h;", "Cast32 Add32 Add32 Cast16", 2050);
}
