/* What exporters write that ONNX Runtime cannot confirm one node at a time. */
#include "support/onnx_text.h"
#include "support/trial.h"

static void check(const char *model, const char *inputs, const char *outputs) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, model);
    CU_ASSERT(gives(graph, inputs, outputs));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

static void check_fails(const char *model, const char *inputs, nnc_status status,
                        const char *text) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, model);
    CHECK_FAILS(run_text(graph, NULL, inputs), status, text);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

// clang-format off

TEST(a_sequence_holds_tensors_of_any_shapes) {
    check("in x:float32:5; s = SplitToSequence x #2; a = SequenceAt s #-1; t = SequenceErase s #1; "
          "u = SequenceInsert t a #0; n = SequenceLength u; y = ConcatFromSequence u axis=0; out y n;",
          "5:1,2,3,4,5", "4:5,1,2,5 :3");
    check("in x:float32:2,2; s = SplitToSequence x axis=1 keepdims=0; y = ConcatFromSequence s axis=0 new_axis=1; out y;",
          "2,2:1,2,3,4", "2,2:1,3,2,4");
    check("in x:float32:3 n:int64:2; s = SplitToSequence x n; y = SequenceAt s #1; out y;", "3:1,2,3 2:1,2", "2:2,3");
    check_fails("in x:float32:2; s = SequenceConstruct x; y = SequenceAt s #1; out y;", "2:1,2",
                NNC_ERROR_MODEL, "position 1 is outside a sequence of 1");
}

#define LOOP(element)                                                                              \
    "in x:float32:3,2 n:int64:; rows = SplitToSequence x keepdims=0; e = SequenceEmpty; "         \
    "s = Loop n true e body={ in i c l; r = SequenceAt rows i; " element                           \
    " m = SequenceInsert l v; d = Identity c; out d m; }; y = ConcatFromSequence s axis=0; out y;"

TEST(a_loop_builds_a_list_of_one_shape) {
    check(LOOP("v = Neg r;"), "3,2:1,2,3,4,5,6 :3", "6:-1,-2,-3,-4,-5,-6");
    check(LOOP("v = Neg r;"), "3,2:1,2,3,4,5,6 :1", "2:-1,-2");
    check_fails(LOOP("k = Add i [1]; v = Slice r [0] k;"), "3,2:1,2,3,4,5,6 :2", NNC_ERROR_UNSUPPORTED, "differ in shape");
}

TEST(negative_pads_add_cells_that_hold_the_bias) {
    check("in x:float32:1,1,2; w = Expand 2 [1,1,1]; b = Expand 10 [1]; y = ConvTranspose x w b strides=2 pads=-1,-1; out y;",
          "1,1,2:1,2", "1,1,5:10,12,10,14,10");
}

TEST(erfc_keeps_its_tail) {
    check("in x:float32:2; y = Erfc x; out y;", "2:0,5", "2:1,1.53746e-12");
}

TEST(an_unknown_category_fails_the_run) {
    check_fails("in x:int64:2; y = ai.onnx.ml.OneHotEncoder x cats_int64s=1,5 zeros=0; out y;", "2:5,3",
                NNC_ERROR_ARGUMENT, "out of range");
}
