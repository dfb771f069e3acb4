/* Sizes that no plan can go under. `scratch` has room for four items a record. */
#ifndef CORE_PLAN_BOUNDS_H
#define CORE_PLAN_BOUNDS_H

#include "plan/problem.h"

/* The most bytes in use at one task. */
uint64_t bound_offsets(const nnc_plan_request *request, nnc_keyed *scratch);

/* The sum, over k, of the largest size that is the k-th largest in use at some task. */
nnc_status bound_objects(const nnc_plan_request *request, nnc_keyed *scratch, uint64_t *bound);

#endif
