/* The plugins that are part of the library itself. The build generates the list. */
#ifndef CORE_HOST_LINKED_H
#define CORE_HOST_LINKED_H

#include <nncore/plugin.h>

typedef const nnc_plugin *(*plugin_query)(uint32_t host_abi_major, uint32_t host_abi_minor);

typedef struct linked_plugin {
    const char *name; /* that its file would have, without ".so" */
    plugin_query query;
} linked_plugin;

/* Ends with a NULL name. */
extern const linked_plugin linked_plugins[];

#endif
