/* A net's layers, as ONNX operators. */
#include "api/net/net.h"

#include "base/error.h"

#include <nncore/util.h>

#include <inttypes.h>

static nnc_status add_layer(nnc_net *net, const char *op, uint32_t operand_count,
                            const nnc_tensor *const *operands, uint32_t attr_count,
                            const nnc_attr *attrs) {
    NNC_TRY(nnc_graph_status(net->graph));
    nnc_pool *pool = net->graph->pool;
    const char *dot = strrchr(op, '.');
    const nnc_tensor **inputs = POOL_NEW(pool, const nnc_tensor *, (size_t)operand_count + 1);
    const nnc_node_spec spec = {
        .domain = dot ? pool_format(pool, "%.*s", (int)(dot - op), op) : "",
        .op = dot ? dot + 1 : op,
        .input_count = operand_count + 1,
        .inputs = inputs,
        .attr_count = attr_count,
        .attrs = attrs,
    };
    if (!inputs || !spec.domain)
        return NNC_ERROR_NO_MEMORY;
    inputs[0] = net->current;
    for (uint32_t i = 0; i < operand_count; i++)
        inputs[i + 1] = operands[i];
    return net_add_node(net, net_layer_name(net, spec.op), NULL, spec);
}

const nnc_tensor *nnc_net_apply(nnc_net *net, const char *op, uint32_t operand_count,
                                const nnc_tensor *const *operands, uint32_t attr_count,
                                const nnc_attr *attrs) {
    if (!net_is_streaming(net, op ? op : "a layer"))
        return NULL;
    if (!op || (operand_count && !operands))
        return net_settle(
            net, error_set(NNC_ERROR_ARGUMENT, "a layer lacks its operator or its operands"));
    return net_settle(net, add_layer(net, op, operand_count, operands, attr_count, attrs));
}

const nnc_tensor *nnc_net_layer(nnc_net *net, const char *op) {
    return nnc_net_apply(net, op, 0, NULL, NNC_NO_ATTRS);
}

static const nnc_tensor *add_weights(nnc_net *net, const char *owner, const char *role,
                                     const nnc_shape *shape, const nnc_weights *weights) {
    const char *name = owner ? pool_format(net->graph->pool, "%s/%s", owner, role) : NULL;
    if (!name)
        return net_settle(net, NNC_ERROR_NO_MEMORY);
    if (!shape || !weights || !weights->fill)
        return net_settle(net,
                          error_set(NNC_ERROR_ARGUMENT, "'%s' lacks a shape or an accessor", name));
    const nnc_tensor_spec spec = {sizeof spec,           .name = name,
                                  .type = NNC_FLOAT32,   .shape = *shape,
                                  .fill = weights->fill, .fill_user = weights->user};
    return nnc_graph_add_constant(net->graph, &spec);
}

const nnc_tensor *nnc_net_weights(nnc_net *net, const nnc_shape *shape,
                                  const nnc_weights *weights) {
    if (!net_is_sound(net))
        return NULL;
    return add_weights(net, net->next_name ? net->next_name : "layer", "operand", shape, weights);
}

/* Returns how many operands there are. */
static uint32_t add_weights_and_bias(nnc_net *net, const char *layer, const nnc_shape *shape,
                                     const nnc_weights *weights, const nnc_weights *bias,
                                     const nnc_tensor *operands[2]) {
    operands[0] = add_weights(net, layer, "weights", shape, weights);
    if (!bias || !bias->fill)
        return 1;
    operands[1] = add_weights(net, layer, "bias", &NNC_SHAPE(shape->dims[0]), bias);
    return 2;
}

static int64_t or_one(int64_t value) {
    return value ? value : 1;
}

static nnc_status require_picture(const nnc_net *net, const char *op, const nnc_window *window) {
    if (!window)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs a window", op);
    if (net->current->shape.rank != 4)
        return error_set(NNC_ERROR_MODEL, "%s needs an NCHW tensor, but the stream is %s", op,
                         format_shape(&net->current->shape).text);
    return NNC_OK;
}

/* Zero groups make a pool. */
static nnc_status add_windowed(nnc_net *net, const char *op, const nnc_window *window,
                               int64_t groups, uint32_t operand_count,
                               const nnc_tensor *const *operands) {
    const nnc_attr attrs[] = {
        NNC_INT_ARRAY("kernel_shape", 2, window->size),
        NNC_INTS("strides", or_one(window->stride[0]), or_one(window->stride[1])),
        NNC_INTS("pads", window->pad[0], window->pad[1], window->pad[0], window->pad[1]),
        NNC_INTS("dilations", or_one(window->dilation[0]), or_one(window->dilation[1])),
        NNC_INTS("group", groups),
    };
    return add_layer(net, op, operand_count, operands, NNC_COUNT(attrs) - (groups == 0), attrs);
}

