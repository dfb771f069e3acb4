/* Placing records one by one, each in a gap among the placed ones that it overlaps in time. */
#ifndef PLUGINS_COMMON_GAPS_H
#define PLUGINS_COMMON_GAPS_H

#include "common/planning.h"

/* Taken addresses, in ascending and separate runs. */
typedef struct address_runs {
    struct address_run {
        uint64_t start;
        uint64_t end;
    } * items;
    size_t count;
    size_t capacity;
} address_runs;

/* A tree over sections. Runs that touch are joined, so a tight pile costs as little as a record. */
typedef struct occupancy {
    const planning *job;
    sections time;
    size_t leaves;
    address_runs *throughout; /* by records that last through the node but not its parent */
    address_runs *within;     /* by those, and by all further down */
    address_runs merged[2];
    uint64_t steps;
} occupancy;

typedef enum gap_choice { GAP_SMALLEST, GAP_LOWEST } gap_choice;

nnc_status occupancy_create(const planning *job, occupancy *taken);
void occupancy_clear(occupancy *taken);

/* Puts the record in a gap that holds it, the lowest on a tie, or else on top. */
nnc_status occupancy_place(occupancy *taken, uint32_t record, gap_choice choice, uint64_t *offset);

/* The same choice among runs that are sorted by start, and may overlap. */
uint64_t choose_gap(const address_runs *runs, const nnc_record *record, gap_choice choice);

#endif
