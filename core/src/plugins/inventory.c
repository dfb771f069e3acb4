/* Lists a runtime's plugins, features and settings. */
#include "config/values.h"
#include "plugins/state.h"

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

static nnc_status list_setting(nnc_runtime *runtime, const char *key) {
    const setting *entry = settings_find(runtime->settings, key);
    const char *text = settings_text(runtime->settings, key);
    char *value = pool_format(runtime->pool, "%s", text ? text : "");
    if (!value)
        return NNC_ERROR_NO_MEMORY;
    for (char *separator = value; (separator = strchr(separator, FOLDER_SEPARATOR[0]));)
        *separator = ':';
    return LIST_PUSH(
        runtime->pool, &runtime->settings_in_force,
        (nnc_setting){sizeof(nnc_setting), key, value, entry ? entry->origin : "default"});
}

nnc_status list_settings_in_force(nnc_runtime *runtime) {
    const key_rule *rule = NULL;
    const setting *entry = NULL;
    for (size_t i = 0; (rule = key_rule_at(i)); i++)
        if (!strchr(rule->key, '*'))
            NNC_TRY(list_setting(runtime, rule->key));
    for (size_t i = 0; (entry = settings_at(runtime->settings, i)); i++)
        if (entry->key.subject)
            NNC_TRY(list_setting(runtime, entry->key.text));
    return NNC_OK;
}
