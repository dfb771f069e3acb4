/* Each rewrite on what it should match, and on near misses. Every graph is checked for what is left
 * of it, and against the reference backend without rewrites. */
#include "support/listing.h"
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdio.h>

typedef struct rewrite_case {
    const char *shape; /* of the input x; the output is y */
    const char *nodes;
    const char *left;
} rewrite_case;

static void check_cases(const rewrite_case *cases, size_t count) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (const rewrite_case *c = cases; c < cases + count; c++) {
        char text[1024];
        char left[LISTING_SIZE] = "";
        snprintf(text, sizeof text, "in x:float32:%s; %s out y;", c->shape, c->nodes);
        trial t = {.graph = load_text(runtime, text), .seed = 1};
        list_operators_into(t.graph, left);
        if (!trial_matches_reference(&t, SETTINGS("graph.target=reference"), 1e-5) ||
            strcmp(left, c->left) != 0) {
            printf("\n    %s\n    wanted \"%s\", left \"%s\"\n", c->nodes, c->left, left);
            CU_FAIL("a rewrite went wrong");
        }
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

#define CHECK_CASES(...)                                                                           \
    static const rewrite_case cases[] = {__VA_ARGS__};                                             \
    check_cases(cases, NNC_COUNT(cases))

// clang-format off

TEST(layers_in_disguise) {
    CHECK_CASES(
        {"2,3,4,5", "y = AveragePool x kernel_shape=4,5 strides=4,5;", "ReduceMean"},
        {"2,3,4,5", "y = AveragePool x kernel_shape=4,5 strides=4,5 pads=1,0,0,0;", "AveragePool"},
        {"2,3,4,5", "y = AveragePool x kernel_shape=3,5 strides=4,5;", "AveragePool"},
        {"2,3,4,5", "y = ConvTranspose x <3,2,2,3> <2> strides=2,3;", "Conv Reshape Transpose Reshape"},
        {"2,3,4,5", "y = ConvTranspose x <3,2,2,3> strides=2,3 output_padding=1,0;", "ConvTranspose"},
        {"2,3,4,5", "y = ConvTranspose x <3,2,3,3> strides=2,3;", "ConvTranspose"});
}

static nnc_status count_first_outputs(void *count, const nnc_builder *builder, nnc_graph *graph) {
    *(uint32_t *)count = builder->next_node(graph, NULL)->output_count;
    return NNC_OK;
}

TEST(indices_that_nobody_reads_are_not_computed) {
    static const char *const outputs[] = {"y", "y i"};
    nnc_runtime *runtime = test_runtime(NULL);
    for (uint32_t i = 0; i < NNC_COUNT(outputs); i++) {
        char text[128];
        snprintf(text, sizeof text, "in x:float32:1,1,4; y i = MaxPool x kernel_shape=2; out %s;", outputs[i]);
        nnc_graph *graph = load_text(runtime, text);
        uint32_t count = 0;
        const nnc_pass probe = {sizeof probe, .name = "probe", .run = count_first_outputs, .user = &count};
        REQUIRE_OK(nnc_graph_add_pass(graph, &probe));
        CU_ASSERT(gives(graph, "1,1,4:1,3,2,0", i ? "1,1,3:3,3,2 1,1,3:1,1,2" : "1,1,3:3,3,2"));
        CU_ASSERT_EQUAL(count, i + 1);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(neutral_operations_go) {
    CHECK_CASES(
        {"2,3", "a = Mul 1 x; b = Add a 0; c = Div b 1; d = Sub c 0; e = Pow d 1; y = Exp e;", "Exp"},
        {"2,3", "y = Mul x 1;", ""},
        {"2,3", "a = Sub 0 x; y = Div 1 a;", "Sub Div"},
        {"3", "one = Reshape 1 [1,1]; y = Mul x one;", "Mul"},
        {"2,3", "y = Pow x 2;", "Mul"},
        {"2,3", "a = Slice x [0] [9] [1]; b = Expand a [1,3]; c = Pad b [0,0,0,0]; y = Concat c axis=0;", ""},
        {"1,3", "a = Expand x [4,3]; y = Add a <4,1>;", "Add"},
        {"1,3", "a = Expand x [4,3]; y = Add a <3>;", "Expand Add"});
}

TEST(movements_merge) {
    CHECK_CASES(
        {"2,3,4", "a = Reshape x [6,4]; b = Flatten a axis=0; y = Reshape b [2,3,4];", ""},
        {"2,3,4", "a = Transpose x perm=1,2,0; y = Transpose a perm=2,0,1;", ""},
        {"3,3,3", "a = Transpose x perm=1,2,0; y = Transpose a perm=1,2,0;", "Transpose"},
        {"2,3,4", "a = Transpose x perm=1,0,2; y = Transpose a perm=0,2,1;", "Transpose"},
        {"1,5,1,1", "y = Transpose x perm=0,2,3,1;", "Reshape"},
        {"2,1,3,4", "a = Transpose x perm=0,1,3,2; b = Squeeze a [1]; y = Transpose b perm=0,2,1;", "Reshape"},
        {"2,6", "a = Transpose x; b = Reshape a [2,6]; y = Transpose b;", "Transpose Reshape Transpose"},
        {"4", "a = Cast x to=11; y = Cast a to=1;", ""},
        {"4", "a = Cast x to=10; y = Cast a to=1;", "Cast Cast"},
        {"4", "m = Mul x 9; a = Cast m to=6; b = Cast a to=7; y = Cast b to=1;", "Mul Cast Cast"},
        {"4", "m = Mul x 99; a = Cast m to=3; b = Cast a to=2; y = Cast b to=6;", "Mul Cast Cast Cast"},
        {"4", "m = Mul x 999; a = Cast m to=5; b = Cast a to=1; y = Cast b to=3;", "Mul Cast Cast Cast"},
        {"4", "m = Mul x 99; a = Cast m to=3; b = Cast a to=1; y = Cast b to=6;", "Mul Cast Cast"});
}

TEST(duplicates_merge) {
    CHECK_CASES(
        {"5", "a = Add x 2; b = Add x 2; c = Exp a; d = Exp b; y = Add c d;", "Add Exp Add"},
        {"5", "a = Add x 2; b = Add x 3; y = Sub a b;", "Add Add Sub"},
        {"5", "a = Elu x alpha=1.0; b = Elu x alpha=2.0; y = Sub a b;", "Elu Elu Sub"},
        {"5", "a = Sub x 2; b = Sub 2 x; y = Add a b; unused = Exp a;", "Sub Sub Add"});
}

TEST(bounds_become_clips) {
    CHECK_CASES(
        {"40", "a = Max x -0.5; y = Min 0.25 a;", "Clip"},
        {"40", "a = Min x -0.5; y = Max a 0.25;", "Clip"},
        {"40", "a = Relu x; y = Clip a -1 0.5;", "Clip"},
        {"40", "y = Max 0 x;", "Relu"},
        {"40", "a = Relu x; b = Min a 0.5; y = Add a b;", "Relu Clip Add"},
        {"40", "y = Max x <40>;", "Max"},
        {"40", "a = Mul x 0.1; y = Max x a;", "LeakyRelu"},
        {"40", "a = Mul x 1.5; y = Max x a;", "Mul Max"});
}

#define ERF_GATE "a = Div x 1.4142135; b = Erf a; g = Add b 1; "
#define RELU6_GATE "a = Add x 3; g = Clip a 0 6; "

TEST(activations_are_recognized) {
    CHECK_CASES(
        {"40", ERF_GATE "c = Mul x g; y = Mul c 0.5;", "Gelu"},
        {"40", ERF_GATE "c = Mul x 0.5; y = Mul g c;", "Gelu"},
        {"40", ERF_GATE "c = Div g 2; y = Mul c x;", "Gelu"},
        {"40", ERF_GATE "y = Mul x g;", "Gelu Mul"},
        {"40", ERF_GATE "c = Mul x g; d = Mul c 0.5; y = Mul d <2,40>;", "Gelu Mul"},
        {"40", ERF_GATE "c = Mul x <2,40>; d = Mul c g; y = Mul d 0.5;", "Gelu Mul"},
        {"40", ERF_GATE "c = Mul x g; y = Add c g;", "Div Erf Add Mul Add"},
        {"40", ERF_GATE "e = Exp x; y = Mul e g;", "Div Erf Add Exp Mul"},
        {"40", "a = Div x 1.41; b = Erf a; g = Add b 1; y = Mul x g;", "Div Erf Add Mul"},
        {"40", "a = Pow x 3; b = Mul a 0.044715; c = Add x b; d = Mul c 0.7978846; e = Tanh d; "
               "g = Add e 1; h = Mul x 0.5; y = Mul h g;", "Gelu"},
        {"40", "a = Mul x x; b = Mul a 0.044715; c = Add b 1; k = Mul x 0.7978846; d = Mul c k; "
               "e = Tanh d; g = Add e 1; h = Mul x g; y = Mul h 0.5;", "Gelu"},
        {"40", "n = Neg x; a = Mul n 0.70710678; g = Erfc a; h = Mul 0.5 x; y = Mul h g;", "Gelu"},
        {"40", "a = Mul x 0.70710678; g = Erfc a; y = Mul x g;", "Mul Erfc Mul"},
        {"40", "g = Sigmoid x; y = Mul g x;", "Swish"},
        {"40", "a = Mul x 1.702; g = Sigmoid a; y = Mul x g;", "Swish"},
        {"40", "a = Add x 1; g = Sigmoid a; y = Mul x g;", "Add Sigmoid Mul"},
        {"40", "a = Softplus x; g = Tanh a; y = Mul x g;", "Mish"},
        {"40", RELU6_GATE "b = Mul x g; y = Div b 6;", "HardSwish"},
        {"40", RELU6_GATE "b = Mul g 0.16666667; y = Mul x b;", "HardSwish"},
        {"40", RELU6_GATE "y = Div g 6;", "HardSigmoid"},
        {"40", RELU6_GATE "y = Div g 5;", "Add Clip Div"},
        {"40", "a = Add x 2; g = Clip a 0 6; y = Mul x g;", "Add Clip Mul"},
        {"40", "a = Mul x 2; b = Add a 0.5; c = Min b 1; y = Max c 0;", "HardSigmoid"},
        {"40", "g = HardSigmoid x alpha=0.16666667; y = Mul x g;", "HardSwish"},
        {"40", "g = HardSigmoid x; y = Mul x g;", "HardSigmoid Mul"});
}

#define MOMENTS(mean_axes, variance_axes)                                                          \
    "m = ReduceMean x " mean_axes "; d = Sub x m; s = Pow d 2; v = ReduceMean s " variance_axes    \
    "; e = Add v 0.001; r = Sqrt e; "

#define ROOT_MEAN_SQUARE(axes) "s = Pow x 2; v = ReduceMean s " axes "; e = Add v 0.001; r = Sqrt e; "

/* Angles for x's tokens, and x with its halves swapped and the one now in front negated. */
#define ROTATED(angles, back) \
    "f = Slice x [0,0] [1,4] [1,3]; g = Neg f; t = Concat " angles " axis=3; c = Cos t; s = Sin t; " \
    "a = Slice x [0] [4] [3]; b = Slice x " back " [3]; n = Neg b; r = Concat n a axis=-1; " \
    "p = Mul x c; q = Mul s r; y = Add p q;"

TEST(rotary_embeddings_are_recognized) {
    CHECK_CASES(
        {"2,3,5,8", ROTATED("f f", "[4] [8]"), "Slice Concat Cos Sin Slice Reshape Slice Reshape RotaryEmbedding"},
        {"2,3,5,8", ROTATED("f g", "[4] [8]"), "Slice Neg Concat Cos Sin Slice Slice Neg Concat Mul Mul Add"},
        {"2,3,5,8", ROTATED("f f", "[3] [7]"), "Slice Concat Cos Sin Slice Slice Neg Concat Mul Mul Add"});
}

TEST(normalizations_are_recognized) {
    CHECK_CASES(
        {"2,3,8", MOMENTS("[-1]", "[2]") "n = Div d r; a = Mul n <8>; y = Add a <8>;", "LayerNormalization"},
        {"2,3,8", MOMENTS("[1,2]", "[1,2]") "i = Reciprocal r; n = Mul i d; y = Mul n <3,1>;", "LayerNormalization"},
        {"2,3,8", MOMENTS("[2]", "[2]") "n = Div d r; y = Mul n <3,1>;", "LayerNormalization Mul"},
        {"2,3,8", MOMENTS("[2]", "[2]") "i = Reciprocal r; k = Mul i <8>; a = Mul x k; b = Mul m k; "
                  "c = Sub <8> b; y = Add a c;", "LayerNormalization"},
        {"2,3,8", MOMENTS("[1]", "[1]") "y = Div d r;", "ReduceMean Sub Mul ReduceMean Add Sqrt Div"},
        {"2,3,8", MOMENTS("[2]", "[1,2]") "y = Div d r;", "ReduceMean Sub RMSNormalization"},
        {"2,3,8", ROOT_MEAN_SQUARE("[-1]") "i = Div 1 r; n = Mul x i; y = Mul <8> n;", "RMSNormalization"},
        {"2,3,8", ROOT_MEAN_SQUARE("[1,2]") "n = Div x r; y = Add n <8>;", "RMSNormalization Add"},
        {"2,3,8", ROOT_MEAN_SQUARE("[1]") "y = Div x r;", "Mul ReduceMean Add Sqrt Div"},
        {"2,3,8", MOMENTS("[2]", "[2]") "y = Div x r;", "ReduceMean Sub Mul ReduceMean Add Sqrt Div"},
        {"3,3", "m = ReduceMax x [0]; d = Sub x m; e = Exp d; s = ReduceSum e [0]; y = Div e s;", "Softmax"},
        {"3,3", "m = ReduceMax x [0]; d = Sub x m; e = Exp d; s = ReduceSum e [1]; y = Div e s;",
         "ReduceMax Sub Exp ReduceSum Div"});
}

TEST(operands_are_absorbed) {
    CHECK_CASES(
        {"1,2,5,5", "p = Pad x [0,0,1,0,0,0,2,3]; y = Conv p <3,2,3,3> pads=1,0,0,1 strides=2,2;", "Conv"},
        {"1,2,5,5", "p = Pad x [0,0,1,1,0,0,1,1] 0.5; y = Conv p <3,2,3,3>;", "Pad Conv"},
        {"1,2,5,5", "p = Pad x [0,0,1,1,0,0,1,1] mode=edge; y = Conv p <3,2,3,3>;", "Pad Conv"},
        {"1,2,5,5", "p = Pad x [0,1,0,0,0,0,0,0]; y = Conv p <3,3,3,3>;", "Pad Conv"},
        {"1,2,5,5", "p = Pad x [0,0,1,1,0,0,1,1]; y = MaxPool p kernel_shape=2,2;", "Pad MaxPool"},
        {"3,3,3", "t = Transpose x perm=0,2,1; y = MatMul x t;", "MatMul"},
        {"3,3", "t = Transpose x; y = Gemm x t transB=1;", "MatMul"},
        {"3,3,3", "t = Transpose x perm=1,0,2; y = MatMul x t;", "Transpose MatMul"},
        {"3,3,3", "t = Transpose x perm=1,2,0; y = MatMul x t;", "Transpose MatMul"});
}

TEST(products_are_narrowed_to_the_rows_that_are_kept) {
    CHECK_CASES(
        {"1,5,4", "m = MatMul x <4,4>; h = Add m x; n = LayerNormalization h <4>; f = MatMul n <4,4>; "
                  "r = Add f h; y = Gather r [-1] axis=1;", "Slice MatMul Slice Add LayerNormalization MatMul Add"},
        {"2,5,4", "t = Transpose x perm=0,2,1; q = MatMul x t; p = Softmax q; v = MatMul p x; "
                  "w = Transpose v perm=1,0,2; r = Reshape w [5,8]; y = Slice r [1] [3] [0];",
         "Slice Reshape Reshape Reshape Attention Reshape Transpose Reshape"},
        {"3,4,4", "m = MatMul x <3,4,4>; a = Add m <3,1,1>; y = Slice a [1] [2] [0];", "Slice MatMul Add"},
        {"5,4", "m = MatMul x <4,4>; y = Slice m [1] [2] [1];", "MatMul Slice"},
        {"5,4", "m = MatMul x <4,4>; y = Slice m [0] [5] [0] [2];", "MatMul Slice"},
        {"5,4", "m = MatMul x <4,4>; p = Softmax m axis=0; y = Slice p [1] [2] [0];", "MatMul Softmax Slice"},
        {"5,4", "m = MatMul x <4,4>; r = Reshape m [4,5]; y = Slice r [1] [2] [0];", "MatMul Reshape Slice"},
        {"5,4", "m = MatMul x <4,4>; a = Slice m [1] [2] [0]; b = Slice m [2] [3] [0]; y = Add a b;",
         "MatMul Slice Slice Add"},
        {"5,4", "m = MatMul x <4,4>; a = Slice m [1] [2] [0]; y = Add a m;", "MatMul Slice Add"},
        {"5,4", "m = Relu x; y = Slice m [1] [2] [0];", "Relu Slice"});
}

TEST(constants_fold_into_layers) {
    CHECK_CASES(
        {"1,4,5,5", "c = Conv x <6,2,3,3> <6> group=2; v = Abs <6>; y = BatchNormalization c <6> <6> <6> v;", "Conv"},
        {"1,4,5", "c = Conv x <3,4,1>; d = Sub c <3,1>; e = Div d <1,3,1>; y = Mul 2 e;", "Conv"},
        {"1,4,3,3", "c = ConvTranspose x <4,3,2,2> <6> group=2; d = Mul c <6,1,1>; y = Add d <6,1,1>;", "ConvTranspose"},
        {"1,3,3,3", "c = Conv x <3,3,1,1>; y = Mul c <3>;", "Conv Mul"},
        {"1,3,3,3", "c = Conv x <3,3,1,1>; y = Add c <2,3,1,1>;", "Conv Add"},
        {"1,3,3,3", "c = Conv x <1,3,1,1>; y = Add c <4,1,1>;", "Conv Add"},
        {"1,3,3,3", "c = Conv x <3,3,1,1>; y = Sub <3,1,1> c;", "Conv Sub"},
        {"1,3,3,3", "c = Conv x <3,3,1,1>; d = Mul c 2; y = Add c d;", "Conv Mul Add"},
        {"1,3,3,3", "c = Conv x <3,3,1,1>; y = Mul c inf;", "Conv Mul"},
        {"2,3,3", "m = MatMul x <3,3>; a = Add <3> m; y = Mul a <3>;", "MatMul"},
        {"3,3", "m = Gemm x <3,3> <3> transB=1 alpha=0.5; y = Mul m <3>;", "MatMul"},
        {"3,3,3", "m = MatMul x <3,3>; t = Transpose m perm=2,0,1; a = Mul t <3,1,1>; y = Add a <3,1,1>;", "MatMul Transpose"},
        {"3,3,3", "m = MatMul x <3,3>; t = Transpose m perm=1,2,0; y = Mul t <3>;", "MatMul Transpose Mul"},
        {"1,3,3,1", "c = Conv x <3,3,1,1>; r = Reshape c [3,3]; y = Add r <3,1>;", "Conv Reshape"},
        {"1,3,3,1", "c = Conv x <3,3,1,1>; r = Reshape c [3,3]; y = Add r <3>;", "Conv Reshape Add"},
        {"3,3", "m = MatMul x <3,3>; y = Add m <3,1>;", "MatMul Add"},
        {"3,3", "m = MatMul x x; a = Add m <3>; y = Mul a 2;", "MatMul Mul"},
        {"3,3", "w = Identity <3,3>; m = MatMul x w; a = Mul m 2; y = MatMul a w;", "MatMul Mul MatMul"});
}
