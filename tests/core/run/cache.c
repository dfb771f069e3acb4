/* The cache of packed weights and plans. */
#include "rig.h"
#include "support/onnx_text.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SEED = 7, NODE_COUNT = 120, IN_PAYLOAD = 131 };

static void write_model(rig *r, float scale) {
    make_mock_model(&r->model, SEED, NODE_COUNT);
    for (size_t i = 0; i < MOCK_VALUES; i++)
        r->model.values[i] *= scale;
    rig_save_model(r);
}

static nnc_graph *load(rig *r, const char *folder) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(r->runtime, rig_path(r, "model.mock"), &graph));
    REQUIRE_OK(set_all(graph, SETTINGS("graph.target=hosted", "node.*a.target=distant")));
    if (folder)
        REQUIRE_OK(nnc_graph_set(graph, "cache.directory", rig_path(r, folder)));
    return graph;
}

typedef struct outcome {
    uint64_t result;
    bool packed;
    bool planned;
} outcome;

static outcome start(rig *r, const char *folder, const char *const *settings) {
    nnc_graph *graph = load(r, folder);
    r->mock->packs = 0;
    finalize(graph, settings);
    const outcome seen = {result_of(graph, 1), r->mock->packs > 0, figures_of(graph).plan_ms > 0};
    nnc_graph_destroy(graph);
    return seen;
}

static bool is_warm(outcome seen, uint64_t wanted) {
    return seen.result == wanted && !seen.packed && !seen.planned;
}

