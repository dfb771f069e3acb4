/* Creates and destroys runtimes. */
#include "config/sources.h"
#include "plugins/state.h"
#include "support/error.h"
#include "support/sized.h"

#include <nncore/util.h>

const char *nnc_version(void) {
    return NNCORE_VERSION;
}

static nnc_status read_options(const nnc_runtime_options *given, nnc_runtime_options *options) {
    *options = (nnc_runtime_options){sizeof *options};
    if (given && !copy_sized(options, sizeof *options, given))
        return error_set(NNC_ERROR_ARGUMENT, "nnc_runtime_options.struct_size is not set");
    if (!options->allocator.allocate != !options->allocator.release)
        return error_set(NNC_ERROR_ARGUMENT, "an allocator needs both allocate and release");
    if (!options->allocator.allocate)
        options->allocator = system_allocator;
    return NNC_OK;
}

static nnc_status start(nnc_runtime *runtime) {
    runtime->pool = pool_create(runtime_allocator(runtime));
    runtime->settings = runtime->pool ? settings_create(runtime->pool, NULL) : NULL;
    if (!runtime->settings)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(settings_read_sources(runtime->settings, runtime->pool, &runtime->options));
    runtime->log_level = (int32_t)settings_number(runtime->settings, "log.level");
    NNC_TRY(list_settings_in_force(runtime));
    NNC_TRY(threads_create(runtime_allocator(runtime), runtime->settings, &runtime->threads));
    return discover_plugins(runtime);
}

nnc_status nnc_runtime_create(const nnc_runtime_options *options, nnc_runtime **runtime) {
    if (!runtime)
        return error_set(NNC_ERROR_ARGUMENT, "nnc_runtime_create: `runtime` is NULL");
    *runtime = NULL;
    nnc_runtime_options own;
    NNC_TRY(read_options(options, &own));
    nnc_runtime *made = heap_allocate(&own.allocator, 1, sizeof *made);
    if (!made)
        return NNC_ERROR_NO_MEMORY;
    made->options = own;
    pthread_mutex_init(&made->opening, NULL);
    const nnc_status status = start(made);
    if (status == NNC_OK)
        *runtime = made;
    else
        nnc_runtime_destroy(made);
    return status;
}

void nnc_runtime_destroy(nnc_runtime *runtime) {
    if (!runtime)
        return;
    for (size_t i = 0; i < runtime->offers.count; i++) {
        const offer_entry *entry = &runtime->offers.items[i];
        if (entry->opened)
            entry->target.table->close(entry->target.backend);
    }
    threads_destroy(runtime->threads);
    pthread_mutex_destroy(&runtime->opening);
    pool_destroy(runtime->pool);
    const nnc_allocator allocator = runtime->options.allocator;
    heap_release(&allocator, runtime);
}

const nnc_allocator *runtime_allocator(const nnc_runtime *runtime) {
    return &runtime->options.allocator;
}

const settings *runtime_settings(const nnc_runtime *runtime) {
    return runtime->settings;
}

thread_pool *runtime_threads(const nnc_runtime *runtime) {
    return runtime->threads;
}

const offer *runtime_offer(const nnc_runtime *runtime, const char *id, size_t index) {
    for (size_t i = 0; i < runtime->offers.count; i++)
        if (strcmp(runtime->offers.items[i].id, id) == 0 && index-- == 0)
            return &runtime->offers.items[i].offer;
    return NULL;
}
