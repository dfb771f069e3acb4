/* Open addressing, in a table that is at most half full. */
#include "base/key_map.h"

#include "base/numbers.h"

#include <nncore/util.h>

typedef struct key_slot {
    uint64_t key;
    uint32_t number;
    bool is_used;
} key_slot;

static key_slot *find_slot(const key_map *self, uint64_t key) {
    for (uint64_t at = key;; at++) {
        key_slot *slot = &self->slots[at & (self->slot_count - 1)];
        if (!slot->is_used || slot->key == key)
            return slot;
    }
}

static nnc_status grow(key_map *self, nnc_pool *pool) {
    key_map larger = {.slot_count = larger_of(2 * self->slot_count, 16), .count = self->count};
    larger.slots = POOL_NEW(pool, key_slot, larger.slot_count);
    if (!larger.slots)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].is_used)
            *find_slot(&larger, self->slots[i].key) = self->slots[i];
    *self = larger;
    return NNC_OK;
}

nnc_status key_map_number(key_map *self, nnc_pool *pool, uint64_t key, uint32_t *number) {
    if (2 * self->count >= self->slot_count)
        NNC_TRY(grow(self, pool));
    key_slot *slot = find_slot(self, key);
    if (!slot->is_used)
        *slot = (key_slot){key, (uint32_t)self->count++, true};
    *number = slot->number;
    return NNC_OK;
}

bool key_map_find(const key_map *self, uint64_t key, uint32_t *number) {
    const key_slot *slot = self->count ? find_slot(self, key) : NULL;
    *number = slot ? slot->number : 0;
    return slot && slot->is_used;
}
