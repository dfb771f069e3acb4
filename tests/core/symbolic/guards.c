/* Templates where the first sizes mislead. Each stream starts with shapes at which something holds
 * by chance, goes on with one that uses the template, and ends with some at which it does not hold.
 */
#include "stream.h"

#include "support/onnx_text.h"

#include <nncore/report.h>

#define SHAPES(...) NNC_LIST(nnc_shape, __VA_ARGS__), NNC_LIST_COUNT(nnc_shape, __VA_ARGS__)
#define ROWS(rows, columns) ((nnc_shape){2, {rows, columns}})
#define LINE(length) ((nnc_shape){3, {1, 2, length}})
#define TOKENS(count) ((nnc_shape){3, {1, count, 8}})

static stream_result check(const char *model, const nnc_shape *shapes, size_t count) {
    nnc_runtime *runtime = test_runtime(NULL);
    const stream_result result = run_stream(runtime, model, shapes, count);
    CU_ASSERT(result.agrees);
    nnc_runtime_destroy(runtime);
    return result;
}

/* Also that the stream did use a template. */
static size_t check_template(const char *model, const nnc_shape *shapes, size_t count) {
    const stream_result result = check(model, shapes, count);
    CU_ASSERT(result.instantiated > 0);
    return result.refused;
}

TEST(the_third_new_shape_needs_no_rules) {
    const stream_result result =
        check("in x:float32:b,n,8; h = MatMul x <8,8>; y = Softmax h; out y;",
              SHAPES(TOKENS(5), TOKENS(9), TOKENS(12), TOKENS(3), TOKENS(70), TOKENS(8)));
    CU_ASSERT_EQUAL(result.instantiated, 3);
}

TEST(sizes_that_were_equal_may_come_apart) {
    check_template(
        "in x:float32:a,b; t = Transpose x; s = Shape x; r = Reshape t s; y = Sub r x; out y;",
        SHAPES(ROWS(2, 2), ROWS(3, 3), ROWS(5, 5), ROWS(4, 4), ROWS(4, 6), ROWS(3, 7), ROWS(9, 2),
               ROWS(6, 6), ROWS(1, 5), ROWS(0, 5)));
    CU_ASSERT_EQUAL(check_template("in x:float32:a,b; t = Transpose x; y = Add t x; out y;",
                                   SHAPES(ROWS(2, 2), ROWS(3, 3), ROWS(5, 5), ROWS(4, 4),
                                          ROWS(4, 6), ROWS(1, 6))),
                    1);
}

TEST(a_product_that_stayed_the_same_may_change) {
    check_template("in x:float32:a,b; f = Flatten x axis=0; m = Softmax f; s = Shape x; y = "
                   "Reshape m s; out y;",
                   SHAPES(ROWS(2, 2), ROWS(4, 6), ROWS(6, 4), ROWS(3, 8), ROWS(5, 7)));
}

TEST(a_slice_may_start_to_be_clamped) {
    check_template("in x:float32:a,b; y = Slice x [1] [20] [1]; out y;",
                   SHAPES(ROWS(2, 4), ROWS(2, 7), ROWS(2, 9), ROWS(2, 15), ROWS(2, 20), ROWS(2, 21),
                          ROWS(2, 33), ROWS(2, 40), ROWS(2, 25), ROWS(2, 5)));
    CU_ASSERT_EQUAL(
        check_template("in x:float32:1,n,8; s = Shape x start=1 end=2; p = Slice <24,8> [0] s [0]; "
                       "y = Add x p; out y;",
                       SHAPES(TOKENS(4), TOKENS(7), TOKENS(9), TOKENS(23), TOKENS(24), TOKENS(25))),
        1);
}

TEST(padding_may_follow_a_remainder) {
    check_template(
        "in x:float32:1,2,n; y = Conv x <3,2,4> strides=2 auto_pad=SAME_LOWER; out y;",
        SHAPES(LINE(6), LINE(8), LINE(12), LINE(20), LINE(9), LINE(15), LINE(10), LINE(7)));
    check_template(
        "in x:float32:1,2,n; s = Shape x start=2; r = Mod s [8]; m = Sub [8] r; "
        "p = Concat [0,0,0,0,0] m axis=0; w = Pad x p; y = Reshape w [1,2,-1,8]; out y;",
        SHAPES(LINE(9), LINE(10), LINE(13), LINE(11), LINE(19), LINE(30), LINE(43), LINE(16)));
}

