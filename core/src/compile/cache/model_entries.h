/* The files in cache.directory that hold packed weights and plans. Each is a header and a payload.
 * Weights are named after the contents of the model's files and a key, so that a folder can move
 * to any machine; a plan is named after its key alone. */
#ifndef CORE_COMPILE_CACHE_MODEL_ENTRIES_H
#define CORE_COMPILE_CACHE_MODEL_ENTRIES_H

#include "base/checksum.h"
#include "base/files.h"
#include "base/pages.h"
#include "compile/cache/folder.h"
#include "ir/graph.h"

typedef struct cache_name {
    const model_state *model;
    const char *ending; /* CACHE_WEIGHTS or CACHE_PLAN */
    uint64_t key;       /* a hash of all but the model that decides the payload */
    checksum contents;  /* of the model's files; zeros for a plan */
} cache_name;

/* A payload's checksum is the sum of those of its blocks, so that threads can share the work. */
typedef struct block_sums {
    checksum_state block; /* the one that `position` is in */
    checksum total;       /* of those before it */
    uint64_t position;
} block_sums;

typedef struct cache_cursor {
    block_sums sums;
    int descriptor;
    bool verifies;
    bool failed;
} cache_cursor;

typedef struct cache_reader {
    cache_cursor cursor;
    const model_state *model;
    char path[PATH_MAX];
    uint64_t size; /* of the payload */
    checksum expected;
    bool has_stamp; /* it was made from these very files, not from equal ones */
} cache_reader;

typedef struct cache_writer {
    block_sums sums;
    cache_name name;
    char path[PATH_MAX];
    atomic_file file;
} cache_writer;

/* Whether a folder is set, and the model came from a file. */
bool cache_is_on(const model_state *model);

/* Folds a text, and a plugin's name and version, into a key. */
uint64_t cache_hash_text(uint64_t key, const char *text);
uint64_t cache_hash_plugin(uint64_t key, const nnc_plugin *plugin);

/* Reads all of the model's files, unless some entry was made from those very files. */
nnc_status cache_name_weights(const model_state *model, uint64_t key, cache_name *name);

/* False if the entry is absent or stale, or its header or length is damaged. Otherwise read the
 * pieces that were appended, and end with cache_close(). */
bool cache_open(cache_reader *reader, const cache_name *name, bool verifies);
/* Copies the next piece. Returns false if this or an earlier one was not there. */
bool cache_read(cache_reader *reader, void *data, size_t size);
/* Maps the first piece instead, or returns NULL. Release `mapping` with pages_release(). */
char *cache_map(cache_reader *reader, size_t size, pages *mapping);
/* Whether all of the payload was read, and is as it was written. Until then, trust none of it. */
bool cache_close(cache_reader *reader);

/* After success, end with exactly one call of cache_finish(). */
nnc_status cache_begin(cache_writer *writer, const cache_name *name);
/* Pads with zeros to a multiple of 64 bytes. */
nnc_status cache_append(cache_writer *writer, const void *data, size_t size);
/* Replaces the entry and trims the folder if `status` is NNC_OK; otherwise leaves what was there
 * and returns `status`. */
nnc_status cache_finish(cache_writer *writer, nnc_status status);

#endif
