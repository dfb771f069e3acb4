/* The AArch64 backend: the shared CPU layer over NEON kernels. */
#include "cpu/backend.h"

void fill_kernels_neon(cpu_kernels *kernels);

static nnc_status open_neon(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    const cpu_level levels[] = {{"neon", true, fill_kernels_neon}};
    return cpu_open(host, levels, NNC_COUNT(levels), backend, info);
}

static const nnc_backend neon = CPU_BACKEND("neon", open_neon);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &neon}, {NULL, NULL}};

NNC_PLUGIN(.name = "neon", .version = NNCORE_VERSION, .tables = tables, .options = cpu_options)
