/* Chooses cores by the affinity mask, the kernel's ranking and the CPU quota. */
#include "base/cores.h"

#include "base/cgroup.h"
#include "base/files.h"
#include "base/numbers.h"

#include <stdio.h>
#include <unistd.h>

/* False where the kernel does not rank the cores. */
static bool read_capacities(const cpu_set_t *cpus, uint32_t capacities[CPU_SETSIZE]) {
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        char path[64];
        uint64_t numbers[2];
        if (!CPU_ISSET(cpu, cpus))
            continue;
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpu_capacity", cpu);
        file_read_numbers(path, numbers, 2);
        capacities[cpu] = (uint32_t)numbers[0];
        if (!capacities[cpu])
            return false;
    }
    return true;
}

cpu_set_t cores_prefer_big(const cpu_set_t *allowed, const uint32_t capacities[CPU_SETSIZE],
                           uint32_t wanted) {
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    uint32_t highest = 0;
    for (uint32_t ceiling = UINT32_MAX; !wanted || (uint32_t)CPU_COUNT(&chosen) < wanted;) {
        uint32_t next = 0;
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, allowed) && capacities[cpu] < ceiling && capacities[cpu] > next)
                next = capacities[cpu];
        highest = highest ? highest : next;
        if (next == 0 || (!wanted && next <= highest / 2))
            break;
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, allowed) && capacities[cpu] == next)
                CPU_SET(cpu, &chosen);
        ceiling = next;
    }
    return chosen;
}

cpu_set_t cores_allowed(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        CPU_ZERO(&allowed);
        for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
            CPU_SET(cpu, &allowed);
    }
    return allowed;
}

core_choice cores_choose(uint32_t wanted, const cpu_set_t *listed) {
    core_choice choice = {listed ? *listed : cores_allowed(), wanted, listed != NULL};
    uint32_t capacities[CPU_SETSIZE] = {0};
    if (!listed && wanted != 1 && read_capacities(&choice.cpus, capacities))
        choice.cpus = cores_prefer_big(&choice.cpus, capacities, wanted);
    if (!wanted) {
        /* Threads beyond a container's quota would only get the process throttled. */
        const uint64_t quota = listed ? UINT64_MAX : cgroup_cpu_limit("");
        choice.thread_count = (uint32_t)smaller_of((uint64_t)CPU_COUNT(&choice.cpus), quota);
    }
    return choice;
}

cpu_set_t cores_of_thread(const core_choice *choice, uint32_t thread) {
    if (!choice->pinned)
        return choice->cpus;
    cpu_set_t own;
    CPU_ZERO(&own);
    int position = (int)thread % CPU_COUNT(&choice->cpus);
    for (int cpu = 0; position >= 0; cpu++)
        if (CPU_ISSET(cpu, &choice->cpus) && position-- == 0)
            CPU_SET(cpu, &own);
    return own;
}
