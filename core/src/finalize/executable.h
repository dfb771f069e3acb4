/* An executable is one working graph, with every shape known, as tasks over planned buffers. It
 * holds nothing that a run changes: that is an instance's (run/instance.h). */
#ifndef CORE_FINALIZE_EXECUTABLE_H
#define CORE_FINALIZE_EXECUTABLE_H

#include "graph/graph.h"

typedef struct executable executable;

/* Runs the passes, chooses targets, compiles and plans; packs and allocates nothing. A node whose
 * node_state has a target already keeps it, which is how the core supplies tasks of its own.
 * `spent` bytes of memory.budget are taken by others. Owns `working` from now on, even if it
 * fails. */
nnc_status executable_create(nnc_graph *working, uint64_t spent, executable **result);

/* Packs the weights that the family lacks, and prepares the tasks. Needed once, before the first
 * instance. A family's executables are created, prepared and destroyed by one thread at a time. */
nnc_status executable_prepare(executable *exe);

/* The same, and then puts the plan in the cache too, if that is on. When `compiling`, checks every
 * byte that the cache has, and a failure to store is an error rather than a warning. */
nnc_status executable_prepare_and_store(executable *exe, bool compiling);

/* Its instances go first. Accepts NULL. */
void executable_destroy(executable *exe);

const nnc_graph *executable_graph(const executable *exe);
const struct schedule *executable_schedule(const executable *exe);

/* The arenas of one instance: what counts against memory.budget. */
uint64_t executable_arena_bytes(const executable *exe);

#endif
