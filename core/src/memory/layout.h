/* From a planner's answer to arenas. */
#ifndef CORE_MEMORY_LAYOUT_H
#define CORE_MEMORY_LAYOUT_H

#include "memory/reduce.h"

typedef struct part_layout {
    nnc_arena *arenas;
    uint32_t arena_count;
    nnc_placement *places; /* one for each unit of the part */
    uint64_t bytes;
} part_layout;

/* An arena for each object that has tenants. Layouts live in the request's pool. */
nnc_status layout_objects(const plan_part *part, const reduction *reduced, const uint32_t *objects,
                          part_layout *layout);

/* As few arenas as the largest allocation allows. */
nnc_status layout_offsets(const plan_part *part, const reduction *reduced, const uint64_t *offsets,
                          part_layout *layout);

/* Turns a layout of objects into one of offsets, with the objects end to end. */
void layout_join(const plan_problem *problem, const plan_part *part, part_layout *layout);

#endif
