/* Eviction from the cache's folder. */
#include "compile/cache/folder.h"

#include <nncore/util.h>

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HASH_DIGITS = 16, SPARED_SECONDS = 60 };

typedef struct entry_file {
    const char *name;
    uint64_t size;
    time_t last_use;
} entry_file;

void cache_note_use(const char *path) {
    const struct timespec access_only[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
    utimensat(AT_FDCWD, path, access_only, 0);
}

static bool starts_with_hash(const char *name) {
    return strspn(name, "0123456789abcdef") == HASH_DIGITS;
}

/* What a killed writer left under a temporary name counts too. */
static bool is_entry_name(const char *name) {
    static const char *const endings[] = {CACHE_WEIGHTS, CACHE_PLAN, CACHE_PLUGIN_ENTRY};
    if (!starts_with_hash(name))
        return false;
    name += HASH_DIGITS;
    if (*name == '-' && starts_with_hash(name + 1))
        name += 1 + HASH_DIGITS;
    for (size_t i = 0; i < NNC_COUNT(endings); i++) {
        const size_t length = strlen(endings[i]);
        if (strncmp(name, endings[i], length) == 0)
            return !name[length] || strcmp(strrchr(name, '.'), ".part") == 0;
    }
    return false;
}

/* False at the end. The name lasts until the next call. */
static bool next_entry(DIR *listing, entry_file *entry) {
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat facts;
        if (!is_entry_name(file->d_name) ||
            fstatat(dirfd(listing), file->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(facts.st_mode))
            continue;
        *entry = (entry_file){file->d_name, (uint64_t)facts.st_size,
                              facts.st_atime > facts.st_mtime ? facts.st_atime : facts.st_mtime};
        return true;
    }
    return false;
}

static int compare_last_uses(const void *a, const void *b) {
    const time_t first = ((const entry_file *)a)->last_use;
    const time_t second = ((const entry_file *)b)->last_use;
    return (first > second) - (first < second);
}

static nnc_status evict(const nnc_runtime *runtime, DIR *listing, uint64_t excess, nnc_pool *pool) {
    const time_t recently = time(NULL) - SPARED_SECONDS;
    LIST(entry_file) idle = {0};
    rewinddir(listing);
    for (entry_file entry; next_entry(listing, &entry);) {
        if (entry.last_use > recently)
            continue;
        entry.name = pool_text(pool, entry.name);
        NNC_TRY(entry.name ? LIST_PUSH(pool, &idle, entry) : NNC_ERROR_NO_MEMORY);
    }
    if (idle.count)
        qsort(idle.items, idle.count, sizeof *idle.items, compare_last_uses);
    uint64_t freed = 0;
    for (size_t i = 0; i < idle.count && freed < excess; i++) {
        /* A failure most likely means that another process has just deleted it. */
        if (unlinkat(dirfd(listing), idle.items[i].name, 0) == 0)
            runtime_log(runtime, NNC_LOG_INFO, "deleted %s, to stay within cache.max_size",
                        idle.items[i].name);
        freed += idle.items[i].size;
    }
    return NNC_OK;
}

nnc_status cache_trim(const nnc_runtime *runtime, const settings *layer, const char *folder) {
    const uint64_t limit = settings_number(layer, "cache.max_size");
    DIR *listing = limit ? opendir(folder) : NULL;
    if (!listing)
        return NNC_OK;
    uint64_t total = 0;
    for (entry_file entry; next_entry(listing, &entry);)
        total += entry.size;
    nnc_status status = NNC_OK;
    if (total > limit) {
        nnc_pool *pool = pool_create(runtime_allocator(runtime));
        status = pool ? evict(runtime, listing, total - limit, pool) : NNC_ERROR_NO_MEMORY;
        pool_destroy(pool);
    }
    closedir(listing);
    return status;
}
