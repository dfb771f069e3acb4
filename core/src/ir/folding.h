/* Lazy constant folding. graph.h has the calls that read constants. */
#ifndef CORE_IR_FOLDING_H
#define CORE_IR_FOLDING_H

#include "ir/graph.h"

/* Decides from a working node's inputs whether its outputs are constants, and which. Returns
 * whether that changed anything. */
bool settle_constness(const nnc_node *node);

/* A constant of `working` with the elements of one that belongs to a graph that outlives it. */
const nnc_tensor *import_constant(nnc_graph *working, const nnc_tensor *constant);

/* Gives a large constant elements of its own, which are at hand as long as its graph. */
nnc_status keep_constant(const nnc_tensor *constant);

#endif
