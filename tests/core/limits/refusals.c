/* With the default limits and 1 GiB of address space, a model past a limit is refused by that
 * limit's name before memory runs out, and the runtime goes on working. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <nncore/report.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { ADDRESS_SPACE = 1 << 30, PAST_NODES = 1000001 };

static NNC_PRINTF(2) void append(proto *text, const char *format, ...) {
    char piece[256];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    proto_raw(text, piece, (size_t)length);
}

static void cap_address_space(void) {
    const struct rlimit cap = {ADDRESS_SPACE, ADDRESS_SPACE};
    REQUIRE(setrlimit(RLIMIT_AS, &cap) == 0);
    if (mmap(NULL, ADDRESS_SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        test_skip("this system does not enforce RLIMIT_AS");
}

/* Loads, finalizes and runs the model, which must fail at one of those steps. */
static void check_refused(const char *text, nnc_status expected, const char *cause) {
    cap_address_space();
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=1"));
    const proto model = onnx_from_text(text, NULL);
    nnc_graph *graph = NULL;
    nnc_status status = nnc_graph_load_memory(runtime, model.bytes, model.size, &graph);
    if (status == NNC_OK)
        status = nnc_graph_finalize(graph);
    if (status == NNC_OK)
        status = nnc_context_run(nnc_graph_context(graph));
    CHECK_FAILS(status, expected, cause);
    nnc_graph_destroy(graph);
    free(model.bytes);

    graph = load_text(runtime, "in x:float32:2; y = Neg x; out y;");
    CU_ASSERT(gives(graph, "2:1,2", "2:-1,-2"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

static void check_past(const char *limit, const char *text) {
    check_refused(text, NNC_ERROR_LIMIT, limit);
}

/* Frees the text. */
static void check_built_past(const char *limit, proto text) {
    proto_raw(&text, "", 1);
    check_past(limit, (const char *)text.bytes);
    free(text.bytes);
}

TEST(a_chain_of_too_many_nodes) {
    proto text = {0};
    append(&text, "in t0:float32:1;");
    for (int i = 0; i < PAST_NODES; i++)
        append(&text, "t%d = Neg t%d;", i + 1, i);
    append(&text, "out t%d;", PAST_NODES);
    check_built_past("limits.nodes", text);
}

/* Each function calls the one before it twice, and the first holds `body`. */
static proto doubling_functions(int levels, const char *body) {
    proto text = {0};
    append(&text, "function my.F0 a = b { %s };", body);
    for (int i = 0; i < levels; i++)
        append(&text, "function my.F%d a = b { t = my.F%d a; b = my.F%d t; };", i + 1, i, i);
    append(&text, "in x:float32:1; y = my.F%d x; out y;", levels);
    return text;
}

TEST(functions_that_inline_to_too_many_nodes) {
    check_built_past("limits.nodes", doubling_functions(30, "b = Neg a;"));
}

TEST(operators_that_lower_to_too_many_nodes) {
    check_built_past("limits.nodes",
                     doubling_functions(16, "b = Sum a a a a a a a a a a a a a a a a a a a a;"));
}

TEST(too_high_a_rank) {
    check_past("limits.rank", "in x:float32:1,1,1,1,1,1,1,1,1; out x;");
    check_past("limits.rank", "in x:float32:1; y = Unsqueeze x [0,1,2,3,4,5,6,7]; out y;");
    check_past("limits.rank", "in x:float32:1; y = Reshape x [1,1,1,1,1,1,1,1,1]; out y;");
    check_past("limits.rank", "in x:float32:1; s = Expand #1 [200000000]; y = Reshape x s; out y;");
    check_past("limits.rank", "in x:float32:1; s = Expand #1 [200000000]; y = Expand x s; out y;");
}

TEST(subgraphs_that_nest_too_deep) {
    enum { DEPTH = 1000 };
    proto text = {0};
    append(&text, "in c:bool: y:float32:1;");
    for (int i = 0; i < DEPTH; i++)
        append(&text, "y%d = If c else_branch={ out y; } then_branch={", i);
    append(&text, "y%d = Neg y;", DEPTH);
    for (int i = DEPTH; i > 0; i--)
        append(&text, "out y%d; };", i);
    append(&text, "out y0;");
    check_built_past("limits.nesting", text);
}

TEST(functions_that_nest_too_deep) {
    check_built_past("limits.nesting", doubling_functions(1000, "b = Neg a;"));
}

TEST(too_large_a_tensor) {
    check_past("limits.tensor_bytes", "in x:float32:65536,65537; out x;");
    check_past("limits.tensor_bytes", "in x:float32:1; y = Expand x [4294967297]; out y;");
    check_past("limits.tensor_bytes", "in x:float32:4,1; y = Pad x [0,0,0,1073741824]; out y;");
    check_past("limits.tensor_bytes", "y = Range #0 #4294967296 #1; out y;");
    check_past("limits.tensor_bytes",
               "in x:float32:1,1; y = Tile x [1073741824,1073741824]; out y;");
    /* Only the run can tell this size. */
    check_past("limits.tensor_bytes",
               "in n:int64:1; s = Add n [4294967297]; y = Expand 1 s; out y;");
}

TEST(too_large_a_folded_constant) {
    check_past("limits.folding_bytes",
               "in x:float32:1; c = Expand 1 [1073741825]; s = ReduceSum c; y = Add x s; out y;");
}

TEST(loops_that_never_end) {
    check_past("limits.loop_trips",
               "in x:float32:1; y = Loop _ true x body={ in i go a; out go a; }; out y;");
    check_past("limits.loop_trips",
               "in x:float32:1; y = Loop _ true body={ in i go; out go x; }; out y;");
}

TEST(more_than_the_process_can_have) {
    check_past("limits.total_bytes", "in x:float32:1; y = Expand x [536870912]; out y;");
    check_past("limits.total_bytes",
               "in x:float32:1; c = Expand 1 [536870912]; s = ReduceSum c; y = Add x s; out y;");
    check_past("limits.total_bytes", "in n:int64:1; s = Add n [536870912]; y = Expand 1 s; out y;");
    check_past("limits.total_bytes", "in x:float32:1; y = Expand x [268000000]; out y;");
}

TEST(planning_a_tall_image_takes_no_memory_for_each_row) {
    cap_address_space();
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=1", "memory.budget=1MiB"));
    nnc_graph *graph = load_text(runtime, "in x:float32:1,1,80000000,48; a = Conv x <1,1,3,1>; "
                                          "b = Conv a <1,1,3,1>; y = Conv b <1,1,3,1>; out y;");
    const nnc_report *report = NULL;
    CHECK_FAILS(nnc_report_create(graph, &report), NNC_ERROR_NO_FIT, "memory.budget");
    nnc_report_destroy(report);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
