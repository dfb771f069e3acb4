/* Damages a compiled cache. Whatever the files hold, a start gives the right result or runs out of
 * memory.
 *
 * The first byte picks the file: the weights, the plan, or the plan under a correct checksum, which
 * leaves only the verifier to catch it. The second changes its length. Each three that follow are a
 * position and a mask to flip there. */
#include "compile/cache/model_entries.h"
#include "core/run/mock/mock.h"
#include "fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WEIGHTS, PLAN, SEALED_PLAN, MODE_COUNT };
enum { CAPACITY = 1 << 16, HEADER_SIZE = 128, LARGEST_ALLOCATION = 1 << 24 };

typedef struct saved_file {
    char path[PATH_MAX];
    char *bytes;
    size_t size;
} saved_file;

static nnc_runtime *runtime;
static char folder[PATH_MAX / 2];
static char model_path[PATH_MAX];
static saved_file files[2];
static uint64_t wanted;

static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "last error: %s\n", nnc_last_error());
        abort();
    }
}

static void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void *allocate(void *user, size_t size, size_t alignment) {
    return size > LARGEST_ALLOCATION ? NULL : system_allocator.allocate(user, size, alignment);
}

static nnc_graph *load(void) {
    nnc_graph *graph = NULL;
    require(nnc_graph_load(runtime, model_path, &graph) == NNC_OK &&
            nnc_graph_set(graph, "cache.directory", folder) == NNC_OK);
    return graph;
}

static nnc_status start(nnc_graph *graph, uint64_t *result) {
    NNC_TRY(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        for (int64_t k = 0; k < nnc_shape_count(&nnc_graph_input(graph, i)->shape); k++)
            ((float *)nnc_context_input(context, i))[k] = (float)(k - 9) / (float)(20 + i);
    NNC_TRY(nnc_context_run(context));
    *result = NNC_HASH_SEED;
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++)
        *result = nnc_hash(*result, nnc_context_output(context, i, NULL),
                           nnc_tensor_bytes(nnc_graph_output(graph, i)));
    return NNC_OK;
}

static void save(const char *kind, saved_file *file) {
    glob_t found;
    snprintf(file->path, sizeof file->path, "%s/*.%s", folder, kind);
    require(glob(file->path, 0, NULL, &found) == 0);
    snprintf(file->path, sizeof file->path, "%s", found.gl_pathv[0]);
    globfree(&found);
    require(file_read(&system_allocator, file->path, CAPACITY / 2, &file->bytes, &file->size) ==
            NNC_OK);
}

static void clean_up(void) {
    unlink(files[WEIGHTS].path);
    unlink(files[PLAN].path);
    unlink(model_path);
    rmdir(folder);
}

static void set_up(void) {
    const nnc_runtime_options options = {
        .struct_size = sizeof options,
        .config_file = BUILD_DIR "/etc/nncore.ini",
        .settings = NNC_LIST(const char *, ("plugin.mock.file=" MOCK_PLUGIN), "graph.target=hosted",
                             "node.*a.target=shared", "node.*b.target=shared", "run.streams=2",
                             "run.threads=1", NULL),
        .allocator = {allocate, system_allocator.release},
    };
    snprintf(folder, sizeof folder, "%s/nncore-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    require(nnc_runtime_create(&options, &runtime) == NNC_OK && mkdtemp(folder));
    atexit(clean_up);
    mock_model model = {.seed = 3, .node_count = 40};
    memcpy(model.magic, MOCK_MAGIC, sizeof model.magic);
    for (size_t i = 0; i < MOCK_VALUES; i++)
        model.values[i] = (float)(i % 37) / 37;
    snprintf(model_path, sizeof model_path, "%s/model", folder);
    write_file(model_path, &model, sizeof model);
    nnc_graph *graph = load();
    require(start(graph, &wanted) == NNC_OK);
    nnc_graph_destroy(graph);
    save("weights", &files[WEIGHTS]);
    save("plan", &files[PLAN]);
}

static void seal_plan(const nnc_graph *graph, const uint8_t *bytes, size_t size) {
    const char *key = strrchr(files[PLAN].path, '/') + 1;
    const cache_name name = {graph->model, CACHE_PLAN, strtoull(key, NULL, 16)};
    cache_writer writer;
    require(cache_begin(&writer, &name) == NNC_OK);
    const size_t payload = size > HEADER_SIZE ? size - HEADER_SIZE : 0;
    require(cache_finish(&writer, cache_append(&writer, bytes + HEADER_SIZE, payload)) == NNC_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint8_t bytes[CAPACITY];
    if (!runtime)
        set_up();
    if (size < 2)
        return 0;
    const int mode = data[0] % MODE_COUNT;
    const saved_file *victim = &files[mode == WEIGHTS ? WEIGHTS : PLAN];
    const size_t length = data[1] < 128 ? victim->size : (data[1] - 128U) * victim->size / 64;
    memset(bytes, 0, length);
    memcpy(bytes, victim->bytes, victim->size);
    for (size_t at = 2; length && at + 3 <= size; at += 3)
        bytes[(data[at] | (size_t)data[at + 1] << 8) % length] ^= data[at + 2];

    nnc_graph *graph = load();
    for (size_t i = 0; i < NNC_COUNT(files); i++)
        write_file(files[i].path, files[i].bytes, files[i].size);
    if (mode == SEALED_PLAN)
        seal_plan(graph, bytes, length);
    else
        write_file(victim->path, bytes, length);
    uint64_t result = 0;
    const nnc_status status = start(graph, &result);
    require(status == NNC_OK ? result == wanted : status == NNC_ERROR_NO_MEMORY);
    nnc_graph_destroy(graph);
    return 0;
}
