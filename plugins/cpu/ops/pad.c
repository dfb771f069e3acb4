/* Pad, of any type: copies of the input, or of the value, into boxes of the output. */
#include "cpu/halves/halves.h"

enum { MOST_MIRRORED_AXES = 3 }; /* each triples the boxes */

static bool mode_is(const nnc_node *node, const char *mode) {
    return strcmp(nnc_attr_string(node, "mode", ""), mode) == 0;
}

static const char *pad_refusal(const nnc_node *node) {
    const nnc_shape *shape = &node->inputs[0]->shape;
    const int64_t *pads = nnc_attr_ints(node, "pads");
    if (!same_encoding(node->inputs[0], node->outputs[0]))
        return "it changes the quantization";
    int padded = 0;
    for (int64_t axis = 0; axis < shape->rank && !mode_is(node, "constant"); axis++) {
        const int64_t widest = greater(pads[axis], pads[shape->rank + axis]);
        padded += widest > 0;
        if (!mode_is(node, "edge") && widest > shape->dims[axis] - mode_is(node, "reflect"))
            return "its padding is wider than its input";
    }
    return padded > MOST_MIRRORED_AXES ? "it pads too many axes" : NULL;
}

static nnc_status pack_zero(const packing *p, const char *const *data, void *destination) {
    (void)data;
    memset(destination, 0, (size_t)p->bytes);
    return NNC_OK;
}

static void fill(compiler *c, const nnc_node *node, view box) {
    const nnc_tensor *given = nnc_node_input(node, 1);
    view v = given ? input_view(c, given)
                   : add_weights(c, &(packing){"zero", pack_zero, .bytes = sizeof(int64_t)});
    v.type = box.type;
    v.shape = box.shape;
    memset(v.strides, 0, sizeof v.strides);
    add_copy(c, box, v);
}

/* What the `count` cells before or after the input repeat. */
static view border_source(const nnc_node *node, const view *in, int64_t axis, int64_t count,
                          bool after) {
    const int64_t size = in->shape.dims[axis];
    if (mode_is(node, "edge"))
        return view_slice(in, axis, after ? size - 1 : 0, count, 0);
    if (mode_is(node, "wrap"))
        return view_slice(in, axis, after ? 0 : size - count, count, 1);
    return view_slice(in, axis, after ? size - 2 : count, count, -1);
}

/* The two views agree in size on the axes before `axis`. */
static void pad_from(compiler *c, const nnc_node *node, view out, view in, int64_t axis) {
    const int64_t rank = in.shape.rank;
    if (axis == rank) {
        add_copy(c, out, in);
        return;
    }
    const int64_t *pads = nnc_attr_ints(node, "pads");
    const int64_t size = in.shape.dims[axis];
    pad_from(c, node, view_slice(&out, axis, pads[axis], size, 1), in, axis + 1);
    for (int after = 0; after < 2; after++) {
        const int64_t count = pads[after * rank + axis];
        const view box = view_slice(&out, axis, after ? pads[axis] + size : 0, count, 1);
        if (count > 0 && mode_is(node, "constant"))
            fill(c, node, box);
        else if (count > 0)
            pad_from(c, node, box, border_source(node, &in, axis, count, after), axis + 1);
    }
}

static void lower_pad(compiler *c, const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    const view in = input_view(c, node->inputs[0]);
    pad_from(c, node, output_in(c, result, following_layout(c, result, &in)), in, 0);
}

const cpu_rule pad_rule = {pad_refusal, lower_pad, .keeps_axes = true,
                           .takes_halves = moves_halves};