/* Counts the files that match, and leaves the first one's name in r->path. */
static size_t find(rig *r, const char *pattern) {
    glob_t found;
    if (glob(rig_path(r, pattern), 0, NULL, &found) != 0)
        return 0;
    const size_t count = found.gl_pathc;
    snprintf(r->path, sizeof r->path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static struct stat facts_of(rig *r, const char *pattern) {
    struct stat facts = {0};
    REQUIRE(find(r, pattern) == 1 && stat(r->path, &facts) == 0);
    return facts;
}

static void flip(rig *r, const char *pattern, off_t at) {
    REQUIRE(find(r, pattern) == 1);
    const int descriptor = open(r->path, O_RDWR);
    unsigned char byte = 0;
    CU_ASSERT_EQUAL(pread(descriptor, &byte, 1, at), 1);
    byte ^= 0x40;
    CU_ASSERT_EQUAL(pwrite(descriptor, &byte, 1, at), 1);
    close(descriptor);
}

TEST(a_second_start_packs_and_plans_nothing) {
    rig *r = rig_begin();
    write_model(r, 1);
    const outcome plain = start(r, NULL, NULL);
    CU_ASSERT(plain.packed && plain.planned && find(r, "*") == 1);
    const outcome cold = start(r, "deep/cache", NULL);
    CU_ASSERT(cold.result == plain.result && cold.packed && find(r, "deep/cache/*") == 2);
    CU_ASSERT(is_warm(start(r, "deep/cache", NULL), plain.result));
    const outcome other = start(r, "deep/cache", SETTINGS("memory.planner=naive"));
    CU_ASSERT(other.result == plain.result && !other.packed && other.planned);
    CU_ASSERT(start(r, "deep/cache", SETTINGS("node.*b.target=shared")).packed);
    CU_ASSERT(start(r, "deep/cache", SETTINGS("cache.directory=none")).packed);
    rig_end(r);
}

TEST(a_changed_model_replaces_its_entries) {
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t old = start(r, "cache", NULL).result;
    write_model(r, 0.5F);
    const uint64_t wanted = start(r, NULL, NULL).result;
    const outcome stale = start(r, "cache", NULL);
    CU_ASSERT(wanted != old && stale.result == wanted && stale.packed);
    CU_ASSERT(is_warm(start(r, "cache", NULL), wanted) && find(r, "cache/*") == 2);
    rig_end(r);
}

/* Reproducible packages give every file one date, and retraining keeps a model's size. */
TEST(a_model_written_over_is_stale_though_its_size_and_date_are_the_same) {
    const struct timespec dates[2] = {{1}, {1}};
    rig *r = rig_begin();
    write_model(r, 1);
    const int descriptor = open(rig_path(r, "model.mock"), O_WRONLY);
    REQUIRE(futimens(descriptor, dates) == 0);
    const uint64_t old = start(r, "cache", NULL).result;
    CU_ASSERT(is_warm(start(r, "cache", NULL), old));
    for (size_t i = 0; i < MOCK_VALUES; i++)
        r->model.values[i] /= 2;
    CU_ASSERT_EQUAL(write(descriptor, &r->model, sizeof r->model), (ssize_t)sizeof r->model);
    REQUIRE(futimens(descriptor, dates) == 0 && close(descriptor) == 0);
    const outcome seen = start(r, "cache", NULL);
    CU_ASSERT(seen.packed && seen.result != old && seen.result == start(r, NULL, NULL).result);
    rig_end(r);
}

/* As tar does: other inodes, times and paths. */
static void copy_to(rig *r, const char *pattern, const char *folder) {
    REQUIRE(find(r, pattern) == 1);
    scratch_copy(scratch_format("%s%s", folder, strrchr(r->path, '/')), r->path);
}

TEST(a_cache_serves_equal_files_anywhere_and_keeps_other_models_apart) {
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t first = start(r, "cache", NULL).result;
    const char *home = r->folder;
    copy_to(r, "model.mock", "moved");
    copy_to(r, "cache/*.weights", "moved/cache");
    copy_to(r, "cache/*.plan", "moved/cache");
    r->folder = scratch_path("moved/");
    CU_ASSERT(is_warm(start(r, "cache", NULL), first));

    write_model(r, 0.5F);
    const uint64_t second = start(r, NULL, NULL).result;
    const outcome seen = start(r, "cache", NULL);
    CU_ASSERT(second != first && seen.result == second && seen.packed);
    CU_ASSERT(is_warm(start(r, "cache", NULL), second));
    r->folder = home;
    CU_ASSERT(is_warm(start(r, "../moved/cache", NULL), first));
    rig_end(r);
}

TEST(damage_anywhere_is_seen_at_every_start) {
    enum { PLACES = 24 };
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t wanted = start(r, "cache", NULL).result;
    const off_t size = facts_of(r, "cache/*.weights").st_size;
    for (off_t i = 0; i <= PLACES; i++) {
        flip(r, "cache/*.weights", i % 2 ? 5 * i : (size - 1) * i / PLACES);
        flip(r, "cache/*.plan", (facts_of(r, "cache/*.plan").st_size - 1) * i / PLACES);
        const outcome seen = start(r, "cache", i % 4 == 2 ? SETTINGS("memory.map_files=on") : NULL);
        CU_ASSERT(seen.result == wanted && seen.packed && seen.planned);
    }
    const off_t lengths[] = {0, 63, size - 64, size + 64};
    for (size_t i = 0; i < NNC_COUNT(lengths); i++) {
        REQUIRE(find(r, "cache/*.weights") && truncate(r->path, lengths[i]) == 0);
        const outcome seen = start(r, "cache", NULL);
        CU_ASSERT(seen.result == wanted && seen.packed);
    }
    CU_ASSERT(is_warm(start(r, "cache", SETTINGS("memory.map_files=on")), wanted));
    CU_ASSERT(is_warm(start(r, "cache", NULL), wanted) && find(r, "cache/*") == 2);
    rig_end(r);
}

/* Returns whether the weights came from the cache. */
static bool start_large(rig *r, const char *path, uint64_t *result) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(r->runtime, path, &graph));
    REQUIRE_OK(nnc_graph_set(graph, "cache.directory", rig_path(r, "cache")));
    const int damaged = rig_logged(r, "damaged");
    const int hits = rig_logged(r, "cache hit");
    finalize(graph, NULL);
    *result = result_of(graph, 1);
    nnc_graph_destroy(graph);
    return rig_logged(r, "damaged") == damaged && rig_logged(r, "cache hit") == hits + 2;
}

TEST(every_block_of_a_large_entry_is_checked) {
    rig *r = rig_begin();
    const proto model = onnx_from_text("in x:float32:1; y = Add x <1200,1000>; out y;", NULL);
    const char *path = scratch_write("large.onnx", model.bytes, model.size);
    free(model.bytes);
    uint64_t wanted = 0;
    uint64_t result = 0;
    CU_ASSERT(!start_large(r, path, &wanted));
    for (off_t at = 1000000; at < 4800000; at += 1800000) {
        flip(r, "cache/*.weights", at);
        CU_ASSERT(!start_large(r, path, &result) && result == wanted);
    }
    CU_ASSERT(start_large(r, path, &result) && result == wanted);
    rig_end(r);
}

