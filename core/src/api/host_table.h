/* What the core offers plugins. */
#ifndef CORE_API_HOST_TABLE_H
#define CORE_API_HOST_TABLE_H

#include <nncore/plugin.h>

/* Each plugin gets a copy, with its runtime's thread count. */
extern const nnc_host host_table;

#endif
