/* Quantized tensors in a working graph.
 *
 * Rules know only real values. A node with quantized tensors is first spelt out as Dequantize, its
 * float form and Quantize, just as an ONNX model spells it. Folding then finds the integer forms of
 * docs/quantization.md that stand for such a group; the float nodes are left without readers. */
#ifndef RULEKIT_QUANTIZED_QUANTIZED_H
#define RULEKIT_QUANTIZED_QUANTIZED_H

#include "rulekit/rule.h"

/* How stored values stand for real ones. With a count of zero, they stand for themselves. */
typedef struct encoding {
    nnc_type type;
    nnc_quantization q;
} encoding;

static inline encoding encoding_of(const nnc_tensor *x) {
    return (encoding){x->type, x->quantization};
}

static inline bool has_encoding(const nnc_tensor *x, const encoding *wanted) {
    return x->type == wanted->type && quantization_equal(&x->quantization, &wanted->q);
}

static inline bool is_byte_type(nnc_type type) {
    return type == NNC_INT8 || type == NNC_UINT8;
}

/* ---- encoding.c. After a failure, the calls that return a tensor return the one given. ---- */

/* Whether the scales are positive and finite, and the zero points are values of the type. */
bool encoding_is_valid(const encoding *given);

/* A node that is like `model` but for its inputs and the encoding of its one output. */
const nnc_tensor *append_like(emitter *e, const nnc_node *model, uint32_t input_count,
                              const nnc_tensor *const *inputs, const encoding *made_as);
/* A node of one of the integer forms, with the shape of `like`. */
const nnc_tensor *append_form(emitter *e, const char *op, uint32_t input_count,
                              const nnc_tensor *const *inputs, const nnc_tensor *like,
                              const encoding *made_as);

/* The same bytes in another encoding. */
const nnc_tensor *relabel(emitter *e, const nnc_tensor *x, const encoding *wanted);
const nnc_tensor *stored_bytes(emitter *e, const nnc_tensor *x);
const nnc_tensor *dequantize(emitter *e, const nnc_tensor *x);
/* From floats, or from another encoding. */
const nnc_tensor *quantize(emitter *e, const nnc_tensor *x, const encoding *wanted);
/* Gives uint8 values, scales and zero points: one of the last two for each index of the axes
 * before `axis`. */
void quantize_dynamically(emitter *e, const nnc_tensor *x, int64_t axis, bool symmetric,
                          const nnc_tensor *made[3]);

/* ---- fold.c and fold_products.c. Each takes a float tensor, and gives NULL if it cannot. ---- */

/* A quantized tensor that stands for exactly these values. */
const nnc_tensor *fold_exactly(emitter *e, const nnc_tensor *x);
/* The same, but only one of 8 bits with a single scale. */
const nnc_tensor *fold_to_bytes(emitter *e, const nnc_tensor *x);
/* These values in the wanted encoding, with no float tensor on the way. */
const nnc_tensor *fold_into(emitter *e, const nnc_tensor *x, const encoding *wanted);

/* The result of a Conv, ConvTranspose or MatMul of quantized factors, in the wanted encoding. */
const nnc_tensor *fold_product(emitter *e, const nnc_node *node, const encoding *wanted);
/* The same as floats. */
const nnc_tensor *fold_product_to_float(emitter *e, const nnc_node *node);
/* The same for a float first factor, which is quantized at run time. */
const nnc_tensor *fold_dynamic_product(emitter *e, const nnc_node *node, bool symmetric);

/* The ConvInteger or MatMulInteger that is like a float node. The inputs are those of the form. */
enum {
    PRODUCT_INPUT,
    PRODUCT_WEIGHTS,
    PRODUCT_BIAS,
    PRODUCT_ZERO_POINT,
    PRODUCT_SCALE,
    PRODUCT_INPUTS
};
const nnc_tensor *append_integer_product(emitter *e, const nnc_node *model,
                                         const nnc_tensor *const inputs[PRODUCT_INPUTS]);
/* The axis of a product's weights that runs over its output channels. */
int64_t channel_axis(const nnc_node *product);

/* Whether no sum of a node on bytes can pass 32 bits: of a reduction or a pool, and of a MatMul
 * that was folded at another depth. */
bool sums_fit(const nnc_node *node);
bool product_fits(const nnc_node *node);

#endif