TEST(the_few_weights_of_a_contexts_new_shape_are_not_stored) {
    rig *r = rig_begin();
    const proto model = onnx_from_text(
        "in x:float32:n; s = Shape x; c = Expand 1.0 s; d = Sin c; y = Add x d; out y;", NULL);
    nnc_graph *graph = NULL;
    REQUIRE_OK(
        nnc_graph_load(r->runtime, scratch_write("n.onnx", model.bytes, model.size), &graph));
    free(model.bytes);
    REQUIRE_OK(nnc_graph_set(graph, "cache.directory", rig_path(r, "cache")));
    nnc_context *context = finalize(graph, SETTINGS("graph.rewrites=off"));
    const size_t entries = find(r, "cache/*.weights");
    REQUIRE_OK(nnc_context_set_input_shapes(context, &NNC_SHAPE(1000)));
    CU_ASSERT_EQUAL(find(r, "cache/*.weights"), entries);
    REQUIRE_OK(nnc_context_set_input_shapes(context, &NNC_SHAPE(300000)));
    CU_ASSERT_EQUAL(find(r, "cache/*.weights"), entries + 1);
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(compiling_checks_and_stores_weights_that_are_in_memory_already) {
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t wanted = start(r, "cache", NULL).result;
    flip(r, "cache/*.weights", IN_PAYLOAD);
    nnc_graph *graph = load(r, "cache");
    r->mock->packs = 0;
    finalize(graph, SETTINGS("cache.verify=off"));
    CU_ASSERT_EQUAL(r->mock->packs, 0);
    nnc_context *lingering = NULL;
    REQUIRE_OK(nnc_context_create(graph, &lingering));
    nnc_graph_invalidate(graph);
    REQUIRE_OK(nnc_graph_compile(graph));
    nnc_context_destroy(lingering);
    nnc_graph_destroy(graph);
    CU_ASSERT(is_warm(start(r, "cache", NULL), wanted));
    rig_end(r);
}

TEST(a_graph_outlives_the_truncation_of_its_entries) {
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t wanted = start(r, "cache", NULL).result;
    nnc_graph *graph = load(r, "cache");
    r->mock->packs = 0;
    finalize(graph, NULL);
    REQUIRE(find(r, "cache/*.weights") && truncate(r->path, 0) == 0);
    CU_ASSERT(result_of(graph, 1) == wanted && r->mock->packs == 0);
    nnc_graph_destroy(graph);
    rig_end(r);
}

TEST(an_entry_holds_only_the_weights_that_were_new) {
    rig *r = rig_begin();
    write_model(r, 1);
    const char *const *const more = SETTINGS("node.*b.target=shared");
    const uint64_t wanted = start(r, "whole", more).result;
    for (int warm = 0; warm < 2; warm++) {
        nnc_graph *graph = load(r, "cache");
        r->mock->packs = 0;
        finalize(graph, NULL);
        if (!warm)
            REQUIRE(find(r, "cache/*.weights") == 1 && unlink(r->path) == 0);
        const int first_packs = r->mock->packs;
        finalize(graph, more);
        CU_ASSERT(result_of(graph, 1) == wanted && (r->mock->packs == first_packs) == warm);
        CU_ASSERT(warm ||
                  facts_of(r, "cache/*.weights").st_size < facts_of(r, "whole/*.weights").st_size);
        nnc_graph_destroy(graph);
    }
    rig_end(r);
}

TEST(a_compiled_cache_is_only_read) {
    rig *r = rig_begin();
    write_model(r, 1);
    nnc_graph *graph = load(r, NULL);
    CHECK_FAILS(nnc_graph_compile(graph), NNC_ERROR_CONFIG, "set cache.directory");
    REQUIRE_OK(nnc_graph_set(graph, "cache.directory", rig_path(r, "cache")));
    REQUIRE_OK(nnc_graph_compile(graph));
    CU_ASSERT_PTR_NULL(nnc_graph_context(graph));
    nnc_graph_destroy(graph);
    const struct timespec long_ago[2] = {{1}, {1}};
    REQUIRE(utimensat(AT_FDCWD, rig_path(r, "cache"), long_ago, 0) == 0 &&
            chmod(r->path, 0555) == 0);
    CU_ASSERT(is_warm(start(r, "cache", NULL), start(r, NULL, NULL).result));
    struct stat facts;
    CU_ASSERT(stat(rig_path(r, "cache"), &facts) == 0 && facts.st_mtime == 1);
    chmod(r->path, 0755);

    trial in_memory = rig_random_graph(r, SEED, NODE_COUNT);
    CHECK_FAILS(nnc_graph_compile(in_memory.graph), NNC_ERROR_UNSUPPORTED, "loaded from a file");
    trial_end(&in_memory);
    rig_end(r);
}

TEST(a_folder_that_cannot_be_written_fails_compiling_but_only_warns_a_start) {
    rig *r = rig_begin();
    write_model(r, 1);
    CU_ASSERT_EQUAL(start(r, "model.mock/cache", NULL).result, start(r, NULL, NULL).result);
    CU_ASSERT(rig_logged(r, "not cached: ") > 0);
    nnc_graph *graph = load(r, "model.mock/cache");
    CHECK_FAILS(nnc_graph_compile(graph), NNC_ERROR_IO, "model.mock/cache");
    nnc_graph_destroy(graph);
    rig_end(r);
}

static void make_old(rig *r, const char *pattern, time_t days) {
    const time_t then = time(NULL) - days * 24 * 60 * 60;
    REQUIRE(find(r, pattern) == 1);
    REQUIRE(utimensat(AT_FDCWD, r->path, (struct timespec[]){{then}, {then}}, 0) == 0);
}

static void plant(rig *r, const char *name, off_t size, time_t days) {
    const int descriptor = open(rig_path(r, name), O_WRONLY | O_CREAT, 0600);
    REQUIRE(ftruncate(descriptor, size) == 0 && close(descriptor) == 0);
    make_old(r, name, days);
}

TEST(past_its_size_the_cache_loses_what_has_gone_unused_longest) {
    enum { MIB = 1 << 20 };
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t wanted = start(r, "cache", NULL).result;
    make_old(r, "cache/*.weights", 9);
    plant(r, "cache/0000000000000001.entry.7-0.part", MIB, 4);
    plant(r, "cache/0000000000000002-0000000000000002.plan", MIB, 3);
    plant(r, "cache/0000000000000003.entry", MIB, 2);
    plant(r, "cache/0000000000000004.entry.txt", MIB, 8);
    plant(r, "cache/my.weights.plan", MIB, 8);
    /* Each start reads the weights, and stores a plan. */
    start(r, "cache", SETTINGS("cache.max_size=0", "memory.planner=naive"));
    CU_ASSERT_EQUAL(find(r, "cache/*"), 8);
    start(r, "cache", SETTINGS("cache.max_size=1.5MiB", "memory.planner=equality"));
    CU_ASSERT(find(r, "cache/000000000000000[12]*") == 0 && find(r, "cache/*") == 7);
    start(r, "cache", SETTINGS("cache.max_size=1", "memory.reuse=off"));
    CU_ASSERT(find(r, "cache/*.entry") == 0 && find(r, "cache/*") == 7);
    CU_ASSERT(is_warm(start(r, "cache", NULL), wanted));
    rig_end(r);
}

/* Compiles in a child whose files cannot grow past `limit`. That ends it, as abruptly as a kill,
 * or else fails the write, as a full disk does. Returns the child's wait status. */
static int compile_with_file_limit(rig *r, rlim_t limit, bool dies) {
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        const char *folder = r->folder;
        /* The parent's devices are of no use here, and QEMU cannot start a thread after a fork. */
        r = rig_begin_with("run.threads=1");
        r->folder = folder;
        nnc_graph *graph = load(r, "cache");
        signal(SIGXFSZ, dies ? SIG_DFL : SIG_IGN);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
        _exit(nnc_graph_compile(graph));
    }
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

TEST(a_killed_writer_or_a_full_disk_loses_nothing) {
    rig *r = rig_begin();
    write_model(r, 1);
    const uint64_t wanted = start(r, "cache", NULL).result;
    const off_t size = facts_of(r, "cache/*.weights").st_size;
    const ino_t inode = facts_of(r, "cache/*.weights").st_ino;
    const int nameless = open(rig_path(r, "cache"), O_RDWR | O_TMPFILE, 0600);
    const bool may_leave_parts = nameless < 0 || close(nameless) != 0;
    /* With one byte flipped the entry gets written again, and flipped back it must be whole. */
    flip(r, "cache/*.weights", IN_PAYLOAD);
    for (int dies = 0; dies < 2; dies++)
        for (off_t limit = 0; limit < size; limit += size / 3) {
            const int status = compile_with_file_limit(r, (rlim_t)limit, dies);
            CU_ASSERT(dies ? WIFSIGNALED(status) : WEXITSTATUS(status) == NNC_ERROR_IO);
            CU_ASSERT((dies && may_leave_parts) || find(r, "cache/*") == 2);
        }
    flip(r, "cache/*.weights", IN_PAYLOAD);
    CU_ASSERT_EQUAL(facts_of(r, "cache/*.weights").st_ino, inode);
    CU_ASSERT(is_warm(start(r, "cache", NULL), wanted));
    rig_end(r);
}
