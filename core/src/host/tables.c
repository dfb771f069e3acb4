/* The kinds of table that a plugin can offer, and what each must hold. */
#include "base/error.h"
#include "base/sized.h"
#include "base/text.h"
#include "host/state.h"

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
    static const char *const reserved[] = {"", "cpu", "gpu", "auto"};
    for (size_t i = 0; i < NNC_COUNT(reserved); i++)
        if (strcmp(feature->name, reserved[i]) == 0)
            return error_set(NNC_ERROR_PLUGIN, "its %s cannot be named '%s'", feature->kind,
                             feature->name);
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
    if (!rule->infer && !rule->lower)
        return error_set(NNC_ERROR_PLUGIN, "its operator '%s' has neither 'infer' nor 'lower'",
                         rule->op);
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
     {SLOT(nnc_operator, op), SLOT(nnc_operator, domain)},
     finish_operator},
    {NNC_TABLE_PASS,
     "pass",
     sizeof(nnc_pass),
     {SLOT(nnc_pass, name), SLOT(nnc_pass, run)},
     finish_pass},
};

static const void *read_slot(const void *table, const slot *field) {
    const void *pointer = NULL;
    memcpy(&pointer, (const char *)table + field->offset, sizeof pointer);
    return pointer;
}

/* The name of the first of the slots, which end with a nameless one, that is NULL; else NULL. */
static const char *missing_slot(const void *table, const slot *required) {
    while (required->name && read_slot(table, required))
        required++;
    return required->name;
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
    const char *missing = missing_slot(table, kind->required);
    if (missing)
        return error_set(NNC_ERROR_PLUGIN,
                         "its table %s (struct_size %u) lacks the required slot '%s'", kind->id,
                         *(const uint32_t *)theirs, missing);
    offer_entry entry = {
        .offer = {table, &plugin->descriptor, &plugin->host, !*plugin->info.path},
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

static nnc_status check_descriptor(const nnc_plugin *theirs) {
    if (!theirs)
        return error_set(NNC_ERROR_PLUGIN, "it does not support this host's ABI, %d.%d",
                         NNC_ABI_MAJOR, NNC_ABI_MINOR);
    if (theirs->abi_major != NNC_ABI_MAJOR)
        return error_set(NNC_ERROR_PLUGIN,
                         "it was built for ABI %d.%d, and this host has %d.%d; rebuild it",
                         theirs->abi_major, theirs->abi_minor, NNC_ABI_MAJOR, NNC_ABI_MINOR);
    if (!NNC_HAS_FIELD(theirs, nnc_plugin, tables))
        return error_set(NNC_ERROR_PLUGIN, "its descriptor's struct_size, %u, is too small",
                         theirs->struct_size);
    const char *missing = !theirs->name      ? "name"
                          : !theirs->version ? "version"
                          : !theirs->tables  ? "tables"
                                             : NULL;
    return missing ? error_set(NNC_ERROR_PLUGIN, "its descriptor lacks '%s'", missing) : NNC_OK;
}

nnc_status adopt_descriptor(plugin_query query, nnc_plugin *descriptor) {
    const nnc_plugin *theirs = query(NNC_ABI_MAJOR, NNC_ABI_MINOR);
    NNC_TRY(check_descriptor(theirs));
    copy_sized(descriptor, sizeof *descriptor, theirs);
    return NNC_OK;
}

/* ---- Devices ---- */

static const slot device_slots[] = {
    SLOT(nnc_device, memory_types), SLOT(nnc_device, allocate),      SLOT(nnc_device, release),
    SLOT(nnc_device, create_queue), SLOT(nnc_device, destroy_queue), SLOT(nnc_device, map),
    SLOT(nnc_device, unmap),        SLOT(nnc_device, upload),        SLOT(nnc_device, download),
    SLOT(nnc_device, zero),         SLOT(nnc_device, finish),        SLOT(nnc_device, signal),
    SLOT(nnc_device, wait),         SLOT(nnc_device, release_fence), {NULL},
};

static nnc_status adopt_memory_types(nnc_pool *pool, nnc_device *device) {
    nnc_memory_type *types = POOL_NEW(pool, nnc_memory_type, device->memory_type_count);
    const nnc_memory_type **list =
        POOL_NEW(pool, const nnc_memory_type *, device->memory_type_count);
    if (!types || !list)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < device->memory_type_count; i++) {
        copy_sized(&types[i], sizeof types[i], device->memory_types[i]);
        const int32_t kind = types[i].size_kind;
        if (!types[i].name ||
            (kind != NNC_SIZE_BYTES && kind != NNC_SIZE_2D && kind != NNC_SIZE_3D))
            return error_set(
                NNC_ERROR_PLUGIN,
                "its memory type %u needs a name, and a size_kind of bytes, 2-D or 3-D", i + 1);
        list[i] = &types[i];
    }
    if (device->memory_type_count == 0 || types[0].size_kind != NNC_SIZE_BYTES)
        return error_set(NNC_ERROR_PLUGIN, "its device's first memory type must be of bytes");
    device->memory_types = list;
    return NNC_OK;
}

nnc_status adopt_device(nnc_pool *pool, const nnc_device **device) {
    nnc_device *copy = POOL_NEW(pool, nnc_device, 1);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    copy_sized(copy, sizeof *copy, *device);
    const char *missing = missing_slot(copy, device_slots);
    if (missing)
        return error_set(NNC_ERROR_PLUGIN, "its device lacks the required slot '%s'", missing);
    *device = copy;
    return adopt_memory_types(pool, copy);
}
