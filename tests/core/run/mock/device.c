/* The mock devices, each under one lock. Their memory is the C library's, as a driver's would be.
 */
#include "mock.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_QUEUES = 64, QUEUE_LENGTH = 512 };

typedef struct block {
    char *bytes;
    uint64_t size;
    bool imported;
    int mappings;
} block;

/* What a mapping of distant memory has before its bytes. */
typedef struct shadow {
    uint64_t offset;
    uint64_t size;
    uint64_t access;
} shadow;

typedef struct fence {
    struct queue *queue;
    uint64_t position;
} fence;

typedef struct command {
    enum { COMPUTE, COPY, ZERO, UNMAP, WAIT } kind;
    const mock_kernel *kernel;
    block *blocks[MOCK_USES];
    void *addresses[MOCK_USES];
    uint64_t size;
    fence awaited;
} command;

typedef struct queue {
    uint64_t added;
    uint64_t done;
    command commands[QUEUE_LENGTH];
} queue;

struct mock_hardware {
    pthread_mutex_t lock;
    bool shares_host_memory;
    nnc_memory_type types[2];
    const nnc_memory_type *type_list[2];
    nnc_device device;
    queue *queues[MOST_QUEUES];
    size_t queue_limit;
    uint32_t random;
};

static void finish_unmapping(const struct mock_hardware *h, block *b, void *address) {
    b->mappings--;
    mock.live--;
    if (h->shares_host_memory)
        return;
    shadow *head = (shadow *)address - 1;
    if (head->access & NNC_WRITE)
        memcpy(b->bytes + head->offset, address, head->size);
    free(head);
}

/* As in OpenCL, no kernel may be free to use an allocation while another queue's writes to it. */
static bool races(const struct mock_hardware *h, const queue *own, const command *c) {
    for (size_t k = 0; k < h->queue_limit; k++) {
        const queue *q = h->queues[k];
        const command *next =
            q && q != own && q->done < q->added ? &q->commands[q->done % QUEUE_LENGTH] : NULL;
        for (size_t i = 0; next && next->kind == COMPUTE && i < MOCK_USES; i++)
            if (next->blocks[i] == c->blocks[2])
                return true;
    }
    return false;
}

/* Runs the queue's next command unless a fence holds it back. */
static void advance(const struct mock_hardware *h, queue *q) {
    const command *c = q && q->done < q->added ? &q->commands[q->done % QUEUE_LENGTH] : NULL;
    if (!c || (c->kind == WAIT && c->awaited.queue->done < c->awaited.position))
        return;
    /* As in OpenCL, a kernel must not write to an allocation of which any part is mapped. */
    mock.broken += c->kind == COMPUTE && (c->blocks[2]->mappings || races(h, q, c));
    if (c->kind == COMPUTE)
        mock_compute(c->kernel, c->addresses);
    else if (c->kind == COPY)
        memcpy(c->addresses[0], c->addresses[1], c->size);
    else if (c->kind == ZERO)
        memset(c->addresses[0], 0, c->size);
    else if (c->kind == UNMAP)
        finish_unmapping(h, c->blocks[0], c->addresses[0]);
    q->done++;
}

/* In bursts, so that one queue gets far ahead of another. */
static void drain(struct mock_hardware *h, queue *q) {
    while (q->done < q->added) {
        h->random = h->random * 1664525 + 1013904223;
        for (uint32_t burst = 1 + (h->random >> 28); burst > 0; burst--)
            advance(h, h->queues[(h->random >> 12) % h->queue_limit]);
    }
}

static nnc_status push(mock_backend *self, queue *q, command c) {
    NNC_TRY(mock_call(self));
    pthread_mutex_lock(&self->hardware->lock);
    if (q->added - q->done == QUEUE_LENGTH)
        drain(self->hardware, q);
    q->commands[q->added++ % QUEUE_LENGTH] = c;
    pthread_mutex_unlock(&self->hardware->lock);
    return NNC_OK;
}

static char *within(block *b, uint64_t offset, uint64_t size) {
    mock.broken += offset + size > b->size;
    return b->bytes + offset;
}

nnc_status mock_enqueue(const nnc_call *call) {
    command c = {COMPUTE, call->data};
    for (size_t i = 0; i < MOCK_USES; i++) {
        c.blocks[i] = call->buffers[i];
        c.addresses[i] = c.blocks[i] ? within(c.blocks[i], call->offsets[i], 0) : NULL;
    }
    return push(c.kernel->owner, call->queue, c);
}

static nnc_status new_block(void *backend, block made, void **handle) {
    block *b =
        mock_call(backend) == NNC_OK ? malloc(sizeof *b + (made.imported ? 0 : made.size)) : NULL;
    if (!b)
        return NNC_ERROR_DEVICE;
    *b = made;
    if (!made.imported)
        b->bytes = memset(b + 1, 0xff, made.size);
    mock.live++;
    *handle = b;
    return NNC_OK;
}

static nnc_status allocate(void *backend, const nnc_buffer_spec *spec, void **handle) {
    const bool image = spec->memory_type == MOCK_IMAGES;
    const uint64_t size = image ? spec->extent[0] * spec->extent[1] * sizeof(float) : spec->size;
    mock.images += image;
    mock.broken += size == 0 || size > MOCK_LARGEST_ALLOCATION;
    return new_block(backend, (block){.size = size}, handle);
}

