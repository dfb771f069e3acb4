/* What all the graphs of one model share: its files, its settings and its folded constants. */
#ifndef CORE_IR_MODEL_H
#define CORE_IR_MODEL_H

#include "host/runtime.h"

#include <stdatomic.h>

typedef struct model_files model_files;
typedef struct tensor_state tensor_state;

/* The limits.* settings that are needed often, read once. */
typedef struct graph_limits {
    uint64_t nodes;
    uint64_t rank;
    uint64_t nesting;
    uint64_t tensor_bytes;
    uint64_t folding;
    uint64_t total; /* zero for what the process can have */
} graph_limits;

typedef struct model_state {
    nnc_runtime *runtime;
    settings *settings;
    graph_limits limits;
    model_files *files;      /* the mappings that constants borrow; NULL if it has none */
    bool is_wholly_in_files; /* they alone decide what its constants hold */

    tensor_state *folded;  /* the constants that may hold a temporary value, chained */
    uint64_t folded_bytes; /* of those values */
    uint64_t folding_peak; /* the most that `folded_bytes` has been */
    uint64_t fold_serial;  /* of the latest fold_order */

    _Atomic uint64_t footprint;
    _Atomic uint64_t capacity; /* the process's; zero until it is needed */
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
