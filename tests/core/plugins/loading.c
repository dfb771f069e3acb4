/* Finding and loading plugins, sound and faulty. */
#include "cast.h"

#include <nncore/inventory.h>

#include <elf.h>
#include <unistd.h>

const char *logged;

static void note(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    logged = scratch_format("%s%s\n", logged, message);
}

nnc_status start_with(const char *ini, nnc_runtime **runtime) {
    const nnc_runtime_options options = {sizeof options, scratch_text("my.ini", ini),
                                         SETTINGS("plugins.installed=off"), .log = note};
    logged = "";
    return nnc_runtime_create(&options, runtime);
}

/* Why it did not load; "" if it did, and NULL if it is not listed. */
static const char *reason_of(const nnc_runtime *runtime, const char *name) {
    const nnc_plugin_info *plugin = NULL;
    for (size_t i = 0; (plugin = nnc_runtime_plugin(runtime, i)); i++)
        if (strcmp(plugin->name, name) == 0)
            return plugin->reason;
    return NULL;
}

static bool loaded(const nnc_runtime *runtime, const char *name) {
    const char *reason = reason_of(runtime, name);
    return reason && !*reason;
}

/* These two leave out the plugins that are linked in. */
static size_t count_features(const nnc_runtime *runtime, const char *plugin_name) {
    const nnc_feature *feature = NULL;
    size_t count = 0;
    for (size_t i = 0; (feature = nnc_runtime_feature(runtime, i)); i++)
        count += *feature->plugin->path &&
                 (!plugin_name || strcmp(feature->plugin->name, plugin_name) == 0);
    return count;
}

static const nnc_plugin_info *plugin_at(const nnc_runtime *runtime, size_t index) {
    const nnc_plugin_info *plugin = NULL;
    for (size_t i = 0; (plugin = nnc_runtime_plugin(runtime, i)); i++)
        if ((*plugin->path || plugin->status != NNC_OK) && index-- == 0)
            break;
    return plugin;
}

static void write_damaged_files(void) {
    size_t size = 0;
    char *bytes = scratch_read(FIXTURE("actor"), &size);
    scratch_write("bad/truncated.so", bytes, 2000);
    ((Elf64_Ehdr *)(void *)bytes)->e_machine = EM_RISCV;
    scratch_write("bad/foreign.so", bytes, size);
    scratch_text("bad/text.so", "not a library");
    scratch_copy("bad/plain.so", NOT_A_PLUGIN);
    scratch_copy("bad/lacks_library.so", FIXTURE("lacks_library"));
    scratch_copy("bad/lacks_symbol.so", FIXTURE("lacks_symbol"));
}

TEST(each_bad_plugin_gets_one_message_and_stops_no_other) {
    static const char *const roles[] = {"future", "stunted", "tiny", "nameless", "idle",
                                        "aloof",  "Loud",    "gpu",  "sound"};
    static const char *const faults[][2] = {
        {"future", "built for ABI 2.1, and this host has 1.1"},
        {"stunted", "lacks the required slot 'compile'"},
        {"tiny",
         sizeof(void *) == 8 ? "struct_size, 24, is too small" : "struct_size, 16, is too small"},
        {"nameless", "its descriptor lacks 'name'"},
        {"idle", "neither 'plan_offsets' nor 'plan_objects'"},
        {"aloof", "does not support this host's ABI"},
        {"Loud", "must be in lower case"},
        {"gpu", "cannot be named 'gpu'"},
        {"truncated", "the file is truncated"},
        {"foreign", "another kind of processor"},
        {"text", "not a shared library"},
        {"plain", "does not export nnc_plugin_query"},
        {"lacks_library", "it lacks a library: libfixture_dependency.so"},
        {"lacks_symbol", "undefined symbol: fixture_descriptor"},
        {"gone", "cannot open it: No such file"},
        {"suond",
         "my.ini:6, but has no 'file' and is in no plugin folder; the nearest name is 'sound'"},
    };
    for (size_t i = 0; i < NNC_COUNT(roles); i++)
        scratch_copy(scratch_format("bad/%s.so", roles[i]), FIXTURE("actor"));
    write_damaged_files();
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(start_with(
        "[plugins]\npath = bad\n[plugin.gone]\nfile = gone.so\n[plugin.suond]\nvolume = 1\n",
        &runtime));
    size_t lines = 0;
    for (const char *at = logged; (at = strchr(at, '\n')); at++)
        lines++;
    CU_ASSERT(lines == NNC_COUNT(faults));
    for (size_t i = 0; i < NNC_COUNT(faults); i++)
        CU_ASSERT(text_contains(reason_of(runtime, faults[i][0]), faults[i][1]) &&
                  text_contains(logged, faults[i][1]));
    CU_ASSERT(count_features(runtime, NULL) == 3 && count_features(runtime, "sound") == 3);
    nnc_runtime_destroy(runtime);
}

