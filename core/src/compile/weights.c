/* Packs weights, or maps them from the cache, and shares them within a model. */
#include "compile/weights.h"

#include "base/error.h"
#include "compile/cache/model_entries.h"
#include "ir/files.h"
#include "ir/identity.h"

#include <stdlib.h>

typedef struct weight {
    weight_id id;
    const target *device;
    void *base; /* an address, or the device's handle */
} weight;

struct weight_batch {
    weight_batch *next;
    const nnc_allocator *allocator;
    nnc_pool *pool;
    size_t leases;
    pages block;
    LIST(weight) weights; /* by id */
};

/* Where bytes pass through the host on their way to or from a device. */
typedef struct staging {
    const nnc_allocator *allocator;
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
    pages_release(stage->allocator, &stage->bytes);
}

static nnc_status staging_begin(const schedule *s, staging *stage) {
    *stage = (staging){.allocator = runtime_allocator(s->graph->model->runtime)};
    uint64_t largest = 0;
    for (size_t i = 0; i < s->weights.count; i++)
        if (weights_at(s, i)->space && weights_at(s, i)->size > largest)
            largest = weights_at(s, i)->size;
    return pages_allocate(stage->allocator, largest, false, &stage->bytes);
}

/* Uploads `from` to a buffer's device, or for NULL downloads the buffer to the staging bytes. */
static nnc_status transfer(staging *stage, const buffer *b, const void *from) {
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
    NNC_TRY(from ? device->upload(backend, stage->queue, handle, 0, from, b->size)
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
    pages_release(batch->allocator, &batch->block);
    pool_destroy(batch->pool);
}

void weights_trim(weight_store *store) {
    for (weight_batch **link = &store->batches; *link;) {
        weight_batch *batch = *link;
        if (batch->leases) {
            link = &batch->next;
        } else {
            *link = batch->next;
            destroy_batch(batch);
        }
    }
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

/* ---- Packing ---- */

static nnc_status pack(const schedule *s, const buffer *b, void *destination) {
    const nnc_status status =
        b->weights.pack(b->packer ? b->packer->host : NULL, b->weights.data, destination);
    model_drop_folded_values(s->graph->model);
    return error_explain(status, "packing the weights of %s", s->tasks.items[b->first].report.name);
}

static nnc_status add_to_device(const schedule *s, buffer *b, const char *cached,
                                weight_batch *batch, staging *stage) {
    const nnc_buffer_spec spec = {.struct_size = sizeof spec,
                                  .name = b->name,
                                  .memory_type = s->spaces.items[b->space].type,
                                  .size = b->size ? b->size : 1};
    NNC_TRY(b->packer->info.device->allocate(b->packer->backend, &spec, &b->fixed.base));
    batch->weights.items[batch->weights.count++] =
        (weight){weight_id_of(s, b), b->packer, b->fixed.base};
    if (!cached)
        NNC_TRY(pack(s, b, stage->bytes.start));
    return transfer(stage, b, cached ? cached : stage->bytes.start);
}

/* `cached` is the payload of the schedule's cache entry, or NULL to pack into the batch's block. */
static nnc_status fill_batch(const schedule *s, const char *cached, weight_batch *batch,
                             staging *stage) {
    char *next = batch->block.start;
    for (size_t i = 0; i < s->weights.count; i++) {
        buffer *b = weights_at(s, i);
        if (!b->fixed.base && b->space) {
            NNC_TRY(add_to_device(s, b, cached, batch, stage));
        } else if (!b->fixed.base) {
            b->fixed.base = cached ? (char *)cached : next;
            batch->weights.items[batch->weights.count++] =
                (weight){weight_id_of(s, b), NULL, b->fixed.base};
            NNC_TRY(cached ? NNC_OK : pack(s, b, next));
            next += align_to_line(b->size);
        }
        cached = cached ? cached + align_to_line(b->size) : NULL;
    }
    /* Packers give back large constants as they go; this takes the pages of the small ones. */
    files_give_back_all(s->graph->model->files);
    qsort(batch->weights.items, batch->weights.count, sizeof(weight), weight_id_compare);
    return NNC_OK;
}

/* Of all the weights, or of those that the host lacks. Saturates, which no allocation survives. */
static uint64_t total_size(const schedule *s, bool only_missing) {
    uint64_t total = 0;
    for (size_t i = 0; i < s->weights.count && total <= INT64_MAX; i++) {
        const buffer *b = weights_at(s, i);
        total += only_missing && (b->space || b->fixed.base) ? 0 : align_to_line(b->size);
    }
    return total;
}

/* Takes over the entry's mapping if host weights are to be read there. */
static nnc_status build_batch(const schedule *s, cache_entry *entry, size_t missing,
                              weight_batch *batch) {
    nnc_runtime *runtime = s->graph->model->runtime;
    batch->weights.items = POOL_NEW(batch->pool, weight, missing);
    if (!batch->weights.items)
        return NNC_ERROR_NO_MEMORY;
    if (!entry->payload) {
        NNC_TRY(pages_allocate(runtime_allocator(runtime), total_size(s, true),
                               s->thrift == NNC_THRIFT_NONE, &batch->block));
    } else if (total_size(s, true)) {
        batch->block = entry->mapping;
        entry->mapping = (pages){0};
    }
    staging stage;
    NNC_TRY(staging_begin(s, &stage));
    threads_hold(runtime_threads(runtime));
    const nnc_status status = fill_batch(s, entry->payload, batch, &stage);
    threads_release(runtime_threads(runtime));
    staging_end(&stage);
    return status;
}

static nnc_status add_batch(weight_store *store, const schedule *s, cache_entry *entry,
                            size_t missing, weight_lease *lease) {
    const nnc_allocator *allocator = runtime_allocator(s->graph->model->runtime);
    nnc_pool *pool = NULL;
    weight_batch *batch = pool_create_with(allocator, sizeof *batch, &pool);
    if (!batch)
        return NNC_ERROR_NO_MEMORY;
    *batch = (weight_batch){.next = store->batches, .allocator = allocator, .pool = pool};
    const nnc_status status = build_batch(s, entry, missing, batch);
    if (status != NNC_OK) {
        destroy_batch(batch);
        return status;
    }
    store->batches = batch;
    return lease_batch(s, batch, lease);
}

/* ---- The cache ---- */

static cache_name name_weights(const schedule *s) {
    uint64_t key = NNC_HASH_SEED;
    const target *previous = NULL;
    for (size_t i = 0; i < s->weights.count; i++) {
        const buffer *b = weights_at(s, i);
        const weight_id id = weight_id_of(s, b);
        key = hash_word(hash_word(hash_word(key, id.key), id.size), id.type * 2 + !b->packer);
        if (!b->packer || b->packer == previous)
            continue;
        previous = b->packer;
        key = cache_hash_text(key, previous->table->target);
        key = cache_hash_text(cache_hash_plugin(key, previous->plugin), previous->info.description);
    }
    return (cache_name){s->graph->model, CACHE_WEIGHTS, key};
}

nnc_status weights_store(const schedule *s) {
    const cache_name name = name_weights(s);
    cache_writer writer;
    staging stage;
    NNC_TRY(cache_begin(&writer, &name));
    nnc_status status = staging_begin(s, &stage);
    for (size_t i = 0; status == NNC_OK && i < s->weights.count; i++) {
        const buffer *b = weights_at(s, i);
        if (b->space)
            status = transfer(&stage, b, NULL);
        if (status == NNC_OK)
            status = cache_append(&writer, b->space ? stage.bytes.start : b->fixed.base, b->size);
    }
    staging_end(&stage);
    return cache_finish(&writer, status);
}

nnc_status weights_acquire(weight_store *store, schedule *s, bool verify, weight_lease *lease) {
    const model_state *model = s->graph->model;
    size_t missing = s->weights.count;
    for (weight_batch *batch = store->batches; batch && missing; batch = batch->next) {
        const size_t before = missing;
        find_in_batch(s, batch, &missing);
        if (missing < before)
            NNC_TRY(lease_batch(s, batch, lease));
    }
    for (size_t i = 0; missing && i < s->weights.count; i++)
        lease->added_bytes += weights_at(s, i)->fixed.base ? 0 : weights_at(s, i)->size;
    cache_entry entry = {0};
    if (s->weights.count && cache_is_on(model)) {
        const cache_name name = name_weights(s);
        entry = cache_open(&name, verify);
    }
    if (entry.size != total_size(s, false))
        entry.payload = NULL;
    lease->cached = entry.payload || !s->weights.count;
    const nnc_status status = missing ? add_batch(store, s, &entry, missing, lease) : NNC_OK;
    pages_release(runtime_allocator(model->runtime), &entry.mapping);
    return status;
}
