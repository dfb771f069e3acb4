/* The orders and the sections of time that planners share. */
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

uint32_t spans_to_sections(const planning *job, time_span *spans, uint32_t count) {
    nnc_keyed *events = job->scratch;
    const size_t event_count = 2 * (size_t)count;
    /* Ends have odd keys, and come before the beginnings of the same moment. */
    for (uint32_t i = 0; i < count; i++) {
        events[i] = (nnc_keyed){2 * (uint64_t)spans[i].begin, i};
        events[count + i] = (nnc_keyed){2 * (uint64_t)spans[i].end - 1, i};
    }
    nnc_sort(events, events + event_count, event_count);
    /* A section closes wherever an end follows a beginning. */
    uint32_t sections = 0;
    for (size_t i = 0; i < event_count; i++) {
        if (events[i].key & 1) {
            sections += !(events[i - 1].key & 1);
            spans[events[i].index].end = sections;
        } else {
            spans[events[i].index].begin = sections;
        }
    }
    return sections;
}

nnc_status planning_too_slow(const planning *job) {
    return job->host->fail(NNC_ERROR_UNSUPPORTED, "it would take too long, unless asked for");
}
