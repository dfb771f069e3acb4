/* Nodes before a loaded graph's inputs, and after its tensors. */
#include "support/onnx_text.h"
#include "support/trial.h"

static const nnc_tensor *add_input(nnc_graph *graph, const char *name, nnc_type type,
                                   nnc_shape shape) {
    const nnc_tensor_spec spec = {sizeof spec, .name = name, .type = type, .shape = shape};
    return nnc_graph_add_input(graph, &spec);
}

static const nnc_tensor *negated(nnc_graph *graph, const nnc_tensor *x) {
    return nnc_graph_apply(graph, "Neg", NNC_INPUTS(x), NNC_NO_ATTRS);
}

TEST(nodes_go_before_an_input_and_after_any_tensor) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph =
        load_text(runtime, "in a:float32:2 b:float32:2; s = Add a b; y = Mul s a; out y;");
    REQUIRE_OK(nnc_graph_feed_input(
        graph, 0, negated(graph, add_input(graph, "c", NNC_INT32, NNC_SHAPE(2)))));
    REQUIRE_OK(nnc_graph_add_output(graph, negated(graph, nnc_graph_find_tensor(graph, "s")), "t"));
    CU_ASSERT(nnc_graph_input_count(graph) == 2 && !nnc_graph_find_tensor(graph, "nothing"));
    CU_ASSERT_STRING_EQUAL(nnc_graph_input(graph, 0)->name, "b");
    CU_ASSERT(gives(graph, "2:10,20 2:1,2", "2:-9,-36 2:-9,-18"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

/* The new nodes come last by their numbers, and wait for a later stage. */
TEST(a_fed_input_reaches_branches_and_later_stages) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in x:int64:1,n c:bool:; d = Add x x;"
                                          "y = If c then_branch={ e = Add d x; out e; } "
                                          "else_branch={ out x; }; out y;");
    const nnc_tensor *flags = add_input(graph, "flags", NNC_FLOAT32, NNC_SHAPE(4));
    const nnc_tensor *places = nnc_graph_apply(graph, "NonZero", NNC_INPUTS(flags), NNC_NO_ATTRS);
    REQUIRE_OK(nnc_graph_feed_input(graph, 0, negated(graph, places)));
    CU_ASSERT(gives(graph, ":1 4:0,5,0,5", "1,2:-3,-9"));
    CU_ASSERT(gives(graph, ":0 4:0,0,5,0", "1,1:-2"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(what_cannot_feed_an_input_is_refused) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in x:float32:2; y = Abs x; out y;");
    const nnc_tensor *y = nnc_graph_find_tensor(graph, "y");
    CHECK_FAILS(nnc_graph_feed_input(graph, 0, y), NNC_ERROR_ARGUMENT, "fed from itself");
    CHECK_FAILS(nnc_graph_feed_input(graph, 1, y), NNC_ERROR_ARGUMENT, "there is no input 1");
    CHECK_FAILS(nnc_graph_feed_input(graph, 0, NULL), NNC_ERROR_ARGUMENT, "not a tensor of this");
    REQUIRE_OK(nnc_graph_feed_input(graph, 0, add_input(graph, "z", NNC_FLOAT32, NNC_SHAPE(3))));
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_MODEL, "is 3, but was stated to be 2");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
