/* The list of passes, and the core's own. */
#ifndef CORE_COMPILE_PASSES_PASSES_H
#define CORE_COMPILE_PASSES_PASSES_H

#include "compile/compiler.h"

/* Gives a new compiler the core's passes and the plugins'. */
nnc_status passes_list_defaults(compiler *self);
/* As nnc_graph_add_pass(). */
nnc_status passes_add(compiler *self, const nnc_pass *pass);
/* Runs one phase's passes, then drops dead nodes and brings order and reader counts up to date. */
nnc_status passes_run(const compiler *self, nnc_graph *working, int32_t phase);

/* Most passes are one function, which is shown each node that is not constant and of which only
 * the first output is read. It returns what replaces that, or NULL. Its failures stick to the
 * graph. */
typedef const nnc_tensor *rewriter(nnc_graph *graph, const nnc_node *node);

rewriter drop_neutral_operation;              /* neutral.c */
rewriter merge_movements;                     /* movements.c */
rewriter fold_quantized_group, keep_integers; /* quantization.c */
rewriter make_clip;                           /* clips.c */
rewriter recognize_normalization;             /* normalizations.c */
rewriter recognize_activation;                /* activations.c */
rewriter absorb_operand;                      /* operands.c */
rewriter fold_affine;                         /* affine.c */
rewriter simplify_layer;                      /* layers.c */

nnc_status merge_duplicates(nnc_graph *graph); /* duplicates.c */
nnc_status narrow_products(nnc_graph *graph);  /* narrowing.c */

#endif
