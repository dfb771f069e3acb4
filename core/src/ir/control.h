/* If, Loop and Scan: the operators that have bodies, and that the core runs itself. */
#ifndef CORE_IR_CONTROL_H
#define CORE_IR_CONTROL_H

#include "ir/graph.h"

bool node_is_control_flow(const nnc_node *node);

/* Checks the inputs, outputs and subgraphs of an If, a Loop or a Scan. */
nnc_status control_check(const nnc_node *node);

/* The subgraph that an If takes for a condition of this type and shape. */
nnc_status control_branch(const nnc_node *node, nnc_type type, const nnc_shape *shape,
                          const void *condition, const nnc_graph **branch);

#endif
