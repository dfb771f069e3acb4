/* What a search may spend, and its seeded chance. */
#ifndef PLANNER_SEARCH_EFFORT_H
#define PLANNER_SEARCH_EFFORT_H

#include "common/planning.h"

/* A step is about one look at a piece or a section. */
typedef struct effort {
    const nnc_plan_request *request;
    uint64_t steps;
    uint64_t step_limit;
    uint64_t next_look; /* at the clock */
    double start;
    double next_report;
    bool spent;
    uint64_t random_state;
    nnc_plan_progress progress;
} effort;

nnc_status effort_begin(const planning *job, effort *work);

/* Checks the limits, and now and then tells the observer. */
void effort_look(effort *work);

static inline bool effort_is_spent(effort *work) {
    if (work->steps >= work->next_look)
        effort_look(work);
    return work->spent;
}

/* At least 0 and below 1. */
double effort_random(effort *work);

#endif
