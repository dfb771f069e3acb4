/* Finding plugins: the files that sections name, then plugins.path, then those that are linked in,
 * then the installed folder. Of several with one name, the first that loads is used. */
#include "base/error.h"
#include "base/text.h"
#include "config/sources.h"
#include "config/values.h"
#include "host/state.h"

#include <nncore/util.h>

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

typedef LIST(const char *) name_list;

/* A name such as "backend_x86" without its first word. */
static const char *short_name(const char *name) {
    const char *underscore = strchr(name, '_');
    return underscore ? underscore + 1 : name;
}

static bool names_section(const char *name, const char *section) {
    return text_equal_folded(name, section) || text_equal_folded(short_name(name), section);
}

/* A section goes by the plugin's name, its file's, or either without a prefix such as backend_. */
static bool plugin_answers_to(const loaded_plugin *plugin, const char *section) {
    return names_section(plugin->info.name, section) || names_section(plugin->file_stem, section) ||
           (plugin->section && strcmp(plugin->section, section) == 0);
}

const setting *plugin_setting(const loaded_plugin *plugin, const char *name) {
    const setting *last = NULL;
    const setting *entry = NULL;
    for (size_t i = 0; (entry = settings_at(plugin->runtime->settings, i)); i++)
        if (key_is_in(&entry->key, "plugin") && text_equal_folded(entry->key.name, name) &&
            plugin_answers_to(plugin, entry->key.subject) && (!last || entry->time > last->time))
            last = entry;
    return last && last->value ? last : NULL;
}

static nnc_status check_enabled(loaded_plugin *plugin) {
    const setting *enabled = plugin_setting(plugin, "enabled");
    plugin->info.disabled = enabled && !enabled->number;
    if (enabled && !enabled->number)
        return error_set(NNC_ERROR_CONFIG, "disabled by %s", enabled->origin);
    return NNC_OK;
}

static bool is_loaded(const nnc_runtime *runtime, const char *name) {
    for (size_t i = 0; i < runtime->plugins.count; i++) {
        const nnc_plugin_info *info = &runtime->plugins.items[i]->info;
        if (info->status == NNC_OK && strcmp(info->name, name) == 0)
            return true;
    }
    return false;
}

static loaded_plugin *new_plugin(nnc_runtime *runtime, const char *path, const char *section) {
    const char *file = *path ? strrchr(path, '/') + 1 : section;
    const char *stem = pool_format(runtime->pool, "%.*s", (int)strcspn(file, "."), file);
    loaded_plugin *plugin = POOL_NEW(runtime->pool, loaded_plugin, 1);
    if (!stem || !plugin)
        return NULL;
    *plugin = (loaded_plugin){.runtime = runtime, .file_stem = stem, .section = section};
    plugin->info = (nnc_plugin_info){.struct_size = sizeof plugin->info,
                                     .name = section ? section : stem,
                                     .version = "",
                                     .path = path,
                                     .reason = ""};
    plugin->host = *runtime->host_table;
    plugin->host.thread_count = threads_count(runtime->threads);
    return plugin;
}

static const char *path_or_name(const nnc_plugin_info *info) {
    return *info->path ? info->path : info->name;
}

/* Only a lack of memory stops the runtime. */
static nnc_status record(loaded_plugin *plugin, nnc_status outcome) {
    nnc_runtime *runtime = plugin->runtime;
    nnc_plugin_info *info = &plugin->info;
    if (outcome == NNC_ERROR_NO_MEMORY)
        return outcome;
    info->status = outcome;
    if (outcome == NNC_OK) {
        info->version = plugin->descriptor.version;
        runtime_log(runtime, NNC_LOG_DEBUG, "loaded plugin %s", path_or_name(info));
    } else {
        info->reason = pool_text(runtime->pool, nnc_last_error());
        if (!info->reason)
            return NNC_ERROR_NO_MEMORY;
        runtime_log(runtime, info->disabled ? NNC_LOG_DEBUG : NNC_LOG_WARNING,
                    "plugin %s did not load: %s", path_or_name(info), info->reason);
    }
    return LIST_PUSH(runtime->pool, &runtime->plugins, plugin);
}

