/* The canonical form of attention, which docs/operator-forms.md defines. */
#ifndef RULEKIT_ATTENTION_H
#define RULEKIT_ATTENTION_H

#include "rulekit/rule.h"

enum { QUERY, KEY, VALUE, ATTENTION_BIAS, ATTENTION_MASK, ATTENTION_OFFSETS };

typedef enum fill_mode { FILL_REPLACE, FILL_BEFORE_BIAS, FILL_ADD } fill_mode;

typedef struct attention {
    const nnc_tensor *parts[3];    /* each [batch, heads, length, width] */
    const nnc_tensor *bias, *mask; /* either may be NULL, or have fewer than four axes */
    const nnc_tensor *offsets;     /* may be NULL */
    float scale, softcap, fill;
    fill_mode fill_mode;
    bool is_causal, nan_to_zero, hidden_to_zero;
    int64_t causal_offset, window;
} attention;

/* [batch, heads, queries, keys]. */
nnc_shape scores_shape(const attention *a);

attention read_attention(const nnc_node *node);

/* The parts' shapes must agree, and none may be empty. After a failure it gives the queries. */
const nnc_tensor *append_attention(emitter *e, const attention *a);

#endif
