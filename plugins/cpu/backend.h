/* The CPU layer, as a backend's entry sees it. */
#ifndef CPU_BACKEND_H
#define CPU_BACKEND_H

#include "cpu/costs.h"
#include "cpu/processor.h"

#include <nncore/backend.h>

/* An instruction set. Levels are listed from the plainest up. */
typedef struct cpu_level {
    const char *name;
    bool available;
    void (*fill)(cpu_kernels *kernels);
    void (*fill_blocks)(int8_kernels *kernels);
    void (*fill_product)(product_kernels *kernels);
    /* Optional. Replaces some kernels by those for an in-order core, which give the same results
     * from the same packed weights. */
    void (*reschedule)(core_schedule schedule, cpu_kernels *kernels);
    void (*fill_halves)(cpu_kernels *kernels); /* NULL if the processor cannot compute in those */
} cpu_level;

enum { CPU_MOST_LEVELS = 4 };

/* Each backend defines this. It returns how many levels it has listed. */
size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]);

/* `plainest` is the first level of the list. */
static inline void cpu_fill_kernels(const cpu_level *level, const cpu_level *plainest,
                                    cpu_kernels *kernels) {
    plainest->fill_product(&kernels->int8.product);
    kernels->int8.any_depthwise = kernels->int8.product.depthwise;
    level->fill(kernels);
    level->fill_blocks(&kernels->int8);
    level->fill_product(&kernels->int8.product);
}

typedef struct cpu_backend {
    const nnc_host *host;
    cpu_kernels kernels[SCHEDULE_COUNT];
    cpu_kernels halves; /* without a name if there are none */
    core_list cores;
    int64_t parts_per_thread; /* more than one where threads run on cores of unequal speed */
    const cpu_costs *costs;
    int64_t l1_bytes, l2_bytes; /* of data, for one core */
    bool measures;              /* methods are timed, not only modelled */
    nnc_backend_info info;
    char description[64];
} cpu_backend;

static inline const cpu_kernels *kernels_of_core(const cpu_backend *cpu, int core) {
    return &cpu->kernels[cpu_schedule_of(cpu->cores.kinds[clamped(core, 0, cpu->cores.count - 1)])];
}

/* Takes the highest level that is available, up to the one that the `isa` option names. */
nnc_status cpu_open(const nnc_host *host, void **backend, const nnc_backend_info **info);
void cpu_close(void *backend);
nnc_status cpu_claim(void *backend, const nnc_node *node);
nnc_status cpu_compile(void *backend, const nnc_partition *partition, nnc_program *program);

extern const char *const cpu_operators[];
extern const char *const cpu_options[];

#define CPU_BACKEND(name)                                                                          \
    {                                                                                              \
        .struct_size = sizeof(nnc_backend), .device_kind = NNC_DEVICE_CPU, .priority = 100,        \
        .target = (name), .operators = cpu_operators, .open = cpu_open, .close = cpu_close,        \
        .claim = cpu_claim, .compile = cpu_compile                                                 \
    }

#endif
