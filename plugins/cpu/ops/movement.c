/* Operators that only move elements, and mostly need not. */
#include "cpu/halves/halves.h"
#include "cpu/ops/shuffle.h"

static const char *unless_bytes_keep_meaning(const nnc_node *node) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (!same_encoding(node->inputs[i], node->outputs[0]))
            return "it changes the quantization";
    return NULL;
}

static void lower_reshape(compiler *c, const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    if (try_shuffle(c, node))
        return;
    const view in = input_view(c, node->inputs[0]);
    view out;
    if (view_reshape(&in, &result->shape, &out)) {
        set_output(c, result, out);
        return;
    }
    /* Copy into the layout that readers want, if that can be seen in the input's shape. */
    view seen;
    out = output_in(c, result, preferred_layout(c, result));
    if (!view_reshape(&out, &in.shape, &seen)) {
        out = output_in(c, result, layout_dense(result->shape.rank));
        view_reshape(&out, &in.shape, &seen);
    }
    add_copy(c, seen, in);
}

/* A shuffle's steps start from the tensors before it. */
static bool reshapes_halves(compiler *c, const nnc_node *node) {
    return (info_of(c, node->outputs[0])->pattern && node->outputs[0]->type == NNC_FLOAT32) ||
           moves_halves(c, node);
}

static void lower_transpose(compiler *c, const nnc_node *node) {
    const view in = input_view(c, node->inputs[0]);
    set_output(c, node->outputs[0], view_permute(&in, nnc_attr_ints(node, "perm")));
}

static void lower_slice(compiler *c, const nnc_node *node) {
    const int64_t *starts = nnc_attr_ints(node, "starts");
    const int64_t *steps = nnc_attr_ints(node, "steps");
    view v = input_view(c, node->inputs[0]);
    for (int64_t axis = 0; axis < v.shape.rank; axis++)
        v = view_slice(&v, axis, starts[axis], node->outputs[0]->shape.dims[axis], steps[axis]);
    set_output(c, node->outputs[0], v);
}

static void lower_expand(compiler *c, const nnc_node *node) {
    const view in = input_view(c, node->inputs[0]);
    set_output(c, node->outputs[0], view_broadcast(&in, &node->outputs[0]->shape));
}

/* Visits each input with its part of `whole`. Tells whether all were there already; the others are
 * copied if `copies`. */
static bool gather_inputs(compiler *c, const nnc_node *node, const view *whole, bool copies) {
    const int64_t axis = nnc_attr_int(node, "axis", 0);
    bool in_place = true;
    int64_t start = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const view in = input_view(c, node->inputs[i]);
        const view part = view_slice(whole, axis, start, in.shape.dims[axis], 1);
        start += in.shape.dims[axis];
        if (view_equal(&part, &in))
            continue;
        in_place = false;
        if (copies)
            add_copy(c, part, in);
    }
    return in_place;
}

static void lower_concat(compiler *c, const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    view whole = input_view(c, node->inputs[0]);
    const layout order = following_layout(c, result, &whole);
    whole.shape = result->shape;
    if (!info_of(c, result)->view.storage && gather_inputs(c, node, &whole, false)) {
        set_output(c, result, whole);
        return;
    }
    whole = output_in(c, result, order);
    gather_inputs(c, node, &whole, true);
}

const cpu_rule reshape_rule = {unless_bytes_keep_meaning, lower_reshape,
                               .recognize = recognize_shuffle, .takes_halves = reshapes_halves};
const cpu_rule transpose_rule = {unless_bytes_keep_meaning, lower_transpose,
                                 .takes_halves = moves_halves};
const cpu_rule slice_rule = {unless_bytes_keep_meaning, lower_slice, .keeps_axes = true,
                             .takes_halves = moves_halves};
const cpu_rule expand_rule = {unless_bytes_keep_meaning, lower_expand,
                              .takes_halves = moves_halves};
const cpu_rule concat_rule = {unless_bytes_keep_meaning, lower_concat, .keeps_axes = true,
                              .takes_halves = moves_halves};
