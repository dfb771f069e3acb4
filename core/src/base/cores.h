/* Which cores a runtime's threads use. */
#ifndef CORE_BASE_CORES_H
#define CORE_BASE_CORES_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct core_choice {
    cpu_set_t cpus;
    uint32_t thread_count;
    bool pinned; /* each thread stays on one of `cpus` */
} core_choice;

/* The calling thread's affinity mask. */
cpu_set_t cores_allowed(void);

/* `wanted` threads, or for zero one for each core, pinned to those `listed`. Without a list it
 * follows the affinity mask, its big cores and the CPU quota. */
core_choice cores_choose(uint32_t wanted, const cpu_set_t *listed);

/* Where one thread may run. Thread 0 is the caller's. */
cpu_set_t cores_of_thread(const core_choice *choice, uint32_t thread);

/* The `wanted` cores of highest capacity and their equals; for zero, all but the little ones. */
cpu_set_t cores_prefer_big(const cpu_set_t *allowed, const uint32_t capacities[CPU_SETSIZE],
                           uint32_t wanted);

#endif
