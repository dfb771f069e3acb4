/* The graph that an application holds, and what finalizing makes of it. */
#ifndef CORE_API_GRAPH_H
#define CORE_API_GRAPH_H

#include "exec/profiles.h"

#include <nncore/util.h>

typedef struct finalization finalization;

/* The inputs' shapes. Any inputs after the first `count` have those that they declare. */
typedef struct shape_list {
    nnc_shape *items;
    size_t count;
} shape_list;

typedef struct main_graph {
    source_graph source;
    model_state model;
    compiler compiler;
    LIST(shape_list) profiles; /* all but the first, whose shapes the inputs hold */
    void *arena;               /* the caller's, for the graph's own context */
    size_t arena_size;
    finalization *finalized;  /* NULL until nnc_graph_finalize() */
    atomic_size_t references; /* the application's, and one for each finalization */
} main_graph;

/* It lives while its graph, a context or a report refers to it, and keeps its graph's memory alive
 * meanwhile. So they can be destroyed in any order. */
struct finalization {
    profile_set profiles;
    main_graph *owner;
    nnc_context *context; /* the graph's own */
    atomic_size_t references;
    atomic_bool retired; /* its graph was invalidated or destroyed */
};

/* The main graph of any graph of the same model. */
static inline main_graph *main_graph_of(const nnc_graph *graph) {
    return (main_graph *)((char *)graph->model - offsetof(main_graph, model));
}

/* ---- graph.c ---- */

void main_graph_release(main_graph *self);
/* Fails unless `graph` is a main graph that can be used. `call` is for the message. */
nnc_status check_main_graph(const nnc_graph *graph, const char *call);

/* ---- finalize.c ---- */

/* Compiles and plans each profile, and leaves the graph as it is. */
nnc_status finalization_create(main_graph *owner, finalization **result);
/* Accepts NULL. */
void finalization_release(finalization *self);

/* ---- context.c ---- */

nnc_status context_create_own(finalization *made);
void context_destroy_own(finalization *made);

#endif
