/* Fails each allocation, and each call of a backend, in turn. */
#include "rig.h"
#include "support/scratch.h"

#include <stdio.h>

typedef struct scenario {
    const char *path; /* NULL for a mock model */
    const char *const *settings;
    enum { UNCACHED, COLD, WARM } cache;
} scenario;

/* Under AddressSanitizer a pool allocates each item by itself, which makes thousands for a real
 * model, so there only a sample of those fails. */
#ifdef __SANITIZE_ADDRESS__
enum { MODEL_STEP = 23 };
#else
enum { MODEL_STEP = 1 };
#endif

static nnc_status use(nnc_graph *graph, uint64_t *result) {
    const nnc_report *report = NULL;
    NNC_TRY(nnc_graph_finalize(graph));
    NNC_TRY(nnc_report_create(graph, &report));
    nnc_report_destroy(report);
    nnc_context *context = NULL;
    NNC_TRY(nnc_context_create(graph, &context));
    static float input[1 << 14];
    const nnc_binding binding = {sizeof binding, input, sizeof input};
    nnc_status status = nnc_context_bind_input(context, 0, &binding);
    if (status == NNC_OK)
        status = run_seeded(graph, context, 1, result);
    nnc_context_destroy(context);
    return status;
}

/* A graph that loaded must work at the second attempt, since only one failure is injected. */
static nnc_status attempt(rig *r, const scenario *s, uint64_t *result) {
    nnc_graph *graph = NULL;
    static int attempts;
    const char *cache = scratch_format("cache%d", s->cache == COLD ? ++attempts : 0);
    nnc_status status =
        nnc_graph_load(r->runtime, s->path ? s->path : rig_path(r, "model.mock"), &graph);
    if (status == NNC_OK)
        status = set_all(graph, s->settings);
    if (status == NNC_OK && s->cache)
        status = nnc_graph_set(graph, "cache.directory", rig_path(r, cache));
    const bool loaded = status == NNC_OK;
    if (loaded)
        status = use(graph, result);
    if (status != NNC_OK &&
        !strstr(nnc_last_error(), status == NNC_ERROR_DEVICE ? "on purpose" : "out of memory")) {
        printf("\n    status %d: %s\n", status, nnc_last_error());
        CU_FAIL("the message names another cause");
    }
    if (loaded && status != NNC_OK) {
        nnc_graph_invalidate(graph);
        REQUIRE_OK(use(graph, result));
    }
    nnc_graph_destroy(graph);
    return status;
}

static void fail_in_turn(scenario s, bool allocations) {
    rig *r = rig_begin();
    make_mock_model(&r->model, 3, 12);
    rig_save_model(r);
    uint64_t wanted = 0;
    REQUIRE_OK(attempt(r, &s, &wanted));
    const long live = r->live;
    for (int n = 1;; n += s.path ? MODEL_STEP : 1) {
        r->allocations = 0;
        r->mock->calls = 0;
        r->fail_at = allocations ? n : 0;
        r->mock->fail_at = allocations ? 0 : n;
        uint64_t result = wanted;
        const nnc_status status = attempt(r, &s, &result);
        REQUIRE(result == wanted && r->live == live && r->mock->live == 0);
        if ((allocations ? r->allocations : r->mock->calls) < n) {
            CU_ASSERT(status == NNC_OK && n > 10);
            break;
        }
        if (status != (allocations ? NNC_ERROR_NO_MEMORY : NNC_ERROR_DEVICE)) {
            printf("\n    failure %d gave status %d\n", n, status);
            CU_FAIL("the failure was lost");
        }
    }
    rig_end(r);
}

TEST(each_allocation_for_an_onnx_model) {
    fail_in_turn((scenario){DEMO_MODEL, NULL}, true);
}

TEST(each_allocation_for_a_tflite_model) {
    fail_in_turn(
        (scenario){SOURCE_DIR "/tests/plugins/format_tflite/cases/layers/model.tflite", NULL},
        true);
}

TEST(each_allocation_with_a_cache) {
    const char *const *settings =
        SETTINGS("graph.target=shared", "op.Add.target=hosted", "graph.fallback=off");
    fail_in_turn((scenario){NULL, settings, COLD}, true);
    fail_in_turn((scenario){NULL, settings, WARM}, true);
}

TEST(each_allocation_with_devices_and_streams) {
    fail_in_turn((scenario){NULL, SETTINGS(DEALT, "run.streams=2")}, true);
    fail_in_turn((scenario){NULL, SETTINGS("graph.target=shared", "node.*a.target=absent",
                                           "op.Add.target=reference")},
                 true);
}

TEST(each_call_of_a_backend) {
    fail_in_turn((scenario){NULL, SETTINGS(DEALT), COLD}, false);
    fail_in_turn((scenario){NULL, SETTINGS(DEALT, "run.streams=2")}, false);
}
