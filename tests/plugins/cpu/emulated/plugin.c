/* The x86 backend with its AVX-512 and VNNI kernels emulated, so that any machine with AVX2 can
 * test them.
 */
#include "cpu/backend.h"

#include <stdlib.h>

void fill_kernels_avx512(cpu_kernels *kernels);
void fill_blocks_avx2(int8_kernels *kernels);
void fill_product_avxvnni(product_kernels *kernels);
void fill_product_avx512vnni(product_kernels *kernels);

static nnc_status open_emulated(const nnc_host *host, void **backend,
                                const nnc_backend_info **info) {
    const bool avx2 = __builtin_cpu_supports("avx2");
    const cpu_level levels[] = {
        {"avxvnni", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avxvnni},
        {"avx512vnni", avx2, fill_kernels_avx512, fill_blocks_avx2, fill_product_avx512vnni},
    };
    const char *wanted = getenv("NNCORE_TEST_ISA");
    const bool first = wanted && strcmp(wanted, levels[0].name) == 0;
    return cpu_open(host, levels, first ? 1 : NNC_COUNT(levels), backend, info);
}

static const nnc_backend emulated = CPU_BACKEND("emulated", open_emulated);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &emulated}, {NULL, NULL}};

NNC_PLUGIN(.name = "emulated", .version = NNCORE_VERSION, .tables = tables)
