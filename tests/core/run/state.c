/* Values that a context carries from one run to the next. */
#include "rig.h"
#include "support/onnx_text.h"

#include <sys/mman.h>
#include <unistd.h>

static const char summing[] = "in sum:float32:2 x:float32:2; next = Add sum x; y = Neg next;"
                              "out next y;";
static const char appending[] =
    "in past.k:float32:n,p x:float32:n,t past.v:float32:n,p; m = Neg x;"
    "now.k = Concat past.k x axis=1; now.v = Concat past.v m axis=1; y = Sub now.k now.v;"
    "out now.v y now.k;";

static nnc_graph *with_state(rig *r, const char *text, const char *pairs) {
    nnc_graph *graph = load_text(r->runtime, text);
    REQUIRE_OK(nnc_graph_set(graph, "graph.state", pairs));
    return graph;
}

static bool holds(const void *data, const nnc_tensor *tensor, nnc_shape shape,
                  const float *wanted) {
    return nnc_shape_equal(&tensor->shape, &shape) &&
           memcmp(data, wanted, nnc_tensor_bytes(tensor)) == 0;
}

static bool state_is(nnc_context *context, size_t index, nnc_shape shape, const float *wanted) {
    const nnc_tensor *tensor = NULL;
    const void *data = NULL;
    REQUIRE_OK(nnc_context_read_state(context, index, &tensor, &data));
    return holds(data, tensor, shape, wanted);
}

static bool output_is(nnc_context *context, nnc_shape shape, const float *wanted) {
    const nnc_tensor *tensor = NULL;
    const void *data = nnc_context_output(context, 0, &tensor);
    return holds(data, tensor, shape, wanted);
}

static nnc_status feed(nnc_context *context, nnc_shape shape, const float *values) {
    NNC_TRY(nnc_context_set_input_shapes(context, &shape));
    memcpy(nnc_context_input(context, 0), values, (size_t)nnc_shape_count(&shape) * sizeof(float));
    return nnc_context_run(context);
}

#define FLOATS(...) NNC_LIST(float, __VA_ARGS__)

