/* Traces the working graphs' targets back to the nodes that the model or the application gave. */
#ifndef CORE_REPORT_FATES_H
#define CORE_REPORT_FATES_H

#include "run/stages/stages.h"

/* Fills in the report's nodes and targets. */
nnc_status fates_describe(nnc_pool *pool, const nnc_graph *source, const stages_review *parts,
                          nnc_report *report);

#endif
