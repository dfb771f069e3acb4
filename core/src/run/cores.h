/* Which cores a runtime's threads use. */
#ifndef CORE_RUN_CORES_H
#define CORE_RUN_CORES_H

#include "config/settings.h"

#include <sched.h>
#include <stdbool.h>

typedef struct core_choice {
    cpu_set_t cpus;
    uint32_t thread_count;
    bool pinned; /* each thread stays on one of `cpus` */
} core_choice;

/* Follows run.threads and run.cpus, else the affinity mask, its big cores and the CPU quota. */
nnc_status cores_choose(const settings *layer, core_choice *choice);

/* Where one thread may run. Thread 0 is the caller's. */
cpu_set_t cores_of_thread(const core_choice *choice, uint32_t thread);

/* The `wanted` cores of highest capacity and their equals; for zero, all but the little ones. */
cpu_set_t cores_prefer_big(const cpu_set_t *allowed, const uint32_t capacities[CPU_SETSIZE],
                           uint32_t wanted);

#endif
