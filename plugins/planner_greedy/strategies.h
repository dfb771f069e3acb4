/* The strategies of "Efficient Memory Management for Deep Neural Net Inference" (Pisarchyk and Lee,
 * 2020), with the tie-breaks of TensorFlow Lite's GPU delegate. Objects are numbered as created. */
#ifndef PLANNER_GREEDY_STRATEGIES_H
#define PLANNER_GREEDY_STRATEGIES_H

#include <nncore/planner.h>

nnc_status objects_by_equality(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects);
nnc_status objects_in_order(const nnc_host *host, const nnc_plan_request *request,
                            uint32_t *objects);
nnc_status objects_by_breadth(const nnc_host *host, const nnc_plan_request *request,
                              uint32_t *objects);
nnc_status objects_by_size(const nnc_host *host, const nnc_plan_request *request,
                           uint32_t *objects);
nnc_status offsets_by_size(const nnc_host *host, const nnc_plan_request *request,
                           uint64_t *offsets);

#endif
