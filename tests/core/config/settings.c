/* Keys, values, hints, and which source wins. */
#include "config/settings.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <nncore/inventory.h>

#include <stdlib.h>
#include <unistd.h>

TEST(values_are_read_in_every_spelling) {
    static const struct {
        const char *key, *value;
        uint64_t number;
    } cases[] = {
        {"memory.budget", "4MiB", 4 << 20},  {"memory.budget", "1.5 mib", 3 << 19},
        {"memory.budget", "2MB", 2000000},   {"memory.budget", "64k", 65536},
        {"memory.budget", "12345", 12345},   {"memory.budget", "", 0},
        {"memory.reuse", "No", 0},           {"memory.reuse", "TRUE", 1},
        {"run.threads", " 12 ", 12},         {"run.threads", "auto", 0},
        {"graph.optimize", "Memory", 1},     {"run.streams", "", 1},
        {"memory.budget", "2.5e6", 2500000}, {"memory.budget", ".5G", 1 << 29},
    };
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    CU_ASSERT(settings_number(layer, "limits.tensor_bytes") == UINT64_C(16) << 30);
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        REQUIRE_OK(settings_set(layer, cases[i].key, cases[i].value, "test"));
        CU_ASSERT(settings_number(layer, cases[i].key) == cases[i].number);
    }
    pool_destroy(pool);
}

TEST(wrong_values_and_keys_say_what_was_expected) {
    static const char *const cases[][3] = {
        {"memory.budget", "1,5MiB", "test: memory.budget = '1,5MiB': expected a size"},
        {"memory.budget", "1.024", "expected a size"},
        {"memory.budget", "99999999999GiB", "expected a size"},
        {"memory.budget", "1e20", "expected a size"},
        {"memory.budget", "4 MiBs", "expected a size"},
        {"memory.budget", "-1", "expected a size"},
        {"run.threads", "99999999999999999999999", "from 0 to 1024"},
        {"run.streams", "0", "from 1 to 16"},
        {"run.cpus", "3-1", "core numbers"},
        {"run.cpus", "5000", "core numbers"},
        {"graph.target", "x86.", "expected one name"},
        {"graph.fallback", "maybe", "expected on or off"},
        {"graph.optimize", "spee", "one of: speed, memory"},
        {"plugins.path", "here", "never looked for from the working directory"},
        {"plugins.path", "/a:.", "never looked for from the working directory"},
        {"plugins.path", "/a\nhere", "cannot hold a line break"},
        {"plugin.x.file", "./x.so", "never looked for from the working directory"},
        {"memory.planer", "x", "nearest known key is 'memory.planner'"},
        {"memry.budget", "1", "nearest known key is 'memory.budget'"},
        {"graph.threads", "1", "nearest known key is 'run.threads'"},
        {"threads", "1", "nearest known key is 'run.threads'"},
        {"op.Conv.traget", "x", "nearest known key is 'op.Conv.target'"},
        {"node.a.b.precison", "x", "nearest known key is 'node.a.b.precision'"},
        {"node.target", "x", "unknown key 'node.target'"},
    };
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    for (size_t i = 0; i < NNC_COUNT(cases); i++)
        CHECK_FAILS(settings_set(layer, cases[i][0], cases[i][1], "test"), NNC_ERROR_CONFIG,
                    cases[i][2]);
    CU_ASSERT(settings_at(layer, 0) == NULL);
    pool_destroy(pool);
}

TEST(names_outrank_operators_and_the_last_match_wins) {
    nnc_pool *pool = pool_create(&system_allocator);
    settings *below = settings_create(pool, NULL);
    settings *layer = settings_create(pool, below);
    REQUIRE_OK(settings_set(below, "node./body/*.target", "first", "test"));
    REQUIRE_OK(settings_set(below, "node.*/conv.[0-3].target", "second", "test"));
    REQUIRE_OK(settings_set(below, "node.x[1].reuse", "no", "test"));
    REQUIRE_OK(settings_set(layer, "op.conv.target", "third", "test"));
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "/body/conv.7", "Conv", "target"), "first");
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "/body/conv.2", "Conv", "target"), "second");
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "/Body/x", "Conv", "target"), "third");
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "x[1]", "Relu", "reuse"), "off");
    CU_ASSERT(settings_hint(layer, "/head", "Relu", "target") == NULL);
    REQUIRE_OK(settings_set(below, "node./body/*.target", "again", "test"));
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "/body/conv.2", "Conv", "target"), "again");
    pool_destroy(pool);
}

