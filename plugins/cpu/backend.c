/* Opening a CPU backend: its instruction set and its caches. */
#include "cpu/backend.h"

#include "common/ascii.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *const cpu_options[] = {"isa", "methods", NULL};

/* Zero if the system does not tell. */
static int64_t cache_property(int cpu, int index, const char *name) {
    char text[96];
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/cache/index%d/%s", cpu, index, name);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return strtoll(text, NULL, 10);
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
static int64_t cache_bytes(int level, int64_t fallback) {
    enum { LEAST_KIB = 8, MOST_KIB = 64 << 10 }; /* anything else is not believed */
    const int cpu = big_core();
    for (int index = 0; index < 3; index++)
        if (cache_property(cpu, index, "level") == level) {
            const int64_t kib = cache_property(cpu, index, "size");
            return kib >= LEAST_KIB && kib <= MOST_KIB ? kib * 1024 : fallback;
        }
    return fallback;
}

static nnc_status refuse_level(const nnc_host *host, const char *wanted, const cpu_level *levels,
                               size_t count) {
    char names[128] = "auto";
    for (size_t i = 0, used = strlen(names); i < count; i++, used = strlen(names))
        snprintf(names + used, sizeof names - used, ", %s", levels[i].name);
    return host->fail(NNC_ERROR_CONFIG, "isa: '%s' is not one of %s", wanted, names);
}

static nnc_status choose_level(const nnc_host *host, const cpu_level *levels, size_t count,
                               const cpu_level **chosen) {
    const char *wanted = host->option(host, "isa");
    size_t end = count;
    if (wanted && !ascii_equal(wanted, "auto"))
        while (end > 0 && !ascii_equal(wanted, levels[end - 1].name))
            end--;
    if (end == 0)
        return refuse_level(host, wanted, levels, count);
    while (end > 0 && !levels[end - 1].available)
        end--;
    if (end == 0)
        return host->fail(NNC_ERROR_UNSUPPORTED, "this processor lacks %s", levels[0].name);
    *chosen = &levels[end - 1];
    return NNC_OK;
}

nnc_status cpu_open(const nnc_host *host, const cpu_level *levels, size_t count, void **backend,
                    const nnc_backend_info **info) {
    const cpu_level *level = levels;
    NNC_TRY(choose_level(host, levels, count, &level));
    const char *methods = host->option(host, "methods");
    const bool measures = methods && ascii_equal(methods, "measured");
    if (methods && !measures && !ascii_equal(methods, "modelled"))
        return host->fail(NNC_ERROR_CONFIG, "methods: '%s' is not modelled or measured", methods);
    cpu_backend *cpu = host->allocate(host, 1, sizeof *cpu);
    if (!cpu)
        return NNC_ERROR_NO_MEMORY;
    cpu->host = host;
    cpu->measures = measures;
    level->fill(&cpu->kernels);
    level->fill_blocks(&cpu->kernels.int8);
    level->fill_product(&cpu->kernels.int8.product);
    cpu->l1_bytes = cache_bytes(1, 32 << 10);
    cpu->l2_bytes = cache_bytes(2, 512 << 10);
    snprintf(cpu->description, sizeof cpu->description,
             "%s, L1 %" PRId64 " KiB, L2 %" PRId64 " KiB", level->name, cpu->l1_bytes >> 10,
             cpu->l2_bytes >> 10);
    cpu->info = (nnc_backend_info){sizeof cpu->info, NNC_DEVICE_CPU, cpu->description};
    *backend = cpu;
    *info = &cpu->info;
    return NNC_OK;
}

void cpu_close(void *backend) {
    const cpu_backend *cpu = backend;
    cpu->host->release(cpu->host, backend);
}
