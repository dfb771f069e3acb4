/* Choosing devices and living within their limits, on the mock driver. */
#include "mock_harness.h"

#include <glob.h>
#include <unistd.h>

static char chosen[1024], family[32];

static nnc_status probe(const char *target, const char *const *settings) {
    nnc_runtime *runtime = logging_runtime(settings);
    const nnc_target_info *info = NULL;
    const nnc_status status = nnc_runtime_probe_target(runtime, target, &info);
    snprintf(chosen, sizeof chosen, "%s", status == NNC_OK ? info->description : nnc_last_error());
    snprintf(family, sizeof family, "%s", status == NNC_OK && info->family ? info->family : "");
    nnc_runtime_destroy(runtime);
    return status;
}

static bool chooses(const char *name, const char *target, const char *const *settings) {
    return probe(target, settings) == NNC_OK && strncmp(chosen, name, strlen(name)) == 0;
}

TEST(devices_are_chosen_by_platform_type_or_name) {
    mock_reset();
    mock.devices[0][0] = (mock_device){"Processor", .type = CL_DEVICE_TYPE_CPU};
    mock.devices[0][1] = (mock_device){"Built-in 630", .shares_host_memory = true};
    mock.devices[0][2] = (mock_device){"Card"};
    mock.devices[1][0] = (mock_device){"Layered"};
    CU_ASSERT(chooses("Card", "opencl", NULL));
    CU_ASSERT(chooses("Processor", "opencl", SETTINGS(OPTION("device_type=CPU"))));
    CU_ASSERT(chooses("Built-in", "opencl", SETTINGS(OPTION("device=built-IN"))));
    CU_ASSERT(chooses("Built-in", "opencl", SETTINGS(OPTION("device=630"))));
    CU_ASSERT(chooses("Built-in", "opencl", SETTINGS(OPTION("device=1"))));
    CU_ASSERT(chooses("Layered", "opencl", SETTINGS(OPTION("platform=1"))));
    CU_ASSERT(chooses("Layered", "clvk", NULL));
    CU_ASSERT(chooses("Card", "opencl", SETTINGS(OPTION("platform=mock"))));

    CU_ASSERT_EQUAL(probe("opencl", SETTINGS(OPTION("device=Radeon"))), NNC_ERROR_UNSUPPORTED);
    CU_ASSERT(strstr(chosen, "'Card' is not the device asked for") != NULL);
    mock.devices[0][2].language = "OpenCL C 1.1";
    CU_ASSERT(chooses("Built-in", "opencl", NULL));
    mock.devices[0][1].profile = "EMBEDDED_PROFILE";
    CU_ASSERT_EQUAL(probe("opencl", SETTINGS(OPTION("device=630"))), NNC_ERROR_UNSUPPORTED);
    CU_ASSERT(strstr(chosen, "'Built-in 630' lacks 64-bit integers") != NULL);
    mock.devices[0][1].extensions = "cles_khr_int64";
    CU_ASSERT(chooses("Built-in", "opencl", NULL));
    mock.devices[1][0].name = NULL;
    CU_ASSERT_EQUAL(probe("clvk", NULL), NNC_ERROR_UNSUPPORTED);
}

TEST(a_wrong_option_is_named_with_its_choices) {
    mock_reset();
    CU_ASSERT_EQUAL(probe("opencl", SETTINGS(OPTION("storage=texture"))), NNC_ERROR_CONFIG);
    CU_ASSERT(strstr(chosen, "storage is 'texture', but must be one of: auto, buffer, image") !=
              NULL);
}

TEST(the_family_is_told_from_the_name_or_vendor) {
    static const char *const cases[][3] = {
        {"Mali-T860", "ARM", "mali-midgard"},
        {"Mali-G52 r1p0", "ARM", "mali-bifrost"},
        {"Mali-G71", "ARM", "mali-bifrost"},
        {"Mali-G710 r0p0", "ARM", "mali-valhall"},
        {"Mali-G57", "ARM", "mali-valhall"},
        {"QUALCOMM Adreno(TM)", "QUALCOMM", "adreno"},
        {"FD650", "Qualcomm", "adreno"},
        {"Intel(R) UHD Graphics 630", "Intel(R) Corporation", "intel"},
        {"Tesla T4", "NVIDIA Corporation", "nvidia"},
        {"gfx1030", "Advanced Micro Devices, Inc.", "amd"},
        {"PowerVR B-Series", "Imagination Technologies", "generic"},
    };
    mock_reset();
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        mock.devices[0][0] = (mock_device){cases[i][0], cases[i][1]};
        REQUIRE_OK(probe("opencl", NULL));
        CU_ASSERT_STRING_EQUAL(family, cases[i][2]);
        CU_ASSERT_EQUAL(strstr(chosen, "images") != NULL, strcmp(family, "adreno") == 0);
        REQUIRE_OK(start_small_network(NULL));
    }
}

