/* The AVX-512 and VNNI kernels, emulated. */
#include "cpu/backend.h"

#include <stdlib.h>

void fill_kernels_avx512(cpu_kernels *kernels);
void fill_blocks_avx2(int8_kernels *kernels);
void fill_blocks_avx512(int8_kernels *kernels);
void fill_product_avx2(product_kernels *kernels);
void fill_product_avxvnni(product_kernels *kernels);
void fill_product_avx512vnni(product_kernels *kernels);

size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    const bool avx2 = __builtin_cpu_supports("avx2");
    const cpu_level levels[] = {
        {"avx512", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avx2},
        {"avxvnni", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avxvnni},
        {"avx512vnni", avx2, fill_kernels_avx512, fill_blocks_avx512, fill_product_avx512vnni},
    };
    const char *wanted = getenv("NNCORE_TEST_ISA");
    memcpy(list, levels, sizeof levels);
    return NNC_COUNT(levels) - (wanted && strcmp(wanted, "avxvnni") == 0);
}
