/* The state of reading one model, and the calls between the files that read its parts. */
#ifndef FORMAT_ONNX_READER_H
#define FORMAT_ONNX_READER_H

#include "common/protobuf.h"
#include "schema.h"

#include <nncore/format.h>
#include <nncore/util.h>

typedef struct pending_node pending_node;

/* An initializer of 2-bit or 4-bit integers, for which nncore has no type. */
typedef struct packed_tensor {
    const nnc_tensor *bytes;
    nnc_shape shape;
    int64_t bits;
    bool is_signed;
} packed_tensor;

/* What a name stands for. */
typedef struct symbol {
    span name;
    const nnc_tensor *tensor;    /* NULL until its producer is read, or for an omitted argument */
    const packed_tensor *packed; /* for those operators that can take one */
    pending_node *producer;
    span message;    /* an output's declaration, or a function's definition */
    int32_t version; /* of a domain */
} symbol;

/* A hash table whose symbols never move. All zeros is an empty one. */
typedef struct symbol_table {
    symbol **slots;
    size_t capacity;
    size_t count;
} symbol_table;

typedef struct reader {
    const nnc_host *host;
    const nnc_builder *build;
    const nnc_model_source *source;
    symbol_table functions;
    symbol_table opsets;
    uint64_t depth; /* of subgraphs and calls */
    uint64_t depth_limit;
    uint64_t node_count; /* calls included, which leave no node of their own */
    uint64_t node_limit;
    bool blamed; /* the message names a node already */
} reader;

typedef struct scope scope;

/* A call of a model-local function. */
typedef struct call {
    scope *caller;
    span node;
    span function;
    const char *name;
    symbol_table opsets;
} call;

/* The names of one graph, or of one call. */
struct scope {
    reader *reader;
    nnc_pool *pool; /* lives as long as the scope */
    nnc_graph *graph;
    scope *enclosing; /* whose names a subgraph sees */
    const call *call; /* the one that this is part of, if any */
    symbol_table symbols;
};

#define SCOPE_NEW(s, type, count)                                                                  \
    ((type *)(s)->reader->host->pool_allocate((s)->pool, count, sizeof(type)))

/* ---- symbols.c ---- */

symbol *symbol_find(const symbol_table *table, span name);
/* Finds the symbol or adds it. NULL if memory runs out. */
symbol *symbol_add(const scope *s, symbol_table *table, span name);
/* A C string in the scope's pool. */
const char *copy_text(const scope *s, span text);
/* As pb_index(), and fails for damage. */
nnc_status read_fields(const scope *s, span message, pb_field *fields, size_t count);

/* ---- tensors.c ---- */

/* Reads a TensorProto; `name`, if present, overrides its own. For a type that nncore lacks, gives
 * a NULL tensor and the type's name in `lacking`. */
nnc_status read_tensor(scope *s, span message, span name, const nnc_tensor **tensor,
                       const char **lacking);
/* Leaves `packed` as it is unless the TensorProto is one. */
nnc_status read_packed_tensor(scope *s, span message, const packed_tensor **packed);
/* Adds the nodes that widen it to int8. */
nnc_status unpack_tensor(const scope *s, const packed_tensor *packed, const nnc_tensor **tensor);
/* Reads a ValueInfoProto's type and shape. `dim_names` has NNC_MAX_RANK entries. */
nnc_status read_declaration(const scope *s, span message, nnc_tensor_spec *spec,
                            const char **dim_names);

/* ---- attributes.c ---- */

/* Fills in the attributes of a NodeProto, and `lacking` as read_tensor() does. `result` names a
 * tensor among them. */
nnc_status read_attributes(scope *s, span node, span result, nnc_node_spec *spec,
                           const char **lacking);

/* ---- nodes.c ---- */

/* Adds a node whose inputs have been added, and binds the names of its outputs. */
nnc_status read_node(scope *s, span message);
/* Stands in for a constant that nncore cannot hold: the core lists it as unsupported, if it is
 * used. */
nnc_status add_lacking_constant(scope *s, const char *type, const nnc_tensor **tensor);
/* Notes the opsets that a model or a function imports. */
nnc_status read_opsets(const scope *s, span message, uint64_t field, symbol_table *opsets);

/* ---- functions.c ---- */

nnc_status define_function(const scope *s, span message);
/* Absent unless the model defines the node's operator. */
nnc_status find_function(const scope *s, const pb_field *node, span *function);
/* Inlines a call, whose name, inputs and number of outputs `spec` gives. */
nnc_status call_function(scope *s, span node, span function, const nnc_node_spec *spec,
                         const nnc_tensor **outputs);

/* ---- metadata.c ---- */

/* `fields` is the model's index. */
nnc_status read_metadata(const scope *s, span model, const pb_field *fields);

/* ---- graphs.c ---- */

/* Gives `inner` a pool and calls `read`, within the limit on nesting. */
nnc_status read_nested(scope *inner, nnc_status (*read)(scope *, void *), void *context);
nnc_status read_graph(scope *s, span message);
/* Adds the nodes in this field of a graph or a function, each after those that it reads. */
nnc_status read_nodes(scope *s, span message, uint64_t field);
/* NULL for an empty name or an omitted argument. */
nnc_status resolve_name(scope *s, span name, const nnc_tensor **tensor);
/* The same for all that the name stands for; NULL for an empty one. */
nnc_status resolve_symbol(scope *s, span name, const symbol **resolved);

#endif
