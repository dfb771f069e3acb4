/* The memory of one run at a time: arenas, inputs and outputs, each large enough for any of several
 * executables that have the same inputs and outputs. The host's arenas are one block. */
#ifndef CORE_EXEC_ARENAS_H
#define CORE_EXEC_ARENAS_H

#include "compile/executable.h"
#include "compile/schedule/schedule.h"

typedef struct arenas arenas;

uint64_t arenas_host_size(executable *const *all, size_t count);

/* `host` is the caller's memory for the host's arenas, or NULL. */
nnc_status arenas_create(executable *const *all, size_t count, void *host, size_t host_size,
                         arenas **result);
/* Accepts NULL. */
void arenas_destroy(arenas *self);

/* Frees the host's block, if it was not the caller's. Locate everything again afterwards. */
nnc_status arenas_replace_host(arenas *self, void *host, size_t host_size);

/* The host's block. */
nnc_binding arenas_host_extent(const arenas *self);

/* Gives the address or handle of each arena of a schedule's plan. Threads must take turns. */
void arenas_locate(arenas *self, const schedule *s, void **bases);
/* In the order of schedule.ports. */
void *arenas_port(const arenas *self, size_t index);
/* The same memory as the schedule's device sees it; NULL if that needs a copy. */
void *arenas_port_handle(const arenas *self, const schedule *s, size_t index);

#endif
