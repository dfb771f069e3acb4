/* Models as exporters write them, and damaged ones. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdlib.h>

static nnc_runtime *runtime;

static nnc_status load(proto model, nnc_graph **graph) {
    runtime = runtime ? runtime : test_runtime(NULL);
    return load_proto(runtime, model, graph);
}

static void check_model(proto model, const char *inputs, const char *outputs) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(load(model, &graph));
    CU_ASSERT(gives(graph, inputs, outputs));
    nnc_graph_destroy(graph);
}

static void check_refusal(proto model, nnc_status expected, const char *message) {
    nnc_graph *graph = NULL;
    const nnc_status status = load(model, &graph);
    CHECK_FAILS(status == NNC_OK ? nnc_graph_finalize(graph) : status, expected, message);
    nnc_graph_destroy(graph);
}

static proto text(const char *model) {
    return onnx_from_text(model, NULL);
}

/* A model with the initializer w of two elements, which `tensor` holds. */
static proto with_pair(const char *model, nnc_type type, proto *tensor) {
    proto graph = {0};
    proto_int(tensor, 1, 2);
    proto_int(tensor, 2, type);
    proto_text(tensor, 8, "w");
    proto_nest(&graph, 5, tensor);
    return onnx_from_text(model, &graph);
}

TEST(elements_come_raw_packed_or_one_by_one) {
    static const char model[] = "y = Cast w to=11; out y;";
    static const struct {
        nnc_type type;
        int field;
        int64_t values[2];
        const char *expected;
    } listed[] = {
        {NNC_INT8, 5, {-3, 4}, "2:-3,4"},  {NNC_UINT16, 5, {65535, 4}, "2:65535,4"},
        {NNC_INT64, 7, {-3, 4}, "2:-3,4"}, {NNC_UINT32, 11, {4000000000, 4}, "2:4e+09,4"},
        {NNC_BOOL, 5, {7, 0}, "2:1,0"},    {NNC_FLOAT16, 5, {0x3c00, 0xc000}, "2:1,-2"},
    };
    proto tensor = {0};
    for (size_t i = 0; i < NNC_COUNT(listed); i++) {
        proto_int(&tensor, listed[i].field, listed[i].values[0]);
        proto_int(&tensor, listed[i].field, listed[i].values[1]);
        check_model(with_pair(model, listed[i].type, &tensor), "", listed[i].expected);
    }
    proto_bytes(&tensor, 5, "\x01\xac\x02", 3);
    check_model(with_pair(model, NNC_INT32, &tensor), "", "2:1,300");
    proto_bytes(&tensor, 10, NNC_LIST(double, 0.5, 3), 16);
    check_model(with_pair(model, NNC_FLOAT64, &tensor), "", "2:0.5,3");
    proto_bytes(&tensor, 4, &(float){0.5F}, 4);
    proto_raw(&tensor, "\x25\x00\x00\x40\x40", 5);
    check_model(with_pair(model, NNC_FLOAT32, &tensor), "", "2:0.5,3");
    proto_bytes(&tensor, 9, "\x02\x00", 2);
    check_model(with_pair("y = Not w; out y;", NNC_BOOL, &tensor), "", "2:0,1");
    for (size_t misalignment = 0; misalignment < 4; misalignment++) {
        proto_bytes(&tensor, 12, "doc", misalignment);
        proto_bytes(&tensor, 9, NNC_LIST(float, 0.5F, 3), 8);
        check_model(with_pair("in x:float32:2 w:float32:2; y = Add x w; z = Neg w; out y z;",
                              NNC_FLOAT32, &tensor),
                    "2:1,1", "2:1.5,4 2:-0.5,-3");
    }
    proto_bytes(&tensor, 9, "abc", 3);
    check_refusal(with_pair(model, NNC_FLOAT32, &tensor), NNC_ERROR_MODEL,
                  "'w' (float32, 2) takes 8 bytes, but has 3");
    proto_int(&tensor, 1, -1);
    check_refusal(with_pair(model, NNC_FLOAT32, &tensor), NNC_ERROR_MODEL,
                  "tensor 'w': its size is negative");
}

static proto with_packed_pair(const char *model, nnc_type type) {
    proto tensor = {0};
    proto_bytes(&tensor, 9, "\x9e", 1);
    return with_pair(model, type, &tensor);
}

TEST(narrow_integers_are_read_by_the_operators_that_widen_them) {
    enum { UINT4 = 21, INT4 = 22, UINT2 = 25, INT2 = 26 };
    static const char model[] = "y = DequantizeLinear w 0.5; out y;";
    check_model(with_packed_pair(model, UINT4), "", "2:7,4.5");
    check_model(with_packed_pair(model, INT4), "", "2:-1,-3.5");
    check_model(with_packed_pair("y = Cast w to=6; out y;", UINT2), "", "2:2,3");
    check_model(with_packed_pair("y = Cast w to=6; out y;", INT2), "", "2:-2,-1");
    /* As int8, this zero point would give the wrong range. */
    check_refusal(with_packed_pair("in x:float32:2; y = QuantizeLinear x x w axis=0; out y;", INT4),
                  NNC_ERROR_UNSUPPORTED, "Constant of int4");
    check_refusal(with_pair(model, INT4, &(proto){0}), NNC_ERROR_MODEL, "takes 1 bytes, but has 0");
}