TEST(each_context_carries_its_own_state) {
    rig *r = rig_begin();
    nnc_graph *graph = with_state(r, summing, "sum = next");
    CU_ASSERT(nnc_graph_input_count(graph) == 1 && nnc_graph_output_count(graph) == 1 &&
              nnc_graph_state_count(graph) == 1 && !nnc_graph_state(graph, 1));
    CU_ASSERT_STRING_EQUAL(nnc_graph_input(graph, 0)->name, "x");
    CU_ASSERT_STRING_EQUAL(nnc_graph_output(graph, 0)->name, "y");
    CU_ASSERT_STRING_EQUAL(nnc_graph_state(graph, 0)->name, "sum");
    for (const char *const *target = SETTINGS("graph.target=cpu", "graph.target=hosted",
                                              "graph.target=shared", "graph.target=distant");
         *target; target++) {
        nnc_context *own = finalize(graph, SETTINGS(*target));
        nnc_context *other = NULL;
        REQUIRE_OK(nnc_context_create(graph, &other));
        for (int run = 0; run < 3; run++)
            REQUIRE_OK(feed(own, NNC_SHAPE(2), FLOATS(1, 10)));
        REQUIRE_OK(feed(other, NNC_SHAPE(2), FLOATS(5, 6)));
        CU_ASSERT(output_is(own, NNC_SHAPE(2), FLOATS(-3, -30)));
        CU_ASSERT(state_is(other, 0, NNC_SHAPE(2), FLOATS(5, 6)));
        CU_ASSERT(!nnc_context_input(own, 1) && !nnc_context_output(own, 1, NULL));
        nnc_context_destroy(other);
    }
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(state_of_one_shape_allocates_nothing) {
    rig *r = rig_begin();
    nnc_graph *graph = with_state(r, summing, "sum=next");
    nnc_context *context = finalize(graph, NULL);
    const long before = r->allocations;
    for (int run = 0; run < 1000; run++)
        REQUIRE_OK(feed(context, NNC_SHAPE(2), FLOATS(1, 2)));
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2), FLOATS(1000, 2000)));
    nnc_context_reset_state(context);
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2), FLOATS(0, 0)));
    REQUIRE_OK(nnc_context_write_state(context, 0, NULL, FLOATS(7, 8), 8));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(output_is(context, NNC_SHAPE(2), FLOATS(-8, -10)));
    CU_ASSERT_EQUAL(r->allocations, before);
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(a_cancelled_run_and_a_wrong_write_leave_the_state) {
    rig *r = rig_begin();
    nnc_graph *graph = with_state(r, summing, "sum=next");
    nnc_context *context = finalize(graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(2), FLOATS(1, 2)));
    nnc_context_cancel(context);
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_CANCELLED, "cancelled");
    CHECK_FAILS(nnc_context_write_state(context, 0, NULL, FLOATS(7), 4), NNC_ERROR_ARGUMENT,
                "takes 8 bytes, not 4");
    CHECK_FAILS(nnc_context_write_state(context, 0, &NNC_SHAPE(1), FLOATS(7), 4),
                NNC_ERROR_ARGUMENT, "cannot be 1");
    CHECK_FAILS(nnc_context_read_state(context, 1, NULL, NULL), NNC_ERROR_ARGUMENT, "no state 1");
    CHECK_FAILS(nnc_context_truncate_state(context, 0), NNC_ERROR_STATE, "no state that grows");
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2), FLOATS(1, 2)));
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(a_cache_grows_and_can_be_cut_back) {
    rig *r = rig_begin();
    nnc_graph *graph = with_state(r, appending, "past.* = now.* @1");
    nnc_context *context = finalize(graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(2, 2), FLOATS(1, 2, 10, 20)));
    REQUIRE_OK(feed(context, NNC_SHAPE(2, 1), FLOATS(3, 30)));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(output_is(context, NNC_SHAPE(2, 4), FLOATS(2, 4, 6, 6, 20, 40, 60, 60)));
    CHECK_FAILS(nnc_context_truncate_state(context, 5), NNC_ERROR_ARGUMENT, "is 4 long");
    REQUIRE_OK(nnc_context_truncate_state(context, 1));
    CU_ASSERT(state_is(context, 1, NNC_SHAPE(2, 1), FLOATS(-1, -10)));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2, 2), FLOATS(1, 3, 10, 30)));
    CHECK_FAILS(feed(context, NNC_SHAPE(1, 1), FLOATS(9)), NNC_ERROR_MODEL, "Concat");
    nnc_context_reset_state(context);
    for (int run = 0; run < 100; run++)
        REQUIRE_OK(feed(context, NNC_SHAPE(1, 1), FLOATS((float)run)));
    REQUIRE_OK(nnc_context_truncate_state(context, 3));
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(1, 3), FLOATS(0, 1, 2)));
    nnc_graph_destroy(graph);
    rig_end(r);
}

static const float *cache_of(nnc_context *context, int64_t *length, int64_t axis) {
    const nnc_tensor *tensor = NULL;
    const void *data = NULL;
    REQUIRE_OK(nnc_context_read_state(context, 0, &tensor, &data));
    *length = tensor->shape.dims[axis];
    return data;
}

static void count_copied_caches(void *count, const nnc_task_report *task, uint64_t start,
                                uint64_t end) {
    (void)start;
    (void)end;
    *(int *)count += strcmp(task->op, "Concat") == 0;
}

/* Entry i of row r is 1000 * r + i. Reading the state closes its gaps, and a run opens them again.
 */
