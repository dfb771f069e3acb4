/* Small integers, each a member at most once, in the order of a pair of keys. Calls take
 * logarithmic time and return NO_INDEX for no member. No two members have the same pair. */
#ifndef PLUGINS_COMMON_ORDERED_SET_H
#define PLUGINS_COMMON_ORDERED_SET_H

#include "common/planning.h"

typedef struct set_node {
    uint64_t major;
    uint64_t minor;
    uint32_t children[2];
} set_node;

typedef struct ordered_set {
    set_node *nodes; /* by member */
    uint32_t root;
} ordered_set;

/* An empty set for members below the number of records. */
nnc_status set_create(const planning *job, ordered_set *set);
void set_insert(ordered_set *set, uint32_t member, uint64_t major, uint64_t minor);
void set_remove(ordered_set *set, uint32_t member);

/* The first member at or after these keys, and the last one before them. */
uint32_t set_from(const ordered_set *set, uint64_t major, uint64_t minor);
uint32_t set_before(const ordered_set *set, uint64_t major, uint64_t minor);

static inline uint32_t set_next(const ordered_set *set, uint32_t member) {
    return set_from(set, set->nodes[member].major, set->nodes[member].minor + 1);
}

static inline uint32_t set_previous(const ordered_set *set, uint32_t member) {
    return set_before(set, set->nodes[member].major, set->nodes[member].minor);
}

#endif
