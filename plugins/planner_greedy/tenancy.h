/* Objects that take tenants in any order of time. */
#ifndef PLANNER_GREEDY_TENANCY_H
#define PLANNER_GREEDY_TENANCY_H

#include "common/planning.h"

#define FAR_APART UINT32_MAX

typedef struct lifetime {
    uint32_t first;
    uint32_t last;
} lifetime;

typedef struct shared_object {
    uint64_t size;
    lifetime *tenants; /* in order of time */
    size_t count;
    size_t capacity;
} shared_object;

static inline lifetime lifetime_of(const nnc_record *record) {
    return (lifetime){record->first, record->horizon};
}

/* The later one's first task less the earlier one's last; FAR_APART if they overlap. */
static inline uint32_t lifetime_distance(lifetime a, lifetime b) {
    if (a.last < b.first)
        return b.first - a.last;
    return b.last < a.first ? a.first - b.last : FAR_APART;
}

/* To the nearest tenant; FAR_APART if one overlaps. */
uint32_t object_distance(const shared_object *object, lifetime life);

/* Grows the object if need be. */
nnc_status object_admit(const planning *job, shared_object *object, const nnc_record *record);

#endif
