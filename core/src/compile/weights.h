/* A model's packed weights, each key once. They come in batches: what one schedule lacked, in one
 * host block in the order of its tasks, or mapped from the cache. */
#ifndef CORE_COMPILE_WEIGHTS_H
#define CORE_COMPILE_WEIGHTS_H

#include "compile/compiler.h"
#include "compile/schedule/schedule.h"

/* The batches that a schedule uses. All zeros is none. */
typedef struct weight_lease {
    LIST(weight_batch *) batches;
    uint64_t added_bytes; /* of the weights that the model lacked */
    bool cached;          /* the cache has the schedule's weights */
} weight_lease;

/* Gives each of the schedule's weights its place, packing or mapping those that the model lacks.
 * With `verify`, checks every byte that the cache has. End the lease even after a failure. */
nnc_status weights_acquire(weight_store *store, schedule *s, bool verify, weight_lease *lease);
void weights_end_lease(weight_lease *lease);

/* Writes acquired weights to the cache. */
nnc_status weights_store(const schedule *s);

/* Frees the batches that nobody has on lease. */
void weights_trim(weight_store *store);

#endif
