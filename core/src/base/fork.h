/* Telling a forked child from its parent. The child has none of the parent's other threads. */
#ifndef CORE_BASE_FORK_H
#define CORE_BASE_FORK_H

#include <nncore/base.h>

#include <stdatomic.h>

/* Never zero, and higher in a child than in the process that it was forked from. */
uint32_t fork_generation(void);

/* A mutex that a child cannot wait on for ever. All zeros is a free one. */
typedef struct lock {
    atomic_uint holder; /* the generation of the process that took it */
} lock;

/* Fails if one of the parent's threads held it at the fork, so that what it guards is half
 * changed for good. */
nnc_status lock_acquire(lock *self);
void lock_release(lock *self);

#endif
