/* Finalizing, contexts, accessor loops, cancelling and observing. */
#include "rig.h"

#include <nncore/inventory.h>

static trial negation(rig *r, int64_t length) {
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(length));
    nnc_graph_add_output(t.graph, unary(t.graph, "y", "Neg", unary(t.graph, "s", "Abs", x)), NULL);
    return t;
}

TEST(finalizing_twice_is_an_error_until_the_graph_is_invalidated) {
    rig *r = rig_begin();
    trial t = negation(r, 4);
    nnc_context *other = NULL;
    CU_ASSERT_PTR_NULL(nnc_graph_context(t.graph));
    CHECK_FAILS(nnc_context_run(nnc_graph_context(t.graph)), NNC_ERROR_ARGUMENT, "finalized");
    CHECK_FAILS(nnc_context_create(t.graph, &other), NNC_ERROR_STATE, "not finalized");
    finalize(t.graph, NULL);
    const uint64_t first = result_of(t.graph, 1);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_STATE, "already finalized");
    nnc_context_destroy(nnc_graph_context(t.graph));
    CU_ASSERT_EQUAL(result_of(t.graph, 1), first);
    nnc_graph_invalidate(t.graph);
    CU_ASSERT_PTR_NULL(nnc_graph_context(t.graph));
    nnc_context *context = finalize(t.graph, NULL);
    CU_ASSERT_EQUAL(result_of(t.graph, 1), first);
    CU_ASSERT_PTR_NULL(nnc_context_input(context, 1));
    CU_ASSERT_PTR_NULL(nnc_context_output(context, 1, NULL));
    trial_end(&t);
    rig_end(r);
}

TEST(outputs_may_be_inputs_constants_repeated_or_empty) {
    static const char *const targets[] = {"graph.target=cpu", "graph.target=hosted",
                                          "graph.target=distant"};
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(2));
    const nnc_tensor *none = trial_input(&t, NNC_SHAPE(0));
    const nnc_tensor *c = trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(2), NNC_LIST(float, 5, 6));
    const nnc_tensor *y = binary(t.graph, "y", "Add", x, c);
    const nnc_tensor *empty = unary(t.graph, "empty", "Neg", unary(t.graph, "e", "Abs", none));
    const nnc_tensor *outputs[] = {x,    c, unary(t.graph, "folded", "Neg", c),
                                   y,    y, binary(t.graph, "joined", "Concat", empty, y),
                                   empty};
    static const float wanted[][2] = {{1, 2}, {5, 6}, {-5, -6}, {6, 8}, {6, 8}, {6, 8}, {0}};
    for (size_t i = 0; i < NNC_COUNT(outputs); i++)
        nnc_graph_add_output(t.graph, outputs[i], i == 4 ? "again" : NULL);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        float *input = memcpy(nnc_context_input(context, 0), wanted[0], sizeof wanted[0]);
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(input[0] == 1 && input[1] == 2);
        input[0] = 9;
        for (size_t i = 0; i < NNC_COUNT(outputs); i++) {
            const nnc_tensor *tensor = NULL;
            const void *data = nnc_context_output(context, i, &tensor);
            REQUIRE(data && nnc_tensor_bytes(tensor) == (outputs[i] == empty ? 0 : 8));
            CU_ASSERT(memcmp(data, wanted[i], nnc_tensor_bytes(tensor)) == 0);
            CU_ASSERT_EQUAL(strcmp(tensor->name, "again") == 0, i == 4);
        }
    }
    trial_end(&t);
    rig_end(r);
}

typedef struct stream {
    int fed;
    int feed_limit;
    int taken;
    int take_limit;
    float sum;
} stream;

static int32_t feed(void *user, const nnc_tensor *tensor, void *data) {
    stream *s = user;
    CU_ASSERT_EQUAL(nnc_tensor_bytes(tensor), sizeof(float));
    *(float *)data = (float)++s->fed;
    return s->fed <= s->feed_limit;
}

static int32_t take(void *user, const nnc_tensor *tensor, void *data) {
    stream *s = user;
    CU_ASSERT_STRING_EQUAL(tensor->name, "y");
    s->sum += *(float *)data;
    return ++s->taken < s->take_limit;
}

TEST(a_loop_runs_until_either_accessor_says_stop) {
    rig *r = rig_begin();
    trial t = negation(r, 1);
    nnc_context *context = finalize(t.graph, NULL);
    CHECK_FAILS(nnc_context_run_loop(context), NNC_ERROR_STATE, "needs an accessor");
    stream s = {.feed_limit = 4, .take_limit = 100};
    CHECK_FAILS(nnc_context_set_input_accessor(context, 1, feed, &s), NNC_ERROR_ARGUMENT,
                "no input 1");
    REQUIRE_OK(nnc_context_set_input_accessor(context, 0, feed, &s));
    REQUIRE_OK(nnc_context_set_output_accessor(context, 0, take, &s));
    REQUIRE_OK(nnc_context_run_loop(context));
    CU_ASSERT(s.taken == 4 && s.sum == -10);
    s = (stream){.feed_limit = 100, .take_limit = 3};
    REQUIRE_OK(nnc_context_run_loop(context));
    CU_ASSERT(s.fed == 3 && s.sum == -6);
    trial_end(&t);
    rig_end(r);
}

typedef struct watch {
    nnc_context *context;
    uint32_t seen;
    uint32_t cancel_after;
    uint64_t last_end;
} watch;

