/* What the files of this folder share for putting graphs together. */
#ifndef CORE_GRAPH_BUILD_H
#define CORE_GRAPH_BUILD_H

#include "graph/graph.h"

/* An empty working graph in the family of `source`. */
nnc_status graph_create_working(const nnc_graph *source, nnc_graph **working);

/* Fails for anything but a source graph that is not finalized. */
nnc_status graph_require_unfinalized(const nnc_graph *graph);

/* Makes a failure stick, with this thread's message. Returns `status`. */
nnc_status graph_stick(nnc_graph *graph, nnc_status status);

/* Starts every builder call: fails if a failure has stuck, or the graph can change no more. */
nnc_status graph_begin_change(nnc_graph *graph);

/* Whether the tensor belongs to the graph, or to one that encloses it. */
bool graph_can_read(const nnc_graph *graph, const nnc_tensor *tensor);

/* Checks the spec, which may be NULL, and makes a tensor without elements or producer. */
nnc_status graph_new_tensor(nnc_graph *graph, const nnc_tensor_spec *spec, int32_t kind,
                            tensor_state **tensor);

/* A copy of `model` that belongs to `graph` and borrows its name and quantization. */
tensor_state *graph_clone_tensor(nnc_graph *graph, const nnc_tensor *model, int32_t kind);

/* Whether a tensor has a type, and a known shape within the limits. */
nnc_status graph_check_size(const nnc_graph *graph, const nnc_tensor *tensor);

/* Adds an output that borrows `name`. */
nnc_status graph_push_output(nnc_graph *graph, const nnc_tensor *tensor, const char *name);

/* Notes that a node, or for NULL an output, reads the tensor. */
void graph_link_use(const nnc_tensor *tensor, tensor_use *use, const nnc_node *node,
                    uint32_t position);

/* Drops the nodes that no output needs, and brings the order, the uses and what is constant up to
 * date. */
nnc_status graph_tidy(nnc_graph *working);

/* Finds a source graph's unused nodes, and fails with a list if any other has no rule. */
nnc_status graph_survey(nnc_graph *source);

/* If, Loop or Scan. */
bool node_is_control_flow(const nnc_node *node);

/* The operator's name with its domain, for messages. */
typedef struct operator_text {
    char text[160];
} operator_text;
operator_text format_operator(const char *domain, const char *op);

/* Puts the node's name and operator before the message. Does nothing for NNC_OK. */
nnc_status graph_blame(nnc_status status, const nnc_node *node);

#endif
