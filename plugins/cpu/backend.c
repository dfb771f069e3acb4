/* Opening a CPU backend: its instruction set and its caches. */
#include "cpu/backend.h"

#include "common/ascii.h"

#include <inttypes.h>
#include <stdio.h>

/* Threads take parts as they become free. With this many for each, a big core ends up with as many
 * more than a little one as it is faster. */
enum { BIG_OVER_LITTLE = 3 };

const char *const cpu_options[] = {"isa", "methods", NULL};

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

nnc_status cpu_open(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    cpu_level levels[CPU_MOST_LEVELS];
    const size_t count = cpu_list_levels(levels);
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
    for (int schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        cpu_fill_kernels(level, levels, &cpu->kernels[schedule]);
        if (schedule != SCHEDULE_OUT_OF_ORDER && level->reschedule)
            level->reschedule((core_schedule)schedule, &cpu->kernels[schedule]);
    }
    if (level->fill_halves)
        level->fill_halves(&cpu->halves);
    cpu->halves.floats = cpu->kernels;
    cpu_list_cores(&cpu->cores);
    const core_list *cores = &cpu->cores;
    const bool mixed =
        cores->big_count < cores->count && (int)host->thread_count > cores->big_count;
    cpu->parts_per_thread = mixed ? BIG_OVER_LITTLE : 1;
    cpu->costs = cpu_costs_for(cores->kinds[cores->big], cpu->kernels);
    cpu->l1_bytes = cpu_cache_bytes(cores->big, 1, 32 << 10);
    cpu->l2_bytes = cpu_cache_bytes(cores->big, 2, 512 << 10);
    snprintf(cpu->description, sizeof cpu->description,
             "%s%s, L1 %" PRId64 " KiB, L2 %" PRId64 " KiB", level->name,
             level->fill_halves ? ", halves" : "", cpu->l1_bytes >> 10, cpu->l2_bytes >> 10);
    cpu->info = (nnc_backend_info){sizeof cpu->info, NNC_DEVICE_CPU, cpu->description,
                                   .precisions = level->fill_halves ? 1U << NNC_FLOAT16 : 0};
    *backend = cpu;
    *info = &cpu->info;
    return NNC_OK;
}

void cpu_close(void *backend) {
    const cpu_backend *cpu = backend;
    cpu->host->release(cpu->host, backend);
}
