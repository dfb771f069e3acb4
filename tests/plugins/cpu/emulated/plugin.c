/* The x86 backend with its AVX-512 and VNNI kernels emulated, so that any machine with AVX2 can
 * test them.
 */
#include "cpu/backend.h"

static const nnc_backend emulated = CPU_BACKEND("emulated");
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &emulated}, {NULL, NULL}};

NNC_PLUGIN(.name = "emulated", .version = NNCORE_VERSION, .tables = tables)
