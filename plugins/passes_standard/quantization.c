/* Groups of float nodes between Dequantize and Quantize, and the arithmetic around integer
 * products. */
#include "passes_standard/passes.h"
#include "rulekit/quantized/quantized.h"

const nnc_tensor *fold_quantized_group(emitter *e, const nnc_node *node) {
    if (!nnc_node_is(node, "Quantize") || node->inputs[0]->type != NNC_FLOAT32)
        return NULL;
    const encoding wanted = encoding_of(node->outputs[0]);
    return fold_into(e, node->inputs[0], &wanted);
}

/* The integer product that makes x, if nothing else reads that and it lacks this input. */
static const nnc_node *product_without(const nnc_tensor *x, uint32_t index) {
    const nnc_node *node = x->producer;
    const bool is_product = nnc_node_is(node, "ConvInteger") || nnc_node_is(node, "MatMulInteger");
    return is_product && x->reader_count == 1 && !nnc_node_input(node, index) ? node : NULL;
}

static bool is_one_for_each_channel(const nnc_tensor *x, const nnc_node *product) {
    const nnc_tensor *y = product->outputs[0];
    const int64_t from_end = nnc_node_is(product, "ConvInteger") ? y->shape.rank - 1 : 1;
    return nnc_tensor_is_constant(x) && x->shape.rank >= from_end &&
           x->shape.rank <= y->shape.rank && dim(x, -from_end) == dim(y, -from_end) &&
           count_of(x) == dim(y, -from_end);
}

static void copy_inputs(const nnc_node *product, const nnc_tensor **inputs) {
    for (uint32_t i = 0; i < PRODUCT_INPUTS; i++)
        inputs[i] = nnc_node_input(product, i);
}

/* The weights, with these scales in place of 1. */
static const nnc_tensor *scaled_weights(emitter *e, const nnc_node *product,
                                        const nnc_tensor *scales) {
    const nnc_tensor *w = product->inputs[PRODUCT_WEIGHTS];
    const size_t count = (size_t)count_of(scales);
    int32_t *zero_points = RULE_NEW(e, int32_t, count);
    const void *values = NULL;
    if (!zero_points || read_value(e, scales, NNC_FLOAT32, &values) != NNC_OK)
        return NULL;
    for (size_t i = 0; i < count; i++)
        zero_points[i] = w->quantization.zero_points[w->quantization.count > 1 ? i : 0];
    const encoding wanted = {w->type, {count, channel_axis(product), values, zero_points}};
    return encoding_is_valid(&wanted) ? relabel(e, w, &wanted) : NULL;
}

/* Cast(product) * scale, where the scale is one number, perhaps times a constant for each channel.
 */
static const nnc_tensor *absorb_scale(emitter *e, const nnc_tensor *x, const nnc_tensor *scale) {
    if (!nnc_node_is(x->producer, "Cast") || x->reader_count != 1)
        return NULL;
    const nnc_node *product = product_without(x->producer->inputs[0], PRODUCT_SCALE);
    const nnc_tensor *inputs[PRODUCT_INPUTS];
    if (!product)
        return NULL;
    copy_inputs(product, inputs);
    const nnc_node *factors = scale->producer;
    for (int i = 0; i < 2 && count_of(scale) > 1 && nnc_node_is(factors, "Mul"); i++) {
        if (count_of(factors->inputs[i]) == 1 &&
            is_one_for_each_channel(factors->inputs[1 - i], product)) {
            inputs[PRODUCT_WEIGHTS] = scaled_weights(e, product, factors->inputs[1 - i]);
            scale = factors->inputs[i];
        }
    }
    if (count_of(scale) != 1 || !inputs[PRODUCT_WEIGHTS])
        return NULL;
    inputs[PRODUCT_SCALE] = reshape(e, scale, (nnc_shape){0});
    return append_integer_product(e, product, inputs);
}

static const nnc_tensor *absorb_bias(emitter *e, const nnc_tensor *x, const nnc_tensor *bias) {
    const nnc_node *product = product_without(x, PRODUCT_BIAS);
    const nnc_tensor *inputs[PRODUCT_INPUTS];
    if (!product || !is_one_for_each_channel(bias, product))
        return NULL;
    copy_inputs(product, inputs);
    inputs[PRODUCT_BIAS] = reshape(e, bias, NNC_SHAPE(count_of(bias)));
    return append_integer_product(e, product, inputs);
}

static const nnc_tensor *absorb_operation(emitter *e, const nnc_node *node) {
    const nnc_tensor *y = NULL;
    for (int i = 0; i < 2 && !y; i++) {
        const nnc_tensor *x = node->inputs[i], *other = node->inputs[1 - i];
        if (nnc_shape_equal(&x->shape, &node->outputs[0]->shape))
            y = nnc_node_is(node, "Mul") ? absorb_scale(e, x, other) : absorb_bias(e, x, other);
    }
    return y;
}

const nnc_tensor *keep_integers(emitter *e, const nnc_node *node) {
    if (node->outputs[0]->type != NNC_FLOAT32)
        return NULL;
    if (nnc_node_is(node, "Mul") || nnc_node_is(node, "Add"))
        return absorb_operation(e, node);
    if (!nnc_node_is(node, "Gather"))
        return fold_product_to_float(e, node);
    /* A table stays in 8 bits, and only the rows that are picked are widened. */
    const nnc_tensor *rows =
        nnc_tensor_is_constant(node->inputs[0]) ? fold_exactly(e, node->outputs[0]) : NULL;
    return rows ? dequantize(e, rows) : NULL;
}
