/* The x86-64 backend: the shared CPU layer over the widest kernels that the processor runs. */
#include "cpu/backend.h"

void fill_kernels_avx2(cpu_kernels *kernels);
void fill_kernels_avx512(cpu_kernels *kernels);

static nnc_status open_x86(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const cpu_level levels[] = {
        {"avx2", avx2, fill_kernels_avx2},
        {"avx512", avx2 && __builtin_cpu_supports("avx512f"), fill_kernels_avx512},
    };
    return cpu_open(host, levels, NNC_COUNT(levels), backend, info);
}

static const nnc_backend x86 = CPU_BACKEND("x86", open_x86);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &x86}, {NULL, NULL}};

NNC_PLUGIN(.name = "x86", .version = NNCORE_VERSION, .tables = tables, .options = cpu_options)
