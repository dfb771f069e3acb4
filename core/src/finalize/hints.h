/* Hints that can have no effect, which are most likely misspelt. */
#ifndef CORE_FINALIZE_HINTS_H
#define CORE_FINALIZE_HINTS_H

#include "graph/graph.h"

/* Logs, once for each graph, a [node.GLOB] that matches none of its nodes and an [op.TYPE] that
 * names no operator at all. */
nnc_status hints_warn_of_unmatched(const nnc_graph *source);

#endif
