/* The order in which constants are computed, and the memory that this takes. */
#ifndef CORE_IR_FOLD_ORDER_H
#define CORE_IR_FOLD_ORDER_H

#include "ir/graph.h"

#include <nncore/util.h>

/* Each step is a constant to fill, or an output of a node to evaluate. */
typedef struct fold_order {
    nnc_pool *pool;
    uint64_t serial;       /* marks the constants that its steps make */
    uint64_t first_serial; /* small constants that are marked since then count as computed */
    LIST(tensor_state *) steps;
    LIST(tensor_state *) stack;
} fold_order;

/* The constant that has this one's elements. */
static inline tensor_state *holder_of(const nnc_tensor *constant) {
    tensor_state *state = tensor_state_of(constant);
    return state->same_bytes ? state->same_bytes : state;
}

/* NULL until it is computed. */
static inline const void *value_of(const nnc_tensor *constant) {
    const tensor_state *holder = holder_of(constant);
    return holder->temporary ? holder->temporary : holder->data;
}

static inline bool is_aligned(const nnc_tensor *tensor, const void *data) {
    return ((uintptr_t)data & (nnc_type_size(tensor->type) - 1)) == 0;
}

/* An order of no steps. A model has one at a time. */
fold_order fold_order_begin(model_state *model, nnc_pool *pool);
/* Adds the steps that a constant still needs. Its value outlasts them. */
nnc_status fold_order_add(fold_order *order, const nnc_tensor *constant);
/* Notes that a step has read `input`, and returns whether its value is now of no more use. */
bool fold_order_spend(const fold_order *order, const nnc_tensor *input);

/* The most that folding holds at once for the constants of any one node, or output, of a working
 * graph. Computes none. */
nnc_status fold_order_peak(const nnc_graph *working, uint64_t *peak);

#endif
