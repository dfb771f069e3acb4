/* A model's packed weights, each key once. They come in batches: what one schedule lacked, in one
 * host block in the order of its tasks. Each batch is one entry of the cache, so that further
 * shapes add only what is new to both memory and disk. */
#ifndef CORE_COMPILE_WEIGHTS_H
#define CORE_COMPILE_WEIGHTS_H

#include "compile/compiler.h"
#include "compile/schedule/schedule.h"

typedef LIST(buffer *) buffer_list;

/* The batches that a schedule uses. All zeros is none. */
typedef struct weight_lease {
    LIST(weight_batch *) batches;
    uint64_t added_bytes; /* of the weights that the model lacked */
    buffer_list uncached; /* the new weights, if the cache is on and wants them */
} weight_lease;

/* Gives each of the schedule's weights its place, packing or reading those that the model lacks.
 * Fails before that work if limits.total_bytes would then leave less than `context_bytes`. When
 * `compiling`, checks every byte that the cache has, whatever cache.verify says. End the lease even
 * after a failure. */
nnc_status weights_acquire(weight_store *store, schedule *s, bool compiling, uint64_t context_bytes,
                           weight_lease *lease);
void weights_end_lease(weight_lease *lease);

/* Writes the lease's uncached weights to the cache. */
nnc_status weights_store(const schedule *s, const weight_lease *lease);

/* Frees the batches that nobody has on lease, but for the latest large ones within `spare_bytes`.
 * Those hold the weights for methods that only some sizes use, and would soon be packed again. */
void weights_trim(weight_store *store, uint64_t spare_bytes);
/* Spares none, and gives the others to nobody else, so that all weights are acquired anew. */
void weights_forget(weight_store *store);

#endif
