/* Going through a stage's source nodes. */
#ifndef CORE_COMPILE_SPECIALIZE_WALK_H
#define CORE_COMPILE_SPECIALIZE_WALK_H

#include "compile/specialize/specialize.h"

/* Adds each node that can be given shapes now, and exports what the others will need. */
nnc_status stage_walk(stage_graph *stage);

#endif
