/* Finds integer nodes that stand for float nodes between Dequantize and Quantize. Each search walks
 * back from the Quantize, a bounded number of steps. One that fails may leave nodes without
 * readers, which are dropped like any others. */
#include "rulekit/quantized/quantized.h"

#include <float.h>

enum { MAX_STEPS = 12, MAX_TABLE_NODES = 24, TABLE_SIZE = 256 };

typedef struct walk {
    emitter *e;
    int steps;
    bool forked; /* a Concat was passed: a second could make the walk exponential */
} walk;

static bool resizes_by(const nnc_node *node, const char *mode) {
    return nnc_node_is(node, "Resize") && node_attr_is(node, "mode", mode) &&
           !nnc_attr_int(node, "antialias", 0) &&
           !node_attr_is(node, "coordinate_transformation_mode", "tf_crop_and_resize");
}

/* Whether each result is one of the inputs' values, and rounding does not alter which. */
static bool picks_values(const nnc_node *node) {
    return node && node->output_count == 1 &&
           (NODE_IS_ANY(node, "Reshape", "Transpose", "Slice", "Expand", "Gather", "Concat",
                        "Pad") ||
            resizes_by(node, "nearest"));
}

static bool is_scalar_constant(const nnc_tensor *x) {
    return x->kind == NNC_TENSOR_CONSTANT && count_of(x) == 1;
}

/* ---- Moving stored values ---- */

/* The node again, over a stored first input. Backends get a Pad's value even if it is zero. */
static const nnc_tensor *move_stored(emitter *e, const nnc_node *node, const nnc_tensor *x) {
    encoding moved = encoding_of(x);
    const nnc_tensor *second = nnc_node_input(node, 1);
    if (moved.q.count > 1) {
        moved.q.axis = axis_after_move(node, moved.q.axis);
        if (moved.q.axis < 0)
            return NULL;
    }
    if (nnc_node_is(node, "Pad") && node_attr_is(node, "mode", "constant"))
        second = quantize(e, second ? second : scalar(e, NNC_FLOAT32, 0), &moved);
    return append_like(e, node, NNC_INPUTS(x, second), &moved);
}

static const nnc_tensor *exactly(walk w, const nnc_tensor *x);
static const nnc_tensor *into(walk w, const nnc_tensor *x, const encoding *wanted);

/* Without a wanted encoding, all parts must have the same already. */
static const nnc_tensor *join_stored(walk w, const nnc_node *node, const encoding *wanted) {
    if (w.forked || node->outputs[0]->reader_count > 1)
        return NULL;
    const nnc_tensor **parts = RULE_NEW(w.e, const nnc_tensor *, node->input_count);
    if (!parts)
        return NULL;
    encoding common = {0};
    w.forked = true;
    for (uint32_t i = 0; i < node->input_count; i++) {
        parts[i] = wanted ? into(w, node->inputs[i], wanted) : exactly(w, node->inputs[i]);
        if (!parts[i] && wanted && nnc_tensor_is_constant(node->inputs[i]))
            parts[i] = quantize(w.e, node->inputs[i], wanted);
        if (parts[i] && i == 0)
            common = encoding_of(parts[0]);
        if (!parts[i] || common.q.count != 1 || !has_encoding(parts[i], &common))
            return NULL;
    }
    return append_like(w.e, node, node->input_count, parts, &common);
}

static bool takes_extreme(const nnc_node *node) {
    return NODE_IS_ANY(node, "MaxPool", "ReduceMax", "ReduceMin") && node->output_count == 1;
}

static const nnc_tensor *exactly(walk w, const nnc_tensor *x) {
    const nnc_node *node = x->producer;
    if (nnc_node_is(node, "Dequantize"))
        return node->inputs[0];
    if (w.steps++ == MAX_STEPS || w.e->status != NNC_OK ||
        !(picks_values(node) || takes_extreme(node)))
        return NULL;
    if (nnc_node_is(node, "Concat"))
        return join_stored(w, node, NULL);
    const nnc_tensor *source = exactly(w, node->inputs[0]);
    if (!source || (takes_extreme(node) && !is_byte_type(source->type)))
        return NULL;
    if (nnc_node_is(node, "Pad") && node->input_count > 1) {
        const nnc_tensor *filler = exactly((walk){w.e, MAX_STEPS - 2, true}, node->inputs[1]);
        if (!filler || !has_encoding(filler, &(encoding){source->type, source->quantization}))
            return NULL;
    }
    return move_stored(w.e, node, source);
}

const nnc_tensor *fold_exactly(emitter *e, const nnc_tensor *x) {
    const nnc_tensor *folded = exactly((walk){e}, x);
    return e->status == NNC_OK ? folded : NULL;
}

