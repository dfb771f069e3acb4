/* Asks Linux, or the processor itself, about its cores. */
#include "cpu/processor.h"

#include "common/integers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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

/* A big core, where there are two kinds: Linux numbers those last on Arm, and first on x86. */
static int big_core(void) {
#ifdef __aarch64__
    return (int)greater(sysconf(_SC_NPROCESSORS_ONLN) - 1, 0);
#else
    return 0;
#endif
}

/* Linux lists a level's data cache before its instruction cache, and gives sizes in KiB. */
int64_t cpu_cache_bytes(int level, int64_t fallback) {
    enum { LEAST_KIB = 8, MOST_KIB = 64 << 10 }; /* anything else is not believed */
    const int cpu = big_core();
    for (int index = 0; index < 3; index++)
        if (cache_property(cpu, index, "level") == level) {
            const int64_t kib = cache_property(cpu, index, "size");
            return kib >= LEAST_KIB && kib <= MOST_KIB ? kib * 1024 : fallback;
        }
    return fallback;
}

uint32_t cpu_core_kind(void) {
#ifdef __x86_64__
    unsigned vendor = 0, signature = 0, unused[3];
    __cpuid(0, unused[0], vendor, unused[1], unused[2]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    return (vendor & 0xff) << 12 | ((signature >> 8 & 0xf) + (signature >> 20 & 0xff));
#else
    const uint32_t midr = (uint32_t)core_property(big_core(), "regs/identification/midr_el1");
    return midr >> 24 << 12 | (midr >> 4 & 0xfff);
#endif
}
