/* Attention masks, taken apart without computing them. */
#ifndef PASSES_STANDARD_MASKS_H
#define PASSES_STANDARD_MASKS_H

#include "rulekit/rule.h"

/* A tensor over [..., query, key] as two smaller ones that broadcast to it: `past` where
 * key <= query + offset, and `future` elsewhere. They are the same unless it is causal. */
typedef struct mask_halves {
    const nnc_tensor *past, *future;
    bool is_causal;
    int64_t offset;
} mask_halves;

/* Without `finds_causality`, it only leaves out the broadcasts that are spelt out. */
mask_halves split_mask(emitter *e, const nnc_tensor *mask, bool finds_causality);

/* Whether the tensor is one constant of a type that masks have, and if so which. */
bool read_number(emitter *e, const nnc_tensor *x, double *value);

/* Whether the node is a Reshape that leaves the last two axes as they are. */
bool regroups_matrices(const nnc_node *node);

#endif
