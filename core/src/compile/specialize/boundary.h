/* What enters and leaves a stage graph while it is built. */
#ifndef CORE_COMPILE_SPECIALIZE_BOUNDARY_H
#define CORE_COMPILE_SPECIALIZE_BOUNDARY_H

#include "compile/specialize/specialize.h"

/* The working tensor that stands for a source tensor, in this or an earlier stage; else NULL. */
static inline const nnc_tensor *stage_bound(const stage_graph *stage, const nnc_tensor *source) {
    return source ? stage->progress->bound[source->index] : NULL;
}

/* Makes it so. If the source tensor was not known before, its readers go on the agenda. */
nnc_status stage_bind(stage_graph *stage, const nnc_tensor *source, const nnc_tensor *working);
/* Notes that a source node is taken care of. */
nnc_status stage_finish(stage_graph *stage, const nnc_node *node);

/* Makes an input of the stage for a source tensor that comes from outside. */
nnc_status stage_supply(stage_graph *stage, const nnc_tensor *source, nnc_type type,
                        const nnc_shape *shape);
/* Makes constants of the values that `earlier` awaited. */
nnc_status stage_pin_awaited(stage_graph *stage, const stage_graph *earlier,
                             const void *const *addresses);

/* What an earlier stage folded enters with an identity that nothing folded here can have. A
 * template could not tell whether the two were equal only by chance. */
uint64_t identity_as_entry(const nnc_tensor *tensor);

/* Whether this or an earlier stage has the source tensor, which may be NULL. */
bool stage_knows(const stage_graph *stage, const nnc_tensor *source);
/* The working graph's tensor for a source tensor that is known, or NULL for NULL. */
nnc_status stage_resolve(stage_graph *stage, const nnc_tensor *source, const nnc_tensor **result);

/* Lets later stages read whichever of these source tensors are known. */
nnc_status stage_export(stage_graph *stage, const nnc_tensor *const *sources, size_t count);
/* Lets the host read a working tensor, even a constant. */
nnc_status stage_expose(stage_graph *stage, const nnc_tensor *tensor);
/* The same for a source tensor, if it is known. */
nnc_status stage_expose_source(stage_graph *stage, const nnc_tensor *source);
/* Makes the next stage depend on the value of a source tensor that is known. */
nnc_status stage_await(stage_graph *stage, const nnc_tensor *source);

#endif