static void observe(void *user, const nnc_task_report *task, uint64_t start_ns, uint64_t end_ns) {
    watch *w = user;
    CU_ASSERT(task->index == w->seen && w->last_end <= start_ns && start_ns <= end_ns);
    w->last_end = end_ns;
    if (++w->seen == w->cancel_after)
        nnc_context_cancel(w->context);
}

TEST(a_run_can_be_cancelled_after_any_task_and_the_next_is_whole) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 3, 20);
    nnc_context *context = finalize(t.graph, SETTINGS(DEALT, "run.streams=2"));
    const uint64_t wanted = result_of(t.graph, 1);
    const uint32_t task_count = figures_of(t.graph).task_count;
    const int live = r->mock->live;
    for (uint32_t count = 1; count <= task_count; count++) {
        watch w = {context, .cancel_after = count};
        nnc_context_observe(context, observe, &w);
        CHECK_FAILS(nnc_context_run(context), NNC_ERROR_CANCELLED, "cancelled");
        CU_ASSERT(w.seen == count && r->mock->live == live);
        nnc_context_observe(context, NULL, NULL);
        CU_ASSERT_EQUAL(result_of(t.graph, 1), wanted);
    }
    trial_end(&t);
    rig_end(r);
}

TEST(cancelling_beforehand_stops_one_run_before_its_first_task) {
    rig *r = rig_begin();
    trial t = negation(r, 4);
    nnc_context *context = finalize(t.graph, SETTINGS("graph.target=hosted"));
    const int calls = r->mock->calls;
    nnc_context_cancel(context);
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_CANCELLED, "cancelled");
    CU_ASSERT_EQUAL(r->mock->calls, calls);
    REQUIRE_OK(nnc_context_run(context));
    r->mock->fail_at = r->mock->calls + 3;
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_DEVICE, "y (Neg on hosted): the mock fails");
    trial_end(&t);
    rig_end(r);
}

TEST(a_backend_that_leaves_a_tensor_unwritten_is_named) {
    rig *r = rig_begin();
    for (int read = 0; read < 2; read++) {
        trial t = trial_begin(r->runtime, 1);
        const nnc_tensor *x = unary(t.graph, "forgotten", "Neg", trial_input(&t, NNC_SHAPE(4)));
        nnc_graph_add_output(t.graph, read ? unary(t.graph, "y", "Abs", x) : x, NULL);
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "hosted"));
        CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_PLUGIN,
                    read ? "y on hosted reads the unwritten forgotten"
                         : "no task writes the output forgotten");
        trial_end(&t);
    }
    rig_end(r);
}

TEST(a_backend_that_misuses_a_call_is_told_how) {
    static const struct {
        const char *node;
        nnc_status status;
        const char *text;
    } cases[] = {
        {"unsized spec", NNC_ERROR_PLUGIN, "compiling for shared: a buffer needs a spec"},
        {"unknown memory", NNC_ERROR_PLUGIN, "there is no memory type 9"},
        {"host memory", NNC_ERROR_PLUGIN, "not in host memory"},
        {"huge buffer", NNC_ERROR_LIMIT, "bytes are too many"},
        {"zeroed image", NNC_ERROR_PLUGIN, "an image cannot be zeroed"},
        {"no tensor", NNC_ERROR_PLUGIN, "needs a tensor of the graph"},
        {"no pack", NNC_ERROR_PLUGIN, "weights need a pack()"},
        {"image weights", NNC_ERROR_PLUGIN, "weights cannot be in an image"},
        {"no run", NNC_ERROR_PLUGIN, "a task needs a run()"},
        {"unknown buffer", NNC_ERROR_PLUGIN, "uses an unknown buffer"},
    };
    rig *r = rig_begin();
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        trial t = trial_begin(r->runtime, 1);
        nnc_graph_add_output(
            t.graph, unary(t.graph, cases[i].node, "Neg", trial_input(&t, NNC_SHAPE(4))), NULL);
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "shared"));
        CHECK_FAILS(nnc_graph_finalize(t.graph), cases[i].status, cases[i].text);
        trial_end(&t);
    }
    rig_end(r);
}

TEST(missing_arguments_are_refused) {
    rig *r = rig_begin();
    trial t = negation(r, 4);
    void *object = NULL;
    CHECK_FAILS(nnc_runtime_create(NULL, NULL), NNC_ERROR_ARGUMENT, "NULL");
    CHECK_FAILS(nnc_graph_finalize(NULL), NNC_ERROR_ARGUMENT, "needs a graph");
    CHECK_FAILS(nnc_report_create(t.graph, NULL), NNC_ERROR_ARGUMENT, "somewhere to put");
    CHECK_FAILS(nnc_context_create(t.graph, NULL), NNC_ERROR_ARGUMENT, "somewhere to put");
    CHECK_FAILS(nnc_runtime_native(r->runtime, "shared", NULL, &object), NNC_ERROR_ARGUMENT,
                "NULL");
    CHECK_FAILS(nnc_runtime_native(r->runtime, "absent", "state", &object), NNC_ERROR_UNSUPPORTED,
                "target absent is not available: it is unplugged");
    CHECK_FAILS(nnc_runtime_probe_target(r->runtime, NULL, NULL), NNC_ERROR_ARGUMENT, "NULL");
    CHECK_FAILS(nnc_context_bind_input(finalize(t.graph, NULL), 0, &(nnc_binding){.data = &object}),
                NNC_ERROR_ARGUMENT, "struct_size is not set");
    CU_ASSERT(!nnc_runtime_plugin(NULL, 0) && !nnc_runtime_feature(NULL, 0) &&
              !nnc_runtime_setting(NULL, 0));
    trial_end(&t);
    rig_end(r);
}
