/* Lists a runtime's plugins, features, targets and settings. */
#include "base/error.h"
#include "host/state.h"

#include <nncore/planner.h>
#include <nncore/util.h>

const nnc_plugin_info *nnc_runtime_plugin(const nnc_runtime *runtime, size_t index) {
    return runtime && index < runtime->plugins.count ? &runtime->plugins.items[index]->info : NULL;
}

const nnc_feature *nnc_runtime_feature(const nnc_runtime *runtime, size_t index) {
    return runtime && index < runtime->offers.count ? &runtime->offers.items[index].feature : NULL;
}

uint32_t nnc_runtime_thread_count(const nnc_runtime *runtime) {
    return runtime ? threads_count(runtime->threads) : 0;
}

const nnc_setting *nnc_runtime_setting(const nnc_runtime *runtime, size_t index) {
    return runtime && index < runtime->settings_in_force.count
               ? &runtime->settings_in_force.items[index]
               : NULL;
}

const nnc_planner *nnc_runtime_planner(const nnc_runtime *runtime, size_t index) {
    const offer *planner = runtime ? runtime_offer(runtime, NNC_TABLE_PLANNER, index) : NULL;
    return planner ? planner->table : NULL;
}

nnc_status nnc_runtime_probe_target(nnc_runtime *runtime, const char *name,
                                    const nnc_target_info **info) {
    if (!runtime || !name || !info)
        return error_set(NNC_ERROR_ARGUMENT, "%s: an argument is NULL", __func__);
    const offer *backend = NULL;
    const target *opened = NULL;
    *info = NULL;
    for (size_t i = 0; (backend = runtime_offer(runtime, NNC_TABLE_BACKEND, i)); i++) {
        const offer_entry *entry = (const offer_entry *)backend;
        if (strcmp(entry->feature.name, name) != 0)
            continue;
        NNC_TRY(runtime_open_target(runtime, backend, &opened));
        *info = &entry->target_info;
        return NNC_OK;
    }
    return error_set(NNC_ERROR_UNSUPPORTED, "no plugin that loaded offers the target '%s'", name);
}

nnc_status nnc_runtime_native(nnc_runtime *runtime, const char *target_name, const char *name,
                              void **object) {
    if (!runtime || !target_name || !name || !object)
        return error_set(NNC_ERROR_ARGUMENT, "%s: an argument is NULL", __func__);
    const target *opened = NULL;
    *object = NULL;
    const nnc_status status = runtime_open_target_named(runtime, target_name, &opened);
    if (status != NNC_OK || !opened)
        return error_explain(status, "target %s is not available", target_name);
    const nnc_device *device = opened->info.device;
    *object = device && device->native ? device->native(opened->backend, name) : NULL;
    return *object ? NNC_OK
                   : error_set(NNC_ERROR_UNSUPPORTED, "target %s has no %s", target_name, name);
}
