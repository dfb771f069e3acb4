/* Memory planning, as the rest of the core sees it. */
#ifndef CORE_PLAN_PLAN_H
#define CORE_PLAN_PLAN_H

#include "config/settings.h"

#include <nncore/planner.h>

/* A verified plan, by what `layer` says of memory.planner, memory.assignment and memory.reuse.
 * Images that the named planner cannot plan go to `auto`.
 * `options` may be NULL. The plan lives in `pool`, and does not point into the problem. */
nnc_status plan_memory(nnc_runtime *runtime, const settings *layer, const nnc_plan_problem *problem,
                       const nnc_plan_options *options, nnc_pool *pool, nnc_plan *plan);

/* The same by the runtime's settings, and with no other strategy than the one that is named. */
nnc_status plan_exactly(nnc_runtime *runtime, const nnc_plan_problem *problem,
                        const nnc_plan_options *options, nnc_pool *pool, nnc_plan *plan);

/* Checks the arenas and placements of a plan from elsewhere, such as a cache. */
nnc_status plan_verify(nnc_runtime *runtime, const nnc_plan_problem *problem, const nnc_plan *plan);

#endif
