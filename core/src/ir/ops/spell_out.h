/* Nodes with quantized tensors. Rules know only real values. */
#ifndef CORE_IR_OPS_SPELL_OUT_H
#define CORE_IR_OPS_SPELL_OUT_H

#include "ir/graph.h"

bool has_quantized_tensors(const nnc_node_spec *spec);

/* As ops_emit(), for such a node: Dequantize, the float form and Quantize, folded where they can
 * be. */
nnc_status spell_out(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs);

#endif
