/* What a model does to attention's scores, gathered step by step into the canonical form. */
#ifndef PASSES_STANDARD_SCORES_H
#define PASSES_STANDARD_SCORES_H

#include "rulekit/attention.h"

typedef struct scores {
    emitter *e;
    attention a;
    nnc_shape shape; /* [batch, heads, queries, keys] */
    bool finds_causality;
} scores;

/* `x` broadcasts to `own`, which holds the same matrices as the scores, perhaps in other axes.
 * Gives it four axes, of which the first two are each of size one or the scores'. */
const nnc_tensor *in_four_axes(const scores *s, const nnc_tensor *x, const nnc_shape *own);

/* Each of these is false if the form cannot hold the step after those before it. */
bool scale_scores(scores *s, double factor);
bool cap_scores(scores *s);
bool add_to_scores(scores *s, const nnc_tensor *bias, const nnc_shape *own);
/* Replaces the scores with `fill` where the condition is not `keeps`. */
bool fill_scores(scores *s, const nnc_tensor *condition, bool keeps, double fill,
                 const nnc_shape *own);
bool hide_future(scores *s, int64_t offset);

/* Makes the node, once the three parts are set. */
const nnc_tensor *attend(scores *s);

#endif
