/* A part, as a planner that understands only some things gets to see it. */
#ifndef CORE_PLAN_REDUCE_H
#define CORE_PLAN_REDUCE_H

#include "plan/problem.h"

typedef struct reduction {
    nnc_plan_request request; /* first, so that precedes() finds the rest */
    const plan_problem *problem;
    plan_unit *units;   /* behind the records */
    plan_share *shares; /* for each unit of the part: its record, and its offset there */
    bool lossless;      /* every plan of the part is one of the records too */
} reduction;

/* Fills in the request up to its lower bound, for objects or for offsets. */
nnc_status reduce_part(const plan_problem *problem, const plan_part *part, uint32_t understands,
                       bool objects, nnc_pool *pool, reduction *reduced);

#endif
