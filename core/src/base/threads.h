/* The worker threads of a runtime. They sleep unless somebody holds them awake. */
#ifndef CORE_BASE_THREADS_H
#define CORE_BASE_THREADS_H

#include "base/cores.h"

#include <nncore/nncore.h>
#include <nncore/plugin.h>

#include <stdatomic.h>

enum { THREADS_MOST = 1024 };

typedef struct thread_pool thread_pool;

nnc_status threads_create(const nnc_allocator *allocator, const core_choice *cores,
                          thread_pool **pool);
void threads_destroy(thread_pool *pool);
/* The calling thread included. */
uint32_t threads_count(const thread_pool *pool);

/* Between these two, workers wait for work by spinning, so that a run wakes them once. They nest,
 * and any thread may call them, in pairs. With run.cpus the caller is pinned meanwhile. */
void threads_hold(thread_pool *pool);
void threads_release(thread_pool *pool);

/* As nnc_host.parallel_for. Workers take on the caller's floating-point mode and its cancel flag.
 * The caller works alone while they serve another, and in a forked child, which has none. */
void threads_parallel_for(thread_pool *pool, size_t count, nnc_work work, void *context);

/* Makes `flag`, which may be NULL, the one that threads_cancelled() reads on this thread, and
 * returns the one before. */
const atomic_bool *threads_swap_cancel_flag(const atomic_bool *flag);
/* As nnc_host.cancelled. */
int32_t threads_cancelled(void);

#endif
