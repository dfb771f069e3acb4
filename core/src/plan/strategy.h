/* Has one part planned: by the strategy that is asked for, or by the best of those loaded. */
#ifndef CORE_PLAN_STRATEGY_H
#define CORE_PLAN_STRATEGY_H

#include "host/runtime.h"
#include "plan/layout.h"

/* What the settings and options ask for. */
typedef struct plan_goal {
    const nnc_runtime *runtime;
    const offer *planner; /* NULL for `auto` */
    bool objects;
    bool patient; /* a capacity or a time limit was given, so `auto` may search in earnest */
    bool lenient; /* kinds of size that the planner lacks go to `auto`, with a warning */
    nnc_plan_options options;
} plan_goal;

typedef struct part_plan {
    nnc_pool *pool; /* holds the layout; the caller destroys it, after a failure too */
    part_layout layout;
    const char *planner;
    uint64_t lower_bound;
    uint64_t proven_bound;
} part_plan;

/* The planner of this name, or NULL for "auto". With reuse off, the core's own. */
nnc_status strategy_find(const nnc_runtime *runtime, const char *name, bool reuse,
                         const offer **planner);

/* Sets the bounds of `plan`. */
nnc_status strategy_bound(const plan_goal *goal, const plan_problem *problem, const plan_part *part,
                          part_plan *plan);

/* Sets the rest of it, verified. */
nnc_status strategy_plan(const plan_goal *goal, const plan_problem *problem, const plan_part *part,
                         part_plan *plan);

#endif
