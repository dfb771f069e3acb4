/* One file each, of the data followed by a trailer that checks it. */
#include "compile/cache/plugin_entries.h"

#include "base/checksum.h"
#include "base/error.h"
#include "base/files.h"
#include "compile/cache/folder.h"

#include <nncore/util.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_ENTRY = 256 << 20 };

typedef struct trailer {
    uint64_t size;
    checksum sum; /* of the key and the data */
} trailer;

typedef struct entry_place {
    char folder[PATH_MAX];
    char path[PATH_MAX + 32];
    uint64_t key_hash;
} entry_place;

static bool find_folder(const nnc_runtime *runtime, char folder[PATH_MAX]) {
    const char *chosen = settings_text(runtime_settings(runtime), "cache.directory");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    int length = 0;
    if (chosen)
        length = strcmp(chosen, "none") == 0 ? 0 : snprintf(folder, PATH_MAX, "%s", chosen);
    else if (caches && caches[0] == '/')
        length = snprintf(folder, PATH_MAX, "%s/nncore", caches);
    else if (home && home[0] == '/')
        length = snprintf(folder, PATH_MAX, "%s/.cache/nncore", home);
    return length > 0 && length < PATH_MAX;
}

/* False if entries are kept nowhere. */
static bool locate(const nnc_runtime *runtime, const nnc_plugin *plugin, const char *key,
                   entry_place *place) {
    const char *const parts[] = {plugin->name, plugin->version, key};
    if (!find_folder(runtime, place->folder))
        return false;
    place->key_hash = NNC_HASH_SEED;
    for (size_t i = 0; i < NNC_COUNT(parts); i++)
        place->key_hash = nnc_hash(place->key_hash, parts[i], strlen(parts[i]) + 1);
    snprintf(place->path, sizeof place->path, "%s/%016" PRIx64 CACHE_PLUGIN_ENTRY, place->folder,
             place->key_hash);
    return true;
}

static trailer make_trailer(const entry_place *place, const void *data, size_t size) {
    checksum_state state;
    checksum_begin(&state);
    checksum_add(&state, &place->key_hash, sizeof place->key_hash);
    checksum_add(&state, data, size);
    return (trailer){size, checksum_end(&state)};
}

void *plugin_entry_load(const nnc_runtime *runtime, const nnc_plugin *plugin, const char *key,
                        size_t *size) {
    entry_place place;
    char *data = NULL;
    size_t length = 0;
    *size = 0;
    if (!locate(runtime, plugin, key, &place) ||
        file_read(runtime_allocator(runtime), place.path, LARGEST_ENTRY + sizeof(trailer), &data,
                  &length) != NNC_OK)
        return NULL;
    if (length >= sizeof(trailer)) {
        const trailer expected = make_trailer(&place, data, length - sizeof(trailer));
        if (memcmp(data + expected.size, &expected, sizeof expected) == 0) {
            cache_note_use(place.path);
            *size = (size_t)expected.size;
            return data;
        }
    }
    runtime_log(runtime, NNC_LOG_INFO, "%s is damaged, and will be made again", place.path);
    heap_release(runtime_allocator(runtime), data);
    return NULL;
}

nnc_status plugin_entry_store(const nnc_runtime *runtime, const nnc_plugin *plugin, const char *key,
                              const void *data, size_t size) {
    entry_place place;
    if (!locate(runtime, plugin, key, &place))
        return NNC_OK;
    if (size > LARGEST_ENTRY)
        return error_set(NNC_ERROR_LIMIT, "a cache entry of %zu bytes is past the limit of %d",
                         size, LARGEST_ENTRY);
    const trailer end = make_trailer(&place, data, size);
    atomic_file file;
    NNC_TRY(file_make_folders(place.folder));
    NNC_TRY(atomic_file_open(&file, place.path));
    nnc_status status = atomic_file_write(&file, data, size);
    if (status == NNC_OK)
        status = atomic_file_write(&file, &end, sizeof end);
    NNC_TRY(atomic_file_finish(&file, status));
    return cache_trim(runtime, runtime_settings(runtime), place.folder);
}
