/* Listing each task's records, and the largest at each position in those lists. */
#include "profiles.h"

nnc_status profiles_create(const planning *job, profiles *all) {
    *all = (profiles){.record_count = job->count};
    NNC_TRY(planning_by_size(job, &all->live));
    NNC_TRY(planning_by_first(job, &all->tasks));
    PLANNING_ARRAY(job, all->by_size, job->count);
    for (uint32_t i = 0; i < job->count; i++) {
        const nnc_record *record = record_at(job, all->live[i]);
        all->by_size[i] =
            (struct profile_entry){record->first, record->horizon - record->first, all->live[i]};
        const uint32_t task = record_at(job, all->tasks[i])->first;
        if (i == 0 || task != all->tasks[all->task_count - 1])
            all->tasks[all->task_count++] = task;
    }
    return NNC_OK;
}

uint32_t task_profile(const profiles *all, uint32_t task) {
    const struct profile_entry *end = all->by_size + all->record_count;
    uint32_t *live = all->live;
    for (const struct profile_entry *entry = all->by_size; entry < end; entry++)
        if (task - entry->first <= entry->length)
            *live++ = entry->record;
    return (uint32_t)(live - all->live);
}

nnc_status positional_maximums(const planning *job, const profiles *all, uint64_t **maximums) {
    PLANNING_ARRAY(job, *maximums, (size_t)job->count + 1);
    for (uint32_t i = 0; i < all->task_count; i++) {
        const uint32_t count = task_profile(all, all->tasks[i]);
        for (uint32_t k = 0; k < count; k++)
            (*maximums)[k] = most_bytes((*maximums)[k], record_at(job, all->live[k])->size);
    }
    return NNC_OK;
}
