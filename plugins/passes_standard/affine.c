/* Arithmetic with a constant for each channel, such as batch normalization, folded into the weights
 * and the bias of the layer before it. The new weights are constant nodes, so they are computed
 * only while they are packed, and not at all if they come from the cache. */
#include "common/narrow.h"
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

#define LEAST_GAIN 0x1p-40

/* In bytes: larger weights are not scaled when memory matters most. */
enum { LARGEST_FRUGAL_FOLD = 1 << 20 };

/* A node whose second input scales its output's channels, and whose third is added to them. */
typedef struct layer {
    const nnc_node *node;
    int64_t first_axis; /* the channels span the output's axes from here */
    int64_t end_axis;
} layer;

static layer find_layer(const nnc_tensor *y) {
    const nnc_node *node = y->reader_count == 1 ? y->producer : NULL;
    const int64_t rank = y->shape.rank;
    if (!node || !computes_floats(node) || nnc_shape_count(&y->shape) == 0)
        return (layer){0};
    if (nnc_node_is(node, "Conv") || nnc_node_is(node, "ConvTranspose"))
        return (layer){node, 1, 2};
    if (nnc_node_is(node, "MatMul"))
        return (layer){node, rank - 1, rank};
    if (NODE_IS_ANY(node, "LayerNormalization", "RMSNormalization"))
        return (layer){node, nnc_attr_int(node, "axis", 0), rank};
    return (layer){0};
}

/* The constant in the shape of the layer's bias, or NULL if it varies along another axis. */
static const nnc_tensor *for_each_channel(emitter *e, const layer *l, const nnc_tensor *constant) {
    const nnc_shape *output = &l->node->outputs[0]->shape;
    nnc_shape own = {0};
    nnc_shape channels = {0};
    for (int64_t axis = 0; axis < output->rank; axis++) {
        const int64_t own_axis = axis - (output->rank - constant->shape.rank);
        const int64_t size = own_axis < 0 ? 1 : constant->shape.dims[own_axis];
        if (axis >= l->first_axis && axis < l->end_axis) {
            own.dims[own.rank++] = size;
            channels.dims[channels.rank++] = output->dims[axis];
        } else if (size != 1) {
            return NULL;
        }
    }
    return expand(e, reshape(e, constant, own), channels);
}

static const nnc_tensor *scale_weights(emitter *e, const nnc_node *node, const char *op,
                                       const nnc_tensor *factors) {
    const nnc_tensor *weights = node->inputs[1];
    const int64_t *dims = weights->shape.dims;
    const int64_t channels = nnc_shape_count(&factors->shape);
    nnc_shape view = weights->shape;
    nnc_shape spread = factors->shape;
    if (nnc_node_is(node, "Conv")) {
        view = NNC_SHAPE(channels, -1);
        spread = NNC_SHAPE(channels, 1);
    } else if (nnc_node_is(node, "ConvTranspose")) {
        const int64_t groups = channels / dims[1];
        view = NNC_SHAPE(groups, dims[0] / groups, dims[1], -1);
        spread = NNC_SHAPE(groups, 1, dims[1], 1);
    } else if (nnc_attr_int(node, "transB", 0)) {
        spread = NNC_SHAPE(channels, 1);
    }
    const nnc_tensor *product =
        apply(e, op, NNC_INPUTS(reshape(e, weights, view), reshape(e, factors, spread)),
              NNC_ATTRS(NNC_INTS("flush_denormals", 1)));
    return reshape(e, product, weights->shape);
}

/* Scaling weights that layers share would make a copy for each. A layer's earlier forms, which this
 * pass has replaced, do not count. */
static bool shares_weights(emitter *e, const nnc_node *node) {
    const nnc_builder *builder = e->host->builder;
    for (uint32_t i = 0; i < node->inputs[1]->reader_count; i++) {
        const nnc_node *reader = builder->reader(node->inputs[1], i);
        if (!reader || builder->origin(reader) != builder->origin(node))
            return true;
    }
    return false;
}

/* Scaled weights exist whole, beside their source, while they are packed. */
static bool costs_too_much_memory(const emitter *e, const nnc_tensor *weights) {
    return nnc_tensor_bytes(weights) > LARGEST_FRUGAL_FOLD &&
           strcmp(e->host->builder->setting(e->graph, "graph.optimize"), "memory") == 0;
}

/* Scaled, such weights would need all 32 bits. */
static bool stays_narrow(emitter *e, const nnc_tensor *weights) {
    nnc_type type = NNC_FLOAT32;
    if (e->status == NNC_OK)
        e->status = matrix_type(e->host, weights, &type);
    return type != NNC_FLOAT32 || nnc_node_is(weights->producer, "DequantizeBlocks");
}

