/* Specializing a source graph, as far as what is known allows.
 *
 * A stage graph is the working graph of every node that can be given shapes now. The others wait:
 * for a value that decides a shape, for the length of a trimmed output, or for the results of an
 * If, a Loop or a Scan. Once the stage has run, those are known, and make the next stage graph.
 * Most models are one stage that leaves nothing waiting. */
#ifndef CORE_GRAPH_STAGE_GRAPH_H
#define CORE_GRAPH_STAGE_GRAPH_H

#include "graph/graph.h"

/* The source tensor `result` is `padded` cut to `count` entries along `axis`. */
typedef struct trim {
    const nnc_tensor *result;
    const nnc_tensor *padded;
    const nnc_tensor *count;
    int64_t axis;
} trim;

/* How a value crosses the border of a stage. */
typedef struct passage {
    const void *address;      /* where it is, which the runner of the stages keeps up to date */
    const nnc_tensor *outer;  /* of a stage's input: the tensor of an earlier stage that it reads */
    const nnc_tensor *pinned; /* while a stage begins: the constant that takes its place */
    const nnc_graph *awaited_by; /* while a stage is built */
    trim trim;                   /* of the tensor that graph_trim() gives an operator */
} passage;

typedef struct stage_graph {
    const nnc_graph *body; /* the source graph, or the subgraph that is being run */
    nnc_graph *working;
    /* By source index: the tensor of this or an earlier stage that stands for it, else NULL. */
    const nnc_tensor **bound;
    bool *done; /* by source index: the nodes that this or an earlier stage took care of */
    LIST(const nnc_tensor *) exports; /* the working graph's outputs, as they were before passes */

    /* What the host does once the working graph has run, and what the next stage depends on. */
    LIST(const nnc_node *) controls;
    LIST(trim) trims;
    LIST(const nnc_tensor *) awaited;
    bool has_next; /* some node of the body waits */
} stage_graph;

/* Starts a stage of `body` with all that `earlier` knows, which may be NULL and must outlive it.
 * If the body is the same, the tensors that it awaited become constants with their present
 * values. Whatever happens, the caller comes to own stage->working. */
nnc_status stage_graph_begin(stage_graph *stage, const nnc_graph *body, const stage_graph *earlier);

/* Says that a source tensor comes from outside, with this type and shape. */
nnc_status stage_graph_supply(stage_graph *stage, const nnc_tensor *source, nnc_type type,
                              const nnc_shape *shape);

/* The working graph's tensor for a source tensor that is known, or NULL for NULL. */
nnc_status stage_graph_resolve(stage_graph *stage, const nnc_tensor *source,
                               const nnc_tensor **result);

/* Adds every node that can be added, and exports what the others will need. The operands of the
 * controls and trims then have passages. */
nnc_status stage_graph_add_nodes(stage_graph *stage);

/* Gives a passage to each output of the body that is known. */
nnc_status stage_graph_expose_outputs(stage_graph *stage);

/* Checks the inputs, outputs and subgraphs of an If, a Loop or a Scan. */
nnc_status control_check(const nnc_node *node);

/* The subgraph that an If takes for a condition of this type and shape. */
nnc_status control_branch(const nnc_node *node, nnc_type type, const nnc_shape *shape,
                          const void *condition, const nnc_graph **branch);

#endif
