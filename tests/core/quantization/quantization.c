/* The rounding rule, on values worked out from docs/quantization.md, and which groups fold. */
#include "support/listing.h"
#include "support/onnx_text.h"
#include "support/quantized.h"
#include "support/scratch.h"

#include <stdio.h>

#define ZERO_POINTS "z = Cast #0 to=3; u = Cast #128 to=2; "

static void check_values(const char *model, const char *inputs, const char *outputs) {
    for (int i = 0; i < 2; i++) {
        nnc_runtime *runtime =
            test_runtime(SETTINGS(i ? "graph.target=cpu" : "graph.target=reference"));
        nnc_graph *graph = load_text(runtime, model);
        CU_ASSERT(gives(graph, inputs, outputs));
        nnc_graph_destroy(graph);
        nnc_runtime_destroy(runtime);
    }
}

TEST(ties_go_to_even_and_the_range_clamps) {
    check_values("in x:float32:9; " ZERO_POINTS
                 "q = QuantizeLinear x 2.0 z; y = Cast q to=6; out y;",
                 "9:1,3,5,-1,-3,254.9,300,-inf,nan", "9:0,2,2,0,-2,127,127,-128,-128");
    /* The sums are 2, 6, 10 and -6, and the factor is a quarter. */
    check_values("in a:int8:4,2 b:int8:2,1; " ZERO_POINTS
                 "y = QLinearMatMul a 0.5 z b 0.5 z 1.0 u; out y;",
                 "4,2:1,0,0,2,2,2,-3,0 2,1:2,3", "4,1:128,130,130,126");
    check_values("in a:int8:3 b:uint8:3; " ZERO_POINTS
                 "q = com.microsoft.QLinearAdd a 1.0 z b 1.0 u 3.0 z; y = Cast q to=6; out y;",
                 "3:1,127,-128 3:129,255,0", "3:1,85,-85");
}

/* A pair of such products passes 16 bits, at which AVX2's multiplication of bytes saturates. */
TEST(extreme_products_are_exact) {
    check_values("in a:uint8:1,4 b:int8:4,2; y = MatMulInteger a b; out y;",
                 "1,4:255,255,255,255 4,2:-128,127,-128,127,-128,127,-128,127",
                 "1,2:-130560,129540");
}

TEST(sums_that_would_pass_32_bits_do_not_wrap) {
    /* 70,000 products of 255 and 127. */
    check_values("in v:uint8:1; o = Cast #0 to=2; " ZERO_POINTS
                 "a = Expand v [1,70000]; k = Cast #127 to=3; b = Expand k [70000,1];"
                 "y = QLinearMatMul a 1.0 o b 1.0 z 100000000.0 u; out y;",
                 "1:255", "1,1:151");
    /* The weights' steps are so fine that the bias is 10^11 of them. */
    check_values("in a:int8:1,1,1; " ZERO_POINTS
                 "x = DequantizeLinear a 1.0 z; k = Cast [100] to=3; j = Reshape k [1,1,1];"
                 "w = DequantizeLinear j 0.0000000001 z; b = Cast [10] to=1; r = Conv x w b;"
                 "y = QuantizeLinear r 1.0 z; out y;",
                 "1,1,1:5", "1,1,1:10");
    check_values("in a:int8:1,1,1 b:float32:1; " ZERO_POINTS
                 "x = DequantizeLinear a 1.0 z; k = Cast [100] to=3; j = Reshape k [1,1,1];"
                 "w = DequantizeLinear j 0.0000000001 z; r = Conv x w b;"
                 "y = QuantizeLinear r 1.0 z; out y;",
                 "1,1,1:5 1:10", "1,1,1:10");
    check_values("in v:uint8:1; o = Cast #0 to=2; a = Expand v [1,1,3000,3000];"
                 "x = DequantizeLinear a 1.0 o; r = GlobalAveragePool x;"
                 "y = QuantizeLinear r 4.0 o; out y;",
                 "1:240", "1,1,1,1:60");
}

TEST(depthwise_integer_convolutions_are_exact) {
    check_values("in a:uint8:1,2,2 b:int8:2,1,2; " ZERO_POINTS
                 "y = ConvInteger a b u group=2; out y;",
                 "1,2,2:255,0,0,0 2,1,2:127,-128,-128,-128", "1,2,1:32513,32768");
}

TEST(dynamic_quantization_covers_zero) {
    const char *model = "in x:float32:3; y s z = DynamicQuantizeLinear x; out y s z;";
    check_values(model, "3:2,255,510", "3:1,128,255 :2 :0");
    check_values(model, "3:-100,0,155", "3:0,100,255 :1 :100");
    check_values(model, "3:0,0,0", "3:0,0,0 :1 :0");
}

TEST(wrong_parameters_are_named) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 0);
    nnc_graph_add_output(
        t.graph,
        trial_quantize(&t, trial_input(&t, NNC_SHAPE(2)), (test_encoding){NNC_INT8, 1, 200}), NULL);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_MODEL, "zero points within the type");
    trial_end(&t);
    nnc_graph *graph = load_text(runtime, "in x:int8:2,3; y = DequantizeLinear x <2>; out y;");
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_MODEL, "scale or zero point");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

