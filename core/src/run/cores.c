/* Chooses cores by the affinity mask, the kernel's ranking and the CPU quota. */
#include "run/cores.h"

#include "config/values.h"
#include "support/error.h"

#include <nncore/util.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The first two numbers of one of the kernel's files; zeros where it has none. */
static void read_numbers(const char *path, uint64_t numbers[2]) {
    char text[64] = "";
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, text, sizeof text - 1) < 0)
            text[0] = '\0';
        close(descriptor);
    }
    char *rest = NULL;
    numbers[0] = strtoull(text, &rest, 10);
    numbers[1] = strtoull(rest, NULL, 10);
}

/* False where the kernel does not rank the cores. */
static bool read_capacities(const cpu_set_t *cpus, uint32_t capacities[CPU_SETSIZE]) {
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        char path[64];
        uint64_t numbers[2];
        if (!CPU_ISSET(cpu, cpus))
            continue;
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpu_capacity", cpu);
        read_numbers(path, numbers);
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

/* Threads beyond a container's quota would only get the process throttled. */
static uint32_t within_quota(uint32_t count) {
    uint64_t quota[2];
    read_numbers("/sys/fs/cgroup/cpu.max", quota);
    if (!quota[0] || !quota[1])
        return count;
    const uint64_t cores = (quota[0] + quota[1] - 1) / quota[1];
    return cores < count ? (uint32_t)cores : count;
}

static nnc_status choose_listed(const setting *listed, const cpu_set_t *allowed, cpu_set_t *cpus) {
    NNC_TRY(value_cpus(listed->value, cpus));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, allowed))
            return error_set(NNC_ERROR_CONFIG,
                             "%s: run.cpus = '%s': core %d is not one that this process may use",
                             listed->origin, listed->value, cpu);
    return NNC_OK;
}

nnc_status cores_choose(const settings *layer, core_choice *choice) {
    const uint32_t wanted = (uint32_t)settings_number(layer, "run.threads");
    const setting *listed = settings_find(layer, "run.cpus");
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        CPU_ZERO(&allowed);
        for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
            CPU_SET(cpu, &allowed);
    }
    *choice = (core_choice){.cpus = allowed, .pinned = listed && listed->value};
    uint32_t capacities[CPU_SETSIZE] = {0};
    if (listed && listed->value)
        NNC_TRY(choose_listed(listed, &allowed, &choice->cpus));
    else if (wanted != 1 && read_capacities(&allowed, capacities))
        choice->cpus = cores_prefer_big(&allowed, capacities, wanted);

    const uint32_t available = (uint32_t)CPU_COUNT(&choice->cpus);
    choice->thread_count = wanted ? wanted : choice->pinned ? available : within_quota(available);
    return NNC_OK;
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