/* Whether any kernel ran, with fallback allowed. */
static bool uses_the_device(const char *target) {
    nnc_runtime *runtime = logging_runtime(SETTINGS("log.level=warning"));
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", target));
    mock.launches = 0;
    REQUIRE_OK(start_graph(t.graph));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
    return mock.launches > 0;
}

TEST(target_gpu_never_takes_a_cpu_device) {
    mock_reset();
    CU_ASSERT(uses_the_device("gpu"));
    mock.devices[0][0].type = CL_DEVICE_TYPE_CPU;
    CU_ASSERT(!uses_the_device("gpu"));
    CU_ASSERT_EQUAL(logged("which is not a GPU"), 1);
    CU_ASSERT(uses_the_device("opencl"));
}

TEST(without_a_device_the_default_target_takes_over_with_one_line) {
    mock_reset();
    mock.devices[0][0].name = NULL;
    CU_ASSERT(!uses_the_device("opencl"));
    CU_ASSERT_EQUAL(logged("'Mock' has no device"), 1);
    CU_ASSERT_EQUAL(logged(""), 1);
    CU_ASSERT(!uses_the_device("gpu"));
    CU_ASSERT(logged("") <= 1);
}

TEST(no_device_is_touched_until_it_is_asked_for) {
    mock_reset();
    CU_ASSERT(!uses_the_device("cpu"));
    CU_ASSERT_EQUAL(mock.calls, 0);
}

TEST(a_run_binds_nothing_and_waits_once) {
    mock_reset();
    nnc_runtime *runtime = logging_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    build_small_network(&t);
    insist_on_opencl(&t);
    REQUIRE_OK(start_graph(t.graph));
    const mock_state before = mock;
    REQUIRE_OK(nnc_context_run(nnc_graph_context(t.graph)));
    CU_ASSERT_EQUAL(mock.waits - before.waits, 1);
    CU_ASSERT_EQUAL(mock.argument_sets, before.argument_sets);
    CU_ASSERT_EQUAL(mock.launches, 2 * before.launches);

    nnc_graph_invalidate(t.graph);
    REQUIRE_OK(start_graph(t.graph));
    CU_ASSERT_EQUAL(mock.source_builds, before.source_builds);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static int copies_in_a_run(nnc_graph *graph) {
    mock.copies = 0;
    REQUIRE_OK(nnc_context_run(nnc_graph_context(graph)));
    return mock.copies;
}

TEST(inputs_and_outputs_are_not_copied_where_the_device_can_use_host_memory) {
    static const struct {
        mock_device device;
        int copies;
    } cases[] = {{{"Intel UHD", .shares_host_memory = true}, 0},
                 {{"Intel Arc"}, 2},
                 {{"Mali-G57", .shares_host_memory = true}, 2}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        mock_reset();
        mock.devices[0][0] = cases[i].device;
        nnc_runtime *runtime = logging_runtime(ALL_ON_OPENCL);
        trial t = trial_begin(runtime, 1);
        build_small_network(&t);
        REQUIRE_OK(start_graph(t.graph));
        CU_ASSERT_EQUAL(copies_in_a_run(t.graph), cases[i].copies);
        trial_end(&t);
        nnc_runtime_destroy(runtime);
    }
}

TEST(halves_are_computed_in_only_where_the_device_can) {
    mock_reset();
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("precision=fp16"))));
    mock.devices[0][0].extensions = "cl_khr_fp64 cl_khr_fp16";
    REQUIRE_OK(start_small_network(NULL));
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("precision=fp16"), "node.*.precision=fp32")));
    mock.devices[0][0].half_config = CL_FP_ROUND_TO_ZERO | CL_FP_DENORM | CL_FP_INF_NAN;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("precision=fp16"))));
    mock.devices[0][0].half_config = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("precision=fp16"))));
    CU_ASSERT_EQUAL(mock.half_math_builds, 0);
    mock.devices[0][0].half_config |= CL_FP_DENORM;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("precision=fp16"))));
    CU_ASSERT(mock.half_math_builds > 0);
}

