/* What a TensorFlow Lite file says about its model as a whole, and files that are damaged. */
#include "support/listing.h"
#include "support/onnx_text.h"
#include "support/rationed.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <stdlib.h>

#define CASE(path) SOURCE_DIR "/tests/plugins/format_tflite/cases/" path

static nnc_graph *load(nnc_runtime *runtime, const char *path) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(runtime, path, &graph));
    return graph;
}

TEST(inputs_keep_their_layout_type_and_quantization) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load(runtime, CASE("signatures.tflite"));
    const nnc_tensor *image = nnc_graph_input(graph, 0);
    CU_ASSERT_STRING_EQUAL(image->name, "image");
    CU_ASSERT_STRING_EQUAL(nnc_graph_output(graph, 0)->name, "features");
    CU_ASSERT(image->type == NNC_UINT8 && image->layout == NNC_LAYOUT_NHWC);
    REQUIRE(image->quantization.count == 1);
    CU_ASSERT(image->quantization.scales[0] == 0.5F && image->quantization.zero_points[0] == 128);
    CU_ASSERT(nnc_shape_equal(&image->shape, &NNC_SHAPE(NNC_UNKNOWN, NNC_UNKNOWN, NNC_UNKNOWN, 3)));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(placeholder_shapes_give_way_and_only_the_borders_are_transposed) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load(runtime, CASE("signatures.tflite"));
    char left[LISTING_SIZE] = "";
    list_operators_into(graph, left);
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 0, &NNC_SHAPE(2, 17, 30, 3)));
    REQUIRE_OK(nnc_graph_finalize(graph));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_output(graph, 0)->shape, &NNC_SHAPE(2, 5, 8, 16)));
    CU_ASSERT(text_contains(
        left, "Transpose Conv ReduceMean Sigmoid Mul Pad PRelu Concat MaxPool Transpose"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_setting_chooses_the_signature) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.tflite.signature=negate"));
    nnc_graph *graph = load(runtime, CASE("signatures.tflite"));
    CU_ASSERT(gives(graph, "2:1,-2", "2:-1,2"));
    nnc_graph_destroy(graph);
    CHECK_FAILS(nnc_graph_load(runtime, CASE("unsupported.tflite"), &graph), NNC_ERROR_CONFIG,
                "it has none");
    nnc_runtime_destroy(runtime);

    runtime = test_runtime(SETTINGS("plugin.tflite.signature=other"));
    CHECK_FAILS(nnc_graph_load(runtime, CASE("signatures.tflite"), &graph), NNC_ERROR_CONFIG,
                "it has serving_default, negate");
    nnc_runtime_destroy(runtime);
}

TEST(a_wrong_state_setting_is_named) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.tflite.state=kept"));
    nnc_graph *graph = NULL;
    CHECK_FAILS(nnc_graph_load(runtime, CASE("signatures.tflite"), &graph), NNC_ERROR_CONFIG,
                "state is 'kept', but must be carried, reset or exposed");
    nnc_runtime_destroy(runtime);
}

TEST(variables_that_change_are_the_state_of_a_context) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load(runtime, CASE("open_state.tflite"));
    REQUIRE(nnc_graph_input_count(graph) == 1 && nnc_graph_state_count(graph) == 2);
    CU_ASSERT_STRING_EQUAL(nnc_graph_state(graph, 1)->name, "history");
    CU_ASSERT(gives(graph, "2,1:1,2", "2:10,20"));
    nnc_context *context = nnc_graph_context(graph);
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_context_run(context));
    const float *history = nnc_context_output(context, 0, &y);
    REQUIRE(nnc_shape_equal(&y->shape, &NNC_SHAPE(4)));
    CU_ASSERT(history[0] == 10 && history[1] == 20 && history[2] == 20 && history[3] == 40);

    CU_ASSERT(nnc_context_set_input_shapes(context, &NNC_SHAPE(1, 1)) != NNC_OK);
    nnc_context_reset_state(context);
    REQUIRE_OK(nnc_context_set_input_shapes(context, &NNC_SHAPE(1, 1)));
    *(float *)nnc_context_input(context, 0) = 3;
    REQUIRE_OK(nnc_context_run(context));
    history = nnc_context_output(context, 0, &y);
    CU_ASSERT(nnc_shape_equal(&y->shape, &NNC_SHAPE(1)) && history[0] == 30);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(state_can_be_reset_at_every_run) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.tflite.state=reset"));
    nnc_graph *graph = load(runtime, CASE("open_state.tflite"));
    CU_ASSERT_EQUAL(nnc_graph_state_count(graph), 0);
    CU_ASSERT(gives(graph, "2,1:1,2", "2:10,20"));
    REQUIRE_OK(nnc_context_run(nnc_graph_context(graph)));
    const float *history = nnc_context_output(nnc_graph_context(graph), 0, NULL);
    CU_ASSERT(history[0] == 10 && history[1] == 20);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(state_can_be_exposed) {
    nnc_runtime *runtime = test_runtime(SETTINGS("plugin.tflite.state=exposed"));
    nnc_graph *graph = load(runtime, CASE("control/model.tflite"));
    REQUIRE(nnc_graph_input_count(graph) == 2 && nnc_graph_output_count(graph) == 2);
    CU_ASSERT_STRING_EQUAL(nnc_graph_input(graph, 1)->name, "sum");
    REQUIRE_OK(run_text(graph, NULL, "3:1,2,3 3:10,20,30"));
    const float *sum = nnc_context_output(nnc_graph_context(graph), 1, NULL);
    CU_ASSERT(sum[0] == 11 && sum[1] == 22 && sum[2] == 33);
    nnc_graph_destroy(graph);

    graph = load(runtime, CASE("recurrent/model.tflite"));
    CU_ASSERT(nnc_graph_input_count(graph) == 2 + 17 && nnc_graph_output_count(graph) == 1 + 17);
    REQUIRE_OK(nnc_graph_finalize(graph));
    for (size_t i = 0; i < 17; i++)
        CU_ASSERT(nnc_shape_equal(&nnc_graph_input(graph, 2 + i)->shape,
                                  &nnc_graph_output(graph, 1 + i)->shape));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(unsupported_operators_are_listed_together) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    nnc_status status = nnc_graph_load(runtime, CASE("unsupported.tflite"), &graph);
    status = status == NNC_OK ? nnc_graph_finalize(graph) : status;
    static const char *const listed[] = {
        "tflite.SKIP_GRAM",
        "TransformLandmarks (in a version other than 2)",
        "tflite.Mystery",
        "tflite.TRANSPOSE (with a computed permutation)",
        "STRIDED_SLICE (with computed strides)",
        "REVERSE_V2 (with computed axes)",
        "ARG_MAX (with a computed axis)",
        "MIRROR_PAD (symmetric, with computed amounts)",
        "SPACE_TO_BATCH_ND (without one or two constant block sizes)",
        "FlexErf (TensorFlow's own: convert without SELECT_TF_OPS",
        "MUL (of complex numbers)",
        "FULLY_CONNECTED (with shuffled weights)",
        "LSTM (with the basic kernel)",
        "CAST (to this type)"};
    for (size_t i = 0; i < NNC_COUNT(listed); i++)
        CHECK_FAILS(status, NNC_ERROR_UNSUPPORTED, listed[i]);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_task_bundle_is_named) {
    static const char bundle[] = "\0\0PK\3\4 and the rest of a zip archive";
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    CHECK_FAILS(nnc_graph_load_memory(runtime, bundle, sizeof bundle, &graph),
                NNC_ERROR_UNSUPPORTED,
                "a MediaPipe task bundle, a zip archive of models: unzip it");
    nnc_runtime_destroy(runtime);
}