TEST(each_of_many_nodes_keeps_its_own_hint) {
    enum { COUNT = 5000 };
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    REQUIRE_OK(settings_set(layer, "node.n*.target", "early", "test"));
    for (int i = 0; i < COUNT; i++)
        REQUIRE_OK(settings_set(layer, pool_format(pool, "node.n%d.target", i),
                                pool_format(pool, "t%d", i), "test"));
    REQUIRE_OK(settings_set(layer, "node.*7.target", "late", "test"));
    for (int i = 0; i < COUNT; i++)
        CU_ASSERT_STRING_EQUAL(settings_hint(layer, pool_format(pool, "n%d", i), "Conv", "target"),
                               i % 10 == 7 ? "late" : pool_format(pool, "t%d", i));
    CU_ASSERT_STRING_EQUAL(settings_hint(layer, "none", "Conv", "target"), "early");
    pool_destroy(pool);
}

TEST(paths_start_at_home_or_for_all_but_plugins_at_the_working_directory) {
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    setenv("HOME", "/home/me", 1);
    REQUIRE_OK(settings_set(layer, "plugins.path", "~:~/more", "test"));
    CU_ASSERT_STRING_EQUAL(settings_text(layer, "plugins.path"), "/home/me\n/home/me/more");
    unsetenv("HOME");
    CHECK_FAILS(settings_set(layer, "cache.directory", "~/c", "test"), NNC_ERROR_CONFIG,
                "no home folder");
    REQUIRE(chdir(scratch_path("gone/")) == 0);
    REQUIRE_OK(settings_set(layer, "cache.directory", "c", "test"));
    CU_ASSERT(text_contains(settings_text(layer, "cache.directory"), "/gone/c"));
    REQUIRE(rmdir(scratch_path("gone")) == 0);
    CHECK_FAILS(settings_set(layer, "cache.directory", "c", "test"), NNC_ERROR_CONFIG,
                "working directory is gone");
    REQUIRE(chdir(BUILD_DIR) == 0);
    pool_destroy(pool);
}

static const char *in_force(const nnc_runtime_options *options, const char *key) {
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(options, &runtime));
    const char *found = NULL;
    const nnc_setting *entry = NULL;
    for (size_t i = 0; (entry = nnc_runtime_setting(runtime, i)); i++)
        if (strcmp(entry->key, key) == 0)
            found = scratch_format("%s from %s", entry->value, entry->origin);
    nnc_runtime_destroy(runtime);
    return found;
}

TEST(settings_outrank_the_file_which_replaces_the_environment) {
    const char *ambient = scratch_text("ambient.ini", "[run]\nstreams=2\n[memory]\nreuse=off\n");
    const char *given = scratch_text("given.ini", "\n[run]\nstreams=3\n");
    nnc_runtime_options options = {sizeof options};
    setenv("NNCORE_CONFIG", ambient, 1);
    CU_ASSERT(
        text_contains(in_force(&options, "run.streams"), scratch_format("2 from %s:2", ambient)));
    options.config_file = given;
    CU_ASSERT(
        text_contains(in_force(&options, "run.streams"), scratch_format("3 from %s:3", given)));
    CU_ASSERT(text_contains(in_force(&options, "memory.reuse"), "on from default"));
    options.settings = SETTINGS("run.streams=4");
    CU_ASSERT(text_contains(in_force(&options, "run.streams"), "4 from application"));
    unsetenv("NNCORE_CONFIG");
}

TEST(the_default_file_and_the_manual_show_every_key) {
    const char *file = scratch_read(SOURCE_DIR "/config/nncore.ini", NULL);
    const char *manual = scratch_read(SOURCE_DIR "/docs/configuration.md", NULL);
    const key_rule *rule = NULL;
    for (size_t i = 0; (rule = key_rule_at(i)); i++) {
        const char *name = strrchr(rule->key, '.') + 1;
        const bool has_subject = strchr(rule->key, '*');
        const char *line = has_subject      ? scratch_format(";   %s = ", name)
                           : rule->fallback ? scratch_format(";%s = %s\n", name, rule->fallback)
                                            : scratch_format(";%s =\n", name);
        CU_ASSERT(text_contains(file, line));
        CU_ASSERT(text_contains(manual, scratch_format("`%s`", has_subject ? name : rule->key)));
    }
}
