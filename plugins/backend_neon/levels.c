/* The instruction sets of Arm, which of them this processor runs, and the cores that have kernels
 * of their own. */
#include "cpu/backend.h"

#include <sys/auxv.h>

void fill_kernels_neon(cpu_kernels *kernels);
void fill_blocks_neon(int8_kernels *kernels);
void fill_product_neon(product_kernels *kernels);

#ifdef __aarch64__

void fill_kernels_halves(cpu_kernels *kernels);
void fill_product_dotprod(product_kernels *kernels);
void fill_product_i8mm(product_kernels *kernels);
void fill_gemm_neon_a53(cpu_kernels *kernels);
void fill_gemm_neon_a55(cpu_kernels *kernels);
void fill_multiply_dotprod_a55(product_kernels *kernels);

/* Linux's bits, which older C libraries have no names for. */
enum { HAS_HALVES = 1 << 10, HAS_DOTPROD = 1 << 20, HAS_I8MM = 1 << 13 };

static void reschedule_floats(core_schedule schedule, cpu_kernels *kernels) {
    (schedule == SCHEDULE_A53 ? fill_gemm_neon_a53 : fill_gemm_neon_a55)(kernels);
}

static void reschedule_dots(core_schedule schedule, cpu_kernels *kernels) {
    reschedule_floats(schedule, kernels);
    if (schedule == SCHEDULE_A55)
        fill_multiply_dotprod_a55(&kernels->int8.product);
}

size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    const bool dotprod = getauxval(AT_HWCAP) & HAS_DOTPROD;
    void (*const halves)(cpu_kernels *) =
        getauxval(AT_HWCAP) & HAS_HALVES ? fill_kernels_halves : NULL;
    const cpu_level levels[] = {
        {"neon", true, fill_kernels_neon, fill_blocks_neon, fill_product_neon, reschedule_floats,
         halves},
        {"dotprod", dotprod, fill_kernels_neon, fill_blocks_neon, fill_product_dotprod,
         reschedule_dots, halves},
        {"i8mm", dotprod && (getauxval(AT_HWCAP2) & HAS_I8MM), fill_kernels_neon, fill_blocks_neon,
         fill_product_i8mm, NULL, halves},
    };
    memcpy(list, levels, sizeof levels);
    return NNC_COUNT(levels);
}

#else

size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    enum { HAS_NEON = 1 << 12 };
    list[0] = (cpu_level){"neon", getauxval(AT_HWCAP) & HAS_NEON, fill_kernels_neon,
                          fill_blocks_neon, fill_product_neon};
    return 1;
}

#endif
