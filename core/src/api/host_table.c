/* The table through which a plugin reaches its runtime. */
#include "api/host_table.h"

#include "base/error.h"
#include "compile/cache/plugin_entries.h"
#include "compile/schedule/program.h"
#include "host/state.h"
#include "ir/graph.h"

#include <nncore/util.h>

#include <stdarg.h>

static const nnc_allocator *allocator_of(const nnc_host *host) {
    return runtime_allocator(plugin_of_host(host)->runtime);
}

static void host_log(const nnc_host *host, int32_t level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    runtime_log_arguments(plugin_of_host(host)->runtime, level, format, arguments);
    va_end(arguments);
}

static const char *host_option(const nnc_host *host, const char *key) {
    const loaded_plugin *plugin = plugin_of_host(host);
    if (strchr(key, '.'))
        return settings_text(plugin->runtime->settings, key);
    const setting *entry = plugin_setting(plugin, key);
    return entry ? entry->value : NULL;
}

static void *host_allocate(const nnc_host *host, size_t count, size_t size) {
    return heap_allocate(allocator_of(host), count, size);
}

static void host_release(const nnc_host *host, void *memory) {
    heap_release(allocator_of(host), memory);
}

static nnc_pool *host_pool_create(const nnc_host *host) {
    return pool_create(allocator_of(host));
}

static void host_parallel_for(const nnc_host *host, size_t count, nnc_work work, void *context) {
    threads_parallel_for(plugin_of_host(host)->runtime->threads, count, work, context);
}

static void *host_cache_load(const nnc_host *host, const char *key, size_t *size) {
    const loaded_plugin *plugin = plugin_of_host(host);
    return plugin_entry_load(plugin->runtime, &plugin->descriptor, key, size);
}

static nnc_status host_cache_store(const nnc_host *host, const char *key, const void *data,
                                   size_t size) {
    const loaded_plugin *plugin = plugin_of_host(host);
    return plugin_entry_store(plugin->runtime, &plugin->descriptor, key, data, size);
}

const nnc_host host_table = {
    .struct_size = sizeof(nnc_host),
    .builder = &graph_builder,
    .program = &program_api,
    .fail = error_set,
    .explain = error_explain,
    .log = host_log,
    .option = host_option,
    .allocate = host_allocate,
    .release = host_release,
    .pool_create = host_pool_create,
    .pool_destroy = pool_destroy,
    .pool_allocate = pool_allocate,
    .pool_reserve = pool_reserve,
    .parallel_for = host_parallel_for,
    .cache_load = host_cache_load,
    .cache_store = host_cache_store,
    .read_constant = graph_read_constant,
    .finish_constant = graph_finish_constant,
    .narrowest_type = graph_narrowest_type,
    .node_hint = graph_node_hint,
    .cancelled = threads_cancelled,
};