TEST(an_assignment_in_a_branch_is_refused_rather_than_lost) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    CHECK_FAILS(nnc_graph_load(runtime, CASE("assigned_in_branch.tflite"), &graph),
                NNC_ERROR_UNSUPPORTED,
                "subgraph 1: operator 1 (ASSIGN_VARIABLE): it is not supported");
    nnc_runtime_destroy(runtime);
}

TEST(calls_nest_up_to_the_configured_limit) {
    nnc_runtime *runtime = test_runtime(SETTINGS("limits.nesting=200"));
    nnc_graph *graph = NULL;
    CHECK_FAILS(nnc_graph_load(runtime, CASE("endless_call.tflite"), &graph), NNC_ERROR_LIMIT,
                "operator 0 (CALL): subgraphs nest past limits.nesting = 200");
    nnc_runtime_destroy(runtime);
}

TEST(every_truncation_is_reported) {
    nnc_runtime *runtime = test_runtime(NULL);
    size_t size = 0;
    const char *whole = scratch_read(CASE("compressed_weights/model.tflite"), &size);
    /* The last bytes may be padding. */
    for (size_t kept = 8; kept < size - 4; kept++) {
        char *part = malloc(kept);
        nnc_graph *graph = NULL;
        REQUIRE(part);
        CHECK_FAILS(nnc_graph_load_memory(runtime, memcpy(part, whole, kept), kept, &graph),
                    NNC_ERROR_MODEL, "truncated or damaged");
        free(part);
    }
    nnc_runtime_destroy(runtime);
}

/* Under AddressSanitizer each object is an allocation of its own, so only a sample fails. */
#ifdef __SANITIZE_ADDRESS__
enum { FAILURE_STEP = 7 };
#else
enum { FAILURE_STEP = 1 };
#endif

/* True once no allocation was left to fail. */
static bool try_with_one_failure(nnc_runtime *runtime, ration *counts, const char *path,
                                 long before) {
    const long live = counts->live;
    nnc_graph *graph = NULL;
    counts->left = before;
    nnc_status status = nnc_graph_load(runtime, path, &graph);
    status = status == NNC_OK ? nnc_graph_finalize(graph) : status;
    const bool finished = counts->left >= 0;
    counts->left = -1;
    CU_ASSERT(status == NNC_OK || (!finished && status == NNC_ERROR_NO_MEMORY));
    nnc_graph_destroy(graph);
    CU_ASSERT(before < 0 || counts->live == live);
    return finished;
}

TEST(any_allocation_may_fail) {
    ration counts = {-1};
    nnc_runtime *runtime = NULL;
    const nnc_runtime_options options = {sizeof options, BUILD_DIR "/etc/nncore.ini",
                                         SETTINGS("run.threads=1", "memory.planner=naive"),
                                         rationed_allocator(&counts)};
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    const char *paths[] = {CASE("compressed_weights/model.tflite"), CASE("control/model.tflite"),
                           CASE("quantized/model.tflite")};
    for (size_t i = 0; i < NNC_COUNT(paths); i++)
        for (long before = -1; !try_with_one_failure(runtime, &counts, paths[i], before);)
            before += before < 0 ? 1 : FAILURE_STEP;
    nnc_runtime_destroy(runtime);
}
