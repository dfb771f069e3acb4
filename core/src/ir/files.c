/* Maps a model's files, and keeps it to its own folder. */
#include "ir/files.h"

#include "base/error.h"
#include "ir/identity.h"

#include <nncore/util.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct mapping {
    char *start;
    size_t size;
    const char *name; /* as it was asked for */
} mapping;

struct model_files {
    model_state *model;
    nnc_pool *pool;
    LIST(mapping) mappings; /* the model first */
};

static nnc_status system_failure(const char *action) {
    char buffer[128];
    const int code = errno;
    return error_set(code == ENOMEM ? NNC_ERROR_NO_MEMORY : NNC_ERROR_IO, "cannot %s: %s", action,
                     strerror_r(code, buffer, sizeof buffer));
}

/* A copy can keep the time of modification, but nothing keeps that of the last status change. */
static void note_identity(model_files *files, const struct stat *info) {
    const uint64_t facts[] = {info->st_ino,
                              (uint64_t)info->st_size,
                              (uint64_t)info->st_mtim.tv_sec,
                              (uint64_t)info->st_mtim.tv_nsec,
                              (uint64_t)info->st_ctim.tv_sec,
                              (uint64_t)info->st_ctim.tv_nsec};
    uint64_t *identity = &files->model->file_identity;
    if (*identity != 0 || files->mappings.count == 0)
        *identity = hash_bytes(*identity, facts, sizeof facts) | 1;
}

static nnc_status map_descriptor(model_files *files, int descriptor, mapping *map) {
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return system_failure("read the file");
    if (!S_ISREG(info.st_mode))
        return error_set(NNC_ERROR_IO, S_ISDIR(info.st_mode) ? "this is a folder, not a file"
                                                             : "this is not a regular file");
    if (__builtin_add_overflow(info.st_size, 0, &map->size))
        return error_set(NNC_ERROR_LIMIT, "the file is too large for this machine's addresses");
    if (map->size > 0) {
        map->start = mmap(NULL, map->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (map->start == MAP_FAILED)
            return system_failure("map the file");
    }
    note_identity(files, &info);
    files->mappings.items[files->mappings.count++] = *map;
    return NNC_OK;
}

static nnc_status map_file(model_files *files, const char *name, const char *path, int flags,
                           mapping *map) {
    *map = (mapping){.name = pool_format(files->pool, "%s", name)};
    if (!map->name)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(pool_reserve(files->pool, &files->mappings.items, &files->mappings.capacity,
                         files->mappings.count + 1, sizeof *map));
    /* Opening a pipe would wait for its writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (descriptor < 0)
        return system_failure("open the file");
    const nnc_status status = map_descriptor(files, descriptor, map);
    close(descriptor);
    return status;
}

nnc_status files_open(model_state *model, nnc_pool *pool, const char *path, const void **data,
                      size_t *size) {
    model->files = POOL_NEW(pool, model_files, 1);
    if (!model->files)
        return NNC_ERROR_NO_MEMORY;
    *model->files = (model_files){.model = model, .pool = pool};
    mapping map;
    NNC_TRY(map_file(model->files, path, path, 0, &map));
    char absolute[PATH_MAX];
    const char *name = realpath(path, absolute) ? absolute : path;
    model->path_identity = hash_bytes(0, name, strlen(name)) | 1;
    *data = map.start;
    *size = map.size;
    return NNC_OK;
}

/* Resolves every link and `..`, and then requires the result to lie below the model's folder. */
static nnc_status resolve_sibling(const char *model, const char *relative_path, char *resolved) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    const char *slash = strrchr(model, '/');
    snprintf(path, sizeof path, "%.*s.", slash ? (int)(slash - model) + 1 : 0, model);
    if (!realpath(path, folder))
        return system_failure("find the model's folder");
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (relative_path[0] == '/' || strncmp(relative_path, "../", strlen("../")) == 0)
        return error_set(NNC_ERROR_MODEL, "the path leaves the model's folder");
    if (snprintf(path, sizeof path, "%s/%s", folder, relative_path) >= (int)sizeof path)
        return error_set(NNC_ERROR_MODEL, "the path is too long");
    if (!realpath(path, resolved))
        return system_failure("open the file");
    if (strncmp(resolved, folder, length) != 0 || resolved[length] != '/')
        return error_set(NNC_ERROR_MODEL, "the path leaves the model's folder");
    return NNC_OK;
}

static nnc_status find_sibling(model_files *files, const char *relative_path, mapping *map) {
    if (!files)
        return error_set(NNC_ERROR_UNSUPPORTED, "a model in memory has no folder");
    for (size_t i = files->mappings.count - 1; i > 0; i--) {
        *map = files->mappings.items[i];
        if (strcmp(map->name, relative_path) == 0)
            return NNC_OK;
    }
    char resolved[PATH_MAX] = "";
    NNC_TRY(resolve_sibling(files->mappings.items[0].name, relative_path, resolved));
    return map_file(files, relative_path, resolved, O_NOFOLLOW, map);
}

nnc_status files_map_sibling(model_files *files, const char *relative_path, const void **data,
                             size_t *size) {
    mapping map = {0};
    NNC_TRY(error_explain(find_sibling(files, relative_path, &map), "%s", relative_path));
    *data = map.start;
    *size = map.size;
    return NNC_OK;
}

void files_close(model_files *files) {
    for (size_t i = 0; files && i < files->mappings.count; i++)
        if (files->mappings.items[i].size > 0)
            munmap(files->mappings.items[i].start, files->mappings.items[i].size);
}

static const mapping *mapping_at(const model_files *files, const void *address) {
    for (size_t i = files ? files->mappings.count : 0; i > 0; i--) {
        const mapping *map = &files->mappings.items[i - 1];
        if ((uintptr_t)address - (uintptr_t)map->start < map->size)
            return map;
    }
    return NULL;
}

bool files_locate(const model_files *files, const void *address, uint64_t *place) {
    const mapping *map = mapping_at(files, address);
    if (map)
        *place = hash_word((uint64_t)(map - files->mappings.items),
                           (uint64_t)((const char *)address - map->start));
    return map != NULL;
}

void files_give_back(const model_files *files, const void *start, size_t size) {
    /* A fault maps the neighbouring pages too, so as many are dropped with the range. Smaller
     * ranges go with their neighbours, which spares a call and a fault for each. */
    enum { FAULT_SPAN = 64 * 1024, LEAST_SIZE = 4096 };
    const mapping *map = size < LEAST_SIZE ? NULL : mapping_at(files, start);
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
        files_give_back(files, files->mappings.items[i].start, files->mappings.items[i].size);
}
