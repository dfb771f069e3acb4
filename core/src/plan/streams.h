/* What is sure to happen before what, when streams run side by side. */
#ifndef CORE_PLAN_STREAMS_H
#define CORE_PLAN_STREAMS_H

#include "plan/problem.h"

/* Sets the stream count, and each unit's stream, horizon, latest_use and cleared. */
nnc_status streams_order_units(plan_problem *problem);

/* Whether `a` is done with before `b` starts, under every order. Transitive. */
bool unit_precedes(const plan_problem *problem, const plan_unit *a, const plan_unit *b);

/* Makes `whole`, which has arrays of its own, last through the uses of `member` too. */
void unit_cover(const plan_problem *problem, plan_unit *whole, const plan_unit *member);

#endif
