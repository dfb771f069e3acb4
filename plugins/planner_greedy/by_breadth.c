/* Objects for the records of the fullest task first. */
#include "profiles.h"
#include "strategies.h"
#include "tenancy.h"

static uint64_t task_breadth(const planning *job, const profiles *all, uint32_t task) {
    uint64_t breadth = 0;
    for (uint32_t k = task_profile(all, task); k-- > 0;)
        breadth += record_at(job, all->live[k])->size;
    return breadth;
}

/* The smallest free object that is large enough, else the largest, else a new one. */
static uint32_t best_object(const shared_object *shared, uint32_t count, const nnc_record *record) {
    uint32_t best = count;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t size = shared[i].size;
        const bool better =
            best == count ||
            (shared[best].size < record->size ? size > shared[best].size
                                              : size >= record->size && size < shared[best].size);
        if (better && object_distance(&shared[i], lifetime_of(record)) != FAR_APART)
            best = i;
    }
    return best;
}

nnc_status objects_by_breadth(const nnc_host *host, const nnc_plan_request *request,
                              uint32_t *objects) {
    planning job;
    profiles all;
    shared_object *shared = NULL;
    NNC_TRY(planning_begin(&job, host, request));
    NNC_TRY(profiles_create(&job, &all));
    PLANNING_ARRAY(&job, shared, job.count);
    NNC_SORT_BY(all.tasks, all.task_count, job.scratch, task, ~task_breadth(&job, &all, task));
    for (uint32_t i = 0; i < job.count; i++)
        objects[i] = NO_INDEX;
    uint32_t object_count = 0;
    for (uint32_t i = 0; i < all.task_count; i++) {
        const uint32_t live_count = task_profile(&all, all.tasks[i]);
        for (uint32_t k = 0; k < live_count; k++) {
            const uint32_t index = all.live[k];
            if (objects[index] != NO_INDEX)
                continue;
            objects[index] = best_object(shared, object_count, record_at(&job, index));
            object_count += objects[index] == object_count;
            NNC_TRY(object_admit(&job, &shared[objects[index]], record_at(&job, index)));
        }
    }
    return NNC_OK;
}
