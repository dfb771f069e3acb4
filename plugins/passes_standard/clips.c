/* Max, Min, Relu and Clip with scalar bounds, as one Clip or Relu. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

#include <float.h>
#include <math.h>

typedef struct clamping {
    const nnc_tensor *x; /* NULL if the node is no clamp */
    double low;
    double high;
} clamping;

static clamping read_clamp(emitter *e, const nnc_node *node) {
    clamping c = {NULL, -INFINITY, INFINITY};
    if (nnc_node_is(node, "Max"))
        c.x = beside_scalar(e, node, true, &c.low);
    else if (nnc_node_is(node, "Min"))
        c.x = beside_scalar(e, node, true, &c.high);
    else if (nnc_node_is(node, "Relu"))
        c = (clamping){node->inputs[0], 0, INFINITY};
    else if (nnc_node_is(node, "Clip"))
        c = (clamping){node->inputs[0], nnc_attr_float(node, "min", 0),
                       nnc_attr_float(node, "max", 0)};
    return c.x && computes_floats(node) && !isnan(c.low) && !isnan(c.high) ? c : (clamping){0};
}

/* max(x, alpha * x). */
static const nnc_tensor *make_leaky_relu(emitter *e, const nnc_node *node) {
    for (int i = 0; i < 2; i++) {
        double alpha = 0;
        const nnc_tensor *x = beside_scalar(e, made_only_by(node->inputs[i], "Mul"), true, &alpha);
        if (x == node->inputs[1 - i] && alpha > 0 && alpha < 1)
            return apply(e, "LeakyRelu", NNC_INPUTS(x),
                         NNC_ATTRS(NNC_FLOATS("alpha", (float)alpha)));
    }
    return NULL;
}

const nnc_tensor *make_clip(emitter *e, const nnc_node *node) {
    clamping c = read_clamp(e, node);
    if (!c.x)
        return nnc_node_is(node, "Max") && computes_floats(node) ? make_leaky_relu(e, node) : NULL;
    const clamping inner = read_clamp(e, c.x->reader_count == 1 ? c.x->producer : NULL);
    if (inner.x)
        c = (clamping){inner.x, fmin(fmax(inner.low, c.low), c.high),
                       fmin(fmax(inner.high, c.low), c.high)};
    const char *op = c.low == 0 && c.high > FLT_MAX ? "Relu" : "Clip";
    if (!inner.x && nnc_node_is(node, op))
        return NULL;
    const nnc_attr bounds[] = {NNC_FLOATS("min", (float)c.low), NNC_FLOATS("max", (float)c.high)};
    return apply(e, op, NNC_INPUTS(c.x), strcmp(op, "Clip") == 0 ? 2 : 0, bounds);
}
