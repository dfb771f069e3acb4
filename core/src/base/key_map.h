/* A hash table from keys that are hashes already to small numbers. */
#ifndef CORE_BASE_KEY_MAP_H
#define CORE_BASE_KEY_MAP_H

#include "base/allocate.h"

#include <stdbool.h>

/* All zeros is an empty one. */
typedef struct key_map {
    struct key_slot *slots;
    size_t slot_count; /* a power of two */
    size_t count;
} key_map;

/* Numbers the keys from zero in the order that they are first seen, so a new key's number is
 * `count` as it was before the call. */
nnc_status key_map_number(key_map *self, nnc_pool *pool, uint64_t key, uint32_t *number);

/* False for a key that has no number. */
bool key_map_find(const key_map *self, uint64_t key, uint32_t *number);

#endif
