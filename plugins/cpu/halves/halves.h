/* Computing in halves, for nodes whose `precision` is fp16 on a processor that can.
 *
 * The graph's tensors stay float32; it is their views that hold halves. While a node that takes
 * halves is lowered, the compiler's kernels are the table for those, and every view that it asks
 * for or makes is of that type. A view of the other type is converted, so no other rule meets
 * halves. The jobs of both tables are the same, and in this one their pointers lead to halves. */
#ifndef CPU_HALVES_HALVES_H
#define CPU_HALVES_HALVES_H

#include "cpu/compile/compiler.h"

/* Whether the node's hint asks for halves, and the processor has them. */
bool may_use_halves(const compiler *c, const nnc_node *node);

/* For cpu_rule.takes_halves: if an input is in halves already, and if the first is. */
bool follows_halves(compiler *c, const nnc_node *node);
bool moves_halves(compiler *c, const nnc_node *node);

/* A constant float tensor as dense halves. */
view add_halved_constant(compiler *c, const nnc_tensor *constant);
/* As add_weights(). With the table for halves, it packs floats for that table's tiles, and keeps
 * them rounded. */
view add_real_weights(compiler *c, const packing *of_floats);

/* Copies floats to halves, or halves to floats. */
void add_conversion(compiler *c, view to, view from);

#endif
