/* Folds convolutions and matrix products whose weights are quantized. */
#include "rulekit/quantized/quantized.h"

#include <float.h>
#include <math.h>

int64_t channel_axis(const nnc_node *product) {
    if (NODE_IS_ANY(product, "MatMul", "MatMulInteger"))
        return product->inputs[1]->shape.rank - (nnc_attr_int(product, "transB", 0) ? 2 : 1);
    return nnc_node_is(product, "ConvTranspose");
}

/* The largest magnitude of a stored byte less its zero point. */
static double reach_of(const nnc_tensor *x) {
    const int32_t lowest = x->type == NNC_INT8 ? INT8_MIN : 0;
    double reach = 0;
    for (size_t i = 0; i < x->quantization.count; i++) {
        const int32_t below = x->quantization.zero_points[i] - lowest;
        reach = fmax(reach, fmax(below, UINT8_MAX - below));
    }
    return reach;
}

/* What the largest possible sum of products leaves of 32 bits. Negative if it could wrap. */
static double spare_range(const nnc_node *node, const nnc_tensor *w) {
    const nnc_tensor *x = node->inputs[0];
    const int64_t depth = nnc_node_is(node, "MatMul") ? dim(x, x->shape.rank - 1)
                                                      : count_of(w) / dim(w, channel_axis(node));
    return INT32_MAX - (double)depth * UINT8_MAX * reach_of(w);
}

bool product_fits(const nnc_node *node) {
    const nnc_tensor *w = node->inputs[1];
    return nnc_tensor_is_constant(w) || (!nnc_node_input(node, 2) && spare_range(node, w) >= 0);
}

/* Of 8 bits, with one scale or one for each output channel. */
static const nnc_tensor *fold_weights(emitter *e, const nnc_node *node) {
    const nnc_tensor *w = fold_exactly(e, node->inputs[1]);
    if (!w || !is_byte_type(w->type) || count_of(w) == 0 || count_of(node->inputs[0]) == 0 ||
        spare_range(node, w) < 0)
        return NULL;
    const bool by_channel =
        w->quantization.axis == channel_axis(node) &&
        !(nnc_node_is(node, "ConvTranspose") && nnc_attr_int(node, "group", 1) > 1);
    return w->quantization.count == 1 || by_channel ? w : NULL;
}

static bool has_scales(const nnc_tensor *x, const encoding *wanted) {
    const nnc_quantization *own = &x->quantization;
    if (x->type != wanted->type ||
        (own->count != wanted->q.count && own->count != (size_t)count_of(x)))
        return false;
    for (size_t i = 0; i < own->count; i++) {
        const float scale = wanted->q.scales[wanted->q.count > 1 ? i : 0];
        if (own->zero_points[i] != 0 || fabsf(own->scales[i] - scale) > 1e-5F * scale)
            return false;
    }
    return true;
}

/* In the accumulator's own steps, which is how files store it. */
static const nnc_tensor *fold_bias(emitter *e, const nnc_tensor *bias, const nnc_tensor *x,
                                   const nnc_tensor *w) {
    const size_t count = w->quantization.count;
    float *scales = RULE_NEW(e, float, count);
    if (!scales)
        return NULL;
    for (size_t i = 0; i < count; i++)
        scales[i] =
            fminf(fmaxf(x->quantization.scales[0] * w->quantization.scales[i], FLT_MIN), FLT_MAX);
    const encoding wanted = {NNC_INT32, {count, 0, scales, NULL}};
    const nnc_tensor *stored = fold_exactly(e, bias);
    return stored && has_scales(stored, &wanted) ? stored : quantize(e, bias, &wanted);
}

/* A channel of nearly zero weights has steps so fine that its bias can pass 32 bits. One that only
 * a run can tell is taken only if the model itself has it in 32 bits. */
static bool bias_fits(emitter *e, const nnc_tensor *bias, double spare) {
    const void *steps = NULL;
    if (!nnc_tensor_is_constant(bias))
        return !nnc_node_is(bias->producer, "Quantize");
    if (e->status == NNC_OK)
        e->status = e->host->read_constant(bias, &steps);
    for (int64_t i = 0; steps && i < count_of(bias); i++) {
        int32_t value = 0;
        memcpy(&value, (const char *)steps + i * (int64_t)sizeof value, sizeof value);
        if (fabs((double)value) > spare)
            return false;
    }
    return true;
}

