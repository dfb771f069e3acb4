/* Packs weights, or reads them from the cache, and shares them within a model. */
#include "compile/weights.h"

#include "base/error.h"
#include "compile/cache/model_entries.h"
#include "ir/files.h"
#include "ir/footprint.h"
#include "ir/identity.h"

#include <stdlib.h>

typedef struct weight {
    weight_id id;
    const target *device;
    void *base; /* an address, or the device's handle */
} weight;

struct weight_batch {
    weight_batch *next;
    model_state *model;
    nnc_pool *pool;
    size_t leases;
    bool forgotten;
    pages block;
    LIST(weight) weights; /* by id */
};

/* Where bytes pass through the host on their way to or from a device. */
typedef struct staging {
    model_state *model;
    pages bytes;
    const target *device;
    void *queue;
} staging;

static buffer *weights_at(const schedule *s, size_t index) {
    return buffer_at(s, s->weights.items[index]);
}

/* ---- Staging ---- */

static void close_queue(staging *stage) {
    if (stage->device)
        stage->device->info.device->destroy_queue(stage->device->backend, stage->queue);
    stage->device = NULL;
}

static void staging_end(staging *stage) {
    close_queue(stage);
    footprint_release(stage->model, &stage->bytes);
}

static nnc_status staging_begin(model_state *model, const buffer_list *list, staging *stage) {
    *stage = (staging){model};
    uint64_t largest = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->space)
            largest = larger_of(largest, list->items[i]->size);
    return footprint_allocate(model, largest, false, "its weights", &stage->bytes);
}

/* Uploads the staging bytes to a buffer's device, or downloads them from there. */
static nnc_status transfer(staging *stage, const buffer *b, bool upload) {
    const nnc_device *device = b->packer->info.device;
    void *backend = b->packer->backend;
    if (!b->size)
        return NNC_OK;
    if (stage->device != b->packer) {
        close_queue(stage);
        NNC_TRY(device->create_queue(backend, &stage->queue));
        stage->device = b->packer;
    }
    void *handle = b->fixed.base;
    NNC_TRY(upload
                ? device->upload(backend, stage->queue, handle, 0, stage->bytes.start, b->size)
                : device->download(backend, stage->queue, handle, 0, stage->bytes.start, b->size));
    return device->finish(backend, stage->queue);
}

/* ---- Batches ---- */

static void destroy_batch(weight_batch *batch) {
    for (size_t i = 0; i < batch->weights.count; i++) {
        const weight *w = &batch->weights.items[i];
        if (w->device)
            w->device->info.device->release(w->device->backend, w->base);
    }
    footprint_release(batch->model, &batch->block);
    pool_destroy(batch->pool);
}

void weights_trim(weight_store *store, uint64_t spare_bytes) {
    enum { LEAST_SPARED = 2 << 20 };
    for (weight_batch **link = &store->batches; *link;) {
        weight_batch *batch = *link;
        const uint64_t size = batch->block.size;
        const bool is_spared = !batch->leases && size >= LEAST_SPARED && size <= spare_bytes;
        spare_bytes -= is_spared ? size : 0;
        if (batch->leases || is_spared) {
            link = &batch->next;
        } else {
            *link = batch->next;
            destroy_batch(batch);
        }
    }
}

void weights_forget(weight_store *store) {
    weights_trim(store, 0);
    for (weight_batch *batch = store->batches; batch; batch = batch->next)
        batch->forgotten = true;
}

static nnc_status lease_batch(const schedule *s, weight_batch *batch, weight_lease *lease) {
    NNC_TRY(LIST_PUSH(s->pool, &lease->batches, batch));
    batch->leases++;
    return NNC_OK;
}

void weights_end_lease(weight_lease *lease) {
    for (; lease->batches.count; lease->batches.count--)
        lease->batches.items[lease->batches.count - 1]->leases--;
}

/* Counts down `missing` for each of the schedule's weights that the batch has. */
static void find_in_batch(const schedule *s, const weight_batch *batch, size_t *missing) {
    for (size_t i = 0; i < s->weights.count; i++) {
        buffer *b = weights_at(s, i);
        const weight *found =
            b->fixed.base ? NULL
                          : bsearch(&(weight){weight_id_of(s, b)}, batch->weights.items,
                                    batch->weights.count, sizeof(weight), weight_id_compare);
        if (found) {
            b->fixed.base = found->base;
            --*missing;
        }
    }
}

/* Leases the batches that have some of the schedule's weights, and lists the other weights: the
 * host's, then the devices'. That is also their order in the cache. */
