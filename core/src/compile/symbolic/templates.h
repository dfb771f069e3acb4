/* The templates of one finalization (see template.h), which all its contexts share and add to.
 * Calls need the compiler's lock, and take NULL for a set that has none and learns none. */
#ifndef CORE_COMPILE_SYMBOLIC_TEMPLATES_H
#define CORE_COMPILE_SYMBOLIC_TEMPLATES_H

#include "compile/specialize/specialize.h"

typedef struct template_set template_set;

/* It learns nothing until templates_start(), so a model with one shape pays nothing. Destroy it
 * even after a failure. */
nnc_status templates_create(const compiler *owner, template_set **result);
void templates_start(template_set *self);
/* Every executable and stage that was compiled with it goes first. */
void templates_destroy(template_set *self);

/* Whether the stage should keep a transcript, in case no template fits. */
bool templates_want_trace(template_set *self, const stage_request *request);
/* Completes a stage that has just been opened, if a template fits: see `is_from_template`. */
nnc_status templates_instantiate(template_set *self, const stage_request *request,
                                 stage_graph *stage);
/* Takes note of a stage that the rules and passes made. It may keep the working graph, and those
 * of the stages before it, from being freed. */
nnc_status templates_learn(template_set *self, const stage_request *request, stage_graph *stage);

/* The bytes that it holds. This call needs no lock. */
uint64_t templates_footprint(const template_set *self);

typedef struct template_tally {
    uint64_t specialized;  /* stages, since templates_start() */
    uint64_t instantiated; /* likewise */
    const char *obstacle;  /* why the latest trace gave no template, or "" */
} template_tally;

template_tally templates_tally(const template_set *self);

#endif
