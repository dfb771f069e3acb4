/* What can be told of nodes in their canonical forms, for the code that rewrites them. */
#ifndef RULEKIT_FORMS_H
#define RULEKIT_FORMS_H

#include <nncore/util.h>

struct emitter;

/* Whether the node, which may be NULL, is one of these ONNX operators. The list ends with NULL. */
bool node_is_any(const nnc_node *node, const char *const *ops);
#define NODE_IS_ANY(node, ...) node_is_any(node, NNC_LIST(const char *, __VA_ARGS__, NULL))

bool node_attr_is(const nnc_node *node, const char *name, const char *text);

/* Whether two runs of the node on the same inputs may differ. */
bool node_is_random(const nnc_node *node);

/* Zero points that are NULL count as zeros. */
bool quantization_equal(const nnc_quantization *a, const nnc_quantization *b);

/* The axis of a Transpose's or a Reshape's input that becomes this one of its output; -1 if there
 * is none, or for any other node. */
int64_t axis_before_move(const nnc_node *node, int64_t axis);
/* The other way round. */
int64_t axis_after_move(const nnc_node *node, int64_t axis);

/* The pads with which a Conv does the work of the Pad before it, if that adds zeros. False if the
 * Pad adds images or channels, or has none to start from. */
bool join_pads(const struct emitter *e, const nnc_node *pad, const nnc_node *conv,
               int64_t pads[2 * NNC_MAX_RANK]);

#endif