static nnc_status find_missing(weight_store *store, const schedule *s, weight_lease *lease,
                               buffer_list *list) {
    size_t missing = s->weights.count;
    for (weight_batch **link = &store->batches; *link && missing;) {
        weight_batch *batch = *link;
        const size_t before = missing;
        if (!batch->forgotten)
            find_in_batch(s, batch, &missing);
        if (missing < before)
            NNC_TRY(lease_batch(s, batch, lease));
        if (missing == before || batch == store->batches) {
            link = &batch->next;
        } else {
            *link = batch->next;
            batch->next = store->batches;
            store->batches = batch;
        }
    }
    for (int on_device = 0; on_device < 2; on_device++)
        for (size_t i = 0; i < s->weights.count; i++) {
            buffer *b = weights_at(s, i);
            if (!b->fixed.base && (b->space != HOST_SPACE) == on_device)
                NNC_TRY(LIST_PUSH(s->pool, list, b));
        }
    return NNC_OK;
}

/* Saturates, which no allocation survives. */
static uint64_t host_bytes(const buffer_list *list) {
    uint64_t total = 0;
    for (size_t i = 0; i < list->count && !list->items[i]->space; i++)
        total = saturated_sum(total, align_to_line(list->items[i]->size));
    return total;
}

static void place_on_host(const buffer_list *list, char *start) {
    for (size_t i = 0; i < list->count && !list->items[i]->space; i++) {
        list->items[i]->fixed.base = start;
        start += align_to_line(list->items[i]->size);
    }
}

static nnc_status allocate_on_host(const schedule *s, const buffer_list *list,
                                   weight_batch *batch) {
    footprint_release(batch->model, &batch->block);
    NNC_TRY(footprint_allocate(batch->model, host_bytes(list), s->thrift == NNC_THRIFT_NONE,
                               "its weights", &batch->block));
    place_on_host(list, batch->block.start);
    return NNC_OK;
}

static nnc_status allocate_on_devices(const schedule *s, const buffer_list *list,
                                      weight_batch *batch) {
    for (size_t i = 0; i < list->count; i++) {
        buffer *b = list->items[i];
        if (!b->space)
            continue;
        const nnc_buffer_spec spec = {.struct_size = sizeof spec,
                                      .name = b->name,
                                      .memory_type = s->spaces.items[b->space].type,
                                      .size = b->size ? b->size : 1};
        NNC_TRY(b->packer->info.device->allocate(b->packer->backend, &spec, &b->fixed.base));
        batch->weights.items[batch->weights.count++] =
            (weight){weight_id_of(s, b), b->packer, b->fixed.base};
    }
    return NNC_OK;
}

/* ---- Packing ---- */

static nnc_status pack(const schedule *s, const buffer *b, void *destination) {
    model_state *model = s->graph->model;
    files_begin_reading(model->files);
    const nnc_status status =
        files_end_reading(model->files, b->weights.pack(b->packer ? b->packer->host : NULL,
                                                        b->weights.data, destination));
    model_drop_folded_values(model);
    return error_explain(status, "packing the weights of %s", s->tasks.items[b->first].report.name);
}

static nnc_status pack_all(const schedule *s, const buffer_list *list, staging *stage) {
    thread_pool *threads = runtime_threads(stage->model->runtime);
    nnc_status status = NNC_OK;
    threads_hold(threads);
    for (size_t i = 0; status == NNC_OK && i < list->count; i++) {
        const buffer *b = list->items[i];
        status = pack(s, b, b->space ? stage->bytes.start : b->fixed.base);
        if (status == NNC_OK && b->space)
            status = transfer(stage, b, true);
    }
    threads_release(threads);
    return status;
}

/* ---- The cache ---- */

static nnc_status name_weights(const schedule *s, const buffer_list *list, cache_name *name) {
    uint64_t key = NNC_HASH_SEED;
    const target *previous = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const buffer *b = list->items[i];
        const weight_id id = weight_id_of(s, b);
        key = hash_word(hash_word(hash_word(key, id.key), id.size), id.type * 2 + !b->packer);
        if (!b->packer || b->packer == previous)
            continue;
        previous = b->packer;
        key = cache_hash_text(key, previous->table->target);
        key = cache_hash_text(cache_hash_plugin(key, previous->plugin), previous->info.description);
    }
    return cache_name_weights(s->graph->model, key, name);
}

static nnc_status read_entry(const schedule *s, const buffer_list *list, cache_reader *reader,
                             weight_batch *batch, staging *stage) {
    const size_t size = (size_t)host_bytes(list);
    if (size && settings_number(batch->model->settings, "memory.map_files")) {
        char *start = cache_map(reader, size, &batch->block);
        if (start)
            place_on_host(list, start);
    } else {
        NNC_TRY(allocate_on_host(s, list, batch));
        cache_read(reader, batch->block.start, size);
    }
    for (size_t i = 0; i < list->count; i++) {
        const buffer *b = list->items[i];
        if (b->space && cache_read(reader, stage->bytes.start, (size_t)b->size))
            NNC_TRY(transfer(stage, b, true));
    }
    return NNC_OK;
}

