/* Every tile that the tuner may choose, and some odd groups, each forced through a tuning file. */
#include "harness.h"

typedef struct variant {
    const char *tile, *group;
} variant;

static void build_three_methods(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(2, 9, 5, 3));
    const char *methods[] = {"gemm", "direct", "direct"};
    for (int i = 0; i < 3; i++) {
        const int64_t groups = i == 2 ? 9 : 1;
        const nnc_tensor *w = trial_weights(t, NNC_SHAPE(i == 2 ? 9 : 21, 9 / groups, 2, 2), 1);
        const nnc_attr attrs[] = {NNC_INTS("group", groups), NNC_INTS("pads", 1, 0, 1, 1)};
        const nnc_node_spec node = {.struct_size = sizeof node,
                                    .name = methods[i],
                                    .op = "Conv",
                                    .input_count = 2,
                                    .output_count = 1,
                                    .attr_count = 2,
                                    .inputs = NNC_LIST(const nnc_tensor *, x, w),
                                    .attrs = attrs};
        const nnc_tensor *y = NULL;
        REQUIRE_OK(nnc_graph_add_node(t->graph, &node, &y));
        expose(t, y);
    }
}

static void compare(void) {
    nnc_runtime *runtime =
        opencl_runtime(SETTINGS(TUNING_FILE("tuning.csv"), CACHE_IN("programs"),
                                "node.gemm*.convolution=gemm", "node.direct*.convolution=direct"));
    trial t = trial_begin(runtime, 1);
    build_three_methods(&t);
    CU_ASSERT(trial_matches_reference(&t, ALL_ON_OPENCL, 1e-5));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

/* Gives the variant to each tiled kernel that the log has named. */
static void force(const char *log, variant v) {
    const char *rows = "";
    char id[512];
    for (; (log = strstr(log, "not tuned: ")); log++)
        if (sscanf(log, "not tuned: %511s", id) == 1 && !strstr(id, "pack_"))
            rows = scratch_format("%s%s;%s;1\ntile_%s;%s\n", rows, id, v.group, id, v.tile);
    scratch_text("tuning.csv", rows);
}

TEST(every_tile_matches_the_reference) {
    /* With the number of the three kernels that cannot take it. */
    static const struct {
        variant variant;
        int refusals;
    } cases[] = {
        {{"6;16;0", "3;2"}, 1},  {{"4;16;0", "8;1"}, 1}, {{"8;8;0", "7;4"}, 1},
        {{"4;8;0", "1;1"}, 1},   {{"2;8;0", "64;2"}, 1}, {{"4;4;0", "12;3"}, 0},
        {{"2;4;0", "4;16"}, 0},  {{"1;4;0", "32;1"}, 0}, {{"6;4;0", "6;6"}, 2},
        {{"8;8;1", "16;16"}, 2}, {{"8;8;1", "16;8"}, 2}, {{"4;8;1", "16;8"}, 2},
        {{"4;4;1", "16;8"}, 2},  {{"4;4;1", "8;8"}, 2},  {{"2;4;1", "8;8"}, 2},
    };
    compare();
    const char *log = scratch_format("%s", whole_log());
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        force(log, cases[i].variant);
        compare();
        CU_ASSERT_EQUAL(logged("cannot run as its row says"), cases[i].refusals);
    }
}
