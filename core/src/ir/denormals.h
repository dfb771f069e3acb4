/* Scaling weights can make denormals of them, and one in a kernel's inner loop slows it many times
 * over. So a constant Mul or Div with the attribute flush_denormals gives zeros in their place. */
#ifndef CORE_IR_DENORMALS_H
#define CORE_IR_DENORMALS_H

#include <nncore/graph.h>

/* Does so for a node's result, unless all of it is so small that they are a part of its meaning. */
void flush_denormals(const nnc_node *node, void *result);

#endif
