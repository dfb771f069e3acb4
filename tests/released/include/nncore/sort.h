/* A stable sort that allocates nothing. Inline, and not part of the ABI. */
#ifndef NNCORE_SORT_H
#define NNCORE_SORT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A sort key, and the index of what it belongs to. */
typedef struct nnc_keyed {
    uint64_t key;
    uint32_t index;
} nnc_keyed;

/* Insertion sort, for nnc_sort(). */
static inline void nnc_sort_few(nnc_keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const nnc_keyed item = items[i];
        size_t slot = i;
        for (; slot > 0 && items[slot - 1].key > item.key; slot--)
            items[slot] = items[slot - 1];
        items[slot] = item;
    }
}

/* Sorts by ascending key, in linear time. `scratch` has room for `count` items too. To sort by
 * several keys, sort by each in turn, the weightiest last. */
static inline void nnc_sort(nnc_keyed *items, nnc_keyed *scratch, size_t count) {
    if (count <= 48) {
        nnc_sort_few(items, count);
        return;
    }
    /* Radix sort, eight bits a round, over only the bits in which keys differ. */
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    while (varying) {
        const int shift = __builtin_ctzll(varying);
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(items[i].key >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            scratch[starts[items[i].key >> shift & 255]++] = items[i];
        memcpy(items, scratch, count * sizeof *items);
        varying &= ~(UINT64_C(255) << shift);
    }
}

/* Sorts `order`, an array of indices, by `key_of`, an expression of the index `variable`.
 * `scratch` has room for twice `count` items. */
#define NNC_SORT_BY(order, count, scratch, variable, key_of)                                       \
    do {                                                                                           \
        for (size_t nnc_at = 0; nnc_at < (count); nnc_at++) {                                      \
            const uint32_t variable = (order)[nnc_at];                                             \
            (scratch)[nnc_at] = (nnc_keyed){(key_of), variable};                                   \
        }                                                                                          \
        nnc_sort((scratch), (scratch) + (count), (count));                                         \
        for (size_t nnc_at = 0; nnc_at < (count); nnc_at++)                                        \
            (order)[nnc_at] = (scratch)[nnc_at].index;                                             \
    } while (0)

/* The first of the sorted items whose key is at least `key`, or `count`. */
static inline size_t nnc_search(const nnc_keyed *items, size_t count, uint64_t key) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (items[middle].key < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#endif