TEST(tables_may_be_shorter_or_longer_than_the_hosts) {
    scratch_copy("sizes/shorter.so", FIXTURE("actor"));
    scratch_copy("sizes/longer.so", FIXTURE("actor"));
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(start_with("plugins.path = sizes", &runtime));
    REQUIRE(loaded(runtime, "shorter") && loaded(runtime, "longer"));
    /* An actor's priority is the length of its name. */
    const offer *shorter = runtime_offer(runtime, NNC_TABLE_BACKEND, 0);
    const offer *longer = runtime_offer(runtime, NNC_TABLE_BACKEND, 1);
    CU_ASSERT(!((const nnc_backend *)shorter->table)->evaluate && !shorter->plugin->options);
    CU_ASSERT(((const nnc_backend *)longer->table)->evaluate && longer->plugin->options);

    for (size_t i = 0; i < 2; i++) {
        trial t = trial_begin(runtime, 1);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1));
        nnc_graph_add_output(t.graph, nnc_graph_apply(t.graph, "Neg", NNC_INPUTS(x), NNC_NO_ATTRS),
                             "y");
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", i ? "longer" : "shorter"));
        REQUIRE_OK(nnc_graph_finalize(t.graph));
        *(float *)nnc_context_input(nnc_graph_context(t.graph), 0) = 3;
        REQUIRE_OK(nnc_context_run(nnc_graph_context(t.graph)));
        CU_ASSERT(*(const float *)nnc_context_output(nnc_graph_context(t.graph), 0, NULL) == -3);
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

TEST(the_first_of_a_name_wins_and_a_disabled_one_is_never_mapped) {
    const char *first = scratch_copy("one é/twin.so", FIXTURE("actor"));
    scratch_copy("two/twin.so", FIXTURE("actor"));
    scratch_copy("two/explodes.so", FIXTURE("actor"));
    scratch_copy("two/renamed.so", FIXTURE("planner_firstfit"));
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(start_with("plugins.path = one é:two:two/../two\nplugin.explodes.enabled = off\n"
                          "plugin.FirstFit.enabled = off\nplugin.unbuilt.enabled = off\n",
                          &runtime));
    CU_ASSERT_STRING_EQUAL(nnc_runtime_plugin(runtime, 0)->path, first);
    CU_ASSERT(text_contains(reason_of(runtime, "explodes"), "disabled by"));
    CU_ASSERT(text_contains(reason_of(runtime, "planner_firstfit"), "my.ini:3"));
    CU_ASSERT(plugin_at(runtime, 3)->disabled && !plugin_at(runtime, 4) && !*logged);
    nnc_runtime_destroy(runtime);
}

TEST(the_working_directory_is_never_searched) {
    scratch_copy("here/local.so", FIXTURE("actor"));
    scratch_copy("here/nncore/local.so", FIXTURE("actor"));
    scratch_text("here/nncore.ini", "nonsense");
    REQUIRE(chdir(scratch_path("here")) == 0);
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(start_with("plugins.path = :nncore::\nplugin.local.file = local.so\n", &runtime));
    CU_ASSERT(text_contains(reason_of(runtime, "local"), "No such file"));
    CU_ASSERT(text_contains(logged, "cannot search") && count_features(runtime, NULL) == 0);
    nnc_runtime_destroy(runtime);
    REQUIRE(chdir(BUILD_DIR) == 0);
}

TEST(disabling_a_misspelt_plugin_warns) {
    scratch_copy("slip/backend_x86.so", FIXTURE("actor"));
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(start_with(
        "plugins.path = slip\nplugin.x68.enabled = off\nplugin.neon.enabled = off\n", &runtime));
    CU_ASSERT_STRING_EQUAL(
        logged,
        scratch_format("%s:2: 'plugin.x68.enabled' names no plugin; the nearest name is 'x86'\n",
                       scratch_path("my.ini")));
    nnc_runtime_destroy(runtime);
}

