/* Placing records one by one, each in a gap among the placed ones that it overlaps in time. */
#ifndef PLUGINS_COMMON_GAPS_H
#define PLUGINS_COMMON_GAPS_H

#include "common/planning.h"

typedef struct address_run {
    uint64_t start;
    uint64_t end;
} address_run;

/* Taken addresses, by ascending start. */
typedef struct address_runs {
    address_run *items;
    size_t count;
    size_t capacity;
} address_runs;

/* The start of the smallest gap that holds the record, the lowest on a tie, or else the top. */
uint64_t choose_gap(const address_runs *runs, const nnc_record *record);

/* Does so for every record, largest first. Records count as in use up to their horizon. */
nnc_status place_by_size(const planning *job, uint64_t *offsets);

#endif
