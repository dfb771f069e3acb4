/* Channel shuffle: a Reshape, a Transpose and a Reshape that deal groups of an image's channels out
 * in turn. It takes one pass, which reads the inputs of a Concat before it directly. */
#ifndef CPU_OPS_SHUFFLE_H
#define CPU_OPS_SHUFFLE_H

#include "cpu/compile/compiler.h"

/* Absorbs the rest of a shuffle that ends with this Reshape. */
void recognize_shuffle(compiler *c, const nnc_node *reshape);
/* Adds nothing and returns false unless that was done. */
bool try_shuffle(compiler *c, const nnc_node *reshape);

#endif
