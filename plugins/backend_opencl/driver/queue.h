/* A queue, and the checks that wait for its work to finish.
 *
 * A kernel cannot report an index that is out of range. So computed indices are also copied to the
 * host, without waiting, and looked at when the run waits for the queue anyway. */
#ifndef OPENCL_DRIVER_QUEUE_H
#define OPENCL_DRIVER_QUEUE_H

#include "driver/backend.h"

/* Indices into one axis. */
typedef struct index_list {
    const nnc_node *node; /* for the message */
    nnc_type type;        /* NNC_INT32 or NNC_INT64 */
    int64_t count;
    int64_t size; /* of the axis */
    int64_t span; /* above zero: each is the first of so many entries, and is not negative */
} index_list;

typedef struct index_check index_check;

typedef struct queue {
    cl_command_queue commands;
    index_check *first_check, *last_check;
} queue;

/* Returns `failure`, with a message, if an index is out of range. `data` may be unaligned. */
nnc_status indices_check(const nnc_host *host, const index_list *list, const void *data,
                         nnc_status failure);
int64_t index_at(const index_list *list, const void *data, int64_t position);

/* To release() with the host; NULL if memory is short. `list` must outlive it. */
index_check *index_check_create(const nnc_host *host, const index_list *list);
/* Has the next queue_finish() check the indices that start at this byte of a buffer. */
nnc_status queue_check_indices(const backend *b, queue *q, index_check *check, cl_mem memory,
                               uint64_t offset);
nnc_status queue_finish(const backend *b, queue *q);

#endif
