/* The insides of a tree of stages. */
#ifndef CORE_RUN_STAGES_TREE_H
#define CORE_RUN_STAGES_TREE_H

#include "graph/stage_graph.h"
#include "run/stages/stages.h"

#include <nncore/util.h>

/* A tensor at run time. In a rehearsal only constants have data, and shapes may be unknown. */
typedef struct value {
    nnc_type type;
    nnc_shape shape;
    const void *data;
} value;

/* Memory that grows when it must, and is kept for the next run. */
typedef struct store {
    char *bytes;
    size_t capacity;
} store;

/* Values from outside a stage, and the source tensors that they are. */
typedef struct arrivals {
    size_t count;
    const nnc_tensor **tensors;
    value *values;
} arrivals;

/* The room for running one If, Loop or Scan. Each array is as long as the largest of the node's and
 * its bodies' lists of inputs and outputs. */
typedef struct control_state {
    const nnc_node *node;
    size_t width;
    value *results;
    value *operands;
    value *inputs; /* of the body */
    value *outputs;
    value *unbatched; /* twice as long: one batch entry's operands, then its results */
    store *stores;    /* STORE_KINDS for each position */
    int64_t trip;     /* the first two inputs of a Loop's body */
    uint8_t going_on;
} control_state;

enum { STORE_CURRENT, STORE_SPARE, STORE_STACK, STORE_BATCH, STORE_KINDS };

typedef struct stage {
    stage_graph graph;
    executable *exe;    /* NULL if there is nothing to compute */
    instance *instance; /* NULL until it is prepared */
    const uint8_t *key;
    size_t key_size;
    passage **supplied;           /* for each arrival that it was made for */
    const void **input_addresses; /* what the instance is bound to */
    arrivals results;             /* of the trims, then of the controls */
    const value **final_values;   /* for each output of the body: among the results, or NULL */
    control_state *controls;

    struct stage *parent;
    struct stage *first_child;
    struct stage *sibling;
    struct stage *older; /* all stages, so each comes before its parent */
    struct stage *below; /* the stages in use */
    uint64_t last_use;
    bool in_use;
} stage;

struct stages {
    const nnc_graph *source;
    nnc_pool *pool;
    nnc_graph foreseen;
    nnc_graph latest;
    value *inputs;
    value *outputs;

    stage top; /* not a stage, but the parent of the first */
    stage *newest;
    stage *in_use;
    size_t count;
    uint64_t clock;
    uint64_t spent;      /* of memory.budget */
    uint32_t task_limit; /* above the index of every task's report */
    LIST(uint8_t) key;
    uint32_t reviews; /* under the family's lock, as are the links between stages */

    bool rehearsing;
    bool partial;
    bool grew;                  /* this run has made a stage */
    const run_control *control; /* NULL before the first run */
    uint64_t trips;             /* of all loops in this run */
    uint64_t trip_limit;
};

/* ---- tree.c ---- */

/* Finds or makes the stage of `body` that follows `parent` for these arrivals, and marks it as in
 * use. In a rehearsal, returns STATUS_DEFERRED if only a run could tell which that is. */
nnc_status tree_enter(stages *self, stage *parent, const nnc_graph *body, const arrivals *given,
                      stage **result);
/* Ends the use of the stages entered since `self->in_use` was `mark`. */
void tree_leave(stages *self, const stage *mark);
nnc_status tree_prepare(stages *self, stage *s, bool compiling);
void tree_clear(stages *self);

/* Makes room for a tensor like `wanted`, keeping the first `kept` bytes. */
nnc_status store_reserve(stages *self, store *room, const value *wanted, size_t kept);

/* ---- stages.c ---- */

/* `outputs` stay valid until the stages that this enters are left. */
nnc_status run_body(stages *self, stage *outer, const nnc_graph *body, value *inputs,
                    value *outputs);

/* ---- branches.c, loops.c ---- */

/* Each reads the operands and sets the results. */
nnc_status run_if(stages *self, stage *s, control_state *c);
nnc_status run_loop(stages *self, stage *s, control_state *c);
nnc_status run_scan(stages *self, stage *s, control_state *c);

static inline size_t value_bytes(const value *v) {
    return (size_t)nnc_shape_count(&v->shape) * nnc_type_size(v->type);
}

static inline bool values_alike(const value *a, const value *b) {
    return a->type == b->type && nnc_shape_equal(&a->shape, &b->shape);
}

bool value_is_sized(const value *v);
/* For rehearsals: forgets whatever the two do not have in common. */
void value_blur(value *v, const value *other);

#endif
