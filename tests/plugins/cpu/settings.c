/* The CPU backends' own settings. */
#include "layers.h"

#include "support/scratch.h"

#include <ftw.h>

#ifndef __x86_64__
#define PLUGIN "plugin.neon"
#else
#define PLUGIN "plugin.x86"
#endif

static int file_count;

static int count_file(const char *path, const struct stat *status, int kind) {
    (void)path;
    (void)status;
    file_count += kind == FTW_F;
    return 0;
}

TEST(a_measured_choice_is_right_and_is_stored_once_for_equal_layers) {
    const char *folder = scratch_path("choices");
    nnc_runtime *runtime = test_runtime(
        SETTINGS(PLUGIN ".methods=measured", scratch_format("cache.directory=%s", folder)));
    for (uint64_t seed = 0; seed < 2; seed++) {
        trial t = trial_begin(runtime, seed);
        const image x = convolve(&t, image_input(&t, 1, 16, 9, 11), 16, same_window(3, 1));
        nnc_graph_add_output(t.graph, convolve(&t, x, 16, same_window(3, 1)).tensor, NULL);
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 5e-5));
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
    REQUIRE(ftw(folder, count_file, 4) == 0);
    CU_ASSERT_EQUAL(file_count, 1);
}

static void check_refused(const char *setting, const char *message) {
    nnc_runtime *runtime = test_runtime(SETTINGS(setting, "graph.target=cpu"));
    trial t = trial_begin(runtime, 0);
    const image x = image_input(&t, 1, 4, 5, 5);
    nnc_graph_add_output(t.graph, convolve(&t, x, 4, same_window(1, 1)).tensor, NULL);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_CONFIG, message);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(an_unknown_value_is_refused_by_name) {
    check_refused(PLUGIN ".isa=mmx", "isa: 'mmx' is not one of auto, ");
    check_refused(PLUGIN ".methods=guessed", "methods: 'guessed' is not modelled or measured");
}
