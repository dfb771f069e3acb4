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

typedef struct goal {
    uint64_t capacity;
    uint64_t utmost;   /* not below the capacity: a packing within it is still of use */
    uint64_t patience; /* in failures */
} goal;

/* Each call prefers pieces in a new order. If the verdict is PACKED, the pieces hold their offsets.
 * Rather than give up all that it has placed, it lets the capacity out toward `utmost`. */
nnc_status descend(descent *search, skyline *line, goal aim, verdict *outcome);

#endif
