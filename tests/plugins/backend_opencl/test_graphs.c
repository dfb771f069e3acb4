/* Whole graphs on a real device: shared with the CPU, tuned, cached, and in a caller's memory. */
#include "harness.h"

#include <CL/cl.h>
#include <pthread.h>

TEST(nodes_dealt_between_cpu_and_opencl) {
    nnc_runtime *runtime = opencl_runtime(SETTINGS("run.threads=2"));
    int unmaps = 0;
    for (uint64_t seed = 0; seed < 24; seed++) {
        trial t = trial_begin(runtime, seed);
        build_small_network(&t);
        for (const nnc_node *node = NULL; (node = nnc_graph_next_node(t.graph, node));)
            REQUIRE_OK(nnc_graph_set(t.graph, scratch_format("node.%s.target", node->name),
                                     pick(&t, 0, 1) ? "opencl" : "cpu"));
        const char *streams = scratch_format("run.streams=%d", (int)(seed % 3 + 1));
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu", streams), 1e-4));
        unmaps += count_tasks(t.graph, "unmap");
        trial_end(&t);
    }
    CU_ASSERT(unmaps > 24);
    nnc_runtime_destroy(runtime);
}

/* Where the last node with this operator runs, and why. */
static const char *placement(nnc_graph *graph, const char *op) {
    const nnc_report *report = NULL;
    const char *text = "";
    REQUIRE_OK(nnc_report_create(graph, &report));
    for (uint32_t i = 0; i < report->node_count; i++)
        if (nnc_node_is(report->nodes[i]->node, op))
            text = scratch_format("%s: %s", report->nodes[i]->target, report->nodes[i]->reason);
    nnc_report_destroy(report);
    return text;
}

TEST(refused_nodes_and_small_islands_stay_on_the_cpu) {
    nnc_runtime *runtime = opencl_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1, 2, 4, 4));
    x = APPLY(&t, "Conv", x, trial_input(&t, NNC_SHAPE(3, 2, 1, 1)));
    expose(&t, APPLY(&t, "Tan", APPLY(&t, "Abs", x)));

    CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=opencl"), 1e-5));
    CU_ASSERT(text_contains(placement(t.graph, "Conv"), "its weights and bias must be constants"));
    CU_ASSERT(text_contains(placement(t.graph, "Abs"), "too little work to repay the transfer"));
    CU_ASSERT(
        trial_matches_reference(&t, SETTINGS("graph.target=opencl", "op.Abs.target=opencl"), 1e-5));
    CU_ASSERT(text_contains(placement(t.graph, "Abs"), "opencl: "));

    nnc_graph_invalidate(t.graph);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.fallback", "off"));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_UNSUPPORTED, "must be constants");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static const nnc_tensor *named(trial *t, const char *name, const char *op, const nnc_tensor *a,
                               const nnc_tensor *b) {
    const nnc_node_spec node = {.struct_size = sizeof node,
                                .name = name,
                                .op = op,
                                .input_count = 2,
                                .output_count = 1,
                                .inputs = NNC_LIST(const nnc_tensor *, a, b)};
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_graph_add_node(t->graph, &node, &y));
    return y;
}

/* Whether a sum that is past the range of halves comes through. */
static bool survives_a_large_value(const char *hint) {
    nnc_runtime *runtime = opencl_runtime(SETTINGS(OPTION("precision=fp16"), hint));
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(8, 8));
    const nnc_tensor *large = named(&t, "large", "Add", x,
                                    trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(1), (float[]){1e5F}));
    expose(&t, APPLY(&t, "Neg", APPLY(&t, "Softmax", large)));
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "opencl"));
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    memset(nnc_context_input(context, 0), 0, 64 * sizeof(float));
    REQUIRE_OK(nnc_context_run(context));
    const float first = *(const float *)nnc_context_output(context, 0, NULL);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    return first == -0.125F;
}

TEST(a_node_can_be_held_at_fp32) {
    CU_ASSERT(!survives_a_large_value(NULL));
    CU_ASSERT(survives_a_large_value("node.large.precision=fp32"));
}

