/* Layers of settings, and looking up values and hints in them. */
#include "config/settings.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "config/values.h"

#include <nncore/util.h>

/* A net in code gives hints node by node, so a layer may be as long as a graph. */
struct settings {
    nnc_pool *pool;
    const settings *parent;
    LIST(setting *) entries;        /* each key once */
    LIST(const setting *) patterns; /* those that are hints for an operator or a glob */
    setting **slots;                /* a hash table of the entries */
    size_t slot_count;              /* a power of two, at least twice the number of entries */
    size_t clock;
    bool has_hints;
};

settings *settings_create(nnc_pool *pool, const settings *parent) {
    settings *layer = POOL_NEW(pool, settings, 1);
    if (layer)
        *layer = (settings){.pool = pool, .parent = parent};
    return layer;
}

/* ---- The hash table. A key is given in pieces, so that nothing is allocated to look one up. ----
 */

#define PIECES(...) NNC_LIST(const char *, __VA_ARGS__, NULL)

static bool is_made_of(const char *text, const char *const *pieces) {
    for (; *pieces; text += strlen(*pieces++))
        if (strncmp(text, *pieces, strlen(*pieces)) != 0)
            return false;
    return *text == '\0';
}

/* The slot that holds the key, or else the empty one that would. */
static setting **find_slot(const settings *layer, const char *const *pieces) {
    uint64_t hash = NNC_HASH_SEED;
    for (const char *const *piece = pieces; *piece; piece++)
        hash = nnc_hash(hash, *piece, strlen(*piece));
    for (;; hash++) {
        setting **slot = &layer->slots[hash & (layer->slot_count - 1)];
        if (!*slot || is_made_of((*slot)->key.text, pieces))
            return slot;
    }
}

static setting *find_in_layer(const settings *layer, const char *const *pieces) {
    return layer->entries.count ? *find_slot(layer, pieces) : NULL;
}

static nnc_status make_room_for_a_key(settings *layer) {
    if (2 * layer->entries.count < layer->slot_count)
        return NNC_OK;
    const size_t count = larger_of(2 * layer->slot_count, 16);
    setting **slots = POOL_NEW(layer->pool, setting *, count);
    if (!slots)
        return NNC_ERROR_NO_MEMORY;
    layer->slots = slots;
    layer->slot_count = count;
    for (size_t i = 0; i < layer->entries.count; i++)
        *find_slot(layer, PIECES(layer->entries.items[i]->key.text)) = layer->entries.items[i];
    return NNC_OK;
}

/* ---- Setting ---- */

static bool is_pattern(const parsed_key *key) {
    return key_is_in(key, "op") || (key_is_in(key, "node") && text_is_glob(key->subject));
}

/* A failure leaves the layer as it was. */
static nnc_status add_entry(settings *layer, const setting *entry) {
    setting *copy = pool_copy(layer->pool, entry, 1, sizeof *entry);
    NNC_TRY(copy ? make_room_for_a_key(layer) : NNC_ERROR_NO_MEMORY);
    NNC_TRY(LIST_PUSH(layer->pool, &layer->entries, copy));
    if (is_pattern(&entry->key) && LIST_PUSH(layer->pool, &layer->patterns, copy) != NNC_OK) {
        layer->entries.count--;
        return NNC_ERROR_NO_MEMORY;
    }
    *find_slot(layer, PIECES(entry->key.text)) = copy;
    layer->has_hints |= key_is_in(&entry->key, "op") || key_is_in(&entry->key, "node");
    return NNC_OK;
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
    setting entry = {.origin = pool_text(layer->pool, origin), .time = ++layer->clock};
    if (!entry.origin)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(key_parse(layer->pool, key, &entry.key));
    if (layer->parent && entry.key.rule->runtime_only)
        return error_set(NNC_ERROR_CONFIG, "'%s' is the runtime's, and cannot be set for one graph",
                         entry.key.text);
    NNC_TRY(error_explain(read_value(layer->pool, value, folder, &entry), "%s = '%s'",
                          entry.key.text, value));
    setting *old = find_in_layer(layer, PIECES(entry.key.text));
    if (!old)
        return add_entry(layer, &entry);
    *old = entry;
    return NNC_OK;
}

nnc_status settings_set_from(settings *layer, const char *key, const char *value,
                             const char *origin, const char *folder) {
    return error_explain(set(layer, key, value, origin, folder), "%s", origin);
}

nnc_status settings_set(settings *layer, const char *key, const char *value, const char *origin) {
    return settings_set_from(layer, key, value, origin, NULL);
}

/* ---- Reading ---- */

const setting *settings_find(const settings *layer, const char *key) {
    for (; layer; layer = layer->parent) {
        const setting *entry = find_in_layer(layer, PIECES(key));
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
    return index - below < layer->entries.count ? layer->entries.items[index - below] : NULL;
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

bool setting_applies_to(const setting *hint, const char *subject) {
    return key_is_in(&hint->key, "op") ? text_equal_folded(hint->key.subject, subject)
                                       : text_matches_glob(hint->key.subject, subject);
}

/* The last match wins. */
static const char *find_hint(const settings *layer, const char *section, const char *subject,
                             const char *name) {
    for (; layer && subject; layer = layer->parent) {
        if (!layer->has_hints)
            continue;
        const setting *last = find_in_layer(layer, PIECES(section, ".", subject, ".", name));
        for (size_t i = 0; i < layer->patterns.count; i++) {
            const setting *hint = layer->patterns.items[i];
            if ((!last || hint->time > last->time) && key_is_in(&hint->key, section) &&
                strcmp(hint->key.name, name) == 0 && setting_applies_to(hint, subject))
                last = hint;
        }
        if (last)
            return last->value;
    }
    return NULL;
}

const char *settings_hint(const settings *layer, const char *node, const char *op,
                          const char *key) {
    const char *hint = find_hint(layer, "node", node, key);
    return hint ? hint : find_hint(layer, "op", op, key);
}
