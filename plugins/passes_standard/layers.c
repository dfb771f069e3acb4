/* Layers that are a simpler kind in disguise. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

/* Fewer output channels than this leave most lanes of a vector idle. */
enum { FEW_CHANNELS = 4 };

/* Whether the windows of a layer on images have no padding or gaps, and are of this size. */
static bool has_plain_windows(const nnc_node *node, const int64_t size[2]) {
    if (node->inputs[0]->shape.rank != 4 || !computes_floats(node))
        return false;
    for (int i = 0; i < 4; i++)
        if (nnc_attr_ints(node, "pads")[i] != 0 || nnc_attr_ints(node, "dilations")[i / 2] != 1 ||
            nnc_attr_ints(node, "kernel_shape")[i / 2] != size[i / 2])
            return false;
    return true;
}

static const nnc_tensor *average_globally(emitter *e, const nnc_node *pool) {
    const nnc_tensor *x = pool->inputs[0];
    if (!has_plain_windows(pool, x->shape.dims + 2) ||
        nnc_shape_span(&pool->outputs[0]->shape, 2, 4) != 1)
        return NULL;
    return apply(e, "ReduceMean", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axes", 2, 3)));
}

/* Where windows tile the output, each of their cells is one more channel of a 1x1 convolution. */
static const nnc_tensor *spread_channels(emitter *e, const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0], *w = node->inputs[1], *bias = nnc_node_input(node, 2);
    const int64_t *in = x->shape.dims, *out = node->outputs[0]->shape.dims,
                  *tile = nnc_attr_ints(node, "strides");
    if (!has_plain_windows(node, tile) || out[1] > FEW_CHANNELS ||
        nnc_attr_int(node, "group", 1) != 1 || out[2] != in[2] * tile[0] ||
        out[3] != in[3] * tile[1] || tile[0] * tile[1] == 1)
        return NULL;
    const int64_t cells = tile[0] * tile[1];
    w = apply(e, "Transpose", NNC_INPUTS(w), NNC_ATTRS(NNC_INTS("perm", 2, 3, 1, 0)));
    w = reshape(e, w, NNC_SHAPE(cells * out[1], in[1], 1, 1));
    if (bias)
        bias = reshape(e, expand(e, bias, NNC_SHAPE(cells, out[1])), NNC_SHAPE(cells * out[1]));
    const nnc_tensor *y = apply(e, "Conv", NNC_INPUTS(x, w, bias), NNC_NO_ATTRS);
    y = reshape(e, y, NNC_SHAPE(in[0], tile[0], tile[1], out[1], in[2], in[3]));
    y = apply(e, "Transpose", NNC_INPUTS(y), NNC_ATTRS(NNC_INTS("perm", 0, 3, 4, 1, 5, 2)));
    return reshape(e, y, node->outputs[0]->shape);
}

const nnc_tensor *simplify_layer(emitter *e, const nnc_node *node) {
    /* Exporters leave indices that nobody reads, and the tuned kernels do not give them. */
    if (nnc_node_is(node, "MaxPool") && node->output_count > 1)
        return rebuild(e, node, NNC_INPUTS(node->inputs[0]), NULL);
    if (nnc_node_is(node, "AveragePool"))
        return average_globally(e, node);
    return nnc_node_is(node, "ConvTranspose") ? spread_channels(e, node) : NULL;
}
