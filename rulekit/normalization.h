/* Steps that normalize, with the node's epsilon. */
#ifndef RULEKIT_NORMALIZATION_H
#define RULEKIT_NORMALIZATION_H

#include "rulekit/rule.h"

const nnc_tensor *root_with_epsilon(emitter *e, const nnc_tensor *variance);
const nnc_tensor *mean_square(emitter *e, const nnc_tensor *x, int64_t axis);
/* Without a scale or a bias. */
const nnc_tensor *standardize(emitter *e, const nnc_tensor *x, int64_t axis);
nnc_status scale_and_shift(emitter *e, const nnc_tensor *x, const nnc_tensor *scale,
                           const nnc_tensor *bias);

#define EPSILON REAL("epsilon", 1e-5F)
#define LAYER ATTRS(INT("axis", -1), EPSILON, OPTIONAL(INTS, "stash_type"))

#endif
