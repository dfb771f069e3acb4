/* Putting graphs together. */
#ifndef CORE_IR_BUILD_H
#define CORE_IR_BUILD_H

#include "ir/graph.h"

/* Makes a failure stick, with this thread's message. Returns `status`. */
nnc_status graph_stick(nnc_graph *graph, nnc_status status);

/* Starts every builder call: fails if a failure has stuck, or the graph can change no more. */
nnc_status graph_begin_change(nnc_graph *graph);

/* Starts a call that puts nodes before one of a main graph's inputs. */
nnc_status graph_check_feedable(nnc_graph *graph, size_t index);

/* Whether the tensor belongs to the graph, or to one that encloses it. */
bool graph_can_read(const nnc_graph *graph, const nnc_tensor *tensor);

/* Checks the spec, which may be NULL, and makes a tensor without elements or producer. */
nnc_status graph_new_tensor(nnc_graph *graph, const nnc_tensor_spec *spec, int32_t kind,
                            tensor_state **tensor);

/* A copy of `like` that belongs to `graph` and borrows its name and quantization. */
tensor_state *graph_clone_tensor(nnc_graph *graph, const nnc_tensor *like, int32_t kind);

/* A copy of a constant's elements that lives as long as the graph. */
nnc_status graph_copy_elements(nnc_graph *graph, const void *data, size_t bytes, const void **copy);

/* Whether a tensor has a type, and a known shape within the limits. */
nnc_status graph_check_size(const nnc_graph *graph, const nnc_tensor *tensor);

/* As graph_append(), for a spec from a plugin. */
nnc_status graph_append_checked(nnc_graph *working, const nnc_node_spec *spec,
                                const nnc_tensor **outputs);

/* As nnc_builder.stand_for. */
const nnc_node *graph_stand_for(nnc_graph *graph, const nnc_node *node);

/* Whether a source node's output comes out with the shape that was stated for it, if one was. */
nnc_status graph_check_stated_shape(const nnc_tensor *output, const nnc_shape *shape);

/* Adds an output that borrows `name`. */
nnc_status graph_push_output(nnc_graph *graph, const nnc_tensor *tensor, const char *name);

/* Makes another tensor a working graph's output, which may have another shape. */
void graph_redirect_output(nnc_graph *working, size_t position, const nnc_tensor *tensor);

/* Notes that a node, or for NULL an output, reads the tensor. */
void graph_link_use(const nnc_tensor *tensor, tensor_use *use, const nnc_node *node,
                    uint32_t position);

/* Drops the nodes that no output needs, and brings the order, the uses and what is constant up to
 * date. */
nnc_status graph_tidy(nnc_graph *working);

/* The operator's name with its domain, for messages. */
typedef struct operator_text {
    char text[160];
} operator_text;
operator_text format_operator(const char *domain, const char *op);

/* Puts the node's name and operator before the message. Does nothing for NNC_OK. */
nnc_status graph_blame(nnc_status status, const nnc_node *node);

#endif
