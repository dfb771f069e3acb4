/* The table of known keys, and the parsing of a key. */
#include "config/keys.h"

#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"

#include <nncore/util.h>

#include <stdio.h>

/* config/nncore.ini and docs/configuration.md describe each of these. */
static const key_rule rules[] = {
    {"plugins.path", VALUE_PLUGIN_FOLDERS, .runtime_only = true},
    {"plugins.installed", VALUE_SWITCH, "on", .runtime_only = true},
    {"plugin.*.file", VALUE_PLUGIN_FILE, .runtime_only = true},
    {"plugin.*.enabled", VALUE_SWITCH, .runtime_only = true},

    {"graph.target", VALUE_NAME, "cpu"},
    {"graph.fallback", VALUE_SWITCH, "on"},
    {"graph.optimize", VALUE_CHOICE, "speed", "speed, memory"},
    {"graph.precision", VALUE_CHOICE, "fp32", "fp32, fp16"},
    {"graph.rewrites", VALUE_SWITCH, "on"},
    {"graph.disable_passes", VALUE_TEXT},
    {"graph.state", VALUE_TEXT},
    {"graph.ranges", VALUE_TEXT},

    /* [op.TYPE] takes the same keys. */
    {"node.*.target", VALUE_NAME},
    {"node.*.convolution", VALUE_CHOICE, NULL, "gemm, direct, winograd"},
    {"node.*.precision", VALUE_CHOICE, NULL, "fp32, fp16"},
    {"node.*.reuse", VALUE_SWITCH},

    {"memory.planner", VALUE_NAME, "auto"},
    {"memory.assignment", VALUE_CHOICE, "offsets", "offsets, objects"},
    {"memory.reuse", VALUE_SWITCH, "on"},
    {"memory.budget", VALUE_SIZE},
    {"memory.shape_cache", VALUE_SIZE, "64MiB"},
    {"memory.map_files", VALUE_SWITCH, "off"},

    {"run.threads", VALUE_COUNT, "0", .most = THREADS_MOST, .runtime_only = true},
    {"run.streams", VALUE_COUNT, "1", .least = 1, .most = 16},
    {"run.cpus", VALUE_CPUS, .runtime_only = true},

    {"cache.directory", VALUE_PATH},
    {"cache.max_size", VALUE_SIZE, "4GiB"},
    {"cache.verify", VALUE_SWITCH, "on"},

    {"log.level", VALUE_CHOICE, "progress", "error, warning, progress, info, debug",
     .runtime_only = true},

    {"limits.nodes", VALUE_COUNT, "1000000", .least = 1, .most = INT32_MAX},
    {"limits.rank", VALUE_COUNT, "8", .least = 1, .most = NNC_MAX_RANK},
    {"limits.nesting", VALUE_COUNT, "32", .least = 1, .most = 256},
    {"limits.tensor_bytes", VALUE_SIZE, "16GiB"},
    {"limits.folding_bytes", VALUE_SIZE, "4GiB"},
    {"limits.total_bytes", VALUE_SIZE},
    {"limits.loop_trips", VALUE_COUNT, "10000000", .least = 1},
    {"limits.stages", VALUE_COUNT, "64", .least = 1, .most = INT32_MAX},
};

/* A plugin's own options are checked once it has loaded and can name them. */
static const key_rule plugin_option = {"plugin.*.*", VALUE_TEXT, .runtime_only = true};
static const key_rule plugin_path_option = {"plugin.*.*", VALUE_PATH, .runtime_only = true};

static bool names_a_path(const char *name) {
    const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    return strcmp(last_word, "file") == 0 || strcmp(last_word, "directory") == 0;
}

const key_rule *key_rule_at(size_t index) {
    return index < NNC_COUNT(rules) ? &rules[index] : NULL;
}

const key_rule *key_rule_named(const char *key) {
    for (size_t i = 0; i < NNC_COUNT(rules); i++)
        if (strcmp(rules[i].key, key) == 0)
            return &rules[i];
    return NULL;
}

/* A right name in the wrong section is the likeliest slip, so it beats any spelling. */
static const char *nearest_key(const char *pattern, const char *name) {
    nearest_word spelt = {pattern};
    nearest_word misplaced = {pattern};
    for (size_t i = 0; i < NNC_COUNT(rules); i++) {
        nearest_consider(&spelt, rules[i].key);
        if (strcmp(strrchr(rules[i].key, '.') + 1, name) == 0)
            nearest_consider(&misplaced, rules[i].key);
    }
    return misplaced.word ? misplaced.word : spelt.word;
}

static nnc_status refuse_unknown(const parsed_key *key, const char *pattern) {
    const char *nearest = nearest_key(pattern, key->name);
    const char *star = strchr(nearest, '*');
    if (!star)
        return error_set(NNC_ERROR_CONFIG, "unknown key '%s'; the nearest known key is '%s'",
                         key->text, nearest);
    const char *section = strncmp(nearest, "plugin.", strlen("plugin.")) == 0 ? "plugin"
                          : key_is_in(key, "op")                              ? "op"
                                                                              : "node";
    return error_set(NNC_ERROR_CONFIG, "unknown key '%s'; the nearest known key is '%s.%s%s'",
                     key->text, section, key->subject ? key->subject : "NAME", star + 1);
}

/* Splits at the first and the last dot, since globs and operators may hold dots. */
static nnc_status split_key(nnc_pool *pool, const char *text, parsed_key *key) {
    char *copy = pool_format(pool, strchr(text, '.') ? "%s" : ".%s", text);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    char *first_dot = strchr(copy, '.');
    char *last_dot = strrchr(copy, '.');
    *first_dot = *last_dot = '\0';
    text_lower(copy);
    text_lower(last_dot + 1);
    *key = (parsed_key){.section = text_trim(copy), .name = text_trim(last_dot + 1)};
    if (first_dot == last_dot) {
        key->text = pool_format(pool, "%s%s%s", key->section, *key->section ? "." : "", key->name);
    } else {
        if (key_is_in(key, "plugin"))
            text_lower(first_dot + 1);
        key->subject = text_trim(first_dot + 1);
        key->text = pool_format(pool, "%s.%s.%s", key->section, key->subject, key->name);
    }
    return key->text ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

nnc_status key_parse(nnc_pool *pool, const char *text, parsed_key *key) {
    NNC_TRY(split_key(pool, text, key));
    char pattern[128];
    snprintf(pattern, sizeof pattern, "%s%s%s", key_is_in(key, "op") ? "node" : key->section,
             key->subject ? ".*." : ".", key->name);
    key->rule = key_rule_named(pattern);
    if (!key->rule && key->subject && key_is_in(key, "plugin"))
        key->rule = names_a_path(key->name) ? &plugin_path_option : &plugin_option;
    return key->rule ? NNC_OK : refuse_unknown(key, pattern);
}