TEST(a_choice_by_size_may_go_the_other_way) {
    const nnc_shape shapes[] = {LINE(3),  LINE(4),  LINE(6),  LINE(9),
                                LINE(11), LINE(30), LINE(12), LINE(5)};
    check_template("in x:float32:1,2,n; s = Shape x; n = Gather s #2; c = Greater n #10; "
                   "k = Where c 0.5 1; y = Mul x k; out y;",
                   shapes, NNC_COUNT(shapes));
    check_template(
        "in x:float32:1,2,n; s = Shape x; n = Gather s #2; c = Greater n #10; "
        "y = If c then_branch={ a = Neg x; out a; } else_branch={ b = Relu x; out b; }; out y;",
        shapes, NNC_COUNT(shapes));
    check_template("in x:float32:1,2,n; s = Shape x; n = Gather s #2; f = Cast n to=1; "
                   "m = Max f 10; k = Div 4 m; y = Clip x _ k; out y;",
                   shapes, NNC_COUNT(shapes));
}

TEST(a_constant_that_guards_cannot_see_leaves_no_template) {
    const stream_result result = check(
        "in x:float32:1,2,n; s = Shape x; n = Gather s #2; r = Range #0 n #1; "
        "m = ReduceMax r keepdims=0; c = Greater m #40; k = Where c 0.5 1; y = Mul x k; out y;",
        SHAPES(LINE(20), LINE(21), LINE(25), LINE(30), LINE(50)));
    CU_ASSERT_EQUAL(result.instantiated, 0);
}

TEST(a_row_that_a_pass_picked_may_be_missing) {
    CU_ASSERT_EQUAL(
        check_template("in x:float32:1,n,8; h = MatMul x <8,8>; y = Gather h #4 axis=1; out y;",
                       SHAPES(TOKENS(6), TOKENS(7), TOKENS(9), TOKENS(5), TOKENS(4))),
        1);
    check_template("in x:float32:1,n,8; h = MatMul x <8,8>; y = Gather h #-1 axis=1; out y;",
                   SHAPES(TOKENS(6), TOKENS(7), TOKENS(9), TOKENS(5), TOKENS(30)));
}

TEST(a_causal_mask_that_hid_nothing_may_start_to) {
    check_template(
        "in x:float32:1,n,8; s = Shape x; n = Gather s #1; r = Range #0 n #1; "
        "a = Add r #20; q = Unsqueeze a [1]; c = LessOrEqual r q; t = Transpose x perm=0,2,1; "
        "p = MatMul x t; m = Where c p -1e38; w = Softmax m; y = MatMul w x; out y;",
        SHAPES(TOKENS(4), TOKENS(6), TOKENS(9), TOKENS(12), TOKENS(40)));
}

/* The input's two sizes, n and m, and w, a product with n rows. */
#define SIZES                                                                                      \
    "in x:float32:n,m; s = Shape x; n = Gather s #0; m = Gather s #1; r = ReduceSum x [1]; w = "   \
    "MatMul r <1,8>; "

TEST(what_a_pass_computes_is_not_taken_for_another_size) {
    const nnc_shape in_step[] = {ROWS(4, 2),  ROWS(5, 3), ROWS(6, 4), ROWS(7, 5),
                                 ROWS(10, 2), ROWS(6, 6), ROWS(6, 60)};
    check(SIZES "y = Gather w #-2; out y x;", in_step, NNC_COUNT(in_step));
    check(SIZES "d = Sub n m; i = Sub d #1; y = Gather w i; out y;",
          SHAPES(ROWS(9, 7), ROWS(10, 3), ROWS(13, 9), ROWS(17, 2), ROWS(6, 6), ROWS(6, 600)));
    check(SIZES "u = Unsqueeze m [0]; p = Concat [0,0] u [0,0,0] axis=0; l = Reshape w [1,1,-1]; g "
                "= Pad l p; "
                "y = Conv g <1,1,3> pads=2,0; out y;",
          in_step, NNC_COUNT(in_step));
}

/* Attention of w with itself, under masks that `hide` puts on the scores p to give h. */
#define ATTENTION(hide)                                                                            \
    SIZES "t = Transpose w; p = MatMul w t; k = Range #0 n #1; " hide                              \
          "a = Softmax h; y = MatMul a w; out y;"

