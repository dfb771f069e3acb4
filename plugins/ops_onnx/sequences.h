/* Sequences of tensors within a graph. */
#ifndef OPS_ONNX_SEQUENCES_H
#define OPS_ONNX_SEQUENCES_H

#include "rulekit/rule.h"

/* The tensors of a SequenceConstruct node as one, for when it has to be computed. */
const nnc_tensor *stack_sequence(emitter *e, const nnc_node *node);

#endif
