/* Conv and ConvTranspose in one, two and three dimensions. */
#include "cpu/ops/conv.h"

#include "cpu/int8/bytes.h"

enum { MOST_PHASES = 256 };

window_axis image_axis(const nnc_node *node, int axis) {
    const int64_t own = axis - AXIS_Y + node->inputs[0]->shape.rank - 4;
    return own < 0 ? (window_axis){1, 1, 1, 1, 1} : window_axis_of(node, own);
}

row_range window_rows(const window_axis *y, row_range rows) {
    const int64_t begin = tap_position(y, rows.begin, 0);
    const int64_t end = tap_position(y, rows.end - 1, y->kernel - 1) + 1;
    return (row_range){clamped(begin, 0, y->input), clamped(end, 0, y->input)};
}

view image_input(compiler *c, const nnc_tensor *tensor) {
    const view v = tensor ? input_in(c, tensor, layout_pixels(tensor->shape.rank)) : (view){0};
    return view_as_image(&v);
}

view image_output(compiler *c, const nnc_tensor *tensor) {
    const view v = output_in(c, tensor, layout_pixels(tensor->shape.rank));
    return view_as_image(&v);
}

step conv_step(const conv_layer *layer, view *operands, view weights) {
    const filter_shape *f = &layer->filter;
    operands[CONV_OUT] = layer->out;
    operands[CONV_IN] = layer->in;
    operands[CONV_ADDEND] = layer->addend;
    operands[CONV_WEIGHTS] = weights;
    return (step){.operand_count = CONV_OPERANDS,
                  .operands = operands,
                  .in_place = CONV_ADDEND,
                  .row_operands = 1 << CONV_OUT | 1 << CONV_IN | 1 << CONV_ADDEND,
                  .weight_bytes = weights.storage->bytes,
                  .flops = 2 * (uint64_t)nnc_shape_count(&layer->out.shape) *
                           (uint64_t)(f->inputs / greater(f->merged, 1) * f->height * f->width)};
}

static int64_t tap_count(const nnc_node *node) {
    const nnc_shape *filter = &node->inputs[1]->shape;
    return nnc_shape_span(filter, 2, filter->rank);
}

static const char *filter_refusal(const nnc_node *node) {
    const nnc_tensor *bias = nnc_node_input(node, 2);
    if (volume_refusal(node))
        return volume_refusal(node);
    if (holds_bytes(node->inputs[1]) && !are_constant(node->inputs[1], bias))
        return "its weights are not constant";
    if (tap_count(node) > MOST_FILTER_TAPS)
        return "its kernel is too large";
    return holds_bytes(node->inputs[1]) ? byte_convolution_refusal(node) : unless_float(node);
}

static const char *conv_refusal(const nnc_node *node) {
    if (node->inputs[0]->shape.rank == 5) {
        const window_axis z = window_axis_of(node, 0);
        if (greater(z.pad_begin, z.pad_end) > (z.kernel - 1) * z.dilation || z.dilation > z.input)
            return "some of its outputs may see only padding";
    }
    return filter_refusal(node);
}

/* All but the filter's channels, which Conv and ConvTranspose lay out differently. */
static conv_layer begin_layer(compiler *c, const nnc_node *node, bool adds, bool any_layout) {
    epilogue e = absorb_epilogue(c, node->outputs[0], adds && !holds_bytes(node->inputs[1]));
    conv_layer layer = {.y = image_axis(node, AXIS_Y),
                        .x = image_axis(node, AXIS_X),
                        .weights = node->inputs[1],
                        .bias = nnc_node_input(node, 2),
                        .then = e.then};
    absorb_byte_epilogue(c, adds, &e, &layer);
    layer.in = any_layout ? input_view(c, node->inputs[0]) : image_input(c, node->inputs[0]);
    layer.in = view_as_image(&layer.in);
    layer.addend = image_input(c, e.addend);
    layer.out = image_output(c, e.result);
    const int64_t groups = nnc_attr_int(node, "group", 1);
    layer.filter = (filter_shape){.groups = groups,
                                  .outputs = layer.out.shape.dims[AXIS_C] / groups,
                                  .inputs = layer.in.shape.dims[AXIS_C] / groups,
                                  .height = layer.y.kernel,
                                  .width = layer.x.kernel,
                                  .group_stride = nnc_shape_count(&layer.weights->shape) / groups,
                                  .y_stride = layer.x.kernel,
                                  .x_stride = 1};
    return layer;
}

static void lower_conv(compiler *c, const nnc_node *node) {
    const int64_t *dims = node->inputs[1]->shape.dims;
    const filter_shape sizes = {.groups = nnc_attr_int(node, "group", 1),
                                .inputs = dims[1],
                                .width = dims[node->inputs[1]->shape.rank - 1]};
    const bool depthwise = sizes.inputs == 1 && sizes.groups == dims[0] && sizes.groups > 1;
    conv_layer layer = begin_layer(c, node, !depthwise, filter_is_narrow(&sizes));
    layer.filter.input_stride = tap_count(node);
    layer.filter.output_stride = layer.filter.inputs * layer.filter.input_stride;
    if (layer.out.shape.rank == 4)
        add_convolution(c, &layer);
    else
        add_volumes(c, &layer,
                    &(depth_axis){window_axis_of(node, 0), layer.y.kernel * layer.x.kernel},
                    add_convolution);
}

