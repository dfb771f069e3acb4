/* The worker threads of a runtime. They sleep unless somebody holds them awake. */
#ifndef CORE_RUN_THREADS_H
#define CORE_RUN_THREADS_H

#include "config/settings.h"

#include <nncore/nncore.h>

enum { THREADS_MOST = 1024 };

typedef struct thread_pool thread_pool;

/* Follows run.threads, run.cpus and the affinity mask. */
nnc_status threads_create(const nnc_allocator *allocator, const settings *layer,
                          thread_pool **pool);
void threads_destroy(thread_pool *pool);
/* The calling thread included. */
uint32_t threads_count(const thread_pool *pool);

/* Between these two, workers wait for work by spinning, so that a run wakes them once. They nest,
 * and any thread may call them, in pairs. With run.cpus the caller is pinned meanwhile. */
void threads_hold(thread_pool *pool);
void threads_release(thread_pool *pool);

/* As nnc_host.parallel_for. While the workers serve another caller, this one works alone. */
void threads_parallel_for(thread_pool *pool, size_t count, nnc_work work, void *context);

#endif
