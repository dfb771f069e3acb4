/* The AVX-512 and VNNI kernels, emulated. */
#include "cpu/backend.h"

#include <stdlib.h>

void fill_kernels_avx512(cpu_kernels *kernels);
void fill_blocks_avx2(int8_kernels *kernels);
void fill_product_avxvnni(product_kernels *kernels);
void fill_product_avx512vnni(product_kernels *kernels);

size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    const bool avx2 = __builtin_cpu_supports("avx2");
    const cpu_level levels[] = {
        {"avxvnni", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avxvnni},
        {"avx512vnni", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avx512vnni},
    };
    const char *wanted = getenv("NNCORE_TEST_ISA");
    const bool first = wanted && strcmp(wanted, levels[0].name) == 0;
    memcpy(list, levels, sizeof levels);
    return first ? 1 : NNC_COUNT(levels);
}
