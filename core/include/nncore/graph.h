/* Tensors, nodes and how to describe new ones. Formats, passes and applications all build graphs
 * from these descriptions, and backends read the same tensors and nodes. */
#ifndef NNCORE_GRAPH_H
#define NNCORE_GRAPH_H

#include <nncore/base.h>

NNC_BEGIN_DECLS

typedef struct nnc_graph nnc_graph;
typedef struct nnc_tensor nnc_tensor;
typedef struct nnc_node nnc_node;

enum {
    NNC_TENSOR_COMPUTED = 0,
    NNC_TENSOR_INPUT = 1,
    NNC_TENSOR_CONSTANT = 2, /* stored, filled by an accessor, or computed from constants alone */
};

/* A read-only view, owned by its graph. Only the core makes one. */
struct nnc_tensor {
    uint32_t struct_size;
    uint32_t index; /* dense within its graph, so that readers can keep tables */
    const char *name;
    int32_t kind; /* NNC_TENSOR_COMPUTED, _INPUT or _CONSTANT */
    nnc_type type;
    int32_t layout;        /* NNC_LAYOUT_* */
    uint32_t reader_count; /* uses as a node's input or as the graph's output */
    nnc_shape shape;
    nnc_quantization quantization;
    const nnc_node *producer; /* NULL for inputs and stored constants */
    /* Constants of one model with equal identities hold equal bytes, in every finalization and
     * every process. */
    uint64_t identity;
};

enum {
    NNC_ATTR_INTS = 1,
    NNC_ATTR_FLOATS = 2,
    NNC_ATTR_STRINGS = 3,
    NNC_ATTR_TENSOR = 4,
    NNC_ATTR_GRAPH = 5,
};

/* A single number or string is a list of one. */
typedef struct nnc_attr {
    const char *name;
    int32_t kind; /* NNC_ATTR_* */
    uint32_t count;
    union {
        const int64_t *ints;
        const float *floats;
        const char *const *strings;
        const nnc_tensor *tensor; /* a constant */
        nnc_graph *graph;         /* a subgraph */
    };
} nnc_attr;

/* A read-only view, owned by its graph. Passes and backends see operators in the forms of
 * docs/operator-forms.md, whatever version the model used. */
struct nnc_node {
    uint32_t struct_size;
    uint32_t index; /* dense within its graph */
    const char *name;
    const char *domain; /* "" for ONNX's own operators */
    const char *op;
    int32_t version; /* of its opset */
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attr_count;
    const nnc_tensor *const *inputs; /* NULL where an optional input is left out */
    const nnc_tensor *const *outputs;
    const nnc_attr *attrs;
};

/* Fills an input or a constant, or consumes an output. Returns nonzero to go on; zero ends an
 * accessor loop, and for a constant means failure. */
typedef int32_t (*nnc_accessor)(void *user, const nnc_tensor *tensor, void *data);

enum {
    NNC_TENSOR_BORROW = 1 << 0,     /* `data` outlives the graph and is not copied */
    NNC_TENSOR_HAS_SHAPE = 1 << 1,  /* a node's output must come out with `shape` */
    NNC_TENSOR_SHAPE_HINT = 1 << 2, /* a node's output shows `shape` until it is finalized */
};

/* Describes a tensor to add. The graph copies everything, but for borrowed data. */
typedef struct nnc_tensor_spec {
    uint32_t struct_size;
    uint32_t flags;   /* NNC_TENSOR_BORROW, _HAS_SHAPE and _SHAPE_HINT */
    const char *name; /* may be NULL */
    nnc_type type;    /* of a node's output: inferred, unless the output is quantized */
    int32_t layout;
    nnc_shape shape;
    const char *const *dim_names; /* a symbol for each axis of `shape`; it or entries may be NULL */
    nnc_quantization quantization;
    const void *data; /* a constant's elements, at any alignment */
    size_t data_size;
    nnc_accessor fill; /* instead of `data`: called when needed; other bytes later are an error */
    void *fill_user;
} nnc_tensor_spec;

/* Describes a node to add. Its inputs exist already, in this graph or one that encloses it, so a
 * graph is always in topological order. */
typedef struct nnc_node_spec {
    uint32_t struct_size;
    int32_t version;    /* the opset whose meaning applies; 0 for the newest */
    const char *name;   /* NULL: the first output's */
    const char *domain; /* NULL or "": ONNX's */
    const char *op;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attr_count;
    const nnc_tensor *const *inputs;
    const nnc_tensor_spec *const *outputs; /* names and quantization; it or entries may be NULL */
    const nnc_attr *attrs;
} nnc_node_spec;

enum { NNC_STATE_GROWS = 1 << 0 }; /* it starts empty along `axis`, which the input leaves open */

/* Describes a value that each context carries from one run to the next. */
typedef struct nnc_state_spec {
    uint32_t struct_size;
    uint32_t flags;          /* NNC_STATE_GROWS */
    const nnc_tensor *input; /* one of the graph's, through which a run reads the value */
    const nnc_tensor *next;  /* what the run after it will read there */
    /* A stored constant with the input's shape, or one element that fills it; NULL for zeros. */
    const nnc_tensor *initial;
    int64_t axis;
} nnc_state_spec;

