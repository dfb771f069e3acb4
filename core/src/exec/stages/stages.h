/* Runs a graph whose shapes or path depend on values, as a tree of stages (see specialize.h).
 *
 * Each context has its own tree. A stage's children are the bodies of its If, Loop and Scan nodes
 * and its successors, one for each set of shapes and values that they were made for. Shape
 * inference makes those that can be foreseen; runs make the others. */
#ifndef CORE_EXEC_STAGES_STAGES_H
#define CORE_EXEC_STAGES_STAGES_H

#include "compile/pipeline.h"
#include "exec/instance.h"
#include "exec/stages/site_memory.h"

typedef struct stages stages;

/* Compiles and plans what can be foreseen for the inputs of the working graph `entry`, which must
 * outlive the result. Without `foresees_bodies` it stops at the first If, Loop or Scan. Packs
 * nothing. */
nnc_status stages_create(compiler *owner, template_set *templates, const nnc_graph *entry,
                         bool foresees_bodies, stages **result);
/* Packs the weights of the stages made so far, and allocates their arenas. */
nnc_status stages_prepare(stages *self, bool compiling);
/* Accepts NULL. */
void stages_destroy(stages *self);

/* What the stages made so far take, with their arenas. */
uint64_t stages_footprint(const stages *self);

/* Reads the inputs of an instance of `entry`. */
nnc_status stages_run(stages *self, instance *entry, site_memories *sites);
/* NULL unless the last run succeeded. */
const void *stages_output(const stages *self, size_t index);

/* The inputs and outputs: as far as they can be foreseen, and as the last run left them. */
const port_list *stages_foreseen_ports(const stages *self);
const port_list *stages_latest_ports(const stages *self);

/* What the stages made so far hold. None of them is freed until stages_end_review(). */
typedef struct stages_review {
    const executable **executables;
    size_t count;
    bool partial;   /* runs may need others */
    uint64_t bytes; /* of their arenas, and of the values between them */
    bool *reached;  /* by index: the source nodes that some stage took care of */
} stages_review;

nnc_status stages_begin_review(stages *self, nnc_pool *pool, stages_review *review);
void stages_end_review(stages *self);

#endif