TEST(types_that_nncore_lacks_are_refused_by_name_if_used) {
    check_refusal(with_pair("y = Foo w; out y;", 17, &(proto){0}), NNC_ERROR_UNSUPPORTED,
                  "Constant of float8e4m3fn, Foo");
    check_model(with_pair("y = Neg 1; out y;", 8, &(proto){0}), "", ":-1");
    check_refusal(text("in x:string:2; out x;"), NNC_ERROR_UNSUPPORTED,
                  "'x' has the unsupported type string");
    check_refusal(text("in x; y = SequenceMap x #0; out y;"), NNC_ERROR_UNSUPPORTED,
                  "operator: SequenceMap");
}

TEST(what_only_onnx_runtime_can_use_is_named_with_the_remedy) {
    proto file = {0}, graph = {0}, output = {0}, type = {0};
    proto_text(&file, 1, "..ORTM....");
    check_refusal(file, NNC_ERROR_UNSUPPORTED, "use the .onnx file");
    check_refusal(text("in x:float32:1,8,2,2; y = com.microsoft.nchwc.ReorderInput x; out y;"),
                  NNC_ERROR_UNSUPPORTED, "ORT_ENABLE_EXTENDED");
    proto_text(&type, 4, "");
    proto_text(&output, 1, "s");
    proto_nest(&output, 2, &type);
    proto_nest(&graph, 12, &output);
    check_refusal(onnx_from_text("in x:float32:2; s = SequenceConstruct x; out x;", &graph),
                  NNC_ERROR_UNSUPPORTED, "output 's' is a sequence");
}

TEST(the_higher_of_two_imports_counts_and_unused_domains_do_not) {
    proto model = text("opset 11; in x:float32:1,2,1; y = ai.onnx.Softmax x; out y;");
    proto opset = {0};
    for (int i = 0; i < 3; i++) {
        proto_text(&opset, 1, NNC_LIST(const char *, "ai.onnx", "", "unused.domain")[i]);
        proto_int(&opset, 2, NNC_LIST(int, 13, 9, 1000)[i]);
        proto_nest(&model, 8, &opset);
    }
    check_model(model, "1,2,1:0,0", "1,2,1:1,1");
}

TEST(nodes_may_come_in_any_order) {
    check_model(
        text("in x:float32: c:bool:; y = Add r b; "
             "r = If c then_branch={ u = Neg t; t = Add b 1; out u; } else_branch={ out x; }; "
             "b = Mul a 2; a = Neg x; out y;"),
        ":3 :1", ":-1");
    check_model(text("in c:bool:; r = If c then_branch={ out late; } else_branch={ late = Neg 5; "
                     "out late; }; "
                     "late = Neg 2; out r;"),
                ":1", ":-2");
    check_refusal(text("a = Neg b; b = Neg c; c = Neg a; out c;"), NNC_ERROR_MODEL,
                  "a cycle through");
    check_refusal(text("r = If true then_branch={ out r; } else_branch={ out r; }; out r;"),
                  NNC_ERROR_MODEL, "a cycle through 'r'");
    check_refusal(text("y = Neg z; out y;"), NNC_ERROR_MODEL,
                  "model in memory: node 'y': nothing produces 'z'");
    check_refusal(text("y = Neg 1; y = Neg 2; out y;"), NNC_ERROR_MODEL, "'y' is defined twice");
    check_refusal(text("y = Neg 1; out z;"), NNC_ERROR_MODEL, "nothing produces 'z'");
}

TEST(functions_are_inlined) {
    check_model(text("function my.Leak a top = b c { l = LeakyRelu a alpha=@slope; b = Clip l _ "
                     "top; c = Neg a; } slope=0.5; "
                     "function my.Outer a = b { b = my.Leak a slope=@k; }; "
                     "in x:float32:2; p _ = my.Leak x 1; q = my.Outer x k=0.25; r = my.Outer x; _ "
                     "s = my.Leak x; "
                     "out p q r s;"),
                "2:-4,2", "2:-2,1 2:-1,2 2:-2,2 2:4,-2");
    check_model(
        text("function my.F c a = b { b = If c then_branch={ t = Elu a alpha=@k; out t; } "
             "else_branch=@other; }; "
             "in x:float32: c:bool:; y = my.F c x k=0.0 other={ e = Mul x 3; out e; }; out y;"),
        ":-1 :0", ":-3");
    check_refusal(text("function my.F a = b { b = my.G a; }; function my.G a = b { b = my.F a; }; "
                       "y = my.F 1; out y;"),
                  NNC_ERROR_MODEL, "node 'y/b/b': its function calls itself");
    check_refusal(text("function my.F a = b { b = Neg a; }; y = my.F 1 2; out y;"), NNC_ERROR_MODEL,
                  "more inputs");
    check_refusal(text("y = Elu 1 alpha=@k; out y;"), NNC_ERROR_MODEL, "outside any function");
}

TEST(every_truncation_is_refused) {
    const proto model = text("in x:float32:2; y = Add x <2>; out y;");
    nnc_graph *graph = NULL;
    REQUIRE_OK(load(model, &graph));
    nnc_graph_destroy(graph);
    for (size_t size = 1; size < model.size; size++) {
        void *cut = malloc(size);
        REQUIRE(cut);
        CHECK_FAILS(nnc_graph_load_memory(runtime, memcpy(cut, model.bytes, size), size, &graph),
                    NNC_ERROR_MODEL, "truncated");
        free(cut);
    }
    CHECK_FAILS(nnc_graph_load_memory(runtime, "", 0, &graph), NNC_ERROR_MODEL, "is empty");
    CHECK_FAILS(nnc_graph_load_memory(runtime, "<html>", 6, &graph), NNC_ERROR_MODEL,
                "not a model in any format");
    CHECK_FAILS(nnc_graph_load_memory(runtime, "version https://git-lfs.", 24, &graph),
                NNC_ERROR_MODEL, "Git LFS pointer");
    CU_ASSERT_PTR_NULL(graph);
}
