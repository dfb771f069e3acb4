/* Writes ONNX models from a short text, and runs graphs on tensors written as text.
 *
 *   opset 13;                       optional; the default is 21
 *   in x:float32:n,3 c:bool:;       name, type, dimensions; a subgraph's inputs need only a name
 *   y z = Split x [1,2] axis=1;     an operator, or domain.Operator; _ is a name left empty
 *   r = If c then_branch={ out y; } else_branch={ out z; };
 *   function my.F a b = c { c = LeakyRelu a alpha=@slope; } slope=0.5;
 *   out r;
 *
 * Operands may be literals: 1.5 (float32), #3 (int64), [1,2] (int64 list), true, false, and <2,3>
 * for seeded weights. An attribute is a float if it has a point, and a string if it starts with a
 * letter. */
#ifndef TESTS_SUPPORT_ONNX_TEXT_H
#define TESTS_SUPPORT_ONNX_TEXT_H

#include "support/proto.h"
#include "support/test.h"

/* `graph` may be NULL, or hold more fields of the GraphProto, and is emptied. If NNCORE_SEED_DIR
 * names a folder, the model is also saved there, for the fuzzer. */
proto onnx_from_text(const char *text, proto *graph);

/* The model's bytes are kept until the program ends. */
nnc_status load_proto(nnc_runtime *runtime, proto model, nnc_graph **graph);
nnc_graph *load_text(nnc_runtime *runtime, const char *text);

/* Tensors are written "2,2:1,2,3,4 :7", dimensions then elements, with spaces between them.
 * Finalizes the graph for these inputs unless it is already, and runs `context`, or for NULL the
 * graph's own. */
nnc_status run_text(nnc_graph *graph, nnc_context *context, const char *inputs);
/* Runs the graph's own context, and prints what it gave unless that is `outputs`. */
bool gives(nnc_graph *graph, const char *inputs, const char *outputs);

#endif