static void compare_a_pool(const char *const *settings) {
    nnc_runtime *runtime = opencl_runtime(settings);
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Softmax", nc4hw4_input(&t, NNC_SHAPE(1, 20, 9, 30))));
    CU_ASSERT(trial_matches_reference(&t, ALL_ON_OPENCL, 1e-5));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(a_second_start_builds_nothing_and_tunes_nothing) {
    const char *const *settings =
        SETTINGS(CACHE_IN("programs"), TUNING_FILE("tuning.csv"), OPTION("tune=on"));
    compare_a_pool(settings);
    CU_ASSERT_EQUAL(logged("from source"), 4);
    CU_ASSERT_EQUAL(logged("tuning "), 4);
    compare_a_pool(settings);
    CU_ASSERT_EQUAL(logged("from the cache"), 4);
    CU_ASSERT_EQUAL(logged("from source") + logged("tuning ") + logged("not tuned"), 0);
}

static nnc_status bind_memory(nnc_context *context, bool input, cl_mem memory) {
    const nnc_binding binding = {.struct_size = sizeof binding, .native = memory};
    return (input ? nnc_context_bind_input : nnc_context_bind_output)(context, 0, &binding);
}

TEST(a_callers_cl_mem_is_read_and_written_in_place) {
    nnc_runtime *runtime = opencl_runtime(SETTINGS("graph.target=opencl"));
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Abs", trial_input(&t, NNC_SHAPE(5))));
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);

    void *ours = NULL, *device = NULL;
    REQUIRE_OK(nnc_runtime_native(runtime, "opencl", "cl_context", &ours));
    REQUIRE_OK(nnc_runtime_native(runtime, "opencl", "cl_device_id", &device));
    cl_context other = clCreateContext(NULL, 1, &(cl_device_id){device}, NULL, NULL, NULL);
    float values[] = {-1, 2, -3, 4, -5};
    cl_mem memory[] = {clCreateBuffer(ours, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL),
                       clCreateBuffer(ours, 0, sizeof values, NULL, NULL),
                       clCreateBuffer(ours, 0, sizeof values - 1, NULL, NULL),
                       clCreateBuffer(other, 0, sizeof values, NULL, NULL)};
    CHECK_FAILS(bind_memory(context, true, memory[2]), NNC_ERROR_ARGUMENT, "holds 19 bytes");
    CHECK_FAILS(bind_memory(context, true, memory[3]), NNC_ERROR_ARGUMENT, "cl_context");
    REQUIRE_OK(bind_memory(context, true, memory[0]));
    REQUIRE_OK(bind_memory(context, false, memory[1]));
    REQUIRE_OK(nnc_context_run(context));

    cl_command_queue queue = clCreateCommandQueue(ours, device, 0, NULL);
    REQUIRE(
        !clEnqueueReadBuffer(queue, memory[1], CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (size_t i = 0; i < NNC_COUNT(values); i++)
        CU_ASSERT_EQUAL(values[i], (float)(i + 1));
    for (size_t i = 0; i < NNC_COUNT(memory); i++)
        clReleaseMemObject(memory[i]);
    clReleaseCommandQueue(queue);
    clReleaseContext(other);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static float first_output(nnc_context *context) {
    REQUIRE_OK(nnc_context_run(context));
    return *(const float *)nnc_context_output(context, 0, NULL);
}

/* A device that shares the host's memory works in the context's own, but not in the caller's. */
TEST(a_callers_host_memory_and_the_contexts_own_take_turns) {
    nnc_runtime *runtime = opencl_runtime(ALL_ON_OPENCL);
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Abs", trial_input(&t, NNC_SHAPE(5))));
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    float *own = nnc_context_input(context, 0);
    own[0] = -1;
    CU_ASSERT_EQUAL(first_output(context), 1);

    float input[5] = {-2}, output[5] = {0};
    REQUIRE_OK(nnc_context_bind_input(
        context, 0, &(nnc_binding){sizeof(nnc_binding), .data = input, .size = sizeof input}));
    CU_ASSERT_EQUAL(first_output(context), 2);
    REQUIRE_OK(nnc_context_bind_output(
        context, 0, &(nnc_binding){sizeof(nnc_binding), .data = output, .size = sizeof output}));
    REQUIRE_OK(nnc_context_bind_input(context, 0, NULL));
    CU_ASSERT(first_output(context) == 1 && output[0] == 1);

    REQUIRE_OK(nnc_context_bind_output(context, 0, NULL));
    own[0] = -3;
    CU_ASSERT(first_output(context) == 3 && output[0] == 1);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(an_index_out_of_range_is_an_error) {
    nnc_runtime *runtime = opencl_runtime(ALL_ON_OPENCL);
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Gather", trial_input(&t, NNC_SHAPE(3, 2)), INT64S(&t, 0, 3)));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_MODEL, "index 3");
    trial_end(&t);

    t = trial_begin(runtime, 1);
    const nnc_tensor_spec spec = {.struct_size = sizeof spec, .type = NNC_INT64, .shape = {1, {4}}};
    const nnc_tensor *table = trial_constant(&t, NNC_FLOAT32, NNC_SHAPE(3), (float[]){7, 8, 9});
    expose(&t, APPLY(&t, "Gather", table, nnc_graph_add_input(t.graph, &spec)));
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    static const int64_t wrong[] = {3, -4, INT64_MIN, INT64_C(1) << 32};
    int64_t *indices = nnc_context_input(context, 0);
    for (size_t i = 0; i < NNC_COUNT(wrong); i++) {
        memset(indices, 0, 4 * sizeof *indices);
        indices[i] = wrong[i];
        CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT,
                    scratch_format("index %lld is out of range for an axis of size 3",
                                   (long long)wrong[i]));
    }
    memcpy(indices, (int64_t[]){-1, 2, -3, 1}, 4 * sizeof *indices);
    REQUIRE_OK(nnc_context_run(context));
    const float *picked = nnc_context_output(context, 0, NULL);
    CU_ASSERT(picked[0] == 9 && picked[1] == 9 && picked[2] == 7 && picked[3] == 8);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

typedef struct worker {
    trial *trial;
    pthread_t thread;
    bool agrees;
} worker;

static void *repeat_in_own_context(void *data) {
    worker *w = data;
    nnc_graph *graph = w->trial->graph;
    nnc_context *first = nnc_graph_context(graph), *own = NULL;
    w->agrees = nnc_context_create(graph, &own) == NNC_OK;
    for (int run = 0; w->agrees && run < 20; run++) {
        memcpy(nnc_context_input(own, 0), nnc_context_input(first, 0),
               nnc_tensor_bytes(nnc_graph_input(graph, 0)));
        w->agrees = nnc_context_run(own) == NNC_OK &&
                    memcmp(nnc_context_output(own, 0, NULL), nnc_context_output(first, 0, NULL),
                           nnc_tensor_bytes(nnc_graph_output(graph, 0))) == 0;
    }
    nnc_context_destroy(own);
    return NULL;
}

TEST(several_threads_run_one_graph) {
    nnc_runtime *runtime = opencl_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    REQUIRE(trial_matches_reference(&t, ALL_ON_OPENCL, 1e-4));
    worker workers[4];
    for (size_t i = 0; i < NNC_COUNT(workers); i++) {
        workers[i].trial = &t;
        REQUIRE(pthread_create(&workers[i].thread, NULL, repeat_in_own_context, &workers[i]) == 0);
    }
    for (size_t i = 0; i < NNC_COUNT(workers); i++) {
        pthread_join(workers[i].thread, NULL);
        CU_ASSERT(workers[i].agrees);
    }
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

/* Work-groups that shared their local memory would spoil a few runs in a hundred. */
TEST(work_groups_that_run_at_once_keep_their_local_memory_apart) {
    nnc_runtime *runtime = opencl_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Softmax", trial_input(&t, NNC_SHAPE(512, 10))));
    REQUIRE(trial_matches_reference(&t, ALL_ON_OPENCL, 1e-5));
    nnc_context *context = nnc_graph_context(t.graph);
    uint8_t first[sizeof(float) * 512 * 10];
    memcpy(first, nnc_context_output(context, 0, NULL), sizeof first);
    int changed = 0;
    for (int run = 0; run < 2000; run++) {
        REQUIRE_OK(nnc_context_run(context));
        changed += memcmp(first, nnc_context_output(context, 0, NULL), sizeof first) != 0;
    }
    CU_ASSERT_EQUAL(changed, 0);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
