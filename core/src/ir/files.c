/* Maps a model's files, and watches them while they are read. */
#include "ir/files.h"

#include "base/checksum.h"
#include "base/error.h"
#include "base/file_watch.h"
#include "base/files.h"
#include "base/map_guard.h"
#include "base/numbers.h"
#include "ir/identity.h"
#include "ir/siblings.h"

#include <nncore/util.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A model may have a file for each tensor. Those past this many are watched by their paths. */
enum { MOST_DESCRIPTORS = 16 };

enum { CHECKSUM_CHUNK = 2 << 20 };

typedef struct mapping {
    char *start;
    size_t size;
    const char *name; /* as it was asked for */
    file_watch watch;
    bool changed;
    bool admitted;
    map_guard guard; /* while it is admitted */
    struct mapping *next_admitted;
} mapping;

struct model_files {
    nnc_pool *pool;
    LIST(mapping *) mappings; /* the model first */
    mapping *admitted;        /* the latest first */
    size_t readings;
    uint64_t stamp;
    bool is_summed;
    checksum sum;
};

static mapping *mapping_at(const model_files *files, const void *address, size_t *index) {
    for (*index = files ? files->mappings.count : 0; *index > 0;) {
        mapping *map = files->mappings.items[--*index];
        if ((uintptr_t)address - (uintptr_t)map->start < map->size)
            return map;
    }
    return NULL;
}

/* ---- Reading ---- */

static nnc_status check_unchanged(mapping *map) {
    map->changed = map->changed || (map->admitted && map_guard_faulted(&map->guard)) ||
                   file_watch_sees_change(&map->watch);
    if (map->changed)
        return error_set(NNC_ERROR_IO, "%s has changed since it was opened: load the model again",
                         map->name);
    return NNC_OK;
}

static nnc_status admit(model_files *files, mapping *map) {
    if (map->admitted && !map->changed)
        return NNC_OK;
    NNC_TRY(check_unchanged(map));
    map_guard_begin(&map->guard, map->start, map->size);
    map->admitted = true;
    map->next_admitted = files->admitted;
    files->admitted = map;
    return NNC_OK;
}

nnc_status files_admit(model_files *files, const void *address) {
    mapping *map = mapping_at(files, address, &(size_t){0});
    return map ? admit(files, map) : NNC_OK;
}

nnc_status files_admit_all(model_files *files) {
    for (size_t i = 0; files && i < files->mappings.count; i++)
        NNC_TRY(admit(files, files->mappings.items[i]));
    return NNC_OK;
}

void files_begin_reading(model_files *files) {
    if (files)
        files->readings++;
}

bool files_are_being_read(const model_files *files) {
    return files && files->readings > 0;
}

nnc_status files_end_reading(model_files *files, nnc_status status) {
    if (!files)
        return status;
    const bool is_last = --files->readings == 0;
    for (mapping *map = files->admitted; map; map = map->next_admitted) {
        if (check_unchanged(map) != NNC_OK)
            status = NNC_ERROR_IO;
        if (is_last) {
            map_guard_end(&map->guard);
            map->admitted = false;
        }
    }
    if (is_last)
        files->admitted = NULL;
    return status;
}

/* ---- Mapping ---- */

/* Read-only images give all their files one time, in whole seconds, and the same inode numbers in
 * each build. */
static void add_to_stamp(model_files *files, const struct stat *info) {
    const uint64_t facts[] = {info->st_dev,
                              info->st_ino,
                              (uint64_t)info->st_size,
                              (uint64_t)info->st_mtim.tv_sec,
                              (uint64_t)info->st_mtim.tv_nsec,
                              (uint64_t)info->st_ctim.tv_sec,
                              (uint64_t)info->st_ctim.tv_nsec};
    const bool is_telling = files->stamp && info->st_ctim.tv_nsec;
    files->stamp = is_telling ? hash_bytes(files->stamp, facts, sizeof facts) | 1 : 0;
}

static nnc_status map_descriptor(mapping *map) {
    const struct stat *info = &map->watch.facts;
    if (fstat(map->watch.descriptor, &map->watch.facts) != 0)
        return system_error("read the file");
    if (!S_ISREG(info->st_mode))
        return error_set(NNC_ERROR_IO, S_ISDIR(info->st_mode) ? "this is a folder, not a file"
                                                              : "this is not a regular file");
    if (__builtin_add_overflow(info->st_size, 0, &map->size))
        return error_set(NNC_ERROR_LIMIT, "the file is too large for this machine's addresses");
    if (map->size > 0)
        map->start = mmap(NULL, map->size, PROT_READ, MAP_PRIVATE, map->watch.descriptor, 0);
    return map->start == MAP_FAILED ? system_error("map the file") : NNC_OK;
}

static nnc_status map_file(model_files *files, const char *name, const char *path, int flags,
                           const void **data, size_t *size) {
    mapping *map = POOL_NEW(files->pool, mapping, 1);
    if (!map || !(map->name = pool_text(files->pool, name)) ||
        !(map->watch.path = pool_text(files->pool, path)))
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(LIST_RESERVE(files->pool, &files->mappings, files->mappings.count + 1));
    /* Opening a pipe would wait for its writer. */
    map->watch.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (map->watch.descriptor < 0)
        return system_error("open the file");
    const nnc_status status = map_descriptor(map);
    if (status != NNC_OK || files->mappings.count >= MOST_DESCRIPTORS) {
        close(map->watch.descriptor);
        map->watch.descriptor = -1;
    }
    NNC_TRY(status);
    files->mappings.items[files->mappings.count++] = map;
    add_to_stamp(files, &map->watch.facts);
    file_watch_begin(&map->watch);
    *data = map->start;
    *size = map->size;
    return admit(files, map);
}

