/* Networks written in code. */
#include "support/npy_writer.h"
#include "support/rationed.h"
#include "support/trial.h"

#include <nncore/net.h>
#include <nncore/npy.h>
#include <nncore/report.h>

static int32_t count_up(void *user, const nnc_tensor *tensor, void *data) {
    (void)user;
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++)
        ((float *)data)[i] = (float)i;
    return 1;
}

static int32_t keep_and_stop(void *place, const nnc_tensor *tensor, void *data) {
    memcpy(place, data, nnc_tensor_bytes(tensor));
    return 0;
}

static const nnc_weights counting = {count_up, NULL};

static nnc_net *begin(nnc_runtime *runtime, nnc_shape shape) {
    nnc_net *net = nnc_net_create(runtime);
    nnc_net_input(net, "x", NNC_FLOAT32, &shape, count_up, NULL);
    return net;
}

static nnc_status end_and_run(nnc_net *net, float *result) {
    nnc_graph *graph = NULL;
    nnc_net_output(net, "y", keep_and_stop, result);
    NNC_TRY(nnc_net_finish(net, &graph));
    const nnc_status status = nnc_context_run_loop(nnc_graph_context(graph));
    nnc_graph_destroy(graph);
    return status;
}

static bool ends_with(nnc_net *net, size_t count, const float *expected) {
    float result[16] = {0};
    bool same = test_status_is(end_and_run(net, result), NNC_OK, "");
    for (size_t i = 0; i < count; i++)
        same = same && result[i] == expected[i];
    return same;
}

#define VALUES(...) NNC_LIST_COUNT(float, __VA_ARGS__), NNC_LIST(float, __VA_ARGS__)

TEST(layers_compute_with_weights_from_npy_files) {
    nnc_runtime *runtime = test_runtime(NULL);
    const float ones[] = {1, 1, 1, 1};
    const nnc_weights from_file = {
        nnc_npy_accessor, (void *)scratch_npy("w.npy", "<f4", false, "2, 2", ones, sizeof ones)};
    nnc_net *net = begin(runtime, NNC_SHAPE(1, 1, 3, 3));
    const nnc_tensor *sums = nnc_net_conv(net, 1, 1, &(nnc_window){{2, 2}}, &from_file, NULL);
    REQUIRE(sums && nnc_shape_equal(&sums->shape, &NNC_SHAPE(1, 1, 2, 2)));
    nnc_net_pool(net, "MaxPool", &(nnc_window){{1, 2}}); /* 8 12 20 24 become 12 24 */
    nnc_net_dense(net, 2, &counting, &counting);
    CU_ASSERT(ends_with(net, VALUES(0 * 12 + 1 * 24 + 0, 2 * 12 + 3 * 24 + 1)));

    net = begin(runtime, NNC_SHAPE(1, 3));
    nnc_net_dense(net, 2, &from_file, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_IO,
                "w.npy: its shape is 2x2, but 'Gemm_0/weights' is 2x3");
    nnc_runtime_destroy(runtime);
}

static nnc_net *branching_net(nnc_runtime *runtime) {
    nnc_net *net = begin(runtime, NNC_SHAPE(1, 2));
    nnc_net_hint(net, "reuse", "on");
    nnc_net_fork(net);
    nnc_net_name(net, "negated");
    nnc_net_layer(net, "Neg");
    nnc_net_branch(net);
    nnc_net_fork(net);
    nnc_net_branch(net);
    nnc_net_branch(net);
    const nnc_tensor *step = nnc_net_weights(net, &NNC_SHAPE(2), &counting);
    nnc_net_apply(net, "Add", NNC_INPUTS(step), NNC_NO_ATTRS);
    nnc_net_join(net, "Add");
    nnc_net_shape(net, &NNC_SHAPE(2, 2));
    const nnc_tensor *joined = nnc_net_join(net, "Concat"); /* 0 -1 above 0 4 */
    nnc_net_subtensor(net, joined, NNC_LIST(int64_t, 0, 1), &NNC_SHAPE(2, 1));
    return net;
}

TEST(branches_nest_and_sub_tensors_pick_parts) {
    nnc_runtime *runtime = test_runtime(NULL);
    CU_ASSERT(ends_with(branching_net(runtime), VALUES(-1, 4)));

    nnc_net *net = begin(runtime, NNC_SHAPE(3));
    const nnc_tensor *negated = nnc_net_layer(net, "Neg");
    nnc_net_output(net, "first", NULL, NULL);
    nnc_net_subtensor(net, negated, NULL, NULL);
    nnc_net_layer(net, "Abs");
    CU_ASSERT(ends_with(net, VALUES(0, 1, 2)));
    nnc_runtime_destroy(runtime);
}