/* ---- Folding ---- */

/* The float input x, and weights w for a convolution and m for a product, are all quantized. */
#define GROUPS                                                                                     \
    "in f:float32:1,4,5,5; " ZERO_POINTS                                                           \
    "xq = QuantizeLinear f 0.01 u; x = DequantizeLinear xq 0.01 u; "                               \
    "s = Cast [1,2,3,4] to=1; s4 = Mul s 0.01; z4 = Expand z [4]; "                                \
    "wq = QuantizeLinear <4,4,3,3> s4 z4 axis=0; w = DequantizeLinear wq s4 z4 axis=0; "           \
    "mq = QuantizeLinear <5,4> 0.01 z; m = DequantizeLinear mq 0.01 z; "
#define REQUANTIZED "q = QuantizeLinear r 0.05 z; y = DequantizeLinear q 0.05 z; out y;"

/* Without rewrites the graph computes in floats, which may round to the next step. */
static void check_folding(const char *nodes, const char *ending, const char *wanted) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = {.graph = load_text(runtime, scratch_format(GROUPS "%s %s", nodes, ending)),
               .seed = 1};
    char left[LISTING_SIZE] = "";
    list_operators_into(t.graph, left);
    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 0.06));
    if (strcmp(left, wanted) != 0) {
        printf("\n    %s\n    wanted \"%s\", left \"%s\"\n", nodes, wanted, left);
        CU_FAIL("other nodes are left");
    }
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(groups_become_integer_nodes) {
    static const char *const cases[][2] = {
        {"r = Conv x w <4>;", "Conv"},
        {"c = Conv x w; r = Relu c;", "Conv Clip"},
        {"c = Conv x w; r = Clip c -7.0 7.0;", "Conv"},
        {"p = Pad x [0,0,1,0,0,0,0,2]; r = Conv p w;", "Conv"},
        {"p = Pad x [0,0,1,0,0,0,0,2] mode=edge; r = Conv p w;", "Pad Conv"},
        {"v = Reshape x [20,5]; r = Gemm v m <4>;", "Reshape MatMul"},
        {"t = Transpose x perm=0,1,3,2; r = MatMul x t;", "MatMul"},
        {"c = Conv x w pads=1,1,1,1; k = QuantizeLinear c 0.05 z; "
         "d = DequantizeLinear k 0.05 z; r = Add x d;",
         "Conv Add"},
        {"r = Add x x;", "Lookup"},
        {"g = Sigmoid x; k = QuantizeLinear g 0.008 u; d = DequantizeLinear k 0.008 u; "
         "r = Mul x d;",
         "Lookup"},
        {"g = Sigmoid x; h = Mul x g; r = Mul h 3.0;", "Lookup"},
        {"c = Conv x w pads=1,1,1,1; r = Concat c x axis=1;", "Conv Quantize Concat"},
        {"r = Concat x <1,2,5,5> axis=1;", "Quantize Concat"},
        {"p = Pad x [0,0,0,0,1,0,0,0]; r = Conv p w;", "Pad Conv"},
        {"r = MaxPool x kernel_shape=2,2;", "MaxPool Quantize"},
        {"r = ReduceSum x [2] keepdims=0;", "ReduceSum Reshape"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++)
        check_folding(cases[i][0], REQUANTIZED,
                      scratch_format("Quantize %s Dequantize", cases[i][1]));
}

TEST(near_misses_compute_floats) {
    check_folding("r = Conv f w;", REQUANTIZED, "Conv Quantize Dequantize");
    check_folding("r = Mul x <5>;", REQUANTIZED, "Quantize Dequantize Mul Quantize Dequantize");
    check_folding("v = DequantizeLinear wq s4 z4 axis=1; r = Conv x v;", REQUANTIZED,
                  "Quantize Dequantize Conv Quantize Dequantize");
    check_folding("p = Pad x [0,0,1,0,0,0,0,2] 0.333; r = Conv p w;", REQUANTIZED,
                  "Quantize Dequantize Pad Conv Quantize Dequantize");
    check_folding("r = Conv x w;",
                  "q = QuantizeLinear r 0.05 z; y = DequantizeLinear q 0.05 z; out y r;",
                  "Quantize BitCast ConvInteger Quantize Dequantize");
}

TEST(scales_and_biases_join_an_integer_product) {
    const char *product = "a as az = DynamicQuantizeLinear f; p = MatMulInteger a mq az; c = Cast "
                          "p to=1; k = Mul as s4; r = Mul c k;";
    check_folding(product, "y = Add r <4>; out y;", "DynamicQuantizeLinear MatMulInteger");
    check_folding(product, "y = Add r <5,1>; out y;", "DynamicQuantizeLinear MatMulInteger Add");
    check_folding("", "y = com.microsoft.DynamicQuantizeMatMul f mq s4 z4 <4>; out y;",
                  "DynamicQuantizeLinear MatMulInteger");
}
