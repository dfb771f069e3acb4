/* What all the compilations of one model share. */
#ifndef CORE_COMPILE_COMPILER_H
#define CORE_COMPILE_COMPILER_H

#include "base/fork.h"
#include "ir/graph.h"

typedef struct weight_batch weight_batch;

/* Outlives invalidation, so that a new shape packs nothing again. */
typedef struct weight_store {
    weight_batch *batches; /* the latest to be used first */
} weight_store;

typedef struct source_reader {
    const nnc_node *node;
    const struct source_reader *next;
} source_reader;

typedef struct compiler {
    nnc_graph *source;
    LIST(const nnc_pass *) passes; /* in running order */
    size_t checked_settings;       /* how many hints_warn_of_unmatched() has seen */
    const bool *unused_nodes;      /* by source index, as of `surveyed_revision` */
    uint64_t surveyed_revision;
    /* Found when stages first need them after a survey: the nodes that read or capture each source
     * tensor, and the number of If, Loop and Scan nodes. */
    bool has_readers;
    const source_reader **readers;
    size_t control_count;
    bool has_callers_arena; /* for the graph's own context */

    /* Held while an executable is made, prepared or freed, since runs do that too, on any thread.
     * It guards the weights and the model's folded constants. */
    lock lock;
    weight_store weights;
} compiler;

static inline const nnc_allocator *compiler_allocator(const compiler *self) {
    return runtime_allocator(self->source->model->runtime);
}

static inline uint64_t compiler_shape_cache(const compiler *self) {
    return settings_number(self->source->model->settings, "memory.shape_cache");
}

#endif