static nnc_status import(void *backend, void *native, uint64_t size, void **handle) {
    return new_block(backend, (block){native, size, true}, handle);
}

static void release(void *backend, void *object) {
    (void)backend;
    mock.live--;
    free(object);
}

static void *native_object(void *backend, const char *name) {
    (void)backend;
    return strcmp(name, "state") == 0 ? &mock : NULL;
}

static nnc_status create_queue(void *backend, void **result) {
    struct mock_hardware *h = ((mock_backend *)backend)->hardware;
    NNC_TRY(mock_call(backend));
    queue *q = *result = malloc(sizeof *q);
    if (!q)
        return NNC_ERROR_DEVICE;
    q->added = q->done = 0;
    pthread_mutex_lock(&h->lock);
    size_t slot = 0;
    while (slot < MOST_QUEUES - 1 && h->queues[slot])
        slot++;
    h->queues[slot] = q;
    h->queue_limit += slot == h->queue_limit;
    pthread_mutex_unlock(&h->lock);
    mock.live++;
    return NNC_OK;
}

static void destroy_queue(void *backend, void *q) {
    struct mock_hardware *h = ((mock_backend *)backend)->hardware;
    pthread_mutex_lock(&h->lock);
    mock.broken += ((queue *)q)->done != ((queue *)q)->added;
    for (size_t slot = 0; slot < h->queue_limit; slot++)
        h->queues[slot] = h->queues[slot] == q ? NULL : h->queues[slot];
    pthread_mutex_unlock(&h->lock);
    release(backend, q);
}

static nnc_status finish(void *backend, void *q) {
    struct mock_hardware *h = ((mock_backend *)backend)->hardware;
    pthread_mutex_lock(&h->lock);
    drain(h, q);
    pthread_mutex_unlock(&h->lock);
    mock.host_waits++;
    return mock_call(backend);
}

static nnc_status map(void *backend, void *q, void *handle, uint64_t offset, uint64_t size,
                      uint32_t access, void **address) {
    struct mock_hardware *h = ((mock_backend *)backend)->hardware;
    NNC_TRY(finish(backend, q));
    *address = within(handle, offset, size);
    if (!h->shares_host_memory) {
        shadow *head = malloc(sizeof *head + size);
        if (!head)
            return NNC_ERROR_DEVICE;
        *head = (shadow){offset, size, access};
        *address = memcpy(head + 1, *address, size);
    }
    if (!(access & NNC_READ))
        memset(*address, 0xff, size);
    pthread_mutex_lock(&h->lock);
    ((block *)handle)->mappings++;
    pthread_mutex_unlock(&h->lock);
    mock.live++;
    mock.maps++;
    return NNC_OK;
}

static nnc_status unmap(void *backend, void *q, void *handle, void *address) {
    return push(backend, q, (command){UNMAP, .blocks = {handle}, .addresses = {address}});
}

static nnc_status upload(void *backend, void *q, void *handle, uint64_t offset, const void *from,
                         uint64_t size) {
    mock.copies++;
    return push(
        backend, q,
        (command){COPY, .addresses = {within(handle, offset, size), (void *)from}, .size = size});
}

static nnc_status download(void *backend, void *q, void *handle, uint64_t offset, void *to,
                           uint64_t size) {
    mock.copies++;
    return push(backend, q,
                (command){COPY, .addresses = {to, within(handle, offset, size)}, .size = size});
}

static nnc_status zero(void *backend, void *q, void *handle, uint64_t offset, uint64_t size) {
    return push(backend, q,
                (command){ZERO, .addresses = {within(handle, offset, size)}, .size = size});
}

static nnc_status signal_fence(void *backend, void *q, void **result) {
    NNC_TRY(mock_call(backend));
    fence *f = *result = malloc(sizeof *f);
    if (!f)
        return NNC_ERROR_DEVICE;
    *f = (fence){q, ((queue *)q)->added};
    mock.live++;
    mock.fences++;
    return NNC_OK;
}

static nnc_status wait_for_fence(void *backend, void *q, void *f) {
    return push(backend, q, (command){WAIT, .awaited = *(fence *)f});
}

nnc_status mock_open_hardware(mock_backend *self, bool shares_host_memory) {
    struct mock_hardware *h = self->hardware = self->host->allocate(self->host, 1, sizeof *h);
    if (!h)
        return NNC_ERROR_NO_MEMORY;
    pthread_mutex_init(&h->lock, NULL);
    h->shares_host_memory = shares_host_memory;
    h->types[0] = (nnc_memory_type){sizeof *h->types, NNC_SIZE_BYTES, "bytes", MOCK_ALIGNMENT,
                                    MOCK_LARGEST_ALLOCATION};
    h->types[1] = (nnc_memory_type){sizeof *h->types,        NNC_SIZE_2D,  "images", 1,
                                    MOCK_LARGEST_ALLOCATION, sizeof(float)};
    h->type_list[0] = &h->types[0];
    h->type_list[1] = &h->types[1];
    h->device = (nnc_device){sizeof h->device, 2,       h->type_list,  allocate,
                             import,           release, native_object, create_queue,
                             destroy_queue,    map,     unmap,         upload,
                             download,         zero,    finish,        signal_fence,
                             wait_for_fence,   release};
    self->info.device = &h->device;
    return NNC_OK;
}

void mock_close_hardware(mock_backend *self) {
    if (self->hardware)
        pthread_mutex_destroy(&self->hardware->lock);
    self->host->release(self->host, self->hardware);
}
