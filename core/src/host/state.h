/* A runtime's insides, for the files that make and describe one. */
#ifndef CORE_HOST_STATE_H
#define CORE_HOST_STATE_H

#include "base/fork.h"
#include "host/linked.h"
#include "host/runtime.h"

#include <nncore/inventory.h>

#include <stdbool.h>

/* The host table comes first, so that a call through it finds its plugin. */
typedef struct loaded_plugin {
    nnc_host host;
    nnc_runtime *runtime;
    nnc_plugin descriptor; /* zeros unless it loaded */
    nnc_plugin_info info;
    const char *file_stem;
    const char *section; /* the NAME of the [plugin.NAME] that gave its file; may be NULL */
} loaded_plugin;

/* The public part comes first, so that an offer leads back to its entry. */
typedef struct offer_entry {
    offer offer;
    const char *id;
    nnc_feature feature;
    /* For a backend, under the runtime's `opening` lock: */
    bool opened;
    const char *refusal; /* why it is not available */
    target target;
    nnc_target_info target_info;
} offer_entry;

struct nnc_runtime {
    nnc_runtime_options options;
    nnc_pool *pool; /* after creation, only under `opening` */
    settings *settings;
    int32_t log_level;
    thread_pool *threads;
    lock opening;
    atomic_uint device_generation; /* of the process that opened a device; zero if none has */
    atomic_size_t references;      /* the application's, and one for each graph */
    const nnc_host *host_table;
    LIST(loaded_plugin *) plugins;
    LIST(offer_entry) offers;
    LIST(nnc_setting) settings_in_force;
};

/* discovery.c. Loads what the settings name, and checks their [plugin.NAME] sections. */
nnc_status discover_plugins(nnc_runtime *runtime);
/* The last value given for `name` in a section of this plugin's, or NULL. */
const setting *plugin_setting(const loaded_plugin *plugin, const char *name);

/* library.c. Maps a plugin for good, and finds its entry point. */
nnc_status library_open(const char *path, plugin_query *query);

/* tables.c. Checks and copies a plugin's descriptor. */
nnc_status adopt_descriptor(plugin_query query, nnc_plugin *descriptor);
/* Checks a plugin's tables and offers all of them, or none. */
nnc_status offer_tables(loaded_plugin *plugin);
/* Replaces a backend's device with a checked copy in `pool`, at the core's own lengths. */
nnc_status adopt_device(nnc_pool *pool, const nnc_device **device);

static inline const loaded_plugin *plugin_of_host(const nnc_host *host) {
    return (const loaded_plugin *)host;
}

#endif
