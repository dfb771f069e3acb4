/* A plan as SVG: time against address, with names on hover. */
#ifndef NNCORE_RUN_PLAN_PICTURE_H
#define NNCORE_RUN_PLAN_PICTURE_H

#include "plan/buffers.h"

#include <stdbool.h>
#include <stdio.h>

/* `times` gives the number to show for each task; NULL for its own. False if memory runs out: the
 * Python package draws with this too, and must not exit. */
bool draw_plan(FILE *stream, const char *title, const nnc_plan_problem *problem,
               const nnc_plan *plan, const uint64_t *times);

#endif
