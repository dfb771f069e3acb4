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

/* A shape value is a small constant that is stored in a working graph: what Shape gives, and what
 * is computed from that. It can list two numbers for each axis. */
enum { SHAPE_VALUE_COUNT = 2 * NNC_MAX_RANK };

/* Both take NULL. The first asks only whether it is a plain constant of that size. */
bool could_be_shape_value(const nnc_tensor *tensor);
bool is_shape_value(const nnc_tensor *tensor);
/* Stores a copy of the elements in a new tensor that has its type and shape. */
nnc_status make_shape_value(tensor_state *tensor, const void *elements);

#endif
