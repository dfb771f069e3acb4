/* nncore-run plugins, and nncore-run settings */
#include "commands/commands.h"
#include "support/json.h"

#include <nncore/inventory.h>

static bool is_target(const nnc_feature *feature) {
    return strcmp(feature->kind, "target") == 0;
}

static bool has_backend(const nnc_runtime *runtime) {
    const nnc_feature *feature = NULL;
    for (size_t i = 0; (feature = nnc_runtime_feature(runtime, i)); i++)
        if (is_target(feature))
            return true;
    return false;
}

static void print_feature(nnc_runtime *runtime, const nnc_feature *feature) {
    const nnc_target_info *device = NULL;
    printf("  %s %s", feature->kind, feature->name);
    if (is_target(feature) && nnc_runtime_probe_target(runtime, feature->name, &device) != NNC_OK)
        printf(": not available: %s", nnc_last_error());
    if (device)
        printf(": %s (%s%s%s)", device->description, device->device_kind,
               device->family ? ", " : "", device->family ? device->family : "");
    puts("");
}

static void json_feature(json_object *list, nnc_runtime *runtime, const nnc_feature *feature) {
    const nnc_target_info *device = NULL;
    json_object *out = json_add_object(list, NULL);
    json_add_string(out, "kind", feature->kind);
    json_add_string(out, "name", feature->name);
    if (is_target(feature)) {
        if (nnc_runtime_probe_target(runtime, feature->name, &device) != NNC_OK)
            json_add_string(out, "reason", nnc_last_error());
        json_add_bool(out, "available", device != NULL);
        if (device) {
            json_add_string(out, "device_kind", device->device_kind);
            json_add_string(out, "device", device->description);
            json_add_string(out, "family", device->family);
        }
        json_object *operators = json_add_array(out, "operators");
        for (const char *const *op = feature->operators; *op; op++)
            json_add_string(operators, NULL, *op);
    }
}

/* `out` is NULL for plain text. */
static void show_features(json_object *out, nnc_runtime *runtime, const nnc_plugin_info *plugin) {
    const nnc_feature *feature = NULL;
    for (size_t i = 0; (feature = nnc_runtime_feature(runtime, i)); i++)
        if (feature->plugin == plugin)
            out ? json_feature(out, runtime, feature) : print_feature(runtime, feature);
}

static void print_plugin(nnc_runtime *runtime, const nnc_plugin_info *plugin) {
    printf("%s%s%s  %s\n", plugin->name, *plugin->version ? " " : "", plugin->version,
           *plugin->path || plugin->status != NNC_OK ? plugin->path : "(linked in)");
    if (plugin->status != NNC_OK)
        printf("  not loaded: %s\n", plugin->reason);
    show_features(NULL, runtime, plugin);
}

static void json_plugin(json_object *list, nnc_runtime *runtime, const nnc_plugin_info *plugin) {
    json_object *out = json_add_object(list, NULL);
    json_add_string(out, "name", plugin->name);
    json_add_string(out, "version", plugin->version);
    json_add_string(out, "path", plugin->path);
    json_add_bool(out, "loaded", plugin->status == NNC_OK);
    if (plugin->status != NNC_OK)
        json_add_string(out, "reason", plugin->reason);
    show_features(json_add_array(out, "features"), runtime, plugin);
}

nnc_status command_plugins(const options *given, nnc_runtime *runtime) {
    json_object *out = given->json ? json_create() : NULL;
    json_object *list = out ? json_add_array(out, "plugins") : NULL;
    const nnc_plugin_info *plugin = NULL;
    for (size_t i = 0; (plugin = nnc_runtime_plugin(runtime, i)); i++)
        list ? json_plugin(list, runtime, plugin) : print_plugin(runtime, plugin);
    if (out)
        json_print(out);
    else if (!has_backend(runtime))
        puts("No backend was found. `nncore-run settings` shows where plugins are looked for.");
    return NNC_OK;
}

nnc_status command_settings(const options *given, nnc_runtime *runtime) {
    json_object *out = given->json ? json_create() : NULL;
    const nnc_setting *setting = NULL;
    for (size_t i = 0; (setting = nnc_runtime_setting(runtime, i)); i++) {
        if (!out) {
            printf("%-22s = %-16s ; %s\n", setting->key, setting->value, setting->origin);
            continue;
        }
        json_object *entry = json_add_object(out, setting->key);
        json_add_string(entry, "value", setting->value);
        json_add_string(entry, "origin", setting->origin);
    }
    if (out)
        json_print(out);
    return NNC_OK;
}
