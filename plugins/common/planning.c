#include "common/planning.h"

nnc_status planning_begin(planning *job, const nnc_host *host, const nnc_plan_request *request) {
    *job = (planning){.host = host, .request = request, .count = request->record_count};
    PLANNING_ARRAY(job, job->scratch, 4 * (size_t)job->count);
    return NNC_OK;
}

nnc_status planning_indices(const planning *job, uint32_t **order) {
    PLANNING_ARRAY(job, *order, job->count);
    for (uint32_t i = 0; i < job->count; i++)
        (*order)[i] = i;
    return NNC_OK;
}

nnc_status planning_by_first(const planning *job, uint32_t **order) {
    NNC_TRY(planning_indices(job, order));
    NNC_SORT_BY(*order, job->count, job->scratch, i, record_at(job, i)->first);
    return NNC_OK;
}

nnc_status planning_by_size(const planning *job, uint32_t **order) {
    NNC_TRY(planning_indices(job, order));
    NNC_SORT_BY(*order, job->count, job->scratch, i, ~record_at(job, i)->size);
    return NNC_OK;
}

nnc_status planning_sections(const planning *job, sections *time) {
    PLANNING_ARRAY(job, time->begin, job->count);
    PLANNING_ARRAY(job, time->end, job->count);
    nnc_keyed *events = job->scratch;
    const size_t count = 2 * (size_t)job->count;
    for (uint32_t i = 0; i < job->count; i++) {
        events[i] = (nnc_keyed){2 * (uint64_t)record_at(job, i)->first, i};
        events[job->count + i] = (nnc_keyed){2 * (uint64_t)record_at(job, i)->horizon + 1, i};
    }
    nnc_sort(events, events + count, count);
    /* A section closes wherever an end follows a start. */
    time->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (events[i].key & 1) {
            time->count += !(events[i - 1].key & 1);
            time->end[events[i].index] = time->count;
        } else {
            time->begin[events[i].index] = time->count;
        }
    }
    return NNC_OK;
}

nnc_status planning_too_slow(const planning *job) {
    return job->host->fail(NNC_ERROR_UNSUPPORTED, "it would take too long, unless asked for");
}
