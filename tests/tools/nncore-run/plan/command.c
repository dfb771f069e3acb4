/* nncore-run plan, as users start it. */
#include "support/scratch.h"
#include "tools/nncore-run/invoke.h"

#define MODEL (DEMO "fashion.onnx")
#define PICTURE (DEMO "sample.png")
/* No plan reaches its bound of 12. */
#define GAPPED (SOURCE_DIR "/tests/fuzz/plan_csv/seeds/plain.csv")

static double number(const cJSON *root, const char *path) {
    return json_at(root, path)->valuedouble;
}

TEST(plans_a_sheet_and_adds_offsets) {
    scratch_text("in.csv", "id,lower,upper,size,note\n=a<b>,0,2,10,x\nb,1,3,30,\nc,2,4,10,\n");
    const outcome result = RUN("plan", "in.csv", "--json", "--csv", "out.csv", "--svg", "out.svg");
    const cJSON *plan = json_of(result);
    CU_ASSERT(number(plan, "arena_bytes") == 40 && number(plan, "lower_bound_bytes") == 40);
    CU_ASSERT(number(plan, "naive_bytes") == 50 && number(plan, "plan_ms") > 0);
    CU_ASSERT(text_contains(result.errors, "the column 'note' has no part"));
    CU_ASSERT_STRING_EQUAL(scratch_read(scratch_path("out.csv"), NULL),
                           "id,lower,upper,size,note,offset\n'=a<b>,0,2,10,x,30\nb,1,3,30,,0\n"
                           "c,2,4,10,,30\n");
    const char *picture = scratch_read(scratch_path("out.svg"), NULL);
    CU_ASSERT(text_contains(picture, "<title>=a&#60;b&#62;: 10 B at 30 of arena 0, tasks 0 to 1"));
    CU_ASSERT(text_contains(picture, "lower bound: 40 B") &&
              text_contains(picture, "peak at task 1"));
    CU_ASSERT(
        prints(RUN("plan", "in.csv", "--csv", "out.csv", "--set", "memory.assignment=objects"),
               "3 buffers in 2 objects"));
    CU_ASSERT(text_contains(scratch_read(scratch_path("out.csv"), NULL), "offset,arena\n"));
    scratch_text("none.csv", "id,lower,upper,size\n");
    CU_ASSERT(prints(RUN("plan", "none.csv", "--svg", "out.svg"), "0 buffers"));
}

TEST(reads_a_sheet_as_a_windows_spreadsheet_saves_it) {
    const char *path =
        scratch_text("mon r\xc3\xa9seau.CSV",
                     "\ufeffID;Lower;Upper;Size\r\n<caf\u00e9>\x1b;0;2;10\r\nb;1;3;30\r\n");
    CU_ASSERT(number(json_of(RUN("plan", path, "--json", "--svg", "out.svg")), "arena_bytes") ==
              40);
    CU_ASSERT(
        text_contains(scratch_read(scratch_path("out.svg"), NULL), "&#60;caf\xc3\xa9&#62;?: 10 B"));
}

TEST(a_models_names_stay_distinct_text_in_its_sheet) {
    const char *model = write_model_text(
        "names.onnx",
        "in x:float32:4; a\x01 = Tanh x; a\x02 = Asinh a\x01; y = Sinh a\x02; out y;");
    REQUIRE(prints(RUN("plan", model, "--target", "reference", "--csv", "names.csv"), "Arenas"));
    const char *written = scratch_read(scratch_path("names.csv"), NULL);
    CU_ASSERT(text_contains(written, "\na?,") && text_contains(written, "\na?#"));
    CU_ASSERT(prints(RUN("plan", "names.csv"), "Arenas"));
}

TEST(failures_exit_with_one) {
    scratch_text("bad.csv", "id,lower,upper,size\r\na,4,2,10\r\n");
    CU_ASSERT(refuses(RUN("plan", "bad.csv"), 1, "bad.csv: line 2: the lifetime is reversed"));
    CU_ASSERT(refuses(RUN("plan", "absent.csv"), 1, "absent.csv"));
    CU_ASSERT(refuses(RUN("plan", GAPPED, "--capacity", "12"), 1, "no plan can fit in 12 bytes"));
    CU_ASSERT(refuses(RUN("plan", GAPPED, "--svg", "no/such.svg"), 1, "no/such.svg"));
    CU_ASSERT(refuses(RUN("plan", MODEL, "--capacity", "64"), 1, "the lower bound is"));
    CU_ASSERT(prints(RUN("plan", GAPPED, "--capacity", "15"), "Arenas"));
}

TEST(compares_every_strategy) {
    const cJSON *all = json_at(json_of(RUN("plan", GAPPED, "--compare", "--json")), "strategies");
    CU_ASSERT_EQUAL(cJSON_GetArraySize(all), 10);
    for (const cJSON *one = all->child; one; one = one->next) {
        const char *name = json_at(one, "strategy")->valuestring;
        const bool proves = strcmp(name, "search") == 0 || strcmp(name, "auto") == 0;
        CU_ASSERT(number(one, "ratio") >= 1.25 && number(one, "plan_ms") > 0);
        CU_ASSERT_EQUAL(cJSON_IsTrue(json_at(one, "optimal")), proves);
    }
    CU_ASSERT(prints(RUN("plan", GAPPED, "--compare", "--set", "memory.assignment=objects"),
                     "refused: planner 'search': it plans only offsets"));
}

TEST(tells_a_models_whole_cost) {
    const cJSON *cost = json_of(RUN("plan", MODEL, "--json", "--csv", "model.csv"));
    const double arenas = number(cost, "arena_bytes");
    CU_ASSERT(number(cost, "input_bytes") == 28 * 28 * 4 && number(cost, "output_bytes") == 10 * 4);
    CU_ASSERT(number(cost, "weight_bytes") > 0 && arenas < number(cost, "naive_bytes"));
    CU_ASSERT(number(cost, "total_bytes") == arenas + number(cost, "weight_bytes") + 3176);
    CU_ASSERT(number(json_of(RUN("plan", "model.csv", "--json")), "arena_bytes") == arenas);
    CU_ASSERT(prints(RUN("plan", MODEL, "--time-limit", "5", "--planner", "naive"), "by naive"));
}

static const char *demo_output(const char *planner, const char *setting, size_t *size) {
    REQUIRE(prints(
        RUN(MODEL, "--input", PICTURE, "--output-dir", ".", "--planner", planner, "--set", setting),
        ""));
    return scratch_read(scratch_path("output_0.npy"), size);
}

TEST(every_strategy_gives_the_results_of_reuse_off) {
    const char *const planners[] = {
        "auto",           "naive",       "equality",    "greedy_in_order", "greedy_by_breadth",
        "greedy_by_size", "greedy_best", "mincostflow", "blockreuse",      "search"};
    size_t size = 0;
    const char *expected = demo_output("auto", "memory.reuse=off", &size);
    for (size_t i = 0; i < 2 * NNC_COUNT(planners) - 1; i++) {
        size_t own_size = 0;
        const char *output = demo_output(
            planners[i / 2], i % 2 ? "memory.assignment=objects" : "memory.assignment=offsets",
            &own_size);
        CU_ASSERT(own_size == size && memcmp(output, expected, size) == 0);
    }
}
