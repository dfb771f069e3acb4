/* A family's packed weights, each key once. They come in batches: what one schedule lacked, in one
 * host block in the order of its tasks, or mapped from the cache. */
#ifndef CORE_FINALIZE_WEIGHTS_H
#define CORE_FINALIZE_WEIGHTS_H

#include "finalize/schedule/schedule.h"

/* The batches that a schedule uses. All zeros is none. */
typedef struct weight_lease {
    LIST(weight_batch *) batches;
    bool cached; /* the cache has the schedule's weights */
} weight_lease;

/* Gives each of the schedule's weights its place, packing or mapping those that the family lacks.
 * With `verify`, checks every byte that the cache has. End the lease even after a failure. */
nnc_status weights_acquire(schedule *s, bool verify, weight_lease *lease);
void weights_end_lease(weight_lease *lease);

/* Writes acquired weights to the cache. */
nnc_status weights_store(const schedule *s);

/* Frees the batches that nobody has on lease. */
void weights_trim(graph_family *family);

#endif
