/* The files in cache.directory that hold a model's packed weights and plans. Each is a header and a
 * payload, named after the model's path and a key, and stale once the model's files change. */
#ifndef CORE_COMPILE_CACHE_MODEL_ENTRIES_H
#define CORE_COMPILE_CACHE_MODEL_ENTRIES_H

#include "base/files.h"
#include "base/pages.h"
#include "compile/cache/folder.h"
#include "ir/graph.h"

typedef struct cache_name {
    const model_state *model;
    const char *ending; /* CACHE_WEIGHTS or CACHE_PLAN */
    uint64_t key;       /* a hash of all but the model that decides the payload */
} cache_name;

typedef struct cache_entry {
    pages mapping;
    const char *payload; /* aligned to 64 bytes; NULL on a miss */
    uint64_t size;
} cache_entry;

enum { CACHE_SUMS = 4 };

typedef struct cache_writer {
    cache_name name;
    char path[PATH_MAX];
    atomic_file file;
    uint64_t size;
    uint64_t sums[CACHE_SUMS];
} cache_writer;

/* Whether a folder is set, and the model came from a file. */
bool cache_is_on(const model_state *model);

/* Folds a text, and a plugin's name and version, into a key. */
uint64_t cache_hash_text(uint64_t key, const char *text);
uint64_t cache_hash_plugin(uint64_t key, const nnc_plugin *plugin);

/* Maps an entry, after checking its header and length and, with `every_byte`, its payload. One that
 * is absent, stale or damaged is a miss. Release entry.mapping with pages_release(). */
cache_entry cache_open(const cache_name *name, bool every_byte);

/* After success, end with exactly one call of cache_finish(). */
nnc_status cache_begin(cache_writer *writer, const cache_name *name);
/* Pads with zeros to a multiple of 64 bytes. */
nnc_status cache_append(cache_writer *writer, const void *data, size_t size);
/* Replaces the entry and trims the folder if `status` is NNC_OK; otherwise leaves what was there
 * and returns `status`. */
nnc_status cache_finish(cache_writer *writer, nnc_status status);

#endif
