/* Constants that are multiplied out ahead of a run make no NaN, and no denormal weight. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdio.h>

static void check_gives(const char *nodes, const char *x, const char *y) {
    char text[512];
    nnc_runtime *runtime = test_runtime(NULL);
    snprintf(text, sizeof text,
             "in x:float32:1,2; w = Constant value_floats=1.0,1.0,-1.0,2.0; "
             "k = Reshape w [2,2]; m = MatMul x k; %s out y;",
             nodes);
    nnc_graph *graph = load_text(runtime, text);
    CU_ASSERT(gives(graph, x, y));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(factors_that_would_overflow_the_weights_stay_apart) {
    check_gives("c = Constant value_floats=0.0,1.0; y = Div m c;", "1,2:2,1", "1,2:inf,4");
    check_gives("c = Constant value_floats=1.0,3.0e38; y = Mul m c;", "1,2:1,0", "1,2:1,3e+38");
    check_gives("a = Mul m 1.0e20; y = Mul a 1.0e20;", "1,2:1,1", "1,2:0,inf");
    check_gives("a = Mul m 4000; b = Mul a 4000; c = Mul b 4000; d = Mul c 4000; e = Mul d 4000; f "
                "= Mul e 4000; "
                "g = Mul f 4000; h = Mul g 4000; i = Mul h 4000; j = Mul i 4000; y = Mul j 4000;",
                "1,2:1,1", "1,2:0,inf");
}

TEST(a_variance_of_zero_and_huge_scalars_make_no_nan) {
    check_gives("u = Expand 1 [2]; z = Expand 0 [2]; y = BatchNormalization x u z u z epsilon=0.0;",
                "1,2:2,-2", "1,2:inf,-inf");
    check_gives("g = Sigmoid x; a = Mul x g; b = Mul a 1.0e30; y = Mul b 1.0e30;", "1,2:0,1",
                "1,2:0,inf");
    check_gives("a = Mul x 1.0e30; b = Mul a 1.0e30; g = Sigmoid b; y = Mul x g;", "1,2:0,1",
                "1,2:0,1");
}

/* An input of one gives the weights themselves. */
TEST(folded_weights_have_no_denormals) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(
        runtime, "in x:float32:1,1; w = Constant value_floats=1.0e-20,2.0; k = Reshape w [1,2]; "
                 "c = Constant value_floats=1.0e-20,3.0; m = MatMul x k; y = Mul m c; out y;");
    CU_ASSERT(gives(graph, "1,1:1", "1,2:0,6"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_layer_that_is_tiny_all_over_keeps_its_results) {
    if (FLUSHED_BELOW > 0)
        test_skip("this processor flushes denormals to zero");
    check_gives("a = Mul m 1.0e-30; b = Mul a 1.0e-10; c = Greater b 0; y = Cast c to=1;",
                "1,2:2,1", "1,2:1,1");
}
