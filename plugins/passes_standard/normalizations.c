/* LayerNormalization, RMSNormalization and Softmax, as exporters spell them out. The scale and the
 * bias that follow a normalization are left to affine.c. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

typedef struct moments {
    const nnc_tensor *x;
    const nnc_tensor *mean;     /* NULL for a root mean square */
    const nnc_tensor *centered; /* x - mean */
    int64_t axis;
    double epsilon;
} moments;

/* The first axis of a reduction that covers all from there on, else -1. */
static int64_t trailing_axis(const nnc_node *reduction) {
    const nnc_attr *axes = reduction ? nnc_node_attr(reduction, "axes", NNC_ATTR_INTS) : NULL;
    if (!axes || axes->count == 0)
        return -1;
    const nnc_shape *kept = &reduction->outputs[0]->shape;
    return nnc_shape_span(kept, axes->ints[0], kept->rank) == 1 ? axes->ints[0] : -1;
}

/* mean((x - mean(x))^2) + epsilon, or else mean(x^2) + epsilon. */
static bool read_variance(emitter *e, const nnc_tensor *sum, moments *m) {
    const nnc_node *variance =
        made_by(beside_scalar(e, made_by(sum, "Add"), true, &m->epsilon), "ReduceMean");
    const nnc_node *square = variance ? made_by(variance->inputs[0], "Mul") : NULL;
    if (!square || square->inputs[0] != square->inputs[1])
        return false;
    m->x = m->centered = square->inputs[0];
    m->mean = NULL;
    const nnc_node *difference = made_by(m->centered, "Sub");
    const nnc_node *mean = difference ? made_by(difference->inputs[1], "ReduceMean") : NULL;
    if (mean && mean->inputs[0] == difference->inputs[0] &&
        same_shape(variance->outputs[0], mean->outputs[0])) {
        m->x = mean->inputs[0];
        m->mean = mean->outputs[0];
    }
    m->axis = trailing_axis(m->mean ? mean : variance);
    return m->axis >= 0 && count_of(m->x) > 0;
}

static bool read_deviation(emitter *e, const nnc_tensor *deviation, moments *m) {
    const nnc_node *root = made_by(deviation, "Sqrt");
    double power = 0;
    if (root)
        return read_variance(e, root->inputs[0], m);
    const nnc_tensor *base = beside_scalar(e, made_by(deviation, "Pow"), false, &power);
    return power == 0.5 && read_variance(e, base, m);
}

static bool read_inverse_deviation(emitter *e, const nnc_tensor *inverse, moments *m) {
    const nnc_node *reciprocal = made_by(inverse, "Reciprocal");
    const nnc_node *quotient = made_by(inverse, "Div");
    double value = 0;
    if (reciprocal)
        return read_deviation(e, reciprocal->inputs[0], m);
    if (quotient)
        return read_scalar(e, quotient->inputs[0], &value) && value == 1 &&
               same_shape(inverse, quotient->inputs[1]) &&
               read_deviation(e, quotient->inputs[1], m);
    const nnc_tensor *base = beside_scalar(e, made_by(inverse, "Pow"), false, &value);
    return value == -0.5 && read_variance(e, base, m);
}

static const nnc_tensor *build_normalized(emitter *e, const moments *m) {
    nnc_shape inner = {.rank = m->x->shape.rank - m->axis};
    memcpy(inner.dims, &m->x->shape.dims[m->axis], (size_t)inner.rank * sizeof *inner.dims);
    const nnc_tensor *ones = expand(e, scalar(e, NNC_FLOAT32, 1), inner);
    const nnc_attr attrs[] = {NNC_INTS("axis", m->axis), NNC_FLOATS("epsilon", (float)m->epsilon)};
    return m->mean ? apply(e, "LayerNormalization", NNC_INPUTS(m->x, ones), 2, attrs)
                   : append_whole(e, "RMSNormalization", NNC_INPUTS(m->x, ones), 2, attrs);
}

/* An inverse deviation, perhaps times a constant, which `gain` then is. */
static bool read_factor(emitter *e, const nnc_tensor *factor, moments *m, const nnc_tensor **gain) {
    const nnc_node *product = made_by(factor, "Mul");
    *gain = NULL;
    if (!product)
        return read_inverse_deviation(e, factor, m);
    *gain = product->inputs[nnc_tensor_is_constant(product->inputs[1])];
    return nnc_tensor_is_constant(*gain) &&
           read_inverse_deviation(e, other_operand(product, *gain), m);
}

static const nnc_tensor *build_scaled(emitter *e, const moments *m, const nnc_tensor *gain) {
    const nnc_tensor *y = build_normalized(e, m);
    return gain ? binary(e, "Mul", y, gain) : y;
}

/* TensorFlow's: x * factor + (bias - mean * factor). */
static const nnc_tensor *recognize_distributed(emitter *e, const nnc_tensor *left,
                                               const nnc_tensor *right) {
    const nnc_node *scaled = made_only_by(left, "Mul");
    const nnc_node *offset = made_only_by(right, "Sub");
    for (int i = 0; scaled && offset && i < 2; i++) {
        const nnc_tensor *factor = scaled->inputs[i];
        const nnc_tensor *gain = NULL;
        moments m;
        if (read_factor(e, factor, &m, &gain) && m.mean && scaled->inputs[1 - i] == m.x &&
            other_operand(made_by(offset->inputs[1], "Mul"), factor) == m.mean)
            return binary(e, "Add", build_scaled(e, &m, gain), offset->inputs[0]);
    }
    return NULL;
}

/* exp(x - max(x)) / sum(exp(x - max(x))), along one axis. */
static const nnc_tensor *recognize_softmax(emitter *e, const nnc_node *quotient) {
    const nnc_node *exponential = made_by(quotient->inputs[0], "Exp");
    const nnc_node *sum = made_only_by(quotient->inputs[1], "ReduceSum");
    const nnc_node *shifted = exponential ? made_only_by(exponential->inputs[0], "Sub") : NULL;
    const nnc_node *peak = shifted ? made_by(shifted->inputs[1], "ReduceMax") : NULL;
    if (!sum || !peak || sum->inputs[0] != quotient->inputs[0] ||
        peak->inputs[0] != shifted->inputs[0] || !same_shape(peak->outputs[0], sum->outputs[0]))
        return NULL;
    const nnc_attr *axes = nnc_node_attr(sum, "axes", NNC_ATTR_INTS);
    if (axes->count != 1)
        return NULL;
    return apply(e, "Softmax", NNC_INPUTS(peak->inputs[0]),
                 NNC_ATTRS(NNC_INTS("axis", axes->ints[0])));
}

const nnc_tensor *recognize_normalization(emitter *e, const nnc_node *node) {
    if (node->input_count != 2 || !computes_floats(node))
        return NULL;
    moments m;
    if (nnc_node_is(node, "Div"))
        return read_deviation(e, node->inputs[1], &m) && node->inputs[0] == m.centered
                   ? build_normalized(e, &m)
                   : recognize_softmax(e, node);
    const nnc_tensor *y = NULL;
    for (int i = 0; !y && i < 2; i++) {
        const nnc_tensor *gain = NULL;
        if (nnc_node_is(node, "Add"))
            y = recognize_distributed(e, node->inputs[i], node->inputs[1 - i]);
        else if (nnc_node_is(node, "Mul") && read_factor(e, node->inputs[i], &m, &gain) &&
                 node->inputs[1 - i] == m.centered)
            y = build_scaled(e, &m, gain);
    }
    return y;
}
