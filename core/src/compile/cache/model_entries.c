/* The format of a model's cache entries: a header, then a payload in whole lines. */
#include "compile/cache/model_entries.h"

#include "base/error.h"
#include "ir/files.h"

#include <nncore/util.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A block is a huge page. It is read in chunks, each of which is summed while the processor's cache
 * still has it. */
enum { BLOCK = 2 << 20, READ_CHUNK = 256 << 10 };

typedef struct header {
    char magic[56];
    uint64_t key;
    checksum contents;
    uint64_t size;
    checksum payload_sum;
    uint64_t stamp;         /* files_stamp() of the files that it was made from */
    uint64_t path_identity; /* likewise */
    uint64_t header_sum;    /* of the fields above */
} header;

_Static_assert(sizeof(header) % LINE_SIZE == 0, "the payload stays aligned");

static const char MAGIC[] = "nncore cache 3";

static const char *folder_of(const model_state *model) {
    return settings_text(model->settings, "cache.directory");
}

bool cache_is_on(const model_state *model) {
    const char *folder = folder_of(model);
    return folder && strcmp(folder, "none") != 0 && model->is_wholly_in_files;
}

uint64_t cache_hash_text(uint64_t key, const char *text) {
    return text ? nnc_hash(key, text, strlen(text) + 1) : key;
}

uint64_t cache_hash_plugin(uint64_t key, const nnc_plugin *plugin) {
    return cache_hash_text(cache_hash_text(key, plugin->name), plugin->version);
}

static bool is_of_weights(const cache_name *name) {
    return strcmp(name->ending, CACHE_WEIGHTS) == 0;
}

static nnc_status find_path(const cache_name *name, char path[PATH_MAX]) {
    const char *folder = folder_of(name->model);
    char model[sizeof "0123456789abcdef-"] = "";
    if (is_of_weights(name))
        snprintf(model, sizeof model, "%016" PRIx64 "-", name->contents.low);
    const int length =
        snprintf(path, PATH_MAX, "%s/%s%016" PRIx64 "%s", folder, model, name->key, name->ending);
    errno = ENAMETOOLONG;
    return length > 0 && length < PATH_MAX ? NNC_OK : file_error(folder, "hold a cache");
}

/* ---- Headers ---- */

static uint64_t sum_header(const header *start) {
    return nnc_hash(NNC_HASH_SEED, start, offsetof(header, header_sum));
}

static uint64_t versioned_key(const cache_name *name) {
    return cache_hash_text(name->key, NNCORE_VERSION);
}

static bool read_header(int descriptor, header *start) {
    return read(descriptor, start, sizeof *start) == sizeof *start &&
           memcmp(start->magic, MAGIC, sizeof MAGIC) == 0 && start->header_sum == sum_header(start);
}

/* The name of the folder's next entry of weights that has a sound header; NULL at the end. */
static const char *next_weights(DIR *listing, header *start) {
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        const char *ending = strrchr(file->d_name, '.');
        if (!ending || strcmp(ending, CACHE_WEIGHTS) != 0)
            continue;
        const int descriptor =
            openat(dirfd(listing), file->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        const bool is_sound = descriptor >= 0 && read_header(descriptor, start);
        if (descriptor >= 0)
            close(descriptor);
        if (is_sound)
            return file->d_name;
    }
    return NULL;
}

static void recall_checksum(const model_state *model) {
    DIR *listing = opendir(folder_of(model));
    header found;
    while (!files_are_summed(model->files) && next_weights(listing, &found))
        if (found.stamp == files_stamp(model->files))
            files_recall_checksum(model->files, &found.contents);
    if (listing)
        closedir(listing);
}

nnc_status cache_name_weights(const model_state *model, uint64_t key, cache_name *name) {
    *name = (cache_name){model, CACHE_WEIGHTS, key};
    if (!files_are_summed(model->files) && files_stamp(model->files))
        recall_checksum(model);
    return files_checksum(model->files, &name->contents);
}

/* The weights of the models that had this one's path before it. */
static void delete_superseded(const cache_name *name) {
    const uint64_t path_identity = files_path_identity(name->model->files);
    DIR *listing = opendir(folder_of(name->model));
    header found;
    for (const char *file; (file = next_weights(listing, &found));)
        if (found.path_identity == path_identity &&
            !checksums_equal(found.contents, name->contents))
            unlinkat(dirfd(listing), file, 0);
    if (listing)
        closedir(listing);
}

/* ---- Checksums ---- */

static checksum total_of(const block_sums *sums) {
    const checksum last = sums->position % BLOCK ? checksum_end(&sums->block) : (checksum){0};
    return (checksum){sums->total.low + last.low, sums->total.high + last.high};
}

static void add_to_sums(block_sums *sums, const char *data, size_t size) {
    while (size > 0) {
        const size_t part = (size_t)smaller_of(size, BLOCK - sums->position % BLOCK);
        if (sums->position % BLOCK == 0) {
            checksum_begin(&sums->block);
            checksum_add(&sums->block, &sums->position, sizeof sums->position);
        }
        checksum_add(&sums->block, data, part);
        sums->position += part;
        if (sums->position % BLOCK == 0) {
            const checksum whole = checksum_end(&sums->block);
            sums->total = (checksum){sums->total.low + whole.low, sums->total.high + whole.high};
        }
        data += part;
        size -= part;
    }
}

/* ---- Reading ---- */

