/* What If, Loop, Scan and value-dependent shapes compute. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdio.h>

/* Pairs of inputs and outputs, all of which one finalization must serve. Outputs that
 * start with ! are the message of a failure instead. */
static void check_runs(const char *model, const char *const *pairs) {
    static const char *const settings[] = {"graph.target=cpu", "graph.target=reference",
                                           "limits.stages=1"};
    for (size_t i = 0; i < NNC_COUNT(settings); i++) {
        nnc_runtime *runtime = test_runtime(SETTINGS(settings[i], "limits.loop_trips=50"));
        nnc_graph *graph = load_text(runtime, model);
        for (const char *const *pair = pairs; *pair; pair += 2) {
            if (pair[1][0] != '!') {
                CU_ASSERT(gives(graph, pair[0], pair[1]));
            } else if (run_text(graph, NULL, pair[0]) == NNC_OK ||
                       !strstr(nnc_last_error(), pair[1] + 1)) {
                printf("\n    wanted \"%s\", got \"%s\"\n", pair[1] + 1, nnc_last_error());
                CU_FAIL("another outcome");
            }
        }
        nnc_graph_destroy(graph);
        nnc_runtime_destroy(runtime);
    }
}

#define CHECK_RUNS(model, ...) check_runs(model, NNC_LIST(const char *, __VA_ARGS__, NULL))

// clang-format off

TEST(shapes_follow_values) {
    CHECK_RUNS("in x:float32:6 s:int64:2; a = Neg x; r = Reshape a s; y = ReduceSum r [1]; out y a;",
               "6:1,2,3,4,5,6 2:2,3", "2,1:-6,-15 6:-1,-2,-3,-4,-5,-6",
               "6:1,1,1,1,1,1 2:3,-1", "3,1:-2,-2,-2 6:-1,-1,-1,-1,-1,-1",
               "6:1,1,1,1,1,1 2:4,4", "!node 'r' (Reshape): cannot reshape 6 to 4x4",
               "6:2,2,2,2,2,2 2:2,3", "2,1:-6,-6 6:-2,-2,-2,-2,-2,-2");
    CHECK_RUNS("in x:float32:5 a:int64:1 b:int64:1; e = Add a b; s = Slice x a e; n = Shape s; "
               "t u = TopK s b; y = Add t 1; out y n u;",
               "5:5,1,4,2,3 1:1 1:3", "3:5,3,2 1:3 3:1,2,0",
               "5:5,1,4,2,3 1:1 1:2", "2:5,2 1:2 2:1,0");
}

TEST(outputs_are_trimmed) {
    CHECK_RUNS("in x:float32:2,2; y = NonZero x; z = NonZero x; out y z;",
               "2,2:0,1,1,1", "2,3:0,1,1,1,0,1 2,3:0,1,1,1,0,1", "2,2:0,0,0,0", "2,0: 2,0:");
    CHECK_RUNS("in x:float32:4; i = NonZero x; g = Gather x i; y = ReduceSum g; n = Size g; out y n;",
               "4:0,3,0,4", "1,1:7 :2", "4:0,0,0,0", "1,1:0 :0", "4:1,0,9,0", "1,1:10 :2");
    CHECK_RUNS("in x:float32:3; i = NonZero [0,5,6]; y = Gather x i; out y;", "3:7,8,9", "1,2:8,9");
}

TEST(if_takes_either_branch) {
    CHECK_RUNS("in x:float32:2 c:bool:; a = Neg x; w = Add 1 2; "
               "r k = If c then_branch={ t = Mul a w; out t x; } else_branch={ e = Concat a x axis=0; out e w; }; "
               "y = Add r 1; out y k;",
               "2:1,2 :1", "2:-2,-5 2:1,2", "2:1,2 :0", "4:0,-1,2,3 :3", "2:3,4 :1", "2:-8,-11 2:3,4");
    CHECK_RUNS("in x:float32:2 c:bool:; "
               "y = If c then_branch={ t = Reshape x [3]; out t; } else_branch={ out x; }; out y;",
               "2:1,2 :0", "2:1,2", "2:1,2 :1", "!node 'y' (If): node 't' (Reshape)", "2:3,4 :0", "2:3,4");
}

TEST(a_constant_condition_leaves_only_its_branch) {
    CHECK_RUNS("in x:float32:n s:int64:1; n = Size x; c = Less n #3; "
               "y z = If c then_branch={ a = Neg x; t = Expand a s; u = Abs t; out u a; } "
               "else_branch={ e = Reshape x [9]; out e e; }; w = Add y z; out w;",
               "1:4 1:3", "3:0,0,0", "1:-4 1:2", "2:8,8");
}

