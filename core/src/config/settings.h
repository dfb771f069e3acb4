/* Settings, in layers: a graph's lie over its runtime's. Values are checked when they are set, so
 * reading one cannot fail. Keys are written "section.key". */
#ifndef CORE_CONFIG_SETTINGS_H
#define CORE_CONFIG_SETTINGS_H

#include "config/keys.h"

typedef struct settings settings;

/* An empty layer over `parent`, which may be NULL. It lives in `pool`. One that has a parent is a
 * graph's, and refuses the keys that only a runtime takes. */
settings *settings_create(nnc_pool *pool, const settings *parent);

/* `origin` says where the value came from, such as "nncore.ini:12", and starts a failure's
 * message. An empty value brings the default back. */
nnc_status settings_set(settings *layer, const char *key, const char *value, const char *origin);
/* The same for a value from a file in `folder`, where relative paths start. */
nnc_status settings_set_from(settings *layer, const char *key, const char *value,
                             const char *origin, const char *folder);

/* The value in force, else the built-in default, else NULL. */
const char *settings_text(const settings *layer, const char *key);
/* A count, a size in bytes, or a switch as 0 or 1. Zero if it is unset and has no default. */
uint64_t settings_number(const settings *layer, const char *key);
/* What [node.GLOB], else [op.TYPE], says of `key` for this node; NULL if neither does. */
const char *settings_hint(const settings *layer, const char *node, const char *op, const char *key);

typedef struct setting {
    parsed_key key;
    const char *value; /* NULL if it was emptied, and has no default */
    const char *origin;
    uint64_t number;
    size_t time; /* higher for what was set later in its layer */
} setting;

/* The keys that were set, in the layers below and then in this one; NULL past the end. */
const setting *settings_at(const settings *layer, size_t index);
/* The last value that was set for `key`, or NULL. */
const setting *settings_find(const settings *layer, const char *key);
/* Whether a hint is for the node of this name or, in an [op.TYPE], for this operator. */
bool setting_applies_to(const setting *hint, const char *subject);

#endif
