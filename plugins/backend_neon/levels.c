/* The instruction sets of AArch64, and which of them this processor runs. */
#include "cpu/backend.h"

#include <sys/auxv.h>

void fill_kernels_neon(cpu_kernels *kernels);
void fill_blocks_neon(int8_kernels *kernels);
void fill_product_neon(product_kernels *kernels);
void fill_product_dotprod(product_kernels *kernels);
void fill_product_i8mm(product_kernels *kernels);

/* Linux's bits, which older C libraries have no names for. */
enum { HAS_DOTPROD = 1 << 20, HAS_I8MM = 1 << 13 };

size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    const bool dotprod = getauxval(AT_HWCAP) & HAS_DOTPROD;
    const cpu_level levels[] = {
        {"neon", true, fill_kernels_neon, fill_blocks_neon, fill_product_neon},
        {"dotprod", dotprod, fill_kernels_neon, fill_blocks_neon, fill_product_dotprod},
        {"i8mm", dotprod && (getauxval(AT_HWCAP2) & HAS_I8MM), fill_kernels_neon, fill_blocks_neon,
         fill_product_i8mm},
    };
    memcpy(list, levels, sizeof levels);
    return NNC_COUNT(levels);
}
