/* All of the core's memory comes through here. Calls that fail, or whose size overflows, set the
 * error message; those that return a pointer then return NULL, for NNC_ERROR_NO_MEMORY. */
#ifndef CORE_BASE_ALLOCATE_H
#define CORE_BASE_ALLOCATE_H

#include <nncore/nncore.h>
#include <nncore/plugin.h>

extern const nnc_allocator system_allocator;

/* Zeroed, and aligned for any basic type. */
void *heap_allocate(const nnc_allocator *allocator, size_t count, size_t size);
/* Not zeroed, so that pages stay untouched until they are used. */
void *heap_allocate_aligned(const nnc_allocator *allocator, size_t size, size_t alignment);
void heap_release(const nnc_allocator *allocator, void *memory);

/* A pool frees everything that came from it when it is destroyed. Its memory is zeroed. */
nnc_pool *pool_create(const nnc_allocator *allocator);
/* A new pool and the object of `size` bytes in it that is to own it; on failure, neither. */
void *pool_create_with(const nnc_allocator *allocator, size_t size, nnc_pool **pool);
void pool_destroy(nnc_pool *pool);
/* The bytes that it has taken from its allocator. */
size_t pool_footprint(const nnc_pool *pool);
void *pool_allocate(nnc_pool *pool, size_t count, size_t size);
void *pool_copy(nnc_pool *pool, const void *items, size_t count, size_t size);
char *pool_text(nnc_pool *pool, const char *text);
char *pool_format(nnc_pool *pool, const char *format, ...) NNC_PRINTF(2);
/* Makes room for `needed` items in the array whose pointer is at `items`, which may move. */
nnc_status pool_reserve(nnc_pool *pool, void *items, size_t *capacity, size_t needed, size_t size);

#define POOL_NEW(pool, type, count) ((type *)pool_allocate(pool, count, sizeof(type)))

/* A growing array in a pool. All zeros is an empty one. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define LIST_RESERVE(pool, list, needed)                                                           \
    pool_reserve(pool, &(list)->items, &(list)->capacity, needed, sizeof *(list)->items)

/* Appends a value and gives a status. */
#define LIST_PUSH(pool, list, ...)                                                                 \
    (LIST_RESERVE(pool, list, (list)->count + 1) == NNC_OK                                         \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, NNC_OK)                 \
         : NNC_ERROR_NO_MEMORY)

#endif
