/* Each backend with every rewrite on, against the reference backend with none.
 *
 *   NNCORE_RANDOM_COUNT    how many graphs
 *   NNCORE_RANDOM_SEED     the first one's seed
 *   NNCORE_RANDOM_TARGET   this target alone
 *   NNCORE_RANDOM_HALVES   if set, with graph.precision = fp16, to within 2%
 *   NNCORE_RANDOM_SETTING  one more key=value for the runtime */
#include "allowances.h"
#include "generator.h"

#include <nncore/inventory.h>
#include <nncore/report.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A device builds programs for each graph, which takes far longer than running it. */
enum { QUICK_COUNT = ON_DEVICES ? 4 : 400, MAX_TARGETS = 16, MOST_SHOWN = 5 };

static uint64_t from_environment(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static size_t find_targets(nnc_runtime *runtime, const char **names) {
    const char *only = getenv("NNCORE_RANDOM_TARGET");
    const nnc_feature *feature = NULL;
    size_t count = 0;
    for (size_t i = 0; count < MAX_TARGETS && (feature = nnc_runtime_feature(runtime, i)); i++) {
        const nnc_target_info *info = NULL;
        if (strcmp(feature->kind, "target") != 0)
            continue;
        const bool is_device = strcmp(feature->plugin->name, "backend_opencl") == 0;
        if ((only ? strcmp(feature->name, only) == 0 : is_device == ON_DEVICES) &&
            nnc_runtime_probe_target(runtime, feature->name, &info) == NNC_OK)
            names[count++] = feature->name;
    }
    return count;
}

static void show_graph(nnc_graph *graph) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        const nnc_tensor *input = nnc_graph_input(graph, i);
        printf("      %s:", input->name);
        for (int64_t axis = 0; axis < input->shape.rank; axis++)
            printf(" %" PRId64, input->shape.dims[axis]);
        printf("\n");
    }
    for (const nnc_node *node = NULL; (node = nnc_graph_next_node(graph, node));) {
        printf("      %s(", node->name);
        for (uint32_t i = 0; i < node->input_count; i++) {
            const nnc_tensor *x = node->inputs[i];
            printf("%s%s", i ? ", " : "", !x ? "-" : x->producer ? x->producer->name : x->name);
            for (int64_t axis = 0; nnc_tensor_is_constant(x) && axis <= x->shape.rank; axis++)
                printf(axis < x->shape.rank ? "%" PRId64 "x" : "const", x->shape.dims[axis]);
        }
        printf(")");
        for (const nnc_attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++)
            for (uint32_t i = 0; attr->kind == NNC_ATTR_INTS && i < attr->count; i++)
                printf("%s%s%s%" PRId64, i ? "" : " ", i ? "" : attr->name, i ? "," : "=",
                       attr->ints[i]);
        printf("%s%s\n", node->outputs[0]->name[0] ? " -> " : "", node->outputs[0]->name);
    }
    const nnc_report *report = NULL;
    if (nnc_report_create(graph, &report) != NNC_OK)
        return;
    for (uint32_t i = 0; i < report->task_count; i++)
        printf("      task %s: %s on %s\n", report->tasks[i]->name, report->tasks[i]->kernel,
               report->tasks[i]->target);
    nnc_report_destroy(report);
}

static bool matches(trial *t, const char *target, const char *mode) {
    static const char *const methods[] = {"", "", "", "gemm", "direct", "winograd"};
    char settings[3][64];
    snprintf(settings[0], sizeof *settings, "graph.target=%s", target);
    snprintf(settings[1], sizeof *settings, "graph.optimize=%s", mode);
    snprintf(settings[2], sizeof *settings, "op.Conv.convolution=%s",
             methods[t->seed % NNC_COUNT(methods)]);
    const bool halves = getenv("NNCORE_RANDOM_HALVES");
    if (trial_matches_reference(
            t,
            SETTINGS(settings[0], settings[1], settings[2], halves ? "graph.precision=fp16" : NULL),
            halves           ? 2e-2
            : t->elementwise ? 2e-5
                             : 1e-4))
        return true;
    printf("    with %s %s %s\n", settings[0], settings[1], settings[2]);
    return false;
}

/* A few values become NaNs, infinities or outliers, or a stretch becomes far brighter or darker. */
static void spoil(test_random *random, const nnc_shape *shape, float *values) {
    static const float odd[] = {NAN, INFINITY, -INFINITY, 1e3F, -3e4F, 65535, 1e6F};
    const int64_t count = nnc_shape_count(shape);
    const int64_t kind = random_int(random, 0, NNC_COUNT(odd) + 2);
    for (int64_t left = random_int(random, 1, 3); kind < (int64_t)NNC_COUNT(odd) && left > 0;
         left--)
        values[random_int(random, 0, count - 1)] = odd[kind];
    const int64_t width = shape->dims[shape->rank - 1];
    for (int64_t i = 0; kind > (int64_t)NNC_COUNT(odd) && i < count; i++)
        values[i] *= i % width < width / 2 ? 1 : kind % 2 ? 1e4F : 1e-4F;
}

static void compare_graphs(bool at_edges) {
    nnc_runtime *runtime =
        test_runtime(SETTINGS("log.level=error", getenv("NNCORE_RANDOM_SETTING")));
    const char *targets[MAX_TARGETS];
    const size_t target_count = find_targets(runtime, targets);
    if (target_count == 0) {
        nnc_runtime_destroy(runtime);
        test_skip("no such target is available");
    }
    const uint64_t first = from_environment("NNCORE_RANDOM_SEED", 1);
    const uint64_t count =
        from_environment("NNCORE_RANDOM_COUNT", at_edges ? QUICK_COUNT / 2 : QUICK_COUNT);
    uint64_t mismatches = 0;
    for (uint64_t seed = first; seed - first < count; seed++) {
        trial t = trial_begin(runtime, seed);
        generate_graph(&t, 0);
        t.least_magnitude = at_edges ? 1e-25 : 1;
        t.elementwise = at_edges;
        t.adjust = at_edges ? spoil : NULL;
        float **allowances = at_edges ? find_allowances(runtime, &t) : NULL;
        t.allowances = allowances;
        bool agrees = true;
        for (size_t i = 0; agrees && i < target_count; i++)
            agrees = matches(&t, targets[i], "speed") &&
                     (strcmp(targets[i], "reference") == 0 || matches(&t, targets[i], "memory"));
        if (!agrees && ++mismatches <= MOST_SHOWN)
            show_graph(t.graph);
        free_allowances(allowances);
        trial_end(&t);
    }
    printf("%" PRIu64 " graphs on %zu targets, %" PRIu64 " mismatches ", count, target_count,
           mismatches);
    CU_ASSERT_EQUAL(mismatches, 0);
    nnc_runtime_destroy(runtime);
}

TEST(random_graphs_match_the_reference) {
    compare_graphs(false);
}

TEST(each_result_is_right_among_nans_infinities_and_outliers) {
    compare_graphs(true);
}
