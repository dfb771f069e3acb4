/* Traces the working graphs' targets back to the nodes that the model or the application gave. */
#ifndef CORE_API_REPORT_PLACEMENT_H
#define CORE_API_REPORT_PLACEMENT_H

#include "exec/stages/stages.h"

/* Fills in the report's nodes and targets. */
nnc_status describe_placement(nnc_pool *pool, const nnc_graph *source, const stages_review *parts,
                              nnc_report *report);

#endif
