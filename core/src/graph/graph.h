/* Graphs, as the rest of the core sees them.
 *
 * A source graph holds nodes as a format or an application gave them, and never changes once it
 * is finalized. Each finalization specializes it, for its input shapes, into a working graph:
 * there every node is in its canonical form and every shape is known. Passes and backends see
 * only working graphs. Constants are folded lazily: a node whose inputs are all constant has
 * constant outputs, and is evaluated only if somebody reads them. */
#ifndef CORE_GRAPH_GRAPH_H
#define CORE_GRAPH_GRAPH_H

#include "plugins/runtime.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct finalized finalized;       /* finalize/ */
typedef struct weight_batch weight_batch; /* finalize/ */
typedef struct model_files model_files;   /* graph/: the mappings that constants borrow */
typedef struct tensor_state tensor_state;

/* The limits.* settings that apply to each node or tensor, read once. */
typedef struct graph_limits {
    uint64_t nodes;
    uint64_t rank;
    uint64_t nesting;
    uint64_t tensor_bytes;
    uint64_t folding;
} graph_limits;

/* What a source graph, its subgraphs and its working graphs have in common. */
typedef struct graph_family {
    nnc_runtime *runtime;
    settings *settings;
    size_t checked_settings; /* how many hints_warn_of_unmatched() has seen */
    model_files *files;
    uint64_t file_identity; /* changes whenever the model's files do; zero if it has none */
    uint64_t path_identity; /* of the model's absolute path; zero if it has none */
    finalized *finalized;   /* NULL until nnc_graph_finalize() */
    weight_batch *weights;  /* outlives invalidation, so that a new shape packs nothing again */
    LIST(const nnc_shape *) profiles; /* the inputs' shapes, for each after the first */
    void *arena;                      /* the caller's, for the graph's own context */
    size_t arena_size;
    graph_limits limits;
    LIST(const nnc_pass *) passes; /* in running order */
    tensor_state *folded;          /* the constants that hold a temporary value, chained */
    /* Held while a stage is made or freed, since contexts share folded constants. */
    pthread_mutex_t lock;
} graph_family;

/* One reading of a working tensor. */
typedef struct tensor_use {
    const nnc_node *node; /* NULL for the graph's output */
    uint32_t position;    /* among the inputs of the node, or the outputs of the graph */
    struct tensor_use *next;
} tensor_use;

struct tensor_state {
    nnc_tensor view;
    nnc_graph *graph;
    const void *data; /* a constant's elements if they are at hand, at any alignment */
    nnc_accessor fill;
    void *fill_user;
    tensor_state *same_bytes; /* a constant that holds this one's elements */
    void *temporary;          /* a large value that can be computed again */
    tensor_state *next_folded;
    const char *const *dim_names; /* of a source input */
    tensor_use *uses;
    const nnc_tensor *replacement; /* what a pass put in its place */
    struct passage *passage;       /* of a value that goes from one stage to another */
    uint32_t mark;                 /* scratch of the function that is running */
    bool shape_is_checked;         /* NNC_TENSOR_HAS_SHAPE */
};

typedef struct node_state {
    nnc_node view;
    nnc_graph *graph;
    const nnc_node *origin; /* the source node that it stands for; hints go by that one */
    const target *target;   /* NULL until targets are chosen */
    const char *reason;     /* for that target */
    tensor_use *uses;       /* one for each input */
    LIST(const nnc_tensor *) captures; /* what a source node's subgraphs read from outside */
    uint32_t position;                 /* in the graph's list */
    bool rewired;                      /* an input has changed since the graph was tidied */
} node_state;

typedef struct graph_output {
    const nnc_tensor *tensor; /* may also be an input, a constant or another output */
    const char *name;
    nnc_tensor view; /* the tensor under that name, for applications */
} graph_output;

struct nnc_graph {
    graph_family *family;
    nnc_pool *pool;
    bool working;
    nnc_status status;            /* the failure that stuck */
    LIST(const nnc_node *) nodes; /* in topological order, constant ones included */
    LIST(const nnc_tensor *) inputs;
    LIST(graph_output) outputs;
    uint32_t tensor_limit; /* above every tensor's index */
    uint32_t node_limit;   /* subgraphs take their indices from the source graph's range */

    nnc_graph *root;   /* the source graph of a subgraph; else the graph itself */
    nnc_graph *parent; /* of a subgraph */
    uint32_t depth;
    bool attached;       /* a node has this subgraph, so it can change no more */
    const char *failure; /* the message of `status` */

    /* Of a source graph. */
    LIST(nnc_shape) input_shapes; /* as declared, or as the application set them */
    const bool *unused_nodes;     /* by index; NULL until graph_survey() */

    /* Of a working graph. */
    const nnc_node *origin;    /* for the nodes that are added now */
    const nnc_tensor *awaited; /* why graph_require_value() deferred */
    uint32_t first_new_node;   /* the index from which replacing leaves nodes alone */
    uint32_t tidy_count;
    bool untidy; /* it has changed since graph_tidy() */
};

static inline tensor_state *tensor_state_of(const nnc_tensor *tensor) {
    return (tensor_state *)tensor;
}

static inline node_state *node_state_of(const nnc_node *node) {
    return (node_state *)node;
}

extern const nnc_builder graph_builder;

/* Makes the working graph for these input shapes, or for NULL those that the application set.
 * Operators without a rule are reported together. Free it with nnc_graph_destroy(). Returns
 * STATUS_DEFERRED, and no graph, if one is not enough: see graph/stage_graph.h. */
nnc_status graph_specialize(nnc_graph *source, const nnc_shape *input_shapes, nnc_graph **working);

/* The same with the inputs alone: the way into a graph that runs in stages. */
nnc_status graph_specialize_inputs(nnc_graph *source, const nnc_shape *input_shapes,
                                   nnc_graph **working);

/* Whether two shapes agree wherever both are known. */
bool shape_fits(const nnc_shape *shape, const nnc_shape *declared);

/* Runs one phase's passes, then drops dead nodes and brings order and reader counts up to date. */
nnc_status graph_run_passes(nnc_graph *working, int32_t phase);

/* Appends a node that is already canonical to a working graph. Every entry of spec->outputs gives
 * a type and a shape, whose size is checked here. */
nnc_status graph_append(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs);

/* Not a failure: a shape rule needs a value that only a run can give. It does not stick. */
enum { STATUS_DEFERRED = -1 };

/* For shape rules: a tensor's elements, aligned and valid as long as the working graph. If it is
 * not constant, notes that and returns STATUS_DEFERRED. */
nnc_status graph_require_value(nnc_graph *working, const nnc_tensor *tensor, const void **data);

/* For operators whose output is as long as the data make it: the first `count` entries of `padded`
 * along `axis`, `count` being one int64. The result must be the operator's output, and no node's
 * input. */
nnc_status graph_trim(nnc_graph *working, const nnc_tensor *padded, int64_t axis,
                      const nnc_tensor *count, const nnc_tensor **trimmed);

/* As nnc_host.read_constant, finish_constant and node_hint. */
nnc_status graph_read_constant(const nnc_tensor *tensor, const void **data);
void graph_finish_constant(const nnc_tensor *tensor, size_t offset, size_t size);
const char *graph_node_hint(const nnc_node *node, const char *key);

/* Frees the large values that graph_read_constant() computed. They can be computed again. */
void graph_drop_folded_values(nnc_graph *working);

#endif