/* Memory that is freed all at once. One thread at a time. */
typedef struct nnc_pool nnc_pool;

/* A status that is no failure: a shape depends on a value that only a run can give. */
enum { NNC_DEFERRED = -1 };

/* Something that a model says of itself, such as the names of its classes. */
typedef struct nnc_metadata {
    uint32_t struct_size;
    int32_t standard; /* a field of the format's, such as "description", and not the author's key */
    const char *key;
    const char *value; /* any bytes, though mostly text; a graph's copy has a zero after them */
    size_t size;
} nnc_metadata;

/* The builder, as plugins get it. nncore.h has the same calls as nnc_graph_NAME(), with their
 * contracts. */
typedef struct nnc_builder {
    uint32_t struct_size;
    nnc_status (*status)(const nnc_graph *graph);
    const nnc_tensor *(*add_input)(nnc_graph *graph, const nnc_tensor_spec *spec);
    const nnc_tensor *(*add_constant)(nnc_graph *graph, const nnc_tensor_spec *spec);
    nnc_status (*add_node)(nnc_graph *graph, const nnc_node_spec *spec, const nnc_tensor **outputs);
    const nnc_tensor *(*apply)(nnc_graph *graph, const char *op, uint32_t input_count,
                               const nnc_tensor *const *inputs, uint32_t attr_count,
                               const nnc_attr *attrs);
    nnc_status (*add_output)(nnc_graph *graph, const nnc_tensor *tensor, const char *name);
    nnc_graph *(*add_subgraph)(nnc_graph *graph);
    const nnc_node *(*next_node)(const nnc_graph *graph, const nnc_node *node);
    nnc_status (*replace)(nnc_graph *graph, const nnc_tensor *old, const nnc_tensor *replacement);
    nnc_status (*add_state)(nnc_graph *graph, const nnc_state_spec *spec);

    /* Since ABI 1.1, for lowerings and passes. Applications do not have these. */

    /* Adds a node as it is, with no rule to check it: it must be in its canonical form already.
     * Each entry of spec->outputs gives a type and a shape. */
    nnc_status (*append_node)(nnc_graph *graph, const nnc_node_spec *spec,
                              const nnc_tensor **outputs);
    /* A constant's elements, aligned and valid as long as the graph. For any other tensor it is
     * NNC_DEFERRED, which a lowering returns, to be called again once a run has the value. */
    nnc_status (*require_value)(nnc_graph *graph, const nnc_tensor *tensor, const void **data);
    /* For an output whose length depends on the data: the first `count` entries of `padded` along
     * `axis`, `count` being one int64. The result is a lowering's output, and no node's input. */
    nnc_status (*trim)(nnc_graph *graph, const nnc_tensor *padded, int64_t axis,
                       const nnc_tensor *count, const nnc_tensor **trimmed);
    /* The nodes added from now on take the name and hints of `node`'s origin, or with NULL those of
     * the node that they come to replace. Returns what to pass in order to undo that. */
    const nnc_node *(*stand_for)(nnc_graph *graph, const nnc_node *node);
    /* The model's node that this one stands for; NULL if there is none. */
    const nnc_node *(*origin)(const nnc_node *node);
    /* The node behind one of a tensor's `reader_count` uses; NULL if that is an output. */
    const nnc_node *(*reader)(const nnc_tensor *tensor, uint32_t index);
    /* Memory that lives as long as the graph. */
    nnc_pool *(*pool)(nnc_graph *graph);
    /* A setting as it is for this graph; NULL if it is not set and has no default. */
    const char *(*setting)(const nnc_graph *graph, const char *key);

    /* As nnc_graph_add_metadata(), for formats. */
    nnc_status (*add_metadata)(nnc_graph *graph, const nnc_metadata *entry);

    /* For a pass with NNC_PASS_ANY_SIZE: what it makes holds only while this size or attribute has
     * the value that it has now. */
    void (*pin)(nnc_graph *graph, int64_t number);
} nnc_builder;

enum { NNC_PHASE_BEFORE_TARGETS = 0, NNC_PHASE_AFTER_TARGETS = 1 };

/* What the pass made of some shapes may be used for others. It may copy sizes and attributes,
 * multiply neighbouring sizes, take one from a size, and ask whether such numbers are equal. Any
 * that it uses in another way it gives to pin(). A constant that it reads is pinned unasked, unless
 * it calls next_node() before it replaces anything. */
enum { NNC_PASS_ANY_SIZE = 1 << 0 };

/* A rewrite, run at each finalization on a working copy of the graph in which every shape is
 * known. It adds nodes and replaces tensors; whatever nobody reads any more is then dropped. */
typedef struct nnc_pass {
    uint32_t struct_size;
    int32_t phase; /* NNC_PHASE_* */
    const char *name;
    const char *before; /* the pass to run ahead of; NULL: last in its phase */
    nnc_status (*run)(void *user, const nnc_builder *builder, nnc_graph *graph);
    void *user; /* a plugin's pass gets its nnc_host instead */
    /* Since ABI 1.1. */
    uint64_t flags; /* NNC_PASS_ANY_SIZE */
} nnc_pass;

NNC_END_DECLS
#endif
