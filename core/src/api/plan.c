/* Planning memory without a model. */
#include "plan/plan.h"

#include "base/error.h"
#include "host/runtime.h"

typedef struct owned_plan {
    nnc_plan plan;
    nnc_pool *pool;
} owned_plan;

nnc_status nnc_plan_create(nnc_runtime *runtime, const nnc_plan_problem *problem,
                           const nnc_plan_options *options, nnc_plan **plan) {
    if (plan)
        *plan = NULL;
    if (!runtime || !plan)
        return error_set(NNC_ERROR_ARGUMENT, "planning needs a runtime and a place for the plan");
    nnc_pool *pool = NULL;
    owned_plan *owned = pool_create_with(runtime_allocator(runtime), sizeof *owned, &pool);
    if (!owned)
        return NNC_ERROR_NO_MEMORY;
    owned->pool = pool;
    const nnc_status status = plan_exactly(runtime, problem, options, pool, &owned->plan);
    if (status == NNC_OK)
        *plan = &owned->plan;
    else
        pool_destroy(pool);
    return status;
}

void nnc_plan_destroy(nnc_plan *plan) {
    if (plan)
        pool_destroy(((owned_plan *)plan)->pool);
}
