/* A packing in progress. Pieces are dropped on a skyline, and all that is unplaced lies above it.
 *
 * A valley is a level run of sections with higher ground, or a wall, on both sides. Every packing
 * can be pushed down until each piece rests on another, so in a valley either a piece that fits
 * there lies on the floor, or none does and the floor rises to its lower side. */
#ifndef PLANNER_SEARCH_SKYLINE_H
#define PLANNER_SEARCH_SKYLINE_H

#include "clusters.h"

#define WALL UINT64_MAX
#define NOT_BANNED UINT64_MAX

typedef struct piece {
    time_span span;
    uint64_t size;
    uint64_t banned_at; /* a floor on which it is known not to lie */
    uint64_t alignment;
    uint64_t offset;
    uint32_t record;
    float preference;
    bool placed;
} piece;

typedef struct section {
    uint64_t floor;
    uint64_t unplaced; /* bytes */
    uint32_t joining;  /* unplaced pieces that are in the section before too; none makes a wall */
    uint32_t first_piece; /* of those that begin here or later */
    int32_t cover_change; /* scratch, kept at zero */
    float weight;         /* grows with each failure here */
} section;

typedef struct valley {
    time_span span;
    uint64_t floor;
    uint64_t left; /* the ground on each side, or WALL */
    uint64_t right;
    /* Of the pieces that fit between the sides: */
    uint64_t smallest;          /* of those that may lie on the floor; WALL if none may */
    uint64_t lowest_banned_top; /* of the others, if they lay there */
    uint32_t spanning;          /* one that reaches from wall to wall, or NO_INDEX */
} valley;

/* How urgent a section is; the lowest goes first. Above these, it grows with its choices. */
#define URGENCY_DEAD_END (-2.0F)
#define URGENCY_FORCED (-1.0F)

typedef struct skyline {
    piece *pieces; /* by beginning, then end */
    uint32_t piece_count;
    section *sections; /* and a wall after them */
    uint32_t section_count;
    uint64_t capacity;
    bool uniform; /* alignment never forces a gap, so pieces may swap places in a pile */
    effort *work;

    float *urgency; /* a tree of minimums over the sections */
    uint32_t leaves;
    time_span stale; /* where the skyline changed since urgencies were set */
} skyline;

nnc_status skyline_create(const planning *job, effort *work, skyline *line);

/* Takes the roots for its pieces, and forgets the weights. */
void skyline_load(skyline *line, clustering *clusters);
/* Takes every piece off again. */
void skyline_clear(skyline *line, uint64_t capacity);

/* Moves a piece onto the skyline or off it; the floor is the caller's to set. */
void skyline_mark(skyline *line, piece *moved, bool placed);
/* Returns a section whose unplaced bytes no longer fit, or NO_INDEX. */
uint32_t skyline_set_floor(skyline *line, time_span span, uint64_t floor);
void skyline_touch(skyline *line, time_span span);

/* Finds the section to decide next and its valley, and returns its urgency. */
float skyline_most_urgent(skyline *line, uint32_t *at, valley *around);

static inline bool fits_valley(const piece *one, const valley *place) {
    return !one->placed && one->span.end <= place->span.end;
}

static inline time_span span_hull(time_span a, time_span b) {
    return (time_span){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

#endif