TEST(loops_carry_and_stack) {
    CHECK_RUNS("in n:int64: x:float32:1; "
               "p q s = Loop n _ x 1 body={ in i c a b; sum = Add a b; f = Cast i to=1; out c b sum f; }; "
               "y = Neg q; out p y s;",
               ":3 1:1", "1:3 1:-5 3:0,1,2", ":1 1:7", ":1 1:-8 1:0", ":0 1:7", "1:7 :-1 0:",
               ":51 1:1", "!limits.loop_trips = 50");
    CHECK_RUNS("in x:float32: c:bool:; "
               "y = Loop _ c x body={ in i go a; b = Mul a 2; more = Less b 100; out more b; }; out y;",
               ":3 :1", ":192", ":3 :0", ":3", ":0 :1", "!limits.loop_trips");
    CHECK_RUNS("in x:float32:3; e = Slice x [0] [0]; "
               "y = Loop #3 true e body={ in i c a; k = Unsqueeze i [0]; j = Add k #1; s = Slice x [0] j; "
               "b = Concat a s axis=0; out c b; }; out y;",
               "3:1,2,3", "6:1,1,2,1,2,3", "3:4,5,6", "6:4,4,5,4,5,6");
    CHECK_RUNS("in n:int64:; y = Loop n _ body={ in i c; r = Range #0 i #1; out c r; }; out y;",
               ":1", "1,0:", ":2", "!a stacked output changes its type or shape");
}

TEST(a_stack_keeps_within_the_limits) {
    CHECK_RUNS("in n:int64: x:float32:1,1,1,1,1,1,1,1; y = Loop n _ body={ in i c; out c x; }; out y;",
               ":1 1,1,1,1,1,1,1,1:5", "!past limits.rank");
    nnc_runtime *runtime = test_runtime(SETTINGS("limits.tensor_bytes=100"));
    nnc_graph *graph = load_text(runtime, "in n:int64: x:float32:5; y = Loop n _ body={ in i c; out c x; }; out y;");
    REQUIRE_OK(run_text(graph, NULL, ":5 5:"));
    CHECK_FAILS(run_text(graph, NULL, ":6 5:"), NNC_ERROR_LIMIT, "6x5 is past limits.tensor_bytes = 100");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(control_flow_nests) {
    CHECK_RUNS("in n:int64: x:float32:; y = Loop n _ x body={ in i c a; "
               "b = Loop i _ a body={ in j d e; m = Mod j #2; odd = Equal m #1; "
               "f = If odd then_branch={ g = Add e x; out g; } else_branch={ h = Mul e 2; out h; }; out d f; }; "
               "out c b; }; out y;",
               ":4 :1", ":22", ":3 :2", ":10");
}

TEST(scans_follow_axes_and_directions) {
    CHECK_RUNS("in s:float32:2 x:float32:2,3; "
               "t y z = Scan s x num_scan_inputs=1 scan_input_axes=-1 scan_input_directions=1 "
               "scan_output_axes=1,0 scan_output_directions=1,0 body={ in a b; c = Add a b; out c c b; }; out t y z;",
               "2:0,10 2,3:1,2,3,4,5,6", "2:6,25 2,3:6,5,3,25,21,16 3,2:3,6,2,5,1,4");
    CHECK_RUNS("in x:float32:0,2; t y = Scan 5 x num_scan_inputs=1 body={ in a b; c = Add a b; out a c; }; out t y;",
               "0,2:", ":5 0,2:");
    CHECK_RUNS("opset 8; in s:float32:2,1 x:float32:2,2,1; "
               "t y = Scan _ s x num_scan_inputs=1 body={ in a b; c = Add a b; out c c; }; out t y;",
               "2,1:0,10 2,2,1:1,2,3,4", "2,1:3,17 2,2,1:1,3,13,17");
}

TEST(faulty_control_flow_is_refused) {
    CHECK_RUNS("in c:bool:; y = If c then_branch={ out c; }; out y;", ":1", "!'else_branch' is missing");
    CHECK_RUNS("in c:float32:; y = If c then_branch={ out c; } else_branch={ out c; }; out y;",
               ":1", "!must be one bool");
    CHECK_RUNS("in x:float32:; y = Loop #1 _ x body={ in i c; out c x; }; out y;", ":1", "!must have 3 inputs");
    CHECK_RUNS("in x:float32:; y = Loop #1 _ x body={ in i c a; out a a; }; out y;", ":1", "!the body's condition");
    CHECK_RUNS("in x:float32:; y = Loop x _ x body={ in i c a; out c a; }; out y;", ":1", "!the trip count");
    CHECK_RUNS("in x:float32:2; y = Scan x <3> num_scan_inputs=2 body={ in a b; out a; }; out y;",
               "2:", "!are 2 and 3 long");
    CHECK_RUNS("in x:float32:; y = Scan x num_scan_inputs=1 body={ in a; out a; }; out y;", ":1", "!no axis 0");
}
