/* The instruction sets of x86-64, and which of them this processor runs. */
#include "cpu/backend.h"

#include <cpuid.h>

void fill_kernels_avx2(cpu_kernels *kernels);
void fill_kernels_avx512(cpu_kernels *kernels);
void fill_blocks_avx2(int8_kernels *kernels);
void fill_blocks_avx512(int8_kernels *kernels);
void fill_product_avx2(product_kernels *kernels);
void fill_product_avxvnni(product_kernels *kernels);
void fill_product_avx512vnni(product_kernels *kernels);

/* Not every compiler's __builtin_cpu_supports() knows these two. */
static bool has_f16c(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static bool has_avx_vnni(void) {
    enum { FEATURES_LEAF = 7, SUBLEAF = 1, AVX_VNNI = 1 << 4 };
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid_count(FEATURES_LEAF, SUBLEAF, &eax, &ebx, &ecx, &edx) && (eax & AVX_VNNI);
}

/* __builtin_cpu_supports() also asks XGETBV whether the system saves the wide registers. */
size_t cpu_list_levels(cpu_level list[CPU_MOST_LEVELS]) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f");
    const bool avx512vnni = avx512 && __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512vnni");
    const cpu_level levels[] = {
        {"avx2", avx2, fill_kernels_avx2, fill_blocks_avx2, fill_product_avx2},
        {"avxvnni", avx2 && has_avx_vnni(), fill_kernels_avx2, fill_blocks_avx2,
         fill_product_avxvnni},
        {"avx512", avx512, fill_kernels_avx512, fill_blocks_avx2, fill_product_avx2},
        {"avx512vnni", avx512vnni, fill_kernels_avx512,
         __builtin_cpu_supports("avx512vbmi") ? fill_blocks_avx512 : fill_blocks_avx2,
         fill_product_avx512vnni},
    };
    memcpy(list, levels, sizeof levels);
    return NNC_COUNT(levels);
}