TEST(a_misspelt_plugin_option_names_the_nearest) {
    scratch_copy("keyed.so", FIXTURE("actor"));
    nnc_runtime *runtime = NULL;
    CHECK_FAILS(
        start_with("[plugin.mine]\nfile = keyed.so\nvolum = 3\n", &runtime), NNC_ERROR_CONFIG,
        "my.ini:3: unknown key 'plugin.mine.volum'; the nearest known key is 'plugin.mine.volume'");
    CU_ASSERT(runtime == NULL);
}

TEST(targets_open_once_and_only_when_asked) {
    scratch_copy("lazy/present.so", FIXTURE("actor"));
    scratch_copy("lazy/absent.so", FIXTURE("actor"));
    scratch_copy("lazy/faceless.so", FIXTURE("actor"));
    nnc_runtime *runtime = NULL;
    const nnc_target_info *info = NULL;
    REQUIRE_OK(start_with("plugins.path = lazy", &runtime));
    CU_ASSERT_STRING_EQUAL(logged, "");
    for (int round = 0; round < 2; round++) {
        REQUIRE_OK(nnc_runtime_probe_target(runtime, "present", &info));
        CU_ASSERT_STRING_EQUAL(info->description, "a stage");
        CHECK_FAILS(nnc_runtime_probe_target(runtime, "absent", &info), NNC_ERROR_UNSUPPORTED,
                    "no stage here");
    }
    CHECK_FAILS(nnc_runtime_probe_target(runtime, "faceless", &info), NNC_ERROR_PLUGIN,
                "without describing");
    CHECK_FAILS(nnc_runtime_probe_target(runtime, "nobody", &info), NNC_ERROR_UNSUPPORTED,
                "'nobody'");
    nnc_runtime_destroy(runtime);
    CU_ASSERT_STRING_EQUAL(
        logged, "present opens\nabsent opens\nfaceless opens\nfaceless closes\npresent closes\n");
}

TEST(a_device_that_lacks_a_call_does_not_open) {
    scratch_copy("bare/helpless.so", FIXTURE("actor"));
    nnc_runtime *runtime = NULL;
    const nnc_target_info *info = NULL;
    REQUIRE_OK(start_with("plugins.path = bare", &runtime));
    CHECK_FAILS(nnc_runtime_probe_target(runtime, "helpless", &info), NNC_ERROR_PLUGIN,
                "target 'helpless': its device lacks the required slot 'allocate'");
    CU_ASSERT_STRING_EQUAL(logged, "helpless opens\nhelpless closes\n");
    nnc_runtime_destroy(runtime);
}

TEST(the_example_plugins_add_an_operator_and_a_planner) {
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(
        start_with("plugin.a.file = " FIXTURE("backend_example") "\nplugin.b.file = " FIXTURE(
                       "planner_firstfit") "\nmemory.planner = firstfit",
                   &runtime));
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(8));
    const nnc_tensor *input = NULL;
    const nnc_node_spec pair_sum = {sizeof pair_sum,  .domain = "com.example", .op = "PairSum",
                                    .input_count = 1, .output_count = 1,       .inputs = &input};
    for (int depth = 0; depth < 3; depth++) {
        input = x;
        nnc_graph_add_node(t.graph, &pair_sum, &x);
    }
    nnc_graph_add_output(t.graph, x, "sum");
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    nnc_context *context = nnc_graph_context(t.graph);
    memcpy(nnc_context_input(context, 0), NNC_LIST(float, 1, 2, 3, 4, 5, 6, 7, 8),
           8 * sizeof(float));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(*(const float *)nnc_context_output(context, 0, NULL) == 36);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(options_are_read_no_further_than_their_size) {
    nnc_runtime *runtime = NULL;
    nnc_runtime_options options = {0, .settings = SETTINGS("nonsense")};
    CHECK_FAILS(nnc_runtime_create(&options, &runtime), NNC_ERROR_ARGUMENT, "struct_size");
    options.struct_size = sizeof options;
    CHECK_FAILS(nnc_runtime_create(&options, &runtime), NNC_ERROR_CONFIG, "SECTION.KEY=VALUE");
    options.struct_size = offsetof(nnc_runtime_options, settings);
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    nnc_runtime_destroy(runtime);
}
