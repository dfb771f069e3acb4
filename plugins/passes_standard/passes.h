/* The standard rewrites. Each takes its steps through an emitter, to which failures stick. */
#ifndef PASSES_STANDARD_PASSES_H
#define PASSES_STANDARD_PASSES_H

#include "rulekit/rule.h"

/* Most passes are one function, which is shown each node that is not constant and of which only
 * the first output is read. It returns what replaces that, or NULL. */
typedef const nnc_tensor *rewriter(emitter *e, const nnc_node *node);

rewriter drop_neutral_operation;              /* neutral.c */
rewriter merge_movements;                     /* movements.c */
rewriter fold_quantized_group, keep_integers; /* quantization.c */
rewriter recognize_rotary;                    /* rotary.c */
rewriter make_clip;                           /* clips.c */
rewriter recognize_normalization;             /* normalizations.c */
rewriter recognize_activation;                /* activations.c */
rewriter absorb_operand;                      /* operands.c */
rewriter fold_affine;                         /* affine.c */
rewriter simplify_layer;                      /* layers.c */

/* The others look at the whole graph. They get its nodes as they were when the pass began, and a
 * pool that lasts until it ends. */
typedef struct whole_graph {
    nnc_pool *pool;
    size_t count;
    const nnc_node **nodes;
} whole_graph;

typedef nnc_status graph_rewriter(emitter *e, const whole_graph *whole);

graph_rewriter merge_duplicates;    /* duplicates.c */
graph_rewriter recognize_attention; /* attention.c */
graph_rewriter narrow_products;     /* narrowing.c */

#endif
