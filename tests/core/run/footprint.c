/* limits.total_bytes, and the peak that a report foresees. */
#include "rig.h"
#include "support/onnx_text.h"

#include <stdio.h>

enum { MIB = 1 << 20 };

static uint64_t peak_of(const nnc_report *report) {
    const uint64_t context = report->arena_bytes + report->input_bytes + report->output_bytes;
    return report->weight_bytes + report->constant_bytes +
           (report->folding_bytes > context ? report->folding_bytes : context);
}

static nnc_status finalize_within(nnc_graph *graph, uint64_t limit) {
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)limit);
    nnc_graph_invalidate(graph);
    REQUIRE_OK(nnc_graph_set(graph, "limits.total_bytes", text));
    return nnc_graph_finalize(graph);
}

/* The report must come cheaply, and be the limit that is just enough. */
static nnc_report check_peak(const char *text) {
    enum { PADDING = 4096 };
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, text);
    const long before = r->total_bytes;
    const nnc_report report = figures_of(graph);
    CU_ASSERT(r->total_bytes - before < MIB);
    CHECK_FAILS(finalize_within(graph, peak_of(&report) - PADDING), NNC_ERROR_LIMIT,
                "past limits.total_bytes = ");
    REQUIRE_OK(finalize_within(graph, peak_of(&report) + PADDING));
    nnc_graph_destroy(graph);
    rig_end(r);
    return report;
}

TEST(the_peak_holds_weights_arenas_inputs_and_outputs) {
    const nnc_report report = check_peak("in x:float32:2048,256; a = MatMul x <256,256>;"
                                         "b = Softmax a axis=0; y = Softmax b; out y;");
    CU_ASSERT(report.folding_bytes == 0 && peak_of(&report) > 4 * MIB);
}

TEST(the_peak_holds_folded_constants_while_they_are_needed) {
    const nnc_report report =
        check_peak("in x:float32:1024; a = Expand 1.0 [512,1024]; b = Sin a; c = Cos b; d = Sin c;"
                   "e = Add d b; f = ReduceSum e [0]; y = Add x f; out y;");
    CU_ASSERT_EQUAL(report.folding_bytes, 3 * 2 * MIB);
}

TEST(a_graph_that_cannot_fit_is_refused_before_anything_is_packed) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 3, 40);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "hosted"));
    const nnc_report report = figures_of(t.graph);
    CHECK_FAILS(finalize_within(t.graph, report.arena_bytes), NNC_ERROR_LIMIT,
                "limits.total_bytes");
    CU_ASSERT_EQUAL(r->mock->packs, 0);
    REQUIRE_OK(finalize_within(t.graph, 0));
    CU_ASSERT(r->mock->packs > 0);
    trial_end(&t);
    rig_end(r);
}

TEST(each_context_counts_until_it_is_destroyed) {
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, "in x:float32:262144; y = Neg x; out y;");
    REQUIRE_OK(finalize_within(graph, 5 * MIB));
    for (int i = 0; i < 3; i++) {
        nnc_context *second = NULL;
        nnc_context *third = NULL;
        REQUIRE_OK(nnc_context_create(graph, &second));
        CHECK_FAILS(nnc_context_create(graph, &third), NNC_ERROR_LIMIT, "limits.total_bytes");
        nnc_context_destroy(second);
    }
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(a_loop_that_grows_past_the_limit_is_stopped) {
    rig *r = rig_begin();
    nnc_graph *graph = load_text(r->runtime, "in n:int64:; x = Expand 1.0 [1024];"
                                             "y = Loop n true body={ in i go; out go x; }; out y;");
    for (int i = 0; i < 3; i++) {
        REQUIRE_OK(finalize_within(graph, 4 * MIB));
        REQUIRE_OK(run_text(graph, NULL, ":400"));
        CHECK_FAILS(run_text(graph, NULL, ":2000"), NNC_ERROR_LIMIT, "limits.total_bytes");
    }
    nnc_graph_destroy(graph);
    rig_end(r);
}