/* Whether the factors, and those that the weights have taken in before, leave them well within the
 * range of floats. Single channels may vanish, as training makes them do. */
static bool is_moderate(emitter *e, const nnc_node *node, const nnc_tensor *factors,
                        const nnc_tensor *weights) {
    double gain = largest_magnitude(e, factors, nnc_node_is(node, "Div"));
    for (node = weights->producer; node; node = node->inputs[0]->producer) {
        if (nnc_attr_int(node, "flush_denormals", 0))
            gain *= largest_magnitude(e, node->inputs[1], nnc_node_is(node, "Div"));
        else if (!nnc_node_is(node, "Reshape"))
            break;
    }
    return gain <= LARGEST_GAIN && gain >= LEAST_GAIN;
}

static const nnc_tensor *fold(emitter *e, const nnc_node *node, const nnc_tensor *y,
                              const nnc_tensor *constant) {
    const bool scales = nnc_node_is(node, "Mul") || nnc_node_is(node, "Div");
    const layer l = find_layer(y);
    const bool takes_bias = !nnc_node_is(l.node, "RMSNormalization");
    if (!l.node || (!scales && !takes_bias))
        return NULL;
    const nnc_tensor *weights = l.node->inputs[1];
    const nnc_tensor *bias = nnc_node_input(l.node, 2);
    if (bias && !nnc_tensor_is_constant(bias))
        return NULL;
    if (scales && (!nnc_tensor_is_constant(weights) || shares_weights(e, l.node) ||
                   costs_too_much_memory(e, weights) || stays_narrow(e, weights)))
        return NULL;
    const nnc_tensor *given = constant;
    constant = for_each_channel(e, &l, given);
    if (!constant || (scales && !is_moderate(e, node, given, weights)))
        return NULL;
    if (scales)
        weights = scale_weights(e, l.node, node->op, constant);
    if (bias)
        bias = binary(e, node->op, bias, constant);
    else if (nnc_node_is(node, "Sub"))
        bias = apply(e, "Neg", NNC_INPUTS(constant), NNC_NO_ATTRS);
    else if (!scales)
        bias = constant;
    return rebuild(e, l.node, takes_bias ? 3 : 2,
                   NNC_LIST(const nnc_tensor *, l.node->inputs[0], weights, bias), NULL);
}

/* The one axis of `y` along which the constant varies, or -1. */
static int64_t varying_axis(const nnc_tensor *y, const nnc_tensor *constant) {
    const int64_t count = nnc_shape_count(&constant->shape);
    for (int64_t axis = 0; count > 1 && axis < constant->shape.rank; axis++)
        if (constant->shape.dims[axis] == count)
            return axis + y->shape.rank - constant->shape.rank;
    return -1;
}

/* Exporters put a change of layout between a layer and its bias or scale. */
static const nnc_tensor *fold_through_mover(emitter *e, const nnc_node *node, const nnc_tensor *y,
                                            const nnc_tensor *constant) {
    const nnc_node *mover = made_only_by(y, "Transpose") ? y->producer : made_only_by(y, "Reshape");
    if (!mover)
        return fold(e, node, y, constant);
    const nnc_tensor *x = mover->inputs[0];
    const int64_t after = varying_axis(y, constant);
    const int64_t before = after < 0 ? -1 : axis_before_move(mover, after);
    if (before < 0 || !find_layer(x).node)
        return NULL;
    nnc_shape spread = {x->shape.rank - before, {1, 1, 1, 1, 1, 1, 1, 1}};
    spread.dims[0] = nnc_shape_count(&constant->shape);
    constant = reshape(e, constant, spread);
    x = constant ? fold(e, node, x, constant) : NULL;
    return x ? rebuild(e, mover, NNC_INPUTS(x), NULL) : NULL;
}

const nnc_tensor *fold_affine(emitter *e, const nnc_node *node) {
    if (!NODE_IS_ANY(node, "Add", "Sub", "Mul", "Div") || !computes_floats(node))
        return NULL;
    const bool commutes = NODE_IS_ANY(node, "Add", "Mul");
    const int first = commutes && nnc_tensor_is_constant(node->inputs[0]);
    const nnc_tensor *y = node->inputs[first];
    const nnc_tensor *constant = node->inputs[1 - first];
    if (!nnc_tensor_is_constant(constant) || !nnc_shape_equal(&y->shape, &node->outputs[0]->shape))
        return NULL;
    return fold_through_mover(e, node, y, constant);
}