typedef enum cache_outcome {
    CACHE_MISS,
    CACHE_HIT,
    CACHE_HIT_BY_CONTENTS, /* which cost a reading of the model's files */
} cache_outcome;

static nnc_status try_cache(const schedule *s, const buffer_list *list, bool verifies,
                            weight_batch *batch, staging *stage, cache_outcome *outcome) {
    cache_name name;
    cache_reader reader;
    if (name_weights(s, list, &name) != NNC_OK || !cache_open(&reader, &name, verifies))
        return NNC_OK;
    const nnc_status status = read_entry(s, list, &reader, batch, stage);
    if (cache_close(&reader))
        *outcome = reader.has_stamp ? CACHE_HIT : CACHE_HIT_BY_CONTENTS;
    return status;
}

nnc_status weights_store(const schedule *s, const weight_lease *lease) {
    const buffer_list *list = &lease->uncached;
    cache_name name;
    cache_writer writer;
    staging stage;
    NNC_TRY(name_weights(s, list, &name));
    NNC_TRY(cache_begin(&writer, &name));
    nnc_status status = staging_begin(s->graph->model, list, &stage);
    for (size_t i = 0; status == NNC_OK && i < list->count; i++) {
        const buffer *b = list->items[i];
        if (b->space)
            status = transfer(&stage, b, false);
        if (status == NNC_OK)
            status = cache_append(&writer, b->space ? stage.bytes.start : b->fixed.base, b->size);
    }
    staging_end(&stage);
    return cache_finish(&writer, status);
}

/* ---- Acquiring ---- */

static nnc_status fill_batch(const schedule *s, const buffer_list *list, bool compiling,
                             weight_batch *batch, staging *stage, weight_lease *lease) {
    const model_state *model = batch->model;
    cache_outcome outcome = CACHE_MISS;
    NNC_TRY(allocate_on_devices(s, list, batch));
    if (cache_is_on(model)) {
        const bool verifies = compiling || settings_number(model->settings, "cache.verify");
        NNC_TRY(try_cache(s, list, verifies, batch, stage, &outcome));
        if (outcome == CACHE_MISS || (compiling && outcome == CACHE_HIT_BY_CONTENTS))
            lease->uncached = *list;
    }
    if (outcome == CACHE_MISS) {
        NNC_TRY(allocate_on_host(s, list, batch));
        NNC_TRY(pack_all(s, list, stage));
    }
    /* Packers give back large constants as they go; this takes the pages of the small ones. */
    files_give_back_all(model->files);
    for (size_t i = 0; i < list->count && !list->items[i]->space; i++)
        batch->weights.items[batch->weights.count++] =
            (weight){weight_id_of(s, list->items[i]), NULL, list->items[i]->fixed.base};
    qsort(batch->weights.items, batch->weights.count, sizeof(weight), weight_id_compare);
    return NNC_OK;
}

static nnc_status add_batch(weight_store *store, const schedule *s, const buffer_list *list,
                            bool compiling, weight_lease *lease) {
    model_state *model = s->graph->model;
    nnc_pool *pool = NULL;
    weight_batch *batch = pool_create_with(runtime_allocator(model->runtime), sizeof *batch, &pool);
    if (!batch)
        return NNC_ERROR_NO_MEMORY;
    *batch = (weight_batch){.next = store->batches, .model = model, .pool = pool};
    batch->weights.items = POOL_NEW(pool, weight, list->count);
    staging stage = {model};
    nnc_status status =
        batch->weights.items ? staging_begin(model, list, &stage) : NNC_ERROR_NO_MEMORY;
    if (status == NNC_OK)
        status = fill_batch(s, list, compiling, batch, &stage, lease);
    staging_end(&stage);
    if (status != NNC_OK) {
        destroy_batch(batch);
        return status;
    }
    store->batches = batch;
    return lease_batch(s, batch, lease);
}

nnc_status weights_acquire(weight_store *store, schedule *s, bool compiling, uint64_t context_bytes,
                           weight_lease *lease) {
    buffer_list missing = {0};
    NNC_TRY(find_missing(store, s, lease, &missing));
    if (!missing.count)
        return NNC_OK;
    for (size_t i = 0; i < missing.count; i++)
        lease->added_bytes += missing.items[i]->size;
    NNC_TRY(footprint_check(s->graph->model, saturated_sum(host_bytes(&missing), context_bytes),
                            context_bytes ? "its weights and a context" : "its weights"));
    return add_batch(store, s, &missing, compiling, lease);
}