bool cache_open(cache_reader *reader, const cache_name *name, bool verifies) {
    *reader = (cache_reader){.cursor.verifies = verifies, .model = name->model};
    if (find_path(name, reader->path) != NNC_OK)
        return false;
    const int descriptor = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    reader->cursor.descriptor = descriptor;
    struct stat facts;
    header found;
    if (fstat(descriptor, &facts) != 0 || !read_header(descriptor, &found) ||
        found.key != versioned_key(name) || !checksums_equal(found.contents, name->contents) ||
        found.size != (uint64_t)facts.st_size - sizeof found) {
        reader->cursor.failed = true;
        return cache_close(reader);
    }
    reader->size = found.size;
    reader->expected = found.payload_sum;
    reader->has_stamp = found.stamp == files_stamp(name->model->files);
    return true;
}

static void advance(cache_cursor *cursor, const char *data, size_t size) {
    if (cursor->verifies)
        add_to_sums(&cursor->sums, data, size);
    else
        cursor->sums.position += size;
}

static void read_exactly(cache_cursor *cursor, char *data, size_t size) {
    for (size_t done = 0; done < size && !cursor->failed;) {
        const ssize_t got =
            pread(cursor->descriptor, data + done, (size_t)smaller_of(size - done, READ_CHUNK),
                  (off_t)(sizeof(header) + cursor->sums.position));
        if (got > 0) {
            advance(cursor, data + done, (size_t)got);
            done += (size_t)got;
        }
        cursor->failed = got == 0 || (got < 0 && errno != EINTR);
    }
}

/* The payload's first blocks. */
typedef struct block_job {
    const cache_cursor *start;
    char *data;
    _Atomic uint64_t low;
    _Atomic uint64_t high;
    atomic_bool failed;
} block_job;

static void read_block(void *context, size_t index, uint32_t thread) {
    (void)thread;
    block_job *job = context;
    cache_cursor cursor = *job->start;
    cursor.sums.position = (uint64_t)index * BLOCK;
    read_exactly(&cursor, job->data + index * BLOCK, BLOCK);
    job->low += cursor.sums.total.low;
    job->high += cursor.sums.total.high;
    if (cursor.failed)
        job->failed = true;
}

bool cache_read(cache_reader *reader, void *data, size_t size) {
    cache_cursor *cursor = &reader->cursor;
    const size_t blocks = cursor->sums.position == 0 ? size / BLOCK : 0;
    if (blocks > 0) {
        block_job job = {cursor, data};
        threads_parallel_for(runtime_threads(reader->model->runtime), blocks, read_block, &job);
        cursor->sums.total = (checksum){job.low, job.high};
        cursor->sums.position = blocks * BLOCK;
        cursor->failed = job.failed;
    }
    char padding[LINE_SIZE];
    read_exactly(cursor, (char *)data + blocks * BLOCK, size - blocks * BLOCK);
    read_exactly(cursor, padding, (size_t)align_to_line(size) - size);
    return !cursor->failed;
}

char *cache_map(cache_reader *reader, size_t size, pages *mapping) {
    cache_cursor *cursor = &reader->cursor;
    char *start = size > reader->size ? MAP_FAILED
                                      : mmap(NULL, sizeof(header) + size, PROT_READ,
                                             MAP_SHARED | MAP_POPULATE, cursor->descriptor, 0);
    cursor->failed = start == MAP_FAILED;
    if (cursor->failed)
        return NULL;
    *mapping = (pages){start, sizeof(header) + size};
    advance(cursor, start + sizeof(header), size);
    return start + sizeof(header);
}

bool cache_close(cache_reader *reader) {
    const cache_cursor *cursor = &reader->cursor;
    close(cursor->descriptor);
    const bool is_intact =
        !cursor->failed && cursor->sums.position == reader->size &&
        (!cursor->verifies || checksums_equal(total_of(&cursor->sums), reader->expected));
    runtime_log(reader->model->runtime, NNC_LOG_INFO,
                is_intact ? "cache hit: %s" : "%s is stale or damaged, and will be made again",
                reader->path);
    cache_note_use(reader->path);
    return is_intact;
}

/* ---- Writing ---- */

nnc_status cache_begin(cache_writer *writer, const cache_name *name) {
    *writer = (cache_writer){.name = *name};
    NNC_TRY(find_path(name, writer->path));
    NNC_TRY(file_make_folders(folder_of(name->model)));
    NNC_TRY(atomic_file_open(&writer->file, writer->path));
    const nnc_status status = atomic_file_write(&writer->file, &(header){0}, sizeof(header));
    return status == NNC_OK ? status : atomic_file_finish(&writer->file, status);
}

static nnc_status append_exactly(cache_writer *writer, const void *data, size_t size) {
    add_to_sums(&writer->sums, data, size);
    return atomic_file_write(&writer->file, data, size);
}

nnc_status cache_append(cache_writer *writer, const void *data, size_t size) {
    static const char padding[LINE_SIZE];
    NNC_TRY(append_exactly(writer, data, size));
    return append_exactly(writer, padding, (size_t)align_to_line(size) - size);
}

nnc_status cache_finish(cache_writer *writer, nnc_status status) {
    const cache_name *name = &writer->name;
    const model_state *model = name->model;
    header start = {.key = versioned_key(name),
                    .contents = name->contents,
                    .size = writer->sums.position,
                    .payload_sum = total_of(&writer->sums),
                    .stamp = files_stamp(model->files),
                    .path_identity = files_path_identity(model->files)};
    memcpy(start.magic, MAGIC, sizeof MAGIC);
    start.header_sum = sum_header(&start);
    if (status == NNC_OK &&
        pwrite(writer->file.descriptor, &start, sizeof start, 0) != sizeof start)
        status = file_error(writer->path, "write");
    NNC_TRY(atomic_file_finish(&writer->file, status));
    if (is_of_weights(name))
        delete_superseded(name);
    return cache_trim(model->runtime, model->settings, folder_of(model));
}
