/* Giving one source node to its rule. */
#ifndef CORE_COMPILE_SPECIALIZE_EMISSION_H
#define CORE_COMPILE_SPECIALIZE_EMISSION_H

#include "ir/graph.h"

/* A source node, and the working tensors that stand for its inputs and outputs. */
typedef struct emission {
    const nnc_node *node;
    const nnc_tensor **inputs;
    const nnc_tensor **results;
    uint32_t first_tensor; /* the index from which tensors are its rule's */
    tensor_list reads;     /* by its rule, if the working graph notes them */
} emission;

/* Makes room for the tensors. */
nnc_status emission_begin(nnc_graph *working, const nnc_node *node, emission *self);
/* Adds to the working graph what the rule makes of the node and its inputs. Arithmetic on shape
 * values is done at once, and gives shape values. May be STATUS_DEFERRED. */
nnc_status emission_run(nnc_graph *working, emission *self);

#endif
