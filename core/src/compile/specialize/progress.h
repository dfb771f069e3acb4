/* How far a source graph has been specialized along one path of stages.
 *
 * All the stages of a tree share these tables, and each keeps only its own changes to them. Before
 * a stage is made, the tables are brought to the state that its parent left, by undoing and redoing
 * changes along the tree. Runs make stages in path order, so that is seldom more than one step, and
 * a stage costs in proportion to its own nodes rather than the model's. */
#ifndef CORE_COMPILE_SPECIALIZE_PROGRESS_H
#define CORE_COMPILE_SPECIALIZE_PROGRESS_H

#include "compile/compiler.h"

typedef struct rebinding {
    const nnc_tensor *source;
    const nnc_tensor *before;
    const nnc_tensor *after;
} rebinding;

/* What one stage changed. */
typedef struct progress_log {
    struct progress_log *earlier;
    struct progress_log *onward; /* scratch of progress_move_to() */
    size_t depth;
    LIST(rebinding) rebindings;
    LIST(uint32_t) finished; /* the indexes of nodes */
} progress_log;

typedef struct progress {
    /* By source index: the working tensor that stands for it, else NULL. */
    const nnc_tensor **bound;
    bool *done;                          /* by source index: the nodes that are taken care of */
    const source_reader *const *readers; /* the compiler's; NULL if there is only one stage */
    progress_log *at;                    /* the last whose changes the tables show */
} progress;

/* Needs the compiler's lock. */
nnc_status progress_begin(progress *self, compiler *owner, nnc_pool *pool, bool in_stages);

/* NULL is the state before any stage. */
void progress_move_to(progress *self, progress_log *log);
/* Takes back the changes of a log that is about to be freed or moved, and has no successors. */
void progress_forget(progress *self, progress_log *log);

#endif
