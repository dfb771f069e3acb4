/* Lazy folding, and the identities of constants. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <nncore/report.h>

/* Fills with twos, and counts its calls; fails while the count is negative. */
static int32_t fill_twos(void *user, const nnc_tensor *tensor, void *data) {
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++)
        ((float *)data)[i] = 2;
    return ++*(int *)user > 0;
}

TEST(weights_are_read_only_to_be_packed_and_not_again_for_a_new_shape) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    int calls = -1;
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .name = "w",
                                  .type = NNC_FLOAT32,
                                  .shape = NNC_SHAPE(1, 100),
                                  .fill = fill_twos,
                                  .fill_user = &calls};
    const nnc_tensor *w = nnc_graph_add_constant(t.graph, &spec);
    w = nnc_graph_apply(t.graph, "Neg", NNC_INPUTS(w), NNC_NO_ATTRS);
    const nnc_tensor *y = nnc_graph_apply(
        t.graph, "MatMul", NNC_INPUTS(trial_input(&t, NNC_SHAPE(-1, 1)), w), NNC_NO_ATTRS);
    REQUIRE_OK(nnc_graph_add_output(
        t.graph, nnc_graph_apply(t.graph, "ReduceSum", NNC_INPUTS(y), NNC_NO_ATTRS), NULL));
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(t.graph, &report));
    nnc_report_destroy(report);
    CU_ASSERT_EQUAL(calls, -1);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_IO, "the accessor of constant 'w' failed");
    CU_ASSERT(gives(t.graph, "2,1:1,2", "1,1:-600"));
    nnc_graph_invalidate(t.graph);
    CU_ASSERT(gives(t.graph, "3,1:1,2,3", "1,1:-1200"));
    CU_ASSERT_EQUAL(calls, 1);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static int32_t fill_with(void *value, const nnc_tensor *tensor, void *data) {
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++)
        ((float *)data)[i] = *(const float *)value;
    return 1;
}

TEST(an_accessor_that_changes_its_bytes_is_caught) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    float value = 2;
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .name = "w",
                                  .type = NNC_FLOAT32,
                                  .shape = NNC_SHAPE(100),
                                  .fill = fill_with,
                                  .fill_user = &value};
    const nnc_tensor *w = nnc_graph_add_constant(t.graph, &spec);
    const char *const ops[] = {"Neg", "Abs", "Sqrt"};
    for (size_t i = 0; i < NNC_COUNT(ops); i++) {
        nnc_graph_invalidate(t.graph);
        REQUIRE_OK(nnc_graph_add_output(
            t.graph, nnc_graph_apply(t.graph, ops[i], NNC_INPUTS(w), NNC_NO_ATTRS), NULL));
        value = i < 2 ? 2 : 3;
        if (i < 2)
            REQUIRE_OK(nnc_graph_finalize(t.graph));
    }
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_IO, "'w' failed: it gave other bytes");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static nnc_status replace_weights(void *value, const nnc_builder *builder, nnc_graph *graph) {
    const nnc_tensor *weights = builder->next_node(graph, NULL)->inputs[1];
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = NNC_FLOAT32,
                                  .shape = weights->shape,
                                  .fill = fill_with,
                                  .fill_user = value};
    return builder->replace(graph, weights, builder->add_constant(graph, &spec));
}

TEST(weights_that_a_pass_fills_are_not_taken_for_those_of_an_earlier_finalization) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph =
        load_text(runtime, "in x:float32:1,2; m = MatMul x <2,200>; y = ReduceMax m; out y;");
    float value = 2;
    const nnc_pass pass = {sizeof pass, .name = "fill", .run = replace_weights, .user = &value};
    REQUIRE_OK(nnc_graph_add_pass(graph, &pass));
    CU_ASSERT(gives(graph, "1,2:1,2", "1,1:6"));
    nnc_graph_invalidate(graph);
    value = 3;
    CU_ASSERT(gives(graph, "1,2:1,2", "1,1:9"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(constants_that_depend_on_shapes_change_with_them) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph =
        load_text(runtime, "in x:float32:n a:float32:1,2; n = Size x; f = Cast n to=1; "
                           "w = Expand f [2,200]; m = MatMul a w; y = ReduceMax m; out y;");
    CU_ASSERT(gives(graph, "3: 1,2:1,1", "1,1:6"));
    nnc_graph_invalidate(graph);
    CU_ASSERT(gives(graph, "4: 1,2:1,1", "1,1:8"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_long_chain_of_constants_folds) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *one = trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(1), &(float){1});
    const nnc_tensor *sum = one;
    for (int i = 1; i < 20000; i++)
        sum = nnc_graph_apply(t.graph, "Add", NNC_INPUTS(sum, one), NNC_NO_ATTRS);
    nnc_graph_add_output(t.graph, sum, NULL);
    CU_ASSERT(gives(t.graph, "", "1:20000"));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(a_failure_in_folding_names_its_node) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph =
        load_text(runtime, "in x:float32:2; s = Gather [1,2] [5]; y = Reshape x s; out y;");
    CU_ASSERT(nnc_graph_finalize(graph) != NNC_OK && strstr(nnc_last_error(), "node 's' (Gather)"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
