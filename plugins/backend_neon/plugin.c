/* The AArch64 backend: the shared CPU layer over NEON kernels. */
#include "cpu/backend.h"

#include <sys/auxv.h>

void fill_kernels_neon(cpu_kernels *kernels);
void fill_blocks_neon(int8_kernels *kernels);
void fill_product_neon(product_kernels *kernels);
void fill_product_dotprod(product_kernels *kernels);
void fill_product_i8mm(product_kernels *kernels);

/* Linux's bits, which older C libraries have no names for. */
enum { HAS_DOTPROD = 1 << 20, HAS_I8MM = 1 << 13 };

static nnc_status open_neon(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    const cpu_level levels[] = {
        {"neon", true, fill_kernels_neon, fill_blocks_neon, fill_product_neon},
        {"dotprod", getauxval(AT_HWCAP) & HAS_DOTPROD, fill_kernels_neon, fill_blocks_neon,
         fill_product_dotprod},
        {"i8mm", getauxval(AT_HWCAP2) & HAS_I8MM, fill_kernels_neon, fill_blocks_neon,
         fill_product_i8mm},
    };
    return cpu_open(host, levels, NNC_COUNT(levels), backend, info);
}

static const nnc_backend neon = CPU_BACKEND("neon", open_neon);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &neon}, {NULL, NULL}};

NNC_PLUGIN(.name = "neon", .version = NNCORE_VERSION, .tables = tables, .options = cpu_options)
