/* The runtime, as the rest of the core sees it. */
#ifndef CORE_HOST_RUNTIME_H
#define CORE_HOST_RUNTIME_H

#include "base/allocate.h"
#include "base/threads.h"
#include "config/settings.h"

#include <nncore/backend.h>

#include <stdarg.h>

/* A table of a loaded plugin, copied into a zeroed struct of the host's own length. */
typedef struct offer {
    const void *table;
    const nnc_plugin *plugin;
    const nnc_host *host;
    bool linked; /* its plugin is part of the library */
} offer;

/* An opened backend. It stays open until the runtime is destroyed. */
typedef struct target {
    const nnc_backend *table;
    const nnc_plugin *plugin;
    const nnc_host *host;
    void *backend;
    nnc_backend_info info; /* it, its device and their memory types are the core's checked copies */
} target;

/* `options` are complete. Each plugin gets a copy of `host_table`. */
nnc_status runtime_create(const nnc_runtime_options *options, const nnc_host *host_table,
                          nnc_runtime **result);
/* The last release destroys it. */
void runtime_retain(nnc_runtime *runtime);
void runtime_release(nnc_runtime *runtime);

/* Fails in a forked child whose parent had a device open. Drivers do not survive a fork, and would
 * hang at the first call, so the child may neither use nor free anything of this runtime's. */
nnc_status runtime_check_process(const nnc_runtime *runtime);

/* The table without a plugin, for its calls that take no host. */
const nnc_host *runtime_host(const nnc_runtime *runtime);
const nnc_allocator *runtime_allocator(const nnc_runtime *runtime);
const settings *runtime_settings(const nnc_runtime *runtime);
thread_pool *runtime_threads(const nnc_runtime *runtime);
void runtime_log(const nnc_runtime *runtime, int32_t level, const char *format, ...) NNC_PRINTF(3);
void runtime_log_arguments(const nnc_runtime *runtime, int32_t level, const char *format,
                           va_list arguments);

/* The index-th table with this id, or NULL. Backends come by descending priority. */
const offer *runtime_offer(const nnc_runtime *runtime, const char *id, size_t index);

/* Opens a backend on first use and remembers the outcome. NNC_ERROR_UNSUPPORTED means that it is
 * not available here, and the message says why. Thread-safe. */
nnc_status runtime_open_target(nnc_runtime *runtime, const offer *backend, const target **opened);
/* The same by a backend's own name, or by "cpu" or "gpu" for the best of a kind. */
nnc_status runtime_open_target_named(nnc_runtime *runtime, const char *name, const target **opened);

/* Whether the node's operator is among those that the backend can be offered. */
bool backend_lists(const nnc_backend *backend, const nnc_node *node);

#endif
