/* Shapes within the ranges that an application has stated. */
#include "rig.h"
#include "support/onnx_text.h"

#include <math.h>

static const char pictures[] =
    "in x:float32:n,4,h,w; a = Conv x <16,4,3,3> pads=1,1,1,1; b = Relu a;"
    "c = Conv b <16,16,3,3> pads=1,1,1,1; d = Add c b; p = MaxPool d kernel_shape=1,1 strides=2,2;"
    "r = Reshape p [0,16,-1]; t = Transpose r perm=0,2,1; s = MatMul t r; m = Softmax s; y = "
    "MatMul m t; out y;";

static const float *run_at(nnc_context *context, nnc_shape shape, int64_t *count) {
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_context_set_input_shapes(context, &shape));
    test_random random = {0};
    for (int64_t i = 0; i < nnc_shape_count(&shape); i++)
        ((float *)nnc_context_input(context, 0))[i] = random_float(&random, -0.2F, 0.2F);
    REQUIRE_OK(nnc_context_run(context));
    const float *data = nnc_context_output(context, 0, &y);
    *count = nnc_shape_count(&y->shape);
    return data;
}

TEST(runs_in_range_allocate_nothing_and_match_the_reference) {
    rig *r = rig_begin();
    nnc_runtime *plain = test_runtime(SETTINGS("graph.target=reference"));
    nnc_graph *graph = load_text(r->runtime, pictures), *twin = load_text(plain, pictures);
    nnc_context *context =
        finalize(graph, SETTINGS("graph.target=cpu", "graph.ranges=n=1..2, h = 1..13/4, w=1..9"));
    nnc_context *reference = finalize(twin, NULL);
    const long before = r->allocations;
    test_random random = {1};
    for (int run = 0; run < 40; run++) {
        const int64_t n = random_int(&random, 1, 2), h = 1 + 4 * random_int(&random, 0, 3);
        const nnc_shape shape =
            run == 0 ? NNC_SHAPE(2, 4, 13, 9) : NNC_SHAPE(n, 4, h, random_int(&random, 1, 9));
        int64_t count = 0, wanted_count = 0, wrong = 0;
        const float *got = run_at(context, shape, &count),
                    *wanted = run_at(reference, shape, &wanted_count);
        REQUIRE(count == wanted_count);
        for (int64_t i = 0; i < count; i++)
            wrong += !(fabsf(got[i] - wanted[i]) < 1e-3F * (1 + fabsf(wanted[i])));
        CU_ASSERT_EQUAL(wrong, 0);
    }
    CU_ASSERT_EQUAL(r->allocations, before);
    run_at(context, NNC_SHAPE(1, 4, 2, 20), &(int64_t){0});
    CU_ASSERT(r->allocations > before);
    nnc_graph_destroy(graph);
    nnc_graph_destroy(twin);
    nnc_runtime_destroy(plain);
    rig_end(r);
}

TEST(the_plan_and_the_budget_are_for_the_largest) {
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, pictures);
    REQUIRE_OK(nnc_graph_set(graph, "memory.budget", "64KiB"));
    const uint64_t least = figures_of(graph).arena_bytes;
    REQUIRE_OK(nnc_graph_set(graph, "graph.ranges", "h=8..64/56, w=64..64"));
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_NO_FIT, "memory.budget");
    REQUIRE_OK(nnc_graph_set(graph, "memory.budget", ""));
    CU_ASSERT(figures_of(graph).arena_bytes > least + 64 * 1024);
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(wrong_ranges_are_refused) {
    static const char *const cases[][2] = {{"h=9..1", "is not like"},
                                           {"h=1..9/0", "is not like"},
                                           {"height=1..9", "names no open dimension"},
                                           {"h=1..99, w=1..99", "give it a step"}};
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, pictures);
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        REQUIRE_OK(nnc_graph_set(graph, "graph.ranges", cases[i][0]));
        CHECK_FAILS(nnc_graph_finalize(graph), i < 3 ? NNC_ERROR_CONFIG : NNC_ERROR_LIMIT,
                    cases[i][1]);
    }
    nnc_graph_destroy(graph);
    rig_end(r);
}

/* Each step appends up to four entries, so a cache that moved or was copied would show. */
TEST(a_thousand_steps_append_in_place) {
    rig *r = rig_begin();
    nnc_graph *graph = load_text(
        r->runtime, "opset 24; in cache:float32:1,4000,1 x:float32:1,t,1 at:int64:1;"
                    "next = TensorScatter cache x at; y = ReduceSum next [1]; out next y;");
    REQUIRE_OK(nnc_graph_set(graph, "graph.state", "cache=next"));
    nnc_context *context = finalize(graph, SETTINGS("graph.target=cpu", "graph.ranges=t=1..4"));
    const bool appends = !strstr(tasks_of(graph), "@reference");
    const void *first = NULL, *latest = NULL;
    REQUIRE_OK(nnc_context_read_state(context, 0, NULL, &first));
    const long before = r->allocations;
    int64_t length = 0, moves = 0;
    for (int step = 0; step < 1000; step++) {
        const int64_t count = 1 + step % 4;
        REQUIRE_OK(nnc_context_set_input_shapes(
            context, NNC_LIST(nnc_shape, NNC_SHAPE(1, count, 1), NNC_SHAPE(1))));
        memcpy(nnc_context_input(context, 0), NNC_LIST(float, 1, 1, 1, 1),
               (size_t)count * sizeof(float));
        memcpy(nnc_context_input(context, 1), &length, sizeof length);
        REQUIRE_OK(nnc_context_run(context));
        length += count;
        CU_ASSERT_EQUAL(*(const float *)nnc_context_output(context, 0, NULL), (float)length);
        REQUIRE_OK(nnc_context_read_state(context, 0, NULL, &latest));
        moves += latest != first;
    }
    CU_ASSERT_EQUAL(r->allocations, before);
    CU_ASSERT(moves == 0 || !appends);
    nnc_graph_destroy(graph);
    rig_end(r);
}
