/* Finds attention, however it is spelt: a product of queries and keys, elementwise steps on the
 * scores, Softmax, and a product with the values. */
#include "passes_standard/masks.h"
#include "passes_standard/match.h"
#include "passes_standard/passes.h"
#include "passes_standard/scores.h"

#include <math.h>

enum { MOST_STEPS = 12 };

/* The nodes from the Softmax back to the first product, and the input by which each gets scores. */
typedef struct path {
    const nnc_node *product;
    int count;
    const nnc_node *nodes[MOST_STEPS];
    uint32_t sides[MOST_STEPS];
    int budget; /* either operand of a sum might lead to the product */
} path;

static const nnc_node *sole_producer(const nnc_tensor *x) {
    return x->reader_count == 1 ? x->producer : NULL;
}

static bool find_path(path *p, const nnc_tensor *x) {
    const nnc_node *node = sole_producer(x);
    if (made_only_by(x, "MatMul")) {
        p->product = node;
        return !nnc_tensor_is_constant(x);
    }
    const bool moves = regroups_matrices(node) && node->inputs[0]->shape.rank >= 2;
    if (p->count == MOST_STEPS || p->budget-- == 0 ||
        !(moves || NODE_IS_ANY(node, "Add", "Div", "Mul", "Sub", "Tanh", "Where")))
        return false;
    const uint32_t end = NODE_IS_ANY(node, "Div", "Sub") ? 1 : node->input_count;
    p->nodes[p->count++] = node;
    for (uint32_t side = nnc_node_is(node, "Where"); side < end; side++) {
        p->sides[p->count - 1] = side;
        if ((moves || same_shape(node->inputs[side], x)) && find_path(p, node->inputs[side]))
            return true;
    }
    p->count--;
    return false;
}

static bool take_step(scores *s, const nnc_node *node, uint32_t side) {
    const nnc_shape *own = &node->outputs[0]->shape;
    double value = 0;
    if (node->input_count == 1)
        return nnc_node_is(node, "Reshape") || cap_scores(s);
    if (nnc_node_is(node, "Where")) {
        const nnc_tensor *fill = split_mask(s->e, node->inputs[3 - side], false).past;
        return read_number(s->e, fill, &value) &&
               fill_scores(s, node->inputs[0], side == 1, value, own);
    }
    const nnc_tensor *other = node->inputs[!side];
    if (nnc_node_is(node, "Add"))
        return add_to_scores(s, other, own);
    if (nnc_node_is(node, "Sub"))
        return add_to_scores(s, unary(s->e, "Neg", other), own);
    return read_number(s->e, other, &value) &&
           scale_scores(s, nnc_node_is(node, "Div") ? 1 / value : value);
}

/* The Softmax behind the weights. PyTorch guards it against NaN, and a model in halves may round
 * it, which is left out. */
static const nnc_node *find_softmax(emitter *e, const nnc_tensor *x, bool *nan_to_zero) {
    const nnc_node *node = sole_producer(x);
    while (regroups_matrices(node) ||
           (nnc_node_is(node, "Cast") && nnc_type_is_float(node->inputs[0]->type)))
        node = sole_producer(node->inputs[0]);
    double value = 0;
    *nan_to_zero = nnc_node_is(node, "Where");
    if (*nan_to_zero) {
        const nnc_node *test = sole_producer(node->inputs[0]);
        x = node->inputs[2];
        if (!nnc_node_is(test, "IsNaN") || test->inputs[0] != x || x->reader_count != 2 ||
            !same_shape(x, node->outputs[0]) || !read_number(e, node->inputs[1], &value) ||
            value != 0)
            return NULL;
        node = x->producer;
    }
    return nnc_node_is(node, "Softmax") && computes_floats(node) &&
                   node->outputs[0]->shape.rank >= 2 &&
                   nnc_attr_int(node, "axis", 0) == node->outputs[0]->shape.rank - 1
               ? node
               : NULL;
}

/* ---- Queries, keys and values ---- */

