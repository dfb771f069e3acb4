/* Plugins' small cache entries, as nnc_host.cache_load and cache_store. */
#ifndef CORE_COMPILE_CACHE_PLUGIN_ENTRIES_H
#define CORE_COMPILE_CACHE_PLUGIN_ENTRIES_H

#include "host/runtime.h"

void *plugin_entry_load(const nnc_runtime *runtime, const nnc_plugin *plugin, const char *key,
                        size_t *size);
nnc_status plugin_entry_store(const nnc_runtime *runtime, const nnc_plugin *plugin, const char *key,
                              const void *data, size_t size);

#endif
