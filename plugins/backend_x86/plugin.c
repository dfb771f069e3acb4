/* The x86-64 backend: the shared CPU layer over the widest kernels that the processor runs. */
#include "cpu/backend.h"

static const nnc_backend x86 = CPU_BACKEND("x86");
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &x86}, {NULL, NULL}};

NNC_PLUGIN(.name = "x86", .version = NNCORE_VERSION, .tables = tables, .options = cpu_options)
