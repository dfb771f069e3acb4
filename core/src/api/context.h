/* The context that an application holds. */
#ifndef CORE_API_CONTEXT_H
#define CORE_API_CONTEXT_H

#include "api/graph.h"
#include "exec/context.h"

typedef struct port_accessor {
    nnc_accessor call;
    void *user;
} port_accessor;

struct nnc_context {
    context_state state;
    finalization *made;
    bool is_own;               /* the graph's */
    port_accessor accessors[]; /* by port */
};

/* Fails unless the context can be used. `call` is for the message. */
nnc_status check_context(const nnc_context *context, const char *call);

#endif
