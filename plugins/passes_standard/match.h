/* What passes recognize patterns with, and put their replacements in place with. Every call that
 * looks at a tensor takes NULL and then finds nothing, so that calls can be chained. */
#ifndef PASSES_STANDARD_MATCH_H
#define PASSES_STANDARD_MATCH_H

#include "rulekit/rule.h"

/* Whether each of the node's tensors is float32 and not quantized. */
bool computes_floats(const nnc_node *node);

bool same_shape(const nnc_tensor *a, const nnc_tensor *b);
bool same_quantization(const nnc_tensor *a, const nnc_tensor *b);

/* The node that makes the tensor, if it is an `op` that computes floats. */
const nnc_node *made_by(const nnc_tensor *tensor, const char *op);
/* The same, if the tensor also has only one reader, so that fusing it saves the work. */
const nnc_node *made_only_by(const nnc_tensor *tensor, const char *op);

/* Of a binary node, which may be NULL: the other operand if `known` is one of them. */
const nnc_tensor *other_operand(const nnc_node *node, const nnc_tensor *known);

/* Whether the tensor is one constant float32, and if so which. */
bool read_scalar(emitter *e, const nnc_tensor *tensor, double *value);

/* Of a binary node that computes floats: the operand that has the output's shape, if the other is
 * a scalar. With `commutes` false the scalar must be the second. */
const nnc_tensor *beside_scalar(emitter *e, const nnc_node *node, bool commutes, double *value);

/* Whether two numbers agree to the digits that exporters write. */
bool is_about(double value, double expected);

/* scale * core + shift. */
typedef struct affine_form {
    const nnc_tensor *core;
    double scale;
    double shift;
} affine_form;

/* Looks through the arithmetic with scalars that only this tensor's one reader needs. */
affine_form peel_scalars(emitter *e, const nnc_tensor *tensor);

/* A node like `node`, under its name and hints, with these inputs and perhaps one other attribute
 * value. Its output is quantized as the old one is. NULL after a failure. */
const nnc_tensor *rebuild(emitter *e, const nnc_node *node, uint32_t input_count,
                          const nnc_tensor *const *inputs, const nnc_attr *changed);

void replace(emitter *e, const nnc_tensor *old, const nnc_tensor *replacement);

#endif
