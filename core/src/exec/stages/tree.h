/* The insides of a tree of stages. */
#ifndef CORE_EXEC_STAGES_TREE_H
#define CORE_EXEC_STAGES_TREE_H

#include "exec/stages/stages.h"

#include <nncore/util.h>

/* Memory that grows when it must, and is kept for the next run. */
typedef struct stash {
    char *bytes;
    size_t capacity;
} stash;

/* The room for running one If, Loop or Scan. Each array is as long as the largest of the node's and
 * its bodies' lists of inputs and outputs. */
typedef struct control_state {
    const nnc_node *node;
    const nnc_tensor *const *operand_tensors;
    size_t width;
    run_value *results;
    run_value *operands;
    run_value *inputs; /* of the body */
    run_value *outputs;
    run_value *unbatched; /* twice as long: one batch entry's operands, then its results */
    stash *stashes;       /* STASH_KINDS for each position */
    int64_t trip;         /* the first two inputs of a Loop's body */
    uint8_t going_on;
} control_state;

enum { STASH_CURRENT, STASH_SPARE, STASH_STACK, STASH_BATCH, STASH_KINDS };

typedef struct stage {
    stage_graph graph;
    stages *tree;
    uint64_t site;
    executable *exe; /* NULL if there is nothing to compute */
    bool is_prepared;
    instance *instance; /* NULL until it is wanted, and once its site's memory has moved */
    const uint8_t *key;
    size_t key_size;
    const void **input_addresses; /* what the instance is bound to */
    live_ins results;             /* of the trims, then of the controls */
    const run_value *
        *final_values; /* if it is the last, for each output: among the results, or NULL */
    control_state *controls;
    uint64_t bytes; /* that it takes of memory.budget, but for its stashes */

    struct stage *parent;
    struct stage *first_child;
    struct stage *sibling;
    struct stage *older; /* all stages, so each comes before its parent */
    struct stage *newer;
    struct stage *below;       /* the stages in use */
    struct stage *left_before; /* the idle ones */
    struct stage *left_after;
    struct stage *next_tenant; /* of its site's memory, if its instance is there */
    struct stage **tenant_link;
} stage;

struct stages {
    compiler *compiler;
    template_set *templates;
    nnc_pool *pool;
    port_list foreseen;
    port_list latest;
    run_value *inputs;
    run_value *outputs;

    progress progress;
    site_memories *sites; /* during a run; NULL under a budget, which counts each stage's own */
    bool has_budget;
    stage top; /* not a stage, but the parent of the first */
    stage *newest;
    stage *in_use;
    stage *first_idle;
    stage *last_idle;
    size_t count;
    size_t count_limit;
    uint64_t idle_bytes;
    uint64_t spent;      /* of memory.budget */
    uint32_t task_limit; /* above the index of every task's report */
    LIST(uint8_t) key;
    LIST(const void *) addresses; /* of the boundary values, by slot */
    uint32_t reviews;             /* under the compiler's lock, as are the links between stages */

    bool inferring; /* shapes, with nothing computed */
    bool foresees_bodies;
    bool partial;
    bool grew; /* this run has made a stage */
    bool has_run;
    uint64_t trips; /* of all loops in this run */
    uint64_t trip_limit;
};

/* ---- cache.c ---- */

/* Finds or makes the stage of `body` that follows `parent` for these live-ins, and marks it as in
 * use. In shape inference, returns STATUS_DEFERRED if only a run could tell which that is. */
nnc_status tree_enter(stages *self, stage *parent, const nnc_graph *body, const live_ins *given,
                      stage **result);
/* Ends the use of the stages entered since `self->in_use` was `mark`. */
void tree_leave(stages *self, const stage *mark);
/* Frees idle stages, the longest unused first, until there are no more than `count` stages and
 * `bytes` in idle ones. Returns whether it freed any. Under the compiler's lock, as is the next. */
bool tree_evict(stages *self, size_t count, uint64_t bytes);
void tree_clear(stages *self);

/* ---- stage.c ---- */

/* Specializes and compiles a stage, and links it nowhere. These two need the compiler's lock. */
nnc_status stage_create(stages *self, stage *parent, const nnc_graph *body, const live_ins *given,
                        stage **result);
void stage_destroy(stages *self, stage *s);
/* Packs its weights and, unless `compiling`, gives it an instance. Does nothing if it has one. */
nnc_status stage_prepare(stages *self, stage *s, bool compiling);
/* What it takes of memory.budget. */
uint64_t stage_bytes(const stage *s);

/* ---- site_memory.c ---- */

nnc_status stage_instantiate_at_site(site_memories *sites, stage *s);
void stage_drop_instance(stage *s);

/* ---- stash.c ---- */

/* Makes room for a tensor like `wanted`, keeping the first `kept` bytes. */
nnc_status stash_reserve(stages *self, stash *room, const run_value *wanted, size_t kept);

/* ---- run.c ---- */

/* `outputs` stay valid until the stages that this enters are left. */
nnc_status run_body(stages *self, stage *outer, const nnc_graph *body, run_value *inputs,
                    run_value *outputs);

/* ---- branches.c, loops.c ---- */

/* Each reads the operands and sets the results. */
nnc_status run_if(stages *self, stage *s, control_state *c);
nnc_status run_loop(stages *self, stage *s, control_state *c);
nnc_status run_scan(stages *self, stage *s, control_state *c);

static inline model_state *model_of(const stages *self) {
    return self->compiler->source->model;
}

static inline void tree_forget_outputs(stages *self) {
    memset(self->outputs, 0, self->compiler->source->outputs.count * sizeof *self->outputs);
}

static inline size_t value_bytes(const run_value *v) {
    return (size_t)nnc_shape_count(&v->shape) * nnc_type_size(v->type);
}

static inline bool values_alike(const run_value *a, const run_value *b) {
    return a->type == b->type && nnc_shape_equal(&a->shape, &b->shape);
}

bool value_is_sized(const run_value *v);
/* For shape inference: forgets whatever the two do not have in common. */
void value_blur(run_value *v, const run_value *other);

#endif
