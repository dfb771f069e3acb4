/* Graphs, as the rest of the core sees them.
 *
 * A source graph holds nodes as a format or an application gave them, and never changes once it
 * is finalized. Each finalization specializes it, for its input shapes, into a working graph:
 * there every node is in its canonical form and every shape is known. Passes and backends see
 * only working graphs. Constants are folded lazily: a node whose inputs are all constant has
 * constant outputs, and is evaluated only if somebody reads them. */
#ifndef CORE_IR_GRAPH_H
#define CORE_IR_GRAPH_H

#include "ir/model.h"

#include <stdbool.h>

typedef LIST(const nnc_tensor *) tensor_list;

/* One reading of a working tensor. */
typedef struct tensor_use {
    const nnc_node *node; /* NULL for the graph's output */
    uint32_t position;    /* among the inputs of the node, or the outputs of the graph */
    struct tensor_use *next;
} tensor_use;

/* Constants up to this size, such as shapes, stay in their graph's pool once they are loaded or
 * computed, so that a new input shape needs neither the model's files nor the work again. */
enum { KEPT_VALUE_BYTES = 256 };

struct tensor_state {
    nnc_tensor view;
    nnc_graph *graph;
    const void *data; /* a constant's elements if they are at hand, at any alignment */
    nnc_accessor fill;
    void *fill_user;
    uint64_t filled_sum;      /* of what `fill` gave; zero until it is called */
    tensor_state *same_bytes; /* a constant that holds this one's elements */
    void *temporary;          /* a large value that can be computed again */
    tensor_state *next_folded;
    uint64_t fold_serial;         /* of the last fold_order that made it */
    uint32_t fold_readers;        /* that are still to come in that order */
    bool is_chained;              /* among the model's folded constants */
    const char *const *dim_names; /* of a source input, or a declared output; else NULL */
    nnc_shape *given_shape;       /* of a source input: what the application chose, if anything */
    tensor_use *uses;
    const nnc_tensor *replacement; /* what a pass put in its place */
    const struct trim *trim;       /* of the stand-in that graph_trim() gives */
    uint32_t slot;                 /* numbers a boundary value between stages; else zero */
    nnc_type narrow_type;          /* of a float32 that the model has in 16 bits */
    nnc_type narrowest;            /* that holds a stored constant exactly, once that is known */
    uint32_t mark;                 /* scratch of the function that is running */
    bool shape_is_checked;         /* NNC_TENSOR_HAS_SHAPE */
};

/* A target that took a node, and then could not prepare it. */
typedef struct veto {
    const target *target;
    const char *cause;
    const struct veto *next;
} veto;

typedef struct node_state {
    nnc_node view;
    nnc_graph *graph;
    const nnc_node *origin; /* the source node that it stands for; hints go by that one */
    const target *target;   /* NULL until targets are chosen */
    const char *reason;     /* for that target */
    const veto *vetoes;
    tensor_use *uses;     /* one for each input */
    tensor_list captures; /* what a source node's subgraphs read from outside */
    uint32_t position;    /* in the graph's list */
    bool rewired;         /* an input has changed since the graph was tidied */
} node_state;

typedef struct graph_output {
    const nnc_tensor *tensor; /* may also be an input, a constant or another output */
    const char *name;
} graph_output;

typedef enum graph_role {
    GRAPH_MAIN,    /* the source graph that an application holds */
    GRAPH_BODY,    /* a source graph within another: a branch, or a loop's body */
    GRAPH_WORKING, /* specialized for one set of shapes */
} graph_role;

/* The nodes of any graph. It is the first member of a source_graph or a working_graph. */
struct nnc_graph {
    graph_role role;
    model_state *model;
    nnc_pool *pool;
    LIST(const nnc_node *) nodes; /* in topological order, constant ones included */
    tensor_list inputs;
    LIST(graph_output) outputs;
    uint64_t constant_bytes; /* of a root: the large constants that are copied into its pool */

    /* Bodies use the fields below of their main graph, which is their root. */
    nnc_graph *root;
    uint32_t tensor_limit; /* above every tensor's index */
    uint32_t node_limit;
    nnc_status status;   /* the failure that stuck */
    const char *failure; /* its message */
};

