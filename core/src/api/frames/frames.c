/* Putting the operator nncore.Frame, and what suits its result to a model's input, before that. */
#include "api/frames/formats.h"
#include "base/error.h"
#include "base/sized.h"
#include "ir/build.h"
#include "ir/port_order.h"
#include "ir/state.h"

#include <nncore/util.h>

#include <math.h>

enum { OPEN_SIDE_STEP = 32 }; /* the usual total stride of a vision network */

/* A model's input, seen as a picture. */
typedef struct picture {
    const nnc_tensor *input;
    nnc_shape shape; /* with no axis open */
    bool channels_last;
    int64_t channels, height, width;
} picture;

static bool is_channel_count(int64_t dim) {
    return dim == 1 || dim == 3 || dim == 4;
}

/* Of an input's last three axes. Where either end could be the channels, its layout decides. */
static bool has_channels_last(const nnc_shape *shape, int32_t layout) {
    const int64_t first = shape->dims[shape->rank - 3];
    const int64_t last = shape->dims[shape->rank - 1];
    if (layout == NNC_LAYOUT_NHWC)
        return is_channel_count(last) || last < 0;
    return is_channel_count(last) && (!is_channel_count(first) || (shape->rank == 3 && last == 1));
}

static int64_t close_side(int64_t *dim, int32_t own) {
    if (*dim < 0)
        *dim = (int64_t)fmax(round((double)own / OPEN_SIDE_STEP), 1) * OPEN_SIDE_STEP;
    return *dim;
}

static nnc_status find_channels(const nnc_tensor *input, picture *p) {
    const nnc_shape *given = tensor_state_of(input)->given_shape;
    *p = (picture){input, given ? *given : input->shape, .channels = 1};
    const int64_t rank = p->shape.rank;
    if (rank >= 3) {
        p->channels_last = has_channels_last(&p->shape, input->layout);
        int64_t *channels = &p->shape.dims[p->channels_last ? rank - 1 : rank - 3];
        /* The first of three axes is more often a batch of grey pictures than channels. */
        p->channels = *channels = *channels >= 0 ? *channels : rank > 3 ? 3 : 1;
    }
    if (rank < 2 || (rank == 2 && p->shape.dims[0] == 1) || !is_channel_count(p->channels))
        return error_set(
            NNC_ERROR_ARGUMENT,
            "input '%s' is %s, which is not the shape of a picture with 1, 3 or 4 channels",
            input->name, format_shape(&p->shape).text);
    return NNC_OK;
}

static nnc_status close_shape(const nnc_frame_spec *spec, picture *p) {
    int64_t *sides = p->shape.dims + p->shape.rank - (p->channels_last ? 3 : 2);
    p->height = close_side(&sides[0], spec->crop_height);
    p->width = close_side(&sides[1], spec->crop_width);
    for (int64_t axis = 0; axis < p->shape.rank; axis++)
        p->shape.dims[axis] = p->shape.dims[axis] < 0 ? 1 : p->shape.dims[axis];
    if (p->height < 1 || p->width < 1 || p->height > INT32_MAX / p->width)
        return error_set(NNC_ERROR_ARGUMENT, "a picture cannot be resized to %s",
                         format_shape(&p->shape).text);
    return NNC_OK;
}

/* Where the crop lies in the picture. */
typedef struct window {
    int64_t top, left, height, width;
} window;

static window place_crop(const nnc_frame_spec *spec, const picture *p) {
    window w = {0, 0, p->height, p->width};
    if (!(spec->flags & NNC_FRAME_LETTERBOX))
        return w;
    const double scale =
        fmin((double)p->height / spec->crop_height, (double)p->width / spec->crop_width);
    w.height = (int64_t)fmax(round(spec->crop_height * scale), 1);
    w.width = (int64_t)fmax(round(spec->crop_width * scale), 1);
    w.top = (p->height - w.height) / 2;
    w.left = (p->width - w.width) / 2;
    return w;
}

/* A level times its channel's gain, plus its bias, is the real value that the model wants. */
static nnc_status find_gains(const nnc_frame_spec *spec, const picture *p, float *gains,
                             float *biases) {
    const nnc_quantization *q = &p->input->quantization;
    bool as_they_are = nnc_type_size(p->input->type) == 1;
    for (int64_t c = 0; c < p->channels; c++) {
        const double std = spec->std[c] != 0 ? spec->std[c] : 1;
        gains[c] = (float)(1 / std);
        biases[c] = (float)(-spec->mean[c] / std);
        as_they_are = as_they_are && spec->mean[c] == 0 && spec->std[c] == 0;
        if (!isfinite(std) || !isfinite(gains[c]) || !isfinite(biases[c]) ||
            !isfinite(spec->border))
            return error_set(NNC_ERROR_ARGUMENT, "a frame's mean, std and border must be finite");
    }
    for (size_t c = 0; as_they_are && c < (size_t)p->channels; c++) {
        const size_t own = c < q->count ? c : 0;
        const int32_t zero =
            (p->input->type == NNC_INT8 ? 128 : 0) + (q->count ? q->zero_points[own] : 0);
        gains[c] = q->count ? q->scales[own] : 1;
        biases[c] = (float)-zero * gains[c];
    }
    return NNC_OK;
}

