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

/* Time with all that does not matter left out: a section is a set of records that are in use
 * together and that no other such set contains. Two records overlap if they share a section. */
typedef struct sections {
    uint32_t count;
    uint32_t *begin; /* for each record */
    uint32_t *end;   /* one past its last section */
} sections;

/* Records count as in use up to their horizon. */
nnc_status planning_sections(const planning *job, sections *time);

/* For a planner that `auto` should not wait for. */
nnc_status planning_too_slow(const planning *job);

static inline uint64_t align_offset(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t most_bytes(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

#endif
