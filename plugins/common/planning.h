/* What every planner starts from. */
#ifndef PLUGINS_COMMON_PLANNING_H
#define PLUGINS_COMMON_PLANNING_H

#include <nncore/planner.h>
#include <nncore/sort.h>
#include <nncore/util.h>

#define NO_INDEX UINT32_MAX

typedef struct planning {
    const nnc_host *host;
    const nnc_plan_request *request;
    uint32_t count;
    nnc_keyed *scratch; /* for sorting: four items a record */
} planning;

nnc_status planning_begin(planning *job, const nnc_host *host, const nnc_plan_request *request);

static inline const nnc_record *record_at(const planning *job, uint32_t index) {
    return nnc_request_record(job->request, index);
}

/* Points `array` at `count` zeroed items from the request's pool, or returns the failure. */
#define PLANNING_ARRAY(job, array, count)                                                          \
    do {                                                                                           \
        (array) = (job)->host->pool_allocate((job)->request->pool, (count), sizeof *(array));      \
        if (!(array))                                                                              \
            return NNC_ERROR_NO_MEMORY;                                                            \
    } while (0)

/* The records' indices: as they are, by first task, and by descending size. Ties go by index. */
nnc_status planning_indices(const planning *job, uint32_t **order);
nnc_status planning_by_first(const planning *job, uint32_t **order);
nnc_status planning_by_size(const planning *job, uint32_t **order);

/* A half-open stretch of time. */
typedef struct time_span {
    uint32_t begin;
    uint32_t end;
} time_span;

/* Records count as in use up to their horizon. */
static inline time_span record_span(const nnc_record *record) {
    return (time_span){record->first, record->horizon + 1};
}

/* Rewrites spans in the fewest steps of time, called sections, that keep which of them overlap.
 * Returns how many sections there are. `count` is at most the number of records. */
uint32_t spans_to_sections(const planning *job, time_span *spans, uint32_t count);

/* For a planner that `auto` should not wait for. */
nnc_status planning_too_slow(const planning *job);

static inline uint64_t align_offset(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t least_bytes(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t most_bytes(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

#endif
