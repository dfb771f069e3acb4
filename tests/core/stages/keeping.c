/* When stages are made and freed, and what they do to memory, reports and threads. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <nncore/report.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long allocations;
static atomic_long allocated_bytes;
static atomic_long live;
static long fail_at;

static void *allocate(void *user, size_t size, size_t alignment) {
    (void)user;
    void *memory = NULL;
    if (++allocations == fail_at || posix_memalign(&memory, alignment, size) != 0)
        return NULL;
    live++;
    allocated_bytes += (long)size;
    return memory;
}

static void release(void *user, void *memory) {
    (void)user;
    live--;
    free(memory);
}

static nnc_runtime *counting_runtime(const char *setting) {
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .settings = SETTINGS(setting),
                                         .allocator = {allocate, release}};
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    return runtime;
}

static long allocations_in_run(nnc_graph *graph, const char *inputs) {
    const long before = allocations;
    REQUIRE_OK(run_text(graph, NULL, inputs));
    return allocations - before;
}

static bool is_partial(nnc_graph *graph) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    const bool partial = report->partial;
    nnc_report_destroy(report);
    return partial;
}

static const char expanding[] =
    "in x:float32:1 s:int64:1; e = Expand x s; r = Add e 1; y = ReduceSum r; out y;";

TEST(what_can_be_foreseen_allocates_nothing_in_a_run) {
    nnc_runtime *runtime = counting_runtime(NULL);
    nnc_graph *graph = load_text(
        runtime,
        "in x:float32:3 c:bool: n:int64:; "
        "a = If c then_branch={ t = Exp x; out t; } else_branch={ e = Relu x; out e; }; "
        "b = Loop n _ a body={ in i go p; q = Add p x; out go q; }; "
        "s = Scan b num_scan_inputs=1 body={ in p; q = Mul p 2; out q; }; y = NonZero s; out s y;");
    CU_ASSERT_FALSE(is_partial(graph));
    REQUIRE_OK(nnc_graph_finalize(graph));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_output(graph, 0)->shape, &NNC_SHAPE(3)));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_output(graph, 1)->shape, &NNC_SHAPE(1, NNC_UNKNOWN)));
    CU_ASSERT_EQUAL(allocations_in_run(graph, "3:1,0,2 :1 :5"), 0);
    CU_ASSERT_EQUAL(allocations_in_run(graph, "3:1,0,2 :0 :2"), 0);
    CU_ASSERT(gives(graph, "3:1,0,2 :0 :2", "3:6,0,12 1,2:0,2"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(stages_are_kept_up_to_the_limit) {
    nnc_runtime *runtime = counting_runtime("limits.stages=3");
    nnc_graph *graph = load_text(runtime, expanding);
    CU_ASSERT(is_partial(graph));
    CU_ASSERT(allocations_in_run(graph, "1:1 1:2") > 0);
    CU_ASSERT(allocations_in_run(graph, "1:1 1:3") > 0);
    CU_ASSERT_EQUAL(allocations_in_run(graph, "1:1 1:2"), 0);
    CU_ASSERT(allocations_in_run(graph, "1:1 1:4") > 0);
    CU_ASSERT_EQUAL(allocations_in_run(graph, "1:1 1:2"), 0);
    CU_ASSERT(allocations_in_run(graph, "1:1 1:3") > 0);
    const long before = live;
    for (int size = 5; size < 40; size++) {
        char inputs[32];
        snprintf(inputs, sizeof inputs, "1:1 1:%d", size);
        REQUIRE_OK(run_text(graph, NULL, inputs));
    }
    CU_ASSERT(live <= before + 8);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

/* Each If depends on the one before it, and so ends a stage. */
static long bytes_for_a_chain(nnc_runtime *runtime, int length) {
    char *text = calloc((size_t)length + 1, 128);
    REQUIRE(text);
    char *end = text + sprintf(text, "in c:bool:; x0 = Not c; out x%d;", length);
    for (int i = 0; i < length; i++)
        end += sprintf(end,
                       "x%d = If x%d then_branch={ out c; } else_branch={ n%d = Not c; out n%d; };",
                       i + 1, i, i, i);
    nnc_graph *graph = load_text(runtime, text);
    const long before = allocated_bytes;
    CU_ASSERT(gives(graph, ":1", ":0"));
    const long bytes = allocated_bytes - before;
    CU_ASSERT_EQUAL(allocations_in_run(graph, ":0"), 0);
    CU_ASSERT(gives(graph, ":0", ":1"));
    nnc_graph_destroy(graph);
    free(text);
    return bytes;
}

TEST(a_stage_costs_in_proportion_to_its_own_nodes) {
    nnc_runtime *runtime = counting_runtime(NULL);
    CU_ASSERT(bytes_for_a_chain(runtime, 3000) < 11 * bytes_for_a_chain(runtime, 300));
    nnc_runtime_destroy(runtime);
}

