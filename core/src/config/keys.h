/* Every known setting: its kind, what it allows and its default. */
#ifndef CORE_CONFIG_KEYS_H
#define CORE_CONFIG_KEYS_H

#include "base/allocate.h"

#include <stdbool.h>
#include <string.h>

typedef enum value_kind {
    VALUE_TEXT,
    VALUE_NAME,   /* of a target or planner; kept in lower case */
    VALUE_CHOICE, /* one of `choices`; its number is its position */
    VALUE_SWITCH,
    VALUE_COUNT,
    VALUE_SIZE,
    VALUE_CPUS, /* such as 0-3,6 */
    VALUE_PATH, /* or "none" */
    VALUE_PLUGIN_FILE,
    VALUE_PLUGIN_FOLDERS,
} value_kind;

typedef struct key_rule {
    const char *key; /* a star stands for the glob, operator or plugin that the section names */
    value_kind kind;
    const char *fallback; /* the default; may be NULL */
    const char *choices;  /* separated by ", " */
    uint64_t least;       /* of a count */
    uint64_t most;        /* of a count; zero for no bound */
    bool runtime_only;    /* it cannot be set for one graph */
} key_rule;

/* NULL past the end. */
const key_rule *key_rule_at(size_t index);
/* For a key exactly as the table spells it; NULL if there is none. */
const key_rule *key_rule_named(const char *key);

/* A key as "section.subject.name". Only [node.GLOB], [op.TYPE] and [plugin.NAME] have subjects. */
typedef struct parsed_key {
    const char *text; /* the whole, in canonical letter case */
    const char *section;
    const char *subject;
    const char *name;
    const key_rule *rule;
} parsed_key;

static inline bool key_is_in(const parsed_key *key, const char *section) {
    return strcmp(key->section, section) == 0;
}

/* Fails for an unknown key, naming the nearest known one. */
nnc_status key_parse(nnc_pool *pool, const char *text, parsed_key *key);

#endif
