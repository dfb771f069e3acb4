/* The memory of one run at a time: arenas, inputs and outputs, each large enough for any of several
 * executables that have the same inputs and outputs. The host's arenas are one block. */
#ifndef CORE_EXEC_ARENAS_H
#define CORE_EXEC_ARENAS_H

#include "compile/executable.h"
#include "compile/schedule/schedule.h"

typedef struct arenas arenas;

uint64_t arenas_host_size(executable *const *all, size_t count);

/* The last `state_count` inputs and outputs get no memory. `host` is the caller's memory for the
 * host's arenas, or NULL. */
nnc_status arenas_create(executable *const *all, size_t count, size_t state_count, void *host,
                         size_t host_size, arenas **result);
/* For a stage, whose inputs are always bound, and get no memory. */
nnc_status arenas_create_for_stage(executable *exe, arenas **result);
/* Accepts NULL. */
void arenas_destroy(arenas *self);

/* Notes what these executables need, and tells whether that is more than there is. Fails if it is
 * more than the caller's arena holds. */
nnc_status arenas_require(arenas *self, executable *const *all, size_t count, bool *must_grow);
/* Provides what was last required. Inputs keep their bytes, but anything may move, so no instance
 * may be left in this memory. A failure leaves all that there was. */
nnc_status arenas_grow(arenas *self);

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