/* Each Reshape takes its shape from the values of the one before it. */
TEST(one_run_may_pass_through_more_stages_than_are_kept) {
    enum { COUNT = 4200 };
    static char text[COUNT * 64] = "in t0:int64:1; out t4200;";
    char *end = text + strlen(text);
    for (int i = 0; i < COUNT; i++)
        end += sprintf(end, "t%d = Reshape t0 s%d; s%d = Add t%d [1];", i + 1, i, i, i);
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, text);
    CU_ASSERT(gives(graph, "1:0", "1:0"));
    CU_ASSERT(gives(graph, "1:-2", "1:-2"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(the_budget_holds_in_runs) {
    nnc_runtime *runtime = test_runtime(SETTINGS("memory.budget=64KiB", "graph.target=reference"));
    nnc_graph *graph = load_text(runtime, expanding);
    CU_ASSERT(gives(graph, "1:1 1:7000", "1:14000"));
    CU_ASSERT(gives(graph, "1:1 1:7001", "1:14002"));
    CU_ASSERT(gives(graph, "1:1 1:7002", "1:14004"));
    CHECK_FAILS(run_text(graph, NULL, "1:1 1:20000"), NNC_ERROR_NO_FIT, "memory.budget is 65536");
    CU_ASSERT_PTR_NULL(nnc_context_output(nnc_graph_context(graph), 0, NULL));
    nnc_graph_destroy(graph);
    graph = load_text(runtime,
                      "in n:int64: x:float32:1000; y = Loop n _ body={ in i c; out c x; }; out y;");
    REQUIRE_OK(run_text(graph, NULL, ":16 1000:"));
    CHECK_FAILS(run_text(graph, NULL, ":17 1000:"), NNC_ERROR_NO_FIT, "the loop needs at least");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(callers_memory_can_be_bound) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in x:float32:2 s:int64:2; y = Expand x s; out y;");
    float input[] = {1, -1, 2};
    float output[6] = {0};
    REQUIRE_OK(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    const nnc_binding rows[] = {
        {sizeof *rows, input, sizeof input, .row_size = 4, .row_stride = 8},
        {sizeof *rows, output, sizeof output, .row_size = 8, .row_stride = 12}};
    REQUIRE_OK(nnc_context_bind_input(context, 0, &rows[0]));
    REQUIRE_OK(nnc_context_bind_output(context, 0, &rows[1]));
    REQUIRE_OK(run_text(graph, NULL, "2: 2:2,2"));
    for (size_t i = 0; i < NNC_COUNT(output); i++)
        CU_ASSERT_EQUAL(output[i], NNC_LIST(float, 1, 2, 0, 1, 2, 0)[i]);
    CHECK_FAILS(run_text(graph, NULL, "2: 2:3,2"), NNC_ERROR_ARGUMENT,
                "output y: the memory has 24 bytes");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

/* Returns the graph if all went well. */
static void *run_many_shapes(void *graph) {
    nnc_context *context = NULL;
    bool right = nnc_context_create(graph, &context) == NNC_OK;
    for (int i = 0; right && i < 60; i++) {
        char inputs[32];
        snprintf(inputs, sizeof inputs, "1:1 2:%d,1", 1 + i % 7);
        right = run_text(graph, context, inputs) == NNC_OK &&
                *(const float *)nnc_context_output(context, 0, NULL) == (float)(-200 * (1 + i % 7));
    }
    nnc_context_destroy(context);
    return right ? graph : NULL;
}

TEST(threads_make_stages_at_once) {
    nnc_runtime *runtime = test_runtime(SETTINGS("limits.stages=4"));
    nnc_graph *graph =
        load_text(runtime, "in x:float32:1 s:int64:2; e = Expand x s; w = Expand -2 [1,100]; "
                           "m = MatMul e w; y = ReduceSum m; out y;");
    REQUIRE_OK(nnc_graph_finalize(graph));
    pthread_t threads[4];
    for (size_t i = 0; i < NNC_COUNT(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_many_shapes, graph) == 0);
    for (size_t i = 0; i < NNC_COUNT(threads); i++) {
        void *result = NULL;
        CU_ASSERT(pthread_join(threads[i], &result) == 0 && result == graph);
    }
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

static nnc_status use(nnc_graph *graph) {
    const nnc_report *report = NULL;
    nnc_context *context = NULL;
    NNC_TRY(run_text(graph, NULL, "3:1,0,2 :1 :2"));
    NNC_TRY(nnc_report_create(graph, &report));
    nnc_report_destroy(report);
    NNC_TRY(nnc_context_create(graph, &context));
    nnc_context_destroy(context);
    return NNC_OK;
}

TEST(each_allocation_fails_in_turn) {
    nnc_runtime *runtime = counting_runtime("graph.target=reference");
    const proto model =
        onnx_from_text("function my.F a = b { r = Reshape a [1,3]; w = Expand 1 [3,100]; m = "
                       "MatMul r w; b = Mul m 2; }; "
                       "in x:float32:3 c:bool: n:int64:; "
                       "a = If c then_branch={ t = my.F x; out t; } else_branch={ out x; }; "
                       "b = Loop n _ body={ in i go; q = ReduceMax a; out go q; }; z = NonZero b; "
                       "r = Range #0 n #1; "
                       "y = Add z r; s = ReduceSum b; out y s;",
                       NULL);
    nnc_graph *graph = NULL;
    REQUIRE_OK(load_proto(runtime, model, &graph));
    REQUIRE_OK(use(graph));
    nnc_graph_destroy(graph);
    const long before = live;
    for (long n = 1;; n += 1 + n / 400) {
        fail_at = allocations + n;
        nnc_status status = nnc_graph_load_memory(runtime, model.bytes, model.size, &graph);
        status = status == NNC_OK ? use(graph) : status;
        const bool reached = allocations >= fail_at;
        fail_at = 0;
        CHECK_FAILS(status, reached ? NNC_ERROR_NO_MEMORY : NNC_OK, reached ? "out of memory" : "");
        CU_ASSERT(!graph || gives(graph, "3:1,0,2 :1 :2", "3,2:0,2,0,1,0,1 1,1,1:12"));
        nnc_graph_destroy(graph);
        REQUIRE(live == before);
        if (!reached)
            break;
    }
    nnc_runtime_destroy(runtime);
}
