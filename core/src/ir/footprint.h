/* The host memory that a model's tensors take, which limits.total_bytes bounds: its weights and
 * constants, and the arenas, inputs and outputs of all its contexts. Any thread may make these
 * calls. `what` is for the message, as in "its weights". */
#ifndef CORE_IR_FOOTPRINT_H
#define CORE_IR_FOOTPRINT_H

#include "base/pages.h"
#include "ir/model.h"

/* Whether it could grow by `bytes`. */
nnc_status footprint_check(model_state *model, uint64_t bytes, const char *what);
nnc_status footprint_grow(model_state *model, uint64_t bytes, const char *what);
void footprint_shrink(model_state *model, uint64_t bytes);

/* As pages_allocate() and pages_release(), within the footprint. */
nnc_status footprint_allocate(model_state *model, uint64_t size, bool round_up, const char *what,
                              pages *block);
/* The same in the place of a block whose bytes are not needed, which a failure leaves as it is. */
nnc_status footprint_replace(model_state *model, uint64_t size, bool round_up, const char *what,
                             pages *block);
void footprint_release(model_state *model, pages *block);

#endif