const nnc_tensor *fold_to_bytes(emitter *e, const nnc_tensor *x) {
    const nnc_tensor *folded = fold_exactly(e, x);
    return folded && is_byte_type(folded->type) && folded->quantization.count == 1 ? folded : NULL;
}

/* ---- Tables: any formula in one 8-bit tensor has only 256 results ---- */

typedef struct tabulation {
    emitter *e;
    const nnc_tensor *source, *ramp;
    int nodes_left;
} tabulation;

static bool maps_elements(const nnc_node *node) {
    return NODE_IS_ANY(node, "Abs", "Add", "Ceil", "Celu", "Clip", "Cos", "Div", "Elu", "Erf",
                       "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Log",
                       "Max", "Min", "Mish", "Mul", "Neg", "Pow", "PRelu", "Reciprocal", "Relu",
                       "Round", "Selu", "Sigmoid", "Sign", "Sin", "Softplus", "Softsign", "Sqrt",
                       "Sub", "Swish", "Tanh", "ThresholdedRelu");
}

/* The real value of each of the source's bytes, in the order of their unsigned values. */
static const nnc_tensor *ramp_for(emitter *e, const nnc_tensor *source) {
    uint8_t bytes[TABLE_SIZE];
    for (int i = 0; i < TABLE_SIZE; i++)
        bytes[i] = (uint8_t)i;
    const nnc_tensor *ramp = constant(e, source->type, NNC_SHAPE(TABLE_SIZE), bytes);
    return dequantize(e, relabel(e, ramp, &(encoding){source->type, source->quantization}));
}

/* Sees through an earlier table, so that x * Sigmoid(x) is one even if each step is quantized. */
static const nnc_tensor *tabulate_stored(tabulation *t, const nnc_tensor *x) {
    const nnc_node *earlier = nnc_node_is(x->producer, "Lookup") ? x->producer : NULL;
    const nnc_tensor *source = earlier ? earlier->inputs[0] : x;
    if (is_scalar_constant(x))
        return reshape(t->e, dequantize(t->e, x), (nnc_shape){0});
    if (!t->source && is_byte_type(source->type) && source->quantization.count == 1) {
        t->source = source;
        t->ramp = ramp_for(t->e, source);
    }
    if (source != t->source)
        return NULL;
    return earlier ? dequantize(t->e, earlier->inputs[1]) : t->ramp;
}

/* The same formula over the ramp, which makes it a constant. */
static const nnc_tensor *tabulate(tabulation *t, const nnc_tensor *x) {
    const nnc_node *node = x->producer;
    if (is_scalar_constant(x))
        return reshape(t->e, x, (nnc_shape){0});
    if (nnc_node_is(node, "Dequantize"))
        return tabulate_stored(t, node->inputs[0]);
    if (t->nodes_left-- <= 0 || !maps_elements(node))
        return NULL;
    const nnc_tensor *a = tabulate(t, node->inputs[0]);
    const nnc_tensor *b = a && node->input_count > 1 ? tabulate(t, node->inputs[1]) : NULL;
    if (!a || (node->input_count > 1 && !b))
        return NULL;
    return apply(t->e, node->op, NNC_INPUTS(a, b), node->attr_count, node->attrs);
}

static const nnc_tensor *look_up(emitter *e, const nnc_tensor *x, const encoding *wanted) {
    tabulation t = {.e = e, .nodes_left = MAX_TABLE_NODES};
    const nnc_tensor *results = tabulate(&t, x);
    if (!results || !t.source || !nnc_shape_equal(&t.source->shape, &x->shape))
        return NULL;
    nnc_node model = *x->producer;
    model.op = "Lookup";
    model.attr_count = 0;
    return append_like(e, &model, NNC_INPUTS(t.source, quantize(e, results, wanted)), wanted);
}

/* ---- Arithmetic ---- */

/* Rounding keeps order, so a clamp may follow it; and mostly the type's own range does the same. */
static const nnc_tensor *clamp_stored(walk w, const nnc_node *node, const encoding *wanted) {
    const nnc_node *before = node->inputs[0]->producer;
    const bool requantizes =
        nnc_node_is(before, "Dequantize") && !has_encoding(before->inputs[0], wanted);
    const nnc_tensor *x = requantizes ? NULL : into(w, node->inputs[0], wanted);
    if (!x || w.e->status != NNC_OK)
        return NULL;
    const float bounds[] = {nnc_attr_float(node, "min", 0), nnc_attr_float(node, "max", FLT_MAX)};
    const double lowest = (x->type == NNC_INT8 ? INT8_MIN : 0) - x->quantization.zero_points[0];
    const double scale = x->quantization.scales[0];
    const double highest = lowest + UINT8_MAX, under_half = 0.49;
    if (bounds[0] / scale < lowest + under_half && bounds[1] / scale > highest - under_half)
        return x;
    nnc_node model = *node;
    model.op = "Clip";
    model.attr_count = 2;
    model.attrs = NNC_LIST(nnc_attr, NNC_FLOAT_ARRAY("min", 1, bounds),
                           NNC_FLOAT_ARRAY("max", 1, bounds + 1));
    return append_like(w.e, &model, NNC_INPUTS(x), wanted);
}

