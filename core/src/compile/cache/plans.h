/* Plans in the cache, keyed by their problem, the planning settings and the planners' versions. */
#ifndef CORE_COMPILE_CACHE_PLANS_H
#define CORE_COMPILE_CACHE_PLANS_H

#include "compile/schedule/schedule.h"

/* Fills s->plan if the cache has one that passes the verifier. */
nnc_status plan_cache_load(schedule *s, bool *found);
nnc_status plan_cache_store(const schedule *s);

#endif