/* `query` is NULL for a plugin in a file. */
static nnc_status identify(loaded_plugin *plugin, plugin_query query) {
    NNC_TRY(check_enabled(plugin));
    if (!query)
        NNC_TRY(library_open(plugin->info.path, &query));
    NNC_TRY(adopt_descriptor(query, &plugin->descriptor));
    plugin->info.name = plugin->descriptor.name;
    return check_enabled(plugin);
}

static nnc_status load(loaded_plugin *plugin, plugin_query query) {
    const nnc_status status = identify(plugin, query);
    if (status == NNC_OK && is_loaded(plugin->runtime, plugin->info.name)) {
        runtime_log(plugin->runtime, NNC_LOG_INFO, "plugin %s gives way to an earlier one named %s",
                    path_or_name(&plugin->info), plugin->info.name);
        return NNC_OK;
    }
    return record(plugin, status == NNC_OK ? offer_tables(plugin) : status);
}

static nnc_status load_file(nnc_runtime *runtime, const char *path, const char *section) {
    for (size_t i = 0; i < runtime->plugins.count; i++)
        if (strcmp(runtime->plugins.items[i]->info.path, path) == 0)
            return NNC_OK;
    loaded_plugin *plugin = new_plugin(runtime, path, section);
    return plugin ? load(plugin, NULL) : NNC_ERROR_NO_MEMORY;
}

