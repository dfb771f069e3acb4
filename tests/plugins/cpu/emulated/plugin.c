/* The x86 backend with its AVX-512 kernels emulated, so that any machine with AVX2 can test them.
 */
#include "cpu/backend.h"

void fill_kernels_avx512(cpu_kernels *kernels);

static nnc_status open_emulated(const nnc_host *host, void **backend,
                                const nnc_backend_info **info) {
    const cpu_level levels[] = {{"avx512", __builtin_cpu_supports("avx2"), fill_kernels_avx512}};
    return cpu_open(host, levels, NNC_COUNT(levels), backend, info);
}

static const nnc_backend emulated = CPU_BACKEND("emulated", open_emulated);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &emulated}, {NULL, NULL}};

NNC_PLUGIN(.name = "emulated", .version = NNCORE_VERSION, .tables = tables)
