/* One depth-first search for a packing within a capacity. */
#ifndef PLANNER_SEARCH_DESCENT_H
#define PLANNER_SEARCH_DESCENT_H

#include "skyline.h"

typedef enum verdict { UNDECIDED, PACKED, IMPOSSIBLE } verdict;

typedef struct descent {
    const planning *job;
    skyline *line;
    struct move *moves;
    size_t depth;
    size_t capacity;
    uint32_t unplaced;
    time_span conflict; /* sections whose state alone explains the latest failure */
    float snugness;     /* how much it counts that a piece meets the valley's sides */
} descent;

/* Searches until it has failed `patience` times. Each call prefers pieces in a new order. If the
 * verdict is PACKED, the pieces hold their offsets. */
nnc_status descend(descent *search, skyline *line, uint64_t capacity, uint64_t patience,
                   verdict *outcome);

#endif