static bool is_pad_with_zeros(emitter *e, const nnc_node *node) {
    const void *filler = NULL;
    if (!nnc_node_is(node, "Pad") || !nnc_tensor_is_constant(nnc_node_input(node, 1)))
        return false;
    if (e->status == NNC_OK)
        e->status = e->host->read_constant(node->inputs[1], &filler);
    return filler &&
           *(const uint8_t *)filler == (uint8_t)node->outputs[0]->quantization.zero_points[0];
}

/* The convolution again, with other pads. */
static const nnc_tensor *append_padded(emitter *e, const nnc_node *conv, const int64_t *pads,
                                       const nnc_tensor *const inputs[3], const encoding *wanted) {
    nnc_attr attrs[MAX_ATTRS];
    for (uint32_t i = 0; i < conv->attr_count; i++) {
        attrs[i] = conv->attrs[i];
        if (strcmp(attrs[i].name, "pads") == 0)
            attrs[i].ints = pads;
    }
    nnc_node model = *conv;
    model.attrs = attrs;
    return append_like(e, &model, 3, inputs, wanted);
}

const nnc_tensor *fold_product(emitter *e, const nnc_node *node, const encoding *wanted) {
    const nnc_tensor *w = fold_weights(e, node);
    const nnc_tensor *x = w ? fold_to_bytes(e, node->inputs[0]) : NULL;
    const nnc_tensor *bias = nnc_node_input(node, 2);
    if (!x)
        return NULL;
    const nnc_tensor *inputs[] = {x, w, bias ? fold_bias(e, bias, x, w) : NULL};
    if (inputs[2] && !bias_fits(e, inputs[2], spare_range(node, w)))
        return NULL;
    int64_t pads[MAX_LISTED];
    /* A convolution pads with zeros at no cost. */
    if (nnc_node_is(node, "Conv") && is_pad_with_zeros(e, x->producer) &&
        join_pads(e, x->producer, node, pads)) {
        inputs[0] = x->producer->inputs[0];
        return append_padded(e, node, pads, inputs, wanted);
    }
    return append_like(e, node, NNC_COUNT(inputs), inputs, wanted);
}

const nnc_tensor *append_integer_product(emitter *e, const nnc_node *model,
                                         const nnc_tensor *const inputs[PRODUCT_INPUTS]) {
    nnc_node renamed = *model;
    renamed.op = NODE_IS_ANY(model, "Conv", "ConvInteger") ? "ConvInteger" : "MatMulInteger";
    return append_like(e, &renamed, PRODUCT_INPUTS, inputs,
                       &(encoding){inputs[PRODUCT_SCALE] ? NNC_FLOAT32 : NNC_INT32});
}

static const nnc_tensor *weights_for_float_result(emitter *e, const nnc_node *node) {
    const bool is_product = nnc_node_is(node, "Conv") || nnc_node_is(node, "MatMul");
    return is_product && node->inputs[0]->type == NNC_FLOAT32 ? fold_weights(e, node) : NULL;
}

const nnc_tensor *fold_product_to_float(emitter *e, const nnc_node *node) {
    const nnc_tensor *w = weights_for_float_result(e, node);
    const nnc_tensor *x = w ? fold_to_bytes(e, node->inputs[0]) : NULL;
    if (!x)
        return NULL;
    const uint8_t zero_point = (uint8_t)x->quantization.zero_points[0];
    const nnc_tensor *inputs[] = {stored_bytes(e, x), w, nnc_node_input(node, 2),
                                  constant(e, x->type, (nnc_shape){0}, &zero_point),
                                  scalar(e, NNC_FLOAT32, x->quantization.scales[0])};
    return append_integer_product(e, node, inputs);
}

const nnc_tensor *fold_dynamic_product(emitter *e, const nnc_node *node, bool symmetric) {
    const nnc_tensor *w = weights_for_float_result(e, node);
    const nnc_tensor *x[3];
    if (!w || (nnc_node_is(node, "MatMul") && w->shape.rank > 2))
        return NULL;
    /* Each image has its own range, and so has each row of a matrix. */
    const int64_t axis = nnc_node_is(node, "Conv") ? 1 : node->inputs[0]->shape.rank - 1;
    quantize_dynamically(e, node->inputs[0], axis, symmetric, x);
    return append_integer_product(
        e, node, NNC_LIST(const nnc_tensor *, x[0], w, nnc_node_input(node, 2), x[2], x[1]));
}