/* A positive factor before a Softmax only changes its input's scale. */
static const nnc_tensor *softmax_input(emitter *e, const nnc_tensor *x) {
    const nnc_node *node = x->producer;
    if (!nnc_node_is(node, "Mul") || !is_scalar_constant(node->inputs[1]))
        return fold_to_bytes(e, x);
    const nnc_tensor *source = fold_to_bytes(e, node->inputs[0]);
    const void *factor = NULL;
    if (!source || !nnc_shape_equal(&source->shape, &x->shape) ||
        (e->status = e->host->builder->require_value(e->graph, node->inputs[1], &factor)) != NNC_OK)
        return NULL;
    const float scale = source->quantization.scales[0] * *(const float *)factor;
    const encoding scaled_up = {source->type, {1, 0, &scale, source->quantization.zero_points}};
    return encoding_is_valid(&scaled_up) ? relabel(e, source, &scaled_up) : NULL;
}

static bool resizes_image_linearly(const nnc_node *node) {
    const float *scales = nnc_attr_floats(node, "scales");
    const nnc_tensor *x = node->inputs[0], *y = node->outputs[0];
    return resizes_by(node, "linear") && x->shape.rank == 4 && scales[0] == 1 && scales[1] == 1 &&
           dim(x, 0) == dim(y, 0) && dim(x, 1) == dim(y, 1);
}

bool sums_fit(const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0], *y = node->outputs[0];
    double terms = count_of(y) ? (double)count_of(x) / (double)count_of(y) : 0;
    if (nnc_node_is(node, "AveragePool")) {
        terms = 1;
        for (int64_t axis = 2; axis < x->shape.rank; axis++)
            terms *= (double)nnc_attr_ints(node, "kernel_shape")[axis - 2];
    }
    return terms * UINT8_MAX <= INT32_MAX;
}

static const nnc_tensor *compute_stored(emitter *e, const nnc_node *node, const encoding *wanted) {
    const nnc_tensor *a = NULL, *b = NULL;
    if (NODE_IS_ANY(node, "Conv", "ConvTranspose", "MatMul"))
        return fold_product(e, node, wanted);
    if (nnc_node_is(node, "Softmax")) {
        a = softmax_input(e, node->inputs[0]);
    } else if (NODE_IS_ANY(node, "Add", "Sub", "Mul", "PRelu")) {
        b = fold_to_bytes(e, node->inputs[1]);
        a = b ? fold_to_bytes(e, node->inputs[0]) : NULL;
    } else if ((NODE_IS_ANY(node, "AveragePool", "ReduceMean", "ReduceSum") && sums_fit(node)) ||
               resizes_image_linearly(node)) {
        a = fold_to_bytes(e, node->inputs[0]);
    }
    return a && count_of(a) > 0 ? append_like(e, node, NNC_INPUTS(a, b), wanted) : NULL;
}

static const nnc_tensor *into(walk w, const nnc_tensor *x, const encoding *wanted) {
    const nnc_node *node = x->producer;
    const nnc_tensor *same = exactly(w, x);
    const bool to_bytes = is_byte_type(wanted->type) && wanted->q.count == 1;
    if (same && (has_encoding(same, wanted) ||
                 (to_bytes && is_byte_type(same->type) && same->quantization.count == 1)))
        return quantize(w.e, same, wanted);
    /* What others read as floats would be computed twice. */
    if (same || !to_bytes || !node || !nnc_node_input(node, 0) || x->reader_count > 1 ||
        w.steps++ == MAX_STEPS)
        return NULL;
    if (nnc_node_is(node, "Concat"))
        return join_stored(w, node, wanted);
    if (picks_values(node) || takes_extreme(node)) {
        const nnc_tensor *source = into(w, node->inputs[0], wanted);
        return source ? move_stored(w.e, node, source) : NULL;
    }
    const nnc_tensor *y = NODE_IS_ANY(node, "Relu", "Clip") ? clamp_stored(w, node, wanted) : NULL;
    y = y ? y : look_up(w.e, x, wanted);
    return y ? y : compute_stored(w.e, node, wanted);
}

const nnc_tensor *fold_into(emitter *e, const nnc_tensor *x, const encoding *wanted) {
    const nnc_tensor *folded = into((walk){e}, x, wanted);
    return e->status == NNC_OK ? folded : NULL;
}
