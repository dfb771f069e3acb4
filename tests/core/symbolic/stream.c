#include "stream.h"

#include "support/onnx_text.h"

#include <nncore/report.h>

#include <math.h>
#include <stdio.h>

static nnc_graph *finalize_for(nnc_runtime *runtime, const char *model, const nnc_shape *shape,
                               bool is_reference) {
    nnc_graph *graph = load_text(runtime, model);
    if (is_reference) {
        REQUIRE_OK(nnc_graph_set(graph, "graph.target", "reference"));
        REQUIRE_OK(nnc_graph_set(graph, "graph.rewrites", "off"));
        REQUIRE_OK(nnc_graph_set(graph, "memory.shape_cache", "0"));
    }
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 0, shape));
    REQUIRE_OK(nnc_graph_finalize(graph));
    return graph;
}

static nnc_status run_at(nnc_context *context, const nnc_shape *shape, uint64_t seed) {
    test_random random = {seed};
    NNC_TRY(nnc_context_set_input_shapes(context, shape));
    float *x = nnc_context_input(context, 0);
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        x[i] = random_float(&random, -1, 1);
    return nnc_context_run(context);
}

static bool outputs_agree(nnc_context *ours, nnc_context *reference, size_t index) {
    const nnc_tensor *got = NULL, *wanted = NULL;
    const float *a = nnc_context_output(ours, index, &got);
    const float *b = nnc_context_output(reference, index, &wanted);
    REQUIRE(wanted->type == NNC_FLOAT32);
    if (!nnc_shape_equal(&got->shape, &wanted->shape))
        return false;
    for (int64_t i = 0; i < nnc_shape_count(&wanted->shape); i++)
        if (!(fabsf(a[i] - b[i]) <= 1e-3F * fmaxf(fabsf(b[i]), 1)) && !(isnan(a[i]) && isnan(b[i])))
            return false;
    return true;
}

static uint64_t count_instantiated(nnc_graph *graph) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    const uint64_t count = report->instantiated_count;
    nnc_report_destroy(report);
    return count;
}

stream_result run_stream(nnc_runtime *runtime, const char *model, const nnc_shape *shapes,
                         size_t count) {
    nnc_graph *ours = finalize_for(runtime, model, shapes, false);
    nnc_graph *reference = finalize_for(runtime, model, shapes, true);
    stream_result result = {true};
    for (size_t i = 0; result.agrees && i < count; i++) {
        const nnc_status wanted = run_at(nnc_graph_context(reference), &shapes[i], i);
        const nnc_status got = run_at(nnc_graph_context(ours), &shapes[i], i);
        result.refused += wanted != NNC_OK;
        result.agrees = got == wanted;
        for (size_t k = 0; result.agrees && got == NNC_OK && k < nnc_graph_output_count(ours); k++)
            result.agrees = outputs_agree(nnc_graph_context(ours), nnc_graph_context(reference), k);
        if (!result.agrees)
            printf("\n    %s\n    differs at shape %zu, %s, with status %d for %d\n", model, i,
                   nnc_format_shape(&shapes[i]).text, got, wanted);
    }
    result.instantiated = count_instantiated(ours);
    CU_ASSERT_EQUAL(count_instantiated(reference), 0);
    nnc_graph_destroy(ours);
    nnc_graph_destroy(reference);
    return result;
}