nnc_status files_open(model_state *model, nnc_pool *pool, const char *path, const void **data,
                      size_t *size) {
    model->files = POOL_NEW(pool, model_files, 1);
    if (!model->files)
        return NNC_ERROR_NO_MEMORY;
    *model->files = (model_files){.pool = pool, .readings = 1, .stamp = 1};
    model->is_wholly_in_files = true;
    /* A file that has no name, such as /proc/self/fd/3, opens though it does not resolve. */
    char absolute[PATH_MAX];
    return map_file(model->files, path, realpath(path, absolute) ? absolute : path, 0, data, size);
}

static nnc_status find_sibling(model_files *files, const char *relative_path, const void **data,
                               size_t *size) {
    if (!files)
        return error_set(NNC_ERROR_UNSUPPORTED, "a model in memory has no folder");
    for (size_t i = files->mappings.count - 1; i > 0; i--) {
        const mapping *map = files->mappings.items[i];
        if (strcmp(map->name, relative_path) == 0) {
            *data = map->start;
            *size = map->size;
            return NNC_OK;
        }
    }
    const mapping *model = files->mappings.items[0];
    char resolved[PATH_MAX] = "";
    NNC_TRY(sibling_resolve(model->name, model->watch.path, relative_path, resolved));
    return map_file(files, relative_path, resolved, O_NOFOLLOW, data, size);
}

nnc_status files_map_sibling(model_files *files, const char *relative_path, const void **data,
                             size_t *size) {
    return error_explain(find_sibling(files, relative_path, data, size), "%s", relative_path);
}

void files_close(model_files *files) {
    for (size_t i = 0; files && i < files->mappings.count; i++) {
        const mapping *map = files->mappings.items[i];
        if (map->size > 0)
            munmap(map->start, map->size);
        if (map->watch.descriptor >= 0)
            close(map->watch.descriptor);
    }
}

/* ---- Identity ---- */

uint64_t files_stamp(const model_files *files) {
    return files->stamp;
}

uint64_t files_path_identity(const model_files *files) {
    const char *path = files->mappings.items[0]->watch.path;
    return hash_bytes(0, path, strlen(path));
}

static nnc_status sum_files(model_files *files) {
    checksum_state state;
    checksum_begin(&state);
    NNC_TRY(files_admit_all(files));
    for (size_t i = 0; i < files->mappings.count; i++) {
        const mapping *map = files->mappings.items[i];
        checksum_add(&state, &(uint64_t){map->size}, sizeof(uint64_t));
        for (size_t at = 0; at < map->size; at += CHECKSUM_CHUNK) {
            const size_t chunk = (size_t)smaller_of(map->size - at, CHECKSUM_CHUNK);
            checksum_add(&state, map->start + at, chunk);
            files_give_back(files, map->start + at, chunk);
        }
    }
    files->sum = checksum_end(&state);
    return NNC_OK;
}

nnc_status files_checksum(model_files *files, checksum *sum) {
    if (!files->is_summed) {
        files_begin_reading(files);
        NNC_TRY(files_end_reading(files, sum_files(files)));
        files->is_summed = true;
    }
    *sum = files->sum;
    return NNC_OK;
}

bool files_are_summed(const model_files *files) {
    return files->is_summed;
}

void files_recall_checksum(model_files *files, const checksum *sum) {
    files->sum = *sum;
    files->is_summed = true;
}

/* ---- Addresses ---- */

bool files_hold(const model_files *files, const void *address) {
    return mapping_at(files, address, &(size_t){0}) != NULL;
}

bool files_locate(const model_files *files, const void *address, uint64_t *place) {
    size_t index = 0;
    const mapping *map = mapping_at(files, address, &index);
    if (map)
        *place = hash_word(index, (uint64_t)((const char *)address - map->start));
    return map != NULL;
}

void files_give_back(const model_files *files, const void *start, size_t size) {
    /* A fault maps the neighbouring pages too, so as many are dropped with the range. Smaller
     * ranges go with their neighbours, which spares a call and a fault for each. */
    enum { FAULT_SPAN = 64 * 1024, LEAST_SIZE = 4096 };
    const mapping *map = size < LEAST_SIZE ? NULL : mapping_at(files, start, &(size_t){0});
    if (!map)
        return;
    const size_t offset = (size_t)((const char *)start - map->start);
    const size_t before = (uintptr_t)start % FAULT_SPAN;
    const size_t first = offset > before ? offset - before : 0;
    const size_t end = offset + size + (0 - ((uintptr_t)start + size)) % FAULT_SPAN;
    madvise(map->start + first, (end < map->size ? end : map->size) - first, MADV_DONTNEED);
}

void files_give_back_all(const model_files *files) {
    for (size_t i = 0; files && i < files->mappings.count; i++)
        files_give_back(files, files->mappings.items[i]->start, files->mappings.items[i]->size);
}
