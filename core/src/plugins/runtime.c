#include "config/sources.h"
#include "plugins/state.h"
#include "support/error.h"

#include <nncore/util.h>

const char *nnc_version(void) {
    return NNCORE_VERSION;
}

static nnc_status read_options(const nnc_runtime_options *given, nnc_runtime_options *options) {
    *options = (nnc_runtime_options){sizeof *options};
    if (given && given->struct_size < sizeof given->struct_size)
        return error_set(NNC_ERROR_ARGUMENT, "nnc_runtime_options.struct_size is not set");
    if (given)
        copy_sized(options, sizeof *options, given);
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

static nnc_status open_backend(offer_entry *entry) {
    const offer *backend = &entry->offer;
    target opened = {backend->table, backend->plugin, backend->host};
    const nnc_backend_info *info = NULL;
    NNC_TRY(opened.table->open(opened.host, &opened.backend, &info));
    if (info)
        copy_sized(&opened.info, sizeof opened.info, info);
    if (!opened.info.description) {
        opened.table->close(opened.backend);
        return error_set(NNC_ERROR_PLUGIN, "target '%s' opened without describing its device",
                         opened.table->target);
    }
    const int32_t kind = opened.info.device_kind;
    entry->target = opened;
    entry->target_info = (nnc_target_info){
        .struct_size = sizeof(nnc_target_info),
        .device_kind = kind == NNC_DEVICE_CPU   ? "cpu"
                       : kind == NNC_DEVICE_GPU ? "gpu"
                                                : "other",
        .description = opened.info.description,
        .family = opened.info.family,
    };
    entry->opened = true;
    return NNC_OK;
}

/* Only "not available here" is remembered: any other failure may pass. */
static nnc_status open_once(nnc_runtime *runtime, offer_entry *entry) {
    if (entry->opened)
        return NNC_OK;
    if (entry->refusal)
        return error_set(NNC_ERROR_UNSUPPORTED, "%s", entry->refusal);
    const nnc_status status = open_backend(entry);
    if (status != NNC_ERROR_UNSUPPORTED)
        return status;
    entry->refusal = pool_format(runtime->pool, "%s", nnc_last_error());
    return entry->refusal ? status : NNC_ERROR_NO_MEMORY;
}

nnc_status runtime_open_target(nnc_runtime *runtime, const offer *backend, const target **opened) {
    offer_entry *entry = (offer_entry *)backend;
    pthread_mutex_lock(&runtime->opening);
    const nnc_status status = open_once(runtime, entry);
    pthread_mutex_unlock(&runtime->opening);
    *opened = status == NNC_OK ? &entry->target : NULL;
    return status;
}