/* The mock counts a misuse if a limit is passed. */
TEST(the_limits_of_the_device_and_its_kernels_are_kept) {
    mock_reset();
    mock.devices[0][0].largest_allocation = 2816;
    REQUIRE_OK(start_small_network(NULL));
    mock_reset();
    mock.largest_kernel_group = 8;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("family=nvidia"))));
    mock_reset();
    mock.devices[0][0].tallest_group = 1;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("family=nvidia"), OPTION("tune=on"))));
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("family=nvidia"))));

    mock_reset();
    nnc_runtime *runtime = logging_runtime(SETTINGS(OPTION("storage=image")));
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *too_wide = nc4hw4_input(&t, NNC_SHAPE(1, 4, 2, 300));
    expose(&t, same_conv(&t, APPLY(&t, "GlobalMaxPool", too_wide), 4, 4, 1));
    insist_on_opencl(&t);
    REQUIRE_OK(start_graph(t.graph));
    CU_ASSERT(mock.images > 0);
    trial_end(&t);
    nnc_runtime_destroy(runtime);

    mock_reset();
    mock.devices[0][0].lacks_images = true;
    REQUIRE_OK(start_small_network(SETTINGS(OPTION("storage=image"))));
    CU_ASSERT_EQUAL(mock.images, 0);
    CU_ASSERT_EQUAL(logged("has no images"), 1);
    mock_reset();
}

TEST(a_tensor_that_is_too_large_only_as_nc4hw4_falls_back) {
    mock_reset();
    mock.devices[0][0].largest_allocation = 2048;
    nnc_runtime *runtime = logging_runtime(SETTINGS("op.Conv.target=opencl"));
    trial t = trial_begin(runtime, 1);
    expose(&t, same_conv(&t, trial_input(&t, NNC_SHAPE(1, 1, 16, 16)), 1, 1, 3));
    REQUIRE_OK(start_graph(t.graph));
    CU_ASSERT_EQUAL(logged("is too large for the device"), 1);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(division_is_exact_where_the_device_offers_that) {
    for (int offered = 0; offered < 2; offered++) {
        mock_reset();
        mock.devices[0][0].float_config = offered ? CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT : 0;
        nnc_runtime *runtime = logging_runtime(ALL_ON_OPENCL);
        trial t = trial_begin(runtime, 1);
        expose(&t, APPLY(&t, "Div", trial_input(&t, NNC_SHAPE(4)), trial_input(&t, NNC_SHAPE(4))));
        REQUIRE_OK(start_graph(t.graph));
        CU_ASSERT_EQUAL(mock.exact_division_builds, offered);
        trial_end(&t);
        nnc_runtime_destroy(runtime);
    }
}

static int source_builds(const char *setting) {
    mock.source_builds = 0;
    REQUIRE_OK(start_small_network(SETTINGS(setting)));
    return mock.source_builds;
}

TEST(a_damaged_or_stale_binary_is_built_again) {
    mock_reset();
    const char *setting = CACHE_IN("programs");
    const int programs = source_builds(setting);
    CU_ASSERT(programs > 0);
    CU_ASSERT_EQUAL(source_builds(setting), 0);
    CU_ASSERT_EQUAL(logged("from the cache"), programs);

    glob_t entries;
    REQUIRE(glob(scratch_path("programs/*.entry"), 0, NULL, &entries) == 0 &&
            entries.gl_pathc >= 2);
    CU_ASSERT(truncate(entries.gl_pathv[0], 9) == 0);
    scratch_text(strstr(entries.gl_pathv[1], "programs/"), "other bytes of some length");
    globfree(&entries);
    CU_ASSERT_EQUAL(source_builds(setting), 2);
    CU_ASSERT_EQUAL(source_builds(setting), 0);

    /* Long versions that differ only at the end. */
    for (int version = 2; version <= 3; version++) {
        mock.devices[0][0].driver = scratch_format("%0400d", version);
        CU_ASSERT_EQUAL(source_builds(setting), programs);
    }
    mock.rejects_binaries = true;
    CU_ASSERT_EQUAL(source_builds(setting), programs);
    mock_reset();
}
