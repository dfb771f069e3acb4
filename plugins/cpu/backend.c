/* Opening a CPU backend: its instruction set and its caches. */
#include "cpu/backend.h"

#include "common/ascii.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *const cpu_options[] = {"isa", "choice", NULL};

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

/* Linux lists a level's data cache before its instruction cache, and gives sizes in KiB. The last
 * core is asked because big cores come last. */
static int64_t cache_bytes(int level, int64_t fallback) {
    const int cpu = (int)greater(sysconf(_SC_NPROCESSORS_ONLN) - 1, 0);
    for (int index = 0; index < 3; index++)
        if (cache_property(cpu, index, "level") == level) {
            const int64_t kib = cache_property(cpu, index, "size");
            return kib >= 8 && kib <= 65536 ? kib * 1024 : fallback;
        }
    return fallback;
}

static nnc_status choose_level(const nnc_host *host, const cpu_level *levels, size_t count,
                               const cpu_level **chosen) {
    const char *wanted = host->option(host, "isa");
    const bool capped = wanted && !ascii_equal(wanted, "auto");
    size_t end = capped ? 0 : count;
    for (size_t i = 0; capped && i < count; i++)
        if (ascii_equal(wanted, levels[i].name))
            end = i + 1;
    if (end == 0)
        return host->fail(NNC_ERROR_CONFIG, "isa: '%s' is not auto or a level from %s to %s",
                          wanted, levels[0].name, levels[count - 1].name);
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
    const char *choice = host->option(host, "choice");
    const bool measures = choice && ascii_equal(choice, "measured");
    if (choice && !measures && !ascii_equal(choice, "modelled"))
        return host->fail(NNC_ERROR_CONFIG, "choice: '%s' is not modelled or measured", choice);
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
