/* A program that runs with more rights than its user ignores the environment. This one runs a copy
 * of itself that is setgid to the group that owns nothing. */
#include "compile/cache/plugin_entries.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_GROUP = 65534 };

/* The copy's exit status. */
enum {
    IS_PRIVILEGED = 1 << 0,
    HEEDS_CONFIG = 1 << 1,
    HEEDS_HOME = 1 << 2,
    HEEDS_CACHE_HOME = 1 << 3,
    FAILED = 1 << 4,
    CANNOT_EXECUTE = 1 << 5,
};

static bool starts_with_setting(const char *assignment) {
    nnc_runtime *runtime = NULL;
    const nnc_runtime_options options = {sizeof options, "", SETTINGS(assignment)};
    const nnc_status status = nnc_runtime_create(&options, &runtime);
    nnc_runtime_destroy(runtime);
    return status == NNC_OK;
}

static int observe(void) {
    static const nnc_plugin plugin = {.name = "test", .version = "1"};
    nnc_runtime *runtime = NULL;
    size_t size = 0;
    if (nnc_runtime_create(NULL, &runtime) != NNC_OK ||
        plugin_entry_store(runtime, &plugin, "key", "x", 1) != NNC_OK)
        return FAILED;
    return (getauxval(AT_SECURE) ? IS_PRIVILEGED : 0) |
           (settings_number(runtime_settings(runtime), "run.streams") == 3 ? HEEDS_CONFIG : 0) |
           (starts_with_setting("plugins.path=~/plugins") ? HEEDS_HOME : 0) |
           (plugin_entry_load(runtime, &plugin, "key", &size) ? HEEDS_CACHE_HOME : 0);
}

__attribute__((constructor)) static void act_if_the_copy(void) {
    if (getenv("IS_THE_COPY"))
        _exit(observe());
}

static int run_copy(const char *path) {
    const char *const *environment =
        SETTINGS("IS_THE_COPY=1",
                 scratch_format("NNCORE_CONFIG=%s", scratch_text("my.ini", "run.streams = 3")),
                 scratch_format("HOME=%s", scratch_path("home")),
                 scratch_format("XDG_CACHE_HOME=%s", scratch_path("cache")));
    const pid_t child = fork();
    if (child == 0) {
        execle(path, path, (char *)NULL, environment);
        _exit(CANNOT_EXECUTE);
    }
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_setgid_program_ignores_the_environment) {
    const char *copy = scratch_copy("copy", "/proc/self/exe");
    REQUIRE(chmod(copy, S_IRWXU) == 0);
    const int ordinary = run_copy(copy);
    if (ordinary == CANNOT_EXECUTE)
        test_skip("this program cannot start a copy of itself, as under an emulator");
    CU_ASSERT_EQUAL(ordinary, HEEDS_CONFIG | HEEDS_HOME | HEEDS_CACHE_HOME);
    if (chown(copy, (uid_t)-1, NO_GROUP) != 0 || chmod(copy, S_ISGID | S_IRWXU | S_IXGRP) != 0)
        test_skip("only root can give a file to another group");
    const int privileged = run_copy(copy);
    if (privileged == ordinary)
        test_skip("this system or mount ignores the setgid bit");
    CU_ASSERT_EQUAL(privileged, IS_PRIVILEGED);
}
