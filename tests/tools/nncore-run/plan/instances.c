/* The published instances. Effort is counted in steps here, so nothing depends on the clock. */
#include "support/scratch.h"
#include "tools/nncore-run/invoke.h"

#include <math.h>
#include <unistd.h>

static const char *instance(const char *name) {
    const char *path = scratch_format(SHARED_DIR "/planning/%s.csv", name);
    if (access(path, R_OK) != 0)
        test_skip("the planning instances are not in the shared folder");
    return path;
}

static const cJSON *plan(const char *name, const char *planner, const char *setting) {
    return json_of(RUN("plan", instance(name), "--json", "--planner", planner, "--set", setting));
}

static bool is_mebibytes(const cJSON *result, const char *key, double expected) {
    return fabs(json_at(result, key)->valuedouble / (1 << 20) - expected) <= 0.0005;
}

TEST(mobilenet_figures) {
    const struct {
        const char *planner;
        bool objects;
        double sizes[2];
    } figures[] = {
        {"naive", true, {19.248, 26.313}},        {"greedy_in_order", true, {4.594, 8.039}},
        {"mincostflow", true, {5.359, 7.513}},    {"greedy_by_breadth", true, {4.594, 6.891}},
        {"greedy_by_size", true, {4.594, 6.699}}, {"greedy_by_size", false, {4.594, 5.742}}};
    const double bounds[2][2] = {{4.594, 5.742}, {4.594, 6.604}};
    for (size_t i = 0; i < NNC_COUNT(figures); i++)
        for (int version = 0; version < 2; version++) {
            const cJSON *result = plan(
                scratch_format("mobile/mobilenet_v%d", version + 1), figures[i].planner,
                figures[i].objects ? "memory.assignment=objects" : "memory.assignment=offsets");
            CU_ASSERT(is_mebibytes(result, "arena_bytes", figures[i].sizes[version]));
            CU_ASSERT(
                is_mebibytes(result, "lower_bound_bytes", bounds[figures[i].objects][version]));
        }
}

TEST(search_reaches_every_lower_bound) {
    const struct {
        const char *name;
        double bound;
    } cases[] = {{"hard/A.1048576", 1048576},      {"hard/C.1048576", 1039360},
                 {"hard/D.1048576", 986112},       {"hard/E.1048576", 1048576},
                 {"hard/G.1048576", 1048576},      {"hard/I.1048576", 1048576},
                 {"hard/K.1048576", 1048576},      {"large/resnet50", 1515472556},
                 {"large/bert_base", 15734934689}, {"large/pangu_2.6B", 5530099775},
                 {"mobile/mobilebert", 2164224}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        const cJSON *result = plan(cases[i].name, "search", "memory.assignment=offsets");
        CU_ASSERT(json_at(result, "arena_bytes")->valuedouble == cases[i].bound);
        CU_ASSERT(cJSON_IsTrue(json_at(result, "optimal")));
        if (cases[i].bound <= 1048576)
            CU_ASSERT(
                prints(RUN("plan", instance(cases[i].name), "--capacity", "1MiB"), "by search"));
    }
}