const nnc_tensor *nnc_net_conv(nnc_net *net, int64_t channels, int64_t groups,
                               const nnc_window *window, const nnc_weights *weights,
                               const nnc_weights *bias) {
    if (!net_is_streaming(net, "Conv") || !net_settle(net, require_picture(net, "Conv", window)))
        return NULL;
    const int64_t inputs = net->current->shape.dims[1];
    if (groups < 1 || inputs % groups != 0)
        return net_settle(net, error_set(NNC_ERROR_MODEL,
                                         "Conv cannot split %" PRId64 " channels into %" PRId64
                                         " groups",
                                         inputs, groups));
    const nnc_shape shape = NNC_SHAPE(channels, inputs / groups, window->size[0], window->size[1]);
    const nnc_tensor *operands[2] = {0};
    const uint32_t count =
        add_weights_and_bias(net, net_layer_name(net, "Conv"), &shape, weights, bias, operands);
    return net_settle(net, add_windowed(net, "Conv", window, groups, count, operands));
}

const nnc_tensor *nnc_net_pool(nnc_net *net, const char *op, const nnc_window *window) {
    if (!op) /* which that call refuses */
        return nnc_net_layer(net, op);
    if (!net_is_streaming(net, op) || !net_settle(net, require_picture(net, op, window)))
        return NULL;
    return net_settle(net, add_windowed(net, op, window, 0, 0, NULL));
}

const nnc_tensor *nnc_net_dense(nnc_net *net, int64_t features, const nnc_weights *weights,
                                const nnc_weights *bias) {
    if (!net_is_streaming(net, "a dense layer"))
        return NULL;
    const char *layer = net_layer_name(net, "Gemm");
    const nnc_node_spec flatten = {
        .op = "Flatten", .input_count = 1, .inputs = NNC_LIST(const nnc_tensor *, net->current)};
    if (net->current->shape.rank != 2 &&
        !net_settle(net, net_add_node(net, layer, "/flatten", flatten)))
        return NULL;
    const nnc_shape shape = NNC_SHAPE(features, net->current->shape.dims[1]);
    const nnc_tensor *operands[2] = {0};
    const uint32_t count = add_weights_and_bias(net, layer, &shape, weights, bias, operands);
    return net_settle(net,
                      add_layer(net, "Gemm", count, operands, NNC_ATTRS(NNC_INTS("transB", 1))));
}

static nnc_status add_slice(nnc_net *net, const int64_t *start, const nnc_shape *shape) {
    const nnc_shape *whole = &net->current->shape;
    int64_t ends[NNC_MAX_RANK] = {0};
    bool fits = shape->rank == whole->rank;
    for (int64_t axis = 0; fits && axis < shape->rank; axis++) {
        fits = start[axis] >= 0 && shape->dims[axis] >= 0 &&
               shape->dims[axis] <= whole->dims[axis] - start[axis];
        ends[axis] = fits ? start[axis] + shape->dims[axis] : 0;
    }
    if (!fits)
        return error_set(NNC_ERROR_ARGUMENT,
                         "a sub-tensor of shape %s does not lie within its parent, %s",
                         format_shape(shape).text, format_shape(whole).text);
    const nnc_tensor *bounds[2];
    bounds[0] = net_indices(net, shape->rank, start);
    bounds[1] = net_indices(net, shape->rank, ends);
    return add_layer(net, "Slice", 2, bounds, NNC_NO_ATTRS);
}

const nnc_tensor *nnc_net_subtensor(nnc_net *net, const nnc_tensor *parent, const int64_t *start,
                                    const nnc_shape *shape) {
    static const int64_t origin[NNC_MAX_RANK];
    if (!net_is_sound(net))
        return NULL;
    if (!parent || !graph_can_read(net->graph, parent))
        return net_settle(net,
                          error_set(NNC_ERROR_ARGUMENT, "a sub-tensor needs a parent in this net"));
    net->current = parent;
    if (!net_settle(net, graph_check_size(net->graph, parent)) || (!start && !shape))
        return net_settle(net, NNC_OK);
    return net_settle(net, add_slice(net, start ? start : origin, shape ? shape : &parent->shape));
}