TEST(a_hint_holds_for_the_layers_that_follow) {
    nnc_runtime *runtime = test_runtime(
        SETTINGS("plugin.actor.file=" BUILD_DIR "/tests/plugins/actor.so", "graph.rewrites=off"));
    nnc_net *net = begin(runtime, NNC_SHAPE(4));
    for (int layer = 0; layer < 4; layer++) {
        if (layer % 2)
            nnc_net_hint(net, "target", layer == 1 ? "actor" : NULL);
        nnc_net_layer(net, "Neg");
    }
    nnc_net_output(net, NULL, NULL, NULL);
    nnc_graph *graph = NULL;
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_net_finish(net, &graph));
    REQUIRE_OK(nnc_report_create(graph, &report));
    REQUIRE(report->node_count == 4);
    for (int layer = 0; layer < 4; layer++)
        CU_ASSERT((strcmp(report->nodes[layer]->target, "actor") == 0) ==
                  (layer == 1 || layer == 2));
    nnc_report_destroy(report);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(misplaced_layers_stick_until_the_end) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    nnc_net *net = nnc_net_create(runtime);
    CU_ASSERT(nnc_net_layer(net, "Relu") == NULL);
    CU_ASSERT(nnc_net_input(net, "x", NNC_FLOAT32, &NNC_SHAPE(1), NULL, NULL) == NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_STATE, "Relu comes before any input");

    net = begin(runtime, NNC_SHAPE(1));
    nnc_net_output(net, "done", NULL, NULL);
    nnc_net_dense(net, 1, &counting, NULL);
    CHECK_FAILS(nnc_net_finish(net, &graph), NNC_ERROR_STATE,
                "a dense layer comes after the output 'done'");

    CHECK_FAILS(nnc_net_finish(begin(runtime, NNC_SHAPE(1)), &graph), NNC_ERROR_STATE,
                "does not end with an output");
    net = begin(runtime, NNC_SHAPE(1));
    nnc_net_fork(net);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_STATE, "a fork without a join");
    net = begin(runtime, NNC_SHAPE(1));
    nnc_net_join(net, "Add");
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_STATE, "a join has no fork before it");
    CU_ASSERT(graph == NULL);
    nnc_runtime_destroy(runtime);
}

TEST(wrong_shapes_and_hints_are_named) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_net *net = begin(runtime, NNC_SHAPE(1, 4));
    nnc_net_name(net, "mine");
    nnc_net_shape(net, &NNC_SHAPE(5));
    nnc_net_layer(net, "Relu");
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_MODEL,
                "layer 'mine' comes out as 1x4, but was given the shape 5");
    net = begin(runtime, NNC_SHAPE(1, 4));
    nnc_net_conv(net, 1, 1, &(nnc_window){{1, 1}}, &counting, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_MODEL,
                "needs an NCHW tensor, but the stream is 1x4");
    net = begin(runtime, NNC_SHAPE(1, 3, 2, 2));
    nnc_net_conv(net, 2, 2, &(nnc_window){{1, 1}}, &counting, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_MODEL, "cannot split 3 channels into 2 groups");
    net = begin(runtime, NNC_SHAPE(1, 3, 2, 2));
    nnc_net_conv(net, 2, 1, &(nnc_window){{5, 5}}, &counting, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_MODEL, "layer 'Conv_0' (Conv)");
    net = begin(runtime, NNC_SHAPE(4));
    nnc_net_subtensor(net, nnc_net_layer(net, "Relu"), NNC_LIST(int64_t, 2), &NNC_SHAPE(3));
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "does not lie within its parent");
    net = begin(runtime, NNC_SHAPE(4));
    nnc_net_hint(net, "convolution", "fft");
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_CONFIG, "one of: gemm, direct, winograd");
    nnc_runtime_destroy(runtime);
}

TEST(missing_arguments_are_named) {
    nnc_runtime *runtime = test_runtime(NULL);
    const nnc_shape picture = NNC_SHAPE(1, 1, 2, 2);
    nnc_net *net = nnc_net_create(runtime);
    nnc_net_input(net, "x", NNC_FLOAT32, NULL, NULL, NULL);
    CHECK_FAILS(nnc_graph_status(nnc_net_graph(net)), NNC_ERROR_ARGUMENT, "input needs a shape");
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "input needs a shape");
    nnc_net_pool(net = begin(runtime, picture), NULL, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "lacks its operator");
    nnc_net_pool(net = begin(runtime, picture), "MaxPool", NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "MaxPool needs a window");
    nnc_net_dense(net = begin(runtime, picture), 2, NULL, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT,
                "/weights' lacks a shape or an accessor");
    nnc_net_subtensor(net = begin(runtime, picture), NULL, NULL, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "needs a parent");
    nnc_net_shape(net = begin(runtime, picture), &NNC_SHAPE(NNC_UNKNOWN));
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "wholly known");
    nnc_net_fork(net = begin(runtime, picture));
    nnc_net_join(net, NULL);
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_ARGUMENT, "a join needs an operator");
    nnc_net_layer(net = begin(runtime, picture), "NonZero");
    CHECK_FAILS(end_and_run(net, NULL), NNC_ERROR_UNSUPPORTED, "only a run can tell");
    nnc_runtime_destroy(runtime);
}

TEST(each_allocation_of_a_net_may_fail) {
    ration counts = {.left = -1};
    const nnc_runtime_options options = {sizeof options, .settings = SETTINGS("run.threads=1"),
                                         .allocator = rationed_allocator(&counts)};
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    REQUIRE(ends_with(branching_net(runtime), VALUES(-1, 4)));
    const long live = counts.live;
    for (long allowed = 0; counts.left < 0; allowed++) {
        float result[2] = {0};
        counts.left = allowed;
        const nnc_status status = end_and_run(branching_net(runtime), result);
        REQUIRE(status == NNC_OK ? result[1] == 4
                                 : test_status_is(status, NNC_ERROR_NO_MEMORY, "out of memory"));
        REQUIRE(counts.live == live);
    }
    nnc_runtime_destroy(runtime);
}
