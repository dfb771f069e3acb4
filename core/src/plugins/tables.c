/* The kinds of table that a plugin can offer, and what each must hold. */
#include "plugins/state.h"
#include "support/error.h"
#include "support/text.h"

#include <nncore/format.h>
#include <nncore/planner.h>
#include <nncore/util.h>

typedef struct slot {
    const char *name;
    size_t offset;
} slot;

#define SLOT(type, field)                                                                          \
    { #field, offsetof(type, field) }

enum { MOST_REQUIRED = 7 };

typedef struct table_kind {
    const char *id;
    const char *kind;
    size_t size;
    slot required[MOST_REQUIRED]; /* the first is the name that it goes by */
    nnc_status (*finish)(loaded_plugin *plugin, void *table, nnc_feature *feature);
} table_kind;

/* Settings could never ask for any other. */
static nnc_status check_name(const nnc_feature *feature) {
    if (!text_is_name(feature->name))
        return error_set(
            NNC_ERROR_PLUGIN,
            "the name of its %s '%s' must be in lower case, of letters, digits, '_' and '-'",
            feature->kind, feature->name);
    return NNC_OK;
}

static nnc_status finish_backend(loaded_plugin *plugin, void *table, nnc_feature *feature) {
    (void)plugin;
    feature->operators = ((const nnc_backend *)table)->operators;
    return check_name(feature);
}

static nnc_status finish_planner(loaded_plugin *plugin, void *table, nnc_feature *feature) {
    (void)plugin;
    const nnc_planner *planner = table;
    if (!planner->plan_offsets && !planner->plan_objects)
        return error_set(NNC_ERROR_PLUGIN,
                         "its planner '%s' has neither 'plan_offsets' nor 'plan_objects'",
                         planner->name);
    return check_name(feature);
}

static nnc_status finish_operator(loaded_plugin *plugin, void *table, nnc_feature *feature) {
    const nnc_operator *rule = table;
    if (*rule->domain)
        feature->name = pool_format(plugin->runtime->pool, "%s.%s", rule->domain, rule->op);
    return feature->name ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status finish_pass(loaded_plugin *plugin, void *table, nnc_feature *feature) {
    (void)feature;
    ((nnc_pass *)table)->user = &plugin->host;
    return NNC_OK;
}

static const table_kind kinds[] = {
    {NNC_TABLE_BACKEND,
     "target",
     sizeof(nnc_backend),
     {SLOT(nnc_backend, target), SLOT(nnc_backend, operators), SLOT(nnc_backend, open),
      SLOT(nnc_backend, close), SLOT(nnc_backend, claim), SLOT(nnc_backend, compile)},
     finish_backend},
    {NNC_TABLE_PLANNER, "planner", sizeof(nnc_planner), {SLOT(nnc_planner, name)}, finish_planner},
    {NNC_TABLE_FORMAT,
     "format",
     sizeof(nnc_format),
     {SLOT(nnc_format, name), SLOT(nnc_format, match), SLOT(nnc_format, read)}},
    {NNC_TABLE_OPERATOR,
     "operator",
     sizeof(nnc_operator),
     {SLOT(nnc_operator, op), SLOT(nnc_operator, domain), SLOT(nnc_operator, infer)},
     finish_operator},
    {NNC_TABLE_PASS,
     "pass",
     sizeof(nnc_pass),
     {SLOT(nnc_pass, name), SLOT(nnc_pass, run)},
     finish_pass},
};

void copy_sized(void *copy, size_t size, const void *original) {
    const uint32_t own_size = (uint32_t)size;
    const uint32_t their_size = *(const uint32_t *)original;
    memset(copy, 0, size);
    memcpy(copy, original, their_size < size ? their_size : size);
    memcpy(copy, &own_size, sizeof own_size);
}

static const void *read_slot(const void *table, const slot *field) {
    const void *pointer = NULL;
    memcpy(&pointer, (const char *)table + field->offset, sizeof pointer);
    return pointer;
}

static int32_t priority_of(const offer_entry *entry) {
    const bool is_backend = strcmp(entry->id, NNC_TABLE_BACKEND) == 0;
    return is_backend ? ((const nnc_backend *)entry->offer.table)->priority : INT32_MIN;
}

static nnc_status offer_table(loaded_plugin *plugin, const table_kind *kind, const void *theirs) {
    nnc_runtime *runtime = plugin->runtime;
    if (!theirs)
        return error_set(NNC_ERROR_PLUGIN, "its table %s is NULL", kind->id);
    void *table = pool_allocate(runtime->pool, 1, kind->size);
    if (!table)
        return NNC_ERROR_NO_MEMORY;
    copy_sized(table, kind->size, theirs);
    for (const slot *field = kind->required; field->name; field++)
        if (!read_slot(table, field))
            return error_set(NNC_ERROR_PLUGIN,
                             "its table %s (struct_size %u) lacks the required slot '%s'", kind->id,
                             *(const uint32_t *)theirs, field->name);
    offer_entry entry = {
        .offer = {table, &plugin->descriptor, &plugin->host},
        .id = kind->id,
        .feature = {sizeof(nnc_feature), kind->kind, read_slot(table, kind->required),
                    &plugin->info},
    };
    if (kind->finish)
        NNC_TRY(kind->finish(plugin, table, &entry.feature));
    return LIST_PUSH(runtime->pool, &runtime->offers, entry);
}

/* Stable, so that equals stay in the order in which they loaded. */
static void sort_by_priority(offer_entry *entries, size_t first_new, size_t count) {
    for (size_t i = first_new; i < count; i++) {
        const offer_entry moving = entries[i];
        size_t place = i;
        for (; place > 0 && priority_of(&entries[place - 1]) < priority_of(&moving); place--)
            entries[place] = entries[place - 1];
        entries[place] = moving;
    }
}

nnc_status offer_tables(loaded_plugin *plugin) {
    nnc_runtime *runtime = plugin->runtime;
    const size_t first_new = runtime->offers.count;
    nnc_status status = NNC_OK;
    for (const nnc_table *table = plugin->descriptor.tables; table->id; table++)
        for (size_t i = 0; i < NNC_COUNT(kinds) && status == NNC_OK; i++)
            if (strcmp(kinds[i].id, table->id) == 0)
                status = offer_table(plugin, &kinds[i], table->table);
    if (status != NNC_OK)
        runtime->offers.count = first_new;
    sort_by_priority(runtime->offers.items, first_new, runtime->offers.count);
    return status;
}