static const nnc_tensor *unscaled(scores *s, const nnc_tensor *x) {
    double value = 0;
    const nnc_tensor *inner = beside_scalar(s->e, made_only_by(x, "Mul"), true, &value);
    if (!inner && (inner = beside_scalar(s->e, made_only_by(x, "Div"), false, &value)))
        value = 1 / value;
    return inner && scale_scores(s, value) ? inner : x;
}

static nnc_shape with_last_two_swapped(nnc_shape list) {
    const int64_t last = list.dims[list.rank - 1];
    list.dims[list.rank - 1] = list.dims[list.rank - 2];
    list.dims[list.rank - 2] = last;
    return list;
}

/* Undoes the Transpose that made x, where there is one. */
static const nnc_tensor *transpose_matrices(emitter *e, const nnc_tensor *x) {
    const nnc_node *node = x->producer;
    if (regroups_matrices(node) && made_by(node->inputs[0], "Transpose"))
        return reshape(e, transpose_matrices(e, node->inputs[0]), with_last_two_swapped(x->shape));
    if (!made_by(x, "Transpose"))
        return swap_axes(e, x, x->shape.rank - 2, x->shape.rank - 1);
    nnc_shape order = {.rank = x->shape.rank};
    memcpy(order.dims, nnc_attr_ints(node, "perm"), (size_t)order.rank * sizeof *order.dims);
    return transpose(e, node->inputs[0], with_last_two_swapped(order));
}

static const nnc_tensor *with_heads(const scores *s, const nnc_tensor *x, const nnc_node *product) {
    x = in_four_axes(s, x, &product->outputs[0]->shape);
    return expand(s->e, x, NNC_SHAPE(s->shape.dims[0], s->shape.dims[1], dim(x, 2), dim(x, 3)));
}

/* How many times in a row x repeats each matrix of `*source`. */
static int64_t count_repeats(const nnc_tensor *x, const nnc_tensor **source) {
    while (regroups_matrices(x->producer))
        x = x->producer->inputs[0];
    if (!nnc_node_is(x->producer, "Expand"))
        return 1;
    const nnc_tensor *from = *source = x->producer->inputs[0];
    const int64_t repeats = count_of(x) / count_of(from);
    int64_t run = 1;
    if (from->shape.rank != x->shape.rank || from->shape.rank < 3)
        return 1;
    for (int64_t axis = x->shape.rank - 3; axis >= 0 && dim(from, axis) == 1 && run < repeats;
         axis--)
        run *= dim(x, axis);
    return run == repeats && dim(from, -1) == dim(x, -1) && dim(from, -2) == dim(x, -2) ? repeats
                                                                                        : 1;
}

/* Exporters copy the keys and values that a group of heads shares. */
static void share_heads(emitter *e, attention *a) {
    const nnc_tensor *sources[3] = {0};
    const int64_t repeats = count_repeats(a->parts[KEY], &sources[KEY]);
    if (repeats == 1 || count_repeats(a->parts[VALUE], &sources[VALUE]) != repeats ||
        dim(a->parts[KEY], 1) % repeats != 0)
        return;
    for (int i = KEY; i <= VALUE; i++) {
        nnc_shape shape = a->parts[i]->shape;
        shape.dims[1] /= repeats;
        a->parts[i] = reshape(e, sources[i], shape);
    }
}

/* ---- The whole ---- */

/* The heads are the last of the axes before the matrices, where the scores have the most axes. */
static nnc_shape choose_axes(const path *p) {
    const nnc_shape *own = &p->product->outputs[0]->shape;
    for (int i = 0; i < p->count; i++)
        if (p->nodes[i]->outputs[0]->shape.rank > own->rank)
            own = &p->nodes[i]->outputs[0]->shape;
    const int64_t rank = own->rank;
    return NNC_SHAPE(nnc_shape_span(own, 0, rank - 3), rank > 2 ? own->dims[rank - 3] : 1,
                     own->dims[rank - 2], own->dims[rank - 1]);
}