static const nnc_tensor *with_shape(nnc_graph *graph, const char *op, const nnc_tensor *x,
                                    const nnc_shape *shape) {
    const nnc_tensor_spec dims = {sizeof dims, .type = NNC_INT64, .shape = {1, {shape->rank}},
                                  .data = shape->dims,
                                  .data_size = (size_t)shape->rank * sizeof *shape->dims};
    const nnc_tensor *constant = nnc_graph_add_constant(graph, &dims);
    return nnc_graph_apply(graph, op, NNC_INPUTS(x, constant), NNC_NO_ATTRS);
}

/* From [1, channels, height, width] floats to the input's axes, and to values that its type holds.
 */
static const nnc_tensor *suit_to_input(nnc_graph *graph, const picture *p, const nnc_tensor *x) {
    nnc_shape one = p->shape;
    for (int64_t axis = 0; axis < one.rank - 3; axis++)
        one.dims[axis] = 1;
    if (p->channels_last)
        x = nnc_graph_apply(graph, "Transpose", NNC_INPUTS(x),
                            NNC_ATTRS(NNC_INTS("perm", 0, 2, 3, 1)));
    x = with_shape(graph, "Expand", with_shape(graph, "Reshape", x, &one), &p->shape);
    const nnc_type type = p->input->type;
    if (nnc_type_is_float(type) || nnc_tensor_is_quantized(p->input))
        return x;
    if (nnc_type_size(type) == 1) {
        const float least = type == NNC_INT8 ? INT8_MIN : 0;
        x = nnc_graph_apply(graph, "Clip", NNC_INPUTS(x),
                            NNC_ATTRS(NNC_FLOATS("min", least), NNC_FLOATS("max", least + 255)));
    }
    return nnc_graph_apply(graph, "Round", NNC_INPUTS(x), NNC_NO_ATTRS);
}

static nnc_status add_nodes(nnc_graph *graph, size_t index, const nnc_frame_spec *spec,
                            const frame_layout *layout, const picture *p, window w) {
    float colors[FRAME_MOST_CHANNELS * (FRAME_MOST_CHANNELS + 1)], gains[FRAME_MOST_CHANNELS],
        biases[FRAME_MOST_CHANNELS];
    int64_t planes[FRAME_MOST_CHANNELS * FRAME_PLANE_FIELDS];
    NNC_TRY(find_gains(spec, p, gains, biases));
    frame_colors(spec, layout->channels, (int)p->channels, colors);
    memcpy(planes, layout->planes, sizeof planes);
    const nnc_attr attrs[] = {
        NNC_INT_ARRAY("planes", FRAME_PLANE_FIELDS * layout->channels, planes),
        NNC_INTS("sizes", w.height, w.width),
        NNC_INTS("pads", w.top, w.left, p->height - w.top - w.height, p->width - w.left - w.width),
        NNC_INTS("antialias", (spec->flags & NNC_FRAME_ANTIALIAS) != 0),
        NNC_FLOAT_ARRAY("colors", p->channels * (layout->channels + 1), colors),
        NNC_FLOATS("border", spec->border),
        NNC_FLOAT_ARRAY("gains", p->channels, gains),
        NNC_FLOAT_ARRAY("biases", p->channels, biases)};
    const nnc_tensor_spec samples = {sizeof samples, .name = p->input->name,
                                     .type =
                                         spec->flags & NNC_FRAME_16_BITS ? NNC_UINT16 : NNC_UINT8,
                                     .shape = {1, {layout->sample_count}}};
    const nnc_tensor *x = nnc_graph_add_input(graph, &samples);
    const nnc_node_spec node = {sizeof node,
                                .name = "frame",
                                .domain = "nncore",
                                .op = "Frame",
                                .input_count = 1,
                                .output_count = 1,
                                .attr_count = NNC_COUNT(attrs),
                                .inputs = NNC_LIST(const nnc_tensor *, x),
                                .attrs = attrs};
    nnc_graph_add_node(graph, &node, &x);
    NNC_TRY(nnc_graph_feed_input(graph, index, suit_to_input(graph, p, x)));
    graph_move_input(graph, graph_first_state_input(graph) - 1, index);
    return NNC_OK;
}

static void describe_mapping(const nnc_frame_spec *spec, const picture *p, window w,
                             nnc_frame_mapping *mapping) {
    const double across = spec->crop_width / (double)w.width;
    const double down = spec->crop_height / (double)w.height;
    *mapping = (nnc_frame_mapping){mapping->struct_size,
                                   (int32_t)p->channels,
                                   (int32_t)p->width,
                                   (int32_t)p->height,
                                   (float)across,
                                   (float)down,
                                   (float)(spec->crop_x - (double)w.left * across),
                                   (float)(spec->crop_y - (double)w.top * down)};
}

nnc_status nnc_graph_take_frames(nnc_graph *graph, size_t index, const nnc_frame_spec *spec,
                                 nnc_frame_mapping *mapping) {
    nnc_frame_spec own;
    frame_layout layout = {0};
    picture p;
    NNC_TRY(graph_check_feedable(graph, index));
    if (!copy_sized(&own, sizeof own, spec) || (mapping && mapping->struct_size < sizeof *mapping))
        return error_set(NNC_ERROR_ARGUMENT, "frames need a spec, and each struct_size set");
    NNC_TRY(find_channels(graph->inputs.items[index], &p));
    NNC_TRY(frame_lay_out(&own, p.channels == 4, &layout));
    NNC_TRY(close_shape(&own, &p));
    const window w = place_crop(&own, &p);
    if (mapping)
        describe_mapping(&own, &p, w, mapping);
    return add_nodes(graph, index, &own, &layout, &p, w);
}
