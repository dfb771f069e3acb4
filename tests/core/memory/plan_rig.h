/* Runtimes and plans for the tests of memory planning. Each lasts until the next of its kind is
 * made, or the program ends. */
#ifndef TESTS_CORE_MEMORY_PLAN_RIG_H
#define TESTS_CORE_MEMORY_PLAN_RIG_H

#include "support/plans.h"
#include "support/rationed.h"

#define ALL_OF(buffers) plain_problem(buffers, NNC_COUNT(buffers))

/* With the build's plugins and one "section.key=value", or NULL for none. */
nnc_runtime *rig_runtime(const char *setting);
/* With the scripted planners too, which give this answer. */
nnc_runtime *rig_script(const char *answer);

/* By the latest runtime. `plan` may be NULL. */
nnc_status rig_try(const nnc_plan_problem *problem, nnc_plan_options options,
                   const nnc_plan **plan);
/* These end the test on a failure. */
const nnc_plan *rig_offsets(nnc_plan_problem problem, const char *planner);
const nnc_plan *rig_objects(nnc_plan_problem problem, const char *planner);

/* What the runtimes allocate from. */
extern ration rig_ration;

#endif
