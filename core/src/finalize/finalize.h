/* What a source graph needs to know of its finalization. */
#ifndef CORE_FINALIZE_FINALIZE_H
#define CORE_FINALIZE_FINALIZE_H

#include "graph/graph.h"

/* The working graph whose inputs and outputs have the finalized shapes; NULL if `source` is not
 * finalized. */
const nnc_graph *finalized_graph(const nnc_graph *source);

/* Invalidates a source graph and frees its packed weights, ahead of its destruction. */
void finalized_forget(nnc_graph *source);

#endif
