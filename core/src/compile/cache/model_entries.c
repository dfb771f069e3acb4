/* The format of a model's cache entries: a header, then a payload in whole lines. */
#include "compile/cache/model_entries.h"

#include "base/error.h"

#include <nncore/util.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct header {
    char magic[24];
    uint64_t key;
    uint64_t file_identity;
    uint64_t size;
    uint64_t payload_sum;
    uint64_t header_sum; /* of the fields above */
} header;

_Static_assert(sizeof(header) == LINE_SIZE, "the payload stays aligned");

static const char *folder_of(const model_state *model) {
    return settings_text(model->settings, "cache.directory");
}

bool cache_is_on(const model_state *model) {
    const char *folder = folder_of(model);
    return folder && strcmp(folder, "none") != 0 && model->file_identity;
}

uint64_t cache_hash_text(uint64_t key, const char *text) {
    return text ? nnc_hash(key, text, strlen(text) + 1) : key;
}

uint64_t cache_hash_plugin(uint64_t key, const nnc_plugin *plugin) {
    return cache_hash_text(cache_hash_text(key, plugin->name), plugin->version);
}

/* Four independent chains, so that it runs at about the speed of memory. Every step is one to one,
 * so no change within a single word goes unseen. */
static void add_lines(uint64_t sums[CACHE_SUMS], const char *data, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_SUMS * sizeof *sums)
        for (size_t i = 0; i < CACHE_SUMS; i++) {
            uint64_t word = 0;
            memcpy(&word, data + at + i * sizeof word, sizeof word);
            word = (sums[i] + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
            sums[i] = word ^ word >> 29;
        }
}

static uint64_t fold_sums(const uint64_t sums[CACHE_SUMS]) {
    return nnc_hash(NNC_HASH_SEED, sums, CACHE_SUMS * sizeof *sums);
}

static header make_header(const cache_name *name, uint64_t size, uint64_t payload_sum) {
    header result = {"nncore cache 1", cache_hash_text(name->key, NNCORE_VERSION),
                     name->model->file_identity, size, payload_sum};
    result.header_sum = nnc_hash(NNC_HASH_SEED, &result, offsetof(header, header_sum));
    return result;
}

static nnc_status find_path(const cache_name *name, char path[PATH_MAX]) {
    const char *folder = folder_of(name->model);
    const int length = snprintf(path, PATH_MAX, "%s/%016" PRIx64 "-%016" PRIx64 "%s", folder,
                                name->model->path_identity, name->key, name->ending);
    errno = ENAMETOOLONG;
    return length > 0 && length < PATH_MAX ? NNC_OK : file_error(folder, "hold a cache");
}

/* Returns what is wrong with the file, or NULL. */
static const char *map_entry(const cache_name *name, int descriptor, bool every_byte,
                             cache_entry *entry) {
    struct stat facts;
    header found;
    if (fstat(descriptor, &facts) != 0 || pread(descriptor, &found, LINE_SIZE, 0) != LINE_SIZE)
        return "cut short";
    const uint64_t size = (uint64_t)facts.st_size - LINE_SIZE;
    const header expected = make_header(name, size, found.payload_sum);
    if (size % LINE_SIZE || memcmp(&found, &expected, LINE_SIZE) != 0)
        return "stale or damaged";
    char *start = mmap(NULL, size + LINE_SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (start == MAP_FAILED)
        return "not mappable";
    uint64_t sums[CACHE_SUMS] = {0};
    if (every_byte)
        add_lines(sums, start + LINE_SIZE, size);
    if (every_byte && fold_sums(sums) != found.payload_sum) {
        munmap(start, size + LINE_SIZE);
        return "damaged";
    }
    *entry = (cache_entry){{start, size + LINE_SIZE}, start + LINE_SIZE, size};
    return NULL;
}

cache_entry cache_open(const cache_name *name, bool every_byte) {
    cache_entry entry = {0};
    char path[PATH_MAX];
    const int descriptor =
        find_path(name, path) == NNC_OK ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return entry;
    const char *fault = map_entry(name, descriptor, every_byte, &entry);
    close(descriptor);
    if (fault)
        runtime_log(name->model->runtime, NNC_LOG_INFO, "%s is %s, and will be made again", path,
                    fault);
    else
        runtime_log(name->model->runtime, NNC_LOG_INFO, "cache hit: %s", path);
    cache_note_use(path);
    return entry;
}

nnc_status cache_begin(cache_writer *writer, const cache_name *name) {
    *writer = (cache_writer){.name = *name};
    NNC_TRY(find_path(name, writer->path));
    NNC_TRY(file_make_folders(folder_of(name->model)));
    NNC_TRY(atomic_file_open(&writer->file, writer->path));
    const nnc_status status = atomic_file_write(&writer->file, &(header){0}, LINE_SIZE);
    return status == NNC_OK ? status : atomic_file_finish(&writer->file, status);
}

static nnc_status append_lines(cache_writer *writer, const char *data, size_t size) {
    add_lines(writer->sums, data, size);
    writer->size += size;
    return atomic_file_write(&writer->file, data, size);
}

nnc_status cache_append(cache_writer *writer, const void *data, size_t size) {
    const size_t whole = size / LINE_SIZE * LINE_SIZE;
    NNC_TRY(append_lines(writer, data, whole));
    if (whole == size)
        return NNC_OK;
    char last[LINE_SIZE] = {0};
    memcpy(last, (const char *)data + whole, size - whole);
    return append_lines(writer, last, LINE_SIZE);
}

nnc_status cache_finish(cache_writer *writer, nnc_status status) {
    const header start = make_header(&writer->name, writer->size, fold_sums(writer->sums));
    if (status == NNC_OK && pwrite(writer->file.descriptor, &start, LINE_SIZE, 0) != LINE_SIZE)
        status = file_error(writer->path, "write");
    NNC_TRY(atomic_file_finish(&writer->file, status));
    const model_state *model = writer->name.model;
    return cache_trim(model->runtime, model->settings, folder_of(model));
}
