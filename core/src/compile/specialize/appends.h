/* Caches that grow in place.
 *
 * A model extends a cache by Concat(past, new), which copies it at every step. Where the cache is
 * state, the working graph instead takes it with room to spare along its axis, writes the new part
 * into that, and reads a Slice. The stage's ports still show the lengths in use. */
#ifndef CORE_COMPILE_SPECIALIZE_APPENDS_H
#define CORE_COMPILE_SPECIALIZE_APPENDS_H

#include "compile/specialize/specialize.h"

/* The room along its axis that a cache of this length gets. */
int64_t cache_capacity(int64_t length);

/* For a stage that is the whole model, once its ports are described. */
nnc_status stage_append_in_place(stage_graph *stage);

#endif