TEST(a_concatenated_cache_is_appended_to_in_place) {
    enum { STEPS = 700 };
    rig *r = rig_begin();
    for (int64_t axis = 0; axis < 2; axis++) {
        char model[160], pair[32];
        snprintf(model, sizeof model,
                 "in x:float32:%s past:float32:%s; now = Concat past x axis=%d; y = ReduceSum now "
                 "[%d]; out y now;",
                 axis ? "2,1" : "1,2", axis ? "2,n" : "n,2", (int)axis, (int)axis);
        snprintf(pair, sizeof pair, "past = now @%d", (int)axis);
        nnc_graph *graph = with_state(r, model, pair);
        nnc_context *context = finalize(graph, SETTINGS("graph.target=cpu"));
        int copies = 0, wrong = 0;
        int64_t length = 0;
        nnc_context_observe(context, count_copied_caches, &copies);
        for (int step = 0; step < STEPS; step++) {
            memcpy(nnc_context_input(context, 0),
                   NNC_LIST(float, (float)length, 1000 + (float)length), 2 * sizeof(float));
            REQUIRE_OK(nnc_context_run(context));
            length++;
            const float *sums = nnc_context_output(context, 0, NULL);
            const int64_t sum = length * (length - 1) / 2;
            wrong += sums[0] != (float)sum || sums[1] != (float)(sum + 1000 * length);
            if (step == 300)
                REQUIRE_OK(nnc_context_truncate_state(context, length = 100));
            if (step % 97 != 0)
                continue;
            int64_t held = 0;
            const float *cache = cache_of(context, &held, axis);
            REQUIRE(held == length);
            for (int64_t i = 0; i < 2 * length; i++)
                wrong += cache[i] !=
                         (float)(axis ? i / length * 1000 + i % length : i % 2 * 1000 + i / 2);
        }
        CU_ASSERT_EQUAL(wrong, 0);
        CU_ASSERT_EQUAL(copies, 0);
        CU_ASSERT(figures_of(graph).specialized_count < 10);
        nnc_graph_destroy(graph);
    }
    rig_end(r);
}

TEST(state_passes_through_stages_and_may_change_places) {
    rig *r = rig_begin();
    nnc_graph *graph = with_state(r,
                                  "in a:float32:1 b:float32:1 x:float32:1; c = Greater x 0.0;"
                                  "d = If c then_branch={ e = Add a x; out e; }"
                                  "         else_branch={ f = Identity a; out f; };"
                                  "y = Sub a b; g = Identity b; out d y g;",
                                  "a=g, b=d");
    nnc_context *context = finalize(graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(1), FLOATS(5)));
    REQUIRE_OK(feed(context, NNC_SHAPE(1), FLOATS(-1)));
    REQUIRE_OK(feed(context, NNC_SHAPE(1), FLOATS(2)));
    CU_ASSERT(output_is(context, NNC_SHAPE(1), FLOATS(5)));
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(1), FLOATS(0)) &&
              state_is(context, 1, NNC_SHAPE(1), FLOATS(7)));
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(a_builder_gives_state_an_initial_value) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *doubling = trial_input(&t, NNC_SHAPE(2));
    const nnc_tensor *next = binary(t.graph, "next", "Add", doubling, doubling);
    const nnc_state_spec spec = {.struct_size = sizeof spec,
                                 .input = doubling,
                                 .next = next,
                                 .initial =
                                     trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(1), FLOATS(3))};
    REQUIRE_OK(nnc_graph_add_state(t.graph, &spec));
    nnc_graph_add_output(t.graph, binary(t.graph, "y", "Add", next, trial_input(&t, NNC_SHAPE(2))),
                         NULL);
    nnc_context *context = finalize(t.graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(2), FLOATS(0, 1)));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(output_is(context, NNC_SHAPE(2), FLOATS(12, 13)));
    nnc_context_reset_state(context);
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2), FLOATS(3, 3)));
    trial_end(&t);
    rig_end(r);
}

