/* Fails each OpenCL call in turn, and each of the plugin's allocations. */
#include "mock_harness.h"

#include "support/rationed.h"

/* The tests' GPU is a card, unless one says otherwise for a while. */
static mock_device device = {"Mock GPU"};

/* Fails the call of this number. False once there are no more calls than that. */
static bool survives(long call, const char *const *settings, bool must_report) {
    mock_reset();
    mock.devices[0][0] = device;
    nnc_runtime *runtime = logging_runtime(settings);
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    insist_on_opencl(&t);

    /* The empty platform may fail unnoticed, since the other has the device. */
    mock.fail_at = call;
    mock.failure = call % 2 ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
    const nnc_status status = start_graph(t.graph);
    const char *failed = mock.failed_call;
    mock.fail_at = 0;
    if (failed && must_report &&
        !(status == NNC_OK && strstr("GetPlatformInfo GetDeviceIDs", failed))) {
        const bool reported = status != NNC_OK && strstr(nnc_last_error(), failed);
        if (!reported)
            printf("\n    call %ld, %s: %s\n", call, failed,
                   status ? nnc_last_error() : "no error");
        CU_ASSERT(reported);
    }

    /* A target that did not open stays unavailable, and the default one takes over. */
    const nnc_target_info *info = NULL;
    if (nnc_runtime_probe_target(runtime, "opencl", &info) != NNC_OK)
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.fallback", "on"));
    REQUIRE_OK(nnc_graph_context(t.graph) ? nnc_context_run(nnc_graph_context(t.graph))
                                          : start_graph(t.graph));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    return failed != NULL;
}

static void fail_each_call(const char *const *settings) {
    long call = 1;
    while (survives(call, settings, true))
        call++;
    CU_ASSERT(call > 100);
    mock_reset();
}

TEST(every_call_with_buffers) {
    fail_each_call(NULL);
}

TEST(every_call_with_images_and_two_queues) {
    fail_each_call(SETTINGS(OPTION("storage=image"), "run.streams=2"));
}

TEST(every_call_with_borders) {
    fail_each_call(SETTINGS("op.Concat.target=reference"));
}

TEST(every_call_on_a_device_that_shares_host_memory) {
    const mock_device card = device;
    device = (mock_device){"Intel UHD", .shares_host_memory = true};
    fail_each_call(NULL);
    device = card;
}

TEST(every_call_that_binds_a_callers_cl_mem) {
    mock_reset();
    nnc_runtime *runtime = logging_runtime(ALL_ON_OPENCL);
    trial t = trial_begin(runtime, 1);
    expose(&t, APPLY(&t, "Abs", trial_input(&t, NNC_SHAPE(5))));
    REQUIRE_OK(start_graph(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    void *ours = NULL;
    REQUIRE_OK(nnc_runtime_native(runtime, "opencl", "cl_context", &ours));
    const nnc_binding binding = {.struct_size = sizeof binding,
                                 .native = clCreateBuffer(ours, 0, 5 * sizeof(float), NULL, NULL)};
    mock.failure = CL_OUT_OF_RESOURCES;
    long call = 0;
    do {
        mock.failed_call = NULL;
        mock.fail_at = mock.calls + ++call;
        const nnc_status status = nnc_context_bind_input(context, 0, &binding);
        mock.fail_at = 0;
        CU_ASSERT(mock.failed_call ? test_status_is(status, NNC_ERROR_DEVICE, mock.failed_call)
                                   : status == NNC_OK);
        REQUIRE_OK(nnc_context_run(context));
        REQUIRE_OK(nnc_context_bind_input(context, 0, NULL));
    } while (mock.failed_call);
    CU_ASSERT(call > 5);
    clReleaseMemObject(binding.native);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    mock_reset();
}

/* A cache that fails only costs a build, and a launch that fails only drops out of the tuning. */
TEST(every_call_with_the_cache_and_the_tuner) {
    const char *setting = NULL;
    bool more = true;
    for (long call = 1; more; call += call < 200 ? 1 : 37) {
        setting = CACHE_IN(scratch_format("calls/%ld", call));
        more =
            survives(call, SETTINGS(setting, OPTION("tune=on"), OPTION("tune_mode=rapid")), false);
    }
    for (long call = 1; survives(call, SETTINGS(setting), false);)
        call++;
    mock_reset();
}

TEST(a_failed_build_shows_the_compilers_log) {
    mock_reset();
    mock.build_log = "pack.cl:3: error: 100%s wrong";
    CHECK_FAILS(start_small_network(NULL), NNC_ERROR_UNSUPPORTED, mock.build_log);
    mock_reset();
}

TEST(a_tile_that_does_not_build_gives_way_to_the_next) {
    mock_reset();
    mock.rejected_option = "-DTILE_N=16";
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("family=cpu"))));
    const int rejected = logged("cannot build gemm.cl");
    CU_ASSERT(rejected > 0);
    CU_ASSERT_EQUAL(mock.source_builds, logged("built program") + rejected);
    mock.rejected_option = "-DTILE_N=";
    CHECK_FAILS(start_small_network(NULL), NNC_ERROR_UNSUPPORTED, "cannot build gemm");
    mock_reset();
}

TEST(every_allocation) {
    bool more = true;
    for (long allocation = 0; more; allocation++) {
        mock_reset();
        ration memory = {.left = -1};
        const char *path = scratch_text("tuning.csv", "other;1;2;3\n");
        const char *tuning = TUNING_FILE("tuning.csv");
        const char *cache = CACHE_IN(scratch_format("allocations/%ld", allocation));
        const nnc_runtime_options options = {
            .struct_size = sizeof options,
            .config_file = BUILD_DIR "/etc/nncore.ini",
            .settings = SETTINGS(tuning, cache, OPTION("tune=on"), OPTION("verify=off"),
                                 OPTION("tune_mode=rapid"), "run.threads=1"),
            .allocator = rationed_allocator(&memory)};
        nnc_runtime *runtime = NULL;
        REQUIRE_OK(nnc_runtime_create(&options, &runtime));
        trial t = trial_begin(runtime, 1);
        expose(&t, same_conv(&t, trial_input(&t, NNC_SHAPE(1, 4, 5, 5)), 4, 4, 3));
        insist_on_opencl(&t);

        memory.left = allocation;
        const nnc_status status = start_graph(t.graph);
        more = memory.left < 0;
        CU_ASSERT(status == NNC_OK || (more && test_status_is(status, NNC_ERROR_NO_MEMORY, "")));
        memory.left = -1;
        if (status != NNC_OK)
            REQUIRE_OK(start_graph(t.graph));
        CU_ASSERT(text_contains(scratch_read(path, NULL), "other;1;2;3\n"));
        trial_end(&t);
        nnc_runtime_destroy(runtime);
        REQUIRE(memory.live == 0);
    }
    mock_reset();
}
