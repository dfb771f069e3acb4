/* What finalizing makes of a source graph: an executable for each shape profile, and a context. */
#ifndef CORE_FINALIZE_FINALIZE_H
#define CORE_FINALIZE_FINALIZE_H

#include "finalize/executable.h"

struct finalized {
    nnc_graph *source;
    nnc_context *context;
    size_t profile_count;
    /* For each profile that runs in stages, those of `context`; its executable has only inputs. */
    struct stages **staged;
    executable *profiles[];
};

/* Compiles and plans each profile, and leaves the graph as it is. */
nnc_status finalized_create(nnc_graph *source, finalized **result);
/* Accepts NULL. */
void finalized_destroy(finalized *self);

/* Fails unless `graph` is a source graph in good order. `call` is for the message. */
nnc_status finalized_check_source(const nnc_graph *graph, const char *call);

/* The working graph whose inputs and outputs have the finalized shapes; NULL if `source` is not
 * finalized. */
const nnc_graph *finalized_graph(const nnc_graph *source);

/* Invalidates a source graph and frees its packed weights, ahead of its destruction. */
void finalized_forget(nnc_graph *source);

#endif
