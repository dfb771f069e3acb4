/* The operators that the backend takes. Each has a function that compiles it, and may have one that
 * says why a node is refused, or returns NULL. */
#ifndef OPENCL_COMPILE_OPERATORS_H
#define OPENCL_COMPILE_OPERATORS_H

#include "compile/compiler.h"

extern const char *const operator_names[];
nnc_status claim_node(void *self, const nnc_node *node);
nnc_status compile_partition(void *self, const nnc_partition *partition, nnc_program *program);
void compile_node(compiler *c);

/* The name, then the members of its `activation` that are not the identity's. */
#define ACTIVATIONS(X)                                                                             \
    X(Abs, f.slope = -1)                                                                           \
    X(Ceil, f.function = FN_CEIL)                                                                  \
    X(Celu, f.function = FN_ELU, f.alpha = ATTRIBUTE(alpha), f.beta = 1 / f.alpha)                 \
    X(Clip, f.low = nnc_attr_float(node, "min", f.low),                                            \
      f.high = nnc_attr_float(node, "max", f.high))                                                \
    X(Cos, f.function = FN_COS)                                                                    \
    X(Elu, f.function = FN_ELU, f.alpha = ATTRIBUTE(alpha), f.beta = 1)                            \
    X(Erf, f.function = FN_ERF)                                                                    \
    X(Exp, f.function = FN_EXP)                                                                    \
    X(Floor, f.function = FN_FLOOR)                                                                \
    X(Gelu, f.function =                                                                           \
                strcmp(nnc_attr_string(node, "approximate", ""), "tanh") ? FN_GELU : FN_GELU_TANH) \
    X(HardSigmoid, f.alpha = ATTRIBUTE(alpha), f.beta = ATTRIBUTE(beta), f.low = 0, f.high = 1)    \
    X(HardSwish, f.gated = 1, f.alpha = 1.0F / 6, f.beta = 0.5F, f.low = 0, f.high = 1)            \
    X(LeakyRelu, f.slope = ATTRIBUTE(alpha))                                                       \
    X(Log, f.function = FN_LOG)                                                                    \
    X(Mish, f.function = FN_MISH)                                                                  \
    X(Neg, f.alpha = -1)                                                                           \
    X(Not, f.alpha = -1, f.beta = 1)                                                               \
    X(Reciprocal, f.function = FN_RECIPROCAL)                                                      \
    X(Relu, f.low = 0)                                                                             \
    X(Round, f.function = FN_ROUND)                                                                \
    X(Selu, f.function = FN_ELU, f.alpha = ATTRIBUTE(alpha), f.beta = 1,                           \
      f.slope = ATTRIBUTE(gamma))                                                                  \
    X(Sigmoid, f.function = FN_SIGMOID)                                                            \
    X(Sign, f.function = FN_SIGN)                                                                  \
    X(Sin, f.function = FN_SIN)                                                                    \
    X(Softplus, f.function = FN_SOFTPLUS)                                                          \
    X(Softsign, f.function = FN_SOFTSIGN)                                                          \
    X(Sqrt, f.function = FN_SQRT)                                                                  \
    X(Swish, f.function = FN_SWISH, f.alpha = ATTRIBUTE(alpha))                                    \
    X(Tanh, f.function = FN_TANH)

#define FORMULAS(X)                                                                                \
    X(Add, OP_ADD)                                                                                 \
    X(And, OP_AND)                                                                                 \
    X(Cast, OP_NONE)                                                                               \
    X(Div, OP_DIV)                                                                                 \
    X(Equal, OP_EQUAL)                                                                             \
    X(Greater, OP_GREATER)                                                                         \
    X(GreaterOrEqual, OP_GREATER_EQUAL)                                                            \
    X(Less, OP_LESS)                                                                               \
    X(LessOrEqual, OP_LESS_EQUAL)                                                                  \
    X(Max, OP_MAX)                                                                                 \
    X(Min, OP_MIN)                                                                                 \
    X(Mul, OP_MUL)                                                                                 \
    X(Or, OP_OR)                                                                                   \
    X(PRelu, OP_PRELU)                                                                             \
    X(Pow, OP_POW)                                                                                 \
    X(Sub, OP_SUB)                                                                                 \
    X(Where, OP_WHERE)                                                                             \
    X(Xor, OP_XOR)

void compile_elementwise(compiler *c);
const char *refuse_elementwise(const nnc_node *node);

void compile_conv(compiler *c);
void compile_conv_transpose(compiler *c);
void compile_matmul(compiler *c);
const char *refuse_conv(const nnc_node *node);

void compile_pool(compiler *c);
void compile_resize(compiler *c);
const char *refuse_window(const nnc_node *node);
const char *refuse_resize(const nnc_node *node);

void compile_grid_sample(compiler *c);
void compile_roi_align(compiler *c);
const char *refuse_sampling(const nnc_node *node);

void compile_attention(compiler *c);
void compile_cache_append(compiler *c);
const char *refuse_attention(const nnc_node *node);

void compile_reduce(compiler *c);
void compile_softmax(compiler *c);
void compile_layer_normalization(compiler *c);

void compile_concat(compiler *c);
void compile_expand(compiler *c);
void compile_gather(compiler *c);
void compile_pad(compiler *c);
void compile_reshape(compiler *c);
void compile_slice(compiler *c);
void compile_transpose(compiler *c);

#endif
