/* The rig, and helpers that build, run and describe graphs in it. */
#include "rig.h"

#include "support/scratch.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

static void *allocate(void *user, size_t size, size_t alignment) {
    rig *r = user;
    void *memory = NULL;
    if (++r->allocations == r->fail_at || posix_memalign(&memory, alignment, size) != 0)
        return NULL;
    r->live++;
    r->live_bytes += (long)malloc_usable_size(memory);
    r->total_bytes += (long)size;
    return memory;
}

static void release(void *user, void *memory) {
    rig *r = user;
    r->live--;
    r->live_bytes -= (long)malloc_usable_size(memory);
    free(memory);
}

static void keep_line(void *user, int32_t level, const char *message) {
    (void)level;
    rig *r = user;
    const size_t length = strlen(message);
    const size_t start = atomic_fetch_add(&r->log_length, length);
    if (start + length < sizeof r->log)
        memcpy(r->log + start, message, length);
}

rig *rig_begin_with(const char *threads) {
    static rig the_rig;
    rig *r = memset(&the_rig, 0, sizeof the_rig);
    const nnc_runtime_options options = {
        .struct_size = sizeof options,
        .settings = SETTINGS(("plugin.mock.file=" MOCK_PLUGIN), "plugin.opencl.enabled=off",
                             "log.level=info", threads),
        .allocator = {allocate, release, r},
        .log = keep_line,
        .log_user = r,
    };
    void *state = NULL;
    REQUIRE_OK(nnc_runtime_create(&options, &r->runtime));
    REQUIRE_OK(nnc_runtime_native(r->runtime, "shared", "state", &state));
    r->mock = memset(state, 0, sizeof *r->mock);
    return r;
}

rig *rig_begin(void) {
    return rig_begin_with("run.threads=2");
}

void rig_end(rig *r) {
    CU_ASSERT_EQUAL(r->mock->live, 0);
    CU_ASSERT_EQUAL(r->mock->broken, 0);
    nnc_runtime_destroy(r->runtime);
    CU_ASSERT_EQUAL(r->live, 0);
}

int rig_logged(const rig *r, const char *text) {
    int count = 0;
    for (const char *at = strstr(r->log, text); at; at = strstr(at + 1, text))
        count++;
    return count;
}

const char *rig_path(rig *r, const char *name) {
    static int folders;
    if (!r->folder)
        r->folder = scratch_path(scratch_format("rig%d/", ++folders));
    snprintf(r->path, sizeof r->path, "%s%s", r->folder, name);
    return r->path;
}

void make_mock_model(mock_model *model, uint32_t seed, uint32_t node_count) {
    test_random random = {seed};
    *model = (mock_model){.seed = seed, .node_count = node_count};
    memcpy(model->magic, MOCK_MAGIC, sizeof model->magic);
    for (size_t i = 0; i < MOCK_VALUES; i++)
        model->values[i] = random_float(&random, -1, 1);
}

void rig_save_model(rig *r) {
    char fresh[PATH_MAX];
    snprintf(fresh, sizeof fresh, "%s", rig_path(r, "model.new"));
    FILE *file = fopen(fresh, "wb");
    REQUIRE(file);
    CU_ASSERT_EQUAL(fwrite(&r->model, sizeof r->model, 1, file), 1);
    REQUIRE(fclose(file) == 0 && rename(fresh, rig_path(r, "model.mock")) == 0);
}

trial rig_random_graph(rig *r, uint32_t seed, uint32_t node_count) {
    trial t = {.seed = seed};
    make_mock_model(&r->model, seed, node_count);
    REQUIRE_OK(nnc_graph_load_memory(r->runtime, &r->model, sizeof r->model, &t.graph));
    return t;
}

nnc_status set_all(nnc_graph *graph, const char *const *settings) {
    for (; settings && *settings; settings++) {
        char key[128];
        const size_t length = strcspn(*settings, "=");
        snprintf(key, sizeof key, "%.*s", (int)length, *settings);
        NNC_TRY(nnc_graph_set(graph, key, *settings + length + 1));
    }
    return NNC_OK;
}

nnc_context *finalize(nnc_graph *graph, const char *const *settings) {
    nnc_graph_invalidate(graph);
    REQUIRE_OK(set_all(graph, settings));
    REQUIRE_OK(nnc_graph_finalize(graph));
    return nnc_graph_context(graph);
}

const nnc_tensor *binary(nnc_graph *graph, const char *name, const char *op, const nnc_tensor *a,
                         const nnc_tensor *b) {
    const nnc_tensor *result = NULL;
    const nnc_tensor_spec output = {.struct_size = sizeof output, .name = name};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .op = op,
                                .input_count = b ? 2 : 1,
                                .output_count = 1,
                                .attr_count = strcmp(op, "Concat") == 0,
                                .inputs = NNC_LIST(const nnc_tensor *, a, b),
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &output),
                                .attrs = &NNC_INTS("axis", 0)};
    nnc_graph_add_node(graph, &spec, &result);
    return result;
}

const nnc_tensor *unary(nnc_graph *graph, const char *name, const char *op, const nnc_tensor *x) {
    return binary(graph, name, op, x, NULL);
}

nnc_status run_seeded(const nnc_graph *graph, nnc_context *context, uint64_t seed, uint64_t *hash) {
    test_random random = {seed};
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        float *input = nnc_context_input(context, i);
        for (int64_t k = 0; k < nnc_shape_count(&nnc_graph_input(graph, i)->shape); k++)
            input[k] = random_float(&random, -1, 1);
    }
    NNC_TRY(nnc_context_run(context));
    *hash = NNC_HASH_SEED;
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const nnc_tensor *tensor = NULL;
        const float *output = nnc_context_output(context, i, &tensor);
        for (int64_t k = 0; k < nnc_shape_count(&tensor->shape); k++)
            *hash = nnc_hash(*hash, &(float){output[k] == 0 ? 0 : output[k]}, sizeof(float));
    }
    return NNC_OK;
}

uint64_t result_of(nnc_graph *graph, uint64_t seed) {
    uint64_t hash = 0;
    REQUIRE_OK(run_seeded(graph, nnc_graph_context(graph), seed, &hash));
    return hash;
}

nnc_report figures_of(nnc_graph *graph) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    const nnc_report copy = *report;
    nnc_report_destroy(report);
    return copy;
}

const char *tasks_of(nnc_graph *graph) {
    static char text[4096];
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    text[0] = '\0';
    for (uint32_t i = 0; i < report->task_count; i++) {
        const nnc_task_report *t = report->tasks[i];
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s%s%s@%s", i ? " " : "", t->name,
                 t->op[0] ? "" : ":", t->op[0] ? "" : t->kernel, t->target);
    }
    nnc_report_destroy(report);
    return text;
}
