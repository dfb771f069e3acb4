/* The memory of the stages that a context makes during runs. Those of one site (see stage_site())
 * are never in use together, so they share arenas and outputs, and a new size touches no new pages.
 */
#ifndef CORE_EXEC_STAGES_SITE_MEMORY_H
#define CORE_EXEC_STAGES_SITE_MEMORY_H

#include "base/key_map.h"

/* All zeros but for the pool is an empty one. */
typedef struct site_memories {
    nnc_pool *pool;
    key_map keys;
    LIST(struct site_memory *) sites;
} site_memories;

/* The stages that used them lose their instances. */
void site_memories_end(site_memories *self);

#endif
