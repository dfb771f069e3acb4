/* What passes recognize patterns with, and build their replacements from. Every call takes NULL
 * for a tensor and then finds or builds nothing, so that calls can be chained. */
#ifndef CORE_COMPILE_PASSES_MATCH_H
#define CORE_COMPILE_PASSES_MATCH_H

#include "ir/graph.h"
#include "ir/ops/forms.h"

#include <nncore/util.h>

/* Whether each of the node's tensors is float32 and not quantized. */
bool computes_floats(const nnc_node *node);

bool same_quantization(const nnc_tensor *a, const nnc_tensor *b);

/* The node that makes the tensor, if it is an `op` that computes floats. */
const nnc_node *made_by(const nnc_tensor *tensor, const char *op);
/* The same, if the tensor also has only one reader, so that fusing it saves the work. */
const nnc_node *made_only_by(const nnc_tensor *tensor, const char *op);

/* Of a binary node, which may be NULL: the other operand if `known` is one of them. */
const nnc_tensor *other_operand(const nnc_node *node, const nnc_tensor *known);

/* Whether the tensor is one constant float32, and if so which. */
bool read_scalar(const nnc_tensor *tensor, double *value);

/* Of a binary node that computes floats: the operand that has the output's shape, if the other is
 * a scalar. With `commutes` false the scalar must be the second. */
const nnc_tensor *beside_scalar(const nnc_node *node, bool commutes, double *value);

/* Whether two numbers agree to the digits that exporters write. */
bool is_about(double value, double expected);

/* scale * core + shift. */
typedef struct affine_form {
    const nnc_tensor *core;
    double scale;
    double shift;
} affine_form;

/* Looks through the arithmetic with scalars that only this tensor's one reader needs. */
affine_form peel_scalars(const nnc_tensor *tensor);

const nnc_tensor *build_scalar(nnc_graph *graph, double value);
const nnc_tensor *build_binary(nnc_graph *graph, const char *op, const nnc_tensor *a,
                               const nnc_tensor *b);
/* For Reshape and Expand. */
const nnc_tensor *build_shaped(nnc_graph *graph, const char *op, const nnc_tensor *x,
                               nnc_shape shape);

/* A node like `node`, under its name and hints, with these inputs and perhaps one other attribute
 * value. Its output is quantized as the old one is. */
const nnc_tensor *rebuild(nnc_graph *graph, const nnc_node *node, uint32_t input_count,
                          const nnc_tensor *const *inputs, const nnc_attr *changed);

#endif
