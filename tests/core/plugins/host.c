/* What the host table offers a plugin. */
#include "cast.h"
#include "support/rationed.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const nnc_host *start_host(const char *more_ini, nnc_runtime **runtime) {
    REQUIRE_OK(start_with(
        scratch_format("[plugin.mine]\nfile = " FIXTURE("actor") "\n%s", more_ini), runtime));
    return runtime_offer(*runtime, NNC_TABLE_BACKEND, 0)->host;
}

TEST(options_and_log_levels_reach_the_plugin) {
    nnc_runtime *runtime = NULL;
    const nnc_host *host = start_host(
        "volume = 11\n[plugin.actor]\nscript_file = play.txt\n[run]\nthreads = 3", &runtime);
    CU_ASSERT_STRING_EQUAL(host->option(host, "volume"), "11");
    CU_ASSERT_STRING_EQUAL(host->option(host, "script_file"), scratch_path("play.txt"));
    CU_ASSERT_STRING_EQUAL(host->option(host, "graph.optimize"), "speed");
    CU_ASSERT(host->option(host, "unset") == NULL && host->thread_count == 3);
    host->log(host, NNC_LOG_PROGRESS, "step %d", 1);
    host->log(host, NNC_LOG_INFO, "hidden");
    CU_ASSERT_STRING_EQUAL(logged, "step 1\n");
    nnc_runtime_destroy(runtime);
}

static bool holds(const nnc_host *host, const char *key, const char *expected) {
    size_t size = 0;
    char *data = host->cache_load(host, key, &size);
    const bool same = data && size == strlen(expected) && memcmp(data, expected, size) == 0;
    host->release(host, data);
    return same;
}

/* The one file that matches, or "". */
static const char *only_file(const char *pattern) {
    glob_t found;
    const bool single =
        glob(scratch_format("%s%s", scratch_path(""), pattern), 0, NULL, &found) == 0 &&
        found.gl_pathc == 1;
    const char *path = single ? scratch_format("%s", found.gl_pathv[0]) : "";
    globfree(&found);
    return path;
}

TEST(cache_entries_survive_a_full_disk_and_damage_is_a_miss) {
    nnc_runtime *runtime = NULL;
    const nnc_host *host = start_host("[cache]\ndirectory = deep/cache", &runtime);
    CU_ASSERT(!holds(host, "key", ""));
    REQUIRE_OK(host->cache_store(host, "key", "old", 3));
    CU_ASSERT(holds(host, "key", "old") && !holds(host, "other", "old"));

    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, limit.rlim_max}) == 0);
    const nnc_status full = host->cache_store(host, "key", "much newer", 10);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    CHECK_FAILS(full, NNC_ERROR_IO, "cannot write");
    CU_ASSERT(holds(host, "key", "old"));

    const char *path = only_file("deep/cache/*");
    REQUIRE(*path);
    size_t size = 0;
    char *bytes = scratch_read(path, &size);
    bytes[0] = 'O';
    scratch_write(path + strlen(scratch_path("")), bytes, size);
    CU_ASSERT(!holds(host, "key", "Old"));
    REQUIRE(truncate(path, 2) == 0);
    CU_ASSERT(!holds(host, "key", "Ol"));

    REQUIRE(unlink(path) == 0 && mkdir(path, S_IRWXU) == 0);
    CHECK_FAILS(host->cache_store(host, "key", "new", 3), NNC_ERROR_IO, "cannot replace");
    CU_ASSERT(!holds(host, "key", "new") && *only_file("deep/cache/*"));
    nnc_runtime_destroy(runtime);
}

TEST(entries_go_to_the_users_cache_folder_or_nowhere) {
    nnc_runtime *runtime = NULL;
    setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
    const nnc_host *host = start_host("[cache]\ndirectory = None", &runtime);
    REQUIRE_OK(host->cache_store(host, "key", "x", 1));
    CU_ASSERT(!holds(host, "key", "x") && !*only_file("xdg"));
    nnc_runtime_destroy(runtime);

    host = start_host("", &runtime);
    REQUIRE_OK(host->cache_store(host, "key", "x", 1));
    CU_ASSERT(holds(host, "key", "x") && *only_file("xdg/nncore/*"));
    setenv("XDG_CACHE_HOME", "relative", 1);
    setenv("HOME", scratch_path("home"), 1);
    REQUIRE_OK(host->cache_store(host, "key", "x", 1));
    CU_ASSERT(*only_file("home/.cache/nncore/*"));
    nnc_runtime_destroy(runtime);
}

TEST(a_size_that_overflows_is_out_of_memory) {
    nnc_runtime *runtime = NULL;
    const nnc_host *host = start_host("", &runtime);
    CU_ASSERT_PTR_NULL(host->allocate(host, SIZE_MAX / 2, 4));
    CU_ASSERT(text_contains(nnc_last_error(), "items of 4 bytes are too many"));
    nnc_runtime_destroy(runtime);
}

TEST(each_allocation_of_a_start_may_fail) {
    scratch_copy("rationed/present.so", FIXTURE("actor"));
    scratch_copy("rationed/future.so", FIXTURE("actor"));
    const char *ini =
        scratch_text("rationed.ini", "[plugins]\npath = rationed\n[plugin.present]\nvolume = 1\n"
                                     "[plugin.nobody]\nvolume = 1\n[cache]\ndirectory = c");
    nnc_status status = NNC_ERROR_NO_MEMORY;
    for (long allowed = 0; status != NNC_OK; allowed++) {
        ration counts = {.left = allowed};
        const nnc_runtime_options options = {sizeof options, ini, SETTINGS("run.threads=2"),
                                             rationed_allocator(&counts)};
        nnc_runtime *runtime = NULL;
        status = nnc_runtime_create(&options, &runtime);
        if (status != NNC_OK)
            REQUIRE(test_status_is(status, NNC_ERROR_NO_MEMORY, "out of memory"));
        else
            CU_ASSERT(allowed > 3 && runtime_offer(runtime, NNC_TABLE_BACKEND, 0));
        nnc_runtime_destroy(runtime);
        CU_ASSERT(counts.live == 0);
    }
}
