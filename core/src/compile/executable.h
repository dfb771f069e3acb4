/* An executable is one working graph, with every shape known, as tasks over planned buffers. It
 * holds nothing that a run changes: that is an instance's (exec/instance.h). */
#ifndef CORE_COMPILE_EXECUTABLE_H
#define CORE_COMPILE_EXECUTABLE_H

#include "compile/compiler.h"
#include "ir/ports.h"

typedef struct executable executable;

/* Chooses targets for a rewritten graph, compiles and plans; packs and allocates nothing. `spent`
 * bytes of memory.budget are taken by others. The result owns `working`. */
nnc_status executable_create(compiler *owner, nnc_graph *working, const port_list *ports,
                             uint64_t spent, executable **result);

/* Packs the weights that the model lacks, and prepares the tasks. Needed once, before the first
 * instance. A task that turns out to be unsupported gives its node to the next target, which
 * changes the schedule. Create, prepare and destroy under the compiler's lock. */
nnc_status executable_prepare(executable *exe);

/* The same, and then puts the plan in the cache too, if that is on. When `compiling`, checks every
 * byte that the cache has, and a failure to store is an error rather than a warning. */
nnc_status executable_prepare_and_store(executable *exe, bool compiling);

/* Its instances go first. Accepts NULL. */
void executable_destroy(executable *exe);

const nnc_graph *executable_graph(const executable *exe);
const port_list *executable_ports(const executable *exe);
const struct schedule *executable_schedule(const executable *exe);

/* What it takes itself: its graph, its tasks, and the weights that it was the first to need. */
uint64_t executable_footprint(const executable *exe);
/* The arenas of one instance: what counts against memory.budget. */
uint64_t executable_arena_bytes(const executable *exe);

#endif
