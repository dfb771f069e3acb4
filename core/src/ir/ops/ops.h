/* Operators: the canonical ones' shape rules, and the plugins' rules for all others. */
#ifndef CORE_IR_OPS_OPS_H
#define CORE_IR_OPS_OPS_H

#include "ir/graph.h"

/* Whether the core or a plugin has a rule for this operator at this version. If not, returns
 * NNC_ERROR_UNSUPPORTED, and the message names it. If, Loop and Scan belong to control.c. */
nnc_status ops_known(const nnc_runtime *runtime, const char *domain, const char *op,
                     int32_t version);

/* Checks a node of any version, and adds to the working graph the canonical nodes that compute
 * it: one, several or none. This is what nnc_graph_add_node() does on a working graph. A canonical
 * node gives itself. May return STATUS_DEFERRED. */
nnc_status ops_emit(nnc_graph *working, const nnc_node_spec *spec, const nnc_tensor **outputs);

/* Whether a plugin may know other nodes that do the work of this one, which is canonical. */
bool ops_can_decompose(const nnc_node *node);
/* Replaces such a node with them, unless the plugin declines. */
nnc_status ops_decompose(nnc_graph *working, const nnc_node *node);

#endif