TEST(causal_offsets_that_a_pass_worked_out_may_change) {
    check(
        ATTENTION(
            "e = Add m n; q = Range m e #1; j = Add k n; u = Unsqueeze q [1]; c = LessOrEqual j u; "
            "h = Where c p -1e38; "),
        SHAPES(ROWS(20, 22), ROWS(21, 23), ROWS(25, 27), ROWS(22, 24), ROWS(20, 29)));
    check(
        ATTENTION("e = Add m n; q = Range m e #1; u = Unsqueeze q [1]; c = LessOrEqual k u; f = "
                  "Where c p -1e38; "
                  "g = Add k #10; v = Unsqueeze g [1]; d = LessOrEqual k v; h = Where d f -1e38; "),
        SHAPES(ROWS(30, 2), ROWS(30, 3), ROWS(30, 5), ROWS(30, 7), ROWS(30, 20)));
}

TEST(numbers_that_a_pass_compared_may_change_order) {
    const nnc_shape shapes[] = {ROWS(9, 2), ROWS(8, 3), ROWS(12, 5), ROWS(7, 4), ROWS(6, 60)};
    check(SIZES "a = Cast n to=1; b = Cast m to=1; l = Min w a; y = Max l b; out y;", shapes,
          NNC_COUNT(shapes));
    check(SIZES "b = Cast m to=1; a = Div b 10; l = Mul x a; y = Max x l; out y;", shapes,
          NNC_COUNT(shapes));
    check_template(SIZES "b = Cast m to=1; y = Div x b; out y;", shapes, NNC_COUNT(shapes));
}

TEST(constants_of_an_earlier_stage_that_were_equal_may_differ) {
    const nnc_shape shapes[] = {ROWS(4, 4), ROWS(5, 5), ROWS(6, 6), ROWS(7, 7), ROWS(9, 20)};
#define RANGES                                                                                     \
    SIZES "e = Add n #8; i = Range n e #1; a = Cast i to=1; z = ReduceMin x keepdims=0; c = Less " \
          "z 2; "
#define SECOND_RANGE "f = Add m #8; j = Range m f #1; b = Cast j to=1; "
    check_template(RANGES SECOND_RANGE "y = If c then_branch={ u = Add w a; v = Add w b; d = Sub u "
                                       "v; out d; } else_branch={ out w; }; out y;",
                   shapes, NNC_COUNT(shapes));
    check_template(RANGES
                   "y = If c then_branch={ " SECOND_RANGE
                   "u = Add w a; v = Add w b; d = Sub u v; out d; } else_branch={ out w; }; out y;",
                   shapes, NNC_COUNT(shapes));
}

TEST(later_stages_have_templates_too) {
    const nnc_shape shapes[] = {LINE(20), LINE(31), LINE(44), LINE(27),
                                LINE(50), LINE(38), LINE(61), LINE(1)};
    const stream_result counted =
        check("in x:float32:1,2,n; s = Shape x; c = Greater x 0; f = Cast c to=7; k = ReduceSum f "
              "keepdims=0; "
              "r = Range #0 k #1; g = Cast r to=1; z = ConstantOfShape s; u = Unsqueeze g [1,2,3]; "
              "a = Add z x; y = Mul u a; out y;",
              shapes, NNC_COUNT(shapes));
    CU_ASSERT(counted.instantiated >= 7);
    const stream_result looped = check("in x:float32:1,2,n; y = Loop #3 true x body={ in i c v; w "
                                       "= Concat v x axis=2; out c w; }; out y;",
                                       shapes, NNC_COUNT(shapes));
    CU_ASSERT(looped.instantiated >= 15);
}

static nnc_status count_calls(void *count, const nnc_builder *builder, nnc_graph *graph) {
    (void)builder;
    (void)graph;
    ++*(int *)count;
    return NNC_OK;
}

TEST(a_pass_sees_every_shape_unless_it_says_that_it_need_not) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (uint64_t flags = 0; flags <= NNC_PASS_ANY_SIZE; flags++) {
        int calls = 0;
        const nnc_report *report = NULL;
        nnc_graph *graph = load_text(runtime, "in x:float32:1,2,n; y = Relu x; out y;");
        REQUIRE_OK(nnc_graph_add_pass(graph, &(nnc_pass){sizeof(nnc_pass), .name = "mine",
                                                         .run = count_calls, .user = &calls,
                                                         .flags = flags}));
        REQUIRE_OK(nnc_graph_finalize(graph));
        for (int64_t length = 2; length < 12; length++)
            REQUIRE_OK(nnc_context_set_input_shapes(nnc_graph_context(graph), &LINE(length)));
        CU_ASSERT_EQUAL(calls, flags ? 3 : 11);
        REQUIRE_OK(nnc_report_create(graph, &report));
        CU_ASSERT_STRING_EQUAL(report->template_obstacle,
                               flags ? "" : "pass 'mine' must see every shape");
        nnc_report_destroy(report);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}
