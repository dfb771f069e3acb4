/* Asks Linux, or the processor itself, about its cores. */
#include "cpu/processor.h"

#include "common/integers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The number in one of a core's files. Zero if the system does not tell. */
static int64_t core_property(int cpu, const char *name) {
    char text[128];
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/%s", cpu, name);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return strtoll(text, NULL, 0);
}

static int64_t cache_property(int cpu, int index, const char *name) {
    char path[48];
    snprintf(path, sizeof path, "cache/index%d/%s", index, name);
    return core_property(cpu, path);
}

/* Linux lists a level's data cache before its instruction cache, and gives sizes in KiB. */
int64_t cpu_cache_bytes(int cpu, int level, int64_t fallback) {
    enum { LEAST_KIB = 8, MOST_KIB = 64 << 10 }; /* anything else is not believed */
    for (int index = 0; index < 3; index++)
        if (cache_property(cpu, index, "level") == level) {
            const int64_t kib = cache_property(cpu, index, "size");
            return kib >= LEAST_KIB && kib <= MOST_KIB ? kib * 1024 : fallback;
        }
    return fallback;
}

core_schedule cpu_schedule_of(uint32_t kind) {
    switch (kind) {
    case 0x41d03: /* Cortex-A53, A35, and Qualcomm's cores that are made from the first */
    case 0x41d04:
    case 0x51801:
        return SCHEDULE_A53;
    case 0x41d05: /* Cortex-A55, and Qualcomm's */
    case 0x51803:
    case 0x51805:
        return SCHEDULE_A55;
    default:
        return SCHEDULE_OUT_OF_ORDER;
    }
}

/* Linux mostly numbers the biggest cores last. */
static void find_big_cores(core_list *cores) {
    cores->big = cores->count - 1;
    for (int core = 0; core < cores->count; core++)
        if (cpu_schedule_of(cores->kinds[core]) == SCHEDULE_OUT_OF_ORDER) {
            cores->big = core;
            cores->big_count++;
        }
    if (cores->big_count == 0)
        cores->big_count = cores->count;
}

void cpu_read_cores(FILE *cpuinfo, core_list *cores) {
    char line[256];
    uint32_t maker = 0;
    int core = 0;
    *cores = (core_list){.count = 1};
    while (cpuinfo && fgets(line, sizeof line, cpuinfo)) {
        const char *colon = strchr(line, ':');
        const long value = colon ? strtol(colon + 1, NULL, 0) : 0;
        if (strncmp(line, "processor", strlen("processor")) == 0)
            core = (int)clamped(value, 0, MOST_CORES - 1);
        if (strncmp(line, "CPU implementer", strlen("CPU implementer")) == 0)
            maker = (uint32_t)value;
        if (strncmp(line, "CPU part", strlen("CPU part")) != 0)
            continue;
        /* A core that is offline is left out, and is most likely like the next. */
        for (int i = core; i >= 0 && !cores->kinds[i]; i--)
            cores->kinds[i] = maker << 12 | (uint32_t)value;
        cores->count = (int)greater(cores->count, core + 1);
    }
    find_big_cores(cores);
}

void cpu_list_cores(core_list *cores) {
#ifdef __x86_64__
    unsigned vendor = 0, signature = 0, unused[3];
    __cpuid(0, unused[0], vendor, unused[1], unused[2]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    *cores =
        (core_list){{(vendor & 0xff) << 12 | ((signature >> 8 & 0xf) + (signature >> 20 & 0xff))},
                    .big_count = 1,
                    .count = 1};
#else
    FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
    cpu_read_cores(cpuinfo, cores);
    if (cpuinfo)
        fclose(cpuinfo);
#endif
}
