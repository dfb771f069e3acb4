/* Loads a model of any format, finalizes it and runs it twice, within limits that keep each attempt
 * short. The model's size chooses the backend and seeds the inputs. */
#include "fuzz/fuzz.h"

#include <nncore/nncore.h>
#include <nncore/report.h>
#include <nncore/util.h>

#include <stdlib.h>

/* Compiling makes tables as long as an image's side, and plan_at_any_size() allows huge images. */
static void *allocate_modestly(void *user, size_t size, size_t alignment) {
    enum { LARGEST_ALLOCATION = 32 << 20 };
    (void)user;
    void *memory = NULL;
    alignment = alignment < sizeof memory ? sizeof memory : alignment;
    return size <= LARGEST_ALLOCATION && posix_memalign(&memory, alignment, size) == 0 ? memory
                                                                                       : NULL;
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static nnc_runtime *create_runtime(void) {
    const nnc_runtime_options options = {
        .struct_size = sizeof options,
        .config_file = BUILD_DIR "/etc/nncore.ini",
        .settings =
            NNC_LIST(const char *, "limits.nodes=2000", "limits.tensor_bytes=16KiB",
                     "limits.folding_bytes=16KiB", "limits.loop_trips=40", "limits.stages=6",
                     "memory.budget=16MiB", "memory.planner=greedy_by_size", "run.threads=1", NULL),
        .allocator = {allocate_modestly, release},
    };
    nnc_runtime *runtime = NULL;
    if (nnc_runtime_create(&options, &runtime) != NNC_OK)
        abort();
    return runtime;
}

/* Mostly small integers, which make valid shapes and indices, and now and then an extreme one. */
static void fill(const nnc_tensor *input, char *elements, uint64_t *random) {
    static const int64_t values[] = {0, 1, 1, 2,  2,  3,  4,         1,
                                     0, 2, 5, -1, -1, -2, INT64_MAX, INT64_MIN};
    const size_t size = nnc_type_size(input->type);
    for (int64_t i = 0; i < nnc_shape_count(&input->shape); i++) {
        *random = nnc_hash(*random, &i, sizeof i);
        int64_t value = values[(*random >> 32) % NNC_COUNT(values)];
        const float real = (float)value;
        value = input->type == NNC_BOOL ? value & 1 : value;
        memcpy(elements + (size_t)i * size,
               input->type == NNC_FLOAT32 ? (const void *)&real : &value, size);
    }
}

static nnc_status run(nnc_graph *graph, uint64_t *random) {
    nnc_context *context = nnc_graph_context(graph);
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        fill(nnc_graph_input(graph, i), nnc_context_input(context, i), random);
    NNC_TRY(nnc_context_run(context));
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const nnc_tensor *output = NULL;
        const void *data = nnc_context_output(context, i, &output);
        /* So that a sanitizer sees each byte read. */
        static volatile uint64_t sink;
        sink = nnc_hash(sink, data, nnc_tensor_bytes(output));
    }
    return NNC_OK;
}

/* A model too large to run is still compiled and planned, which is where sizes would overflow. */
static nnc_status plan_at_any_size(nnc_graph *graph) {
    const nnc_report *report = NULL;
    NNC_TRY(nnc_graph_set(graph, "limits.tensor_bytes", "16GiB"));
    NNC_TRY(nnc_report_create(graph, &report));
    nnc_report_destroy(report);
    return NNC_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static nnc_runtime *runtime;
    runtime = runtime ? runtime : create_runtime();
    nnc_graph *graph = NULL;
    uint64_t random = size;
    nnc_status status = nnc_graph_load_memory(runtime, data, size, &graph);
    if (status == NNC_OK)
        status = nnc_graph_set(graph, "graph.target", size % 3 ? "cpu" : "reference");
    if (status == NNC_OK)
        status = nnc_graph_set(graph, "graph.optimize", size % 2 ? "speed" : "memory");
    if (status == NNC_OK)
        status = nnc_graph_finalize(graph);
    if (status == NNC_ERROR_LIMIT && graph)
        status = plan_at_any_size(graph);
    for (int i = 0; i < 2 && nnc_graph_context(graph); i++)
        status = run(graph, &random);
    /* Whatever the model, no plugin may break its contract, and a failure has a message. */
    if (status < 0 || status == NNC_ERROR_PLUGIN || (status != NNC_OK && !nnc_last_error()[0]))
        abort();
    nnc_graph_destroy(graph);
    return 0;
}