static nnc_status load_linked(nnc_runtime *runtime) {
    for (const linked_plugin *linked = linked_plugins; linked->name; linked++) {
        loaded_plugin *plugin = new_plugin(runtime, "", linked->name);
        NNC_TRY(plugin ? load(plugin, linked->query) : NNC_ERROR_NO_MEMORY);
    }
    return NNC_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static nnc_status list_libraries(nnc_pool *pool, DIR *listing, const char *folder,
                                 name_list *paths) {
    for (const struct dirent *file; errno = 0, (file = readdir(listing));) {
        const char *extension = strrchr(file->d_name, '.');
        if (file->d_name[0] == '.' || !extension || strcmp(extension, ".so") != 0)
            continue;
        const char *path = pool_format(pool, "%s/%s", folder, file->d_name);
        NNC_TRY(path ? LIST_PUSH(pool, paths, path) : NNC_ERROR_NO_MEMORY);
    }
    if (errno)
        return error_set(NNC_ERROR_IO, "cannot list the plugins in %s: %s", folder,
                         format_errno().text);
    if (paths->count)
        qsort(paths->items, paths->count, sizeof *paths->items, compare_names);
    return NNC_OK;
}

static nnc_status load_folder(nnc_runtime *runtime, const char *folder, int32_t complaint_level) {
    char resolved[PATH_MAX];
    DIR *listing = realpath(folder, resolved) ? opendir(resolved) : NULL;
    if (!listing) {
        runtime_log(runtime, complaint_level, "cannot search %s for plugins: %s", folder,
                    format_errno().text);
        return NNC_OK;
    }
    name_list paths = {0};
    nnc_status status = list_libraries(runtime->pool, listing, resolved, &paths);
    closedir(listing);
    for (size_t i = 0; i < paths.count && status == NNC_OK; i++)
        status = load_file(runtime, paths.items[i], NULL);
    return status;
}

static nnc_status load_folders(nnc_runtime *runtime) {
    const char *listed = settings_text(runtime->settings, "plugins.path");
    char *folders = pool_text(runtime->pool, listed ? listed : "");
    const char *own = library_folder();
    const char *installed = pool_format(runtime->pool, "%s/nncore", own);
    if (!folders || !installed)
        return NNC_ERROR_NO_MEMORY;
    for (const char *folder; (folder = strtok_r(folders, FOLDER_SEPARATOR, &folders));)
        NNC_TRY(load_folder(runtime, folder, NNC_LOG_WARNING));
    NNC_TRY(load_linked(runtime));
    if (*own && settings_number(runtime->settings, "plugins.installed"))
        NNC_TRY(load_folder(runtime, installed, listed ? NNC_LOG_INFO : NNC_LOG_WARNING));
    return NNC_OK;
}

static bool is_core_key(const char *name) {
    return strcmp(name, "file") == 0 || strcmp(name, "enabled") == 0;
}

/* A short section name, such as "mine", may stand for several plugins. */
static nnc_status check_key(const nnc_runtime *runtime, const setting *entry) {
    nearest_word nearest = {entry->key.name};
    nearest_consider(&nearest, "file");
    nearest_consider(&nearest, "enabled");
    for (size_t i = 0; i < runtime->plugins.count; i++) {
        const loaded_plugin *plugin = runtime->plugins.items[i];
        if (!plugin_answers_to(plugin, entry->key.subject))
            continue;
        if (plugin->info.status != NNC_OK)
            return NNC_OK;
        for (const char *const *option = plugin->descriptor.options; option && *option; option++)
            nearest_consider(&nearest, *option);
    }
    if (nearest.distance == 0)
        return NNC_OK;
    return error_set(NNC_ERROR_CONFIG,
                     "%s: unknown key '%s'; the nearest known key is 'plugin.%s.%s'", entry->origin,
                     entry->key.text, entry->key.subject, nearest.word);
}

static nearest_word nearest_plugin(const nnc_runtime *runtime, const char *section) {
    nearest_word nearest = {section};
    for (size_t i = 0; i < runtime->plugins.count; i++) {
        const nnc_plugin_info *info = &runtime->plugins.items[i]->info;
        if (!*info->path && info->status != NNC_OK)
            continue;
        nearest_consider(&nearest, info->name);
        nearest_consider(&nearest, short_name(info->name));
    }
    return nearest;
}

/* It counts as a plugin that did not load. One file may serve machines with different plugins, so
 * disabling one that is absent gets a warning only if its name looks like a slip. */
static nnc_status record_missing(nnc_runtime *runtime, const setting *entry) {
    enum { SLIP = 2 /* edits */ };
    const nearest_word nearest = nearest_plugin(runtime, entry->key.subject);
    loaded_plugin *missing = new_plugin(runtime, "", entry->key.subject);
    if (!missing)
        return NNC_ERROR_NO_MEMORY;
    if (check_enabled(missing) == NNC_OK) {
        error_set(NNC_ERROR_PLUGIN,
                  "it is named by '%s' at %s, but has no 'file' and is in no plugin folder",
                  entry->key.text, entry->origin);
        if (nearest.word)
            error_append("; the nearest name is '%s'", nearest.word);
        return record(missing, NNC_ERROR_PLUGIN);
    }
    if (nearest.word && nearest.distance <= SLIP)
        runtime_log(runtime, NNC_LOG_WARNING, "%s: '%s' names no plugin; the nearest name is '%s'",
                    entry->origin, entry->key.text, nearest.word);
    return record(missing, NNC_ERROR_CONFIG);
}

static nnc_status check_section(nnc_runtime *runtime, const setting *entry) {
    for (size_t i = 0; i < runtime->plugins.count; i++)
        if (plugin_answers_to(runtime->plugins.items[i], entry->key.subject))
            return is_core_key(entry->key.name) ? NNC_OK : check_key(runtime, entry);
    return record_missing(runtime, entry);
}

nnc_status discover_plugins(nnc_runtime *runtime) {
    const setting *entry = NULL;
    for (size_t i = 0; (entry = settings_at(runtime->settings, i)); i++)
        if (entry->key.rule->kind == VALUE_PLUGIN_FILE && entry->value)
            NNC_TRY(load_file(runtime, entry->value, entry->key.subject));
    NNC_TRY(load_folders(runtime));
    for (size_t i = 0; (entry = settings_at(runtime->settings, i)); i++)
        if (key_is_in(&entry->key, "plugin") && entry->value &&
            (entry->key.rule->kind != VALUE_PLUGIN_FILE))
            NNC_TRY(check_section(runtime, entry));
    return NNC_OK;
}
