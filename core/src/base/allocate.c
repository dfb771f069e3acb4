/* The C library's allocator, checked allocation, and pools. */
#include "base/allocate.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/poison.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A pool's blocks grow with it. Under AddressSanitizer each allocation gets its own block, so that
 * overruns are seen. */
enum { SMALLEST_BLOCK = POISONS ? 0 : 1024, LARGEST_BLOCK = POISONS ? 0 : 32 * 1024 };

typedef struct pool_block {
    struct pool_block *next;
    max_align_t bytes[];
} pool_block;

struct nnc_pool {
    nnc_allocator allocator;
    pool_block *blocks;
    char *free_start;
    size_t free_size;
    size_t footprint;
};

static void *system_allocate(void *user, size_t size, size_t alignment) {
    (void)user;
    void *memory = NULL;
    if (alignment <= alignof(max_align_t))
        return malloc(size);
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

static void system_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

const nnc_allocator system_allocator = {system_allocate, system_release, NULL};

static bool array_size(size_t count, size_t size, size_t *bytes) {
    if (!__builtin_mul_overflow(count, size, bytes) && *bytes <= PTRDIFF_MAX / 2)
        return true;
    error_set(NNC_ERROR_NO_MEMORY, "out of memory: %zu items of %zu bytes are too many", count,
              size);
    return false;
}

void *heap_allocate_aligned(const nnc_allocator *allocator, size_t size, size_t alignment) {
    void *memory = allocator->allocate(allocator->user, size ? size : 1, alignment);
    if (!memory)
        error_set(NNC_ERROR_NO_MEMORY, "out of memory: could not allocate %zu bytes", size);
    return memory;
}

void *heap_allocate(const nnc_allocator *allocator, size_t count, size_t size) {
    size_t bytes = 0;
    if (!array_size(count, size, &bytes))
        return NULL;
    void *memory = heap_allocate_aligned(allocator, bytes, alignof(max_align_t));
    return memory ? memset(memory, 0, bytes) : NULL;
}

void heap_release(const nnc_allocator *allocator, void *memory) {
    if (memory)
        allocator->release(allocator->user, memory);
}

nnc_pool *pool_create(const nnc_allocator *allocator) {
    nnc_pool *pool = heap_allocate(allocator, 1, sizeof *pool);
    if (pool)
        pool->allocator = *allocator;
    return pool;
}

void pool_destroy(nnc_pool *pool) {
    if (!pool)
        return;
    const nnc_allocator allocator = pool->allocator;
    while (pool->blocks) {
        pool_block *block = pool->blocks;
        pool->blocks = block->next;
        heap_release(&allocator, block);
    }
    heap_release(&allocator, pool);
}

static void *add_block(nnc_pool *pool, size_t size) {
    pool_block *block = heap_allocate(&pool->allocator, 1, sizeof *block + size);
    if (!block)
        return NULL;
    block->next = pool->blocks;
    pool->blocks = block;
    pool->footprint += sizeof *block + size;
    return block->bytes;
}

size_t pool_footprint(const nnc_pool *pool) {
    return sizeof *pool + pool->footprint;
}

void *pool_allocate(nnc_pool *pool, size_t count, size_t size) {
    size_t bytes = 0;
    if (!array_size(count, size, &bytes))
        return NULL;
    const size_t unit = alignof(max_align_t);
    const size_t rounded = bytes ? round_up_to(bytes, unit) : unit;
    if (rounded > pool->free_size) {
        const size_t wanted = larger_of(pool->footprint / 2, SMALLEST_BLOCK);
        const size_t block_size = round_up_to(smaller_of(wanted, LARGEST_BLOCK), unit);
        if (rounded > block_size / 4)
            return add_block(pool, bytes);
        char *fresh = add_block(pool, block_size);
        if (!fresh)
            return NULL;
        pool->free_start = fresh;
        pool->free_size = block_size;
    }
    void *memory = pool->free_start;
    pool->free_start += rounded;
    pool->free_size -= rounded;
    return memory;
}

void *pool_create_with(const nnc_allocator *allocator, size_t size, nnc_pool **pool) {
    *pool = pool_create(allocator);
    void *object = *pool ? pool_allocate(*pool, 1, size) : NULL;
    if (!object) {
        pool_destroy(*pool);
        *pool = NULL;
    }
    return object;
}

void *pool_copy(nnc_pool *pool, const void *items, size_t count, size_t size) {
    void *copy = pool_allocate(pool, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *pool_text(nnc_pool *pool, const char *text) {
    return pool_copy(pool, text, strlen(text) + 1, 1);
}

char *pool_format(nnc_pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    const size_t size = length < 0 ? SIZE_MAX : (size_t)length + 1;
    char *text = pool_allocate(pool, size, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

nnc_status pool_reserve(nnc_pool *pool, void *items, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity)
        return NNC_OK;
    const size_t grown = needed > 2 * *capacity + 4 ? needed : 2 * *capacity + 4;
    void *moved = pool_allocate(pool, grown, size);
    if (!moved)
        return NNC_ERROR_NO_MEMORY;
    void *old = NULL;
    memcpy(&old, items, sizeof old);
    if (old)
        memcpy(moved, old, *capacity * size);
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
    return NNC_OK;
}
