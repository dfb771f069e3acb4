/* Contexts, as finalizing sees them. */
#ifndef CORE_RUN_CONTEXT_H
#define CORE_RUN_CONTEXT_H

#include "finalize/finalize.h"

/* `arena` is the caller's memory, or NULL. */
nnc_status context_create(const finalized *made, void *arena, size_t arena_size,
                          nnc_context **result);
/* Unlike nnc_context_destroy(), also destroys the one that a graph owns. Accepts NULL. */
void context_destroy(nnc_context *self);

#endif