TEST(state_starts_with_the_shape_that_its_input_was_given) {
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, "in s:float32:n,room x:float32:n,1; t = Add s x;"
                                             "u = Neg x; y = Abs x; out u t y;");
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 0, &NNC_SHAPE(1, 3)));
    REQUIRE_OK(nnc_graph_set(graph, "graph.state", "s=t"));
    REQUIRE_OK(nnc_graph_remove_output(graph, 0));
    CHECK_FAILS(nnc_graph_remove_output(graph, 1), NNC_ERROR_ARGUMENT, "no output 1");
    nnc_context *context = finalize(graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(2, 1), FLOATS(-1, 2)));
    CU_ASSERT(state_is(context, 0, NNC_SHAPE(2, 3), FLOATS(-1, -1, -1, 2, 2, 2)));
    CU_ASSERT(output_is(context, NNC_SHAPE(2, 1), FLOATS(1, 2)));
    CU_ASSERT_PTR_NULL(strstr(tasks_of(graph), "u@"));
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(wrong_pairs_are_refused_by_name) {
    static const char *const cases[][2] = {
        {"past.k", "'past.k' is not INPUT=OUTPUT"},
        {"past.q=now.q", "'past.q' matches no input"},
        {"past.*=then.*", "input 'past.k': no output named 'then.*'"},
        {"past.k=now.k@one", "'one' is not the number of an axis"},
        {"past.k=now.k@2", "cannot grow along axis 2"},
        {"past.k=now.k, past.v=now.k", "no output named 'now.k'"},
    };
    rig *r = rig_begin();
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        nnc_graph *graph = load_text(r->runtime, appending);
        CU_ASSERT(nnc_graph_set(graph, "graph.state", cases[i][0]) != NNC_OK &&
                  strstr(nnc_last_error(), cases[i][1]));
        nnc_graph_destroy(graph);
    }
    nnc_graph *graph =
        with_state(r, "in s:float32:2; y = Neg s; t = Concat s s axis=0; out y t;", "s=t");
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_MODEL,
                "state 's' is float32 2, but its next value is float32 4");
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(a_runtime_setting_pairs_what_each_model_has) {
    nnc_runtime *runtime = test_runtime(SETTINGS("graph.state=sum=next, past.*=now.*@-1"));
    nnc_graph *first = load_text(runtime, summing);
    nnc_graph *second = load_text(runtime, appending);
    CU_ASSERT(nnc_graph_state_count(first) == 1 && nnc_graph_state_count(second) == 2);
    nnc_graph_destroy(first);
    nnc_graph_destroy(second);
    nnc_runtime_destroy(runtime);
}

static inline size_t resident_bytes(const void *start, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = 0;
    for (size_t at = 0; at < size; at += page) {
        unsigned char flags = 0;
        REQUIRE(mincore((char *)start + at, page, &flags) == 0);
        bytes += flags & 1 ? page : 0;
    }
    return bytes;
}

TEST(unused_parts_of_a_cache_are_zeros_that_take_no_memory) {
    enum { COUNT = 1 << 20 };
    static float values[COUNT];
    nnc_runtime *runtime = test_runtime(NULL);
    const nnc_shape shape = NNC_SHAPE(1, COUNT, 1);
    nnc_graph *graph =
        load_text(runtime, "opset 24; in cache:float32:1,1048576,1 x:float32:1,1,1;"
                           "next = TensorScatter cache x [5]; y = Neg x; out next y;");
    REQUIRE_OK(nnc_graph_set(graph, "graph.state", "cache = next"));
    nnc_context *context = finalize(graph, NULL);
    REQUIRE_OK(feed(context, NNC_SHAPE(1, 1, 1), FLOATS(3)));
    values[1024] = values[5119] = values[COUNT - 1] = 1;
    REQUIRE_OK(nnc_context_write_state(context, 0, &shape, values, sizeof values));
    const nnc_tensor *tensor = NULL;
    const void *data = NULL;
    REQUIRE_OK(nnc_context_read_state(context, 0, &tensor, &data));
#ifndef __SANITIZE_ADDRESS__ /* with which it comes from the heap */
    CU_ASSERT(resident_bytes(data, sizeof values) < sizeof values / 8);
#endif
    CU_ASSERT(state_is(context, 0, shape, values));
    nnc_context_reset_state(context);
    memset(values, 0, sizeof values);
    CU_ASSERT(state_is(context, 0, shape, values));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
