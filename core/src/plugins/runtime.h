/* The runtime, as the rest of the core sees it. */
#ifndef CORE_PLUGINS_RUNTIME_H
#define CORE_PLUGINS_RUNTIME_H

#include "config/settings.h"
#include "run/threads.h"
#include "support/allocate.h"

#include <nncore/backend.h>

/* A table of a loaded plugin, copied into a zeroed struct of the host's own length. */
typedef struct offer {
    const void *table;
    const nnc_plugin *plugin;
    const nnc_host *host;
} offer;

/* An opened backend. It stays open until the runtime is destroyed. */
typedef struct target {
    const nnc_backend *table;
    const nnc_plugin *plugin;
    const nnc_host *host;
    void *backend;
    nnc_backend_info info; /* it, its device and their memory types are the core's checked copies */
} target;

const nnc_allocator *runtime_allocator(const nnc_runtime *runtime);
const settings *runtime_settings(const nnc_runtime *runtime);
thread_pool *runtime_threads(const nnc_runtime *runtime);
void runtime_log(const nnc_runtime *runtime, int32_t level, const char *format, ...) NNC_PRINTF(3);

/* The index-th table with this id, or NULL. Backends come by descending priority. */
const offer *runtime_offer(const nnc_runtime *runtime, const char *id, size_t index);

/* Opens a backend on first use and remembers the outcome. NNC_ERROR_UNSUPPORTED means that it is
 * not available here, and the message says why. Thread-safe. */
nnc_status runtime_open_target(nnc_runtime *runtime, const offer *backend, const target **opened);
/* The same by a name that settings use: a backend's own, or "cpu" or "gpu" for the best of a kind.
 */
nnc_status runtime_open_target_named(nnc_runtime *runtime, const char *name, const target **opened);

#endif
