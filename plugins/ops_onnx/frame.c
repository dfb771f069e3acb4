/* nncore.Frame: its shape rule, and the same in standard operators for targets that lack it. */
#include "ops_onnx/frame.h"

#include "rulekit/frame.h"
#include "rulekit/rule.h"

/* Zero if the attribute is absent or of another kind. */
static int64_t length_of(const nnc_node *node, const char *name, int32_t kind) {
    const nnc_attr *attr = nnc_node_attr(node, name, kind);
    return attr ? attr->count : 0;
}

static bool has_counts(const nnc_node *node, const char *name, int64_t count, int64_t least) {
    bool fits = length_of(node, name, NNC_ATTR_INTS) == count;
    for (int64_t i = 0; fits && i < count; i++)
        fits = nnc_attr_ints(node, name)[i] >= least && nnc_attr_ints(node, name)[i] <= INT32_MAX;
    return fits;
}

static bool planes_fit(const nnc_node *node, int64_t count) {
    bool fits = count >= 1 && count <= FRAME_MOST_CHANNELS &&
                has_counts(node, "planes", count * FRAME_PLANE_FIELDS, 0);
    for (int64_t i = 0; fits && i < count; i++) {
        const frame_plane p = frame_plane_at(node, i);
        fits = p.step > 0 && p.height > 0 && p.width > 0 && frame_row_span(&p) <= p.row_stride &&
               p.offset + (p.height - 1) * p.row_stride + frame_row_span(&p) <=
                   count_of(node->inputs[0]);
    }
    return fits;
}

static nnc_status infer(const nnc_host *host, const nnc_node *node, nnc_type *types,
                        nnc_shape *shapes) {
    const nnc_tensor *x = nnc_node_input(node, 0);
    const int64_t planes = length_of(node, "planes", NNC_ATTR_INTS) / FRAME_PLANE_FIELDS;
    const int64_t channels = length_of(node, "gains", NNC_ATTR_FLOATS);
    if (!x || node->input_count != 1 || node->output_count != 1 || x->shape.rank != 1 ||
        (x->type != NNC_UINT8 && x->type != NNC_UINT16) || nnc_tensor_is_quantized(x))
        return host->fail(NNC_ERROR_MODEL, "it takes one vector of uint8 or uint16 samples");
    if (!planes_fit(node, planes))
        return host->fail(NNC_ERROR_MODEL,
                          "its planes are not within the first 2^31 samples of its input");
    if (channels < 1 || channels > FRAME_MOST_CHANNELS || !has_counts(node, "sizes", 2, 1) ||
        !has_counts(node, "pads", 4, 0) || length_of(node, "biases", NNC_ATTR_FLOATS) != channels ||
        length_of(node, "colors", NNC_ATTR_FLOATS) != channels * (planes + 1))
        return host->fail(NNC_ERROR_MODEL, "its sizes, pads, colors, gains or biases do not fit");
    const int64_t *sizes = nnc_attr_ints(node, "sizes"), *pads = nnc_attr_ints(node, "pads");
    types[0] = NNC_FLOAT32;
    shapes[0] = NNC_SHAPE(1, channels, pads[0] + sizes[0] + pads[2], pads[1] + sizes[1] + pads[3]);
    return NNC_OK;
}

static const nnc_tensor *integers(emitter *e, nnc_shape list) {
    return constant(e, NNC_INT64, NNC_SHAPE(list.rank), list.dims);
}

static const nnc_tensor *resized_plane(emitter *e, const nnc_node *node, frame_plane p) {
    const int64_t *sizes = nnc_attr_ints(node, "sizes");
    const int64_t span = frame_row_span(&p);
    const nnc_tensor *x =
        slice(e, node->inputs[0], 0, p.offset, p.offset + (p.height - 1) * p.row_stride + span);
    x = binary(e, "Pad", x, integers(e, NNC_SHAPE(0, p.row_stride - span)));
    x = reshape(e, x, NNC_SHAPE(1, 1, p.height, p.row_stride));
    x = apply(e, "Slice",
              NNC_INPUTS(x, integers(e, NNC_SHAPE(0)), integers(e, NNC_SHAPE(span)),
                         integers(e, NNC_SHAPE(3)), integers(e, NNC_SHAPE(p.step))),
              NNC_NO_ATTRS);
    return apply(e, "Resize",
                 NNC_INPUTS(cast(e, x, NNC_FLOAT32), NULL, NULL,
                            integers(e, NNC_SHAPE(1, 1, sizes[0], sizes[1]))),
                 NNC_ATTRS(NNC_STRING("mode", "linear"), NNC_INTS("exclude_outside", 1),
                           NNC_INTS("antialias", nnc_attr_int(node, "antialias", 0) != 0)));
}

static nnc_status decompose(const nnc_host *host, nnc_graph *graph, const nnc_node *node,
                            const nnc_tensor **outputs) {
    emitter own = {host, graph}, *e = &own;
    const int64_t count = frame_plane_count(node), channels = dim(node->outputs[0], 1);
    const int64_t *pads = nnc_attr_ints(node, "pads");
    const nnc_shape by_channel = NNC_SHAPE(channels, 1, 1);
    const nnc_tensor *planes[FRAME_MOST_CHANNELS];
    for (int64_t i = 0; i < count; i++)
        planes[i] = resized_plane(e, node, frame_plane_at(node, i));
    const nnc_tensor *x =
        apply(e, "Concat", (uint32_t)count, planes, NNC_ATTRS(NNC_INTS("axis", 1)));
    const nnc_tensor *colors = constant(e, NNC_FLOAT32, NNC_SHAPE(channels, count + 1, 1, 1),
                                        nnc_attr_floats(node, "colors"));
    x = apply(e, "Conv",
              NNC_INPUTS(x, slice(e, colors, 1, 0, count),
                         reshape(e, slice(e, colors, 1, count, count + 1), NNC_SHAPE(channels))),
              NNC_NO_ATTRS);
    x = apply(e, "Clip", NNC_INPUTS(x, scalar(e, NNC_FLOAT32, 0), scalar(e, NNC_FLOAT32, 255)),
              NNC_NO_ATTRS);
    x = apply(e, "Pad",
              NNC_INPUTS(x, integers(e, NNC_SHAPE(0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3])),
                         scalar(e, NNC_FLOAT32, nnc_attr_float(node, "border", 0))),
              NNC_NO_ATTRS);
    x = binary(e, "Mul", x, constant(e, NNC_FLOAT32, by_channel, nnc_attr_floats(node, "gains")));
    outputs[0] =
        binary(e, "Add", x, constant(e, NNC_FLOAT32, by_channel, nnc_attr_floats(node, "biases")));
    return e->status;
}

const nnc_operator frame_operator = {sizeof frame_operator, "nncore", "Frame", infer,
                                     .decompose = decompose};