/* How one value of the state starts and grows (see ir/state.h). */
typedef struct state_rule {
    const void *initial; /* repeated to fill the value; NULL for zeros */
    size_t initial_size;
    int64_t axis; /* along which it starts empty and grows; else NNC_UNKNOWN */
} state_rule;

typedef struct source_graph {
    nnc_graph graph;
    nnc_graph *parent; /* of a body */
    uint32_t depth;
    bool frozen;       /* it is finalized, or a node has it as its body */
    uint64_t revision; /* of the root: counts the changes to it and its bodies */
    LIST(state_rule) states;
    LIST(const nnc_metadata *) metadata;
    bool has_profiles; /* which go by position, so the inputs must stay in their order */
} source_graph;

typedef struct working_graph {
    nnc_graph graph;
    const nnc_node *origin;    /* for the nodes that are added now */
    const nnc_tensor *awaited; /* why graph_require_value() deferred */
    uint32_t first_new_node;   /* the index from which replacing leaves nodes alone */
    uint32_t tidy_count;
    uint32_t lowering_depth;
    const char *words[64]; /* operators' and attributes' names that nodes share, by hash */
    /* For templates. If not NULL, `reads` gets the constants of working graphs that are read. */
    tensor_list *reads;
    size_t used_reads;  /* how many of them came before the latest replacement */
    uint64_t pins;      /* a hash of what passes have pinned */
    bool untidy;        /* it has changed since graph_tidy() */
    bool is_particular; /* code that no template can vouch for has seen its sizes */
    bool is_kept;       /* a template owns it, so graph_destroy_working() does nothing */
} working_graph;

static inline bool graph_is_working(const nnc_graph *graph) {
    return graph->role == GRAPH_WORKING;
}

static inline source_graph *source_graph_of(const nnc_graph *source) {
    return (source_graph *)source;
}

static inline working_graph *working_graph_of(const nnc_graph *working) {
    return (working_graph *)working;
}

static inline tensor_state *tensor_state_of(const nnc_tensor *tensor) {
    return (tensor_state *)tensor;
}

static inline node_state *node_state_of(const nnc_node *node) {
    return (node_state *)node;
}

extern const nnc_builder graph_builder; /* builder.c */

/* An empty working graph, with a pool of its own. */
nnc_status graph_create_working(model_state *model, nnc_graph **working);
/* Accepts NULL. */
void graph_destroy_working(nnc_graph *working);

/* Drops the notes of the constants that were read since a tensor was last replaced. */
static inline void graph_forget_idle_reads(const nnc_graph *working) {
    working_graph *state = working_graph_of(working);
    if (state->reads && state->reads->count > state->used_reads)
        state->reads->count = state->used_reads;
}

/* Whether two shapes agree wherever both are known. */
bool shape_fits(const nnc_shape *shape, const nnc_shape *declared);

/* Appends a node that is already canonical to a working graph. Every entry of spec->outputs gives
 * a type and a shape, whose size is checked here. */
nnc_status graph_append(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs);

/* Not a failure: a shape rule needs a value that only a run can give. It does not stick. */
enum { STATUS_DEFERRED = NNC_DEFERRED };

/* For shape rules: a tensor's elements, aligned and valid as long as the working graph. If it is
 * not constant, notes that and returns STATUS_DEFERRED. */
nnc_status graph_require_value(nnc_graph *working, const nnc_tensor *tensor, const void **data);

/* An output whose length only a run can tell. */
typedef struct trim {
    const nnc_tensor *padded;
    const nnc_tensor *count;
    int64_t axis;
} trim;

/* For operators whose output is as long as the data make it: the first `count` entries of `padded`
 * along `axis`, `count` being one int64. The result must be the operator's output, and no node's
 * input. */
nnc_status graph_trim(nnc_graph *working, const nnc_tensor *padded, int64_t axis,
                      const nnc_tensor *count, const nnc_tensor **trimmed);

/* As nnc_host.read_constant, finish_constant, narrowest_type and node_hint. */
nnc_status graph_read_constant(const nnc_tensor *tensor, const void **data);
void graph_finish_constant(const nnc_tensor *tensor, size_t offset, size_t size);
nnc_status graph_narrowest_type(const nnc_tensor *constant, nnc_type *type);
const char *graph_node_hint(const nnc_node *node, const char *key);
/* Reads a constant into memory of its size. */
nnc_status graph_copy_constant(const nnc_tensor *tensor, void *destination);

#endif
