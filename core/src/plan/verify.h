/* The check that every plan goes through. */
#ifndef CORE_PLAN_VERIFY_H
#define CORE_PLAN_VERIFY_H

#include "plan/layout.h"

/* Checks arena limits, alignment, contiguity and overlap, in O(n log n) comparisons of lifetimes.
 * Fails with NNC_ERROR_PLUGIN, naming the buffers. `part` may hold several of the problem's. */
nnc_status verify_layout(const plan_problem *problem, const plan_part *part,
                         const part_layout *layout, nnc_pool *pool);

#endif