static const nnc_tensor *fuse(scores s, const path *p, const nnc_node *last) {
    emitter *e = s.e;
    const nnc_node *first = p->product;
    const nnc_tensor *q = unscaled(&s, first->inputs[0]), *k = unscaled(&s, first->inputs[1]);
    const nnc_tensor *v = last->inputs[1], *bias = nnc_node_input(first, 2);
    if (bias && !add_to_scores(&s, bias, &first->outputs[0]->shape))
        return NULL;
    for (int i = p->count - 1; i >= 0; i--)
        if (!take_step(&s, p->nodes[i], p->sides[i]))
            return NULL;
    k = nnc_attr_int(first, "transB", 0) ? k : transpose_matrices(e, k);
    v = nnc_attr_int(last, "transB", 0) ? transpose_matrices(e, v) : v;
    s.a.parts[QUERY] = with_heads(&s, q, first);
    s.a.parts[KEY] = with_heads(&s, k, first);
    s.a.parts[VALUE] = with_heads(&s, v, last);
    share_heads(e, &s.a);
    const nnc_tensor *y = reshape(e, attend(&s), last->outputs[0]->shape);
    return nnc_node_input(last, 2) ? binary(e, "Add", y, last->inputs[2]) : y;
}

static const nnc_tensor *find_attention(emitter *e, const nnc_node *last) {
    const nnc_tensor *weights = last->inputs[0], *y = last->outputs[0];
    scores s = {e, {.scale = 1, .fill = -INFINITY}, .finds_causality = true};
    path p = {.budget = 4 * MOST_STEPS};
    const nnc_node *softmax = find_softmax(e, weights, &s.a.nan_to_zero);
    if (!softmax || !find_path(&p, softmax->inputs[0]) || count_of(y) == 0 ||
        count_of(y) / dim(y, -1) != count_of(weights) / dim(weights, -1))
        return NULL;
    /* A layer's weights are better packed once, for a plain product. */
    for (int i = 0; i < 2; i++) {
        const nnc_tensor *factor = (i ? last : p.product)->inputs[1];
        if (nnc_tensor_is_constant(factor) && factor->shape.rank == 2)
            return NULL;
    }
    s.shape = choose_axes(&p);
    const nnc_tensor *fused = fuse(s, &p, last);
    s.finds_causality = false;
    return fused ? fused : fuse(s, &p, last);
}

/* An Attention node may have been given a mask that is causal, or that is broadcast already. */
static const nnc_tensor *simplify_masks(emitter *e, const nnc_node *node) {
    const attention old = read_attention(node);
    scores s = {e, old, scores_shape(&old), true};
    s.a.bias = s.a.mask = NULL;
    s.a.is_causal = false;
    if (old.fill != -INFINITY || node->outputs[0]->type != NNC_FLOAT32)
        return NULL;
    if ((old.bias && !add_to_scores(&s, old.bias, &s.shape)) ||
        (old.mask && !fill_scores(&s, old.mask, true, old.fill, &s.shape)))
        return NULL;
    if (old.is_causal && !hide_future(&s, old.causal_offset))
        return NULL;
    share_heads(e, &s.a);
    const bool is_same =
        s.a.bias == old.bias && s.a.mask == old.mask && s.a.parts[KEY] == old.parts[KEY];
    return is_same ? NULL : attend(&s);
}

nnc_status recognize_attention(emitter *e, const whole_graph *whole) {
    for (size_t n = 0; n < whole->count && e->status == NNC_OK; n++) {
        const nnc_node *node = whole->nodes[n];
        if (!NODE_IS_ANY(node, "MatMul", "Attention") || nnc_tensor_is_constant(node->outputs[0]))
            continue;
        e->host->builder->stand_for(e->graph, node);
        const nnc_tensor *y = NULL;
        if (nnc_node_is(node, "Attention"))
            y = simplify_masks(e, node);
        else if (computes_floats(node))
            y = find_attention(e, node);
        if (y)
            replace(e, node->outputs[0], y);
    }
    return e->status;
}
