/* From a planner's answer to arenas. */
#ifndef CORE_PLAN_LAYOUT_H
#define CORE_PLAN_LAYOUT_H

#include "plan/reduce.h"

typedef struct part_layout {
    nnc_arena *arenas;
    uint32_t arena_count;
    nnc_placement *places; /* one for each unit of the part */
    uint64_t bytes;
} part_layout;

/* Fills in the places, and makes an arena, in the request's pool, of each object with tenants. */
nnc_status layout_objects(const plan_part *part, const reduction *reduced, const uint32_t *objects,
                          part_layout *layout);

/* Turns the places in a layout of objects into offsets, with the objects end to end. */
void layout_join(const plan_part *part, const part_layout *layout);

/* Fills in the places' offsets. */
nnc_status layout_offsets(const plan_part *part, const reduction *reduced, const uint64_t *offsets,
                          const part_layout *layout);

/* Makes one arena for places that have only offsets, or more if the largest allocation demands. */
nnc_status layout_split(const plan_problem *problem, const plan_part *part, nnc_pool *pool,
                        part_layout *layout);

#endif
