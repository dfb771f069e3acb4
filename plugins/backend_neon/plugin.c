/* The AArch64 backend: the shared CPU layer over NEON kernels. */
#include "cpu/backend.h"

static const nnc_backend neon = CPU_BACKEND("neon");
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &neon}, {NULL, NULL}};

NNC_PLUGIN(.name = "neon", .version = NNCORE_VERSION, .tables = tables, .options = cpu_options)
