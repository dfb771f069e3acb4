#include "config/settings.h"

#include "config/values.h"
#include "support/error.h"
#include "support/text.h"

#include <nncore/util.h>

#include <fnmatch.h>

struct settings {
    nnc_pool *pool;
    const settings *parent;
    LIST(setting) entries; /* oldest first, each key once */
};

settings *settings_create(nnc_pool *pool, const settings *parent) {
    settings *layer = POOL_NEW(pool, settings, 1);
    if (layer)
        *layer = (settings){.pool = pool, .parent = parent};
    return layer;
}

static setting *find_in_layer(const settings *layer, const char *key) {
    for (size_t i = 0; i < layer->entries.count; i++)
        if (strcmp(layer->entries.items[i].key.text, key) == 0)
            return &layer->entries.items[i];
    return NULL;
}

static nnc_status read_value(nnc_pool *pool, const char *value, const char *folder,
                             setting *entry) {
    NNC_TRY(value_normalize(pool, entry->key.rule, value, folder, &entry->value));
    if (!*entry->value)
        entry->value = entry->key.rule->fallback;
    return entry->value ? value_number(entry->key.rule, entry->value, &entry->number) : NNC_OK;
}

static nnc_status set(settings *layer, const char *key, const char *value, const char *origin,
                      const char *folder) {
    setting entry = {.origin = pool_format(layer->pool, "%s", origin)};
    if (!entry.origin)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(key_parse(layer->pool, key, &entry.key));
    NNC_TRY(error_explain(read_value(layer->pool, value, folder, &entry), "%s = '%s'",
                          entry.key.text, value));
    setting *old = find_in_layer(layer, entry.key.text);
    if (old) {
        const setting *end = layer->entries.items + --layer->entries.count;
        memmove(old, old + 1, (size_t)(end - old) * sizeof *old);
    }
    return LIST_PUSH(layer->pool, &layer->entries, entry);
}

nnc_status settings_set_from(settings *layer, const char *key, const char *value,
                             const char *origin, const char *folder) {
    return error_explain(set(layer, key, value, origin, folder), "%s", origin);
}

nnc_status settings_set(settings *layer, const char *key, const char *value, const char *origin) {
    return settings_set_from(layer, key, value, origin, NULL);
}

const setting *settings_find(const settings *layer, const char *key) {
    for (; layer; layer = layer->parent) {
        const setting *entry = find_in_layer(layer, key);
        if (entry)
            return entry;
    }
    return NULL;
}

static size_t count_entries(const settings *layer) {
    return layer ? layer->entries.count + count_entries(layer->parent) : 0;
}

const setting *settings_at(const settings *layer, size_t index) {
    const size_t below = count_entries(layer->parent);
    if (index < below)
        return settings_at(layer->parent, index);
    return index - below < layer->entries.count ? &layer->entries.items[index - below] : NULL;
}

const char *settings_text(const settings *layer, const char *key) {
    const setting *entry = settings_find(layer, key);
    if (entry)
        return entry->value;
    const key_rule *rule = key_rule_named(key);
    return rule ? rule->fallback : NULL;
}

uint64_t settings_number(const settings *layer, const char *key) {
    const setting *entry = settings_find(layer, key);
    if (entry)
        return entry->number;
    const key_rule *rule = key_rule_named(key);
    uint64_t number = 0;
    if (rule && rule->fallback)
        value_number(rule, rule->fallback, &number);
    return number;
}

/* A name that holds brackets matches itself too. */
static bool glob_matches(const char *glob, const char *name) {
    return strcmp(glob, name) == 0 ||
           (strpbrk(glob, "*?[") && fnmatch(glob, name, FNM_NOESCAPE) == 0);
}

/* The last match wins. */
static const char *find_hint(const settings *layer, const char *section, const char *subject,
                             const char *name, bool (*matches)(const char *, const char *)) {
    for (; layer && subject; layer = layer->parent)
        for (size_t i = layer->entries.count; i-- > 0;) {
            const parsed_key *key = &layer->entries.items[i].key;
            if (strcmp(key->section, section) == 0 && strcmp(key->name, name) == 0 &&
                matches(key->subject, subject))
                return layer->entries.items[i].value;
        }
    return NULL;
}

const char *settings_hint(const settings *layer, const char *node, const char *op,
                          const char *key) {
    const char *hint = find_hint(layer, "node", node, key, glob_matches);
    return hint ? hint : find_hint(layer, "op", op, key, text_equal_folded);
}
