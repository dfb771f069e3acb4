/* The whole way from a source graph to an executable, for one stage or for a model that is one. */
#ifndef CORE_COMPILE_PIPELINE_H
#define CORE_COMPILE_PIPELINE_H

#include "compile/executable.h"
#include "compile/specialize/specialize.h"
#include "compile/symbolic/templates.h"

/* Makes the stage from a template if one fits, and else by the rules and passes. `spent` bytes of
 * memory.budget are taken by others. A stage with nothing to compute gets no executable; otherwise
 * that owns stage->working. A failure leaves neither. Needs the compiler's lock. */
nnc_status compile_stage(const stage_request *request, template_set *templates, uint64_t spent,
                         stage_graph *stage, executable **exe);

#endif