static const char *conv_transpose_refusal(const nnc_node *node) {
    const char *refusal = filter_refusal(node);
    const int64_t axes = node->inputs[0]->shape.rank - 2;
    for (int64_t axis = 0; axis < axes && !refusal; axis++) {
        const window_axis a = window_axis_of(node, axis);
        const int64_t *extra = nnc_attr_ints(node, "output_padding");
        if (axis == 0 && axes == 3 && (a.dilation > 1 || (extra && *extra > a.pad_end)))
            refusal = "some of its outputs may see only padding";
        if (a.stride > a.kernel || a.stride > MOST_PHASES || (a.stride > 1 && a.dilation > 1))
            refusal = "some of its outputs lie between the kernel's taps";
    }
    return refusal;
}

/* The outputs `phase`, `phase + stride`, ... of a transposed convolution are an ordinary one, over
 * every stride-th tap, backwards. Narrows the layer to that along one axis. */
static void take_phase(conv_layer *layer, int axis, window_axis *a, int64_t *tap_stride,
                       int64_t phase) {
    const int64_t first_tap = (phase + a->pad_begin) % a->stride;
    const int64_t taps = divide_up(a->kernel - first_tap, a->stride);
    const int64_t outputs = divide_up(layer->out.shape.dims[axis] - phase, a->stride);
    layer->out = view_slice(&layer->out, axis, phase, outputs, a->stride);
    if (layer->addend.storage)
        layer->addend = view_slice(&layer->addend, axis, phase, outputs, a->stride);
    layer->filter.offset += (first_tap + (taps - 1) * a->stride) * *tap_stride;
    *tap_stride *= -a->stride;
    const int64_t pad = (taps - 1) * a->dilation - (phase + a->pad_begin) / a->stride;
    *a = (window_axis){layer->in.shape.dims[axis], outputs, taps, 1, a->dilation, pad};
}

static void add_phases(compiler *c, const conv_layer *whole) {
    const int64_t *dims = whole->out.shape.dims;
    for (int64_t y = 0; y < lesser(whole->y.stride, dims[AXIS_Y]); y++)
        for (int64_t x = 0; x < lesser(whole->x.stride, dims[AXIS_X]); x++) {
            conv_layer layer = *whole;
            take_phase(&layer, AXIS_Y, &layer.y, &layer.filter.y_stride, y);
            take_phase(&layer, AXIS_X, &layer.x, &layer.filter.x_stride, x);
            layer.filter.height = layer.y.kernel;
            layer.filter.width = layer.x.kernel;
            add_convolution(c, &layer);
        }
}

static void lower_conv_transpose(compiler *c, const nnc_node *node) {
    conv_layer whole = begin_layer(c, node, nnc_attr_int(node, "group", 1) == 1, false);
    whole.filter.output_stride = tap_count(node);
    whole.filter.input_stride = whole.filter.outputs * whole.filter.output_stride;
    if (whole.out.shape.rank == 4) {
        add_phases(c, &whole);
        return;
    }
    const window_axis z = window_axis_of(node, 0);
    for (int64_t phase = 0; phase < lesser(z.stride, whole.out.shape.dims[AXIS_DEPTH]); phase++) {
        conv_layer layer = whole;
        depth_axis depth = {z, whole.y.kernel * whole.x.kernel};
        take_phase(&layer, AXIS_DEPTH, &depth.window, &depth.tap_stride, phase);
        add_volumes(c, &layer, &depth, add_phases);
    }
}

/* Groups narrower than a vector would be merged, and a depthwise sum has no total in floats. */
static bool convolves_halves(compiler *c, const nnc_node *node) {
    enum { MOST_DEPTHWISE_TAPS = 192 };
    const int64_t groups = nnc_attr_int(node, "group", 1);
    const int64_t outputs = node->outputs[0]->shape.dims[AXIS_C] / groups;
    const bool depthwise = outputs == 1 && node->inputs[0]->shape.dims[AXIS_C] == groups &&
                           tap_count(node) <= MOST_DEPTHWISE_TAPS &&
                           image_axis(node, AXIS_Y).kernel <= WINDOW_MOST_ROWS;
    return !unless_float(node) && are_constant(node->inputs[1], nnc_node_input(node, 2)) &&
           node->inputs[0]->shape.rank < 5 &&
           (groups == 1 || depthwise || 2 * outputs > c->cpu->halves.lanes);
}

const cpu_rule conv_rule = {conv_refusal, lower_conv, .reads_pixels = true,
                            .takes_halves = convolves_halves};
const cpu_rule conv_transpose_rule = {conv_transpose_refusal, lower_conv_transpose,
                                      .reads_pixels = true, .takes_halves = convolves_halves};
