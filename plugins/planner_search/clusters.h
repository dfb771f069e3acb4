/* A smaller problem, made by gluing records into larger rectangles: those of one lifetime are
 * stacked, and those of one size that follow each other are chained, until no more can be. That
 * wastes no bytes. It loses some plans, but the search is far quicker among those that are left. */
#ifndef PLANNER_SEARCH_CLUSTERS_H
#define PLANNER_SEARCH_CLUSTERS_H

#include "effort.h"

/* A record, with what has been glued to it. */
typedef struct cluster {
    uint64_t size;
    uint64_t alignment;
    time_span span;
    uint32_t parent; /* what it was glued to, or itself */
    uint64_t offset; /* in its parent */
} cluster;

typedef struct clustering {
    const planning *job;
    cluster *all;    /* by record */
    uint32_t *roots; /* those that are not glued to another */
    uint32_t root_count;
    uint32_t *glued; /* the rest, in the order in which they were */
    uint32_t glued_count;
    time_span *spans; /* scratch */
} clustering;

/* Orders spans by their beginning, then their end. */
static inline uint64_t span_key(time_span span) {
    return (uint64_t)span.begin << 32 | span.end;
}

nnc_status clusters_create(const planning *job, clustering *clusters);

/* Each record on its own. */
void clusters_reset(clustering *clusters);

/* Makes each possible joint with this chance. With `loosely`, records are taken to follow each
 * other, or to have one lifetime, whenever no other record can tell the difference. */
void clusters_glue(clustering *clusters, double chance, bool loosely, effort *work);

/* Rewrites the roots' spans in sections, and returns how many there are. */
uint32_t clusters_to_sections(clustering *clusters);

/* Given the roots' offsets, sets the others'. */
void clusters_expand(const clustering *clusters, uint64_t *offsets);

#endif
