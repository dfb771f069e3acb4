/* What is in use at each task, largest first. Records count as in use up to their horizon. */
#ifndef PLANNER_GREEDY_PROFILES_H
#define PLANNER_GREEDY_PROFILES_H

#include "common/planning.h"

typedef struct profiles {
    uint32_t record_count;
    struct profile_entry {
        uint32_t first;
        uint32_t length; /* horizon - first */
        uint32_t record;
    } * by_size;
    /* Those at which a record starts. Any other has only some of the records of the one before. */
    uint32_t *tasks;
    uint32_t task_count;
    uint32_t *live; /* the result of task_profile() */
} profiles;

nnc_status profiles_create(const planning *job, profiles *all);

/* Lists the task's records by descending size, then index, and returns how many there are. */
uint32_t task_profile(const profiles *all, uint32_t task);

/* For each k, the largest k-th entry of any profile; zero past the longest. */
nnc_status positional_maximums(const planning *job, const profiles *all, uint64_t **maximums);

#endif
