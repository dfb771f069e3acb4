/* What all the graphs of one model share: its files, its settings and its folded constants. */
#ifndef CORE_IR_MODEL_H
#define CORE_IR_MODEL_H

#include "host/runtime.h"

typedef struct model_files model_files;
typedef struct tensor_state tensor_state;

/* The limits.* settings that apply to each node or tensor, read once. */
typedef struct graph_limits {
    uint64_t nodes;
    uint64_t rank;
    uint64_t nesting;
    uint64_t tensor_bytes;
    uint64_t folding;
} graph_limits;

typedef struct model_state {
    nnc_runtime *runtime;
    settings *settings;
    graph_limits limits;
    model_files *files;     /* the mappings that constants borrow; NULL if it has none */
    uint64_t file_identity; /* changes whenever the model's files do; zero if it has none */
    uint64_t path_identity; /* of the model's absolute path; zero if it has none */
    tensor_state *folded;   /* the constants that hold a temporary value, chained */
} model_state;

/* Its settings live in `pool`, and start as the runtime's. */
nnc_status model_begin(model_state *model, nnc_runtime *runtime, nnc_pool *pool);
/* Call it even if model_begin() failed. */
void model_end(model_state *model);

/* As nnc_graph_set(). */
nnc_status model_set(model_state *model, const char *key, const char *value);

/* Frees the large values that graph_read_constant() computed. They can be computed again. */
void model_drop_folded_values(model_state *model);

#endif
