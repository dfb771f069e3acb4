/* The axes of a reduction. */
#ifndef RULEKIT_REDUCTION_H
#define RULEKIT_REDUCTION_H

#include "rulekit/rule.h"

typedef struct reduction {
    nnc_shape axes;  /* ascending */
    nnc_shape kept;  /* the result's shape with the reduced axes */
    nnc_shape shape; /* and as the model wants it */
} reduction;

nnc_status read_reduction(emitter *e, reduction *r);

#define REDUCING ATTRS(LIST_OF(INTS, "axes"), INT("keepdims", 1), INT("noop_with_empty_axes", 0))

/* The attributes of a step that reduces the same axes, and keeps them. */
#define ALONG(r)                                                                                   \
    NNC_ATTRS(NNC_INT_ARRAY("axes", (r).axes.rank, (r).axes.dims),                                 \
              NNC_INTS("noop_with_empty_axes", 1))

#endif
